// What a loaded world takes, and what saving and compacting add to that.
#include <fstream>
#include <mutex>
#include <thread>

#include "bench.h"

namespace shardkeep::bench {
namespace {

// The real file system, with all its writers together held to a rate.
class SlowDisk final : public FileSystem {
 public:
  std::unique_ptr<File> Open(const std::string& path, Mode mode) override {
    return std::make_unique<SlowFile>(*this, Real().Open(path, mode));
  }
  Entry Probe(const std::string& path) override { return Real().Probe(path); }
  std::vector<std::string> List(const std::string& directory) override {
    return Real().List(directory);
  }
  void Rename(const std::string& from, const std::string& to) override { Real().Rename(from, to); }
  void Remove(const std::string& path) override { Real().Remove(path); }
  void MakeDirectory(const std::string& path) override { Real().MakeDirectory(path); }
  void SyncDirectory(const std::string& directory) override { Real().SyncDirectory(directory); }
  std::unique_ptr<FileLock> TryLock(const std::string& path) override {
    return Real().TryLock(path);
  }

 private:
  struct SlowFile final : File {
    SlowFile(SlowDisk& its_disk, std::unique_ptr<File> real)
        : disk(its_disk), file(std::move(real)) {}
    [[nodiscard]] std::uint64_t Size() const override { return file->Size(); }
    std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const override {
      return file->Read(offset, into);
    }
    void Truncate(std::uint64_t size) override { file->Truncate(size); }
    void Sync() override { file->Sync(); }
    void Write(std::uint64_t offset, std::span<const std::byte> bytes) override {
      std::this_thread::sleep_until(disk.Reserve(bytes.size()));
      file->Write(offset, bytes);
    }

    SlowDisk& disk;
    std::unique_ptr<File> file;
  };

  Clock::time_point Reserve(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    return free_at_ =
               std::max(free_at_, Clock::now()) + std::chrono::nanoseconds(50 * bytes);  // 20 MB/s
  }

  std::mutex mutex_;
  Clock::time_point free_at_;
};

// A snapshot every second, the first a full one, until there has been a compaction.
double PeakGrowth(OpenOptions options) {
  constexpr int kTicksPerSnapshot = 100;
  constexpr int kMostSnapshots = 150;
  options.retention = {std::chrono::seconds(1), 0, 0, 0, 0, 1};
  Shard shard;
  shard.Open(options);
  const double loaded = StatusMib("VmRSS:");
  GameLoop loop(shard);
  const double before = StatusMib("VmRSS:");
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the peak.
  for (int tick = 0; shard.Status().compactions == 0; ++tick) {
    if (tick % kTicksPerSnapshot == 0) shard.RequestSnapshot({.full = tick == 0});
    if (tick == kTicksPerSnapshot * kMostSnapshots) throw Error("no compaction came about");
    loop.Tick();
  }
  const double growth = 100 * (StatusMib("VmHWM:") - before) / loaded;
  Require(shard.SaveNow({.full = true}));  // The next measurement starts from a base alone.
  return growth;
}

}  // namespace

double StatusMib(const std::string& key, const std::string& process) {
  std::ifstream status("/proc/" + process + "/status");
  double kib = 0;
  for (std::string word; status >> word;) {
    if (word == key) status >> kib;
  }
  return kib / 1024;
}

double LoadedMib(const std::string& directory) {
  return InChild([&] {
    const double before = StatusMib("RssAnon:");
    Shard shard;
    shard.Open({.directory = directory});
    return StatusMib("RssAnon:") - before;
  });
}

void MeasureMemory(const std::string& directory, Results& results) {
  OpenOptions options{.directory = directory};
  results.sizes.emplace_back("loaded_mib", LoadedMib(directory));
  results.sizes.emplace_back("server_mib", ServerMib(directory));
  results.sizes.emplace_back("saving_adds_percent", InChild([&] { return PeakGrowth(options); }));
  SlowDisk slow;
  options.file_system = &slow;
  results.sizes.emplace_back("saving_adds_percent_at_20_mb_s",
                             InChild([&] { return PeakGrowth(options); }));
}

}  // namespace shardkeep::bench
