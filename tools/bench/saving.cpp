// Stalls and times to disk: ours, and those of freezing, forking, SQLite and the bare disk.
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "bench.h"

namespace shardkeep::bench {
namespace {

double Worst(const Samples& ticks) { return *std::max_element(ticks.begin(), ticks.end()); }

void SetCores(const cpu_set_t& cores) {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    sched_setaffinity(std::stoi(task.path().filename()), sizeof cores, &cores);
  }
}

// A function of its own, so that the loop has the registers to itself.
template <class HueOf>
[[gnu::noinline]] double TimeSum(const std::vector<Ref<WorldObject>>& objects,
                                 const HueOf& hue_of) {
  const Clock::time_point start = Clock::now();
  std::int64_t sum = 0;
  for (const Ref<WorldObject>& object : objects) sum += hue_of(object);
  asm volatile("" : : "r"(sum));
  return MillisecondsSince(start);
}

class Saving {
 public:
  Saving(Shard& shard, std::string work, int times, Results& results)
      : loop_(shard), work_(std::move(work)), times_(times), results_(results) {}

  void Run() {
    frozen_ = freezer_.Everything(loop_.shard);
    CerealSaver cereal_saver(loop_.shard);
    const std::vector<Samples> serializing =
        Alternate(times_, {[&] { return Time([&] { freezer_.Everything(loop_.shard); }); },
                           [&] { return Time([&] { cereal_saver.Everything(); }); }});
    const double freeze = results_.Add("freeze", serializing[0]);
    const double cereal = results_.Add("cereal_serialize", serializing[1]);
    const double disk =
        results_.Add("disk", Repeat(times_, [&] {
                       std::filesystem::remove(work_ + "/plain");
                       return Time([&] { WriteAndSync(work_ + "/plain", frozen_); });
                     }));
    Control();
    const Ours one_percent = Measure("1pct", {}, [&] { DirtyOnePercent(); });
    results_.sizes.emplace_back("snapshot_1pct_bytes", static_cast<double>(one_percent.bytes));
    const Ours all_dirty = Measure("all_dirty", {}, [&] { loop_.EditAll(); });
    const Ours full = Measure("full", {.full = true}, [] {});
    const double edit = EditOverRead();
    RemainingStalls();
    const double sqlite =
        results_.Add("sqlite_durable_1pct", TimeSqlite(loop_, work_ + "/world.sqlite", times_));
    const double fork = Fork();  // Late, since it leaves the world's huge pages split.
    results_.tick_traces.emplace_back(
        "freeze", loop_.TickUntil([&] { freezer_.Everything(loop_.shard); }, [] { return true; }));
    results_.ratios.insert(results_.ratios.end(),
                           {{"freeze_over_cut", freeze / one_percent.cut},
                            {"freeze_over_stall_1pct", freeze / one_percent.stall},
                            {"freeze_over_stall_full", freeze / all_dirty.stall},
                            {"fork_over_stall_1pct", fork / one_percent.stall},
                            {"sqlite_over_durable_1pct", sqlite / one_percent.durable},
                            {"floor_over_full", (freeze + disk) / full.durable},
                            {"cereal_over_serialize", cereal / freeze},
                            {"edit_over_read", edit}});
    MeasureTransactions(loop_, times_,
                        results_);  // Last, since commits change how files roll over.
  }

 private:
  struct Ours {
    double cut;
    double stall;
    double durable;
    std::uint64_t bytes;
  };

  // A stall is never counted as less than a microsecond, which keeps a ratio finite.
  [[nodiscard]] double Stall(const Samples& ticks) const {
    return std::max(Worst(ticks) - quiet_tick_, 0.001);
  }

  // Leaves the last share to the tick that makes the cut.
  void DirtyOnePercent() {
    loop_.shard.SaveNow();
    const std::size_t wanted = loop_.objects.size() / 100;
    loop_.EditRandom(wanted % GameLoop::kEditsPerTick);
    for (std::size_t tick = 1; tick < wanted / GameLoop::kEditsPerTick; ++tick) loop_.Tick();
  }

  // The same ticks with no snapshot, in windows as long as a small save and a large one.
  void Control() {
    const auto window = [&](int length) { return Repeat(length, [&] { return loop_.Tick(); }); };
    Samples all;
    std::vector<Samples> windows;
    for (int i = 0; i < times_; ++i) {
      DirtyOnePercent();
      windows.push_back(window(10));
      all.insert(all.end(), windows.back().begin(), windows.back().end());
    }
    quiet_tick_ = results_.Add("tick_without_snapshot", all);
    for (const std::size_t length : {2U, 10U}) {
      Samples stalls;
      for (const Samples& ticks : windows)
        stalls.push_back(
            Stall({ticks.begin(), ticks.begin() + static_cast<std::ptrdiff_t>(length)}));
      results_.Add("control_stall_" + std::to_string(length) + "_ticks", stalls);
    }
  }

  Ours Measure(const std::string& name, const SnapshotRequest& request,
               const std::function<void()>& prepare) {
    Samples cuts;
    Samples stalls;
    Samples durables;
    SnapshotResult result;
    Samples ticks;
    for (int i = 0; i < times_; ++i) {
      prepare();
      ticks = loop_.TickThroughSnapshot(request, result);
      cuts.push_back(Milliseconds(result.cut_time));
      stalls.push_back(Stall(ticks));
      durables.push_back(Milliseconds(result.time_to_disk));
    }
    if (!request.full)
      results_.tick_traces.emplace_back(
          name == "1pct" ? "Shardkeep, 1% dirty" : "Shardkeep, all dirty", ticks);
    return {results_.Add("cut_" + name, cuts), results_.Add("stall_" + name, stalls),
            results_.Add("durable_" + name, durables), result.bytes};
  }

  double Fork() {
    Samples ticks;
    const double stall = results_.Add(
        "fork_stall", Repeat(times_, [&] {
          DirtyOnePercent();
          pid_t child = 0;
          const auto begin = [&] {
            child = ::fork();
            if (child != 0) return;
            WriteAndSync(work_ + "/forked", freezer_.Everything(loop_.shard));
            std::_Exit(0);
          };
          ticks = loop_.TickUntil(begin, [&] { return ::waitpid(child, nullptr, WNOHANG) != 0; });
          return Stall(ticks);
        }));
    results_.tick_traces.emplace_back("fork", ticks);
    return stall;
  }

  // Both read the same field, so that the difference is the barrier alone.
  double EditOverRead() {
    loop_.EditAll();
    return Median(Repeat(times_, [&] {
      const double read =
          TimeSum(loop_.objects, [](const Ref<WorldObject>& object) { return object->Hue(); });
      return TimeSum(loop_.objects,
                     [](const Ref<WorldObject>& object) { return object.Edit()->Hue(); }) /
             read;
    }));
  }

  void RemainingStalls() {
    constexpr int kFew = 5;
    constexpr int kContents = 100'000;
    Shard& shard = loop_.shard;
    Samples copies;
    Samples deletions;
    Samples plain_deletions;
    for (int i = 0; i < 2 * kFew; ++i) {
      std::vector<Ref<Item>> contents(kContents);
      for (Ref<Item>& item : contents) item = shard.Create<Item>();
      const Ref<Item> chest = shard.Create<Container>();
      for (const Ref<Item>& item : contents) static_cast<void>(shard.PutIn(item, chest));
      shard.SaveNow();
      if (i % 2 == 0) {
        shard.RequestSnapshot({.full = true});
        shard.EndTick();
        copies.push_back(Time([&] { chest.Edit()->SetHue(1); }));
      }
      (i % 2 == 0 ? deletions : plain_deletions).push_back(Time([&] { shard.Delete(chest); }));
      shard.SaveNow();
    }
    results_.Add("copy_container_of_100000", copies);
    results_.Add("delete_100000_in_snapshot", deletions);
    results_.Add("delete_100000_no_snapshot", plain_deletions);

    // With one core for all threads, the game finds the snapshot thread preempted in mid-object.
    cpu_set_t all;
    cpu_set_t one;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&one);
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    SetCores(one);
    SnapshotResult result;
    results_.Add("stall_full_on_one_core", Repeat(kFew, [&] {
                   return Stall(loop_.TickThroughSnapshot({.full = true}, result));
                 }));
    SetCores(all);
  }

  GameLoop loop_;
  std::string work_;
  int times_;
  Results& results_;
  Freezer freezer_;
  std::span<const std::byte> frozen_;
  double quiet_tick_ = 0;
};

}  // namespace

void MeasureSaving(const std::string& work, int times, Results& results) {
  OpenOptions options;
  options.directory = work + "/world";
  options.retention = {
      std::chrono::seconds(1), 0, 0, 0, 0, 4};  // Compaction and pruning run throughout.
  Shard shard;
  shard.Open(options);
  Saving(shard, work, times, results).Run();
  results.sizes.emplace_back("compactions_during_the_run",
                             static_cast<double>(shard.Status().compactions));
}

}  // namespace shardkeep::bench
