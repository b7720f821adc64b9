#pragma once

#include <cstddef>
#include <span>

namespace shardkeep::detail {

// Anonymous pages, which read as zeros and take no memory until they are written.
class Mapping {
 public:
  explicit Mapping(std::size_t size);  // Throws std::bad_alloc.
  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  [[nodiscard]] std::span<std::byte> Bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;

// A hint, for a part of a Mapping that starts at a multiple of kHugePageBytes.
void PreferHugePages(std::span<std::byte> bytes);

// A hint that the end of a Mapping will never be used.
void GiveBack(std::span<std::byte> end);

// A hint, for before any thread is started: all are to share one heap, so that what one frees
// another can use.
void PreferOneHeap();

// A hint that the heap's free memory should go back to the system. It may take some milliseconds.
void GiveBackFreeHeap();

// How much memory the process takes now. It is 0 where GiveBackFreeHeap does nothing.
std::size_t ResidentBytes();

// For the end of a job that may have needed much memory, with what ResidentBytes gave at its start.
// Other threads may have to wait for the heap meanwhile, so this leaves it alone after a small job.
inline void GiveBackHeapGrownSince(std::size_t resident_bytes) {
  constexpr std::size_t kWorthGivingBack = std::size_t{16} << 20U;
  if (ResidentBytes() > resident_bytes + kWorthGivingBack) GiveBackFreeHeap();
}

}  // namespace shardkeep::detail
