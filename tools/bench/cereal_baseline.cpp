// cereal's binary archives, used as a careful game would: links are serials, not tracked pointers;
// there is no polymorphic registry; the output buffer is reused; and a load makes plain structs.
#include <cereal/archives/binary.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <fstream>

#include "bench.h"
#include "mobiles.h"

namespace shardkeep::bench {
namespace {

class MemoryBuffer final : public std::streambuf {
 public:
  explicit MemoryBuffer(std::span<std::byte> bytes) : bytes_(bytes) {}
  [[nodiscard]] std::span<const std::byte> Bytes() const { return bytes_.first(used_); }

 private:
  std::streamsize xsputn(const char* data, std::streamsize count) override {
    const auto size = static_cast<std::size_t>(count);
    if (bytes_.size() - used_ < size) return 0;
    std::memcpy(bytes_.data() + used_, data, size);
    used_ += size;
    return count;
  }

  std::span<std::byte> bytes_;
  std::size_t used_ = 0;
};

struct PlainObject {
  std::uint32_t serial = 0;
  std::string name;
  Point3D location;
  std::uint8_t map = 0;
  std::int32_t hue = 0;
  std::vector<std::uint32_t> children;
  PlainObject* next_nearby = nullptr;
};

struct PlainItem : PlainObject {
  std::int32_t graphic = 0;
  std::int32_t amount = 0;
  std::uint8_t layer = 0;
  std::uint8_t flags = 0;
  std::int64_t last_moved = 0;
  std::uint32_t parent = 0;
  sample::Wear wear;
};

struct PlainMobile : PlainObject {
  std::int32_t body = 0;
  Stats stats;
  std::vector<Skill> skills;
  std::uint32_t target = 0;
  std::uint32_t backpack = 0;
  std::int64_t created = 0;
  sample::Traits traits;
};

template <class T>
auto Raw(T& value) {
  return cereal::binary_data(&value, sizeof value);
}

void SaveCommon(cereal::BinaryOutputArchive& out, const WorldObject& object) {
  const std::string_view name = object.Name().value_or("");
  const Point3D location = object.Location();
  out(ToNumber(object.Id().serial), cereal::make_size_tag<cereal::size_type>(name.size()),
      cereal::binary_data(name.data(), name.size()), Raw(location), object.Map(), object.Hue(),
      cereal::make_size_tag<cereal::size_type>(object.Children().size()));
  for (const Ref<Item>& child : object.Children()) out(ToNumber(child.Id().serial));
}

void Save(const Shard& shard, std::ostream& stream) {
  cereal::BinaryOutputArchive out(stream);
  out(shard.Count(EntityKind::kMobile), shard.Count(EntityKind::kItem));
  shard.ForEach<sample::Monster>([&](const sample::Monster& m) {
    SaveCommon(out, m);
    out(m.Body(), Raw(m.GetStats()), m.Skills().size(),
        cereal::binary_data(m.Skills().data(), m.Skills().size() * sizeof(Skill)),
        ToNumber(m.Target().Id().serial), ToNumber(m.Backpack().Id().serial),
        m.Created().time_since_epoch().count(), Raw(m.traits));
  });
  shard.ForEach<Item>([&](const Item& item) {
    const auto* const bag = As<sample::Bag>(&item);
    SaveCommon(out, item);
    out(item.Graphic(), item.Amount(), item.Layer(),
        static_cast<std::uint8_t>((item.IsVisible() ? 1 : 0) | (item.IsMovable() ? 2 : 0) |
                                  (item.IsStackable() ? 4 : 0) | (bag != nullptr ? 8 : 0)),
        item.LastMoved().time_since_epoch().count(), ToNumber(item.Parent().Id().serial),
        Raw(bag != nullptr ? bag->wear : static_cast<const sample::Goods&>(item).wear));
  });
}

// Ready for play: any object can be found by its serial, and by its place.
struct PlainWorld {
  explicit PlainWorld(std::istream& stream) : sectors(std::size_t{3} * 512 * 256) {
    cereal::BinaryInputArchive in(stream);
    std::uint64_t mobile_count = 0;
    std::uint64_t item_count = 0;
    in(mobile_count, item_count);
    mobiles.resize(mobile_count + 1);
    items.resize(item_count + 1);
    const auto common = [&](PlainObject& o) {
      in(o.serial, o.name, Raw(o.location), o.map, o.hue, o.children);
    };
    for (; mobile_count > 0; --mobile_count) {
      auto m = std::make_unique<PlainMobile>();
      std::size_t skills = 0;
      common(*m);
      in(m->body, Raw(m->stats), skills);
      m->skills.resize(skills);
      in(cereal::binary_data(m->skills.data(), skills * sizeof(Skill)), m->target, m->backpack,
         m->created, Raw(m->traits));
      Index(*m);
      mobiles.at(m->serial) = std::move(m);
    }
    for (; item_count > 0; --item_count) {
      auto i = std::make_unique<PlainItem>();
      common(*i);
      in(i->graphic, i->amount, i->layer, i->flags, i->last_moved, i->parent, Raw(i->wear));
      if (i->parent == 0) Index(*i);
      items.at(i->serial - ToNumber(FirstSerial(EntityKind::kItem))) = std::move(i);
    }
  }

  void Index(PlainObject& o) {
    if (o.map < 3)
      o.next_nearby = std::exchange(
          sectors.at((std::size_t{o.map} * 256 + static_cast<std::size_t>(o.location.y) / 16) *
                         512 +
                     static_cast<std::size_t>(o.location.x) / 16),
          &o);
  }

  std::vector<std::unique_ptr<PlainMobile>> mobiles;
  std::vector<std::unique_ptr<PlainItem>> items;
  std::vector<PlainObject*> sectors;
};

}  // namespace

CerealSaver::CerealSaver(const Shard& shard)
    : shard_(shard),
      buffer_(shard.Count(EntityKind::kItem) * 100 + shard.Count(EntityKind::kMobile) * 400 +
              4096) {}

std::span<const std::byte> CerealSaver::Everything() {
  MemoryBuffer buffer(buffer_);
  std::ostream stream(&buffer);
  Save(shard_, stream);
  return buffer.Bytes();
}

double TimeCerealLoad(const std::string& path, std::uint64_t objects) {
  return InChild([&] {
    const Clock::time_point start = Clock::now();
    std::vector<char> buffer(std::size_t{1} << 20U);
    std::ifstream file;
    file.rdbuf()->pubsetbuf(buffer.data(), std::ssize(buffer));
    file.open(path, std::ios::binary);
    const PlainWorld world(file);
    if (world.items.size() + world.mobiles.size() != objects + 2)
      throw Error("cereal loaded another world");
    return MillisecondsSince(start);
  });
}

}  // namespace shardkeep::bench
