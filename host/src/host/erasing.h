// Sees each erasure through the data directory, the replica and the exchange, and says when it is
// done. All that it goes by is in the manifest, so after a kill it simply goes on. The game
// thread's.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <set>

#include "store/manifest.h"

namespace shardkeep::detail {

class HostCore;

class Erasing {
 public:
  explicit Erasing(HostCore& host) : host_(host) {}

  // Before the first snapshot. Erases again whoever is here because the world has gone back, or was
  // killed before it had saved their erasure.
  void EraseWhatIsBack();

  // As OfficeHooks::erase.
  bool EraseForOtherWorld(const std::vector<ObjectId>& objects);

  // For an erasure that has been saved. `tell` is called with each thing that it waits for, and
  // then once with nothing; or with `is_stuck`, if that fails for a while, or the host stops.
  using Tell = std::function<void(const std::string& awaited, bool is_stuck)>;
  void Watch(std::uint64_t token, Tell tell) { watchers_.push_back({token, std::move(tell)}); }

  // Often, with no transaction open.
  void Update();

  // What the oldest one that is not done waits for; empty if there is none.
  [[nodiscard]] const std::string& Status() const { return status_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Wait {
    std::string what{};  // Empty if it is done.
    std::string trouble{};
  };
  struct Watcher {
    std::uint64_t token;
    Tell tell;
    std::string told{};
    Clock::time_point untroubled_at = Clock::now();
  };

  Wait Advance(const Erasures& erasures, const Erasure& erasure);
  void SaveForFiles(const Erasures& erasures, const Erasure& erasure);
  void TellWatchers(const std::map<std::uint64_t, Wait>& waits);

  HostCore& host_;
  std::vector<Watcher> watchers_;
  std::string status_;
  Clock::time_point next_update_;
  Clock::time_point next_save_;
  bool is_saving_ = false;
  std::map<std::uint64_t, SnapshotNumber> bases_asked_for_;  // By token: its `through` then.
  std::set<std::uint64_t> done_;  // Though the manifest may not say so yet.
  std::set<ObjectId> being_planned_;
};

}  // namespace shardkeep::detail
