#pragma once

#include <shardkeep/persist/id.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <vector>

namespace shardkeep::detail {

// Serials from `begin` up to, and not including, `end`. By default, all of them.
struct SerialRange {
  std::uint64_t begin = 0;
  std::uint64_t end = std::uint64_t{1} << 32U;

  [[nodiscard]] bool Contains(Serial serial) const {
    return begin <= ToNumber(serial) && ToNumber(serial) < end;
  }
};

inline constexpr SerialRange kNoSerials{0, 0};

// A bitmap over all serials that takes memory only near those in it.
class SerialSet {
 public:
  // Returns whether it was new.
  bool Insert(Serial serial) {
    if (pages_.empty()) pages_.resize(kPages);
    const std::size_t number = ToNumber(serial) / kPageBits;
    std::unique_ptr<Page>& page = pages_[number];
    if (page == nullptr) [[unlikely]] {
      pages_in_use_.insert(std::ranges::lower_bound(pages_in_use_, number), number);
      page = std::make_unique<Page>();
    }
    std::uint64_t& word = (*page)[ToNumber(serial) % kPageBits / 64];
    const std::uint64_t bit = std::uint64_t{1} << (ToNumber(serial) % 64);
    const bool is_new = (word & bit) == 0;
    word |= bit;
    return is_new;
  }

  [[nodiscard]] bool Contains(Serial serial) const {
    const Page* page = pages_.empty() ? nullptr : pages_[ToNumber(serial) / kPageBits].get();
    return page != nullptr &&
           ((*page)[ToNumber(serial) % kPageBits / 64] >> (ToNumber(serial) % 64) & 1U) != 0;
  }

  // In rising order.
  template <class Visit>
  void ForEach(const Visit& visit) const {
    for (const std::size_t p : pages_in_use_) {
      for (std::size_t w = 0; w < kPageBits / 64; ++w) {
        for (std::uint64_t word = (*pages_[p])[w]; word != 0; word &= word - 1) {
          visit(Serial{static_cast<std::uint32_t>(p * kPageBits + w * 64) +
                       static_cast<std::uint32_t>(std::countr_zero(word))});
        }
      }
    }
  }

  void Clear() {
    for (const std::size_t p : pages_in_use_) pages_[p].reset();
    pages_in_use_.clear();
  }

 private:
  static constexpr std::size_t kPageBits = std::size_t{1} << 18U;
  static constexpr std::size_t kPages = (std::size_t{1} << 32U) / kPageBits;
  using Page = std::array<std::uint64_t, kPageBits / 64>;

  std::vector<std::unique_ptr<Page>> pages_;
  std::vector<std::size_t> pages_in_use_;  // In rising order.
};

}  // namespace shardkeep::detail
