#include "world/spatial_index.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

constexpr int kSectorBits = 4;
constexpr std::size_t kBuckets = std::size_t{1} << 19U;

// Neighbours along x are neighbours in memory, and a map of 8,192 by 4,096 has no collisions.
std::size_t BucketAt(MapId map, std::int64_t sector_x, std::int64_t sector_y) {
  return static_cast<std::size_t>(sector_x + sector_y * 521 + std::int64_t{map} * 133'387) %
         kBuckets;
}

// Every bucket that an object within `range` of `centre` can be in, each once.
std::vector<std::size_t> BucketsNear(MapId map, Point3D centre, std::int64_t range) {
  const std::int64_t west = (centre.x - range) >> kSectorBits;
  const std::int64_t east = (centre.x + range) >> kSectorBits;
  const std::int64_t north = (centre.y - range) >> kSectorBits;
  const std::int64_t south = (centre.y + range) >> kSectorBits;
  std::vector<std::size_t> buckets;
  if ((east - west + 1) * (south - north + 1) >= std::int64_t{kBuckets}) {
    buckets.resize(kBuckets);
    std::iota(buckets.begin(), buckets.end(), 0);
    return buckets;
  }
  for (std::int64_t y = north; y <= south; ++y) {
    for (std::int64_t x = west; x <= east; ++x) buckets.push_back(BucketAt(map, x, y));
  }
  std::sort(buckets.begin(), buckets.end());
  buckets.erase(std::unique(buckets.begin(), buckets.end()), buckets.end());
  return buckets;
}

}  // namespace

std::size_t SpatialIndex::BucketOf(const WorldObject& object) {
  return BucketAt(object.map_, object.location_.x >> kSectorBits,
                  object.location_.y >> kSectorBits);
}

// The tests are joined with & and not &&: their answers vary from one object of a load to the next,
// so branches on them would often be mispredicted.
bool SpatialIndex::IsOnAMap(const WorldObject& object) {
  const bool is_item = KindOf(object.Id().serial) == EntityKind::kItem;
  const bool is_loose = !is_item || !static_cast<const Item&>(object).Parent().IsSet();
  const bool has_a_map = object.map_ != kOffWorld && object.map_ != kNoMap;
  return (static_cast<unsigned>(is_loose) & static_cast<unsigned>(has_a_map)) != 0;
}

const WorldObject& SpatialIndex::At(Serial serial) const {
  const Entity* const entity = table_->FindSlot(serial)->entity.load(std::memory_order_relaxed);
  SHARDKEEP_CHECK(entity != nullptr, "the spatial index lists no deleted object");
  return static_cast<const WorldObject&>(*entity);
}

void SpatialIndex::Insert(const WorldObject& object) {
  table_ = Access::State<const Entity>(object).table;
  // Every object is written down, but only one that is on a map is counted, and so kept.
  newcomers_[newcomer_count_] = &object;
  newcomer_count_ += IsOnAMap(object) ? 1U : 0U;
  if (newcomer_count_ == newcomers_.size()) LinkNewcomers();
}

// In three passes, so that within each the cache misses overlap.
void SpatialIndex::LinkNewcomers() const {
  if (newcomer_count_ == 0) return;
  if (heads_.empty()) heads_.resize(kBuckets);
  const std::span objects = std::span(newcomers_).first(newcomer_count_);
  newcomer_count_ = 0;
  for (const WorldObject* object : objects) {
    Serial& head = heads_[BucketOf(*object)];
    object->previous_nearby_ = Serial{};
    object->next_nearby_ = head;
    head = object->Id().serial;
  }
  for (const WorldObject* object : objects) {
    // An object with no successor prefetches itself, which spares a branch.
    const Serial next = object->next_nearby_;
    PrefetchLine(&At(next != Serial{} ? next : object->Id().serial).previous_nearby_);
  }
  for (const WorldObject* object : objects) {
    if (object->next_nearby_ != Serial{})
      At(object->next_nearby_).previous_nearby_ = object->Id().serial;
  }
}

void SpatialIndex::Remove(const WorldObject& object) {
  if (!IsOnAMap(object)) return;
  LinkNewcomers();
  const Serial previous = object.previous_nearby_;
  const Serial next = object.next_nearby_;
  if (previous != Serial{}) {
    SHARDKEEP_CHECK(At(previous).next_nearby_ == object.Id().serial,
                    "the spatial index's lists are linked both ways");
    At(previous).next_nearby_ = next;
  } else if (!heads_.empty() && heads_[BucketOf(object)] == object.Id().serial) {
    heads_[BucketOf(object)] = next;
  } else {
    return;  // It is in no list.
  }
  if (next != Serial{}) At(next).previous_nearby_ = previous;
  object.previous_nearby_ = Serial{};
  object.next_nearby_ = Serial{};
}

void SpatialIndex::Move(WorldObject& object, Point3D location) {
  const bool leaves_sector = location.x >> kSectorBits != object.location_.x >> kSectorBits ||
                             location.y >> kSectorBits != object.location_.y >> kSectorBits;
  if (leaves_sector) Remove(object);
  object.location_ = location;
  if (leaves_sector) Insert(object);
}

std::vector<Ref<WorldObject>> SpatialIndex::Near(MapId map, Point3D centre,
                                                 std::int32_t range) const {
  LinkNewcomers();
  std::vector<Ref<WorldObject>> found;
  if (heads_.empty() || range < 0) return found;
  for (const std::size_t bucket : BucketsNear(map, centre, range)) {
    for (Serial serial = heads_[bucket]; serial != Serial{};) {
      const WorldObject& object = At(serial);
      if (object.map_ == map && Distance(object.Location(), centre) <= range)
        found.push_back(RefTo(object));
      serial = object.next_nearby_;
    }
  }
  return found;
}

}  // namespace shardkeep::detail
