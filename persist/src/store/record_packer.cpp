#include "store/record_packer.h"

#include "base/concat.h"

namespace shardkeep::detail {

void RecordPacker::RefuseOutOfOrder(Serial serial) {
  throw Error(Concat("the record of ", serial, " is out of order"));
}

void RecordPacker::RefuseRecord(ObjectId id, std::size_t size) {
  if (size <= kMaxRecordBytes) RefuseOutOfOrder(id.serial);
  throw Error(Concat("the record of ", id.serial, " is over the limit of 256 MiB"));
}

void RecordPacker::EndBlock() {
  if (in_block_ == 0) return;
  for (const Tapped& record : tapped_)
    tap_.take(record.place, {record.id, Out(block_).Bytes().subspan(record.offset, record.size)});
  tapped_.clear();
  if (output.blocks.IsEmpty()) output.first_serial = first_serial_;
  output.last_serial = last_serial_;
  output.records += in_block_ - deletions_in_block_;
  output.deletions += std::exchange(deletions_in_block_, 0);
  Out(block_).Raw(index_.Bytes());
  output.blocks.Add({.snapshot = number_,
                     .count = std::exchange(in_block_, 0),
                     .first = first_serial_,
                     .last = last_serial_,
                     .index_size = static_cast<std::uint32_t>(index_.Size())},
                    Out(block_).Bytes());
  Out(block_).Clear();
  index_.Clear();
}

void RecordPacker::SetTap(Tap tap) {
  tap_ = std::move(tap);
  next_tapped_ = tap_.serials.empty() ? UINT64_MAX : ToNumber(tap_.serials.front());
}

void RecordPacker::NoteIfTapped(ObjectId id, std::size_t size) {
  const std::span<const Serial> serials = tap_.serials;
  for (; next_place_ < serials.size() && serials[next_place_] <= id.serial; ++next_place_) {
    if (serials[next_place_] == id.serial)
      tapped_.push_back({next_place_, id, Out(block_).Size() - size, size});
  }
  next_tapped_ = next_place_ == serials.size() ? UINT64_MAX : ToNumber(serials[next_place_]);
}

}  // namespace shardkeep::detail
