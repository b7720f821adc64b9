// Takes one object's change back, where it still stands. The rules are these:
//
//   an amount           goes back by its difference, unless that would take it below zero
//   a list of children  loses those that came, and gets back those that left
//   last_moved          goes back if it stands, and is otherwise left
//   timers              must have the names that they were given
//   a large set or map  must have the keys that were touched as they were left
//   props               are taken back one by one, at any depth of maps, as fields are
//   any other field     must have the value that it was given
#pragma once

#include <shardkeep/persist/registry.h>

#include "history/draft_world.h"
#include "ledger/entry.h"

namespace shardkeep::detail {

// Why a transaction cannot be taken back, and so which later ones might be to blame.
struct Obstacle {
  enum class Cause : std::uint8_t {
    kChanged,  // `field` has, or with none, anything.
    kLowered,  // `field` is short by `shortfall`.
    kRemoved,
    kAdded,
    kOther,  // Nothing that a revert could clear.
  };

  Cause cause;
  ObjectId object;
  std::string text;  // It follows the object's title.
  std::string field{};
  std::int64_t shortfall = 0;
  ObjectId stops{};  // The entry's object that it keeps from going back; null if it stops them all.
};

class FieldReverter {
 public:
  // `follow` gives the present ID of an object that an entry names.
  FieldReverter(Codec codec, const Registry& types, std::function<ObjectId(ObjectId)> follow)
      : codec_(codec), types_(types), follow_{std::move(follow)} {}

  // `change` is of the kind kChanged. If this adds an obstacle, `object` is of no further use.
  void TakeBack(const ObjectChange& change, ObjectId id, SplitRecord& object,
                std::vector<Obstacle>& obstacles);

  // For a change of the kind kAdded: the fields that are no longer as it made them.
  std::vector<const Layout::Cell*> FieldsChangedSince(const ObjectChange& change,
                                                      const SplitRecord& object);

 private:
  // The cell of `now` that has the same meaning as one of `then`.
  [[nodiscard]] std::optional<std::size_t> SameCell(const Layout& then, std::size_t cell,
                                                    const Layout& now) const;
  bool IsSameValue(const Layout::Cell& cell, const CellValue& a, const CellValue& b);
  bool TakeBackElements(const CellChange& changed, const Layout::Cell& cell, CellValue& value);
  void TakeBackProps(const CellChange& changed, const Layout::Cell& cell, ObjectId id,
                     CellValue& value, std::vector<Obstacle>& obstacles);
  void TakeBackChildren(const ChildrenChange& change, const Layout::Cell& cell, CellValue& value);

  Codec codec_;
  const Registry& types_;
  Rewrite follow_;
};

std::string ChangedSinceText(const Layout::Cell& cell);

// Whether it says where an item is, or how much there is of it. No object is removed once one of
// these has changed, whoever changed it.
inline bool IsPlaceOrAmount(const Layout::Cell& cell) {
  return cell.Is(saved::kParent) || cell.Is(saved::kChildren) || cell.Is(saved::kAmount);
}

}  // namespace shardkeep::detail
