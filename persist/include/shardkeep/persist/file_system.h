#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace shardkeep {

// An open file. Every call throws IoError when it fails. Read and Size are safe on many threads.
class File {
 public:
  virtual ~File() = default;

  [[nodiscard]] virtual std::uint64_t Size() const = 0;

  // Returns less than `into.size()` only at the end of the file.
  virtual std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const = 0;

  virtual void Write(std::uint64_t offset, std::span<const std::byte> bytes) = 0;
  virtual void Truncate(std::uint64_t size) = 0;

  // Makes the contents durable, but not the name. After a failure nothing is known of what was
  // written since the last success, and another Sync proves nothing.
  virtual void Sync() = 0;

  // A hint to start writing this range out, so that a later Sync has little left to do.
  virtual void StartWriteback(std::uint64_t /*offset*/, std::uint64_t /*size*/) {}

  // A hint to forget the copy in memory of what has been synced, so that reads go to the disk.
  virtual void DropCache() {}
};

// Holds a directory's lock until it is destroyed.
class FileLock {
 public:
  virtual ~FileLock() = default;

  // Whether its path still names what was locked, which may have been removed or replaced since.
  [[nodiscard]] virtual bool IsCurrent() const { return true; }
};

// All of the store's file access goes through this, so a test can fail or cut off any call. Every
// call throws IoError when it fails, and is safe on many threads.
class FileSystem {
 public:
  enum class Mode : std::uint8_t { kRead, kUpdate, kCreate };  // kCreate empties an existing file.
  enum class Entry : std::uint8_t { kAbsent, kFile, kDirectory };

  // The operating system's.
  static FileSystem& Real();

  virtual ~FileSystem() = default;

  virtual std::unique_ptr<File> Open(const std::string& path, Mode mode) = 0;
  virtual Entry Probe(const std::string& path) = 0;
  virtual std::vector<std::string> List(const std::string& directory) = 0;
  virtual void Rename(const std::string& from, const std::string& to) = 0;
  virtual void Remove(const std::string& path) = 0;  // A file, or an empty directory.

  // As Rename, but returns false, and leaves both, if `to` exists. To be safe among several
  // writers, it must be overridden with one step.
  virtual bool RenameUnlessTaken(const std::string& from, const std::string& to) {
    if (Probe(to) != Entry::kAbsent) return false;
    Rename(from, to);
    return true;
  }

  // How much more this user can write in `directory`. 0 if that is not known.
  virtual std::uint64_t FreeBytes(const std::string& /*directory*/) { return 0; }

  // Makes one directory, unless it exists.
  virtual void MakeDirectory(const std::string& path) = 0;

  // Makes the names in `directory` durable: creations, renames and removals.
  virtual void SyncDirectory(const std::string& directory) = 0;

  // Locks a directory, or a file that it creates if need be. Null if another holds the lock.
  virtual std::unique_ptr<FileLock> TryLock(const std::string& path) = 0;

  // A file system like this one, in which `directory` and the names in it go on meaning the
  // directory that is there now, even if another takes its place. Null if that cannot be done.
  virtual std::unique_ptr<FileSystem> Anchor(const std::string& /*directory*/) { return nullptr; }
};

}  // namespace shardkeep
