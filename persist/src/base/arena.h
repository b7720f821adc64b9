#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "base/os/mapping.h"

namespace shardkeep::detail {

// Memory for entities, without a header each, and laid out in the order they were made, which is
// the order that a snapshot reads them in. For one thread at a time.
class Arena {
 public:
  // Huge pages speed up a load and every later access. But the kernel may have to compact memory
  // to find one, so the game thread does not ask for them.
  enum class Pages : bool { kNormal, kHuge };
  explicit Arena(Pages pages = Pages::kNormal) : pages_(pages) {}

  void* Allocate(std::size_t size, std::size_t alignment);
  void Deallocate(void* memory, std::size_t size, std::size_t alignment);

  // Zeroed, aligned to a cache line, and kept until the arena goes.
  void* AllocateForGood(std::size_t size);

  // Takes over the memory that `other` has handed out.
  void Absorb(Arena& other);

 private:
  static constexpr std::size_t kGrain = 8;
  static constexpr std::size_t kLargestPooled = 4096;

  static bool IsPooled(std::size_t size, std::size_t alignment);
  void* Carve(std::size_t size, std::size_t alignment);

  Pages pages_;
  std::vector<Mapping> chunks_;
  std::span<std::byte> unused_;
  std::array<void*, kLargestPooled / kGrain + 1> free_by_size_{};
};

}  // namespace shardkeep::detail
