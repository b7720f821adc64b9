// The floor for saving and loading: plain polymorphic objects in a huge-page arena, and a writer
// and a loader that are written by hand for just these fields. Numbers have fixed widths and links
// are bare serials. There is no schema, no checksum and no check of bounds.
#include <atomic>
#include <thread>

#include "base/arena.h"
#include "base/os/threads.h"
#include "bench.h"
#include "mobiles.h"

namespace shardkeep::bench {

struct RawOut {
  template <class... Values>
  void operator()(const Values&... values) {
    (Bytes(&values, sizeof values), ...);
  }
  template <class List>
  void Counted(const List& list) {
    (*this)(static_cast<std::uint32_t>(list.size()));
    if (!list.empty()) Bytes(list.data(), list.size() * sizeof list[0]);
  }
  void Bytes(const void* bytes, std::size_t size) {
    std::memcpy(at, bytes, size);
    at += size;
  }

  std::byte* at;
};

struct RawIn {
  template <class... Values>
  void operator()(Values&... values) {
    (Bytes(&values, sizeof values), ...);
  }
  template <class List>
  void Counted(List& list) {
    std::uint32_t count = 0;
    (*this)(count);
    if (count == 0) return;
    list.resize(count);
    Bytes(list.data(), count * sizeof list[0]);
  }
  void Bytes(void* bytes, std::size_t size) {
    std::memcpy(bytes, at, size);
    at += size;
  }

  const std::byte* at;
};

enum class RawKind : std::uint8_t { kMonster, kGoods, kGold, kBag };

struct RawObject {
  virtual ~RawObject() = default;
  virtual std::byte* Write(std::byte* at) const = 0;

  template <class Self, class Stream>
  static void Fields(Self& self, Stream& stream) {
    stream(self.serial, self.location, self.map, self.hue);
    stream.Counted(self.name);
    stream.Counted(self.children);
  }

  std::string name;
  std::vector<Serial> children;
  RawObject* next_nearby = nullptr;
  Serial serial{};
  Serial parent{};
  Point3D location;
  std::int32_t hue = 0;
  std::uint8_t map = 0;
};

struct RawItem : RawObject {
  template <class Self, class Stream>
  static void Fields(Self& self, Stream& stream) {
    RawObject::Fields(self, stream);
    stream(self.graphic, self.amount, self.layer, self.visible, self.movable, self.stackable,
           self.last_moved, self.parent, self.wear);
  }

  std::uint8_t layer = 0;
  bool visible = false;
  bool movable = false;
  bool stackable = false;
  std::int32_t graphic = 0;
  std::int32_t amount = 0;
  WorldTime last_moved;
  sample::Wear wear;
};

struct RawMobile : RawObject {
  template <class Self, class Stream>
  static void Fields(Self& self, Stream& stream) {
    RawObject::Fields(self, stream);
    stream(self.body, self.stats, self.target, self.backpack, self.created, self.traits);
    stream.Counted(self.skills);
  }

  std::int32_t body = 0;
  Stats stats;
  Serial target{};
  Serial backpack{};
  WallTime created;
  sample::Traits traits;
  std::vector<Skill> skills;
};

template <class Base, RawKind Kind>
struct RawClass final : Base {
  std::byte* Write(std::byte* at) const override {
    RawOut out{at};
    out(Kind);
    Base::Fields(*this, out);
    return out.at;
  }
};
using RawMonster = RawClass<RawMobile, RawKind::kMonster>;
using RawGoods = RawClass<RawItem, RawKind::kGoods>;
using RawGold = RawClass<RawItem, RawKind::kGold>;
using RawBag = RawClass<RawItem, RawKind::kBag>;

// A file is a header, and runs of objects that each start with their size.
struct RawHeader {
  std::uint64_t mobiles = 0;
  std::uint64_t items = 0;
};
constexpr std::size_t kObjectsInARun = 4096;

// Ready for play: any object can be found by its serial, and by its place.
class RawWorld::Parts {
 public:
  explicit Parts(RawHeader its_header)
      : header(its_header),
        objects(header.mobiles + header.items),
        arenas_(detail::UsableCores()) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() {
    for (RawObject* object : objects) {
      if (object != nullptr) std::destroy_at(object);
    }
  }

  void Copy(const sample::Monster& monster) {
    RawMobile& raw = CopyCommon<RawMonster>(monster);
    raw.body = monster.Body();
    raw.stats = monster.GetStats();
    raw.target = monster.Target().Id().serial;
    raw.backpack = monster.Backpack().Id().serial;
    raw.created = monster.Created();
    raw.traits = monster.traits;
    raw.skills = monster.Skills();
  }

  template <class Class>
  void Copy(const Item& item, const sample::Wear& wear) {
    RawItem& raw = CopyCommon<Class>(item);
    raw.parent = item.Parent().Id().serial;
    raw.layer = item.Layer();
    raw.visible = item.IsVisible();
    raw.movable = item.IsMovable();
    raw.stackable = item.IsStackable();
    raw.graphic = item.Graphic();
    raw.amount = item.Amount();
    raw.last_moved = item.LastMoved();
    raw.wear = wear;
  }

  void Load(const File& file) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> runs;  // Offsets and sizes.
    for (std::uint64_t offset = sizeof header, end = file.Size(); offset < end;) {
      std::uint64_t size = 0;
      offset += file.Read(offset, std::as_writable_bytes(std::span(&size, 1)));
      runs.emplace_back(offset, size);
      offset += size;
    }
    std::atomic<std::size_t> next_run = 0;
    std::vector<std::jthread> threads;
    threads.reserve(arenas_.size());
    for (HugeArena& arena : arenas_) {
      threads.emplace_back([&] {
        std::vector<std::byte> bytes;
        for (std::size_t run = next_run++; run < runs.size(); run = next_run++) {
          bytes.resize(runs[run].second);
          file.Read(runs[run].first, bytes);
          LoadRun(bytes, arena);
        }
      });
    }
  }

  const RawHeader header;
  std::vector<RawObject*> objects;  // The mobiles and then the items, by serial.
  std::vector<std::byte> saved;

 private:
  struct alignas(64) HugeArena : detail::Arena {
    HugeArena() : Arena(Pages::kHuge) {}

    template <class Class>
    Class& Make() {
      return *new (Allocate(sizeof(Class), alignof(Class))) Class();
    }
  };

  RawObject*& SlotOf(Serial serial) {
    const EntityKind kind = KindOf(serial);
    return objects.at(ToNumber(serial) - ToNumber(FirstSerial(kind)) +
                      (kind == EntityKind::kItem ? header.mobiles : 0));
  }

  template <class Class>
  Class& CopyCommon(const WorldObject& object) {
    auto& raw = arenas_[0].Make<Class>();
    raw.name = object.Name().value_or("");
    raw.children.reserve(object.Children().size());
    for (const Ref<Item>& child : object.Children()) raw.children.push_back(child.Id().serial);
    raw.serial = object.Id().serial;
    raw.location = object.Location();
    raw.hue = object.Hue();
    raw.map = object.Map();
    SlotOf(raw.serial) = &raw;
    return raw;
  }

  template <class Class>
  void LoadOne(RawIn& in, HugeArena& arena) {
    auto& object = arena.Make<Class>();
    Class::Fields(object, in);
    SlotOf(object.serial) = &object;
    if (object.parent != Serial{} || object.map >= 3) return;
    const auto x = static_cast<std::size_t>(object.location.x) / 16;
    const auto y = static_cast<std::size_t>(object.location.y) / 16;
    object.next_nearby = sectors_[(std::size_t{object.map} * 256 + y) * 512 + x].exchange(&object);
  }

  void LoadRun(std::span<const std::byte> bytes, HugeArena& arena) {
    for (RawIn in{bytes.data()}; in.at < bytes.data() + bytes.size();) {
      RawKind kind{};
      in(kind);
      switch (kind) {
        case RawKind::kMonster:
          LoadOne<RawMonster>(in, arena);
          break;
        case RawKind::kGoods:
          LoadOne<RawGoods>(in, arena);
          break;
        case RawKind::kGold:
          LoadOne<RawGold>(in, arena);
          break;
        case RawKind::kBag:
          LoadOne<RawBag>(in, arena);
          break;
      }
    }
  }

  std::vector<HugeArena> arenas_;
  std::vector<std::atomic<RawObject*>> sectors_ =
      std::vector<std::atomic<RawObject*>>(std::size_t{3} * 512 * 256);
};

RawWorld::RawWorld(const Shard& shard)
    : parts_(std::make_unique<Parts>(
          RawHeader{shard.Count(EntityKind::kMobile), shard.Count(EntityKind::kItem)})) {
  shard.ForEach<sample::Monster>([&](const sample::Monster& monster) { parts_->Copy(monster); });
  shard.ForEach<Item>([&](const Item& item) {
    if (const auto* const bag = As<sample::Bag>(&item))
      return parts_->Copy<RawBag>(item, bag->wear);
    const sample::Wear& wear = static_cast<const sample::Goods&>(item).wear;
    if (As<sample::Gold>(&item) != nullptr) return parts_->Copy<RawGold>(item, wear);
    parts_->Copy<RawGoods>(item, wear);
  });
}

RawWorld::RawWorld(const std::string& path) {
  const std::unique_ptr<File> file = FileSystem::Real().Open(path, FileSystem::Mode::kRead);
  RawHeader header;
  file->Read(0, std::as_writable_bytes(std::span(&header, 1)));
  parts_ = std::make_unique<Parts>(header);
  parts_->Load(*file);
}

RawWorld::~RawWorld() = default;

std::span<const std::byte> RawWorld::Everything() {
  const std::vector<RawObject*>& objects = parts_->objects;
  parts_->saved.resize(parts_->header.items * 100 + parts_->header.mobiles * 400 + 4096);
  RawOut out{parts_->saved.data()};
  out(parts_->header);
  for (std::size_t first = 0; first < objects.size(); first += kObjectsInARun) {
    std::byte* const start = out.at + sizeof(std::uint64_t);
    std::byte* end = start;
    for (std::size_t i = first; i < std::min(first + kObjectsInARun, objects.size()); ++i) {
      if (i + detail::kPrefetchAhead < objects.size()) {
        const auto* const ahead =
            reinterpret_cast<const char*>(objects[i + detail::kPrefetchAhead]);
        for (const int line : {0, 64, 128}) __builtin_prefetch(ahead + line);
      }
      end = objects[i]->Write(end);
    }
    out(static_cast<std::uint64_t>(end - start));
    out.at = end;
  }
  return {parts_->saved.data(), out.at};
}

}  // namespace shardkeep::bench
