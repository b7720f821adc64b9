#include "store/guarded_file.h"

#include <shardkeep/persist/error.h>

#include "base/invariant.h"
#include "store/block_format.h"

namespace shardkeep::detail {
namespace {

std::string BytesAt(const File& file, std::uint64_t offset, std::size_t most) {
  std::string bytes(most, '\0');
  bytes.resize(file.Read(offset, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

}  // namespace

std::string FirstBytes(const File& file) { return BytesAt(file, 0, kFileHeaderBytes); }

void GuardedFile::Write(std::uint64_t offset, std::span<const std::byte> bytes) {
  SHARDKEEP_CHECK(offset == end_ && !bytes.empty(), "a file is written from front to back");
  SHARDKEEP_CHECK(offset > 0 || bytes.size() >= kFileHeaderBytes,
                  "a file's first write has its whole header");
  Require(EndsAsWritten());
  file_->Write(offset, bytes);
  if (offset == 0) header_ = AsText(bytes.first(kFileHeaderBytes));
  end_ += bytes.size();
  room_end_ = std::max(room_end_, end_);
  last_byte_ = AsText(bytes).back();
}

void GuardedFile::Truncate(std::uint64_t size) {
  Require(!header_.empty() && file_->Size() >= size);
  file_->Truncate(size);
  end_ = room_end_ = size;
}

void GuardedFile::MakeRoom(std::uint64_t bytes) {
  // A larger write would be cached in larger pieces, and each sync would write a whole piece.
  constexpr std::size_t kPage = 4096;
  SHARDKEEP_CHECK(end_ > 0 && bytes <= kMostJournalRoom, "readers can find where the room begins");
  Require(EndsAsWritten());
  const std::string filler(kPage, kJournalFiller);
  for (const std::uint64_t wanted = (end_ + bytes) / kPage * kPage; room_end_ < wanted;) {
    const std::size_t size = kPage - room_end_ % kPage;
    file_->Write(room_end_, AsBytes(filler).first(size));
    room_end_ += size;
  }
  file_->Sync();
}

bool GuardedFile::EndsAsWritten() const {
  if (Room() == 0) return file_->Size() == end_;
  return BytesAt(*file_, end_ - 1, 2) == std::string{last_byte_, kJournalFiller};
}

void GuardedFile::Require(bool end_is_right) const {
  if (!end_is_right || FirstBytes(*file_) != header_)
    throw DamageError(path_ + ": another program has cut it short, or written over it");
}

}  // namespace shardkeep::detail
