// What `admin update` is to change. It is worked out from snapshots, on any thread.
#pragma once

#include "reader/object_filter.h"
#include "store/store_reader.h"
#include "world/field_editor.h"

namespace shardkeep::detail {

struct UpdateRequest {
  // Whether doing it twice would differ from doing it once.
  [[nodiscard]] bool IsRelative() const;

  [[nodiscard]] std::vector<std::string> Paths() const;

  ObjectFilters filters;

  // It has just one of these three.
  std::vector<Assignment> assignments;
  std::vector<std::string> restored;  // Paths.
  bool deletes = false;
};

// The filters, made ready for records of those layouts.
struct PreparedFilter {
  PreparedFilter(Layouts its_layouts, const ObjectFilters& filters);

  const Layouts layouts;
  const ObjectFilter filter;
  const FieldPaths paths;
  ScannedObject object;
};

struct UpdatePlan {
  [[nodiscard]] bool HasTarget(ObjectId id) const;

  std::unique_ptr<PreparedFilter> prepared;
  std::vector<ObjectId> targets;  // In rising order of serial.
  std::vector<std::byte> packed_targets;

  SnapshotNumber from{};
  std::vector<FormerValue> former;                  // For each target, one for each restored path.
  Layouts layouts_then;                             // Those point into these,
  Layouts layouts_now;                              // these,
  std::map<std::string, TypeShape> types_of_parts;  // and these.
  std::vector<std::string> notes;
};

// `from` selects the snapshot to restore from. `begun` is the `packed_targets` of an update that is
// to go on, and otherwise the filters find them. Throws UsageError for what is mistyped.
UpdatePlan PlanUpdate(StoreReader& store, SnapshotNumber snapshot, const UpdateRequest& request,
                      const std::string& from, const std::optional<std::vector<std::byte>>& begun);

}  // namespace shardkeep::detail
