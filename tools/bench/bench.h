// What the parts of the benchmark share. docs/performance.md gives the method.
#pragma once

#include <shardkeep/server/game.h>
#include <sys/types.h>

#include <random>

#include "command/command_line.h"

namespace shardkeep::bench {

using Clock = std::chrono::steady_clock;
using Samples = std::vector<double>;

inline double Milliseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::milli>(time).count();
}
inline double MillisecondsSince(Clock::time_point start) {
  return Milliseconds(Clock::now() - start);
}

template <class Work>
double Time(const Work& work) {
  const Clock::time_point start = Clock::now();
  work();
  return MillisecondsSince(start);
}

template <class Measure>
Samples Repeat(int times, const Measure& measure) {
  Samples samples;
  for (int i = 0; i < times; ++i) samples.push_back(measure());
  return samples;
}

// Takes a sample of each in turn, so that a change in the machine's pace falls on all alike.
std::vector<Samples> Alternate(int times, const std::vector<std::function<double()>>& measures);

double Median(Samples samples);

inline void Require(const SnapshotResult& result) {
  if (!result.Saved()) throw Error(result.error);
}

// With this, compaction and pruning run throughout.
inline constexpr Retention kBriefRetention{std::chrono::seconds(1), 0, 0, 0};

struct Results {
  // Notes the median and the maximum, and returns the median.
  double Add(const std::string& name, const Samples& milliseconds);

  [[nodiscard]] std::string Text() const;
  [[nodiscard]] std::string Json() const;
  [[nodiscard]] std::string Chart() const;

  struct Timing {
    std::string name;
    double median;
    double most;
  };
  std::vector<Timing> timings;
  std::vector<std::pair<std::string, double>> sizes;
  std::vector<std::pair<std::string, double>> ratios;
  std::vector<std::pair<std::string, Samples>> tick_traces;  // Around one save, for each method.
};

// What the benchmark's programs do with their results.
struct Output {
  void AddOptionsTo(detail::CommandLine& app);

  // `measure` is given a new directory, which is removed afterwards.
  void Print(const std::function<Results(const std::string& work)>& measure) const;

  std::string directory = ".";
  std::string chart;
  bool json = false;
};

// Reports what `run` throws, and returns the exit status.
int RunMain(int (*run)(int, char**), int argc, char** argv);

// The game: it edits objects that are spread over the whole world, with ticks 10 ms apart.
class GameLoop {
 public:
  struct Edits {
    std::size_t per_tick = 2000;
    bool is_hot = false;  // Each tick edits the same objects.
  };

  explicit GameLoop(Shard& world);

  // Waits for the tick, and returns how long it took, `also` and any cut included.
  double Tick(const std::function<void()>& also = nullptr);

  // Ticks, the first with `begin`, until `is_done`.
  Samples TickUntil(const std::function<void()>& begin, const std::function<bool()>& is_done);

  // Ticks through one snapshot of ours.
  Samples TickThroughSnapshot(const SnapshotRequest& request, SnapshotResult& result);

  void EditRandom(std::size_t count);
  void EditAll();

  Shard& shard;
  std::vector<Ref<WorldObject>> objects;  // Shuffled.
  Edits edits;

 private:
  std::size_t next_ = 0;
  std::mt19937_64 random_{1};
  Clock::time_point due_ = Clock::now();
};

// The shipped serializer, writing objects to memory on the calling thread.
class Freezer {
 public:
  Freezer();
  ~Freezer();
  std::span<const std::byte> Everything(const Shard& shard);
  std::span<const std::byte> One(const Entity& entity);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// As Freezer, with cereal.
class CerealSaver {
 public:
  explicit CerealSaver(const Shard& shard);
  std::span<const std::byte> Everything();

 private:
  const Shard& shard_;
  std::vector<std::byte> buffer_;
};

// A copy of the world as plain objects, with a writer and a loader that are written by hand.
class RawWorld {
 public:
  explicit RawWorld(const Shard& shard);
  explicit RawWorld(const std::string& path);  // Of a file that holds Everything().
  ~RawWorld();
  std::span<const std::byte> Everything();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

void WriteAndSync(const std::string& path, std::span<const std::byte> bytes);

// Each gives milliseconds.
double TimeCerealLoad(const std::string& path, std::uint64_t objects);
double TimeProgram(const std::vector<std::string>& words);  // One of ours, found beside this one.

std::string ProgramPath(std::string_view name);

// Starts one of ours, with its standard output thrown away.
pid_t Spawn(std::vector<std::string> words);
pid_t SpawnFromPath(std::vector<std::string> words);  // Any program. 0 if it cannot be started.

// The memory that the sample server has, once it is serving that world.
double ServerMib(const std::string& directory);

// A figure from a process's status file, such as "VmRSS:".
double StatusMib(const std::string& key, const std::string& process = "self");

// The commands whose speed has a target.
std::vector<std::vector<std::string>> SavedumpQueries(const std::string& world);

// Each writes a world, and returns the size of its base. The first is for the reference world.
double GenerateInto(const std::string& directory, const GenerateOptions& options);
double GenerateInto(const std::string& directory, const std::function<void(Shard&)>& generate);
double LoadedMib(const std::string& directory);

void MeasureChanges(const std::string& work, int ticks, Results& results);
void MeasureContainers(const std::string& work, Results& results);
void MeasureOverTcp(const std::string& work, int times, Results& results);
void MeasureProps(const std::string& work, Results& results);
void MeasureDeploy(const std::string& work, Results& results);
void MeasureDurability(const std::string& work, int times, Results& results);
void MeasureExplorer(const std::string& work, int times, Results& results);
void MeasureLedger(const std::string& work, int times, Results& results);
void MeasureLoading(const std::string& work, Results& results);
void MeasureMemory(const std::string& directory, Results& results);
void MeasureRepair(const std::string& work, Results& results);
void MeasureRetention(const std::string& work, const GenerateOptions& size, Results& results);
void MeasureSaving(const std::string& work, int times, Results& results);
void MeasureSustained(const std::string& work, const GenerateOptions& large_size, Results& results);
void MeasureTicks(const std::string& work, int times, Results& results);
void MeasureTransactions(const std::string& work, int times, Results& results);
void MeasureTools(const std::string& work, const std::string& runuo_saves, Results& results);

// Compares the reference world in `work` with another, for each object.
struct OtherWorld {
  std::string name;
  std::string end_of_keys;  // Of the ratios.
  double factor;            // How many times as many objects it has.
  std::function<void(Shard&)> generate;
};
void CompareWorlds(const std::string& work, const OtherWorld& other, Results& results);

// Runs `work` in a child process, which starts with this one's memory and leaves it as it was.
double InChild(const std::function<double()>& work);
double TimeLoad(const std::string& directory);

}  // namespace shardkeep::bench
