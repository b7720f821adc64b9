#include "support/simulated_disk.h"

#include <shardkeep/persist/error.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace shardkeep::test {
namespace {

constexpr std::size_t kSector = 64;  // Small, so that small frames tear too.
constexpr std::size_t kPage = 4096;

std::string ParentOf(const std::string& path) {
  return path.find('/') == std::string::npos ? "." : path.substr(0, path.rfind('/'));
}

[[noreturn]] void Fail(const std::string& path, int error = EIO) {
  throw IoError(path + ": simulated failure", error);
}

struct HeldLock final : FileLock {
  std::shared_ptr<int> token = std::make_shared<int>();
};

}  // namespace

class SimulatedDisk::OpenFile final : public File {
 public:
  OpenFile(SimulatedDisk& disk, std::string path, std::shared_ptr<Node> node, Mode mode)
      : disk_(disk), path_(std::move(path)), node_(std::move(node)), mode_(mode) {}

  [[nodiscard]] std::uint64_t Size() const override {
    const std::lock_guard lock(disk_.mutex_);
    return node_->cached.size();
  }

  std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const override {
    const std::lock_guard lock(disk_.mutex_);
    if (disk_.Fails(path_)) Fail(path_, ETIMEDOUT);
    if (path_ == disk_.bad_sector.first && disk_.bad_sector.second - offset < into.size())
      Fail(path_);
    return offset >= node_->cached.size()
               ? 0
               : node_->cached.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
  }

  void Write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    if (disk_.before_write) disk_.before_write(path_);
    const std::lock_guard lock(disk_.mutex_);
    if (!disk_.full_directory.empty() && path_.starts_with(disk_.full_directory))
      Fail(path_, ENOSPC);
    const std::uint64_t end = offset + bytes.size();
    if (disk_.capacity_ != UINT64_MAX && end > node_->cached.size() &&
        disk_.BytesUsed() + end - node_->cached.size() > disk_.capacity_)
      Fail(path_, ENOSPC);
    const bool fails = disk_.Fails(path_);
    const std::size_t size = fails ? disk_.random_() % (bytes.size() + 1) : bytes.size();
    if (node_->cached.size() < offset + size) node_->cached.resize(offset + size);
    node_->cached.replace(offset, size, reinterpret_cast<const char*>(bytes.data()), size);
    for (std::size_t at = offset; at < offset + size; at = (at / kSector + 1) * kSector) {
      node_->dirty_sectors.insert(at / kSector);
      node_->failed_sectors.erase(at / kSector);
      node_->unsynced_pages.insert(at / kPage);
      node_->failed_pages.erase(at / kPage);
    }
    if (fails) Fail(path_, ENOSPC);
  }

  void Truncate(std::uint64_t size) override {
    const std::lock_guard lock(disk_.mutex_);
    disk_.Count(path_);
    node_->cached.resize(size);
    if (size % kPage != 0) node_->unsynced_pages.insert(size / kPage);
  }

  void Sync() override {
    const std::lock_guard lock(disk_.mutex_);
    if (disk_.Fails(path_)) {
      node_->failed_sectors.merge(std::exchange(node_->dirty_sectors, {}));
      node_->failed_pages.merge(std::exchange(node_->unsynced_pages, {}));
      Fail(path_);
    }
    ++disk_.file_syncs_;
    const std::string when = std::exchange(synced_, true) ? "later " : "first ";
    if (!disk_.Skips((mode_ == Mode::kUpdate ? "recovered " : when) +
                     path_.substr(path_.rfind('.'))))
      disk_.WriteBack(*node_, Loss::kNone);
  }

  void DropCache() override {
    const std::lock_guard lock(disk_.mutex_);
    if (std::exchange(node_->has_rotted, false)) node_->cached = node_->durable;
    for (const std::size_t sector : node_->failed_sectors) {
      const std::size_t end = std::min((sector + 1) * kSector, node_->cached.size());
      for (std::size_t at = sector * kSector; at < end; ++at)
        node_->cached[at] = at < node_->durable.size() ? node_->durable[at] : '\0';
    }
  }

 private:
  SimulatedDisk& disk_;
  std::string path_;
  std::shared_ptr<Node> node_;
  Mode mode_;
  bool synced_ = false;
};

void SimulatedDisk::FailCalls(std::uint64_t first, std::uint64_t last) {
  const std::lock_guard lock(mutex_);
  calls_ = 0;
  fail_from_ = first;
  fail_to_ = last;
}

std::uint64_t SimulatedDisk::Calls() const {
  const std::lock_guard lock(mutex_);
  return calls_;
}

std::uint64_t SimulatedDisk::FileSyncs() const {
  const std::lock_guard lock(mutex_);
  return file_syncs_;
}

bool SimulatedDisk::Fails(const std::string& path) {
  if (before_call) before_call(path);
  ++calls_;
  return calls_ >= fail_from_ && calls_ <= fail_to_;
}

void SimulatedDisk::Count(const std::string& path) {
  if (Fails(path)) Fail(path);
}

bool SimulatedDisk::Skips(const std::string& purpose) {
  syncs_seen.insert(purpose);
  return purpose == ignored_sync;
}

void SimulatedDisk::WriteBack(Node& node, Loss loss) {
  if (loss == Loss::kAll || loss == Loss::kNamesSurvive) return;
  const bool is_whole = loss != Loss::kSome;
  node.unsynced_pages.clear();
  const auto [least, most] = std::minmax({node.durable.size(), node.cached.size()});
  const std::size_t size =
      is_whole || random_() % 2 == 0 ? node.cached.size() : least + random_() % (most - least + 1);
  node.durable.resize(
      size, random_() % 2 == 0 ? '\0' : '\xA5');  // What was never written: zeros or garbage.
  for (const std::size_t sector : std::exchange(node.dirty_sectors, {})) {
    if (!is_whole && random_() % 3 == 0) continue;
    for (std::size_t at = sector * kSector;
         at < std::min({(sector + 1) * kSector, size, node.cached.size()}); ++at)
      node.durable[at] = node.cached[at];
  }
}

void SimulatedDisk::SpoilPages(Node& node, const std::set<std::size_t>& pages) {
  for (const std::size_t page : pages) {
    if (page * kPage >= node.durable.size() || random_() % 3 == 0) continue;
    const std::size_t size = std::min(kPage, node.durable.size() - page * kPage);
    node.durable.replace(page * kPage, size, size, random_() % 2 == 0 ? '\0' : '\xA5');
  }
}

void SimulatedDisk::Apply(const NameChange& change, Names& names) {
  names.erase(change.removed);
  if (!change.added.empty()) names[change.added] = change.node;
}

void SimulatedDisk::Change(NameChange change) {
  Apply(change, names_);
  unsynced_.push_back(std::move(change));
}

void SimulatedDisk::CutPower(Loss loss) {
  const std::lock_guard lock(mutex_);
  const bool spoils_pages = loss == Loss::kWholePages;
  if (spoils_pages) loss = Loss::kSome;
  for (const NameChange& change : std::exchange(unsynced_, {})) {
    const bool is_creation = change.removed.empty();
    const bool lost = loss == Loss::kAll || (loss == Loss::kSome && random_() % 2 == 0) ||
                      (loss == Loss::kRemovalsAndRenamesSurvive && is_creation);
    if (!lost) Apply(change, durable_names_);
  }
  std::erase_if(durable_names_, [&](const auto& entry) {
    return ParentOf(entry.first) != "." && !durable_names_.contains(ParentOf(entry.first));
  });
  for (const auto& [path, node] : durable_names_) {
    std::set<std::size_t> under_write = std::exchange(node->unsynced_pages, {});
    under_write.merge(std::exchange(node->failed_pages, {}));
    node->failed_sectors.clear();
    WriteBack(*node, loss);
    if (spoils_pages) SpoilPages(*node, under_write);
    node->cached = node->durable;
    node->dirty_sectors.clear();
  }
  names_ = durable_names_;
}

std::map<std::string, std::string> SimulatedDisk::Files() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, std::string> files;
  for (const auto& [path, node] : names_) {
    if (!node->is_directory) files[path] = node->cached;
  }
  return files;
}

void SimulatedDisk::SetFile(const std::string& path, const std::string& bytes) {
  const std::lock_guard lock(mutex_);
  durable_names_[path] = names_[path] = std::make_shared<Node>(Node{false, bytes, bytes, {}, {}});
  durable_names_[ParentOf(path)] = names_[ParentOf(path)] =
      std::make_shared<Node>(Node{true, "", "", {}, {}});
}

void SimulatedDisk::Rot(const std::string& path, std::size_t offset) {
  const std::lock_guard lock(mutex_);
  Existing(path)->durable.at(offset) ^= 1;
  Existing(path)->has_rotted = true;
}

void SimulatedDisk::SetCapacity(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = bytes;
}

std::uint64_t SimulatedDisk::BytesUsed() const {
  const std::lock_guard lock(mutex_);
  std::uint64_t total = 0;
  for (const auto& [path, node] : names_) total += node->cached.size();
  return total;
}

std::shared_ptr<SimulatedDisk::Node> SimulatedDisk::Existing(const std::string& path) {
  if (!names_.contains(path)) Fail(path, ENOENT);
  return names_[path];
}

std::unique_ptr<File> SimulatedDisk::Open(const std::string& path, Mode mode) {
  const std::lock_guard lock(mutex_);
  Count(path);
  if (path == unreadable || (mode != Mode::kRead && path == read_only)) Fail(path, EACCES);
  if (mode == Mode::kCreate && !names_.contains(path)) Change({"", path, std::make_shared<Node>()});
  if (mode == Mode::kCreate) {
    Existing(path)->cached.clear();
    Existing(path)->failed_sectors.clear();
    Existing(path)->failed_pages.clear();
  }
  return std::make_unique<OpenFile>(*this, path, Existing(path), mode);
}

FileSystem::Entry SimulatedDisk::Probe(const std::string& path) {
  const std::lock_guard lock(mutex_);
  Count(path);
  if (path != "." && !names_.contains(path)) return Entry::kAbsent;
  return path == "." || names_[path]->is_directory ? Entry::kDirectory : Entry::kFile;
}

std::vector<std::string> SimulatedDisk::List(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  Count(directory);
  std::vector<std::string> found;
  for (const auto& [path, node] : names_) {
    if (ParentOf(path) == directory) found.push_back(path.substr(path.rfind('/') + 1));
  }
  return found;
}

void SimulatedDisk::Rename(const std::string& from, const std::string& to) {
  const std::lock_guard lock(mutex_);
  const bool fails = Fails(from);
  if (!fails || random_() % 2 == 0)
    Change({from, to, Existing(from)});  // A failed one may still have happened.
  if (fails) Fail(from);
}

void SimulatedDisk::Remove(const std::string& path) {
  const std::lock_guard lock(mutex_);
  Count(path);
  Change({path, "", Existing(path)});
}

void SimulatedDisk::MakeDirectory(const std::string& path) {
  const std::lock_guard lock(mutex_);
  Count(path);
  if (!names_.contains(path))
    Change({"", path, std::make_shared<Node>(Node{true, "", "", {}, {}})});
}

void SimulatedDisk::SyncDirectory(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  Count(directory);
  const bool follows_rename =
      !unsynced_.empty() && !unsynced_.back().removed.empty() && !unsynced_.back().added.empty();
  if (Skips(directory == "." ? "the parent directory" : follows_rename ? "a rename" : "a new name"))
    return;
  std::erase_if(unsynced_, [&](const NameChange& change) {
    const bool is_here =
        ParentOf(change.added.empty() ? change.removed : change.added) == directory;
    if (is_here) Apply(change, durable_names_);
    return is_here;
  });
}

std::unique_ptr<FileLock> SimulatedDisk::TryLock(const std::string& path) {
  const std::lock_guard lock(mutex_);
  Open(path, Mode::kCreate);
  if (!Existing(path)->lock.expired()) return nullptr;
  auto held = std::make_unique<HeldLock>();
  Existing(path)->lock = held->token;
  return held;
}

}  // namespace shardkeep::test
