#pragma once

#include <shardkeep/persist/file_system.h>

#include "store/block_format.h"

namespace shardkeep::detail {

// A new, empty file that is written from front to back. Each write throws DamageError if somebody
// else has cut the file or copied another over it.
//
// It can have *room*: filler after what has been written, and then two sector copies. Syncing a
// write into that is quicker, since the file system has no new size or blocks to record.
//
// No power cut harms what has been synced, in the way that sector_copy.h tells of. For that, call
// SecureEnd before each Sync after which more will be written.
class GuardedFile final : public File {
 public:
  GuardedFile(std::unique_ptr<File> file, std::string path, FileKey key)
      : file_(std::move(file)), path_(std::move(path)), key_(key) {}

  [[nodiscard]] std::uint64_t Size() const override { return end_; }  // Without the room.
  std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const override {
    return file_->Read(offset, into);
  }

  // One that outgrows the room may cost a sync, since the copies go with the room.
  void Write(std::uint64_t offset, std::span<const std::byte> bytes) override;

  // Gives back the sectors beyond `size`, if that is safe. Nothing may be written afterwards.
  void Truncate(std::uint64_t size) override;

  void Sync() override;
  void StartWriteback(std::uint64_t offset, std::uint64_t size) override {
    file_->StartWriteback(offset, size);
  }

  // Writes a copy of the last sector, or else a gap, which adds to the size.
  void SecureEnd();

  [[nodiscard]] std::uint64_t Room() const { return room_end_ - end_; }

  // Makes the room about that large. It must be synced before it is used. Returns false, with the
  // file as it was, if the disk has no space for it.
  bool MakeRoom(std::uint64_t bytes);

 private:
  void Append(std::span<const std::byte> bytes);
  void WriteFiller(std::uint64_t begin, std::uint64_t end);
  void WriteCopy(std::uint64_t room_end, std::size_t index);
  [[nodiscard]] std::uint64_t SizeOnDisk() const;
  [[nodiscard]] bool ReliesOnCopy() const;
  [[nodiscard]] bool EndsAsWritten() const;
  void Require(bool end_is_right) const;

  std::unique_ptr<File> file_;
  std::string path_;
  FileKey key_;
  std::string header_;
  std::uint64_t end_ = 0;
  std::uint64_t synced_end_ = 0;
  std::uint64_t room_end_ = 0;  // Never below `end_`.
  char last_byte_ = 0;
  std::string last_sector_;  // As far as it has been written.
  bool has_copies_ = false;  // Then they are at `room_end_`.
  std::size_t next_copy_ = 0;
  bool is_all_synced_ = true;
};

// The first kFileHeaderBytes, or as many as there are.
std::string FirstBytes(const File& file);

}  // namespace shardkeep::detail
