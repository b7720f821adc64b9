#pragma once

#include <shardkeep/persist/database.h>

namespace shardkeep::detail {

// Runs `change` in a transaction that is then undone, and returns its result.
template <class Change>
std::invoke_result_t<const Change&> TryAndUndo(Database& database, const Change& change) {
  struct Tried : std::exception {};
  std::invoke_result_t<const Change&> result;
  try {
    database.Transact({.action = "dry run"}, [&] {
      result = change();
      throw Tried();
    });
  } catch (const Tried&) {  // NOLINT(bugprone-empty-catch): it is thrown only to undo.
  }
  return result;
}

}  // namespace shardkeep::detail
