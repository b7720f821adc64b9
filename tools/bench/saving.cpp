// Stalls and times to disk: ours, and those of freezing, forking and the bare disk.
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
    TimeFreeze();  // Its buffer grows now.
    CerealSaver cereal_saver(loop_.shard);
    RawWorld raw_world(loop_.shard);
    const std::vector<Samples> serializing =
        Alternate(times_, {[&] { return TimeFreeze(); },
                           [&] { return Time([&] { cereal_saver.Everything(); }); },
                           [&] { return Time([&] { raw_world.Everything(); }); }});
    const double freeze = results_.Add("freeze", serializing[0]);
    const double cereal = results_.Add("cereal_serialize", serializing[1]);
    const double raw = results_.Add("raw_serialize", serializing[2]);
    const double noise = Control();
    const Ours one_percent = Measure("1pct", {}, [&] { DirtyOnePercent(); });
    results_.sizes.emplace_back("snapshot_1pct_bytes", static_cast<double>(one_percent.bytes));
    const Ours all_dirty = Measure("all_dirty", {}, [&] { loop_.EditAll(); });
    Samples disks;
    Samples floors;
    const Ours full = Measure("full", {.full = true}, [&] {
      std::filesystem::remove(work_ + "/plain");
      disks.push_back(Time([&] { WriteAndSync(work_ + "/plain", frozen_); }));
      floors.push_back(TimeFreeze() + disks.back());
    });
    results_.Add("disk", disks);
    const double edit = EditOverRead();
    RemainingStalls();
    const double fork = Fork();  // Late, since it leaves the world's huge pages split.
    results_.tick_traces.emplace_back(
        "freeze", loop_.TickUntil([&] { freezer_.Everything(loop_.shard); }, [] { return true; }));
    // A stall that is within the noise counts as the noise, which makes its ratios lower bounds.
    const double small_stall = std::max(one_percent.stall, noise);
    results_.ratios.insert(results_.ratios.end(),
                           {{"freeze_over_cut", freeze / one_percent.cut},
                            {"freeze_over_stall_1pct", freeze / small_stall},
                            {"freeze_over_stall_full", freeze / all_dirty.stall},
                            {"fork_over_stall_1pct", fork / small_stall},
                            {"floor_over_full", Median(floors) / full.durable},
                            {"raw_over_serialize", raw / freeze},
                            {"cereal_over_serialize", cereal / freeze},
                            {"edit_over_read", edit}});
  }

 private:
  struct Ours {
    double cut;
    double stall;
    double durable;
    std::uint64_t bytes;
  };

  double TimeFreeze() {
    return Time([&] { frozen_ = freezer_.Everything(loop_.shard); });
  }

  // A stall is never counted as less than a microsecond, which keeps a ratio finite.
  [[nodiscard]] double Stall(const Samples& ticks) const {
    return std::max(Worst(ticks) - quiet_tick_, 0.001);
  }

  // Leaves the last share to the tick that makes the cut.
  void DirtyOnePercent() {
    Require(loop_.shard.SaveNow());
    const std::size_t wanted = loop_.objects.size() / 100;
    loop_.EditRandom(wanted % loop_.edits.per_tick);
    for (std::size_t tick = 1; tick < wanted / loop_.edits.per_tick; ++tick) loop_.Tick();
  }

  // The same ticks with no snapshot, in windows as long as a small save and a large one. Returns
  // the larger "stall", which is the least that can be told from noise.
  double Control() {
    const auto window = [&](int length) { return Repeat(length, [&] { return loop_.Tick(); }); };
    Samples all;
    std::vector<Samples> windows;
    for (int i = 0; i < times_; ++i) {
      DirtyOnePercent();
      windows.push_back(window(10));
      all.insert(all.end(), windows.back().begin(), windows.back().end());
    }
    quiet_tick_ = results_.Add("tick_without_snapshot", all);
    double noise = 0;
    for (const std::size_t length : {2U, 10U}) {
      Samples stalls;
      for (const Samples& ticks : windows)
        stalls.push_back(
            Stall({ticks.begin(), ticks.begin() + static_cast<std::ptrdiff_t>(length)}));
      noise = results_.Add("control_stall_" + std::to_string(length) + "_ticks", stalls);
    }
    return noise;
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
      Require(shard.SaveNow());
      if (i % 2 == 0) {
        shard.RequestSnapshot({.full = true});
        shard.EndTick();
        copies.push_back(Time([&] { chest.Edit()->SetHue(1); }));
      }
      (i % 2 == 0 ? deletions : plain_deletions).push_back(Time([&] { shard.Delete(chest); }));
      Require(shard.SaveNow());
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
  Shard shard;
  shard.Open({.directory = work + "/world", .retention = kBriefRetention});
  Saving(shard, work, times, results).Run();
  results.sizes.emplace_back("compactions_during_the_run",
                             static_cast<double>(shard.Status().compactions));
}

}  // namespace shardkeep::bench
