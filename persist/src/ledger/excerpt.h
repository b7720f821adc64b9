// Cuts a change to a large list, set or map down to the elements that differ, and takes that back.
//
// Both values of an excerpt are still of the field's type, so whatever decodes a cell shows them.
#pragma once

#include "ledger/entry.h"

namespace shardkeep::detail {

// `change` comes in with whole values. The first is only for a cell that has elements in both.
void MakeExcerpt(Codec codec, const Layout::Cell& cell, CellChange& change);
void MakeExcerptIfSmaller(Codec codec, const Layout::Cell& cell, CellChange& change);

// Throws DamageError unless it has a position for each element.
void CheckExcerpt(Codec codec, const Layout::Cell& cell, const CellChange& change);

// How elements of an entry are matched with those of the present.
struct ElementMatching {
  Rewrite follow;  // For the links of both.

  // If set, a list is taken for a map, with this as an element's key, and the rest does not count.
  std::function<std::string_view(std::string_view element)> name_of{};
};

// `now` without what `change` did to it, or nothing if that no longer stands. In a set or a map it
// stands if its own keys are as it left them. A list has no keys, so all of it must be.
std::optional<CellValue> TakeBackExcerpt(Codec codec, const Layout::Cell& cell,
                                         const CellChange& change, const CellValue& now,
                                         const ElementMatching& matching);

}  // namespace shardkeep::detail
