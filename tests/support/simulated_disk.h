#pragma once

#include <shardkeep/persist/file_system.h>

#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <set>

namespace shardkeep::test {

// A file system in memory that is no kinder than a real one. A power cut may lose, tear or reorder
// whatever was not synced: data, sizes, names and renames. A failed write may be partial. After a
// failed sync the data can still be read, until the cache is dropped, but no later sync will write
// it.
class SimulatedDisk final : public FileSystem {
 public:
  enum class Loss : std::uint8_t {
    kAll,
    kSome,
    kNamesSurvive,
    kRemovalsAndRenamesSurvive,
    kNone,
    // As kSome. But a page of 4 KiB that was being written may be spoiled whole, even what had been
    // synced of it. So may one whose last sync failed, or that a file was cut in.
    kWholePages
  };

  explicit SimulatedDisk(std::uint64_t seed = 1) : random_(seed) {}

  // Counting from now, makes calls `first` to `last` fail.
  void FailCalls(std::uint64_t first, std::uint64_t last);
  void StopFailing() { FailCalls(1, 0); }
  [[nodiscard]] std::uint64_t Calls() const;
  [[nodiscard]] std::uint64_t FileSyncs() const;  // Since it was made.

  // No file may be open.
  void CutPower(Loss loss);

  [[nodiscard]] std::map<std::string, std::string> Files() const;
  void SetFile(const std::string& path, const std::string& bytes);

  // Flips a bit of what has been synced. Reads show that only once the cache has been dropped.
  void Rot(const std::string& path, std::size_t offset);

  // A write fails if it would make the files take more than this.
  void SetCapacity(std::uint64_t bytes);
  [[nodiscard]] std::uint64_t BytesUsed() const;

  // Keeps other threads off the disk while `change` runs.
  void Change(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
  }

  // Set these only while no thread is using the disk, or inside Change.
  std::function<void(const std::string& path)> before_write;  // May block.
  std::function<void(const std::string& path)> before_call;   // May use the disk itself.
  std::pair<std::string, std::uint64_t> bad_sector;           // A byte that no read can get past.
  std::string unreadable;                                     // The path of a file.
  std::string full_directory;        // No write succeeds to a path that starts with this.
  std::string read_only;             // The path of a file.
  std::string ignored_sync;          // One of `syncs_seen`.
  std::set<std::string> syncs_seen;  // Each purpose that a sync has served.

  std::unique_ptr<File> Open(const std::string& path, Mode mode) override;
  Entry Probe(const std::string& path) override;
  std::vector<std::string> List(const std::string& directory) override;
  void Rename(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;
  void MakeDirectory(const std::string& path) override;
  void SyncDirectory(const std::string& directory) override;
  std::unique_ptr<FileLock> TryLock(const std::string& path) override;
  std::uint64_t FreeBytes(const std::string& /*directory*/) override {
    const std::lock_guard lock(mutex_);
    return capacity_ - std::min(capacity_, BytesUsed());
  }

 private:
  class OpenFile;
  struct Node {
    bool is_directory = false;
    std::string cached;
    std::string durable;
    std::set<std::size_t> dirty_sectors;
    std::weak_ptr<int> lock;
    bool has_rotted = false;
    std::set<std::size_t> failed_sectors{};  // Not written again since their sync failed.
    std::set<std::size_t> failed_pages{};    // The same.
    std::set<std::size_t> unsynced_pages{};  // Written to, or cut in.
  };
  using Names = std::map<std::string, std::shared_ptr<Node>>;

  // One atomic change of names: a creation, a removal or a rename.
  struct NameChange {
    std::string removed;
    std::string added;
    std::shared_ptr<Node> node;
  };

  bool Fails(const std::string& path);
  void Count(const std::string& path);
  bool Skips(const std::string& purpose);
  void Change(NameChange change);
  static void Apply(const NameChange& change, Names& names);
  std::shared_ptr<Node> Existing(const std::string& path);
  void WriteBack(Node& node, Loss loss);
  void SpoilPages(Node& node, const std::set<std::size_t>& pages);

  mutable std::recursive_mutex mutex_;
  std::mt19937_64 random_;
  Names names_;
  Names durable_names_;
  std::vector<NameChange> unsynced_;
  std::uint64_t capacity_ = UINT64_MAX;
  std::uint64_t calls_ = 0;
  std::uint64_t file_syncs_ = 0;
  std::uint64_t fail_from_ = 1;
  std::uint64_t fail_to_ = 0;
};

}  // namespace shardkeep::test
