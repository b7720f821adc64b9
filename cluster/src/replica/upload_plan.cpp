#include "replica/upload_plan.h"

#include <algorithm>
#include <iterator>

#include "base/concat.h"

namespace shardkeep::detail {
namespace {

// After a takeover two bases can have one name. The local one wins once it is stored.
Manifest Readable(const Manifest& local, const StoredFiles& stored, const ListableFiles& listable) {
  std::map<std::pair<SnapshotNumber, FileKind>, FileEntry> by_name;
  for (const auto& [key, file] : stored) {
    if (!listable.Has(file.entry)) continue;
    const auto [place, is_new] =
        by_name.try_emplace({file.entry.first, file.entry.kind}, file.entry);
    if (!is_new && local.Lists(file.entry.key)) place->second = file.entry;
  }
  Manifest readable;
  for (const auto& [name, entry] : by_name) readable.files.push_back(entry);
  return readable;
}

SnapshotNumber NewestIn(const Manifest& readable) {
  SnapshotNumber newest{};
  for (auto file = readable.files.rbegin(); file != readable.files.rend(); ++file) {
    if (file->last > newest && FindRoute(readable, file->last)) newest = file->last;
  }
  return newest;
}

// The local points that are stored. For each that is not yet, the newest one of its name that has
// aged out locally stays.
std::vector<RestorePoint> PointsToList(const Manifest& current, const Manifest& local,
                                       const Manifest& readable) {
  std::vector<RestorePoint> points;
  std::map<std::pair<RestorePoint::Kind, std::string>, int> waiting;
  for (const RestorePoint& point : local.points) {
    if (FindRoute(readable, point.number)) {
      points.push_back(point);
    } else {
      ++waiting[{point.kind, point.name}];
    }
  }
  int takeovers = 0;
  for (auto old = current.points.rbegin(); old != current.points.rend(); ++old) {
    const bool is_listed =
        std::any_of(points.begin(), points.end(), [&](const RestorePoint& point) {
          return point.kind == old->kind && point.name == old->name && point.number == old->number;
        });
    if (is_listed || !FindRoute(readable, old->number)) continue;
    const bool is_recent_takeover = IsLeftByTakeover(*old) && takeovers++ < kBeforeTakeoversKept;
    if (is_recent_takeover || waiting[{old->kind, old->name}]-- > 0) points.push_back(*old);
  }
  std::stable_sort(points.begin(), points.end(), [](const RestorePoint& a, const RestorePoint& b) {
    return a.number < b.number;
  });
  return points;
}

}  // namespace

std::uint64_t StoredSize(const StoredFiles& stored, const FileEntry& file) {
  const auto found = stored.find(file.key);
  return found == stored.end() ? 0 : found->second.entry.size;
}

ListableFiles::ListableFiles(const Manifest& listed, const Manifest& local,
                             const StoredFiles& stored)
    : listed_(listed), local_(local) {
  if (AreErasedAlike() || IsLocalBehind()) return;
  const auto is_replaced = [&](const FileEntry& file) {
    return local.erasures.MayConcern(file) && !local.Lists(file.key);
  };
  const auto is_awaited = [&](const FileEntry& file) {
    return local.erasures.MayConcern(file) && StoredSize(stored, file) < file.size;
  };
  keeps_unerased = std::ranges::any_of(listed.files, is_replaced) &&
                   std::ranges::any_of(local.files, is_awaited);
}

bool ListableFiles::AreErasedAlike() const {
  const SnapshotNumber begun = local_.erasures.begun;
  return local_.erasures.ended == begun && listed_.erasures.begun == begun &&
         listed_.erasures.ended == begun;
}

bool ListableFiles::Has(const FileEntry& file) const {
  const Erasures& erasures = IsLocalBehind() ? listed_.erasures : local_.erasures;
  if (!erasures.MayConcern(file)) return true;
  const bool is_local = local_.Lists(file.key);
  const bool is_listed = listed_.Lists(file.key);
  if (AreErasedAlike()) return is_local || is_listed;
  // Its records are the same in either version, and all later snapshots stand on it.
  const bool is_last_base = file.kind == FileKind::kBase && file.first == erasures.begun;
  if (keeps_unerased) return is_listed || (is_last_base && is_local);
  return is_local || (is_last_base && IsLocalBehind());
}

std::optional<Route> RouteToUpload(const Manifest& listed, const Manifest& local,
                                   const StoredFiles& stored) {
  const ListableFiles listable(listed, local, stored);
  Manifest within_reach;
  for (const FileEntry& file : local.files) {
    if (file.kind == FileKind::kJournal && listable.Has(file)) within_reach.files.push_back(file);
  }
  for (const FileEntry& file : Readable(local, stored, listable).files) {
    if (file.kind != FileKind::kDelta && within_reach.Find(file.Name()) == nullptr)
      within_reach.files.push_back(file);
  }
  const std::optional<Route> route = FindRoute(within_reach, local.tip);
  return route ? route : FindRoute(local, local.tip);
}

std::vector<FileEntry> InUploadOrder(const Manifest& local) {
  std::vector<FileEntry> files;
  FileSet of_points;
  for (auto point = local.points.rbegin(); point != local.points.rend(); ++point) {
    for (const FileEntry& file : FilesNeededBy(local, point->number)) {
      if (!of_points.Contains(file)) files.push_back(file);
      of_points.Add(file);
    }
  }
  const std::ptrdiff_t files_of_points = std::ssize(files);
  std::copy_if(local.files.rbegin(), local.files.rend(), std::back_inserter(files),
               [&](const FileEntry& file) { return !of_points.Contains(file); });
  const auto rest = files.begin() + files_of_points;
  const auto history = std::stable_partition(
      rest, files.end(), [](const FileEntry& file) { return file.kind == FileKind::kLedger; });
  std::ranges::sort(rest, history, {}, &FileEntry::first);
  return files;
}

RemoteManifest NextManifest(const RemoteManifest& current, const Manifest& local,
                            const StoredFiles& stored) {
  const ListableFiles listable(current.contents, local, stored);
  const Manifest readable = Readable(local, stored, listable);
  const SnapshotNumber tip = NewestIn(readable);
  if (tip < current.contents.tip || tip == SnapshotNumber{}) return current;
  RemoteManifest next{current.writer, current.term, local, {}};
  Manifest& contents = next.contents;
  contents.tip = tip;
  contents.pulled_from = {};
  if (listable.keeps_unerased) {
    // Whoever goes on from here has the old files, and must do the work again.
    Erasures& erasures = contents.erasures;
    erasures.ended = std::min(erasures.ended, current.contents.erasures.ended);
    for (Erasure& erasure : erasures.list) {
      if (!erasures.IsOutOfFiles(erasure))
        erasure.through = std::max(erasure.through, erasures.begun);
    }
  }
  contents.points = PointsToList(current.contents, local, readable);
  contents.files.clear();
  FileSet needed;
  needed.AddNeededBy(readable, tip);
  // The local route comes first, or a delta would stay for ever beside the base that replaced it.
  const IsUsable is_local = [&](const FileEntry& file, SnapshotNumber) {
    return local.Lists(file.key);
  };
  const auto need = [&](SnapshotNumber number) {
    const std::optional<Route> route = FindRoute(readable, number, is_local);
    needed.Add(route ? route->Files() : FilesNeededBy(readable, number));
  };
  for (const RestorePoint& point : contents.points) need(point.number);
  // What an earlier writer stored may never have been pulled, so it stays until it ages out.
  for (const FileEntry& file : current.contents.files) {
    const bool is_ledger = file.kind == FileKind::kLedger;
    if (current.pieces.at(file.key).front().term == current.term || local.Lists(file.key) ||
        file.last_time <
            local.TipTime() - (is_ledger ? local.ledger_retention.keep : local.history))
      continue;
    if (is_ledger) {
      needed.Add(file);
    } else {
      need(file.first);
      need(file.last);
    }
  }
  // What an erasure has replaced locally stands in for its copy, until all copies are stored.
  for (const FileEntry& file : current.contents.files) {
    if (listable.keeps_unerased && local.erasures.MayConcern(file)) needed.Add(file);
  }
  // Frames that have been archived locally stay until the ledger's files have caught up.
  const bool has_ledger = std::ranges::all_of(local.files, [&](const FileEntry& file) {
    return file.kind != FileKind::kLedger ||
           (file.last <= tip && StoredSize(stored, file) >= file.size);
  });
  contents.archived = std::min(local.Archived(), has_ledger ? tip : current.contents.Archived());
  for (const FileEntry& file : current.contents.files) {
    if (file.kind != FileKind::kLedger && file.last > contents.archived &&
        file.last <= local.Archived())
      needed.Add(file);
  }
  for (const FileEntry& file : readable.files) {
    if (!needed.Contains(file) && !(local.Lists(file.key) && file.last <= tip)) continue;
    contents.files.push_back(file);
    next.pieces[file.key] = stored.at(file.key).pieces;
    if (file.last == tip) contents.timeline = file.timeline;
  }
  return next;
}

}  // namespace shardkeep::detail
