// A world's records in memory, which notes the objects that a reader would now see differently.
//
// That is more than those whose records change. A link reads as null while its target is not in the
// save, so when an object comes or goes, all that link to its serial are noted too.
#pragma once

#include <unordered_map>

#include "store/snapshot_view.h"

namespace shardkeep::detail {

class WorldCopy {
 public:
  // If one of these throws, it can be called again.
  void Apply(const Frame& frame);  // The one that follows what is here.
  void Become(const SnapshotView& view);

  [[nodiscard]] const Layouts& Schema() const { return layouts_; }
  [[nodiscard]] std::optional<Record> Find(Serial serial) const;

  SerialSet changed;  // Its user clears it.

 private:
  struct Entry {
    std::uint32_t generation = 0;  // 0 if no object has this serial.
    std::string record;
    std::vector<Serial> linked_from;  // In order.
  };

  void Put(const Record& record);
  void RemoveAllBut(const SerialSet& kept);
  [[nodiscard]] std::vector<Serial> TargetsOf(ByteSpan record) const;
  void ForgetIfUnused(Serial serial);

  Layouts layouts_;
  std::unordered_map<Serial, Entry> entries_;
};

}  // namespace shardkeep::detail
