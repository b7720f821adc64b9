#pragma once

#include <shardkeep/persist/id.h>

#include <deque>
#include <optional>

namespace shardkeep::detail {

// Offers the serials of one kind. It saves nothing: a load finds the gaps again. An importer may
// take a serial behind its back, so the caller checks that an offered one is free.
class SerialAllocator {
 public:
  SerialAllocator(Serial first, Serial last) : next_(ToNumber(first)), last_(ToNumber(last)) {}

  // Nothing once every serial is in use.
  std::optional<Serial> Offer() {
    if (freed_.size() < kCoolingCount && !gaps_.empty()) {
      const Serial serial{gaps_.front().first++};
      if (gaps_.front().first == gaps_.front().end) gaps_.pop_front();
      return serial;
    }
    if (freed_.size() < kCoolingCount && next_ <= last_)
      return Serial{static_cast<std::uint32_t>(next_++)};
    if (freed_.empty()) return std::nullopt;
    const Serial serial = freed_.front();
    freed_.pop_front();
    return serial;
  }

  void Free(Serial serial) { freed_.push_back(serial); }

  // Notes a serial that was loaded or imported.
  void MarkUsed(Serial serial) {
    if (ToNumber(serial) < next_) return;
    if (ToNumber(serial) > next_)
      gaps_.push_back({static_cast<std::uint32_t>(next_), ToNumber(serial)});
    next_ = std::uint64_t{ToNumber(serial)} + 1;
  }

 private:
  // Reusing a serial costs a generation only if none was spent since it was given out. Letting this
  // many wait keeps generations small, and so short in a save.
  static constexpr std::size_t kCoolingCount = 256;

  struct Gap {
    std::uint32_t first;
    std::uint32_t end;
  };

  std::uint64_t next_;
  std::uint64_t last_;
  std::deque<Gap> gaps_;
  std::deque<Serial> freed_;
};

}  // namespace shardkeep::detail
