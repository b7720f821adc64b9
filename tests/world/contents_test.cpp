// Emptying containers, and what hooks see while objects come and go.
#include <shardkeep/world/imported.h>

#include <random>

#include "world/saved_member.h"
#include "world/saved_world.h"

namespace shardkeep::test {
namespace {

using Items = std::vector<Ref<Item>>;

struct Trap : Container {
  SHARDKEEP_PERSISTENT(Trap, "Trap");
  void OnDeleting() override {
    if (on_deleting) on_deleting();
  }
  [[nodiscard]] bool CanHold(const Item& /*item*/) const override { return Children().size() < 3; }
  SHARDKEEP_UNSAVED std::function<void()> on_deleting;
};

struct Shrine : Section {
  SHARDKEEP_PERSISTENT(Shrine, "Shrine");
  void OnCreated() override {
    path_at_creation = Path();
    was_found = GetWorld().FindSection(Path()) == RefTo(*this);
  }
  SHARDKEEP_UNSAVED std::string path_at_creation;
  SHARDKEEP_UNSAVED bool was_found = false;
};

template <class T = Item>
Ref<T> PutNew(World& world, Ref<Item> container) {
  const Ref<T> item = world.Create<T>();
  if (world.PutIn(item, container) != Outcome::kDone) FAIL("refused");
  return item;
}

Items Stock(World& world, Ref<Item> container, int count) {
  for (int i = 0; i < count; ++i) PutNew(world, container);
  return container->Children();
}

Items Tail(const Items& items, std::ptrdiff_t from) { return {items.begin() + from, items.end()}; }

TEST_CASE_FIXTURE(SavedWorld, "a large container that is emptied from the front keeps its order") {
  const Ref<Item> bag = world->Create<Container>();
  const Items items = Stock(*world, bag, 2000);
  const auto& held = bag->Children();
  for (std::size_t i = 0; i < 100; ++i) {
    REQUIRE((held.front() == items[i] && held.size() == items.size() - i));
    world->Delete(items[i]);
  }
  Items expected = Tail(items, 100);
  CHECK((held == expected && held[1] == items[101] && held.back() == items.back()));
  SUBCASE("when it is looked at during a snapshot") {
    world->RequestSnapshot();
    world->EndTick();
    CHECK((bag->Children() == expected));
  }
  SUBCASE("when it is saved as it is") {}
  SUBCASE("when one leaves from the middle, and another comes") {
    world->Delete(items[700]);
    std::erase(expected, items[700]);
    expected.push_back(PutNew(*world, bag));
  }
  SUBCASE("when more is undone") {
    const auto take_more_and_fail = [&] {
      for (std::size_t i = 100; i < 200; ++i) world->Delete(items[i]);
      CHECK((bag->Children() == Tail(items, 200)));
      throw Error("undone");
    };
    CHECK_ERROR(world->Transact({}, take_more_and_fail), "undone");
  }
  Restart();
  CHECK((Again(bag)->Children() == expected));
}

TEST_CASE("all contents are visited, moved or deleted, whatever happens to the list meanwhile") {
  World world;
  const Ref<Item> bag = world.Create<Container>();
  const Items items = Stock(world, bag, 5);
  Items visited;
  world.ForEachChild(bag, [&](Ref<Item> item) {
    visited.push_back(item);
    world.Delete(items[1]);
  });
  const Items left = {items[0], items[2], items[3], items[4]};
  CHECK((visited == left));

  const Ref<Item> small = world.Create<Trap>();
  CHECK(world.MoveContents(bag, small) == Outcome::kWillNotHold);
  CHECK((bag->Children() == left && small->Children().empty()));
  const Ref<Item> chest = world.Create<Container>();
  CHECK(world.MoveContents(bag, chest) == Outcome::kDone);
  CHECK((chest->Children() == left && bag->Children().empty()));
  world.MoveContents(chest, 1, {5, 5, 0});
  CHECK(world.Near(1, {5, 5, 0}, 0).size() == 4);

  const Ref<Item> inner = PutNew<Container>(world, bag);
  Stock(world, inner, 2);
  CHECK(world.MoveContents(bag, inner) == Outcome::kInsideItself);
  world.DeleteContents(bag);
  CHECK((bag && bag->Children().empty() && world.Count(EntityKind::kItem) == 7));
}

static_assert(std::ranges::forward_range<ChildList>);
static_assert(std::is_convertible_v<const ChildList&, Items>);
static_assert(!std::is_convertible_v<const ChildList&, const Items&>);

TEST_CASE("a loop over Children() visits each that is still there once, whatever it does") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    World world;
    const Ref<Item> bag = world.Create<Container>();
    const Items at_first = Stock(world, bag, 12);
    const auto copy = bag->Children();
    Items inside = at_first;
    const auto meddle = [&](Items& model) {
      if (model.empty() || random() % 4 == 0) return model.push_back(PutNew(world, bag));
      const std::array places = {std::size_t{0}, model.size() - 1, random() % model.size()};
      const Ref<Item> item = model[places.at(random() % 3)];
      std::erase(model, item);
      random() % 2 == 0 ? world.Delete(item) : world.MoveTo(item, 0, {});
    };
    auto unvisited = at_first.begin();
    const auto is_inside = [&](Ref<Item> item) { return std::ranges::count(inside, item) > 0; };
    for (const Ref<Item>& child : bag->Children()) {
      unvisited = std::find_if(unvisited, at_first.end(), is_inside);
      REQUIRE((unvisited != at_first.end() && child == *unvisited));
      ++unvisited;
      meddle(inside);
      const auto meddle_and_fail = [&] {
        Items forgotten = inside;
        meddle(forgotten);
        world.Transact({}, [&] { meddle(forgotten); });
        throw Error("undone");
      };
      if (random() % 2 == 0) CHECK_ERROR(world.Transact({}, meddle_and_fail), "undone");
      REQUIRE((bag->Children() == inside));
    }
    CHECK(std::none_of(unvisited, at_first.end(), is_inside));
    CHECK((copy == at_first));
    CHECK_ERROR(bag->Children()[inside.size()], "is asked for, of");
  }
}

TEST_CASE_FIXTURE(SavedWorld, "a held item is on the map of its outermost holder") {
  const Ref<Item> chest = world->Create<Container>();
  const Ref<Item> gem = world->Create<Item>();
  world->MoveTo(gem, 0, {1, 1, 0});
  REQUIRE(world->PutIn(gem, PutNew<Container>(*world, chest)) == Outcome::kDone);
  CHECK(gem->Map() == kOffWorld);
  world->MoveTo(chest, 3, {9, 9, 0});
  CHECK(gem->Map() == 3);
  Restart();
  CHECK(Again(gem)->Map() == 3);
}

TEST_CASE("OnDeleting sees the whole tree, and may spare, add, delete or throw") {
  World world;
  const Ref<Mobile> owner = world.Create<Mobile>();
  const Ref<Trap> outer = world.Create<Trap>();
  outer.Edit()->SetLayer(kBackpackLayer);
  REQUIRE(world.Equip(outer, owner) == Outcome::kDone);
  const Ref<Trap> first = PutNew<Trap>(world, outer);
  const Ref<Trap> second = PutNew<Trap>(world, outer);
  const Ref<Trap> inner = PutNew<Trap>(world, first);
  std::string order;
  const auto on_deleting = [&](Ref<Trap> trap, char letter, const std::function<void()>& action) {
    trap.Edit()->on_deleting = [&order, letter, action] {
      order += letter;
      action();
    };
  };
  on_deleting(outer, 'o', [] {});
  on_deleting(first, 'f', [] {});
  on_deleting(second, 's', [] {});
  on_deleting(inner, 'i', [&] { CHECK(world.RootOf(inner) == owner); });
  std::uint64_t survivors = 0;
  std::string expected = "ofsi";
  SUBCASE("as it is") {}
  SUBCASE("sparing") {
    on_deleting(first, 'f', [&] { world.MoveTo(second, 1, {}); });
    survivors = 1;
    expected = "ofi";
  }
  SUBCASE("adding to a holder whose turn is past") {
    on_deleting(inner, 'i', [&] { on_deleting(PutNew<Trap>(world, outer), 'n', [] {}); });
    expected = "ofsin";
  }
  SUBCASE("deleting itself, a sibling whose hook has run, and its holder") {
    on_deleting(inner, 'i', [] {});
    on_deleting(second, 's', [&] {
      for (const Ref<Trap> trap : {second, first, outer}) world.Delete(trap);
      CHECK_FALSE(first);
    });
  }
  SUBCASE("throwing") {
    on_deleting(inner, 'i', [] { throw Error("not yet"); });
    CHECK_ERROR(world.Delete(owner), "not yet");
    CHECK(world.RootOf(inner) == owner);
    on_deleting(inner, 'i', [] {});
    expected = "ofsiofsi";
  }
  world.Delete(owner);
  CHECK(order == expected);
  CHECK(world.Count(EntityKind::kItem) == survivors);
}

TEST_CASE("a section has its path when its OnCreated runs") {
  World world;
  const Ref<Shrine> shrine = world.SectionAt<Shrine>("shrines/honor");
  CHECK(shrine->path_at_creation == "shrines/honor");
  CHECK(shrine->was_found);
}

Ref<Item> AsIfImported(World& world, const std::string& net_class) {
  const Editor<RunuoItem> item = world.Create<RunuoItem>();
  runuo::ItemFields fields;
  fields.loot_type = 2;
  RareValuesOf(*item).SetRunuoType(net_class);
  RareValuesOf(*item).SetRunuoFields(std::move(fields));
  item->SetStackable(true);
  item->SetAmount(10);
  return item;
}

TEST_CASE_FIXTURE(SavedWorld,
                  "imported stacks keep their .NET class, and an emptied bag still holds") {
  const Ref<Item> iron = AsIfImported(*world, "IronIngot");
  const Ref<Item> part = world->Split(iron, 3);
  CHECK(part->RunuoType() == "IronIngot");
  CHECK(part->Runuo()->loot_type == 2);
  CHECK(world->Merge(part, AsIfImported(*world, "GoldIngot")) == Outcome::kWillNotStack);
  CHECK(world->Merge(part, iron) == Outcome::kDone);

  const Ref<Item> bag = AsIfImported(*world, "Bag");
  bag.Edit()->SetLayer(kBackpackLayer);  // Only to get something into it.
  PutNew(*world, bag);
  bag.Edit()->SetLayer(0);
  world->DeleteContents(bag);
  Restart();
  CHECK(world->PutIn(Again(iron), Again(bag)) == Outcome::kDone);
  CHECK(world->PutIn(world->Create<Item>(), Again(iron)) == Outcome::kWillNotHold);
}

TEST_CASE_FIXTURE(SavedWorld, "equal imported values are kept once, and change for one object") {
  const Ref<Item> bag = AsIfImported(*world, "Bag");
  const Ref<Item> twin = AsIfImported(*world, "Bag");
  Restart();
  CHECK(Again(bag)->Runuo() == Again(twin)->Runuo());
  CHECK(Again(bag)->RunuoType().data() == Again(twin)->RunuoType().data());
  Again(bag).Edit()->SetLayer(kBackpackLayer);
  world->Delete(PutNew(*world, Again(bag)));
  CHECK((Again(bag)->Runuo()->state_bits & runuo::kWasEmptied) != 0);
  CHECK((Again(twin)->Runuo()->state_bits & runuo::kWasEmptied) == 0);
}

TEST_CASE_FIXTURE(SavedWorld,
                  "a name of any length is saved, undone, and spares the other fields") {
  using Name = std::optional<std::string>;
  const std::vector<Name> names = {std::nullopt, "", std::string(19, 'a'), std::string(20, 'b'),
                                   std::string(255, 'c')};
  for (const Name& before : names) {
    for (const Name& after : names) {
      const Ref<Item> item = world->Create<Item>();
      item.Edit()->SetName(before);
      const bool has_timer = after == names[3] || before == names[3];
      if (has_timer) item.Edit()->StartTimer("rot", std::chrono::hours(1));
      const auto rename_and_fail = [&] {
        item.Edit()->SetName(after);
        throw Error("undone");
      };
      CHECK_ERROR(world->Transact({}, rename_and_fail), "undone");
      CHECK(item->Name() == before);
      item.Edit()->SetName(after);
      Restart();
      CHECK(Again(item)->Name() == after);
      CHECK(Again(item)->TimeLeft("rot").has_value() == has_timer);
    }
  }
}

TEST_CASE_FIXTURE(SavedWorld, "what Runuo() gave can still be read when the bag has been emptied") {
  const Ref<Item> bag = AsIfImported(*world, "Bag");
  const std::vector<std::byte> bytes(1000, std::byte{7});  // Too long to be shared.
  runuo::ItemFields fields;
  fields.subclass_bytes = bytes;
  RareValuesOf(*bag.Edit()).SetRunuoFields(std::move(fields));
  const runuo::ItemFields* const kept = bag->Runuo();
  bag.Edit()->SetLayer(kBackpackLayer);
  world->Delete(PutNew(*world, bag));
  CHECK(kept->subclass_bytes == bytes);
}

TEST_CASE_FIXTURE(SavedWorld, "a reference to the children of an empty bag sees those that come") {
  const Ref<Item> made = world->Create<Container>();
  Restart();
  for (const Ref<Item>& bag : {Again(made), Ref<Item>(world->Create<Container>())}) {
    const auto& children = bag->Children();
    const Ref<Item> first = PutNew(*world, bag);
    CHECK(children == Items{first});
    world->Delete(first);
    bag.Edit()->SetName(std::nullopt);
    const Ref<Item> second = PutNew(*world, bag);
    CHECK(children == Items{second});
  }
}

}  // namespace
}  // namespace shardkeep::test
