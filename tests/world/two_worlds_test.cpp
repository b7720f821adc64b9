// Two Worlds in one process give out the same IDs, and no object may turn into its namesake.
#include <set>
#include <unordered_set>

#include "world/saved_world.h"

namespace shardkeep::test {

struct Grudge {
  Ref<Mobile> against;

  bool operator<(const Grudge& other) const { return against < other.against; }
};

}  // namespace shardkeep::test

template <>
struct shardkeep::Converter<shardkeep::test::Grudge> {
  static constexpr const char* kName = "Grudge";
  static void Write(GenericWriter& w, const test::Grudge& grudge) { w.Write(grudge.against); }
  static void Read(GenericReader& r, test::Grudge& grudge) { r.Read(grudge.against); }
};

namespace shardkeep::test {
namespace {

struct Avenger : Mobile {
  SHARDKEEP_PERSISTENT(Avenger, "Avenger");
  void Serialize(GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(old_grudges);
    w.Write(foes);
    w.Write(grudge);
  }
  std::set<Ref<Mobile>> foes;
  std::set<Grudge> old_grudges;
  Grudge grudge;
};

Ref<Mobile> MakeHero(World& world) {
  const Ref<Mobile> hero = world.Create<Mobile>();
  const Ref<Item> pack = world.Create<Container>();
  pack.Edit()->SetLayer(kBackpackLayer);
  REQUIRE(world.Equip(pack, hero) == Outcome::kDone);
  return hero;
}

TEST_CASE_FIXTURE(SavedWorld, "a link into another world is refused, wherever it is kept") {
  const Ref<Mobile> bob = world->Create<Mobile>();
  const Ref<Mobile> friend_of_bob = world->Create<Mobile>();
  const Ref<Avenger> ann = world->Create<Avenger>();
  World dungeon;
  const Ref<Mobile> dragon = dungeon.Create<Mobile>();
  REQUIRE(dragon.Id() == bob.Id());
  World cave;
  cave.Delete(cave.Create<Mobile>());
  cave.EndTick();
  const Ref<Mobile> troll = cave.CreateAt<Mobile>(bob.Id().serial);
  REQUIRE(troll != dragon);

  const std::vector<std::function<void()>> links = {
      [&] { ann.Edit()->SetTarget(dragon); },
      [&] { ann.Edit()->foes = {dragon, troll, friend_of_bob}; },
      [&] { ann.Edit()->old_grudges = {{dragon}, {troll}}; },
      [&] { ann.Edit()->grudge = {dragon}; }};
  constexpr std::string_view kCause = "it has a Ref to 0x00000001:1 of another world";
  for (const auto& link : links) CHECK_ERROR(world->Transact({}, link), kCause);
  CHECK((!ann->Target().IsSet() && ann->foes.empty()));

  // Outside a transaction nothing can refuse it. It is then never nulled in silence.
  for (const auto& link : links) link();
  CHECK_ERROR(world->Transact({}, [&] { ann.Edit()->SetHue(1); }), kCause);
  CHECK_ERROR(world->Replace<Avenger>(ann), kCause);
  CHECK(ann->Target().Get() == dragon.Get());
  CHECK_CONTAINS(world->Close().error, kCause);
  world = nullptr;
  Restart();
  CHECK_FALSE(Again(ann)->Target());
  CHECK_FALSE(Again(ann)->grudge.against);
  CHECK(std::ranges::count_if(Again(ann)->foes, [](Ref<Mobile> foe) { return foe != nullptr; }) ==
        1);
}

TEST_CASE("a value's links are null in any world but their own") {
  World home;
  World away;
  const Ref<Mobile> ann = home.Create<Mobile>();
  const Ref<Mobile> stranger = away.Create<Mobile>();
  using Refs = std::vector<Ref<Mobile>>;
  CHECK(FromBytes<Refs>(ToBytes(Refs{ann}), home).at(0).Get() == ann.Get());
  CHECK_FALSE(FromBytes<Refs>(ToBytes(Refs{ann}), away).at(0));
  CHECK_FALSE(FromBytes<Grudge>(ToBytes(Grudge{ann}), away).against);
  Mobile loose;
  loose.SetTarget(ann);
  CHECK_FALSE(FromBytes<Mobile>(ToBytes(loose), away).Target());
  CHECK_ERROR(ToBytes(Refs{ann, stranger}), "of another world");
}

TEST_CASE("a Ref whose target is gone equals an empty one, and stays the same key") {
  World world;
  const Ref<Mobile> ann = world.Create<Mobile>();
  const Ref<Mobile> bob = world.Create<Mobile>();
  std::unordered_set<Ref<Mobile>> keys = {ann, bob};
  CHECK(ann != Ref<Mobile>());
  world.Delete(ann);
  world.Delete(bob);
  CHECK((ann == nullptr && ann == Ref<Mobile>() && Ref<Entity>() == ann && ann != bob));
  CHECK((keys.key_eq()(ann, ann) && !keys.key_eq()(ann, nullptr)));
}

TEST_CASE("every move refuses an object of another world, and changes nothing") {
  World home;
  World away;
  const Ref<Mobile> ann = MakeHero(home);
  const Ref<Mobile> bob = MakeHero(away);
  const auto make_stack = [](World& world) -> Ref<Item> {
    const Editor<Item> stack = world.Create<Item>();
    stack->SetStackable(true);
    stack->SetAmount(5);
    stack->SetLayer(1);
    return stack;
  };
  const Ref<Item> ours = make_stack(home);
  const Ref<Item> theirs = make_stack(away);
  const auto changes = [&] { return std::pair(home.ChangeCount(), away.ChangeCount()); };
  const auto before = changes();
  for (const Outcome outcome :
       {home.PutIn(theirs, ann->Backpack()), home.PutIn(ours, bob->Backpack()),
        home.PutIn(theirs, bob->Backpack()), home.Equip(theirs, ann), home.Equip(ours, bob),
        home.Merge(theirs, ours), home.Merge(ours, theirs), home.MoveContents(bob, ann->Backpack()),
        home.MoveContents(ann, bob->Backpack())})
    CHECK(outcome == Outcome::kOtherWorld);
  CHECK_FALSE(home.Split(theirs, 1));
  CHECK_ERROR(home.MoveTo(bob, 1, {}), "only by its own world");
  CHECK_ERROR(home.MoveContents(bob, 1, {}), "only by its own world");
  CHECK_ERROR(home.Delete(bob), "only by its own world");
  CHECK_ERROR(home.DeleteContents(bob), "only by its own world");
  CHECK_ERROR(home.Replace<Mobile>(bob), "only by its own world");
  CHECK(changes() == before);
}

TEST_CASE_FIXTURE(SavedWorld,
                  "a copy from bytes keeps links only in its own world, and holds nothing") {
  const Ref<Mobile> bob = MakeHero(*world);
  const Ref<Mobile> ann = MakeHero(*world);
  ann.Edit()->SetTarget(bob);
  const std::vector<std::byte> bytes = ToBytes(*ann);
  const std::vector<std::byte> pack_bytes = ToBytes(*ann->Backpack());
  Restart();

  World other;
  MakeHero(other);
  MakeHero(other);
  const Ref<Mobile> abroad = other.Create<Mobile>(FromBytes<Mobile>(bytes, other));
  CHECK_FALSE(abroad->Target());
  const Ref<Mobile> twin = world->Create<Mobile>(FromBytes<Mobile>(bytes, *world));
  CHECK(twin->Target().Get() == Again(bob).Get());
  for (const Ref<Mobile> copy : {abroad, twin})
    CHECK((copy->Children().empty() && !copy->Backpack().IsSet()));
  CHECK_FALSE(world->Create<Container>(FromBytes<Container>(pack_bytes, *world))->Parent().IsSet());

  // Links that were attached to no world read as null, and a restart must not bring them to life.
  const Ref<Mobile> unattached = world->Create<Mobile>(FromBytes<Mobile>(bytes));
  Restart();
  CHECK_FALSE(Again(unattached)->Target());
}

}  // namespace
}  // namespace shardkeep::test
