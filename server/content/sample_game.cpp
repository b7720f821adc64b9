#include "sample_game.h"

#include <cmath>

#include "mobiles.h"

namespace sample {
namespace {

using shardkeep::Mobile;
using shardkeep::Shard;

constexpr int kStartingPurse = 100;

// Its presence says that the town has been built.
class Town final : public shardkeep::Section {
  SHARDKEEP_PERSISTENT(Town, "Town");
};

Ref<Goods> MakeGoods(Shard& shard, const std::string& name, shardkeep::LayerId layer) {
  const auto goods = shard.Create<Goods>();
  goods->SetName(name);
  goods->SetLayer(layer);
  return goods;
}

void BuildTown(Shard& shard) {
  if (shard.FindSection("town")) return;
  shard.SectionAt<Town>("town");
  const auto chest = shard.Create<Bag>();
  chest->SetName("the town chest");
  chest->SetMovable(false);
  shard.MoveTo(chest, 0, Offset(kTownSquare, 1, 0));
  static_cast<void>(shard.PutIn(MakeGoods(shard, "a loaf", 0), chest));
  shard.MoveTo(MakeGoods(shard, "a hat", 6), 0, Offset(kTownSquare, 0, 1));
  const auto spawner = shard.Create<Spawner>();
  shard.MoveTo(spawner, 0, Offset(kTownSquare, 7, 0));
  spawner->SpawnAll();
}

// A saved world of this game has a town, or else a treasury with its gold.
void RefuseOtherGamesWorld(const Shard& shard) {
  bool is_ours = shard.Status().durable == shardkeep::SnapshotNumber{};
  const auto note = [&](const auto& /*object*/) { is_ours = true; };
  shard.ForEach<Town>(note);
  shard.ForEach<Treasury>(note);
  if (!is_ours) shard.ForEach<Gold>(note);
  if (!is_ours) {
    throw shardkeep::Error(
        "this program is the sample game, and that world is another game's\n  Nothing was changed. "
        "Use that game's own program, or look at the world with savedump.");
  }
}

// An account may also be attached to a mobile that has none.
void EnsureBackpack(Shard& shard, Ref<Mobile> character) {
  if (character->Backpack()) return;
  const auto backpack = shard.Create<Bag>();
  backpack->SetName("a backpack");
  backpack->SetLayer(shardkeep::kBackpackLayer);
  if (shard.Equip(backpack, character) != shardkeep::Outcome::kDone) shard.Delete(backpack);
}

Ref<Mobile> CreateCharacter(Shard& shard, const std::string& name) {
  BuildTown(shard);
  const auto player = shard.Create<Player>();
  player->SetName(name);
  // A crowd spreads out, so that each has a few neighbours and not hundreds.
  const std::size_t crowd = shard.OnlineCount() < 16 ? 0 : shard.OnlineCount();
  const auto radius = static_cast<int>(2 * std::sqrt(static_cast<double>(crowd)));
  const auto side = static_cast<std::uint32_t>(2 * radius + 1);
  shard.MoveTo(player, 0,
               Offset(kTownSquare, Roll(*player, side) - radius, Roll(*player, side, 1) - radius));
  EnsureBackpack(shard, player);
  Stow(shard, Treasury::Mint(shard, kStartingPurse), player);
  Stow(shard, MakeGoods(shard, "a dagger", 1), player);
  return player;
}

void OnLogin(Shard& shard, Ref<Mobile> character) {
  EnsureBackpack(shard, character);
  if (character->Map() == shardkeep::kOffWorld || character->Map() == shardkeep::kNoMap)
    shard.MoveTo(character, 0, kTownSquare);
}

// Each player's surroundings are looked at about once in twenty ticks.
void WakeMonsters(Shard& shard) {
  for (const Ref<Mobile>& character : shard.OnlineCharacters()) {
    if (Roll(*character, 20) != 0) continue;
    for (const Ref<shardkeep::WorldObject>& other :
         shard.Near(character->Map(), character->Location(), kSight)) {
      const Ref<Monster> monster = other.As<Monster>();
      if (monster && !monster->IsDormant() && !monster->IsAwake()) monster.Edit()->Wake();
    }
  }
}

// What an admin puts into the world comes out of the treasury, and the reverse.
void SettleGold(Shard& shard, const shardkeep::Entity& entity, int sign) {
  const auto* const gold = shardkeep::As<Gold>(&entity);
  if (gold == nullptr) return;
  if (Treasury::Owns(*gold))
    throw shardkeep::CommandError(
        "that is the treasury's own pile, which only the game may change");
  Treasury::Deposit(shard, std::int64_t{sign} * gold->Amount());
}

void CheckDeparture(Shard& /*shard*/, shardkeep::Departure& departure) {
  const Ref<Gold> gold = departure.root.As<Gold>();
  if (gold && Treasury::Owns(*gold)) throw shardkeep::CommandError("the treasury stays here");
}

void Welcome(Shard& shard, const shardkeep::Arrival& arrival) {
  if (arrival.kind != shardkeep::Arrival::Kind::kReturned)
    shard.MoveTo(arrival.root, 0, kTownSquare);
}

void PortRunuoClasses(shardkeep::Game& game) {
  game.PortRunuoClass<Gold>("Server.Items.Gold", [](Gold& gold, shardkeep::runuo::Reader& in) {
    in.ReadIntBetween(0, 0, "Gold's version");
    gold.SetStackable(true);
  });
  for (const char* name : {"Backpack", "Bag", "Pouch", "WoodenBox", "WoodenChest", "MetalChest",
                           "MetalBox", "Basket", "Barrel"}) {
    game.PortRunuoClass<Bag>(std::string("Server.Items.") + name, [](Bag& /*bag*/,
                                                                     shardkeep::runuo::Reader& in) {
      in.ReadIntBetween(2, 3, "Container's version");
      in.ReadBytes(
          in.Rest().size());  // Capacity, locks and traps, which this game lacks. They stay saved.
    });
  }
}

}  // namespace

shardkeep::Game MakeGame() {
  shardkeep::Game game;
  game.set_up = [](Shard& shard) {
    const bool is_new = shard.Count(shardkeep::EntityKind::kSection) +
                            shard.Count(shardkeep::EntityKind::kItem) +
                            shard.Count(shardkeep::EntityKind::kMobile) ==
                        0;
    RefuseOtherGamesWorld(shard);
    Treasury::Found(shard);
    if (is_new) BuildTown(shard);
    // The treasury's piles count too, so only travel mints or burns any.
    shard.Conserve<Gold>("gold", [](const Gold& gold) { return gold.Amount(); });
  };
  game.create_character = CreateCharacter;
  game.on_login = OnLogin;
  game.before_admin_edit = [](Shard& shard, const shardkeep::Entity& entity) {
    SettleGold(shard, entity, 1);
  };
  game.after_admin_edit = [](Shard& shard, const shardkeep::Entity& entity) {
    SettleGold(shard, entity, -1);
  };
  game.on_departure = CheckDeparture;
  game.on_arrival = Welcome;
  game.generate = [](Shard& shard, const shardkeep::GenerateOptions& options) {
    if (options.lifelike) return GenerateRealm(shard, options);
    GenerateWorld(shard, options);
  };
  game.make_bot = MakeBot;
  game.AddSystem(WakeMonsters, {.name = "wake monsters"});
  AddCommands(game);
  PortRunuoClasses(game);
  return game;
}

}  // namespace sample
