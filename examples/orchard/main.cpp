// A whole server: this file adds the rules, and the library brings the rest.
#include <shardkeep/server/game.h>

#include "orchard.h"

namespace {

using shardkeep::Ref;

constexpr shardkeep::Point3D kMeadow{100, 100, 0};

// Runs at every start, so it makes only what is missing.
void PlantTree(shardkeep::Shard& shard) {
  const Ref<Orchard> orchard = shard.SectionAt<Orchard>("orchard");
  if (orchard->tree) return;
  const Ref<AppleTree> tree = shard.Create<AppleTree>();
  shard.MoveTo(tree, 0, kMeadow);
  orchard.Edit()->tree = tree;
}

Ref<shardkeep::Mobile> CreateFarmer(shardkeep::Shard& shard, const std::string& account) {
  const auto farmer = shard.Create<Farmer>();
  farmer->SetName(account);
  shard.MoveTo(farmer, 0, kMeadow);
  return farmer;
}

// A command is a transaction: its three edits happen, and are saved, together or not at all.
std::string Pick(shardkeep::Command& command) {
  const Ref<Orchard> orchard = command.shard.FindSection<Orchard>("orchard");
  const Ref<Farmer> farmer = command.character.As<Farmer>();
  if (!farmer) throw shardkeep::CommandError("only a farmer can pick apples");
  if (!orchard->tree || orchard->tree->Apples() == 0)
    throw shardkeep::CommandError("there are no apples left");
  orchard->tree.Edit()->Pick(farmer);
  farmer.Edit()->TakeApple();
  ++orchard.Edit()->harvest;
  return "you have " + std::to_string(farmer->Apples()) + " of the " +
         std::to_string(orchard->harvest) + " apples ever picked";
}

}  // namespace

int main(int argc, char** argv) {
  shardkeep::Game game;
  game.name = "orchard";
  game.version = "1.0";
  game.set_up = PlantTree;
  game.create_character = CreateFarmer;
  game.AddCommand("pick", "", Pick);
  return shardkeep::Main(argc, argv, game);
}
