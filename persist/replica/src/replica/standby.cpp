#include "replica/standby.h"

#include <thread>

#include "store/catalog.h"
#include "store/whole_file.h"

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

std::unique_ptr<FileLock> LockStandby(FileSystem& files, const std::string& directory) {
  constexpr std::chrono::milliseconds kPause{10};
  constexpr std::chrono::seconds kPatience{10};
  const std::string request = PathIn(directory, kHandOverName);
  const std::string lock_path = PathIn(directory, kLockName);
  std::unique_ptr<FileLock> lock = files.TryLock(lock_path);
  if (lock != nullptr) return lock;
  files.Open(request, FileSystem::Mode::kCreate);
  for (auto left = kPatience / kPause; left > 0 && lock == nullptr; --left) {
    std::this_thread::sleep_for(kPause);
    lock = files.TryLock(lock_path);
  }
  IfPossible([&] { files.Remove(request); });
  return lock != nullptr ? std::move(lock) : LockDirectory(files, directory);
}

void RemoveUnlistedDownloads(FileSystem& files, const std::string& directory,
                             const Manifest& manifest) {
  for (const std::string& name : files.List(directory)) {
    const std::size_t suffix = name.ends_with(kPartialSuffix) ? kPartialSuffix.size() : 0;
    const std::string whole = name.substr(0, name.size() - suffix);
    if (ParseFileName(whole) && manifest.Find(whole) == nullptr)
      files.Remove(PathIn(directory, name));
  }
}

}  // namespace shardkeep::detail
