#include "store/own_files.h"

#include "base/whole_file.h"
#include "store/file_scan.h"
#include "store/guarded_file.h"

namespace shardkeep::detail {

std::optional<FileHeader> PeekHeader(FileSystem& files, const std::string& path) {
  if (files.Probe(path) != FileSystem::Entry::kFile) return std::nullopt;
  const std::string bytes = FirstBytes(*files.Open(path, FileSystem::Mode::kRead));
  try {
    return ParseFileHeader(AsBytes(bytes), path);
  } catch (const DamageError&) {
    return std::nullopt;
  } catch (const Error&) {
    return FileHeader();
  }
}

bool IsForeign(FileSystem& files, const std::string& directory, const std::string& name,
               const WorldId& world) {
  const std::optional<FileHeader> header = PeekHeader(files, PathIn(directory, name));
  return header &&
         (header->world != world || ParseFileName(name) != std::pair(header->kind, header->first));
}

void CheckInPlace(FileSystem& files, const std::string& directory, const WorldId& world,
                  const FileEntry& entry) {
  try {
    const FileScan scan = ScanFile(files, directory, world, entry, ScanDepth::kFileHeader);
    if (!scan.damage.empty()) throw DamageError(scan.damage);
    // A journal's size proves little, since what is left of its room and its copies may count.
    if (entry.kind == FileKind::kJournal && entry.last >= entry.first &&
        entry.size > kFileHeaderBytes)
      RequireTrailerAt(*scan.file, entry.size);
  } catch (const IoError& error) {
    if (IsLackOfPermission(error)) throw DamageError(error.what());
    throw;
  }
}

OwnFiles::OwnFiles(FileSystem& files, std::string directory, const Manifest& manifest)
    : files_(files), directory_(std::move(directory)) {
  for (const FileEntry& file : manifest.files) Add(file);
  // With no snapshot, each attempt at a first creation has had a world of its own.
  const bool is_new = manifest.tip == SnapshotNumber{};
  for (const std::string& name : files_.List(directory_)) {
    if (!ParseFileName(name) || keys_.contains(name)) continue;
    if (!is_new && IsForeign(files_, directory_, name, manifest.world)) continue;
    const std::optional<FileHeader> header = PeekHeader(files_, PathIn(directory_, name));
    if (header == FileHeader()) continue;
    const FileKey key = header.value_or(FileHeader()).key;
    if (is_new || !IsKeyOfBackup(key)) keys_[name] = key;
  }
}

void OwnFiles::Add(const FileEntry& entry) {
  const std::lock_guard lock(mutex_);
  keys_[entry.Name()] = entry.key;
}

bool OwnFiles::MayReplace(const std::string& name) const {
  std::optional<FileKey> key;
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = keys_.find(name); found != keys_.end()) key = found->second;
  }
  const std::string path = PathIn(directory_, name);
  if (!key) return files_.Probe(path) == FileSystem::Entry::kAbsent;
  const std::optional<FileHeader> header = PeekHeader(files_, path);
  return !header || header->key == key;
}

bool OwnFiles::Remove(const std::string& name) {
  if (!MayReplace(name)) return false;
  const std::string path = PathIn(directory_, name);
  for (const std::string& doomed : {Concat(path, kTornSuffix), path}) {
    if (files_.Probe(doomed) != FileSystem::Entry::kAbsent) files_.Remove(doomed);
  }
  const std::lock_guard lock(mutex_);
  keys_.erase(name);
  return true;
}

}  // namespace shardkeep::detail
