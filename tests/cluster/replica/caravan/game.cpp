// A game with a closed economy: each world begins with its traders, and play makes no gold. A relic
// with gold in it can be cashed, which uses it up. Any other can be smashed.
#include <shardkeep/server/game.h>

#include "relic.h"

namespace {

using shardkeep::Command;
using shardkeep::CommandError;
using shardkeep::Item;
using shardkeep::Mobile;
using shardkeep::Ref;
using shardkeep::Shard;

struct Coin : Item {
  SHARDKEEP_PERSISTENT(Coin, "Coin");
};

void Stow(Shard& shard, Ref<Item> item, Ref<Mobile> owner) {
  if (shard.PutIn(item, owner->Backpack()) != shardkeep::Outcome::kDone)
    throw CommandError("it will not go in");
}

void AddCoins(Shard& shard, std::int64_t amount, Ref<Mobile> owner) {
  const auto coins = shard.Create<Coin>();
  coins->SetStackable(true);
  coins->SetAmount(static_cast<std::int32_t>(amount));
  Stow(shard, coins, owner);
}

Ref<Mobile> CreateTrader(Shard& shard, const std::string& name) {
  const auto trader = shard.Create<Mobile>();
  const auto backpack = shard.Create<shardkeep::Container>();
  trader->SetName(name);
  backpack->SetLayer(shardkeep::kBackpackLayer);
  static_cast<void>(shard.Equip(backpack, trader));
  shard.MoveTo(trader, 0, {});
  AddCoins(shard, 100, trader);
  for (const int gold : {0, 20, 30}) {
    const auto relic = shard.Create<Relic>();
    relic->SetName(name + std::to_string(gold));
    relic->gold = gold;
    Stow(shard, relic, trader);
  }
  shard.Mint("gold", 150);
  return trader;
}

// The player's thing of that number, counting round.
Ref<Item> ThingOf(const Command& command) {
  const auto& things = command.character->Backpack()->Children();
  if (things.empty()) throw CommandError("you have nothing");
  return things[static_cast<std::size_t>(command.Number(0, 0, 999)) % things.size()];
}

std::string Give(Command& command) {
  const Ref<Mobile> other = command.Object<Mobile>(1);
  if (!other) throw CommandError("there is nobody of that ID");
  const Ref<Item> thing = ThingOf(command);
  const Ref<Item> part = command.shard.Split(thing, 7);
  Stow(command.shard, part ? part : thing, other);
  return "";
}

std::string UseUp(Command& command) {
  const Ref<Item> thing = ThingOf(command);
  if (const Ref<Relic> relic = thing.As<Relic>()) {
    if (relic->gold > 0) AddCoins(command.shard, relic->gold, command.character);
    command.shard.Delete(relic);
    return "";
  }
  for (const Ref<Item>& other : command.character->Backpack()->Children()) {
    if (command.shard.Merge(thing, other) == shardkeep::Outcome::kDone) return "";
  }
  throw CommandError("you have no other coins");
}

}  // namespace

int main(int argc, char** argv) {
  shardkeep::Game game;
  game.set_up = [](Shard& shard) {
    shard.Conserve<Coin>("gold", [](const Coin& coins) { return coins.Amount(); });
    shard.Conserve<Relic>("gold", [](const Relic& relic) { return relic.gold; });
  };
  game.create_character = CreateTrader;
  game.AddCommand("give", "THING WHOM", Give);
  game.AddCommand("use", "THING", UseUp);
  return shardkeep::Main(argc, argv, game);
}
