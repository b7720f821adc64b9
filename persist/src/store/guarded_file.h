#pragma once

#include <shardkeep/persist/file_system.h>

namespace shardkeep::detail {

// A new, empty file that is written from front to back. Each write throws DamageError if somebody
// else has cut the file or copied another over it.
//
// It can have *room*: filler after what has been written. Syncing a write into that is quicker,
// since the file system has no new size or blocks to record.
class GuardedFile final : public File {
 public:
  GuardedFile(std::unique_ptr<File> file, std::string path)
      : file_(std::move(file)), path_(std::move(path)) {}

  [[nodiscard]] std::uint64_t Size() const override { return end_; }  // Without the room.
  std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const override {
    return file_->Read(offset, into);
  }
  void Write(std::uint64_t offset, std::span<const std::byte> bytes) override;
  void Truncate(std::uint64_t size) override;  // The room goes too, and no more may be made.
  void Sync() override { file_->Sync(); }
  void StartWriteback(std::uint64_t offset, std::uint64_t size) override {
    file_->StartWriteback(offset, size);
  }

  [[nodiscard]] std::uint64_t Room() const { return room_end_ - end_; }

  // Makes the room about that large, and syncs it.
  void MakeRoom(std::uint64_t bytes);

 private:
  [[nodiscard]] bool EndsAsWritten() const;
  void Require(bool end_is_right) const;

  std::unique_ptr<File> file_;
  std::string path_;
  std::string header_;
  std::uint64_t end_ = 0;
  std::uint64_t room_end_ = 0;  // Never below `end_`.
  char last_byte_ = 0;
};

// The first kFileHeaderBytes, or as many as there are.
std::string FirstBytes(const File& file);

}  // namespace shardkeep::detail
