// An example game, built three times. Each build has its own wand.h.
#include <shardkeep/server/game.h>

#include "wand.h"

int main(int argc, char** argv) {
  shardkeep::Game game;
  game.AddCommand("trip", "WHEN", [](shardkeep::Command& command) -> std::string {
    if (command.text == "after") command.character.Edit()->SetHue(1);
    throw std::logic_error("a bug");
  });
  return shardkeep::Main(argc, argv, game);
}
