#pragma once

#include <shardkeep/persist/detail/reference_table.h>

#include <chrono>
#include <thread>

#include "base/invariant.h"

namespace shardkeep::detail {

// The one rule between the two threads. For each cut, a slot is captured exactly once, by whoever
// gets there first: the snapshot thread's sweep, or the game thread's barrier. Until then the slot
// and its entity are as they stood at the cut. Once a SlotClaim is gone, the slot has been
// captured, and the game thread may change or free what is in it.
//
// For the cut that ended epoch E, the slot's claim word goes through three states:
//
//   below 2E - 1   not captured yet, as an earlier cut left it
//   2E - 1         being captured; the other thread waits
//   2E             captured
//
// Epochs only rise, so nothing has to be reset between cuts, until the epochs themselves run out.
//
// The slot of an unsaved object has kNeverCaptured instead. That reads as captured for every cut,
// with no record, so a snapshot takes the slot for an empty one and never looks at the object.
inline constexpr std::uint32_t kNeverCaptured = ~0U;

class SlotClaim {
 public:
  // Waits if the other thread is capturing this very slot, and adds that time to `waited`.
  [[gnu::always_inline]] SlotClaim(Slot& slot, std::uint32_t cut_epoch,
                                   std::chrono::nanoseconds* waited = nullptr)
      : slot_(slot), captured_(2 * cut_epoch) {
    const std::uint32_t busy = captured_ - 1;
    std::uint32_t seen = slot.claim.load(std::memory_order_acquire);
    SHARDKEEP_CHECK(seen <= captured_ || seen == kNeverCaptured,
                    "no slot is captured for a cut that is yet to come");
    mine_ =
        seen < busy && slot.claim.compare_exchange_strong(seen, busy, std::memory_order_acquire);
    if (!mine_ && seen < captured_) [[unlikely]]
      WaitWhile(slot, busy, waited);
  }
  SlotClaim(const SlotClaim&) = delete;
  SlotClaim& operator=(const SlotClaim&) = delete;
  ~SlotClaim() {
    if (mine_) slot_.claim.store(captured_, std::memory_order_release);
  }

  // Whether it falls to this thread to capture the slot.
  [[nodiscard]] bool IsMine() const { return mine_; }

 private:
  [[gnu::noinline]] static void WaitWhile(const Slot& slot, std::uint32_t busy,
                                          std::chrono::nanoseconds* waited) {
    constexpr int kSpinsBeforeYield = 4000;
    const auto start = std::chrono::steady_clock::now();
    for (int spins = 0; slot.claim.load(std::memory_order_acquire) == busy; ++spins) {
      if (spins > kSpinsBeforeYield) std::this_thread::yield();
    }
    if (waited != nullptr) *waited += std::chrono::steady_clock::now() - start;
  }

  Slot& slot_;
  std::uint32_t captured_;
  bool mine_;
};

}  // namespace shardkeep::detail
