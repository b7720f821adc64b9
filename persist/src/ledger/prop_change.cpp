#include "ledger/prop_change.h"

#include "base/concat.h"
#include "base/words.h"
#include "base/wrapping.h"

namespace shardkeep::detail {
namespace {

bool IsMap(const Prop& prop) { return prop.GetKind() == Prop::Kind::kMap; }

// NOLINTNEXTLINE(misc-no-recursion): a decoded Prop's depth is bounded.
void FindDifferences(const Prop& before, const Prop& after, std::vector<std::string>& path,
                     std::vector<PropDifference>& found) {
  if (!IsMap(before) || !IsMap(after)) {
    if (before != after) found.push_back({path, "", before, after});
    return;
  }
  for (const auto& [key, was] : before.Entries()) {
    path.push_back(key);
    FindDifferences(was, after[key], path, found);
    path.pop_back();
  }
  for (const auto& [key, is] : after.Entries()) {
    if (before[key].IsSet()) continue;
    found.push_back({path, "", {}, is});
    found.back().path.push_back(key);
  }
}

// Calls `visit(difference, bit)` for those that CellChange::amount_parts has a bit for.
template <class Visit>
void ForEachInteger(std::vector<PropDifference>& differences, const Visit& visit) {
  std::uint32_t bit = 1;
  for (PropDifference& difference : differences) {
    if (bit == 0 || !difference.Gain()) continue;
    visit(difference, bit);
    bit <<= 1U;
  }
}

}  // namespace

std::optional<std::int64_t> PropDifference::Gain() const {
  for (const Prop* side : {&before, &after}) {
    if (side->IsSet() && side->GetKind() != Prop::Kind::kInteger) return std::nullopt;
  }
  return WrappingMinus(after.Integer(), before.Integer());
}

std::string PropDifference::Text() const {
  const auto text_of = [](const Prop& prop) -> std::string {
    constexpr std::size_t kLongest = 60;
    const std::string text = prop.IsSet() ? ToString(prop) : "(none)";
    return text.size() <= kLongest ? text : std::string(NameOfKind(prop.GetKind()));
  };
  return Concat(Printable(name), " ", text_of(before), " -> ", text_of(after));
}

Prop PropIn(const Layout::Cell& cell, const CellValue& value) {
  return !value.is_present && IsOwnProps(cell.field->type) ? Prop::Map() : DecodeProp(value.bytes);
}

CellValue CellOfProp(const Layout::Cell& cell, const Prop& prop) {
  if (IsOwnProps(cell.field->type) && IsMap(prop) && prop.Size() == 0) return {};
  return {true, false, EncodeProp(prop)};
}

std::vector<PropDifference> DifferencesIn(const Layout::Cell& cell, const CellChange& change) {
  std::vector<PropDifference> differences;
  std::vector<std::string> path;
  FindDifferences(PropIn(cell, change.before), PropIn(cell, change.after), path, differences);
  for (PropDifference& difference : differences) {
    difference.name = cell.key;
    for (const std::string& key : difference.path) difference.name += "." + key;
  }
  ForEachInteger(differences, [&](PropDifference& difference, std::uint32_t bit) {
    difference.is_amount = (change.amount_parts & bit) != 0;
  });
  return differences;
}

bool KeepOnlyDifferences(const Layout::Cell& cell, CellChange& change) {
  const std::vector<PropDifference> differences = DifferencesIn(cell, change);
  if (differences.empty()) return !change.before.is_present || !change.after.is_present;
  if (differences.front().path.empty()) return true;
  const auto keep = [&](CellValue& value, Prop PropDifference::* side) {
    if (!value.is_present) return;
    Prop kept = Prop::Map();
    for (const PropDifference& difference : differences) {
      const PropPath outer = std::span(difference.path).first(difference.path.size() - 1);
      if (!PropAt(kept, outer).IsSet()) PutProp(kept, outer, Prop::Map());
      PutProp(kept, difference.path, difference.*side);
    }
    value.bytes = EncodeProp(kept);
  };
  keep(change.before, &PropDifference::before);
  keep(change.after, &PropDifference::after);
  return true;
}

void MarkAmountsIn(const Layout::Cell& cell, CellChange& change,
                   const std::function<bool(const PropDifference&)>& is_amount) {
  std::vector<PropDifference> differences = DifferencesIn(cell, change);
  ForEachInteger(differences, [&](const PropDifference& difference, std::uint32_t bit) {
    if (is_amount(difference)) change.amount_parts |= bit;
  });
  change.is_amount = change.amount_parts != 0;
}

}  // namespace shardkeep::detail
