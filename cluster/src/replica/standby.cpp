#include "replica/standby.h"

#include <thread>

#include "base/whole_file.h"
#include "replica/lineage.h"
#include "s3/errors.h"
#include "store/catalog.h"

namespace shardkeep::detail {

std::optional<Manifest> ReadStandby(FileSystem& files, const std::string& directory) {
  const std::string path = PathIn(directory, kManifestName);
  if (files.Probe(directory) != FileSystem::Entry::kDirectory ||
      files.Probe(path) != FileSystem::Entry::kFile)
    return std::nullopt;
  try {
    Manifest manifest = ParseManifest(AsBytes(ReadWholeFile(files, path)), path);
    if (manifest.pulled_from != WriterId{}) return manifest;
  } catch (const DamageError&) {
    return std::nullopt;  // Whoever opens it next says so, with the way out.
  }
  return std::nullopt;
}

void CheckGoesOnFrom(const Manifest& standby, const std::string& directory, const Manifest& replica,
                     const std::string& place) {
  const auto refuse = [&](const std::string& how) {
    throw RefusedError(Concat(directory, how, place, ", and is left as it is"));
  };
  if (standby.world != replica.world) refuse(" is a standby of another world than ");
  if (standby.tip > replica.tip)
    refuse(Concat(" has snapshot ", standby.tip, ", which is beyond "));
  for (const FileEntry& ours : standby.files) {
    for (const FileEntry& theirs : replica.files) {
      const bool overlap = ours.first <= theirs.last && theirs.first <= ours.last;
      const bool are_journals = ours.kind == FileKind::kJournal &&
                                theirs.kind == FileKind::kJournal &&
                                ours.revision == theirs.revision;
      if (overlap &&
          (are_journals ? ours.key != theirs.key
                        : ours.last == theirs.last && ours.last_time != theirs.last_time))
        refuse(" has another history of its world than ");
    }
  }
}

std::shared_ptr<LockedDirectory> LockStandby(FileSystem& files, const std::string& directory) {
  constexpr std::chrono::milliseconds kPause{10};
  constexpr std::chrono::seconds kPatience{10};
  const std::string request = PathIn(directory, kHandOverName);
  std::shared_ptr<LockedDirectory> lock = TryLockDirectory(files, directory);
  if (lock != nullptr) return lock;
  files.Open(request, FileSystem::Mode::kCreate);
  for (auto left = kPatience / kPause; left > 0 && lock == nullptr; --left) {
    std::this_thread::sleep_for(kPause);
    lock = TryLockDirectory(files, directory);
  }
  IfPossible([&] { files.Remove(request); });
  return lock != nullptr ? std::move(lock) : LockDirectory(files, directory);
}

SnapshotNumber PrepareBlindTakeover(LockedDirectory& directory, SnapshotNumber known) {
  constexpr std::uint64_t kLeap = kBlindTakeoverLeap;
  const std::string path = PathIn(directory.Path(), kManifestName);
  Catalog catalog(directory, directory.Path(),
                  ParseManifest(AsBytes(ReadWholeFile(directory, path)), path));
  const std::uint64_t next = ToNumber(std::max(catalog.Copy().next_number, known));
  const SnapshotNumber first{(next + kLeap / 2) / kLeap * kLeap + kLeap};
  catalog.Publish([&](Manifest& manifest) { manifest.next_number = first; });
  Lineage(directory, directory.Path()).RecordBlindTakeover(first);
  return first;
}

void RemoveUnlistedDownloads(FileSystem& files, const std::string& directory,
                             const Manifest& manifest) {
  for (const std::string& name : files.List(directory)) {
    const std::size_t suffix = name.ends_with(kPartialSuffix) ? kPartialSuffix.size() : 0;
    const std::string whole = name.substr(0, name.size() - suffix);
    if (ParseFileName(whole) && manifest.Find(whole) == nullptr &&
        (suffix != 0 || !IsForeign(files, directory, name, manifest.world)))
      files.Remove(PathIn(directory, name));
  }
}

}  // namespace shardkeep::detail
