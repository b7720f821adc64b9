#include "arena.h"

#include <shardkeep/host/replies.h>

namespace arena {
namespace {

using shardkeep::CommandError;
using shardkeep::Outcome;

void Require(Outcome outcome) {
  if (outcome != Outcome::kDone) throw CommandError(std::string(ToString(outcome)));
}

std::uint32_t CountIn(Ref<shardkeep::Item> container) {
  return static_cast<std::uint32_t>(container->Children().size());
}

}  // namespace

void Arena::SetUp() {
  world_.Conserve<Hero>("gold", [](const Hero& hero) { return hero.gold; });
  by_name_ = {
      world_, {.name = "name", .unique = true}, [](const Hero& hero) { return hero.Name(); }};
  by_fame_ = {world_, {.name = "fame"}, [](const Hero& hero) { return hero.fame; }};
}

void Arena::Mint(Ref<Hero> hero, std::int64_t gold) {
  hero.Edit()->gold += gold;
  world_.Mint("gold", gold);
}

Ref<Hero> Arena::Join(const std::string& name) {
  constexpr std::int64_t kStartingGold = 100;
  if (name.empty()) throw CommandError("a hero needs a name");
  if (const Ref<Hero> known = by_name_.Find(name)) return known;
  const Ref<Hero> hero = world_.Create<Hero>();
  const Ref<shardkeep::Item> pack = world_.Create<shardkeep::Container>();
  hero.Edit()->SetName(name);
  pack.Edit()->SetLayer(shardkeep::kBackpackLayer);
  Require(world_.Equip(pack, hero));
  world_.MoveTo(hero, 0, {});
  Mint(hero, kStartingGold);
  return hero;
}

std::uint32_t Arena::BuyPotion(Ref<Hero> hero) {
  Require(world_.PutIn(world_.Create<Potion>(), hero->Backpack()));
  hero.Edit()->gold -= potion_price;
  world_.Burn("gold", potion_price);
  if (hero->gold < 0) throw CommandError("you cannot afford that");  // It undoes all of the above.
  return CountIn(hero->Backpack());
}

std::uint32_t Arena::EnterVault(Ref<Hero> hero) {
  constexpr int kPotionsInAVault = 3;
  world_.Delete(hero->vault);
  hero.Edit()->vault = world_.CreateUnsaved<shardkeep::Container>();
  for (int i = 0; i < kPotionsInAVault; ++i)
    Require(world_.PutIn(world_.CreateUnsaved<Potion>(), hero->vault));
  return CountIn(hero->vault);
}

std::uint32_t Arena::LootVault(Ref<Hero> hero) {
  if (!hero->vault) throw CommandError("you are in no vault");
  Require(world_.MoveContents(hero->vault, hero->Backpack()));  // The loot is saved from now on.
  world_.Delete(hero->vault);
  return ++hero.Edit()->fame;
}

void Arena::Grant(const std::string& name, std::int64_t gold) {
  const Ref<Hero> hero = by_name_.Find(name);
  if (!hero) throw CommandError("there is no hero named " + name);
  Mint(hero, gold);
}

Ref<Hero> Arena::Champion() const {
  const std::vector<Ref<Hero>> best = by_fame_.Highest(1);
  return best.empty() ? nullptr : best.front();
}

}  // namespace arena
