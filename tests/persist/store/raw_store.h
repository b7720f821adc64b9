// A store driven directly, on one thread, with records that are plain strings. That makes every run
// of a test the same sequence of file calls.
#pragma once

#include <map>

#include "base/concat.h"
#include "store/history_window.h"
#include "store/locked_directory.h"
#include "store/maintenance.h"
#include "store/store_writer.h"

namespace shardkeep::test {

using RawWorld = std::map<Serial, std::string>;

inline RawWorld ReadRawWorld(const detail::SnapshotView& view,
                             std::size_t memory_budget = SIZE_MAX) {
  RawWorld world;
  detail::RecordCursor cursor(view, memory_budget);
  while (const detail::Record* record = cursor.Next())
    world[record->id.serial] = detail::AsText(record->bytes);
  return world;
}

inline RawWorld ReadRawWorld(FileSystem& files, const std::string& directory,
                             const std::string& selector = "") {
  detail::StoreReader reader(files, directory);
  return ReadRawWorld(reader.Open(reader.Select(selector)));
}

// What the ledger of a RawStore that keeps one says the world is. Throws if it lacks entries.
inline RawWorld ReplayRawLedger(FileSystem& files, const std::string& directory,
                                const std::string& selector = "") {
  detail::StoreReader reader(files, directory);
  detail::LedgerView ledger(reader, reader.Open(reader.Select(selector)).Info());
  RawWorld world;
  ledger.ForEach({}, [&](const detail::LedgerEntry& entry) {
    world[entry.actor.serial] = entry.action;
    if (entry.action.empty()) world.erase(entry.actor.serial);
  });
  if (ledger.LacksOlder() || !ledger.Gaps().empty()) throw Error("the ledger lacks entries");
  return world;
}

// One process's use of a store. Destroying it without Close is a kill.
class RawStore {
 public:
  RawStore(FileSystem& files, const std::string& directory, const std::string& from = "")
      : lock_(detail::LockDirectory(files, directory)) {
    detail::StoreStart start = detail::StoreStart::NewWorld();
    if (detail::ClassifyDirectory(files, directory) == detail::DirectoryState::kWorld) {
      detail::StoreReader reader(files, directory);
      const detail::SnapshotView view =
          from.empty() ? reader.Open(reader.Select("")) : reader.OpenVerified(reader.Select(from));
      start = detail::StoreStart::After(files, reader, view.Info(), view.Schema().size(),
                                        !from.empty());
      if (!from.empty())
        start.Pin("before-restore-", reader.Contents().tip, reader.Contents().TipTime());
      world = ReadRawWorld(view);
      loaded = view.Info();
      position_ = start.previous.ledger;
      if (!from.empty()) position_.SkipTo(reader.ListSnapshots().back().ledger.next);
    }
    catalog.emplace(*lock_, directory, start.manifest, start.stored_manifest);
    history_.emplace(start.manifest, loaded.time);
    if (loaded.number != SnapshotNumber{}) started_ = start.manifest.TipTime();
    writer_.emplace(*catalog, layouts_, std::move(start));
    maintenance_.emplace(*catalog);
  }

  // An empty value deletes.
  void Set(std::uint32_t serial, const std::string& value) {
    unsaved_.insert(Serial{serial});
    if (keeps_ledger) unsaved_entries_.emplace_back(Serial{serial}, value);
    world[Serial{serial}] = value;
    if (value.empty()) world.erase(Serial{serial});
  }

  // `stamp` goes into the snapshot as its world time, so a test can tell which attempt it was.
  SnapshotNumber Save(WallTime time, std::int64_t stamp = 0, bool full = false,
                      const std::vector<detail::PointChange>& points = {}) {
    try {
      full = full || writer_->NeedsFull();
      detail::FrameWriter& frame = writer_->Begin(full, retention, pace);
      if (full) {
        for (const auto& [serial, value] : world) unsaved_.insert(serial);
      }
      for (const Serial serial : unsaved_) {
        const auto found = world.find(serial);
        if (found != world.end())
          frame.Add({{serial, 1 + reuses[serial]}, detail::AsBytes(found->second)});
        if (found == world.end() && !full) frame.Add({{serial, 0}, {}});
        frame.FlushIfFull();
      }
      detail::SnapshotInfo info;
      info.time = time;
      info.world_time = WorldTime(std::chrono::milliseconds(stamp));
      info.generation = 1;
      info.alive[0] = world.size();
      WriteEntries(frame, info);
      writer_->Complete(info, points, is_quicksave);
      position_ = info.ledger;
      unsaved_.clear();
      unsaved_entries_.clear();
      started_ = started_.value_or(time);
      history_->Note(info.number, time - *started_);  // A test's clock serves as the steady one.
      return info.number;
    } catch (...) {
      writer_->Abandon();
      throw;
    }
  }

  // Until nothing more is due.
  detail::Maintenance::Outcome Maintain() {
    for (std::uint64_t compactions = 0;; ++compactions) {
      detail::Maintenance::Outcome outcome =
          maintenance_->Run({retention, history_->Start(retention.history), workers});
      if (std::exchange(outcome.compactions, compactions) == 0) return outcome;
    }
  }
  void Close() { writer_->Close(); }

  RawWorld world;
  std::map<Serial, std::uint32_t> reuses;  // What each serial's generation is above 1.
  detail::SnapshotInfo loaded;
  Retention retention;
  detail::StoreWriter::Pace pace = detail::StoreWriter::Pace::kSnapshots;
  bool is_quicksave = false;  // Of the next snapshots.
  unsigned workers = 1;       // Of a compaction.
  std::optional<detail::Catalog> catalog;
  bool keeps_ledger = false;  // Each Set is then an entry, with the value as its action.

 private:
  void WriteEntries(detail::FrameWriter& frame, detail::SnapshotInfo& info) const {
    info.ledger = position_;
    detail::ChunkWriter chunk;
    for (const auto& [serial, value] : unsaved_entries_) {
      detail::LedgerEntry entry;
      entry.previous = info.ledger.newest;
      entry.id = info.ledger.newest = info.ledger.next++;
      entry.time = info.time;
      entry.actor = {serial, 1};
      entry.action = value;
      if (!chunk.CanTake(entry)) frame.AddLedgerChunk(detail::AsBytes(chunk.Finish()));
      chunk.Add(entry);
    }
    if (!chunk.IsEmpty()) frame.AddLedgerChunk(detail::AsBytes(chunk.Finish()));
  }

  std::shared_ptr<detail::LockedDirectory> lock_;
  std::optional<detail::HistoryWindow> history_;
  std::optional<WallTime> started_;
  detail::LayoutTable layouts_;
  std::optional<detail::StoreWriter> writer_;
  std::optional<detail::Maintenance> maintenance_;
  std::set<Serial> unsaved_;
  std::vector<std::pair<Serial, std::string>> unsaved_entries_;
  detail::LedgerPosition position_;
};

inline constexpr std::size_t kFilesBesideTheListed = 3;  // The manifest, the lock and the reserve.

// So that damage to the last sector of an open journal is not mended. Each still starts as a copy.
inline void SpoilSectorCopies(FileSystem& files, const std::string& path) {
  const std::unique_ptr<File> file = files.Open(path, FileSystem::Mode::kUpdate);
  for (const std::uint64_t sectors : {1U, 2U})
    file->Write(file->Size() - sectors * detail::kSectorBytes + 24, detail::AsBytes("spoiled"));
}

inline WallTime Second(std::int64_t n) { return WallTime(std::chrono::seconds(1'800'000'000 + n)); }

// Text that does not compress.
inline std::string Noise(std::size_t size, std::uint64_t seed) {
  std::string text(size, '\0');
  for (char& c : text)
    c = static_cast<char>((seed = seed * 6364136223846793005U + 1442695040888963407U) >> 56U);
  return text;
}

}  // namespace shardkeep::test
