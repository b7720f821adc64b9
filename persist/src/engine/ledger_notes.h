// What the world and the host tell the ledger, beyond Database's public methods.
#pragma once

#include <shardkeep/persist/database.h>

#include "ledger/entry.h"

namespace shardkeep::detail {

// The engine knows nothing of containers and maps, so a World says where its objects keep those.
struct LedgerTerms {
  SavedField children;
  SavedField parent;
  SavedField location;
  SavedField map;
  bool (*is_real_map)(std::int64_t) = nullptr;

  // Where the outermost holder of an object is. It runs on the game thread.
  std::optional<Place> (*place_of)(const Entity&) = nullptr;
};

// Before the Database is opened. `terms` must outlive it.
void SetLedgerTerms(Database& database, const LedgerTerms& terms);

// Has the ledger take the open transaction by default, if there is one, as it does any that creates
// or deletes. For staff, it then does so even if nothing changes.
void NoteForLedger(Database& database);

// Says that a mobile moves. A transaction in which the actor does, and nothing else changes, is a
// *step*, which the ledger leaves out by default.
void NoteStep(Database& database, const Entity& mover);

// Keeps the secrets of what the open transaction deletes out of the ledger.
void ForgetSecretsOfDeleted(Database& database);

// Whether the ledger is so far ahead of a healthy disk that changes which can wait should.
bool IsLedgerBehind(Database& database);

// These declare all that the object holds of each conserved quantity as made, or as destroyed.
void MintAmountsOf(const Entity& entity);
void BurnAmountsOf(const Entity& entity);

// Says which entries the open transaction takes back.
void NoteReverted(Database& database, std::vector<EntryId> entries);

// Makes the open transaction, which must be an admin command's, a part of that act; or its first.
inline constexpr EntryId kNewAct = UINT64_MAX;
void NoteAct(Database& database, EntryId act);

}  // namespace shardkeep::detail
