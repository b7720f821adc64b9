#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace shardkeep::detail {

// An optional string in 20 unaligned bytes. Up to 19 characters are kept in those, and a longer
// one is on the heap.
class CompactName {
 public:
  CompactName() = default;
  CompactName(const CompactName&) = delete;
  CompactName& operator=(const CompactName&) = delete;
  ~CompactName() { Clear(); }

  [[nodiscard]] std::optional<std::string_view> Get() const {
    if (size_ == kNone) return std::nullopt;
    if (size_ == kOnTheHeap) return *OnTheHeap();
    return std::string_view(bytes_.data(), size_);
  }

  // `name` may not be a part of the present one.
  void Set(std::string_view name) {
    if (name.size() <= bytes_.size()) {
      Clear();
      size_ = static_cast<std::uint8_t>(name.copy(bytes_.data(), name.size()));
      return;
    }
    const void* const address = new std::string(name);
    Clear();
    std::memcpy(bytes_.data(), static_cast<const void*>(&address), sizeof address);
    size_ = kOnTheHeap;
  }

  void Clear() {
    if (std::exchange(size_, kNone) == kOnTheHeap) delete OnTheHeap();
  }

 private:
  static constexpr std::uint8_t kNone = 0xFF;
  static constexpr std::uint8_t kOnTheHeap = 0xFE;  // `bytes_` starts with its address.

  [[nodiscard]] const std::string* OnTheHeap() const {
    const void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), bytes_.data(), sizeof address);
    return static_cast<const std::string*>(address);
  }

  std::uint8_t size_ = kNone;
  std::array<char, 19> bytes_{};
};

}  // namespace shardkeep::detail
