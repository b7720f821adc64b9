#include <shardkeep/persist/detail/wire.h>
#include <shardkeep/persist/error.h>

#include <algorithm>

#include "base/concat.h"
#include "base/malformed_error.h"

namespace shardkeep::detail {

void Encoder::Reallocate(std::size_t bytes) {
  EncoderMemory& memory = *memory_;
  const std::size_t size = Size();
  // A buffer holds at most a block, so twice the limit leaves room for any legal record.
  if (size + bytes > 2 * kMaxRecordBytes) throw Error("a record is over the limit of 256 MiB");
  const std::size_t capacity =
      std::min(2 * kMaxRecordBytes, std::max({size + bytes, size * 2, std::size_t{256}}));
  auto grown = std::make_unique_for_overwrite<std::byte[]>(capacity + kSlack);
  if (size > 0) std::memcpy(grown.get(), memory.bytes.get(), size);
  if (next_bit_ != 0) bit_byte_ = grown.get() + (bit_byte_ - memory.bytes.get());
  memory.bytes = std::move(grown);
  position_ = memory.bytes.get() + size;
  limit_ = memory.limit = memory.bytes.get() + capacity;
}

void ThrowMalformed(const char* cause) { throw MalformedError(Concat("malformed data: ", cause)); }

std::uint64_t Decoder::SlowVarint() {
  const auto first = Fixed<std::uint8_t>();
  if (first == 0) return Fixed<std::uint64_t>();
  const auto extra_bytes = static_cast<unsigned>(std::countr_zero(first));
  std::uint64_t rest = 0;
  const ByteSpan bytes = Raw(extra_bytes);
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte)
    rest = rest << 8U | std::to_integer<std::uint64_t>(*byte);
  return (rest << 8U | first) >> (extra_bytes + 1);
}

}  // namespace shardkeep::detail
