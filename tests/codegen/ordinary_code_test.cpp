// C++ as real code bases write it: overloads, aliases, macros, mixins, and less usual field types.
#include <shardkeep/persist/detail/generated.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "codegen/house_style.h"
#include "record/self_test.h"
#include "world/saved_world.h"

HOUSE_BEGIN(pets)
enum class Coat : std::uint8_t { kPlain, kSpotted };

class HOUSE_API HOUSE_ALIGNED(16) Cat HOUSE_FINAL : public shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Cat, "Cat");

 public:
  void Serialize(house::Out out) const override;
  HOUSE_COUNTS_LOADS(loads)

  [[nodiscard]] int Speed() const {
#ifdef HOUSE_HAS_FAST_CATS
    if (lives > 1) {
#else
    if (lives > 2) {
#endif
      return 2;
    }
    return 1;
  }

  int lives = 9;
  Coat coat = Coat::kPlain;
  mutable int loads = 0;
};

void Cat::Serialize(house::Writer& out) const {
  Mobile::Serialize(out);
  out.Write(lives);
  out.Write(coat);
}
HOUSE_END

namespace shardkeep::test {
namespace {

struct Packet {
  int size = 0;
};

struct Horn : Item {
  SHARDKEEP_PERSISTENT(Horn, "Horn");
  void Serialize(Packet& packet) const { packet.size = pitch; }
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(pitch);
  }
  int pitch = 0;
};

struct WarHorn : Horn {
  SHARDKEEP_PERSISTENT(WarHorn, "WarHorn");
  template <class Archive>
  void Serialize(Archive& archive) const {
    archive(range);
  }
  void Serialize(GenericWriter& w) const override {
    Horn::Serialize(w);
    w.Write(range);
  }
  int range = 0;
};

struct GildedHorn : WarHorn {
  SHARDKEEP_PERSISTENT(GildedHorn, "GildedHorn");
};

struct Note {
  SHARDKEEP_PERSISTENT(Note, "Note");
  void Serialize(GenericWriter& w) const { w.Write(length); }
  int length = 0;
};

// Its own function hides the one that saves it.
struct SentNote : Note {
  SHARDKEEP_PERSISTENT(SentNote, "SentNote");
  void Serialize(Packet& packet) const { packet.size = length; }
};

class Chord : SentNote {
  SHARDKEEP_PERSISTENT(Chord, "Chord");

 public:
  void Serialize(GenericWriter& w) const {
    Note::Serialize(w);
    w.Write(voices);
  }
  using Note::length;
  int voices = 0;
};

TEST_CASE_FIXTURE(SavedWorld, "other functions named Serialize do not hide the one that saves") {
  const Ref<GildedHorn> horn = world->Create<GildedHorn>();
  horn.Edit()->pitch = 3;
  horn.Edit()->range = 4;
  Restart();
  CHECK(std::pair(Again(horn)->pitch, Again(horn)->range) == std::pair(3, 4));
  Chord chord;
  chord.length = 5;
  chord.voices = 6;
  CHECK(ToJson(ToBytes(FromBytes<Chord>(ToBytes(chord)))) == R"({"length":5,"voices":6})");
}

TEST_CASE_FIXTURE(SavedWorld, "macros, aliases and #if around a class change nothing") {
  const Ref<house::pets::Cat> cat = world->Create<house::pets::Cat>();
  cat.Edit()->lives = 2;
  cat.Edit()->coat = house::pets::Coat::kSpotted;
  Restart();
  CHECK(std::pair(Again(cat)->Speed(), Again(cat)->loads) == std::pair(1, 1));
  CHECK_CONTAINS(ToJson(ToBytes(*Again(cat))), R"("lives":2,"coat":"kSpotted")");
}

template <int Which>
struct Cached {
  void AfterLoad() const { ++loads; }
  void Upgrade(const house::OldSave& /*old*/) { loads = 0; }
  mutable int loads = 0;
};

template <class Base>
struct Rebuilt : Base {
  int rebuilds = 0;

 protected:
  void AfterLoad() { ++rebuilds; }
};

struct Listener {
  virtual ~Listener() = default;
  virtual void AfterLoad() const = 0;
};

struct Loom : Item, Cached<0> {
  SHARDKEEP_PERSISTENT(Loom, "Loom");
};
struct OldLoom : Loom {
  SHARDKEEP_PERSISTENT(OldLoom, "OldLoom");
};
struct PowerLoom : OldLoom, Cached<1>, Cached<2> {
  SHARDKEEP_PERSISTENT(PowerLoom, "PowerLoom");
  void Upgrade(int levels) { SetHue(levels); }
};
struct Forge : Rebuilt<Item> {
  SHARDKEEP_PERSISTENT(Forge, "Forge");
};
struct AI {
  void AfterLoad() const { ++plans; }
  mutable int plans = 0;
};
struct Golem : Loom, AI {
  SHARDKEEP_PERSISTENT(Golem, "Golem");
};
struct Sensor : Item, Listener {
  SHARDKEEP_PERSISTENT(Sensor, "Sensor");
};
struct Tripwire : Sensor {
  SHARDKEEP_PERSISTENT(Tripwire, "Tripwire");
  void AfterLoad() const override { ++loads; }
  void Upgrade(house::OldSave& old) { SetHue(old.Version()); }
  mutable int loads = 0;
};

TEST_CASE_FIXTURE(SavedWorld, "a hook from a mixin or an interface runs once for each layer") {
  const Ref<PowerLoom> loom = world->Create<PowerLoom>();
  const Ref<Forge> forge = world->Create<Forge>();
  const Ref<Tripwire> wire = world->Create<Tripwire>();
  const Ref<Golem> golem = world->Create<Golem>();
  Restart();
  CHECK(Again(golem)->plans == 1);
  CHECK(Again(loom)->Cached<0>::loads == 1);
  CHECK(Again(loom)->Cached<1>::loads == 1);
  CHECK(Again(loom)->Cached<2>::loads == 1);
  CHECK(Again(forge)->rebuilds == 1);
  CHECK(Again(wire)->loads == 1);
  CHECK((detail::Access::Type<Loom>().upgrade != nullptr));
  CHECK((detail::Access::Type<OldLoom>().upgrade == nullptr));
  CHECK((detail::Access::Type<PowerLoom>().upgrade != nullptr));
  CHECK((detail::Access::Type<Tripwire>().upgrade != nullptr));
}

struct Latch {
  bool is_shut : 1 = false;
  int turns : 4 = 0;
};

struct Strongbox : Item {
  SHARDKEEP_PERSISTENT(Strongbox, "Strongbox");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(tumblers);
    if (tumblers > 0) w.Write(latch.turns);
    w.WriteUnless(latch.is_shut, true);
    for (const Latch& spare : w.Each(spares)) w.Write(spare.turns);
    if (w.Flag(opened != 0)) w.Write(opened);
    w.WriteUnless(picks, 2);
    w.Write(plan);
    w.Write(label);
    w.Write(keys);
    w.Write(marks);
    w.Write(loose_keys);
    w.Write(loose_marks);
  }

  unsigned tumblers : 3 = 0;
  Latch latch;
  std::vector<Latch> spares;
  std::atomic<int> opened = 0;
  std::atomic<int> picks = 0;
  std::filesystem::path plan;
  std::unique_ptr<Note> label;
  std::multimap<int, std::string> keys;
  std::multiset<int> marks;
  std::unordered_multimap<int, int> loose_keys;
  std::unordered_multiset<int> loose_marks;
};

void FillStrongbox(Strongbox& box) {
  box.tumblers = 7;
  box.latch = {true, -8};
  box.spares = {{false, 5}};
  box.opened = 12;
  box.picks = 2;
  box.plan = u8"plans//caf\u00e9.txt";
  box.label = std::make_unique<Note>(Note{9});
  box.keys = {{1, "z"}, {1, "a"}, {0, "m"}};
  box.marks = {4, 4, 1};
  box.loose_keys = {{1, 3}, {1, 2}, {1, 4}};
  box.loose_marks = {6, 6};
}

TEST_CASE_FIXTURE(SavedWorld, "bit-fields, atomics, paths, unique_ptr and multimaps come back") {
  const Ref<Strongbox> box = world->Create<Strongbox>();
  const std::vector<std::byte> empty = ToBytes(*box);
  const auto fill_and_fail = [&] {
    FillStrongbox(*box.Edit());
    throw Error("undone");
  };
  CHECK_ERROR(world->Transact({}, fill_and_fail), "undone");
  CHECK((ToBytes(*box) == empty));

  FillStrongbox(*box.Edit());
  const std::vector<std::byte> filled = ToBytes(*box);
  Restart();
  CHECK((ToBytes(*Again(box)) == filled));
  CHECK_CONTAINS(ToJson(filled),
                 R"("tumblers":7,"latch.turns":-8,"latch.is_shut":true,"spares":[{"turns":5}],)"
                 R"("opened":12,"picks":2,"plan":"plans//caf)"
                 "\u00e9"
                 R"(.txt","label":{)");
  CHECK_CONTAINS(ToJson(filled), R"("keys":[[0,"m"],[1,"z"],[1,"a"]],"marks":[1,4,4],)"
                                 R"("loose_keys":[[1,2],[1,3],[1,4]],"loose_marks":[6,6])");
  CHECK(Again(box)->label->length == 9);
}

TEST_CASE("a value that its bit-field cannot hold is refused, and the self-test allows for that") {
  Strongbox box;
  detail::FieldBinder binder;
  detail::Access::Type<Strongbox>().bind(&box, binder);
  const detail::FieldBinder::Member& tumblers = *binder.Find(1);
  const auto read = [&](unsigned value) {
    detail::OwningWriter w;
    w.Write(value);
    GenericReader r;
    detail::In(r) = detail::Decoder(detail::Out(w).Bytes());
    tumblers.read(r, tumblers.address);
  };
  read(7);
  CHECK(static_cast<unsigned>(box.tumblers) == 7);
  CHECK_ERROR(read(8), "does not fit its bit-field");
  const auto trip = detail::TryRoundTrips(Registry::Linked(), detail::Access::Type<Strongbox>());
  CHECK_MESSAGE(trip.result == detail::RoundTrip::Result::kSame, trip.cause);
}

}  // namespace
}  // namespace shardkeep::test
