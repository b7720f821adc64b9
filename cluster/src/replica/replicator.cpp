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
  ThreadedReplicator(std::shared_ptr<FileSystem> files, const std::string& directory,
                     Lineage lineage, const ReplicaLocation& location,
                     std::function<void()> on_progress)
      : on_progress_(std::move(on_progress)),
        files_(std::move(files)),
        uploader_(*files_, directory, std::move(lineage),
                  {location, Credentials::Find(), [this] { return stopping_.load(); }},
                  [this] { doorbell_.Ring(); }),
        thread_([this] { Run(); }) {}
  ~ThreadedReplicator() override { Stop(); }

  void NoteDurable(SnapshotNumber number) override { durable_ = number; }
  void Upload() override {
    is_wanted_ = true;
    doorbell_.Ring();
  }
  [[nodiscard]] SnapshotNumber Confirmed() const override { return confirmed_; }
  [[nodiscard]] bool IsStuck() const override { return is_stuck_; }

  [[nodiscard]] bool IsReplaced() const override { return is_replaced_; }

  [[nodiscard]] ReplicaStatus Status() const override {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) seen_ = progress_;
    return seen_;
  }

  void Finish(std::chrono::milliseconds patience) override {
    finishing_ = true;
    SleepUnless([&] { return Status().snapshot >= durable_ || Status().state == State::kRefused; },
                patience);
    Stop();
  }

  void PassOnTo(const std::string& directory) const override {
    uploader_.Ancestry().PassOn(FileSystem::Real(), directory);
  }

 private:
  void Stop() {
    stopping_ = true;
    doorbell_.Ring();
    if (thread_.joinable()) thread_.join();
  }

  // Returns whether it took a step. An idle world costs the store one small read now and then.
  bool StepIfNeeded() {
    constexpr std::chrono::seconds kLookEvery{10};
    if (durable_.load() == SnapshotNumber{}) return false;
    const auto now = std::chrono::steady_clock::now();
    if (now - last_contact_ >= kLookEvery && !is_wanted_) {
      uploader_.LookAtReplica();
      last_contact_ = now;
      if (!uploader_.Trouble().empty()) is_wanted_ = true;
    }
    if (!is_wanted_.exchange(false) && !uploader_.HasUnfinishedWork()) return false;
    last_contact_ = now;
    if (uploader_.Step(durable_)) Upload();
    return true;
  }

  void Run() {
    constexpr std::chrono::milliseconds kFirstPause = 250ms;
    constexpr std::chrono::milliseconds kLongestPause = 4s;
    constexpr std::chrono::milliseconds kShortestRound = 100ms;  // Bounds the rate of requests.
    SetUpThread("sk-replica", ThreadRole::kBackground);
    const auto is_stopping = [&] { return stopping_.load(); };
    for (std::chrono::milliseconds pause = kFirstPause; !stopping_;) {
      try {
        const bool has_stepped = StepIfNeeded();
        const std::string trouble = uploader_.Trouble();
        State state = uploader_.Listed().tip == SnapshotNumber{} ? State::kStarting : State::kOk;
        if (!trouble.empty()) state = State::kFailing;
        Report(state, trouble);
        is_stuck_ = !trouble.empty() && !uploader_.IsCurrent();
        if (confirmed_.exchange(uploader_.Confirmed()) != uploader_.Confirmed()) on_progress_();
        pause = kFirstPause;
        if (has_stepped) SleepUnless(is_stopping, kShortestRound);
        doorbell_.Wait(2s);
      } catch (const RefusedError& error) {
        is_stuck_ = true;
        is_replaced_ = dynamic_cast<const ReplacedError*>(&error) != nullptr;
        Report(State::kRefused, error.what());
        stopping_ = true;
        on_progress_();
      } catch (const std::exception& error) {
        is_stuck_ = true;
        is_wanted_ = true;
        Report(State::kFailing, error.what());
        const bool was_finishing = finishing_;
        SleepUnless([&] { return stopping_ || finishing_ != was_finishing; }, pause);
        pause = std::min(pause * 2, kLongestPause);
      }
    }
  }

  void Report(State state, std::string error) {
    if (stopping_ && state == State::kFailing) return;  // The stop itself is no failure.
    ReplicaStatus progress{state, uploader_.Listed().tip, std::move(error)};
    progress.erased_through = uploader_.ErasedThrough();
    for (const RestorePoint& point : uploader_.Listed().points) {
      if (IsLeftByTakeover(point)) progress.left_by_takeover = point.name;
    }
    const std::lock_guard lock(mutex_);
    std::swap(progress_, progress);
  }

  // The game thread's.
  mutable ReplicaStatus seen_;

  // Shared.
  std::atomic<SnapshotNumber> durable_{};
  std::atomic<SnapshotNumber> confirmed_{};
  std::atomic<bool> is_wanted_ = false;
  std::atomic<bool> is_stuck_ = false;
  std::atomic<bool> is_replaced_ = false;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> stopping_ = false;
  Doorbell doorbell_;
  mutable std::mutex mutex_;
  ReplicaStatus progress_;

  // The thread's.
  std::function<void()> on_progress_;
  std::chrono::steady_clock::time_point last_contact_;
  std::shared_ptr<FileSystem> files_;
  Uploader uploader_;
  std::thread thread_;
};

}  // namespace

void CheckCanReplicate() { Credentials::Find(); }

std::unique_ptr<Replicator> Replicator::Start(std::shared_ptr<FileSystem> files,
                                              const std::string& directory, Lineage lineage,
                                              const ReplicaLocation& location,
                                              std::function<void()> on_progress) {
  return std::make_unique<ThreadedReplicator>(std::move(files), directory, std::move(lineage),
                                              location, std::move(on_progress));
}

}  // namespace shardkeep::detail
