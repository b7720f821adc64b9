// The sample game with a wand for every twenty items. Each build has its own wand.h.
#include "sample_game.h"
#include "wand.h"

int main(int argc, char** argv) {
  shardkeep::Game game = sample::MakeGame();
  game.AddCommand("conjure", "", [](shardkeep::Command& command) {
    for (auto left = command.shard.Count(shardkeep::EntityKind::kItem) / 20; left > 0; --left)
      command.shard.Create<Wand>();
    return "";
  });
  return shardkeep::Main(argc, argv, game);
}
