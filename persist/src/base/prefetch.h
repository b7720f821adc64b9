#pragma once

#include <cstddef>
#include <cstdint>

namespace shardkeep::detail {

// Asks for the `lines` cache lines after that of `end`, to write them. Neither `end` nor what
// follows it need be valid memory.
inline void PrefetchToWrite(const void* end, std::size_t lines) {
  constexpr std::size_t kLine = 64;
  for (std::size_t line = 1; line <= lines; ++line) {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(end) + line * kLine;
#ifdef __x86_64__  // For which the builtin gives only a prefetch to read, unless -march says more.
    asm volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(reinterpret_cast<const void*>(address), 1);
#endif
  }
}

}  // namespace shardkeep::detail
