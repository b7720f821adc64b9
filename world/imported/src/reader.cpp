#include <shardkeep/runuo/reader.h>

#include "base/concat.h"

namespace shardkeep::runuo {

using detail::Concat;

std::span<const std::byte> Reader::ReadBytes(std::size_t count) {
  if (count > bytes_.size()) throw DamageError("it ends too early");
  return std::exchange(bytes_, bytes_.subspan(count)).first(count);
}

bool Reader::ReadBool() {
  const std::uint8_t value = ReadByte();
  if (value > 1) throw DamageError(Concat("a bool is ", value));
  return value == 1;
}

std::int32_t Reader::ReadEncodedInt() {
  std::uint32_t value = 0;
  for (unsigned shift = 0; shift < 32; shift += 7) {
    const std::uint32_t group = ReadByte();
    if (shift == 28 && group > 15) break;
    value |= (group & 0x7FU) << shift;
    if (group < 0x80) return static_cast<std::int32_t>(value);
  }
  throw DamageError("an encoded int has more than 32 bits");
}

std::optional<std::string> Reader::ReadString() {
  if (!ReadBool()) return std::nullopt;
  return std::string(detail::AsText(ReadBytes(static_cast<std::uint32_t>(ReadEncodedInt()))));
}

DateTime Reader::ReadDateTime() {
  constexpr std::int64_t kEndOfYear9999 = 3'155'378'975'999'999'999;
  const std::int64_t ticks = ReadLong();
  if (ticks < 0 || ticks > kEndOfYear9999)
    throw DamageError("a time is outside the years 1 to 9999");
  return kNever + Ticks(ticks);
}

Ref<Entity> Reader::ReadRef() {
  const std::int32_t serial = ReadInt();
  return serial > 0 && resolve_ ? resolve_(Serial{static_cast<std::uint32_t>(serial)}) : nullptr;
}

std::vector<Ref<Entity>> Reader::ReadRefList() {
  std::vector<Ref<Entity>> refs;
  for (std::size_t count = ReadCount(4); count > 0; --count) {
    if (const Ref<Entity> ref = ReadRef(); ref.IsSet()) refs.push_back(ref);
  }
  return refs;
}

std::size_t Reader::ReadCount(std::size_t element_size) {
  const std::int32_t count = ReadInt();
  if (count < 0 || static_cast<std::size_t>(count) * element_size > bytes_.size()) {
    throw DamageError(Concat("a count of ", count, " does not fit in the bytes that are left"));
  }
  return static_cast<std::size_t>(count);
}

std::int32_t Reader::ReadIntBetween(std::int32_t least, std::int32_t most, std::string_view what) {
  const std::int32_t value = ReadInt();
  if (value < least || value > most) {
    throw DamageError(Concat(what, " is ", value, ", and only ", least,
                             least == most ? " is" : Concat(" to ", most, " are"), " known"));
  }
  return value;
}

}  // namespace shardkeep::runuo
