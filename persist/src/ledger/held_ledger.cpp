#include "ledger/held_ledger.h"

#include "base/whole_file.h"
#include "ledger/ledger_archive.h"

namespace shardkeep::detail {
namespace {

[[noreturn]] void RefuseWriting() { throw IoError("a lost directory is only read", EROFS); }

class SharedFile final : public File {
 public:
  explicit SharedFile(std::shared_ptr<const File> file) : file_(std::move(file)) {}

  [[nodiscard]] std::uint64_t Size() const override { return file_->Size(); }
  std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const override {
    return file_->Read(offset, into);
  }
  void Write(std::uint64_t /*offset*/, ByteSpan /*bytes*/) override { RefuseWriting(); }
  void Truncate(std::uint64_t /*size*/) override { RefuseWriting(); }
  void Sync() override { RefuseWriting(); }

 private:
  std::shared_ptr<const File> file_;
};

// The files that are held, and for any other, what the directory still has.
class Remains final : public FileSystem {
 public:
  Remains(const HeldLedger::Files& held, FileSystem& rest) : held_(held), rest_(rest) {}

  std::unique_ptr<File> Open(const std::string& path, Mode mode) override {
    if (mode != Mode::kRead) RefuseWriting();
    if (!held_.contains(path)) return rest_.Open(path, mode);
    return std::make_unique<SharedFile>(held_.at(path));
  }
  Entry Probe(const std::string& path) override {
    return held_.contains(path) ? Entry::kFile : rest_.Probe(path);
  }
  std::vector<std::string> List(const std::string& path) override { return rest_.List(path); }
  void Rename(const std::string& /*from*/, const std::string& /*to*/) override { RefuseWriting(); }
  void Remove(const std::string& /*path*/) override { RefuseWriting(); }
  void MakeDirectory(const std::string& /*path*/) override { RefuseWriting(); }
  void SyncDirectory(const std::string& /*path*/) override { RefuseWriting(); }
  std::unique_ptr<FileLock> TryLock(const std::string& /*path*/) override { RefuseWriting(); }

 private:
  const HeldLedger::Files& held_;
  FileSystem& rest_;
};

}  // namespace

void HeldLedger::Follow(Manifest manifest) {
  constexpr std::size_t kMostHeld = 64;  // A server keeps 256 descriptors from its players.
  manifest_ = std::move(manifest);
  std::vector<FileEntry> newest_first = manifest_.files;
  std::ranges::sort(newest_first, std::greater(), &FileEntry::first);
  const SnapshotNumber archived = manifest_.Archived();
  Files earlier = std::exchange(files_, {});
  for (const FileEntry& file : newest_first) {
    if (files_.size() == kMostHeld) break;
    if (file.kind != FileKind::kLedger && !file.open && file.last <= archived) continue;
    const std::string path = PathIn(directory_->Path(), file.Name());
    if (earlier.contains(path)) {
      files_.insert(earlier.extract(path));
    } else {
      IfPossible([&] { files_.emplace(path, directory_->Open(path, FileSystem::Mode::kRead)); });
    }
  }
}

void HeldLedger::CopyTo(Catalog& rescue, const Layouts& layouts, const LedgerPosition& end) const {
  Remains remains(files_, directory_->Unchecked());
  StoreReader store(remains, directory_->Path(), manifest_);
  SnapshotInfo last;
  last.number = manifest_.tip;
  last.time = manifest_.TipTime();
  last.ledger = end;
  try {
    LedgerView ledger(store, last);
    CopyLedger(ledger, layouts, last, rescue);
    for (const std::string& gap : ledger.Gaps()) rescue.Tell("in the rescue directory, " + gap);
  } catch (const Error& error) {
    rescue.Tell(Concat("the ledger could not be rescued: ", error.what()));
  }
}

}  // namespace shardkeep::detail
