// What the ledger says of one transaction. docs/ledger.md says how it is used.
//
// An entry has no schema of its own. It names layouts and cells by number, and a world's layouts
// only ever grow, so those of any later snapshot of its timeline decode it.
#pragma once

#include <shardkeep/persist/time.h>

#include "record/codec.h"

namespace shardkeep::detail {

// Numbers a world's entries from 1. It only rises, and skips those of a timeline that was left.
using EntryId = std::uint64_t;

// The Unix user behind an admin command.
struct StaffMember {
  std::string user;
  // Who had become that user, if anyone had. If only the command says so, it has a prefix.
  std::string sudo_user{};

  static constexpr std::string_view kClaimed = "claimed:";
};

// Of a large list, set or map, the ledger has only the elements that left and those that came. An
// element that changed did both. See excerpt.h.
struct Excerpt {
  std::vector<std::uint32_t> left{};  // Where each stood before, in rising order.
  std::vector<std::uint32_t> came{};  // Where each stands after.
  std::uint64_t checksum = 0;         // Of a list as it is after. One that has keys needs none.
};

// A secret's values have no bytes here, but for that of a deleted object, which a revert needs.
struct CellChange {
  std::uint32_t cell = 0;
  CellValue before{};
  CellValue after{};
  bool is_amount = false;  // It changed by just as much as a conserved quantity of its object.
  // For props: which did. Bit n is for the nth of the integers that differ: see prop_change.h.
  std::uint32_t amount_parts = 0;
  std::optional<Excerpt> excerpt{};  // If set, the two values have only those elements.
};

// What happened to a holder's list of children. To take it back, remove those that came, and insert
// those that left in order.
struct ChildrenChange {
  struct Leaver {
    std::uint32_t position = 0;  // In the list as it was.
    ObjectId id;
  };

  std::uint32_t cell = 0;
  std::vector<Leaver> left{};
  std::vector<ObjectId> came{};
};

// An object that was replaced by one of another class is removed and then added, under one ID.
struct ObjectChange {
  enum class Kind : std::uint8_t { kChanged = 0, kAdded = 1, kRemoved = 2 };

  ObjectId id;
  Kind kind = Kind::kChanged;
  std::uint32_t layout = 0;
  std::vector<CellChange> cells{};           // In order. Unless it is kChanged, all that it had.
  std::optional<ChildrenChange> children{};  // For kChanged, in the place of that cell.
};

// What a transaction did to one conserved quantity.
struct QuantityFlow {
  std::string quantity;
  std::int64_t minted = 0;
  std::int64_t burned = 0;
  std::int64_t moved = 0;  // From some objects to others.
  std::int64_t total = 0;  // In the whole world, afterwards.
};

struct Place {
  std::int64_t map = 0;
  std::int64_t x = 0;
  std::int64_t y = 0;

  friend auto operator<=>(const Place&, const Place&) = default;
};

struct LedgerEntry {
  EntryId id = 0;
  EntryId previous = 0;  // The one before it on its timeline; 0 if there is none.
  WallTime time;
  std::string action;
  ObjectId actor;
  std::optional<StaffMember> staff;
  std::vector<ObjectChange> changes;
  std::vector<Place> places;  // Where it happened.
  std::vector<QuantityFlow> flows;
  std::vector<EntryId> reverts;  // What it took back, in rising order.

  // An *act* is one command that is carried out as a run of transactions. Each has the ID of the
  // first here. It is 0 for any other.
  EntryId act = 0;

  // It also changed what the ledger cannot hold: the amount of an unsaved object, an object whose
  // Serialize threw, or more than fits in an entry. So it cannot be taken back.
  bool is_partial = false;
};

// The cells that differ between two states of an object of one layout, secrets included. One side
// may be empty, for an object that is added or removed.
void CompareCells(Codec codec, const Cells& before, const Cells& after,
                  std::optional<std::size_t> children, ObjectChange& change);

// `children` without what `change` did to it. One that only changed places, and has left since,
// stays out.
std::vector<ObjectId> TakeBack(const ChildrenChange& change, const std::vector<ObjectId>& children);

// Throws DamageError unless each of the entry's values decodes.
void CheckEntry(const LedgerEntry& entry, Codec codec);

}  // namespace shardkeep::detail
