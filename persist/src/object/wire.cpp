#include <shardkeep/persist/detail/wire.h>
#include <shardkeep/persist/error.h>

#include <algorithm>

#include "text/concat.h"

namespace shardkeep::detail {

void Encoder::Grow(std::size_t bytes) {
  const std::size_t size = Size();
  // A buffer holds at most a block, so twice the limit leaves room for any legal record.
  if (bytes > 2 * kMaxRecordBytes - size) throw Error("a record is over the limit of 256 MiB");
  const std::size_t capacity =
      std::min(2 * kMaxRecordBytes, std::max({size + bytes, size * 2, std::size_t{256}}));
  auto grown = std::make_unique_for_overwrite<std::byte[]>(capacity);
  if (size > 0) std::memcpy(grown.get(), buffer_.get(), size);
  if (next_bit_ != 0) bit_byte_ = grown.get() + (bit_byte_ - buffer_.get());
  buffer_ = std::move(grown);
  position_ = buffer_.get() + size;
  end_ = buffer_.get() + capacity;
}

void ThrowMalformed(const char* cause) { throw DamageError(Concat("malformed data: ", cause)); }

std::uint64_t Decoder::SlowVarint() {
  const auto first = Fixed<std::uint8_t>();
  if (first == 0) return Fixed<std::uint64_t>();
  const auto extra_bytes = static_cast<unsigned>(std::countr_zero(first));
  std::uint64_t rest = 0;
  std::memcpy(&rest, Raw(extra_bytes).data(), extra_bytes);
  return (rest << 8U | first) >> (extra_bytes + 1);
}

}  // namespace shardkeep::detail
