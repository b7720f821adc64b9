// What a snapshot says has been brought back. Like saved_names.h, this includes nothing of the
// world, so savedump can use it.
#pragma once

#include <map>

#include "schema/value_text.h"
#include "store/snapshot_view.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

// For each ID that an object has lost, the one that it got next.
inline std::map<ObjectId, ObjectId> RestoredIdsIn(const SnapshotView& view) {
  std::map<ObjectId, ObjectId> next_ids;
  RecordCursor cursor(view, kSectionSerials);
  Value section;
  while (const Record* record = cursor.Next()) {
    const Layout& layout = *view.Schema()[LayoutNumberOf(view.Schema(), record->bytes)];
    if (!layout.HasLayer(saved::kReplacement.layer)) continue;
    DecodeRecord(view.Schema(), record->bytes, section);
    const std::string_view path = TextOf(FieldNamed(section, saved::kPath.name)).value_or("");
    const Value* const replacement = FieldNamed(section, saved::kReplacement.name);
    if (!path.starts_with(saved::kRestoredFolder) || replacement == nullptr) continue;
    if (const std::optional<ObjectId> lost =
            ParseObjectId(path.substr(saved::kRestoredFolder.size())))
      next_ids[*lost] = replacement->id;
  }
  return next_ids;
}

}  // namespace shardkeep::detail
