#include "store/base_writer.h"

#include "base/whole_file.h"
#include "store/frame_writer.h"
#include "store/store_reader.h"

namespace shardkeep::detail {

void CheckCounts(const SnapshotInfo& info, const std::array<std::uint64_t, kEntityKinds>& found) {
  for (std::size_t kind = 0; kind < kEntityKinds; ++kind) {
    if (found[kind] == info.alive[kind]) continue;
    throw DamageError(Concat("snapshot ", info.number, " should hold ", info.alive[kind], " ",
                             ToString(static_cast<EntityKind>(kind)), "s, but holds ",
                             found[kind]));
  }
}

bool WriteBase(Catalog& catalog, NewFile& base, const SnapshotView& view, Counts counts,
               const std::stop_token& stop) {
  LayoutTable layouts;
  layouts.Adopt(view.Schema());
  SnapshotInfo info = view.Info();
  FrameWriter frame(*base.file, base.header, 0, info.number, layouts, 0);
  std::array<std::uint64_t, kEntityKinds> found{};
  RecordCursor cursor(view);
  while (const Record* record = cursor.Next()) {
    if (stop.stop_requested()) return false;
    ++found[static_cast<std::size_t>(KindOf(record->id.serial))];
    frame.Add(*record);
    frame.FlushIfFull();
  }
  if (counts == Counts::kRecount) info.alive = found;
  CheckCounts(info, found);
  frame.Finish(info);
  base.EndsWith(info, frame.End());
  base.MakeDurable();
  const FileScan check = ScanFile(catalog.Files(), catalog.Directory(), view.World(), base.entry,
                                  ScanDepth::kPayloads);
  if (!check.damage.empty())
    throw Error("a new base does not read back as it was written: " + check.damage);
  return true;
}

std::uint64_t WriteStore(FileSystem& files, const std::string& directory, const SnapshotView& view,
                         Counts counts, SnapshotNumber next_number) {
  const auto refuse_world = [&] {
    if (ClassifyDirectory(files, directory) == DirectoryState::kNoWorld) return;
    throw Error(directory + " holds a world already; give an absent or empty directory");
  };
  refuse_world();
  const std::unique_ptr<FileLock> lock = LockDirectory(files, directory);
  refuse_world();
  const SnapshotInfo& info = view.Info();
  Manifest manifest;
  manifest.world = view.World();
  manifest.timeline = info.timeline;
  manifest.next_number = std::max(next_number, info.number + 1);
  Catalog catalog(files, directory, manifest);
  BeginStore(catalog);
  NewFile base(catalog, FileKind::kBase, info.timeline, info.number);
  WriteBase(catalog, base, view, counts);
  base.Publish([&](Manifest& next) { next.tip = info.number; });
  catalog.RemoveUnlisted();
  return base.entry.size;
}

}  // namespace shardkeep::detail
