// Classes with the shapes of RunUO's hardest, and ordinary C++ around them.
#include <shardkeep/world/world.h>

#include <unordered_map>

#include "support/testing.h"

namespace shardkeep::test {
inline namespace shapes {
namespace {

struct AttributeSet {
  SHARDKEEP_PERSISTENT(AttributeSet, "AttributeSet");
  void Serialize(GenericWriter& w) const { w.Write(values); }
  std::map<int, int> values;
};

struct [[nodiscard]] Bonuses final {
  SHARDKEEP_PERSISTENT(Bonuses, "Bonuses");
  auto Serialize(GenericWriter& out) const noexcept(false) -> void {
    if (out.Flag(!magic.values.empty())) out.Write(magic);
    if (out.Flag(!elements.values.empty())) out.Write(elements);
  }
  AttributeSet magic;
  AttributeSet elements;
};

struct Glowing {
  virtual ~Glowing() = default;
  const char* not_saved = R"x(} void Serialize(GenericWriter& w) const { ")x";
};

class Weapon : public Glowing, public Item {
  SHARDKEEP_PERSISTENT(Weapon, "Weapon");

 public:
  Weapon() : numbers{}, motto{"none"} {}
  void Serialize(GenericWriter& w) const override;

  int numbers[28];
  Ref<Mobile> crafter;
  std::string motto;
  Bonuses bonuses;
};

void Weapon::Serialize(GenericWriter& w) const {
  Item::Serialize(w);
  constexpr int kUsual = 1'000;
  w.WriteUnless(numbers[0], kUsual);
  if (w.Flag(numbers[1] != 0)) w.Write(numbers[1]);
  w.WriteUnless(numbers[2], kUsual);
  if (w.Flag(numbers[3] != 0)) w.Write(numbers[3]);
  w.WriteUnless(numbers[4], kUsual);
  if (w.Flag(numbers[5] != 0)) w.Write(numbers[5]);
  w.WriteUnless(numbers[6], kUsual);
  if (w.Flag(numbers[7] != 0)) w.Write(numbers[7]);
  w.WriteUnless(numbers[8], kUsual);
  if (w.Flag(numbers[9] != 0)) w.Write(numbers[9]);
  w.WriteUnless(numbers[10], kUsual);
  if (w.Flag(numbers[11] != 0)) w.Write(numbers[11]);
  w.WriteUnless(numbers[12], kUsual);
  if (w.Flag(numbers[13] != 0)) w.Write(numbers[13]);
  w.WriteUnless(numbers[14], kUsual);
  if (w.Flag(numbers[15] != 0)) w.Write(numbers[15]);
  w.WriteUnless(numbers[16], kUsual);
  if (w.Flag(numbers[17] != 0)) w.Write(numbers[17]);
  w.WriteUnless(numbers[18], kUsual);
  if (w.Flag(numbers[19] != 0)) w.Write(numbers[19]);
  w.WriteUnless(numbers[20], kUsual);
  if (w.Flag(numbers[21] != 0)) w.Write(numbers[21]);
  w.WriteUnless(numbers[22], kUsual);
  if (w.Flag(numbers[23] != 0)) w.Write(numbers[23]);
  w.WriteUnless(numbers[24], kUsual);
  if (w.Flag(numbers[25] != 0)) w.Write(numbers[25]);
  w.WriteUnless(numbers[26], kUsual);
  if (w.Flag(numbers[27] != 0)) w.Write(numbers[27]);
  if (w.Flag(crafter.IsSet())) w.Write(crafter);
  w.WriteUnless(motto, "none");
  if (w.Flag(!bonuses.magic.values.empty())) w.Write(bonuses);
}

struct Hero : Mobile {
  SHARDKEEP_PERSISTENT(Hero, "Hero");

  struct Title {
    SHARDKEEP_PERSISTENT(Title, "Hero.Title");
    void Serialize(GenericWriter& w) const { w.Write(m_Text); }
    std::string m_Text;  // NOLINT(readability-identifier-naming): RunUO's own style.
  };

  void Serialize(GenericWriter& w) const override {
    Mobile::Serialize(w);
    for (const auto& recipe : w.Each(recipes)) {
      w.Write(recipe.first);
      w.Write(recipe.second);
    }
    w.Write(title);
    w.Write(in_guild);
    if (!in_guild) return;
    w.Write(guild.rank);
    if (guild.rank > 2.5) w.Write(guild.seat);
  }

  std::unordered_map<int, bool> recipes;
  std::optional<Title> title;
  bool in_guild = false;
  struct {
    float rank = 0;
    Point2D seat;
  } guild;
};

struct Entry {
  SHARDKEEP_PERSISTENT(Entry, "Entry");
  virtual ~Entry() = default;
};
struct Deed : Entry {
  SHARDKEEP_PERSISTENT(Deed, "Deed");
  void Serialize(GenericWriter& w) const { w.Write(issuer); }
  Ref<Mobile> issuer;
};

// A corpse, a spawner and a book in one.
struct Remains : Container {
  SHARDKEEP_PERSISTENT(Remains, "Remains");
  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(restore_table);
    w.Write(spawned);
    w.Write(entries);
  }
  std::unordered_map<Ref<Item>, std::optional<Point3D>> restore_table;
  std::vector<Ref<WorldObject>> spawned;
  std::vector<Owned<Entry>> entries;
};

TEST_CASE("the hardest shapes of class need no hand-written reader") {
  const TempDir dir;
  OpenOptions options;
  options.directory = dir / "data";
  {
    World world;
    {
      const auto hero = world.Create<Hero>();
      const auto weapon = world.Create<Weapon>();
      const auto remains = world.Create<Remains>();
      hero->recipes = {{7, true}, {3, false}};
      hero->title = Hero::Title{"the Bold"};
      hero->in_guild = true;
      hero->guild = {3, {4, 5}};
      weapon->numbers[0] = 1000;
      weapon->numbers[27] = 27;
      weapon->crafter = hero;
      weapon->bonuses.magic.values[2] = 15;
      remains->restore_table = {{weapon, Point3D{1, 2, 3}}, {remains, std::nullopt}};
      remains->spawned = {hero, weapon};
      auto deed = MakeOwned<Deed>();
      deed->issuer = hero;
      remains->entries.emplace_back(std::move(deed));
    }
    world.Open(options);
    REQUIRE(world.Close().Saved());
  }
  World world;
  world.Open(options);
  const Ref<Remains> remains = world.Find<Remains>(Serial{0x40000001});
  const Ref<Hero> hero = remains->spawned.at(0).As<Hero>();
  const Ref<Weapon> weapon = remains->spawned.at(1).As<Weapon>();
  CHECK(hero->recipes == std::unordered_map<int, bool>{{7, true}, {3, false}});
  CHECK(hero->guild.seat == Point2D{4, 5});
  CHECK_CONTAINS(ToJson(ToBytes(*hero)), R"("title":{"Text":"the Bold"})");
  CHECK(std::tuple(weapon->numbers[0], weapon->numbers[2], weapon->numbers[27], weapon->motto) ==
        std::tuple(1000, 0, 27, "none"));
  CHECK(weapon->bonuses.magic.values.at(2) == 15);
  CHECK(weapon->crafter == hero);
  CHECK(remains->restore_table.at(weapon) == Point3D{1, 2, 3});
  CHECK(remains->entries.at(0).As<Deed>()->issuer.Get() == hero.Get());
  CHECK_FALSE(FromBytes<Weapon>(ToBytes(*weapon)).crafter);
  CHECK(FromBytes<Weapon>(ToBytes(*weapon), world).crafter.Get() == hero.Get());
}

}  // namespace
}  // namespace shapes
}  // namespace shardkeep::test
