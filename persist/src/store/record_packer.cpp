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

}  // namespace shardkeep::detail
