#include "ledger/entry.h"

#include <set>

#include "ledger/excerpt.h"

namespace shardkeep::detail {
namespace {

// Exact for any two lists, and as short as can be where children leave anywhere and come at one
// place.
ChildrenChange CompareChildren(std::size_t cell, const std::vector<ObjectId>& before,
                               const std::vector<ObjectId>& after) {
  ChildrenChange change{static_cast<std::uint32_t>(cell)};
  const auto [before_end, after_end] =
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend());
  auto next = after.begin();
  for (auto child = before.begin(); child != before_end.base(); ++child) {
    if (next != after_end.base() && *child == *next) {
      ++next;
    } else {
      change.left.push_back({static_cast<std::uint32_t>(child - before.begin()), *child});
    }
  }
  change.came.assign(next, after_end.base());
  return change;
}

}  // namespace

void CompareCells(Codec codec, const Cells& before, const Cells& after,
                  std::optional<std::size_t> children, ObjectChange& change) {
  const CellValue absent;
  if (change.kind != ObjectChange::Kind::kChanged) {
    const auto present =
        std::ranges::count(before.empty() ? after : before, true, &CellValue::is_present);
    change.cells.reserve(static_cast<std::size_t>(present));
  }
  for (std::size_t cell = 0; cell < std::max(before.size(), after.size()); ++cell) {
    const CellValue& was = before.empty() ? absent : before[cell];
    const CellValue& is = after.empty() ? absent : after[cell];
    if (was == is) continue;
    if (cell == children && change.kind == ObjectChange::Kind::kChanged) {
      const Layout::Cell& list = codec.LayoutAt(change.layout).At(cell);
      change.children = CompareChildren(cell, codec.LinksIn(list, was), codec.LinksIn(list, is));
    } else {
      change.cells.push_back({static_cast<std::uint32_t>(cell), was, is});
    }
  }
}

std::vector<ObjectId> TakeBack(const ChildrenChange& change,
                               const std::vector<ObjectId>& children) {
  std::set<ObjectId> came_and_gone(change.came.begin(), change.came.end());
  std::vector<ObjectId> others = children;
  std::erase_if(others, [&](ObjectId child) { return came_and_gone.erase(child) != 0; });

  std::vector<ObjectId> result;
  auto next = others.begin();
  for (const auto& [position, child] : change.left) {
    while (result.size() < position && next != others.end()) result.push_back(*next++);
    if (!came_and_gone.contains(child)) result.push_back(child);
  }
  result.insert(result.end(), next, others.end());
  return result;
}

void CheckEntry(const LedgerEntry& entry, Codec codec) {
  for (const ObjectChange& change : entry.changes) {
    const Layout& map = codec.LayoutAt(change.layout);
    if (change.children && change.children->cell >= map.field_count)
      ThrowMalformed("a change of a field that its object lacks");
    for (const CellChange& changed : change.cells) {
      const Layout::Cell& cell = map.At(changed.cell);
      for (const CellValue* value : {&changed.before, &changed.after}) {
        if (cell.field != nullptr && (!value->is_secret || !value->bytes.empty()))
          static_cast<void>(codec.Decode(cell, *value));
      }
      if (changed.excerpt) CheckExcerpt(codec, cell, changed);
    }
  }
}

}  // namespace shardkeep::detail
