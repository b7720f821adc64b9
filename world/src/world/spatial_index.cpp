#include "world/spatial_index.h"

#include <algorithm>
#include <cstdlib>

namespace shardkeep::detail {
namespace {

constexpr int kSectorBits = 4;
constexpr std::size_t kBuckets = std::size_t{1} << 19U;

// Neighbours along x are neighbours in memory, and a map of 8,192 by 4,096 has no collisions.
std::size_t BucketOf(MapId map, std::int64_t sector_x, std::int64_t sector_y) {
  return static_cast<std::size_t>(sector_x + sector_y * 521 + std::int64_t{map} * 133'387) %
         kBuckets;
}

std::size_t BucketOf(const WorldObject& object) {
  return BucketOf(object.Map(), object.Location().x >> kSectorBits,
                  object.Location().y >> kSectorBits);
}

// With no branch on what varies from one object of a load to the next.
bool IsOnAMap(const WorldObject& object) {
  const bool has_parent = KindOf(object.Id().serial) == EntityKind::kItem &&
                          static_cast<const Item&>(object).Parent().IsSet();
  return static_cast<int>(object.Map() == kOffWorld) + static_cast<int>(object.Map() == kNoMap) +
             static_cast<int>(has_parent) ==
         0;
}

}  // namespace

const WorldObject& SpatialIndex::At(Serial serial) const {
  return static_cast<const WorldObject&>(
      *table_->FindSlot(serial)->entity.load(std::memory_order_relaxed));
}

void SpatialIndex::Insert(const WorldObject& object) {
  table_ = Access::State<const Entity>(object).table;
  newcomers_[newcomer_count_] = &object;
  newcomer_count_ += static_cast<std::size_t>(IsOnAMap(object));
  if (newcomer_count_ == newcomers_.size()) LinkNewcomers();
}

void SpatialIndex::LinkNewcomers() const {
  if (newcomer_count_ == 0) return;
  if (heads_.empty()) heads_.resize(kBuckets);
  const std::span objects = std::span(newcomers_).first(std::exchange(newcomer_count_, 0));
  for (const WorldObject* object : objects) {
    object->previous_nearby_ = Serial{};
    object->next_nearby_ = std::exchange(heads_[BucketOf(*object)], object->Id().serial);
  }
  const auto next_or_self = [](const WorldObject* object) {
    return object->next_nearby_ != Serial{} ? object->next_nearby_ : object->Id().serial;
  };
  for (const WorldObject* object : objects)
    __builtin_prefetch(&At(next_or_self(object)).previous_nearby_, 1);
  for (const WorldObject* object : objects) {
    if (object->next_nearby_ != Serial{})
      At(object->next_nearby_).previous_nearby_ = object->Id().serial;
  }
}

void SpatialIndex::Remove(const WorldObject& object) {
  if (!IsOnAMap(object)) return;
  LinkNewcomers();
  if (object.next_nearby_ != Serial{})
    At(object.next_nearby_).previous_nearby_ = object.previous_nearby_;
  (object.previous_nearby_ != Serial{} ? At(object.previous_nearby_).next_nearby_
                                       : heads_[BucketOf(object)]) = object.next_nearby_;
}

std::vector<Ref<WorldObject>> SpatialIndex::Near(MapId map, Point3D centre,
                                                 std::int32_t range) const {
  LinkNewcomers();
  std::vector<Ref<WorldObject>> found;
  if (heads_.empty() || range < 0) return found;
  const auto sector = [&](std::int64_t middle, int side) {
    return (middle + side * std::int64_t{range}) >> kSectorBits;
  };
  const std::int64_t width = sector(centre.x, 1) - sector(centre.x, -1) + 1;
  std::vector<std::size_t> buckets;
  if (width * width >= std::int64_t{kBuckets}) {
    for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) buckets.push_back(bucket);
  } else {
    for (std::int64_t y = sector(centre.y, -1); y <= sector(centre.y, 1); ++y) {
      for (std::int64_t x = sector(centre.x, -1); x <= sector(centre.x, 1); ++x)
        buckets.push_back(BucketOf(map, x, y));
    }
    std::sort(buckets.begin(), buckets.end());
    buckets.erase(std::unique(buckets.begin(), buckets.end()), buckets.end());
  }
  for (const std::size_t bucket : buckets) {
    for (Serial serial = heads_[bucket]; serial != Serial{};) {
      const WorldObject& object = At(serial);
      if (object.Map() == map && Distance(object.Location(), centre) <= range)
        found.push_back(RefTo(object));
      serial = object.next_nearby_;
    }
  }
  return found;
}

}  // namespace shardkeep::detail
