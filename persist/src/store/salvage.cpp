#include "store/salvage.h"

#include <algorithm>
#include <numeric>

#include "base/serial_set.h"
#include "base/whole_file.h"
#include "store/base_writer.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
namespace {

// What the manifest knows and the files may no longer show: their true ends, and who is missing.
std::optional<Manifest> TryManifest(FileSystem& files, const std::string& source,
                                    SalvageReport& report) {
  const std::string path = PathIn(source, kManifestName);
  try {
    return ParseManifest(AsBytes(ReadWholeFile(files, path)), path);
  } catch (const Error& error) {
    report.damage.emplace_back(error.what());
    return std::nullopt;
  }
}

// People copy bases in, but only a server leaves journals.
WorldId WorldThatRanIn(FileSystem& files, const std::string& source,
                       const std::vector<std::string>& names) {
  std::map<WorldId, std::vector<std::string>> names_by_world;
  std::set<WorldId> with_journals;
  for (const std::string& name : names) {
    std::optional<FileHeader> header;
    if (ParseFileName(name)) IfPossible([&] { header = PeekHeader(files, PathIn(source, name)); });
    if (!header || header == FileHeader()) continue;
    names_by_world[header->world].push_back(name);
    if (header->kind == FileKind::kJournal) with_journals.insert(header->world);
  }
  if (with_journals.size() == 1) return *with_journals.begin();
  if (names_by_world.size() <= 1)
    return names_by_world.empty() ? WorldId{} : names_by_world.begin()->first;
  std::string worlds;
  for (const auto& [world, its_names] : names_by_world)
    worlds += Concat("\n  ", ToString(world), ": ", Join(its_names, ", "));
  throw Error(Concat(source, " has no manifest, and has the files of several worlds:", worlds,
                     "\n  Move away those of all but one, and salvage it again."));
}

Manifest Inventory(FileSystem& files, const std::string& source, SalvageReport& report) {
  std::vector<std::string> names = files.List(source);
  std::sort(names.begin(), names.end());
  const std::optional<Manifest> stated = TryManifest(files, source, report);
  Manifest found = stated.value_or(Manifest());
  if (!stated) found.world = WorldThatRanIn(files, source, names);
  std::erase_if(found.files, [&](const FileEntry& file) {
    return file.open && std::binary_search(names.begin(), names.end(), file.Name());
  });
  for (const std::string& name : names) {
    const auto parsed = ParseFileName(name);
    if (!parsed || found.Find(name) != nullptr) continue;
    try {
      const auto file = std::make_shared<const StoreFile>(files, PathIn(source, name));
      if (file->Header().world != found.world)
        throw DamageError(file->Path() + ": it is of another world, and is left out");
      if (file->Header().first != parsed->second)
        throw DamageError(file->Path() + ": it has another file's name");
      FileEntry entry = DescribeFile(file);
      entry.revision = RevisionInName(name);
      const auto is_its_twin = [&](const FileEntry& other) {
        return other.kind == entry.kind && other.first == entry.first;
      };
      if (stated && std::ranges::any_of(found.files, is_its_twin))
        continue;  // An erasure's leftover.
      if (entry.kind == FileKind::kLedger && !stated) DescribeLedgerFile(*file, entry);
      // Beside a good manifest, an unlisted base that is incomplete is an interrupted write.
      if (!stated || entry.kind == FileKind::kJournal || entry.last_time != WallTime())
        found.files.push_back(entry);
    } catch (const Error& error) {
      report.damage.emplace_back(error.what());
    }
  }
  return found;
}

struct PatchedBase {
  Frame frame;
  Layouts layouts;
  std::vector<SalvageReport::Hole> holes;
  bool has_trailer = false;
};

PatchedBase PatchBase(const std::shared_ptr<const StoreFile>& file) {
  PatchedBase base;
  base.frame.file = file;
  base.frame.end = file->Size();
  SnapshotInfo& info = base.frame.info;
  info.number = file->Header().first;
  info.timeline = file->Header().timeline;
  std::uint64_t next_serial = 1;
  bool in_gap = false;
  const auto close_gap = [&](std::uint64_t before) {
    if (in_gap && next_serial < before) {
      base.holes.push_back({Serial{static_cast<std::uint32_t>(next_serial)},
                            Serial{static_cast<std::uint32_t>(before - 1)}});
    }
    in_gap = false;
  };
  BlockBuffer buffer;
  std::vector<Record> records;
  const auto visit = [&](const BlockPlace& block) {
    if (block.header.kind == BlockKind::kLayouts) return file->ReadLayouts(block, base.layouts);
    if (block.header.kind == BlockKind::kTrailer) {
      info = file->ReadTrailer(block);
      base.has_trailer = true;
    } else if (block.header.kind == BlockKind::kRecords && block.header.first >= next_serial) {
      file->ReadRecords(block, buffer, records);
      // Without the trailer's counter, leave a wide margin above every generation in sight.
      for (const Record& record : records)
        info.generation = std::max(info.generation, record.id.generation + 65'536);
      close_gap(block.header.first);
      next_serial = std::uint64_t{block.header.last} + 1;
      base.frame.records.push_back(block);
    }
  };
  ForEachSurvivingBlock(*file, file->Size(), visit, [&] { in_gap = true; });
  in_gap = in_gap || !base.has_trailer;
  close_gap(SerialRange().end);
  return base;
}

// The newest snapshot whose journals and deltas are intact, on a base that at least opens.
std::optional<Route> NewestWithHoles(const StoreReader& reader, const Survey& survey) {
  const IsUsable intact = survey.Usable();
  const IsUsable opens = [&](const FileEntry& file, SnapshotNumber through) {
    return file.kind == FileKind::kBase ? reader.Scan(file, ScanDepth::kHeaders).file != nullptr
                                        : intact(file, through);
  };
  std::optional<Route> best;
  for (const FileEntry& file : reader.Contents().files) {
    const SnapshotNumber number =
        file.kind == FileKind::kBase ? file.last : survey.files.at(file.Name()).intact_through;
    if (best && best->target >= number) continue;
    if (auto route = FindRoute(reader.Contents(), number, opens)) best = std::move(route);
  }
  return best;
}

SnapshotView OpenWithHoles(const StoreReader& reader, const Route& route, SalvageReport& report) {
  PatchedBase base = PatchBase(reader.Scan(route.base, ScanDepth::kHeaders).file);
  std::vector<Frame> frames = FramesAfterBase(
      route, [&](const FileEntry& file) { return reader.Scan(file, ScanDepth::kHeaders); });
  for (const Frame& frame : frames) {
    for (const BlockPlace& block : frame.layouts) frame.file->ReadLayouts(block, base.layouts);
  }
  report.holes = base.holes;
  if (base.has_trailer || !frames.empty()) report.objects_lost = 0;
  return {reader.Contents().world, std::move(base.frame), std::move(frames),
          std::move(base.layouts), Orphans::kAreDropped};
}

void ListLostSnapshots(const StoreReader& reader, SalvageReport& report) {
  std::set<SnapshotNumber> lost;
  SerialSet changed;
  BlockBuffer buffer;
  std::vector<Record> records;
  for (const FileEntry& entry : reader.Contents().files) {
    if (entry.kind == FileKind::kLedger) continue;
    for (auto number = std::max(entry.first, report.rescued.number + 1); number <= entry.last;
         number = number + 1)
      lost.insert(number);
    const auto file =
        entry.kind == FileKind::kJournal ? reader.Scan(entry, ScanDepth::kHeaders).file : nullptr;
    if (file == nullptr) continue;
    const auto visit = [&](const BlockPlace& block) {
      if (block.header.snapshot <= report.rescued.number) return;
      lost.insert(block.header.snapshot);
      if (block.header.kind != BlockKind::kRecords) return;
      file->ReadRecords(block, buffer, records);
      for (const Record& record : records) changed.Insert(record.id.serial);
    };
    ForEachSurvivingBlock(*file, file->Size(), visit, [] {});
  }
  report.snapshots_lost.assign(lost.begin(), lost.end());
  changed.ForEach([&](Serial serial) { report.changes_lost.push_back(serial); });
}

std::uint64_t Total(const SnapshotInfo& info) {
  return std::accumulate(info.alive.begin(), info.alive.end(), std::uint64_t{0});
}

}  // namespace

SalvageReport Salvage(FileSystem& files, const std::string& source,
                      const std::string& destination) {
  SalvageReport report;
  StoreReader reader(files, source, Inventory(files, source, report));
  const Survey survey = reader.SurveyFiles();
  for (const auto& [name, state] : survey.files) {
    if (!state.damage.empty()) report.damage.push_back(state.damage);
  }
  const std::optional<Route> route = NewestWithHoles(reader, survey);
  if (!route)
    throw DamageError(Concat(source,
                             " has no base file that can be read, so nothing can be rescued\n  ",
                             Join(report.damage, "\n  ")));
  const std::optional<SnapshotNumber> intact = survey.NewestIntact(reader.Contents());
  const bool is_whole = intact == route->target;
  const SnapshotView view = is_whole ? reader.Open(route->target, survey.Usable())
                                     : OpenWithHoles(reader, *route, report);
  report.rescued = view.Info();
  ListLostSnapshots(reader, report);

  // The new store's numbers start beyond any that the old one can have used.
  SnapshotNumber next_number = reader.Contents().next_number;
  for (const std::string& name : files.List(source)) {
    if (const auto parsed = ParseFileName(name))
      next_number = std::max(next_number, parsed->second + kMaxJournalFrames);
  }
  LedgerView ledger(reader, view.Info());
  WriteStore(files, destination, view, ledger, reader.Contents().erasures,
             is_whole ? Counts::kMustMatch : Counts::kRecount, next_number);
  report.ledger_gaps = ledger.Gaps();
  const auto is_ledger = [](const FileEntry& file) { return file.kind == FileKind::kLedger; };
  if (view.Info().ledger.newest == 0 && std::ranges::any_of(reader.Contents().files, is_ledger))
    report.ledger_gaps.emplace_back("the ledger is left out, since this snapshot names no entry");
  StoreReader result(files, destination);
  report.rescued = result.Open(route->target).Info();
  if (report.objects_lost) report.objects_lost = Total(view.Info()) - Total(report.rescued);
  if (is_whole) report.objects_lost = 0;
  if (report.objects_lost == 0) report.holes.clear();
  if (!report.holes.empty()) report.older_intact = intact;
  return report;
}

}  // namespace shardkeep::detail
