#include "store/guarded_file.h"

#include <shardkeep/persist/error.h>

#include "base/invariant.h"
#include "base/whole_file.h"
#include "store/sector_copy.h"

namespace shardkeep::detail {

std::string FirstBytes(const File& file) { return BytesAt(file, 0, kFileHeaderBytes); }

void GuardedFile::Write(std::uint64_t offset, std::span<const std::byte> bytes) {
  SHARDKEEP_CHECK(offset == end_ && !bytes.empty(), "a file is written from front to back");
  SHARDKEEP_CHECK(offset > 0 || bytes.size() >= kFileHeaderBytes,
                  "a file's first write has its whole header");
  SHARDKEEP_CHECK(synced_end_ % kSectorBytes == 0 || has_copies_,
                  "a sector with synced bytes is written again only while they have a copy");
  Require(EndsAsWritten());
  if (has_copies_ && bytes.size() > Room()) {
    // Once the sector that they stand in for is full and synced, the copies can go.
    const std::size_t fitting = Room();
    if (fitting > 0) Append(bytes.first(fitting));
    bytes = bytes.subspan(fitting);
    if (ReliesOnCopy()) Sync();
    file_->Truncate(room_end_);
    has_copies_ = false;
  }
  Append(bytes);
}

void GuardedFile::Append(std::span<const std::byte> bytes) {
  is_all_synced_ = false;
  file_->Write(end_, bytes);
  if (end_ == 0) header_ = AsText(bytes.first(kFileHeaderBytes));
  end_ += bytes.size();
  room_end_ = std::max(room_end_, end_);
  last_byte_ = AsText(bytes).back();
  const std::size_t in_last_sector = end_ % kSectorBytes;
  if (bytes.size() >= in_last_sector) last_sector_.clear();
  last_sector_ += AsText(bytes.last(in_last_sector - last_sector_.size()));
}

void GuardedFile::Sync() {
  file_->Sync();
  synced_end_ = end_;
  is_all_synced_ = true;
}

// Even cutting a file within a sector writes that sector.
void GuardedFile::Truncate(std::uint64_t size) {
  const std::uint64_t size_on_disk = file_->Size();
  Require(!header_.empty() && size_on_disk >= size);
  if (!ReliesOnCopy() && size_on_disk > EndOfSector(size)) file_->Truncate(EndOfSector(size));
}

void GuardedFile::SecureEnd() {
  if (last_sector_.empty()) return;
  if (has_copies_ && last_sector_.size() <= kMostBytesCopied) {
    WriteCopy(room_end_, next_copy_);
    next_copy_ = (next_copy_ + 1) % kSectorCopies;
  } else {
    Write(end_, AsBytes(std::string(kSectorBytes - last_sector_.size(), kGapFiller)));
  }
}

// The old copies are not needed meanwhile, since the sector that they stand in for is not written.
bool GuardedFile::MakeRoom(std::uint64_t bytes) {
  const std::uint64_t wanted = StartOfSector(end_ + bytes);
  const std::uint64_t old_size = SizeOnDisk();
  SHARDKEEP_CHECK(end_ > 0 && bytes <= kMostJournalRoom, "readers can find where the room begins");
  SHARDKEEP_CHECK(wanted >= old_size && !ReliesOnCopy(), "room grows, and does so between frames");
  Require(EndsAsWritten());
  try {
    WriteFiller(old_size, wanted);
    for (std::size_t index = 0; index < kSectorCopies; ++index) WriteCopy(wanted, index);
  } catch (const IoError& error) {
    if (!IsLackOfSpace(error)) throw;
    file_->Truncate(old_size);
    return false;
  }
  WriteFiller(room_end_, old_size);
  room_end_ = wanted;
  has_copies_ = true;
  return true;
}

// A larger write would be cached in larger pieces, and each sync would write a whole piece.
void GuardedFile::WriteFiller(std::uint64_t begin, std::uint64_t end) {
  const std::string filler(kSectorBytes, kJournalFiller);
  while (begin < end) {
    const std::size_t size = kSectorBytes - begin % kSectorBytes;
    file_->Write(begin, AsBytes(filler).first(size));
    begin += size;
  }
}

void GuardedFile::WriteCopy(std::uint64_t room_end, std::size_t index) {
  file_->Write(room_end + index * kSectorBytes,
               AsBytes(FormatSectorCopy(index, key_, end_, last_sector_)));
}

std::uint64_t GuardedFile::SizeOnDisk() const {
  return room_end_ + (has_copies_ ? kSectorCopiesBytes : 0);
}

bool GuardedFile::ReliesOnCopy() const {
  return !is_all_synced_ && synced_end_ % kSectorBytes != 0;
}

bool GuardedFile::EndsAsWritten() const {
  if (Room() == 0) return file_->Size() == SizeOnDisk();
  return BytesAt(*file_, end_ - 1, 2) == std::string{last_byte_, kJournalFiller};
}

void GuardedFile::Require(bool end_is_right) const {
  if (!end_is_right || FirstBytes(*file_) != header_)
    throw DamageError(path_ + ": another program has cut it short, or written over it");
}

}  // namespace shardkeep::detail
