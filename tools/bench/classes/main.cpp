// Compares the reference world with a lifelike one of as many objects, and of 1,000 classes.
#include <cmath>

#include "bench.h"
#include "classes/bases.h"
#include "items.h"

int lifelike::Below(int limit) {
  static std::mt19937_64 random(1);
  return static_cast<int>(random() % static_cast<std::uint64_t>(limit));
}

namespace shardkeep::bench {
namespace {

using lifelike::Below;
using lifelike::OneIn;

// Things are made in groups, as play makes them: a creature with its gear, a chest with what it
// holds, a wall. They cluster around towns.
class LifelikeWorld {
 public:
  LifelikeWorld(Shard& shard, const GenerateOptions& size) : shard_(shard) {
    for (std::uint32_t made = 1; made <= size.mobiles; ++made) {
      shard.EndTick(std::chrono::milliseconds(Below(40'000)));
      MakeCreature();
      while (shard.Count(EntityKind::kItem) * size.mobiles < std::uint64_t{made} * size.items)
        OneIn(3) ? MakeChest() : MakeRow();
    }
  }

 private:
  // The last digit of a class's number gives its base: see CMakeLists.txt.
  struct Digits {
    int first;
    int count;
  };
  static constexpr Digits kFixtures{0, 3};
  static constexpr Digits kCarried{3, 5};
  static constexpr Digits kWorn{5, 3};
  static constexpr Digits kChests{8, 1};
  static constexpr Digits kCreatures{9, 1};

  // A few classes are common, and most are rare.
  static std::string AnyClass(Digits digits) {
    const int rank = static_cast<int>(std::pow(101.0, Below(1000) / 1000.0)) - 1;
    return "Kind" + std::to_string(10 * rank + digits.first + Below(digits.count));
  }
  Ref<Item> MakeItem(const std::string& type) { return shard_.CreateByName(type).As<Item>(); }

  static Point3D AnyPlace() {
    const int town = Below(40);
    const int reach = OneIn(4) ? 1000 : 120;
    return {town * 1543 % 5000 + Below(reach), town * 977 % 3000 + Below(reach), 5 * Below(3)};
  }

  void Fill(Ref<Item> holder, int count) {
    for (; count > 0; --count) {
      const Ref<Item> item = MakeItem(OneIn(8) ? "Gold" : AnyClass(kCarried));
      if (item.As<sample::Gold>()) item.Edit()->SetAmount(1 + Below(999));
      if (OneIn(100)) item.Edit()->SetName("an heirloom of house " + std::to_string(Below(300)));
      static_cast<void>(shard_.PutIn(item, holder, {40 + Below(100), 60 + Below(80), 0}));
    }
  }

  void MakeCreature() {
    const auto creature = shard_.CreateByName(AnyClass(kCreatures)).As<lifelike::Creature>();
    const Point3D home = AnyPlace();
    creature.Edit()->SetHome(home);
    creature.Edit()->SetName("a creature of tribe " + std::to_string(creature->Body() % 100));
    shard_.MoveTo(creature, static_cast<MapId>(Below(2)), {home.x + Below(9), home.y, home.z});
    const auto wear = [&](Digits digits, int layer) {
      const Ref<Item> item = MakeItem(AnyClass(digits));
      item.Edit()->SetLayer(static_cast<LayerId>(layer));
      static_cast<void>(shard_.Equip(item, creature));
      return item;
    };
    for (int layer = Below(6); layer > 0; --layer) wear(kWorn, layer);
    Fill(wear(kChests, kBackpackLayer), Below(8));
  }

  void MakeChest() {
    const Ref<Item> chest = MakeItem(AnyClass(kChests));
    shard_.MoveTo(chest, static_cast<MapId>(Below(2)), AnyPlace());
    Fill(chest, Below(OneIn(10) ? 125 : 12));
  }

  void MakeRow() {
    const std::string type = AnyClass(kFixtures);
    const auto map = static_cast<MapId>(Below(2));
    Point3D place = AnyPlace();
    for (int left = 1 + Below(8); left > 0; --left, ++place.x)
      shard_.MoveTo(MakeItem(type), map, place);
  }

  Shard& shard_;
};

int Main(int argc, char** argv) {
  Output output;
  detail::CommandLine app("shardkeep-bench-classes",
                          "Compares the reference world with a lifelike one of 1,000 classes.",
                          "shardkeep-bench-classes " SHARDKEEP_VERSION);
  output.AddOptionsTo(app);
  if (const std::optional<int> status = app.Parse(argc, argv)) return *status;
  output.Print([](const std::string& work) {
    const GenerateOptions size{1'000'000, 50'000, 1};
    Results results;
    results.sizes.emplace_back("base_bytes", GenerateInto(work + "/world", size));
    const auto generate = [&](Shard& shard) { const LifelikeWorld made(shard, size); };
    CompareWorlds(work, {"lifelike", "_lifelike_over_reference", 1, generate}, results);
    return results;
  });
  return 0;
}

}  // namespace
}  // namespace shardkeep::bench

int main(int argc, char** argv) {
  return shardkeep::bench::RunMain(shardkeep::bench::Main, argc, argv);
}
