// The seeded test of undo, with random scripts among its steps.
#include <shardkeep/lua/scripts.h>

#include "world/transactions/undo_at_every_step.h"

namespace shardkeep::test {
namespace {

using detail::Concat;

// step() fails when the fuse blows, in one of the ways that a script can. try() passes over what
// the world refuses, and checks that the pcall has undone it.
constexpr std::string_view kLibrary = R"(
function step(way)
  if way == 0 then game.burn() end
  if not game.blows() then return end
  if way == 1 then error("blown") end
  if way == 2 then return blown.field end
  if way == 3 then shard.refuse("blown") end
  shard.all("blown")
end
function any(class, number)
  local all = shard.all(class)
  return all[number % math.max(#all, 1) + 1]
end
function try(body)
  game.remember()
  local has_worked, cause = pcall(body)
  if not has_worked and cause:find("blown") then error(cause) end
  game.forget(has_worked)
end
shard.timer("ring", function(owner)
  owner.props.rings = (owner.props.rings or 0) + 1
  game.burn()
end)
)";

// Each # becomes a random number.
constexpr std::array kStatements = {
    "game.made(shard.create('Gadget'))",
    "local c = shard.create('Coin'); game.made(c); c.amount = # + 1; STEP shard.mint('coins', "
    "c.amount)",
    "shard.delete(any('Item', #))",
    "shard.move_to(any('WorldObject', #), 0, { #, # })",
    "shard.put_in(any('Item', #), any('Gadget', #))",
    "shard.equip(any('Item', #), any('Mobile', #))",
    "game.made(shard.split(any('Coin', #), 1))",
    "shard.merge(any('Coin', #), any('Coin', #))",
    "any('Mobile', #).location = { #, #, 0 }",
    "shard.start_timer(any('Gadget', #), 'ring', '100ms')",
    "shard.stop_timer(any('Gadget', #), 'ring')",
    "shard.tell(any('Mobile', #), 'hello')",
    "local g = any('Gadget', #); g.hue = #; STEP g.name = 'n#'; STEP g.weight = # / 3",
    "local g = any('Gadget', #); g.by_name.a = { # }; STEP table.insert(g.by_name.a, #); STEP "
    "g.by_name.b = nil",
    "local g = any('Gadget', #); g.friends = { any('Item', #) }; STEP g.socket.gem = 'g#'; STEP "
    "g.maybe = nil",
    "local p = any('GameObject', #).props; p['k#'] = any('Item', #); STEP p['k#'] = nil",
    "local p, t = any('Gadget', #).props, { n = # }; p.t = t; STEP t.list = { t.n }; STEP "
    "table.insert(t.list, 1, {})",
    "local p = shard.section('lua/' .. # % 3).props; for i = 1, # do p['s' .. i] = # end STEP "
    "p['s#'] = nil",
    "any('Gadget', #).props.long = ('x'):rep(# * 20)",
    "any('Gadget', #).props.copy = any('Gadget', #).props.t",
    "any('Gadget', #).hue = #; STEP error('on purpose')"};

class RandomScripts {
 public:
  RandomScripts(KeyedWorld& world, detail::LayoutTable& layouts, Player& player)
      : scripts_(world, {.tell = [](Ref<Mobile>, const std::string&) { CHECK(Fuse::left != 0); }}) {
    scripts_.AddFunction("burn", [] { Fuse::Burn(); });
    scripts_.AddFunction("blows", [] {
      if (Fuse::left <= 0) return false;
      return --Fuse::left == 0;
    });
    scripts_.AddFunction("made", [&](Ref<Entity> object) {
      if (object.Id().generation > newest_) player.created.push_back(object);
    });
    scripts_.AddFunction("remember", [&] { before_.emplace(world, layouts); });
    scripts_.AddFunction("forget", [&](bool has_worked) {
      ++(has_worked ? worked : refused);
      if (!has_worked) REQUIRE((Picture(world, layouts) == before_));
    });
    WriteFile(dir_ / "library.lua", kLibrary);
    scripts_.Load(dir_ / "", {.time = std::chrono::minutes(1)});
    player.extra_step = [&](std::mt19937& random) {
      newest_ = 0;
      world.ForEach([&](const Entity& one) { newest_ = std::max(newest_, one.Id().generation); });
      Run(random);
    };
  }

  int worked = 0;
  int refused = 0;
  int failed = 0;

 private:
  void Run(std::mt19937& random) {
    std::string source;
    for (int statement = 0; statement < 3; ++statement)
      source += Concat("try(function() ", kStatements[random() % kStatements.size()],
                       " STEP end) STEP\n");
    for (std::size_t at = 0; (at = source.find("STEP")) != std::string::npos;)
      source.replace(at, 4, Concat("step(", random() % 5, ");"));
    for (std::size_t at = 0; (at = source.find('#')) != std::string::npos;)
      source.replace(at, 1, Concat(random() % 60));
    try {
      static_cast<detail::ScriptRunner&>(scripts_).RunOnce("random.lua", source);
    } catch (const Error& error) {
      REQUIRE_MESSAGE(std::string_view(error.what()).find("blown") != std::string_view::npos,
                      error.what(), source);
      ++failed;
      throw Blown();
    }
  }

  TempDir dir_;
  Scripts scripts_;
  std::optional<Picture> before_;
  std::uint32_t newest_ = 0;
};

TEST_CASE("a random script that fails at any step leaves the world and its saves as before") {
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(1, 15)); ++seed) {
    CAPTURE(seed);
    UndoTrial trial(seed);
    const RandomScripts scripts(trial.world, trial.layouts, trial.player);
    trial.Run();
    CHECK(scripts.failed > 1000);
    CHECK(scripts.worked > 2 * scripts.refused);
    CHECK(scripts.refused > 100);
  }
}

}  // namespace
}  // namespace shardkeep::test
