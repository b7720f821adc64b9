#include "base/concat.h"
#include "base/words.h"
#include "runuo/records.h"

namespace shardkeep::runuo {
namespace {

using detail::Concat;

// Which optional parts an item's block has.
enum Has : std::uint32_t {
  kDirection = 0x1,
  kBounce = 0x2,
  kLootType = 0x4,
  kWideLocation = 0x8,
  kGraphic = 0x10,
  kHue = 0x20,
  kAmount = 0x40,
  kLayer = 0x80,
  kName = 0x100,
  kParent = 0x200,
  kChildren = 0x400,
  kRealWeight = 0x800,
  kMap = 0x1000,
  kVisible = 0x2000,
  kMovable = 0x4000,
  kStackable = 0x8000,
  kNoWeight = 0x10000,
  kByteZ = 0x20000,
  kShortXY = 0x40000,
  kByteXY = 0x80000,
  kStateBits = 0x100000,
  kInsuredFor = 0x200000,
  kBlessedFor = 0x400000,
  kHeldBy = 0x800000,
  kWholeWeight = 0x1000000,
  kSavedFlags = 0x2000000,
  kDefaultWeight = 0x4000000,  // From version 8.
  kLight = 0x8000000,          // From version 12.
};

void SkipTiles(Reader& in, bool wide_flags) {
  const std::size_t tile_size = wide_flags ? 16 : 12;
  in.ReadBytes(in.ReadCount(tile_size) * tile_size);
}

constexpr std::string_view kHouseFoundation = "Server.Multis.HouseFoundation";

// It is the one class that writes before its base.
void SkipHouseFoundation(Reader& in) {
  in.ReadIntBetween(5, 5, "the house foundation's version");
  in.ReadBytes(20);  // The signpost, its graphic, the style, the sign's hanger, the last revision.
  ReadSerials(in);
  for (int design = 0; design < 3; ++design) {
    const int design_version = in.ReadIntBetween(0, 1, "a house design's version");
    const int components_version = in.ReadIntBetween(0, 2, "the version of a house's components");
    in.ReadBytes(32);  // Three corners, the width and the height.
    SkipTiles(in, components_version == 2);
    SkipTiles(in, design_version == 1);
    in.ReadInt();
  }
}

void SkipSocket(Reader& in) {
  const std::string name = in.ReadString().value_or("");
  in.ReadIntBetween(0, 0, "a socket's version");
  in.ReadDateTime();
  in.ReadIntBetween(0, 0, "a socket's version");
  if (name == "SlayerSocket" || name == "EnchantedHotItemSocket") {
    in.ReadInt();
  } else if (name == "SearingWeapon" || name == "DecayingItemSocket") {
    in.ReadBool();
  } else if (name == "HonestyItemSocket") {
    in.ReadString();
    in.ReadInt();
    in.ReadDateTime();
    in.ReadBool();
  } else if (name != "Caddellite") {
    throw DamageError(
        Concat("it has a socket of the unknown class ", detail::Printable(name.substr(0, 80))));
  }
}

void ReadServUOPrefix(FieldWalk& walk, ItemFields& fields) {
  Reader& in = walk.in;
  if (fields.version == 14) {
    walk.Field("sockets", [&] {
      const auto before = in.Rest();
      const std::size_t sockets = in.ReadCount(17);
      for (std::size_t i = 0; i < sockets; ++i) SkipSocket(in);
      if (sockets > 0) fields.socket_bytes = ConsumedSince(in, before);
    });
  }
  if (fields.version >= 11) walk.Field("grid_slot", fields.grid_slot);
  if (fields.version >= 10 && fields.version <= 13) {
    walk.Field("honesty", [&] {
      const auto before = in.Rest();
      in.ReadDateTime();
      in.ReadBool();
      in.ReadInt();
      in.ReadString();
      in.ReadBool();
      fields.socket_bytes = ConsumedSince(in, before);
    });
  }
}

Point3D ReadLocation(Reader& in, std::uint32_t flags) {
  if ((flags & kWideLocation) != 0)
    return {in.ReadEncodedInt(), in.ReadEncodedInt(), in.ReadEncodedInt()};
  Point3D at;
  if ((flags & kByteXY) != 0) {
    at = {in.ReadByte(), in.ReadByte(), 0};
  } else if ((flags & kShortXY) != 0) {
    at = {in.ReadShort(), in.ReadShort(), 0};
  }
  if ((flags & kByteZ) != 0) at.z = std::int32_t{in.ReadSByte()};
  return at;
}

std::optional<double> ReadWeight(Reader& in, std::uint32_t flags) {
  if ((flags & kWholeWeight) != 0) return in.ReadEncodedInt();
  if ((flags & kRealWeight) != 0) return in.ReadDouble();
  if ((flags & kDefaultWeight) != 0) return std::nullopt;
  return (flags & kNoWeight) != 0 ? 0 : 1;
}

std::int32_t ReadStateBits(Reader& in, std::uint32_t flags) {
  std::int32_t bits = 3;
  for (const auto& [flag, bit] :
       {std::pair(kVisible, 1), std::pair(kMovable, 2), std::pair(kStackable, 8)}) {
    if ((flags & flag) != 0) bits = in.ReadBool() ? bits | bit : bits & ~bit;
  }
  return (flags & kStateBits) != 0 ? in.ReadEncodedInt() : bits;
}

}  // namespace

std::vector<Serial> ReadSerials(Reader& in) {
  std::vector<Serial> serials;
  for (std::size_t count = in.ReadCount(4); count > 0; --count) {
    if (const std::int32_t serial = in.ReadInt(); serial > 0)
      serials.push_back(Serial{static_cast<std::uint32_t>(serial)});
  }
  return serials;
}

std::vector<std::byte> ConsumedSince(const Reader& in, std::span<const std::byte> before) {
  return {before.data(), in.Rest().data()};
}

std::int32_t VersionOfRecord(std::span<const std::byte> record, std::string_view type_name) {
  try {
    Reader in(record, nullptr);
    if (type_name == kHouseFoundation) SkipHouseFoundation(in);
    return in.ReadInt();
  } catch (const DamageError&) {
    return -1;
  }
}

ItemRecord ParseItem(FieldWalk& walk, std::string_view type_name) {
  Reader& in = walk.in;
  ItemRecord item;
  ItemFields& fields = item.fields;
  if (type_name == kHouseFoundation) {
    const auto before = in.Rest();
    SkipHouseFoundation(in);
    fields.house_bytes = ConsumedSince(in, before);
  }
  fields.version = static_cast<std::uint8_t>(
      walk.Version(kItemVersions.least, kItemVersions.most, "the Item version"));
  ReadServUOPrefix(walk, fields);
  const std::uint32_t flags =
      walk.Flags((kDefaultWeight - 1) | (fields.version >= 8 ? kDefaultWeight : 0U) |
                 (fields.version >= 12 ? kLight : 0U));
  const auto has = [&](Has flag) { return (flags & flag) != 0; };
  const auto encoded = [&](std::int32_t& value) {
    return [&in, &value] { value = in.ReadEncodedInt(); };
  };

  walk.Field("minutes_since_moved", encoded(item.minutes_since_moved));
  walk.FieldIf(has(kDirection), "direction", fields.direction);
  if (fields.version >= 12) {
    walk.FieldIf(has(kLight), "light", fields.light);
  } else {
    fields.light = fields.direction;  // One byte served as both.
  }
  walk.FieldIf(has(kBounce), "bounce", [&] {
    if (in.ReadBool())
      fields.bounce = Bounce{in.ReadByte(), in.ReadPoint3D(), in.ReadPoint3D(), in.ReadRef()};
  });
  walk.FieldIf(has(kLootType), "loot_type", fields.loot_type);
  walk.Field("location", [&] { item.location = ReadLocation(in, flags); });
  walk.FieldIf(has(kGraphic), "graphic", encoded(item.graphic));
  walk.FieldIf(has(kHue), "hue", encoded(item.hue));
  walk.FieldIf(has(kAmount), "amount", encoded(item.amount));
  walk.FieldIf(has(kLayer), "layer", item.layer);
  walk.FieldIf(has(kName), "name", item.name);
  walk.FieldIf(has(kParent), "parent", [&] {
    item.parent = Serial{static_cast<std::uint32_t>(std::max(0, in.ReadInt()))};
  });
  walk.FieldIf(has(kChildren), "children", [&] { item.children = ReadSerials(in); });
  walk.Field("weight", [&] { fields.weight = ReadWeight(in, flags); });
  walk.FieldIf(has(kMap), "map", item.map);
  walk.Field("state_bits", [&] { fields.state_bits = ReadStateBits(in, flags); });
  walk.FieldIf(has(kInsuredFor), "insured_for", fields.insured_for);
  walk.FieldIf(has(kBlessedFor), "blessed_for", fields.blessed_for);
  walk.FieldIf(has(kHeldBy), "held_by", fields.held_by);
  walk.FieldIf(has(kSavedFlags), "saved_flags", encoded(fields.saved_flags));
  fields.subclass_bytes.assign(in.Rest().begin(), in.Rest().end());
  fields.fork = walk.TakeForkFields();
  return item;
}

}  // namespace shardkeep::runuo
