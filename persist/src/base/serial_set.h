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
  [[nodiscard]] bool IsEmpty() const { return begin >= end; }

  // What it has in common with `other`.
  [[nodiscard]] SerialRange Within(SerialRange other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }

  friend bool operator==(SerialRange, SerialRange) = default;
};

inline constexpr SerialRange kNoSerials{0, 0};
inline constexpr SerialRange kMobileSerials{.end = ToNumber(FirstSerial(EntityKind::kItem))};
inline constexpr SerialRange kSectionSerials{.begin = ToNumber(FirstSerial(EntityKind::kSection))};

// A bitmap over all serials that takes memory only near those in it. Visiting and clearing a few
// is quick, however many it once held.
class SerialSet {
 public:
  // Returns whether it was new.
  [[gnu::always_inline]] bool Insert(Serial serial) {
    if (pages_.empty()) pages_.resize(kPages);
    const std::size_t number = ToNumber(serial) / kPageBits;
    if (pages_[number] == nullptr) [[unlikely]]
      AddPage(number);
    Page& page = *pages_[number];
    const std::size_t word = ToNumber(serial) % kPageBits / 64;
    const std::uint64_t bit = std::uint64_t{1} << (ToNumber(serial) % 64);
    const bool is_new = (page.words[word] & bit) == 0;
    page.words[word] |= bit;
    page.used_words[word / 64] |= std::uint64_t{1} << (word % 64);
    size_ += is_new ? 1 : 0;
    return is_new;
  }

  void Erase(Serial serial) {
    if (!Contains(serial)) return;
    pages_[ToNumber(serial) / kPageBits]->words[ToNumber(serial) % kPageBits / 64] ^=
        std::uint64_t{1} << (ToNumber(serial) % 64);
    --size_;
  }

  [[nodiscard]] bool Contains(Serial serial) const {
    const Page* page = pages_.empty() ? nullptr : pages_[ToNumber(serial) / kPageBits].get();
    return page != nullptr &&
           (page->words[ToNumber(serial) % kPageBits / 64] >> (ToNumber(serial) % 64) & 1U) != 0;
  }

  [[nodiscard]] std::uint64_t Size() const { return size_; }

  // These two go in rising order.
  template <class Visit>
  void ForEach(const Visit& visit) const {
    ForEachIn({}, visit);
  }
  template <class Visit>
  void ForEachIn(SerialRange range, const Visit& visit) const {
    for (auto number = std::ranges::lower_bound(pages_in_use_, range.begin / kPageBits);
         number != pages_in_use_.end() && *number * kPageBits < range.end; ++number) {
      const Page& page = *pages_[*number];
      ForEachUsedWord(page, [&](std::size_t word) {
        const std::uint64_t first = *number * kPageBits + word * 64;
        if (first + 64 <= range.begin || first >= range.end) return;
        ForEachBit(page.words[word], [&](std::size_t bit) {
          const Serial serial{static_cast<std::uint32_t>(first + bit)};
          if (range.Contains(serial)) visit(serial);
        });
      });
    }
  }

  void Clear() {
    constexpr std::size_t kMostSpares = 8;
    for (const std::size_t number : pages_in_use_) {
      std::unique_ptr<Page> page = std::move(pages_[number]);
      if (spares_.size() == kMostSpares) continue;
      ForEachUsedWord(*page, [&](std::size_t word) { page->words[word] = 0; });
      page->used_words = {};
      spares_.push_back(std::move(page));
    }
    pages_in_use_.clear();
    size_ = 0;
  }

 private:
  static constexpr std::size_t kPageBits = std::size_t{1} << 18U;
  static constexpr std::size_t kPages = (std::size_t{1} << 32U) / kPageBits;

  struct Page {
    std::array<std::uint64_t, kPageBits / 64> words{};
    std::array<std::uint64_t, kPageBits / 64 / 64> used_words{};  // A bit for each that was set.
  };

  template <class Visit>
  static void ForEachBit(std::uint64_t bits, const Visit& visit) {
    for (; bits != 0; bits &= bits - 1) visit(static_cast<std::size_t>(std::countr_zero(bits)));
  }
  template <class Visit>
  static void ForEachUsedWord(const Page& page, const Visit& visit) {
    for (std::size_t run = 0; run < page.used_words.size(); ++run)
      ForEachBit(page.used_words[run], [&](std::size_t bit) { visit(run * 64 + bit); });
  }

  [[gnu::noinline]] void AddPage(std::size_t number) {
    if (spares_.empty()) spares_.push_back(std::make_unique<Page>());
    pages_in_use_.insert(std::ranges::lower_bound(pages_in_use_, number), number);
    pages_[number] = std::move(spares_.back());
    spares_.pop_back();
  }

  std::vector<std::unique_ptr<Page>> pages_;
  std::vector<std::size_t> pages_in_use_;      // In rising order.
  std::vector<std::unique_ptr<Page>> spares_;  // All zeros.
  std::uint64_t size_ = 0;
};

}  // namespace shardkeep::detail
