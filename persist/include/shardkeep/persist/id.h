#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shardkeep {

// Names a slot in a world's reference table. Serials are reused; 0 is never given out.
enum class Serial : std::uint32_t {};

// Numbers a world's snapshots from 1. Never reused.
enum class SnapshotNumber : std::uint64_t {};

// Each kind has its own range of serials.
enum class EntityKind : std::uint8_t { kMobile, kItem, kSection };
inline constexpr std::size_t kEntityKinds = 3;

constexpr std::uint32_t ToNumber(Serial serial) { return static_cast<std::uint32_t>(serial); }
constexpr std::uint64_t ToNumber(SnapshotNumber n) { return static_cast<std::uint64_t>(n); }

constexpr Serial FirstSerial(EntityKind kind) {
  return Serial{kind == EntityKind::kMobile ? 1U : static_cast<std::uint32_t>(kind) << 30U};
}

constexpr Serial LastSerial(EntityKind kind) {
  if (kind == EntityKind::kSection) return Serial{0xFFFFFFFFU};
  return Serial{kind == EntityKind::kItem ? 0x7FFFFFFFU : 0x3FFFFFFFU};
}

constexpr EntityKind KindOf(Serial serial) {
  if (serial >= FirstSerial(EntityKind::kSection)) return EntityKind::kSection;
  return serial >= FirstSerial(EntityKind::kItem) ? EntityKind::kItem : EntityKind::kMobile;
}

// Names one object for ever: no later object in the world has the same pair.
struct ObjectId {
  Serial serial{};
  std::uint32_t generation = 0;

  friend auto operator<=>(const ObjectId&, const ObjectId&) = default;
};

std::string ToString(Serial serial);         // "0x40000001"
std::string ToString(ObjectId id);           // "0x40000001:3"
std::string_view ToString(EntityKind kind);  // "mobile", "item" or "section"

// Reads `SERIAL[:GENERATION]`, in hex with 0x or in decimal. The generation is 0 if not given.
std::optional<ObjectId> ParseObjectId(std::string_view text);

}  // namespace shardkeep
