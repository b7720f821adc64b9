// A world with scripts, in the test's own process.
#pragma once

#include <shardkeep/lua/scripts.h>

#include "support/testing.h"

namespace shardkeep::test {

struct Stage {
  explicit Stage(lua_State* state = nullptr)
      : scripts(world, {.state = state,
                        .tell = [this](Ref<Mobile>, const std::string& text) { told += text; }}) {
    const Ref<Item> pack = world.Create<Container>();
    pack.Edit()->SetLayer(kBackpackLayer);
    REQUIRE(world.Equip(pack, ann) == Outcome::kDone);
  }

  void Load(const std::string& source,
            const ScriptLimits& limits = {.time = std::chrono::minutes(1)}) {
    WriteFile(dir / "scripts/game.lua", source);
    scripts.Load(dir / "scripts", limits);
  }

  std::string Ask(std::string_view command) { return scripts.RunCommand(command, ann).text; }

  // The body starts on the first line, and has `player`.
  std::string Run(const std::string& body,
                  const ScriptLimits& limits = {.time = std::chrono::minutes(1)}) {
    Load("shard.command('go', '', function(player) " + body + "\nend)", limits);
    return Ask("go");
  }

  [[nodiscard]] std::string Props() const { return ToString(ann->Props()); }

  TempDir dir;
  World world;
  std::string told;
  Scripts scripts;
  Ref<Mobile> ann = world.Create<Mobile>();
};

}  // namespace shardkeep::test
