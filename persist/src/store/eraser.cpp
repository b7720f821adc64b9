#include "store/eraser.h"

#include "base/concat.h"
#include "base/invariant.h"
#include "store/snapshot.h"

namespace shardkeep::detail {
namespace {

bool HasNothingToTakeOut(const Snapshot& snapshot, const Erasure& erasure) {
  const Anonymizer anonymizer(erasure.kept);
  return std::ranges::all_of(erasure.objects, [&](ObjectId id) {
    const std::optional<Record> record = snapshot.Find(id);
    return !record ||
           anonymizer.Anonymous(Codec(snapshot.Schema()), record->bytes) == AsText(record->bytes);
  });
}

bool MayHavePatches(const FileEntry& file) {
  return file.kind == FileKind::kJournal || file.kind == FileKind::kDelta;
}

}  // namespace

bool Eraser::Step(const std::stop_token& stop) {
  const Manifest manifest = catalog_.Copy();
  const Erasures& erasures = manifest.erasures;
  if (erasures.begun == erasures.ended) return BeginRound(manifest);
  const auto is_being_written = [&](const FileEntry& file) {
    return file.open && erasures.MayConcern(file);
  };
  if (std::ranges::any_of(manifest.files, is_being_written)) return false;

  if (!erased_) {
    std::vector<Erasure> of_round = erasures.list;
    std::erase_if(of_round,
                  [&](const Erasure& erasure) { return erasure.through != erasures.begun; });
    erased_.emplace(catalog_, AllOf(of_round));
  }
  // After a failure it goes on to the end, so that the whole run counts as failed, and has a pause.
  do {
    const Manifest now = catalog_.Copy();
    const std::vector<FileEntry> files = NextFiles(now);
    if (files.empty()) {
      EndRound();
      return true;
    }
    try {
      Replace(now, files, stop);
    } catch (const CopyingStopped&) {
      return false;
    } catch (const DamageError& damage) {
      failed_.Add(files);
      failure_ = std::make_exception_ptr(DamageError(
          Concat(damage.what(), "; an erasure waits for the restore points that need that file, ",
                 "which savedump verify lists, to be removed with admin remove-save")));
    } catch (const Error&) {
      failed_.Add(files);
      failure_ = std::current_exception();
    }
  } while (failure_ != nullptr);
  return true;
}

bool Eraser::BeginRound(const Manifest& manifest) {
  std::vector<Erasure> waiting = manifest.erasures.list;
  std::erase_if(waiting,
                [&](const Erasure& erasure) { return manifest.erasures.IsOutOfFiles(erasure); });
  const std::optional<Route> route =
      waiting.empty() ? std::nullopt : FindRoute(manifest, manifest.tip);
  if (!route) return false;
  const FileEntry& base = route->base;
  std::erase_if(waiting, [&](const Erasure& erasure) { return erasure.through > base.last; });
  if (waiting.empty() || base.key == base_tried_) return false;

  const Snapshot snapshot(
      OpenRoute(catalog_.Files(), catalog_.Directory(), manifest.world, {base, {}, base.last}));
  std::erase_if(waiting,
                [&](const Erasure& erasure) { return !HasNothingToTakeOut(snapshot, erasure); });
  if (waiting.empty()) {
    base_tried_ = base.key;
    return false;
  }
  catalog_.Publish([&](Manifest& next) {
    for (Erasure& erasure : next.erasures.list) {
      if (next.erasures.IsOutOfFiles(erasure) || erasure.through > base.last) continue;
      const bool is_ripe = std::ranges::count(waiting, erasure.token, &Erasure::token) > 0;
      erasure.through = base.last + (is_ripe ? 0 : 1);
    }
    next.erasures.begun = base.last;
  });
  return true;
}

// The ledger's files stand apart from the rest, and come first, in case something else fails.
std::vector<FileEntry> Eraser::NextFiles(const Manifest& manifest) const {
  std::vector<FileEntry> due = manifest.files;
  std::erase_if(due, [&](const FileEntry& file) {
    return !manifest.erasures.MayConcern(file) || file.revision == manifest.erasures.begun ||
           clean_.Contains(file);
  });
  const auto first_of = [&](FileKind kind) -> std::vector<FileEntry> {
    const auto found = std::ranges::find_if(
        due, [&](const FileEntry& file) { return file.kind == kind && !failed_.Contains(file); });
    if (found == due.end()) return {};
    return {*found};
  };
  if (std::vector<FileEntry> ledger = first_of(FileKind::kLedger); !ledger.empty()) return ledger;
  if (std::ranges::none_of(due, MayHavePatches)) return first_of(FileKind::kBase);
  std::erase_if(due, std::not_fn(MayHavePatches));
  if (std::ranges::any_of(due, [&](const FileEntry& file) { return failed_.Contains(file); }))
    return {};
  return due;
}

// Snapshots must not find the disk full, or restore points would give way to them.
void Eraser::RequireRoomFor(const Manifest& manifest, const FileEntry& file) const {
  const std::optional<Route> route = FindRoute(manifest, manifest.tip);
  const std::uint64_t needed = file.size + (route ? route->base.size : 0);
  if (catalog_.Files().FreeBytes(catalog_.Directory()) < needed)
    throw Error(Concat("the disk has too little room for an erasure to copy ", file.Name()));
}

void Eraser::Replace(const Manifest& manifest, const std::vector<FileEntry>& files,
                     const std::stop_token& stop) {
  if (files.front().kind == FileKind::kLedger) archive_.EndFile();  // It may be that one.
  std::vector<std::pair<FileEntry, std::unique_ptr<NewFile>>> copies;
  for (const FileEntry& file : files) {
    RequireRoomFor(manifest, file);
    if (auto copy = MakeAnonymousCopy(catalog_, manifest, file, erased_.value(), stop)) {
      copies.emplace_back(file, std::move(copy));
    } else {
      clean_.Add(file);
    }
  }
  if (copies.empty()) return;
  catalog_.Publish([&](Manifest& next) {
    for (const auto& [file, copy] : copies) {
      const auto listed = std::ranges::find(next.files, file.key, &FileEntry::key);
      SHARDKEEP_CHECK(listed != next.files.end(), "only this thread drops a file that is sealed");
      *listed = copy->entry;
    }
  });
  for (const auto& [file, copy] : copies) catalog_.Remove(file.Name());
}

void Eraser::EndRound() {
  failed_ = {};
  if (failure_ != nullptr) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (!catalog_.RemoveUnlisted())
    throw Error("a file that an erasure has replaced cannot be removed");
  catalog_.Publish([](Manifest& next) { next.erasures.ended = next.erasures.begun; });
  erased_.reset();
  clean_ = {};
}

}  // namespace shardkeep::detail
