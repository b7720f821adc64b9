// A parcel: an item or a mobile with all that it holds, and their schema. See docs/format.md.
//
// Its objects keep the IDs and the times of the world that they came from. Those are changed only
// when it is unpacked.
#pragma once

#include <shardkeep/persist/time.h>

#include "store/snapshot_view.h"

namespace shardkeep::detail {

// The game waits while a parcel is packed or unpacked.
inline constexpr std::size_t kMostObjectsInParcel = 100'000;
inline constexpr std::size_t kMostParcelBytes = std::size_t{32} << 20U;

struct Parcel {
  struct Object {
    ObjectId id;
    std::string record;
  };

  WorldId world{};
  WorldTime world_time{};  // These two are of its packing.
  WallTime time{};
  Layouts layouts{};
  std::vector<Object> objects{};  // The root, then each item after its holder, then any sections.
};

bool LooksLikeParcel(ByteSpan bytes);

// It leaves out the layouts that no object uses. Throws if the parcel is over a limit.
std::vector<std::byte> FormatParcel(const Parcel& parcel);

// Decodes each record. Throws DamageError, or Error for a later format, naming `subject`.
Parcel ParseParcel(ByteSpan bytes, std::string_view subject = "the parcel");

std::string ReadParcelFile(const std::string& path);

// `root` and all that it holds in a snapshot, by the field of that name. Throws if there is no such
// item or mobile, or it holds too many. Only a parcel that is never formatted can do without the
// limit.
enum class ParcelLimit : bool { kLifted, kKept };
Parcel ParcelIn(const SnapshotView& view, ObjectId root, std::string_view children_field,
                ParcelLimit limit = ParcelLimit::kKept);

// Adds the snapshot's sections of the class `layer`, if any object of the parcel has a part of the
// class `if_used`.
void AddSectionsTo(Parcel& parcel, const SnapshotView& view, std::string_view layer,
                   std::string_view if_used);

// Whether any object has a part of that class.
bool UsesLayer(const Parcel& parcel, std::string_view layer);

// Moves every world time in it, so that it reads as if it had been packed at `now`. A time of 0
// stays, since it means "never", and so does one that would not fit its field.
void RetimeParcel(Parcel& parcel, WorldTime now);

}  // namespace shardkeep::detail
