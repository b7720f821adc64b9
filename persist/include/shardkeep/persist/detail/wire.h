// The primitives that every record is made of: bits, varints and raw bytes. See docs/format.md.
#pragma once

#include <shardkeep/persist/detail/compiler.h>
#include <shardkeep/persist/id.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>

namespace shardkeep::detail {

static_assert(std::endian::native == std::endian::little, "Shardkeep needs a little-endian CPU");

using ByteSpan = std::span<const std::byte>;

inline constexpr std::size_t kMaxRecordBytes = std::size_t{256} << 20U;
inline constexpr std::size_t kMaxVarintBytes = 9;

inline ByteSpan AsBytes(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view AsText(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

constexpr std::uint64_t ZigZag(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1U) ^ static_cast<std::uint64_t>(value >> 63);
}
constexpr std::int64_t UnZigZag(std::uint64_t value) {
  return static_cast<std::int64_t>((value >> 1U) ^ (0 - (value & 1U)));
}

// `tagged` is twice a value below 2^56, plus one.
inline std::byte* PutTagged(std::byte* at, std::uint64_t tagged) {
  const auto top_bit = TopBit(tagged);
  const unsigned extra_bytes = top_bit * 9U >> 6U;  // (top_bit - 1) / 7, in this range.
  const std::uint64_t word = tagged << extra_bytes;
  std::memcpy(at, &word, 8);
  return at + std::size_t{extra_bytes} + 1;
}

// Writes a varint at `at`, which must have kMaxVarintBytes of room, and returns its end. The
// length is in the first byte's trailing zeros, so neither direction loops or branches on it.
inline std::byte* PutVarint(std::byte* at, std::uint64_t value) {
  if (value >> 56U == 0) [[likely]]
    return PutTagged(at, value * 2 + 1);
  *at = std::byte{0};
  std::memcpy(at + 1, &value, 8);
  return at + kMaxVarintBytes;
}

// As PutVarint, in fewer instructions.
inline std::byte* PutVarint32(std::byte* at, std::uint32_t value) {
  return PutTagged(at, std::uint64_t{value} * 2 + 1);
}

// As PutVarint(at, ZigZag(value)), in fewer instructions.
inline std::byte* PutSigned32(std::byte* at, std::int32_t value) {
  const std::int64_t wide = value;
  return PutTagged(at, static_cast<std::uint64_t>(wide * 4 ^ wide >> 63) | 1U);
}

struct EncoderMemory {
  std::unique_ptr<std::byte[]> bytes;
  std::byte* limit = nullptr;  // Encoder::kSlack bytes follow it.
};

// Appends primitives to memory that something else owns. It is a few words that copy freely, and no
// call takes its address, so a local copy can live in registers. Only one copy may be in use. If
// that one is lost to an exception, the original must be cleared or cut back before it is used
// again.
class Encoder {
 public:
  explicit Encoder(EncoderMemory* memory) : memory_(memory) {}

  // As assignment, a word at a time. A wider load would have to wait for the last writes to land.
  void CopyFrom(const Encoder& other) {
    position_ = InRegister(other.position_);
    limit_ = InRegister(other.limit_);
    bit_byte_ = InRegister(other.bit_byte_);
    next_bit_ = other.next_bit_;
  }
  [[nodiscard]] EncoderMemory* Memory() const { return memory_; }

  // Bits share a byte, which stands where the first of its eight was written.
  void Bit(bool value) {
    const unsigned mask = NextBit();
    *bit_byte_ |= static_cast<std::byte>(mask * static_cast<unsigned>(value));
  }

  // The same bit, in fewer instructions where the caller goes on to branch on it.
  void BitOfBranch(bool value) {
    const unsigned mask = NextBit();
    if (value) *bit_byte_ |= static_cast<std::byte>(mask);
  }

  // From 1 to 64 bits, of which only the last may be set. It has no branch to mispredict.
  void RunOfBits(unsigned count, bool last) {
    const unsigned index_of_last =
        static_cast<unsigned>(std::countr_zero(next_bit_ | 0x100U)) + count - 1;
    std::byte* const at = Room(8);
    std::memset(at, 0, 8);
    position_ = at + index_of_last / 8;
    bit_byte_ = index_of_last < 8 ? bit_byte_ : position_ - 1;
    *bit_byte_ |= static_cast<std::byte>(static_cast<unsigned>(last) << index_of_last % 8);
    next_bit_ = static_cast<std::uint8_t>(2U << index_of_last % 8);
  }

  void Varint(std::uint64_t value) { position_ = PutVarint(Room(kMaxVarintBytes), value); }

  template <class T>
  void Fixed(T value) {
    std::byte* const at = Room(sizeof value);
    std::memcpy(at, &value, sizeof value);
    position_ = at + sizeof value;
  }

  void Raw(ByteSpan bytes) {
    if (bytes.empty()) return;
    std::byte* const at = Room(bytes.size());
    std::memcpy(at, bytes.data(), bytes.size());
    position_ = at + bytes.size();
  }

  void Sized(ByteSpan bytes) {
    Varint(bytes.size());
    Raw(bytes);
  }
  void Text(std::string_view text) { Sized(AsBytes(text)); }

  // The serial is rotated so that its range, in the top two bits, does not make the varint long.
  void Id(ObjectId id) {
    std::byte* at = PutVarint(Room(2 * kMaxVarintBytes), std::rotl(ToNumber(id.serial), 2));
    if (id.serial != Serial{}) at = PutVarint(at, id.generation);
    position_ = at;
  }

  // The count of a loop, then a zero byte for every eight turns. A turn may write nothing, and the
  // padding keeps every count in proportion to the bytes behind it, so readers can bound it.
  void LoopCount(std::size_t count) {
    Varint(count);
    for (std::size_t i = 0; i < count / 8; ++i) Fixed(std::uint8_t{0});
  }

  // For runs of writes under one bounds check: write up to `bytes` at the result, then Advance.
  std::byte* Room(std::size_t bytes) {
    const bool is_short = bytes <= kSlack ? position_ >= limit_
                                          : limit_ - position_ < static_cast<std::ptrdiff_t>(bytes);
    if (is_short) [[unlikely]]
      Grow(bytes);
    return position_;
  }
  void Advance(std::byte* position) { position_ = position; }

  // Makes the next bit open a new byte, as it must at the start of a record.
  void CloseBits() { next_bit_ = 0; }

  void Clear() { KeepFirst(0); }
  void KeepFirst(std::size_t bytes) {
    position_ = memory_->bytes.get() + bytes;
    limit_ = memory_->limit;
    CloseBits();
  }

  [[nodiscard]] std::size_t Size() const {
    return static_cast<std::size_t>(position_ - memory_->bytes.get());
  }
  [[nodiscard]] ByteSpan Bytes() const { return {memory_->bytes.get(), Size()}; }

 private:
  // A write up to this long needs one comparison, whatever its length.
  static constexpr std::size_t kSlack = 64;

  void Grow(std::size_t bytes) {
    Encoder copy(memory_);
    copy.CopyFrom(*this);
    copy.Reallocate(bytes);
    CopyFrom(copy);
  }
  [[gnu::cold]] void Reallocate(std::size_t bytes);

  unsigned NextBit() {
    if (next_bit_ == 0) [[unlikely]] {
      bit_byte_ = Room(1);
      *position_++ = std::byte{0};
      next_bit_ = 1;
    }
    const unsigned mask = next_bit_;
    next_bit_ = static_cast<std::uint8_t>(mask << 1U);
    return mask;
  }

  std::byte* position_ = nullptr;
  std::byte* limit_ = nullptr;
  std::byte* bit_byte_ = nullptr;
  EncoderMemory* memory_;
  std::uint8_t next_bit_ = 0;
};

class OwningEncoder : public Encoder {
 public:
  OwningEncoder() : Encoder(&owned_) {}
  OwningEncoder(const OwningEncoder&) = delete;
  OwningEncoder& operator=(const OwningEncoder&) = delete;

 private:
  EncoderMemory owned_;
};

[[noreturn, gnu::cold]] void ThrowMalformed(const char* cause);

// Reads what Encoder wrote. Throws DamageError rather than read past its bytes.
//
// g++ gives each translation unit a budget for inlining, and a large one would use it up before it
// came to the hottest of these.
class Decoder {
 public:
  Decoder() = default;

  // `slack` more bytes after the end may be loaded, though never used. That speeds up varints.
  explicit Decoder(ByteSpan bytes, std::size_t slack = 0)
      : position_(bytes.data()), end_(position_ + bytes.size()), loadable_end_(end_ + slack) {}

  [[gnu::always_inline]] bool Bit() {
    if (bits_ <= 1) bits_ = Fixed<std::uint8_t>() | 0x100U;
    const bool value = (bits_ & 1U) != 0;
    bits_ >>= 1U;
    return value;
  }

  // Reads bits until one is set, but no more than `most`. Returns how many were not set.
  std::size_t RunOfBits(std::size_t most) {
    for (std::size_t unset = 0; unset < most;) {
      if (bits_ <= 1) bits_ = Fixed<std::uint8_t>() | 0x100U;
      const std::size_t run =
          std::min(static_cast<std::size_t>(std::countr_zero(bits_)), most - unset);
      bits_ >>= run;
      unset += run;
      if (unset < most && bits_ > 1) {
        bits_ >>= 1U;
        return unset;
      }
    }
    return most;
  }

  [[gnu::always_inline]] std::uint64_t Varint() {
    std::uint64_t word = 0;  // Which reads as a varint that is too long for this path.
    if (loadable_end_ - position_ >= 8) [[likely]]
      std::memcpy(&word, position_, 8);
    const auto extra_bytes = static_cast<std::size_t>(std::countr_zero(word | 0x100U));
    if (extra_bytes == 8) [[unlikely]]
      return SlowVarint();
    if (extra_bytes >= Remaining()) [[unlikely]]
      ThrowMalformed("it ends too early");
    position_ += extra_bytes + 1;
    return (word & kMaskByExtraBytes[extra_bytes]) >> extra_bytes >> 1U;
  }

  [[gnu::always_inline]] std::uint64_t VarintUpTo(std::uint64_t most) {
    const std::uint64_t value = Varint();
    if (value > most) [[unlikely]]
      ThrowMalformed("a number is out of range");
    return value;
  }
  [[gnu::always_inline]] std::uint32_t Varint32() {
    return static_cast<std::uint32_t>(VarintUpTo(0xFFFFFFFFU));
  }

  template <class T>
  [[gnu::always_inline]] T Fixed() {
    T value;
    std::memcpy(&value, Raw(sizeof value).data(), sizeof value);
    return value;
  }

  [[gnu::always_inline]] ByteSpan Raw(std::uint64_t size) {
    if (size > Remaining()) [[unlikely]]
      ThrowMalformed("it ends too early");
    position_ += size;
    return {position_ - size, size};
  }

  ByteSpan Sized() { return Raw(Varint()); }
  std::string_view Text() { return AsText(Sized()); }

  [[gnu::always_inline]] ObjectId Id() {
    const Serial serial{std::rotr(Varint32(), 2)};
    return {serial, serial == Serial{} ? 0 : Varint32()};
  }

  // The count of a sequence whose elements each take at least one bit.
  std::size_t Count() {
    const std::uint64_t count = Varint();
    if (count / 8 > Remaining()) [[unlikely]]
      ThrowMalformed("a count exceeds the bytes left");
    return count;
  }

  std::size_t LoopCount() {
    const std::size_t count = Count();
    Raw(count / 8);
    return count;
  }

  void ExpectEnd() const {
    if (position_ != end_) [[unlikely]]
      ThrowMalformed("bytes are left over");
  }

  // For reading two records side by side. If both have the same bits unread and the same bytes
  // ahead, then what `other` has read need not be read again here.
  [[nodiscard]] bool HasBitsOf(const Decoder& other) const { return bits_ == other.bits_; }
  void CatchUpWith(const Decoder& other, std::size_t bytes) {
    position_ += bytes;
    bits_ = other.bits_;
  }

  [[nodiscard]] std::size_t Remaining() const { return static_cast<std::size_t>(end_ - position_); }
  [[nodiscard]] const std::byte* Position() const { return position_; }

 private:
  static constexpr std::array<std::uint64_t, 8> kMaskByExtraBytes = {
      ~0ULL >> 56U, ~0ULL >> 48U, ~0ULL >> 40U, ~0ULL >> 32U,
      ~0ULL >> 24U, ~0ULL >> 16U, ~0ULL >> 8U,  ~0ULL};

  std::uint64_t SlowVarint();

  const std::byte* position_ = nullptr;
  const std::byte* end_ = nullptr;
  const std::byte* loadable_end_ = nullptr;
  unsigned bits_ = 0;  // The unread bits of the current byte, under a leading 1.
};

}  // namespace shardkeep::detail
