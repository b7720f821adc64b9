#include <random>

#include "mobiles.h"
#include "sample_game.h"

namespace sample {
namespace {

using shardkeep::Item;

class WorldGenerator {
 public:
  WorldGenerator(shardkeep::Shard& shard, std::uint64_t seed) : shard_(shard), random_(seed) {}

  void Run(std::uint32_t items, std::uint32_t mobiles) {
    shard_.EndTick(kAge);
    for (std::uint32_t i = 0; i < mobiles; ++i) monsters_.push_back(MakeMonster());
    for (const Ref<Monster>& monster : monsters_) monster.Edit()->SetTarget(Pick(monsters_));
    if (items == 0) {
      Treasury::Deposit(shard_, 0);
      return;
    }
    Treasury::Found(shard_);  // Its pile is one of the items.
    std::vector<Ref<Item>> made;
    for (std::uint32_t i = 1; i < items; ++i) made.push_back(MakeItem());
    // Containers go first, each into an earlier one, so that none can end up inside itself.
    for (const Ref<Item>& item : made) {
      if (!item.As<Bag>()) continue;
      Place(item);
      bags_.push_back(item);
    }
    for (const Ref<Item>& item : made) {
      if (!item.As<Bag>()) Place(item);
      item.Edit()->SetLastMoved(shard_.Now() - Age());
    }
  }

 private:
  static constexpr std::chrono::milliseconds kAge = std::chrono::days(12);
  static constexpr std::size_t kSkills = 58;

  // The standard fixes this generator's output but not its distributions', so none is used.
  int Below(std::uint64_t limit) { return static_cast<int>(random_() % limit); }
  std::chrono::milliseconds Age() { return std::chrono::milliseconds(Below(kAge.count())); }

  template <class T>
  T Pick(const std::vector<T>& from) {
    return from[random_() % from.size()];
  }

  std::string Name() {
    std::string name(16, ' ');
    for (char& letter : name) letter = static_cast<char>('a' + Below(26));
    return name;
  }

  void Scatter(shardkeep::WorldObject& object) {
    object.SetHue(Below(10) == 0 ? Below(3000) : 0);
    const auto map = static_cast<shardkeep::MapId>(Below(3));
    shard_.MoveTo(RefTo(object), map, {Below(6000), Below(4000), Below(20)});
  }

  Ref<Monster> MakeMonster() {
    constexpr shardkeep::WallTime kFirstDay =
        std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);
    const auto monster = shard_.Create<Monster>();
    monster->SetName(Name());
    monster->SetBody(Below(1000));
    Scatter(*monster);
    monster->GetStats() = {Below(200), Below(200), Below(200), Below(200), Below(200), Below(200)};
    monster->Skills().resize(kSkills);
    for (shardkeep::Skill& skill : monster->Skills())
      skill.value = static_cast<std::uint16_t>(Below(8) == 0 ? Below(1000) : 0);
    monster->SetCreated(kFirstDay + Age());
    monster->traits = {Below(200), Below(200), Below(200), Below(200), Below(200), Below(200)};
    return monster;
  }

  template <class T>
  Ref<Item> MakeItemOf() {
    const auto item = shard_.Create<T>();
    item->SetGraphic(Below(4000));
    if (item->IsStackable()) item->SetAmount(1 + Below(999));
    if (Below(10) == 0) item->SetName(Name());
    item->wear = {Below(100), Below(100), Below(1000)};
    Scatter(*item);
    return item;
  }

  Ref<Item> MakeItem() {
    const int kind = Below(20);
    if (kind == 0) return MakeItemOf<Gold>();
    return kind <= 2 ? MakeItemOf<Bag>() : MakeItemOf<Goods>();
  }

  bool Wear(Ref<Item> item, Ref<Monster> monster, shardkeep::LayerId layer) {
    if (monster->WornOn(layer)) return false;
    item.Edit()->SetLayer(layer);
    return shard_.Equip(item, monster) == shardkeep::Outcome::kDone;
  }

  void Place(Ref<Item> item) {
    if (Below(10) >= 7) return;
    if (item.As<Bag>() && with_backpack_ < monsters_.size()) {
      Wear(item, monsters_[with_backpack_++], shardkeep::kBackpackLayer);
      return;
    }
    const bool worn =
        !monsters_.empty() && random_() % (monsters_.size() + bags_.size()) < monsters_.size();
    if (worn) {
      const auto layer = static_cast<shardkeep::LayerId>(1 + Below(20));
      if (Wear(item, Pick(monsters_), layer)) return;
    }
    if (!bags_.empty()) static_cast<void>(shard_.PutIn(item, Pick(bags_), item->Location()));
  }

  shardkeep::Shard& shard_;
  std::mt19937_64 random_;
  std::vector<Ref<Monster>> monsters_;
  std::vector<Ref<Item>> bags_;
  std::size_t with_backpack_ = 0;
};

}  // namespace

void GenerateWorld(shardkeep::Shard& shard, const shardkeep::GenerateOptions& options) {
  WorldGenerator(shard, options.seed).Run(options.items, options.mobiles);
}

}  // namespace sample
