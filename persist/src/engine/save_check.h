#pragma once

#include "engine/entity_table.h"
#include "engine/own_records.h"

namespace shardkeep::detail {

// Sees that an object which a transaction has touched can still be saved. The game thread's.
class SaveCheck {
 public:
  SaveCheck(EntityTable& table, OwnRecords& records)
      : table_(table), records_(records), flags_read_unseen_(LinkedTypeCount()) {}

  // Throws, naming the object and the cause, if it cannot be, or would not load as it is.
  void Require(const Entity& entity);

 private:
  [[nodiscard]] bool FlagsReadUnseen(const TypeInfo& type);
  void RequireSameAfterLoad(const Entity& entity);

  EntityTable& table_;
  OwnRecords& records_;
  OwningWriter scratch_{&table_.layouts};
  std::vector<std::optional<bool>> flags_read_unseen_;  // By TypeInfo::index.
};

}  // namespace shardkeep::detail
