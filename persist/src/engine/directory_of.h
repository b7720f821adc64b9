// What a host needs of a Database, beyond its public methods.
#pragma once

#include <shardkeep/persist/database.h>

#include "store/manifest.h"

namespace shardkeep::detail {

// The way to the data directory of a Database that is open for writing, for other parts of the
// program that keep files there. It never leads to a directory that has taken that one's place, and
// it holds the lock for as long as it lives. Safe on many threads.
std::shared_ptr<FileSystem> DirectoryOf(Database& database);

// Stops its threads, drops its callbacks and lets go of that directory, with no last snapshot. Its
// objects stay, but can never be saved. Does nothing unless it is open for writing.
void AbandonDirectory(Database& database);

// Has the next snapshot list an erasure, whose objects must have been deleted, or made anonymous,
// by then: see store/eraser.h. Given one that is listed, it notes whether that is done everywhere.
void RequestErasure(Database& database, Erasure erasure);

// As of the latest snapshot.
const Erasures& ErasuresOf(Database& database);

// Unlike Find, it keeps the ID even if there is no such object.
Ref<Entity> RefWithId(Database& database, ObjectId id);

// That of its store, if it has one.
WorldId WorldIdOf(const Database& database);

// The generation that the next object will have, or more. The second raises it beyond `used`, for
// IDs that another timeline has given out.
std::uint32_t NextGenerationOf(const Database& database);
void SkipGenerations(Database& database, std::uint32_t used);

// While it is reserved, an EndTick that would advance world time throws.
void ReserveClock(Database& database, bool is_reserved);

// How many objects the next snapshot would have.
std::uint64_t SavedObjectsOf(const Database& database);

}  // namespace shardkeep::detail
