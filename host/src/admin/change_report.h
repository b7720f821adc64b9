// Tells an operator what the open transaction has done so far.
#pragma once

#include <shardkeep/persist/database.h>

namespace shardkeep::detail {

struct ChangeReport {
  // It has a line for each of the first objects, and then one that counts them all. Empty if
  // nothing has changed.
  std::string text;
  std::vector<ObjectId> deleted;
};

ChangeReport ReportChanges(Database& world, bool is_dry_run);

}  // namespace shardkeep::detail
