#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "record/layout.h"

namespace shardkeep::detail {

std::size_t LinkedTypeCount();
[[noreturn]] void ThrowLoadedLate(const TypeInfo& type);

// Gives each layout a number on its first use. Numbers never change in the life of a world, so
// compaction copies records without reading them. Safe on any thread; the mutex is held only for a
// lookup, and only on a type's first use or for a dormant object.
class LayoutTable {
 public:
  LayoutTable() : number_by_type_(LinkedTypeCount()) {}

  // Takes a save's layouts, which must go on from any that it has.
  void Adopt(const Layouts& stored);

  std::uint32_t NumberOf(const TypeInfo& type) {
    if (type.index >= number_by_type_.size()) [[unlikely]]
      ThrowLoadedLate(type);
    const std::uint32_t known = number_by_type_[type.index].load(std::memory_order_acquire);
    return known != 0 ? known - 1 : AddType(type);
  }
  std::uint32_t NumberOf(const LayoutPtr& layout);

  // Those numbered `first` and up.
  [[nodiscard]] Layouts From(std::size_t first) const;

 private:
  std::uint32_t AddType(const TypeInfo& type);

  std::vector<std::atomic<std::uint32_t>> number_by_type_;  // One more than the number; 0 if none.
  mutable std::mutex mutex_;
  Layouts layouts_;
  std::unordered_map<std::string_view, std::uint32_t> number_by_bytes_;
};

}  // namespace shardkeep::detail
