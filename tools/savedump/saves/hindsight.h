// What an object was like at an entry of the ledger, though no snapshot of that time is kept.
//
// An entry names only what it changed. So the answer is the object as the save's snapshot has it,
// or as it was deleted, with each later change taken back. Those changes are read when they are
// first needed, through the ledger's index. Once that has cost as much as reading all of the ledger
// would, all of it is read instead, so many questions cost no more than about two passes.
//
// It has a view of the ledger to itself, so it may be asked during a visit of another.
#pragma once

#include <map>

#include "ledger/ledger_view.h"
#include "saves/save.h"

namespace shardkeep::savedump {

using detail::EntryId;

// What an entry says of an object: its type; and if it has those, its name, amount and parent.
Identity IdentityIn(detail::Codec codec, const detail::ObjectChange& change);

// For ThinLargeEntries. It leaves what says who an object is, where it is, and how much.
void KeepOnlyIdentity(detail::Codec codec, detail::ObjectChange& change);

class Hindsight {
 public:
  // What a snapshot has shown of some objects. It is surer than a change that came after it, since
  // the ledger may have missed others between.
  struct Seen {
    EntryId newest_entry = 0;
    std::map<ObjectId, ObjectId> parents{};
  };

  explicit Hindsight(Save& save);

  // As the snapshot has it, or else as it was deleted, which was after `entry`. It has no children.
  // Nothing if the ledger no longer says.
  std::optional<Identity> Identify(ObjectId id, EntryId entry);

  // The object as `entry` left it, and then each thing that held it, outwards. Only their amounts
  // and parents are of that time. Empty if one of them is not known.
  std::vector<Identity> ChainAfter(ObjectId id, EntryId entry) { return ChainAfter(id, entry, {}); }
  std::vector<Identity> ChainAfter(ObjectId id, EntryId entry, const Seen& seen);

  // The same as the snapshot has them. Empty if the object is gone.
  std::vector<Identity> ChainNow(ObjectId id);

  // All that it held directly after `entry`, and perhaps more that it has held since.
  std::vector<ObjectId> HeldSince(ObjectId id, EntryId entry);

 private:
  template <class T>
  struct Step {
    EntryId entry;
    T before;
    T after;
  };

  // Each list has the newest first.
  struct Past {
    EntryId read_after = UINT64_MAX;  // The entries above this have been taken in.
    std::vector<Step<ObjectId>> parents;
    std::vector<Step<std::int64_t>> amounts;
    std::vector<std::pair<EntryId, ObjectId>> leavers;
    std::unique_ptr<Identity> as_deleted;
  };

  const Identity* Present(ObjectId id);
  const Past* PastAfter(ObjectId id, EntryId entry);
  void ReadAllAfter(EntryId entry);
  void TakeIn(EntryId entry, const detail::ObjectChange& change, Past& past);

  Save& save_;
  detail::Codec codec_;
  detail::LedgerView view_;
  std::uint64_t bytes_of_ledger_ = 0;
  std::uint64_t changes_visited_ = 0;
  std::uint64_t changes_taken_in_ = 0;
  EntryId all_read_after_ = UINT64_MAX;
  std::map<ObjectId, Past> pasts_;
  std::map<ObjectId, std::optional<Identity>> present_;
};

}  // namespace shardkeep::savedump
