#pragma once

#include <shardkeep/runuo/fields.h>

#include <functional>

namespace shardkeep::runuo {

// Finds the object that had a RunUO serial; null if there is none.
using Resolver = std::function<Ref<Entity>(Serial)>;

// Reads what RunUO's GenericWriter wrote. Each read throws DamageError if the bytes run out or
// cannot be such a value.
class Reader {
 public:
  Reader(std::span<const std::byte> bytes, Resolver resolve)
      : bytes_(bytes), resolve_(std::move(resolve)) {}

  std::uint8_t ReadByte() { return Fixed<std::uint8_t>(); }
  std::int8_t ReadSByte() { return Fixed<std::int8_t>(); }
  std::int16_t ReadShort() { return Fixed<std::int16_t>(); }
  std::uint16_t ReadUShort() { return Fixed<std::uint16_t>(); }
  std::int32_t ReadInt() { return Fixed<std::int32_t>(); }
  std::uint32_t ReadUInt() { return Fixed<std::uint32_t>(); }
  std::int64_t ReadLong() { return Fixed<std::int64_t>(); }
  std::uint64_t ReadULong() { return Fixed<std::uint64_t>(); }
  float ReadFloat() { return Fixed<float>(); }
  double ReadDouble() { return Fixed<double>(); }
  bool ReadBool();
  std::int32_t ReadEncodedInt();
  std::optional<std::string> ReadString();
  DateTime ReadDateTime();
  Ticks ReadTimeSpan() { return Ticks(ReadLong()); }  // Also a delta time: relative to the save.
  Point2D ReadPoint2D() { return {ReadInt(), ReadInt()}; }
  Point3D ReadPoint3D() { return {ReadInt(), ReadInt(), ReadInt()}; }

  // An item or a mobile; null if it is gone.
  Ref<Entity> ReadRef();

  // Leaves out those that are gone, as RunUO does.
  std::vector<Ref<Entity>> ReadRefList();

  // The count of a list whose elements take at least `element_size` bytes each.
  std::size_t ReadCount(std::size_t element_size);

  // An int that must be from `least` to `most`, such as a version. `what` names it in the error.
  std::int32_t ReadIntBetween(std::int32_t least, std::int32_t most, std::string_view what);

  std::span<const std::byte> ReadBytes(std::size_t count);
  [[nodiscard]] std::span<const std::byte> Rest() const { return bytes_; }

 private:
  template <class T>
  T Fixed() {
    T value;
    std::memcpy(&value, ReadBytes(sizeof value).data(), sizeof value);
    return value;
  }

  std::span<const std::byte> bytes_;
  Resolver resolve_;
};

}  // namespace shardkeep::runuo
