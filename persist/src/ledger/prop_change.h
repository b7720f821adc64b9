// A change to props is a set of *differences*: the parts that differ, at any depth of maps. A list
// differs as a whole. Each is shown, blocks a revert and is taken back as a field of its own would.
#pragma once

#include "ledger/entry.h"
#include "record/prop_parts.h"

namespace shardkeep::detail {

struct PropDifference {
  // Nothing counts as 0. It gives nothing if either side is of another kind.
  [[nodiscard]] std::optional<std::int64_t> Gain() const;
  [[nodiscard]] std::string Text() const;  // "props.quest.kills 2 -> 3"

  std::vector<std::string> path;
  std::string name;  // With the field's key: "props.quest.kills".
  Prop before;
  Prop after;
  bool is_amount = false;
};

// Whether it is one that these functions are for. A game's own Prop that a condition has left out
// is not, since whether it is there must go back too.
inline bool IsChangeOfProp(const Layout::Cell& cell, const CellChange& change) {
  return HoldsProp(cell) && !change.before.is_secret && !change.after.is_secret &&
         (IsOwnProps(cell.field->type) || (change.before.is_present && change.after.is_present));
}

// An object with no props has no value for them, and here that is an empty map.
Prop PropIn(const Layout::Cell& cell, const CellValue& value);
CellValue CellOfProp(const Layout::Cell& cell, const Prop& prop);

std::vector<PropDifference> DifferencesIn(const Layout::Cell& cell, const CellChange& change);

// Leaves out of both values what they have in common. Returns false if that is all.
bool KeepOnlyDifferences(const Layout::Cell& cell, CellChange& change);

// Sets CellChange::amount_parts and is_amount.
void MarkAmountsIn(const Layout::Cell& cell, CellChange& change,
                   const std::function<bool(const PropDifference&)>& is_amount);

}  // namespace shardkeep::detail
