#include "store/decode_check.h"

#include <algorithm>
#include <atomic>

#include "base/concat.h"
#include "base/in_parallel.h"
#include "base/os/paths.h"
#include "base/os/threads.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "record/codec.h"
#include "store/base_writer.h"

namespace shardkeep::detail {
namespace {

// What one thread decodes with.
struct alignas(64) BlockChecker {
  BlockBuffer buffer;
  std::vector<Record> records;
  SerialSet patched;

  void Check(const Frame& frame, const BlockPlace& block, const Layouts& layouts) {
    frame.file->ReadRecords(block, buffer, records);
    try {
      for (const Record& record : records) {
        if (record.IsPatch()) {
          patched.Insert(record.id.serial);
        } else if (!record.IsDeletion()) {
          Codec(layouts).Check(record.id.serial, record.Start());
        }
      }
    } catch (const DamageError& error) {
      throw DamageError(
          Concat(frame.file->Path(), ": in snapshot ", frame.info.number, ", ", error.what()));
    }
  }
};

// Adds the frame's layouts to `layouts`.
void DecodeFrame(const Frame& frame, Layouts& layouts, std::vector<BlockChecker>& workers,
                 Progress& progress) {
  for (const BlockPlace& block : frame.layouts) frame.file->ReadLayouts(block, layouts);
  ForEachPart(frame.records.size(), static_cast<unsigned>(workers.size()),
              [&](std::size_t block, unsigned worker) {
                workers[worker].Check(frame, frame.records[block], layouts);
                progress.Add(frame.records[block].header.stored_size);
              });
}

// `layouts` comes in as those of the snapshot before the file, and gains the file's own.
void DecodeFile(const FileScan& scan, Layouts& layouts, std::vector<BlockChecker>& workers,
                Survey::FileState& state, Progress& progress) {
  SnapshotNumber decoded{};
  try {
    for (const Frame& frame : scan.frames) {
      if (frame.info.number > state.intact_through) break;
      DecodeFrame(frame, layouts, workers, progress);
      decoded = frame.info.number;
    }
  } catch (const DamageError& error) {
    state = {decoded, error.what()};
  }
}

// Opening it also shows that it follows from its parent. Returns false if that fails.
bool TakeLayoutsOfDelta(StoreReader& reader, const FileEntry& delta, Survey& survey,
                        Layouts& layouts) {
  try {
    layouts = reader.Open(delta.last, survey.Usable()).Schema();
    return true;
  } catch (const DamageError& error) {
    survey.files.at(delta.Name()) = {{}, error.what()};
    return false;
  } catch (const Error&) {
    return false;  // A running server has pruned it.
  }
}

// A patch means nothing alone, so this decodes what they have made of their records. It does so
// where a route ends, which covers every file that lies wholly on it. `files` go from old to new.
void DecodePatched(StoreReader& reader, const std::vector<FileEntry>& files,
                   const std::vector<BlockChecker>& workers, Survey& survey) {
  SerialSet patched;
  for (const BlockChecker& worker : workers)
    worker.patched.ForEach([&](Serial serial) { patched.Insert(serial); });

  FileSet covered;
  for (auto file = files.rbegin(); file != files.rend() && patched.Size() > 0; ++file) {
    if (file->kind == FileKind::kBase || covered.Contains(*file)) continue;
    Survey::FileState& state = survey.files.at(file->Name());
    const IsUsable passes_through_it = [&](const FileEntry& other, SnapshotNumber through) {
      return survey.Usable()(other, through) &&
             (other.key == file->key || other.last < file->first);
    };
    const std::optional<Route> route =
        FindRoute(reader.Contents(), state.intact_through, passes_through_it);
    const IsUsable is_usable = route ? passes_through_it : survey.Usable();
    if (!FindRoute(reader.Contents(), state.intact_through, is_usable)) continue;

    std::optional<SnapshotView> view;
    try {
      view = reader.Open(state.intact_through, is_usable);
      ReadInParallel(*view, UsableCores(), [&](RecordCursor& cursor, unsigned /*worker*/) {
        while (const Record* record = cursor.Next()) {
          if (patched.Contains(record->id.serial))
            Codec(view->Schema()).Check(record->id.serial, record->Start());
        }
      });
    } catch (const DamageError& error) {
      if (view) state = {{}, Concat(PathIn(reader.Path(), file->Name()), ": ", error.what())};
      continue;
    } catch (const Error&) {
      continue;  // A running server has pruned it.
    }
    if (!route) continue;
    SnapshotNumber reached = route->base.last;
    for (std::size_t index = 0; index < route->journals.size(); ++index) {
      const FileEntry& journal = route->journals[index];
      if (journal.first > reached && journal.last == route->LastTakenFrom(index))
        covered.Add(journal);
      reached = route->LastTakenFrom(index);
    }
  }
}

// Each object is decoded, and then written.
std::uint64_t StepsOfCopying(const SnapshotView& view) {
  const auto& alive = view.Info().alive;
  return 2 * (alive[0] + alive[1] + alive[2]);
}

}  // namespace

void DecodeSnapshot(const SnapshotView& view, unsigned workers, Progress* progress) {
  std::array<std::atomic<std::uint64_t>, kEntityKinds> totals{};
  const auto decode = [&](RecordCursor& cursor, unsigned /*worker*/) {
    std::array<std::uint64_t, kEntityKinds> counts{};
    while (const Record* record = cursor.Next()) {
      Codec(view.Schema()).Check(record->id.serial, record->Start());
      ++counts.at(static_cast<std::size_t>(KindOf(record->id.serial)));
    }
    for (std::size_t kind = 0; kind < kEntityKinds; ++kind) totals.at(kind) += counts.at(kind);
    if (progress != nullptr) progress->Add(counts[0] + counts[1] + counts[2]);
  };
  ReadInParallel(view, workers, decode);
  std::array<std::uint64_t, kEntityKinds> found{};
  std::ranges::copy(totals, found.begin());
  CheckCounts(view.Info(), found);
}

Survey SurveyAndDecode(StoreReader& reader, ProgressBar bar) {
  Progress progress(TotalSize(reader.Contents().files), bar);
  Survey survey = reader.SurveyFiles();
  const Manifest manifest = reader.Contents();  // A copy, since Open may read it again.
  // In this order, each journal comes after the file that it takes its layouts from.
  std::vector<FileEntry> files = manifest.files;
  std::ranges::sort(files, {}, [](const FileEntry& file) {
    return std::pair(file.kind == FileKind::kJournal, file.first);
  });
  std::vector<BlockChecker> workers(UsableCores());
  std::map<FileKey, Layouts> layouts_after;
  for (const FileEntry& file : files) {
    Survey::FileState& state = survey.files.at(file.Name());
    const std::optional<Route> route = FindRoute(manifest, state.intact_through, survey.Usable());
    if (!route) continue;  // No snapshot can be had from it, so its checksums are all there is.
    Layouts& layouts = layouts_after[file.key];
    for (const FileEntry& earlier : route->Files()) {
      if (file.kind == FileKind::kJournal && earlier.key != file.key)
        layouts = layouts_after[earlier.key];
    }
    if (file.kind == FileKind::kDelta && !TakeLayoutsOfDelta(reader, file, survey, layouts))
      continue;
    DecodeFile(reader.Scan(file, ScanDepth::kHeaders), layouts, workers, state, progress);
  }
  DecodePatched(reader, files, workers, survey);
  return survey;
}

std::optional<SnapshotNumber> NewestThatLoads(
    StoreReader& reader, const Survey& survey,
    const std::function<void(const SnapshotView&)>& try_load) {
  constexpr int kMostTries = 8;
  std::set<SnapshotNumber, std::greater<>> candidates;
  for (const auto& [name, state] : survey.files) candidates.insert(state.intact_through);
  for (const RestorePoint& point : reader.Contents().points) candidates.insert(point.number);
  int tries = 0;
  for (const SnapshotNumber number : candidates) {
    if (!FindRoute(reader.Contents(), number, survey.Usable())) continue;
    try {
      try_load(reader.Open(number, survey.Usable()));
      return number;
    } catch (const Error&) {
      if (++tries == kMostTries) break;
    }
  }
  return std::nullopt;
}

std::string Backup::Describe() const {
  return Concat(FormatBytes(size),
                is_on_zfs ? ", decoded; to verify it on the disk, run zpool scrub" : ", verified",
                ledger_gaps.empty() ? "" : "; but ", Join(ledger_gaps, "; "));
}

Backup WriteBackup(FileSystem& files, const std::string& directory, StoreReader& source,
                   const SnapshotView& view, ProgressBar bar) {
  Progress progress(StepsOfCopying(view), bar);
  LedgerView ledger(source, view.Info());
  DecodeSnapshot(view, 1, &progress);
  const std::uint64_t size = WriteStore(files, directory, view, ledger, source.Contents().erasures,
                                        Counts::kMustMatch, {}, &progress);
  return {size, ledger.Gaps(), IsOnZfs(directory)};
}

Backup WriteScrubbedCopy(FileSystem& files, const std::string& directory, const SnapshotView& view,
                         const std::set<std::string_view>& left_out, ProgressBar bar) {
  Progress progress(StepsOfCopying(view), bar);
  DecodeSnapshot(view, 1, &progress);
  const Codec codec(view.Schema());
  const auto censor = [&](const Record& record) -> std::optional<std::string> {
    const std::string& type = codec.LayoutOf(record.bytes).Name();
    if (left_out.contains(type)) return std::nullopt;
    try {
      return codec.WithoutSecrets(record.bytes);
    } catch (const Error& error) {
      throw Error(Concat("no copy was made, because of ", Printable(type), " ", record.id, ": ",
                         error.what()));
    }
  };
  return {WriteCensoredStore(files, directory, view, censor, &progress), {}, IsOnZfs(directory)};
}

}  // namespace shardkeep::detail
