// The base blocks of RunUO's and ServUO's records. Each parser throws DamageError on anything that
// it does not know, since a fork can change a layout and keep its version number.
#pragma once

#include "runuo/field_walk.h"

namespace shardkeep::runuo {

// What Items and Mobiles share. Links are the serials as they were saved.
struct Placed {
  std::optional<std::string> name;
  Point3D location;
  std::uint8_t map = 127;
  std::int32_t hue = 0;
  std::vector<Serial> children;
};

struct ItemRecord : Placed {
  std::int32_t graphic = 0;
  std::int32_t amount = 1;
  std::uint8_t layer = 0;
  std::int32_t minutes_since_moved = 0;
  Serial parent{};
  ItemFields fields;
};

struct MobileRecord : Placed {
  std::int32_t body = 0;
  std::array<std::int32_t, 6> stats{};  // Strength, dexterity, intelligence, hits, stamina, mana.
  DateTime created;
  std::vector<std::pair<std::uint16_t, std::uint16_t>> skills;  // Value and cap, in tenths.
  MobileFields fields;
};

// Mobile version 32 is the one number that the two servers used for different layouts.
enum class Dialect : std::uint8_t { kRunUO, kServUO };

struct VersionRange {
  [[nodiscard]] constexpr bool Has(std::int32_t version) const {
    return version >= least && version <= most;
  }

  std::int32_t least;
  std::int32_t most;
};
inline constexpr VersionRange kItemVersions{7, 14};
inline constexpr VersionRange kMobileVersions{28, 38};

// The version of a record's base block, as it was saved; -1 if it has none.
std::int32_t VersionOfRecord(std::span<const std::byte> record, std::string_view type_name);

// The fields of a known version of Item or Mobile, in order.
std::vector<FieldName> FieldsOfVersion(EntityKind kind, std::int32_t version);

ItemRecord ParseItem(FieldWalk& walk, std::string_view type_name);
MobileRecord ParseMobile(FieldWalk& walk, Dialect dialect);
GuildFields ParseGuild(Reader& in, std::int32_t id);

std::vector<Serial> ReadSerials(Reader& in);

// The bytes that `in` has consumed since it had `before` left.
std::vector<std::byte> ConsumedSince(const Reader& in, std::span<const std::byte> before);

}  // namespace shardkeep::runuo
