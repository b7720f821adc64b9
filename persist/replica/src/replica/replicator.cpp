// The thread that drives an Uploader.
#include <mutex>
#include <thread>

#include "base/os/doorbell.h"
#include "base/os/threads.h"
#include "replica/replica.h"
#include "replica/uploader.h"

namespace shardkeep::detail {
namespace {

using namespace std::chrono_literals;
using State = ReplicaStatus::State;

class ThreadedReplicator final : public Replicator {
 public:
  ThreadedReplicator(const std::string& directory, Lineage lineage, const ReplicaLocation& location,
                     std::function<void()> on_progress)
      : on_progress_(std::move(on_progress)),
        uploader_(FileSystem::Real(), directory, std::move(lineage),
                  {location, Credentials::FromEnvironment(), [this] { return stopping_.load(); }},
                  [this] { doorbell_.Ring(); }),
        thread_([this] { Run(); }) {}
  ~ThreadedReplicator() override { Stop(); }

  void NoteDurable(SnapshotNumber number, WallTime cut_at) override {
    durable_at_ = cut_at;
    durable_ = number;
  }
  void Wake() override { doorbell_.Ring(); }
  [[nodiscard]] SnapshotNumber Confirmed() const override { return confirmed_; }
  [[nodiscard]] bool IsStuck() const override { return is_stuck_; }

  [[nodiscard]] ReplicaStatus Status() const override {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) seen_ = progress_;
    const WallTime since = seen_.snapshot == SnapshotNumber{} ? started_at_ : seen_.cut_at;
    return {seen_.state, seen_.snapshot, std::max(durable_at_ - since, 0ms), seen_.error};
  }

  void Finish(std::chrono::milliseconds patience) override {
    finishing_ = true;
    SleepUnless([&] { return Status().snapshot >= durable_ || Status().state == State::kRefused; },
                patience);
    Stop();
  }

 private:
  struct Progress {
    State state = State::kStarting;
    SnapshotNumber snapshot{};
    WallTime cut_at;
    std::string error;
  };

  void Stop() {
    stopping_ = true;
    doorbell_.Ring();
    if (thread_.joinable()) thread_.join();
  }

  void Run() {
    constexpr std::chrono::milliseconds kFirstPause = 250ms;
    constexpr std::chrono::milliseconds kLongestPause = 4s;
    constexpr std::chrono::milliseconds kShortestRound = 100ms;  // Bounds the rate of requests.
    SetUpThread("sk-replica", ThreadRole::kBackground);
    const auto is_stopping = [&] { return stopping_.load(); };
    for (std::chrono::milliseconds pause = kFirstPause; !stopping_;) {
      try {
        const bool has_more = durable_.load() != SnapshotNumber{} && uploader_.Step(durable_);
        const std::string trouble = uploader_.Trouble();
        State state = uploader_.Listed().tip == SnapshotNumber{} ? State::kStarting : State::kOk;
        if (!trouble.empty()) state = State::kFailing;
        Report(state, trouble);
        is_stuck_ = !trouble.empty() && !uploader_.IsCurrent();
        if (confirmed_.exchange(uploader_.Confirmed()) != uploader_.Confirmed()) on_progress_();
        pause = kFirstPause;
        SleepUnless(is_stopping, kShortestRound);
        if (!has_more) doorbell_.Wait(2s);
      } catch (const RefusedError& error) {
        is_stuck_ = true;
        Report(State::kRefused, error.what());
        stopping_ = true;
      } catch (const std::exception& error) {
        is_stuck_ = true;
        Report(State::kFailing, error.what());
        const bool was_finishing = finishing_;
        SleepUnless([&] { return stopping_ || finishing_ != was_finishing; }, pause);
        pause = std::min(pause * 2, kLongestPause);
      }
    }
  }

  void Report(State state, std::string error) {
    if (stopping_ && state == State::kFailing) return;  // The stop itself is no failure.
    const Manifest& listed = uploader_.Listed();
    Progress progress{state, listed.tip, listed.TipTime(), std::move(error)};
    const std::lock_guard lock(mutex_);
    std::swap(progress_, progress);
  }

  // The game thread's.
  WallTime started_at_ = WallNow();
  WallTime durable_at_;
  mutable Progress seen_;

  // Shared.
  std::atomic<SnapshotNumber> durable_{};
  std::atomic<SnapshotNumber> confirmed_{};
  std::atomic<bool> is_stuck_ = false;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> stopping_ = false;
  Doorbell doorbell_;
  mutable std::mutex mutex_;
  Progress progress_;

  // The thread's.
  std::function<void()> on_progress_;
  Uploader uploader_;
  std::thread thread_;
};

}  // namespace

void CheckCanReplicate() { Credentials::FromEnvironment(); }

std::unique_ptr<Replicator> Replicator::Start(const std::string& directory, Lineage lineage,
                                              const ReplicaLocation& location,
                                              std::function<void()> on_progress) {
  return std::make_unique<ThreadedReplicator>(directory, std::move(lineage), location,
                                              std::move(on_progress));
}

}  // namespace shardkeep::detail
