// An example game, built three times. Each build has its own wand.h.
#include <shardkeep/server/game.h>

#include "wand.h"

int main(int argc, char** argv) {
  shardkeep::Game game;
  game.AddCommand("trip", "WHEN", [](shardkeep::Command& command) -> std::string {
    if (command.text == "after") command.character.Edit()->SetHue(1);
    throw std::logic_error("a bug");
  });
  game.AddCommand("dye", "THING HUE", [](shardkeep::Command& command) {
    const auto thing = command.Object<shardkeep::Item>(0);
    const int hue = command.Number(1, 0, 99);
    if (!thing) throw shardkeep::CommandError("there is no such thing");
    thing.Edit()->SetHue(hue);
    return ToString(thing);
  });
  if (const char* const extra = std::getenv("EXTRA_COMMAND")) game.AddCommand(extra, "", nullptr);
  return shardkeep::Main(argc, argv, game);
}
