// Props, and fields by name.
#include <shardkeep/persist/index.h>

#include "base/concat.h"
#include "support/testing.h"
#include "world/saved_world.h"

namespace shardkeep::test {

enum class Edge : std::uint8_t { kBlunt, kKeen };

struct Pommel {
  SHARDKEEP_PERSISTENT(Pommel, "Pommel");
  void Serialize(GenericWriter& w) const {
    w.Write(carats);
    w.WriteSecret(motto);
  }
  int carats = 1;
  std::string motto = "hidden";
};

struct Rapier : Item {
  SHARDKEEP_PERSISTENT(Rapier, "Rapier");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(damage);
    w.Write(weight);
    w.Write(edge);
    w.Write(delay);
    w.Write(twin);
    w.Write(notches);
    w.Write(runes);
    w.Write(either);
    w.Write(pommel);
    w.Write(notes);
    w.WriteSecret(password);
  }
  [[nodiscard]] bool CanStackWith(const Item& /*other*/) const override { return true; }

  std::int16_t damage = 0;
  float weight = 1;
  Edge edge = Edge::kBlunt;
  std::chrono::seconds delay{2};
  Ref<Rapier> twin;
  std::vector<int> notches;
  std::map<int, std::string> runes;
  std::variant<int, std::string> either;
  Pommel pommel;
  Prop notes;
  std::string password;
};

// It was written before the library had any.
struct Scenery : Item {
  SHARDKEEP_PERSISTENT(Scenery, "Scenery");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(props);
  }
  int props = 7;
};

struct Fussy : Container {
  SHARDKEEP_PERSISTENT(Fussy, "Fussy");
  [[nodiscard]] bool CanHold(const Item& /*item*/) const override { return Children().empty(); }
};

namespace {

using detail::Concat;

TEST_CASE_FIXTURE(SavedWorld, "props of every kind are saved, on items, mobiles and sections") {
  const Ref<Item> sword = world->Create<Item>();
  const std::vector<Ref<GameObject>> objects = {sword, world->Create<Mobile>(),
                                                world->SectionAt<Section>("town")};
  for (const Ref<GameObject>& object : objects) {
    const Editor<GameObject> edit = object.Edit();
    edit->Props()["fire"] = 12;
    edit->Props()["fire"] += 1;
    edit->Props()["most"] = INT64_MAX;
    edit->Props()["share"] = 0.5;
    edit->Props()["is cursed"] = false;
    edit->Props()["quest"]["giver"] = sword;
    edit->Props()["quest"]["steps"].Append("begun");
    edit->Props()["quest"]["steps"].Append(Prop::Map({{"kills", 3}}));
    edit->Props()["copy"] = edit->Props()["quest"];
    edit->Props()["copy"]["steps"][1]["kills"] -= 1;
  }
  Restart();
  for (const Ref<GameObject>& object : objects) {
    const Prop& props = Again(object)->Props();
    CHECK(ToString(props["quest"]) ==
          Concat(R"({"giver": )", sword.Id(), R"(, "steps": ["begun", {"kills": 3}]})"));
    CHECK((props["fire"] == 13 && props["most"].Integer() == INT64_MAX && props["share"] == 0.5));
    CHECK((props["is cursed"] == false && props["copy"]["steps"][1]["kills"] == 2));
    CHECK(props["quest"]["giver"].Link<Item>() == Again(sword));
  }
}

TEST_CASE("looking at props adds none, and a slip is refused with nothing changed") {
  World world;
  const Ref<Item> sword = world.Create<Item>();
  const std::size_t plain = ToBytes(*sword).size();
  {
    const Editor<Item> edit = sword.Edit();
    CHECK(edit->Props()["quest"]["kills"].Integer() == 0);
    edit->Props()["quest"]["kills"] = nullptr;
    CHECK(edit->Props().Size() == 0);
    edit->Props()["fire"] = INT64_MAX;
    CHECK_ERROR(edit->Props()["fire"] += 1, "does not fit in 64 bits");
    CHECK_ERROR(edit->Props()["fire"]["heat"] = 1, "an integer has no parts");
    CHECK_ERROR(edit->Props()["fire"].Text(), "the value is an integer, not text");
    CHECK_ERROR(edit->Props()["big"] = UINT64_MAX, "too large for a prop");
    CHECK_ERROR(edit->Props() = 5, "props are a map");
    edit->Props()["list"] = Prop::List({1});
    CHECK_ERROR(edit->Props()["list"][5] = 1, "in a list of 1");
    CHECK(ToString(edit->Props()) == R"({"fire": 9223372036854775807, "list": [1]})");
    edit->Props() = nullptr;
  }
  CHECK(ToBytes(*sword).size() == plain);
}

TEST_CASE("props that could not be saved are refused at the commit, however many there are") {
  World world;
  World other;
  const Ref<Item> stranger = other.Create<Item>();
  for (const int count : {0, 5000}) {
    const Ref<Item> sword = world.Create<Item>();
    for (int i = 0; i < count; ++i) sword.Edit()->Props()[Concat(i)] = i;
    Prop deep = 1;
    for (int depth = 0; depth < kMaxPropNesting; ++depth) deep = Prop::List({deep});
    const auto store = [&](const Prop& value) {
      world.Transact({}, [&] { sword.Edit()->Props()["77"] = value; });
    };
    store(deep[0]);
    CHECK_ERROR(store(deep), "nest deeper than the limit of 32");
    CHECK_ERROR(store(Prop::List({stranger})), "of another world");
    CHECK(sword->Props()["77"] == deep[0]);
  }
}

TEST_CASE("stacks merge only if their props agree, in any order and whatever their class says") {
  World world;
  const auto stack = [&](const Prop& props) -> Ref<Item> {
    const Editor<Rapier> item = world.Create<Rapier>();
    item->SetStackable(true);
    item->SetAmount(2);
    item->Props() = props;
    return item;
  };
  const Ref<Item> into = stack(Prop::Map({{"a", 1}, {"b", 2}}));
  CHECK(world.Merge(stack({}), into) == Outcome::kWillNotStack);
  CHECK(world.Merge(stack(Prop::Map({{"a", 1}, {"b", 3}})), into) == Outcome::kWillNotStack);
  CHECK(world.Merge(stack(Prop::Map({{"b", 2}, {"a", 1}})), into) == Outcome::kDone);
  CHECK(world.Split(into, 1)->Props() == into->Props());
}

TEST_CASE("a refused move leaves props where they are, for code that is going through them") {
  World world;
  const Ref<Item> chest = world.Create<Container>();
  for (int i = 0; i < 2; ++i) REQUIRE(world.PutIn(world.Create<Item>(), chest) == Outcome::kDone);
  chest.Edit()->Props()["targets"] = Prop::List({world.Create<Fussy>(), world.Create<Container>()});
  const Prop* const first = chest->Props()["targets"].Elements().data();
  CHECK(world.MoveContents(chest, first->Link<Item>()) == Outcome::kWillNotHold);
  CHECK(chest->Props()["targets"].Elements().data() == first);
}

TEST_CASE("a game's own field named props keeps that name") {
  World world;
  const Ref<Item> scenery = world.Create<Scenery>();
  world.Set(scenery, "GameObject.props.fire", 1);
  CHECK((world.Get(scenery, "props") == 7 && scenery->Props()["fire"] == 1));
}

TEST_CASE("an index and a conserved total can be on a prop") {
  World world;
  world.Conserve<Mobile>("tokens",
                         [](const Mobile& one) { return one.Props()["tokens"].Integer(); });
  const Index<Mobile, std::string> guilds(
      world, {.name = "guild"}, [](const Mobile& one) { return one.Props()["guild"].Text(); });
  const Ref<Mobile> ann = world.Create<Mobile>();
  CHECK(ErrorOf([&] { world.Transact({}, [&] { world.Set(ann, "props.tokens", 5); }); }) != "");
  world.Transact({}, [&] {
    world.Set(ann, "props.tokens", 5);
    world.Mint("tokens", 5);
    world.Set(ann, "props.guild", "rangers");
  });
  CHECK((world.Totals().at(0).total == 5 && guilds.Find("rangers") == ann));
}

TEST_CASE("links in props follow their targets through a parcel, or are cut") {
  World world;
  const Ref<Item> bag = world.Create<Container>();
  const Ref<Item> gem = world.Create<Item>();
  REQUIRE(world.PutIn(gem, bag) == Outcome::kDone);
  bag.Edit()->Props()["links"] = Prop::List({gem, world.Create<Item>()});
  World far;
  far.Create<Item>();
  UnpackReport report;
  const Ref<WorldObject> arrived = far.Unpack(world.Pack(bag), &report);
  CHECK(arrived->Props()["links"][0].Link() == arrived->Children().front());
  CHECK(arrived->Props()["links"][1].Link() == nullptr);
  CHECK_CONTAINS(report.cut_links.at(0), "props");
}

TEST_CASE_FIXTURE(SavedWorld, "any saved field is read and set by its path") {
  const Ref<Rapier> sword = world->Create<Rapier>();
  const std::vector<std::pair<std::string, Prop>> values = {
      {"hue", 33},          {"name", "Edge"},       {"damage", -7},
      {"weight", 0.5},      {"edge", "kKeen"},      {"delay", 5000},
      {"twin", sword},      {"location.y", 4},      {"notches", Prop::List({1, 2})},
      {"notches.2", 3},     {"runes.7", "fire"},    {"either", "12"},
      {"pommel.carats", 9}, {"notes.mood", "grim"}, {"props.fire.heat", 12}};
  for (const auto& [path, value] : values) world->Set(sword, path, value);
  world->Set(sword, "notches.0", nullptr);
  Restart();
  const Ref<Rapier> loaded = Again(sword);
  CHECK((loaded->Hue() == 33 && loaded->delay.count() == 5 && loaded->runes.at(7) == "fire"));
  CHECK((loaded->notches == std::vector{2, 3} && loaded->either.index() == 1));
  for (const auto& [path, value] : values) {
    if (!path.starts_with("notches")) CHECK_MESSAGE(world->Get(loaded, path) == value, path);
  }
  CHECK(ToString(world->Get(loaded, "pommel")) == R"({"carats": 9})");
  CHECK(!world->Get(loaded, "runes.8").IsSet());

  const Ref<Mobile> ann = world->Create<Mobile>();
  ann.Edit()->Skills().resize(3);
  world->Set(ann, "skills.1.value", 500);
  CHECK((ann->Skills()[1] == Skill{500, 1000} && world->Get(ann, "skills.1.cap") == 1000));
  world->Set(ann, "map", 2);
  world->Set(ann, "location", Prop::Map({{"x", 5}, {"y", 6}, {"z", 0}}));
  CHECK(world->Near(2, {5, 6, 0}, 0).at(0) == ann);
}

TEST_CASE("what admin set would refuse, and any secret, is refused by name too") {
  World world;
  const Ref<Rapier> sword = world.Create<Rapier>();
  const std::vector<std::byte> before = ToBytes(*sword);
  CHECK_ERROR(world.Get(sword, "damge"), "did you mean damage?");
  CHECK_ERROR(world.Set(sword, "damage", 40'000), "40000 is not a value of the type i16");
  CHECK_ERROR(world.Set(sword, "damage", 1.5), "1.5 is not a value");
  CHECK_ERROR(world.Set(sword, "damage", nullptr), "nothing is not a value");
  CHECK_ERROR(world.Set(sword, "amount", 0), "an amount is at least 1");
  CHECK_ERROR(world.Set(sword, "parent", sword), "keeps it in step");
  CHECK_ERROR(world.Set(sword, "twin", world.Create<Item>()), "a link to the class Rapier");
  CHECK_ERROR(world.Set(sword, "location", Prop::Map({{"x", 1}})), "its part y is missing");
  World other;
  CHECK_ERROR(world.Set(sword, "twin", other.Create<Rapier>()), "of another world");
  CHECK_ERROR(world.Set(sword, "props.a", Prop::List({other.Create<Item>()})), "of another world");
  CHECK_ERROR(world.Set(sword, "props.", nullptr), "a dot with no name after it");
  std::string endless = "props";
  for (int depth = 0; depth < 100'000; ++depth) endless += ".a";
  CHECK_ERROR(world.Set(sword, endless, 1), "nest deeper than the limit");
  for (const char* const path : {"password", "pommel.motto"}) {
    CHECK_ERROR(world.Get(sword, path), "it is a secret");
    CHECK_ERROR(world.Set(sword, path, "x"), "it is a secret");
  }
  CHECK(ToBytes(*sword) == before);
}

}  // namespace
}  // namespace shardkeep::test
