// The entries that concern one owner: those that changed it, or anything that it held at any depth,
// before or after.
//
// It goes back from the snapshot, and watches all that the owner has held since the point that it
// has reached. So the ledger's index lets it pass over the rest.
#pragma once

#include <set>

#include "saves/hindsight.h"

namespace shardkeep::savedump {

class Holdings {
 public:
  // An object that an entry has changed, or that went along as its holder changed hands. It has its
  // holders as Hindsight gives them. A side on which it did not exist is empty.
  struct Placed {
    ObjectId id;
    const detail::ObjectChange* change;  // Null if it only went along.
    std::vector<Identity> before;
    std::vector<Identity> after;
  };

  // Returns whether to go on.
  using Visit = std::function<bool(const detail::LedgerEntry&, const std::vector<Placed>&)>;

  Holdings(const Save& save, Hindsight& past, ObjectId owner)
      : save_(save), past_(past), owner_(owner) {}

  // Newest first, as far as `view` reaches. Call it once.
  void ForEach(detail::LedgerView& view, const Visit& visit);

 private:
  std::vector<Placed> Place(const detail::LedgerEntry& entry);
  std::set<ObjectId> Watch(ObjectId outermost, std::optional<EntryId> entry);
  [[nodiscard]] bool IsOwners(const std::vector<Identity>& chain) const {
    return !chain.empty() && chain.back().id == owner_;
  }

  const Save& save_;
  Hindsight& past_;
  ObjectId owner_;
  std::set<ObjectId> watched_;
  detail::LedgerView::Sieve sieve_;
};

}  // namespace shardkeep::savedump
