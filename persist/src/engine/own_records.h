#pragma once

#include <shardkeep/persist/owned.h>

#include "record/codec.h"
#include "record/read_plan.h"
#include "record/write_object.h"

namespace shardkeep::detail {

// Reads and compares records whose layouts are numbered by one world's table. For one thread.
class OwnRecords {
 public:
  OwnRecords(ReferenceTable& table, LayoutTable& layouts, const Registry& registry)
      : table_(table), layouts_(layouts), registry_(registry) {}

  // Takes over a load's plans, so that the first read need not make them all again.
  void Adopt(ReadPlans plans) { plans_.emplace(std::move(plans)); }

  struct Changes {
    const NewIds* new_ids = nullptr;
    const Lender* lender = nullptr;  // If the record is a sketch.
    std::size_t layers = SIZE_MAX;   // Only so many are read, from the root class on.
  };

  // `object` is of the class `type`, and so is the record. It passes no barrier, and tells no
  // index.
  void ReadOver(const TypeInfo& type, void* object, ByteSpan record, Changes changes);

  // What the entity would be saved as now. Throws if it cannot be.
  std::string RecordOf(const Entity& entity);

  // As Codec's.
  std::optional<std::vector<const Layout::Cell*>> FieldsThatDiffer(ByteSpan one, ByteSpan other);

 private:
  const ReadPlans& Plans();  // For all the layouts that the table has by now.

  ReferenceTable& table_;
  LayoutTable& layouts_;
  const Registry& registry_;
  std::optional<ReadPlans> plans_;
};

}  // namespace shardkeep::detail
