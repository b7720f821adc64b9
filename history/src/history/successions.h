// An object that is brought back gets a new ID, and a section under saved::kRestoredFolder leads
// from the old one to that. It may have gone and come back many times. This follows those chains,
// for a snapshot and for a live world alike. It includes nothing of the world.
#pragma once

#include <map>

#include "base/concat.h"
#include "record/codec.h"
#include "store/snapshot_view.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

inline std::string RestoredPath(ObjectId id) { return Concat(saved::kRestoredFolder, id); }

// Of one object. It ends a loop, which only an operator's edit could make.
inline constexpr std::size_t kMostRestorations = 1000;

// The ID under which an object was last brought back, whether that exists or not; else its own.
// `successor_of` gives the next ID of one that is gone, and nothing for any other.
template <class SuccessorOf>
ObjectId LatestId(ObjectId id, const SuccessorOf& successor_of) {
  for (std::size_t hops = 0; hops < kMostRestorations; ++hops) {
    const std::optional<ObjectId> next = successor_of(id);
    if (!next) break;
    id = *next;
  }
  return id;
}

class Successions {
 public:
  Successions() = default;
  explicit Successions(const SnapshotView& view) {
    const Codec codec(view.Schema());
    RecordCursor cursor(view, kSectionSerials);
    while (const Record* record = cursor.Next()) {
      if (!codec.LayoutOf(record->bytes).HasLayer(saved::kReplacement.layer)) continue;
      const Value section = codec.Decode(record->bytes);
      Add(TextOf(FieldNamed(section, saved::kPath.name)).value_or(""),
          LinkOf(FieldNamed(section, saved::kReplacement.name)));
    }
  }

  // A path that is not RestoredPath of some ID is passed over.
  void Add(std::string_view path, ObjectId replacement) {
    if (!path.starts_with(saved::kRestoredFolder)) return;
    if (const std::optional<ObjectId> lost =
            ParseObjectId(path.substr(saved::kRestoredFolder.size())))
      earlier_ids.emplace(replacement, *lost);
  }

  // `id`, and then each that its object had before.
  [[nodiscard]] std::vector<ObjectId> AliasesOf(ObjectId id) const {
    std::vector<ObjectId> aliases = {id};
    for (std::size_t i = 0; i < aliases.size() && i < kMostRestorations; ++i) {
      const auto [first, last] = earlier_ids.equal_range(aliases[i]);
      for (auto earlier = first; earlier != last; ++earlier) aliases.push_back(earlier->second);
    }
    return aliases;
  }

  [[nodiscard]] ObjectId LatestOf(ObjectId id) const {
    return LatestId(id, [&](ObjectId lost) -> std::optional<ObjectId> {
      for (const auto& [later, earlier] : earlier_ids) {
        if (earlier == lost) return later;
      }
      return std::nullopt;
    });
  }

  std::multimap<ObjectId, ObjectId> earlier_ids;  // From an ID to the one before.
};

}  // namespace shardkeep::detail
