#include "store/base_writer.h"

#include "base/whole_file.h"
#include "ledger/ledger_archive.h"
#include "store/frame_writer.h"
#include "store/locked_directory.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
namespace {

// `fill` writes the base, and any other file.
std::uint64_t FillStore(LockedDirectory& directory, const SnapshotInfo& info, Manifest manifest,
                        FileKey key, const std::function<void(Catalog&, NewFile&)>& fill) {
  // So that the release before this one can serve a backup of what it left.
  manifest.format = std::max(info.format, Format::k2);
  manifest.timeline = info.timeline;
  manifest.next_number = std::max(manifest.next_number, info.number + 1);
  Catalog catalog(directory, directory.Path(), manifest);
  MarkUnfinished(directory, directory.Path());
  BeginStore(catalog);
  NewFile base(catalog, FileKind::kBase, info.timeline, info.number, key, manifest.format);
  fill(catalog, base);
  base.Publish([&](Manifest& next) { next.tip = info.number; });
  catalog.RemoveUnlisted();
  MarkFinished(directory, directory.Path());
  std::uint64_t size = 0;
  for (const FileEntry& file : catalog.Copy().files) size += file.size;
  return size;
}

std::uint64_t MakeStore(FileSystem& files, const std::string& directory, const SnapshotInfo& info,
                        const Manifest& manifest, FileKey key,
                        const std::function<void(Catalog&, NewFile&)>& fill) {
  RefuseWorld(files, directory);
  const bool is_made_here = files.Probe(directory) == FileSystem::Entry::kAbsent;
  const std::shared_ptr<LockedDirectory> locked = LockDirectory(files, directory);
  RefuseWorld(files, directory);
  try {
    return FillStore(*locked, info, manifest, key, fill);
  } catch (const std::exception&) {
    if (is_made_here) IfPossible([&] { RemoveUnfinishedStore(files, *locked); });
    throw;
  }
}

// A delta names its parent, and does not tell which snapshot came last before it. A base that named
// that parent too would claim that the world had not run in between.
SnapshotInfo InfoForBase(const SnapshotView& view) {
  SnapshotInfo info = view.Info();
  const bool is_of_delta =
      !view.Journal().empty() && view.Journal().back().file->Header().kind == FileKind::kDelta;
  if (is_of_delta && info.predecessor + 1 < info.number) {
    info.predecessor = SnapshotNumber{ToNumber(info.number) - 1};
    info.predecessor_token = {};
  }
  return info;
}

// Returns how many there were of each kind.
std::array<std::uint64_t, kEntityKinds> PackAll(RecordCursor cursor, RecordPacker& packer,
                                                const Censor& censor) {
  std::array<std::uint64_t, kEntityKinds> counts{};
  while (const Record* record = cursor.Next()) {
    if (!censor) {
      packer.Add(*record);
    } else if (const std::optional<std::string> censored = censor(*record)) {
      packer.Add(Record{record->id, AsBytes(*censored)});
    } else {
      continue;
    }
    ++counts[static_cast<std::size_t>(KindOf(record->id.serial))];
    packer.FlushIfFull();
  }
  return counts;
}

}  // namespace

void RefuseWorld(FileSystem& files, const std::string& directory) {
  RefuseUrl(directory);
  if (ClassifyDirectory(files, directory) == DirectoryState::kNoWorld) return;
  throw Error(directory +
              " holds a world already, and is left as it is; give an absent or empty directory");
}

void MarkUnfinished(FileSystem& files, const std::string& directory) {
  files.Open(PathIn(directory, kUnfinishedName), FileSystem::Mode::kCreate);
  files.SyncDirectory(directory);
}

void MarkFinished(FileSystem& files, const std::string& directory) {
  IfPossible([&] { files.Remove(PathIn(directory, kUnfinishedName)); });
}

// The marker goes last.
void RemoveUnfinishedStore(FileSystem& files, LockedDirectory& directory) {
  if (ClassifyDirectory(directory, directory.Path()) == DirectoryState::kWorld) return;
  for (const std::string& name : directory.List(directory.Path())) {
    const auto parsed = ParseFileName(name);
    if (parsed && parsed->first == FileKind::kLedger)
      directory.Remove(PathIn(directory.Path(), name));
  }
  for (const std::string_view name :
       {kNewManifestName, kManifestName, kUnfinishedName, kLockName}) {
    const std::string path = PathIn(directory.Path(), name);
    if (directory.Probe(path) == FileSystem::Entry::kFile) directory.Remove(path);
  }
  files.Remove(directory.Path());
}

void RefuseUnfinished(FileSystem& files, const std::string& directory) {
  if (files.Probe(PathIn(directory, kUnfinishedName)) == FileSystem::Entry::kAbsent) return;
  throw Error(directory +
              " is a backup or a rescue that did not finish, and holds no world\n"
              "  To start a new world there, remove the directory first.");
}

void CheckCounts(const SnapshotInfo& info, const std::array<std::uint64_t, kEntityKinds>& found) {
  for (std::size_t kind = 0; kind < kEntityKinds; ++kind) {
    if (found[kind] == info.alive[kind]) continue;
    throw DamageError(Concat("snapshot ", info.number, " should hold ", info.alive[kind], " ",
                             ToString(static_cast<EntityKind>(kind)), "s, but holds ",
                             found[kind]));
  }
}

bool WriteBase(Catalog& catalog, NewFile& base, const SnapshotView& view, Counts counts,
               unsigned workers, const std::function<bool()>& should_stop, const Censor& censor,
               Progress* progress) {
  LayoutTable layouts;
  layouts.Adopt(view.Schema());
  SnapshotInfo info = InfoForBase(view);
  if (censor) info.ledger = {};
  FrameWriter frame(*base.file, base.header, 0, info.number, layouts, 0);
  std::array<std::uint64_t, kEntityKinds> found{};
  const unsigned readers = std::min(workers, 4U);  // Of the journal. Each takes its own memory.
  std::mutex found_mutex;
  std::atomic<bool> has_stopped = false;
  for (SerialRange rest; !rest.IsEmpty();) {
    const Overlay overlay(view.Journal(), rest, ModestBudget(view) * readers, readers);
    const std::vector<SerialRange> parts = PartsOf(view, overlay);
    frame.AddParts(parts.size(), workers, [&](std::size_t part, RecordPacker& packer) {
      if (has_stopped || should_stop()) {
        has_stopped = true;
        return;
      }
      const auto in_part = PackAll(RecordCursor(view, overlay, parts[part]), packer, censor);
      if (progress != nullptr) progress->Add(in_part[0] + in_part[1] + in_part[2]);
      const std::lock_guard lock(found_mutex);
      for (std::size_t kind = 0; kind < kEntityKinds; ++kind) found[kind] += in_part[kind];
    });
    if (has_stopped) return false;
    rest.begin = overlay.Range().end;
  }
  if (counts == Counts::kRecount) info.alive = found;
  CheckCounts(info, found);
  frame.Finish(info);
  base.EndsWith(info, frame.End());
  base.MakeDurable();
  const FileScan check = ScanFile(catalog.Files(), catalog.Directory(), base.header.world,
                                  base.entry, ScanDepth::kDisk);
  if (!check.damage.empty())
    throw Error("a new base does not read back as it was written: " + check.damage);
  return true;
}

std::uint64_t WriteStore(FileSystem& files, const std::string& directory, const SnapshotView& view,
                         LedgerView& ledger, const Erasures& erasures, Counts counts,
                         SnapshotNumber next_number, Progress* progress) {
  Manifest manifest;
  manifest.ledger_retention = ledger.RetentionOfStore();
  manifest.world = view.World();
  manifest.next_number = next_number;
  manifest.erasures = erasures.ForCopyAt(view.Info().number);
  return MakeStore(files, directory, view.Info(), manifest, NewFileKey(true),
                   [&](Catalog& catalog, NewFile& base) {
                     WriteBase(
                         catalog, base, view, counts, 1, [] { return false; }, nullptr, progress);
                     CopyLedger(ledger, view.Schema(), view.Info(), catalog);
                   });
}

std::uint64_t WriteCensoredStore(FileSystem& files, const std::string& directory,
                                 const SnapshotView& view, const Censor& censor,
                                 Progress* progress) {
  Manifest manifest;
  manifest.world = NewWorldId();
  return MakeStore(
      files, directory, view.Info(), manifest, NewFileKey(false),
      [&](Catalog& catalog, NewFile& base) {
        WriteBase(catalog, base, view, Counts::kRecount, 1, [] { return false; }, censor, progress);
      });
}

}  // namespace shardkeep::detail
