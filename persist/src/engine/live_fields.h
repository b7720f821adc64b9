// Single fields of a world's own objects, by the schema alone. The game thread's.
#pragma once

#include <shardkeep/persist/database.h>

#include "record/read_object.h"
#include "store/block_format.h"

namespace shardkeep::detail {

// One saved member of a class of this build.
struct SavedMember {
  // `cell` is a field's number in `layout`, which is the one that this build writes for `type`.
  SavedMember(const TypeInfo& its_type, LayoutPtr its_layout, std::size_t its_cell);

  [[nodiscard]] const Layout::Cell& Cell() const { return layout->cells[cell]; }

  const TypeInfo& type;
  LayoutPtr layout;
  std::size_t cell;
  const Step& step;
  const TypeInfo& layer;  // The class that writes it.
};

class LiveFields {
 public:
  explicit LiveFields(Database& database);

  // What the object would be saved as now. It is good until the next call.
  Record RecordOf(const Entity& entity);

  // As that record has it.
  CellValue SavedValueOf(const SavedMember& member, const Entity& entity);

  // What the member holds, even if a condition leaves it out of the record. Unless a loop writes
  // it, this takes no time for the rest of the object.
  CellValue ValueOf(const SavedMember& member, const Entity& entity);

  // The world's layouts, as of the last of those calls. The list only grows.
  [[nodiscard]] const Layouts& Schema() const { return layouts_; }

  // As ReadCell, for `object`, which is of the member's class. Its links go through `links`.
  void Write(const SavedMember& member, void* object, const Layout::Cell& saved,
             const CellValue& value, const NewIds& links);

 private:
  void CatchUp();

  Database& database_;
  OwningWriter scratch_;
  SplitRecord split_;
  Layouts layouts_;
  std::optional<ReadPlans> plans_;  // They take a while to make, and few fields need them.
};

}  // namespace shardkeep::detail
