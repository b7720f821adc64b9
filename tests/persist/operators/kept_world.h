#pragma once

#include <optional>

#include "persist/store/raw_store.h"
#include "world/transactions/purse.h"

namespace shardkeep::test {

using Purses = std::map<Serial, std::pair<std::int64_t, std::string>>;

inline Purses PursesOf(const Database& world) {
  Purses purses;
  world.ForEach<Purse>(
      [&](const Purse& purse) { purses[purse.Id().serial] = {purse.gold, purse.note}; });
  return purses;
}

inline Purses PursesIn(const std::string& directory, FileSystem* files = nullptr,
                       const std::string& from = "") {
  Database world;
  world.Open({.directory = directory, .from = from, .read_only = true, .file_system = files});
  return PursesOf(world);
}

// A world of purses, with a clock that the test sets, and a record of what its operator is told.
class KeptWorld {
 public:
  explicit KeptWorld(std::string its_directory, FileSystem* files = nullptr)
      : directory(std::move(its_directory)), files_(files) {}

  // Kills the run before, if there is one.
  LoadReport Open(const Retention& retention = {}, const std::string& from = "") {
    return world_.emplace().Open(
        {.directory = directory,
         .from = from,
         .retention = retention,
         .file_system = files_,
         .on_notice = [this](const std::string& notice) { notices += notice + "\n"; },
         .wall_clock = [this] { return now; }});
  }
  void Kill() { world_.reset(); }

  // Changes every third purse, and makes one.
  void Play() {
    ++plays_;
    (*this)->ForEach<Purse>([&](const Purse& purse) {
      if (ToNumber(purse.Id().serial) % 3 == plays_ % 3)
        RefTo(purse).Edit()->note = Noise(500, plays_ + ToNumber(purse.Id().serial));
    });
    (*this)->Create<Purse>(static_cast<std::int64_t>(plays_));
    now += std::chrono::seconds(1);
  }

  SnapshotResult PlayAndSave(const SnapshotRequest& request = {}) {
    Play();
    return (*this)->SaveNow(request);
  }

  // What the background finds and does comes out with later snapshots.
  void SaveUntil(std::string_view what, const std::function<bool()>& condition) {
    WaitFor(what, [&] {
      static_cast<void>((*this)->SaveNow());  // It may fail until then.
      return condition();
    });
  }
  void SaveUntilTold(std::string_view text) {
    SaveUntil(text, [&] { return notices.find(text) != std::string::npos; });
  }

  std::int64_t CountPoints(RestorePoint::Kind kind) {
    return std::ranges::count((*this)->RestorePoints(), kind, &RestorePoint::kind);
  }
  Purses InMemory() { return PursesOf(world_.value()); }
  Purses Stored(const std::string& from = "") { return PursesIn(directory, files_, from); }
  Database* operator->() { return &world_.value(); }
  FileSystem& Disk() { return files_ != nullptr ? *files_ : FileSystem::Real(); }

  const std::string directory;
  WallTime now = Second(0);
  std::string notices;

 private:
  FileSystem* files_;
  std::uint64_t plays_ = 0;
  std::optional<Database> world_;
};

}  // namespace shardkeep::test
