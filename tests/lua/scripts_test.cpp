// What scripts can do with the world.
#include <shardkeep/persist/index.h>

#include <lua.hpp>

#include "history/ledger_world.h"
#include "lua/stage.h"

namespace shardkeep::test {

struct Lockbox : Container {
  SHARDKEEP_PERSISTENT(Lockbox, "Lockbox");
  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(keys);
    w.Write(tumblers);
    w.WriteSecret(combination);
  }
  std::vector<Ref<Item>> keys;
  std::map<int, int> tumblers;
  std::string combination = "1234";
};

namespace {

using namespace std::chrono_literals;

TEST_CASE_FIXTURE(Stage, "a script's error names its file and line, and undoes all that it did") {
  Load(R"(shard.command("pray", "", function(player)
    player.props.prayers = (player.props.prayers or 0) + 1
    shard.tell(player, "amen ")
    if player.props.prayers > 3 then error("enough") end
    return "prayed " .. player.props.prayers
  end))");
  for (const char* const reply : {"prayed 1", "prayed 2", "prayed 3"}) CHECK(Ask("PRAY") == reply);
  CHECK(ErrorOf([&] { Ask("pray"); }) == "game.lua:4: enough");
  CHECK((Props() == R"({"prayers": 3})" && told == "amen amen amen "));

  for (const char* const slip :
       {"assert(false, 'no')", "error({})", "error('no', 0)", "local x = player.props.a.b",
        "player.hue = 'red'", "return shard.create('Sord')", "return ('x'):find('[')",
        "shard.put_in(player, player)", "table.insert(nil, 1)",
        "local function f() return f() + 1 end f()"}) {
    CAPTURE(slip);
    CHECK(
        ErrorOf([&] { Run(std::string("player.hue = 5\n") + slip); }).starts_with("game.lua:2: "));
    CHECK(ann->Hue() == 0);
  }
  CHECK_THROWS_WITH_AS(Run("player.hue = 5; shard.refuse('not now')"), "not now", CommandError);
  CHECK_ERROR(Run("player.hue = 5; return false"),
              "game.lua:1: this function has returned a boolean");
  CHECK(ann->Hue() == 0);
}

TEST_CASE_FIXTURE(Stage, "pcall undoes what it catches, and keeps the rest") {
  CHECK(Run(R"(player.props.before = 1
    local quest = {}
    local ok, cause = pcall(function() player.props.quest = quest; player.hue = 9; shard.refuse("no") end)
    assert(not pcall(function() quest.kills = 1 end))
    assert(select(2, pcall(error, { code = 7 })).code == 7)
    return tostring(ok) .. " " .. cause .. " " .. player.hue)") == "false no 0");
  CHECK(Props() == R"({"before": 1})");
}

TEST_CASE_FIXTURE(Stage, "tables in props behave as Lua's own do, and every change is saved") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"local q = p.q or {}; p.q = q; q.n = 1; q.t = {}; q.t.m = 2",
       R"({"q": {"n": 1, "t": {"m": 2}}})"},
      {"local inner = {}; p.q = { inner }; inner.n = 1", R"({"q": [{"n": 1}]})"},
      {"p.a, p.b = { 1 }, { 2 }; p.a, p.b = p.b, p.a", R"({"b": [1], "a": [2]})"},
      {"p.l = {}; table.insert(p.l, 'b'); table.insert(p.l, 1, 'a'); p.l[#p.l + 1] = 'c'",
       R"({"l": ["a", "b", "c"]})"},
      {"p.l = { { n = 1 }, { n = 2 } }; local last = p.l[2]; p.gone = table.remove(p.l, 1).n; "
       "last.n = 5",
       R"({"l": [{"n": 5}], "gone": 1})"},
      {"p.l = { { n = 3 }, { n = 1 }, { n = 2 } }; table.sort(p.l, function(a, b) return a.n < b.n "
       "end); p.l[1].n = 0",
       R"({"l": [{"n": 0}, {"n": 2}, {"n": 3}]})"},
      {"p.now = { n = 1 }; local q = p.now; p.done = { q }; p.now = nil; q.paid = true",
       R"({"done": [{"n": 1, "paid": true}]})"},
      {"p.a = { n = 1 }; p.a = { inner = p.a }; p.a.self = p.a",
       R"({"a": {"inner": {"n": 1}, "self": {"inner": {"n": 1}}}})"},
      {"p.a = { n = 1 }; p.b = p.a; p.a.n = 2", R"({"a": {"n": 2}, "b": {"n": 1}})"},
      {"p.m = { a = 1, b = 2, c = 3 }; for k, v in pairs(p.m) do p.m[k] = v ~= 2 and v * 10 or nil "
       "end",
       R"({"m": {"a": 10, "c": 30}})"},
      {"p.e = {}; p.f = { x = 1 }; p.r = { next(p.e) == nil, next(p.f), p.f == p.f, type(p.f) }; "
       "p.e, p.f = nil",
       R"({"r": [true, "x", true, "table"]})"},
      {"local t = { a = 1, b = 2, c = 3 }; for k, v in pairs(t) do t[k] = v * 10; p.t = t end",
       R"({"t": {"a": 10, "b": 20, "c": 30}})"},
      {"p.l = { { n = 1 }, { n = 2 } }; local kept = p.l[2]; p.l = { kept }; kept.n = 5",
       R"({"l": [{"n": 5}]})"},
      {"local c = shard.create('Item'); c.props.loot = { n = 5 }; local loot = c.props.loot; "
       "p.loot = loot;"
       "shard.delete(c); loot.n = p.loot.n + loot.n",
       R"({"loot": {"n": 10}})"},
      {"p.a = { n = 1 }; local best = p.a; p.best = best; p.sum = p.best.n + best.n",
       R"({"a": {"n": 1}, "best": {"n": 1}, "sum": 2})"},
      {"for _ = 1, 6 do shard.put_in(shard.create('Item'), player) end;"
       "for _, item in ipairs(player.backpack.children) do shard.delete(item) end; p.left = "
       "#player.backpack.children",
       R"({"left": 0})"},
      {"p.half = 10 / 2; p.id = #('' .. player) > 0", R"({"half": 5.0, "id": true})"},
      {"p.i = math.maxinteger - 1; p.i = p.i + 1; p.f = 2^53; p.t = math.type(p.i) .. "
       "math.type(p.f); p.f = nil",
       R"({"i": 9223372036854775807, "t": "integerfloat"})"}};
  for (const auto& [body, props] : cases) {
    CAPTURE(body);
    ann.Edit()->Props() = nullptr;
    Run("local p = player.props; " + body);
    CHECK(Props() == props);
  }
}

TEST_CASE_FIXTURE(Stage, "what cannot be saved is an error that says where state belongs") {
  const std::vector<std::pair<std::string, std::string>> slips = {
      {"player.props.f = print", "a function cannot be saved"},
      {"player.props.t = { on_done = function() end }", "a function cannot be saved"},
      {"player.props.t = setmetatable({}, {})", "a table with a metatable"},
      {"player.props.t = { [1001] = true }", "write tostring(key)"},
      {"player.props.t = { 1, nil, 3 }", "no gaps"},
      {"player.props.t = { a = 1 }; player.props.t[player] = 1", "write tostring(key)"},
      {"player.props.t = { 1, 2 }; player.props.t[1] = nil", "use table.remove"},
      {"local t = {}; t.t = t; player.props.t = t", "one holds itself"},
      {"local t = {}; player.props.a = t; player.props.b = t; t.n = 1", "stored in two places"},
      {"local p = player.props; p.q = { n = 1 }; local q = p.q; p.last = q; p.q.n = 2; return q.n",
       "stored in two places"},
      {"local at = player.location; at.x = at.x + 5", "a location cannot be changed in part"},
      {"table.remove(player.children)", "the world keeps this list in step"},
      {"cache.__n = 2", "made while scripts loaded"},
      {"shard.section('restored/x')", "the server's own"},
      {"player.prayers = 1", "belongs in props.prayers"},
      {"total = 1", "the global total is assigned after loading, and it would not be saved"},
      {"LIMIT = 1", "the global LIMIT is assigned"},
      {"_G.total = 1", "the global total is assigned"},
      {"cache.ann = 1", "made while scripts loaded"},
      {"cache.deep.list[1] = 2", "made while scripts loaded"},
      {"table.insert(cache.deep.list, 2)", "made while scripts loaded"},
      {"string.upper = nil", "made while scripts loaded"},
      {"tally:add()", "made while scripts loaded"},
      {"count = count + 1", "the local count, from outside this function"},
      {"(function() count = 5 end)()", "the local count"},
      {"bump()", "the local count"},
      {"shard.command('late', '', print)", "for the top of a file"}};
  for (const auto& [slip, error] : slips) {
    CAPTURE(slip);
    Load(R"(LIMIT = 3
      local cache, count = { deep = { list = { 1 } } }, 0
      function bump() count = count + 1 end
      bump()
      local Tally = {}
      Tally.__index = Tally
      function Tally:add() self.n = self.n + 1 end
      function Tally:get() return self.n end
      local tally = setmetatable({ n = 4 }, Tally)
      local Shape = { sides = 3 }
      function Shape:new() self.__index = self; return setmetatable({}, self) end
      shard.command("look", "", function(player)
        assert(Shape:new().sides == 3)
        player.props.copy = cache.deep
        player.props.copy.list[1] = 9
        return count .. tally:get() .. #cache.deep.list .. cache.deep.list[1] .. next(cache) .. LIMIT
      end)
      shard.command("go", "", function(player) player.hue = 1; )" +
         slip + " end)");
    CHECK_ERROR(Ask("go"), error);
    CHECK_ERROR(Ask("go"), "game.lua:");
    CHECK((ann->Hue() == 0 && Ask("look") == "1411deep3"));
  }
  CHECK_ERROR(Load("shard.section('town').props.x = 1"),
              R"(game.lua:1: the world can be used only)");
}

TEST_CASE_FIXTURE(Stage, "scripts use any class's fields by name, but no secret") {
  ann.Edit()->Skills().resize(2);
  const std::string id = Run(R"(local box = shard.create("Lockbox")
    shard.put_in(box, player, { 3, 4 })
    box.name, box.tumblers[7], box.tumblers[8], box.tumblers[8] = "a box", 70, 80, 81
    box.tumblers[8] = nil
    for _ = 1, 3 do table.insert(box.keys, shard.create("Item")) end
    shard.delete(table.remove(box.keys, 1))
    shard.delete(box.keys[1])
    assert(#box.keys == 2 and not shard.exists(box.keys[1]) and box.parent == player.backpack)
    player.skills[2].value = 500
    shard.move_to(player, 1, { x = 10, y = 20 })
    local before = player.location
    shard.move_to(player, 1, { x = 11, y = 20 })
    player.location = { x = 11, y = before.x, z = 0 }
    assert(box.map == 1 and shard.root_of(box) == player and shard.near(1, { 11, 10 }, 0)[1] == player)
    assert(shard.is(box, "Item") and shard.class_of(box) == "Lockbox" and shard.all("Lockbox")[1] == box)
    assert(shard.find(tostring(box)) == box and not shard.find(tostring(box):match("[^:]*")))
    return tostring(box))");
  const Ref<Lockbox> box = world.Find<Lockbox>(ParseObjectId(id).value());
  CHECK((box->Name() == "a box" && box->tumblers == std::map<int, int>{{7, 70}}));
  CHECK((box->keys.size() == 2 && box->Location() == Point3D{3, 4, 0}));
  CHECK((ann->Skills()[1].value == 500 && ann->Location() == Point3D{11, 10, 0}));
  CHECK_ERROR(Run("return shard.all('Lockbox')[1].combination"), "it is a secret");
  CHECK_ERROR(Run("shard.all('Lockbox')[1].combination = ''"), "it is a secret");
  CHECK_THROWS_AS(Run("shard.put_in(player.backpack, shard.all('Lockbox')[1])"), CommandError);
}

TEST_CASE_FIXTURE(Stage, "a handle to a deleted object is safe, even once its serial is reused") {
  scripts.AddFunction("reuse", [&](const Prop& old) {
    return Ref<Item>(world.CreateAt<Item>(old.Link().Id().serial));
  });
  const std::string start = R"(local item = shard.create("Item")
    local props = item.props
    player.props.pet = item
    shard.delete(item)
    assert(game.reuse(item) ~= item and not shard.exists(item) and player.props.pet == nil)
    shard.delete(item)
  )";
  Run(start);
  for (const char* const use :
       {"return item.hue", "item.hue = 1", "props.x = 1", "shard.put_in(item, player)"})
    CHECK_ERROR(Run(start + use), "has been deleted");
}

TEST_CASE_FIXTURE(Stage, "scripts find by index, keep totals, and call the game's functions") {
  world.Conserve<Mobile>("tokens",
                         [](const Mobile& one) { return one.Props()["tokens"].Integer(); });
  const Index<Mobile, std::int64_t> riches(
      world, {.name = "riches"}, [](const Mobile& one) { return one.Props()["tokens"].Integer(); });
  scripts.AddFunction("dye", [](Ref<Item> item, std::int16_t hue) { item.Edit()->SetHue(hue); });
  scripts.AddFunction("sum", [](const std::vector<int>& some, std::optional<int> more) {
    return some.at(0) + some.at(1) + more.value_or(0);
  });
  CHECK(Run(R"(for tokens = 1, 5 do shard.create("Mobile").props.tokens = tokens end
    shard.mint("tokens", 15)
    game.dye(player.backpack, 7)
    return shard.highest("riches", 1)[1].props.tokens .. #shard.between("riches", 2, 4) ..
      shard.lookup("riches", 2).props.tokens .. game.sum({ 1, 2 }) .. player.backpack.hue)") ==
        "53237");
  CHECK_ERROR(Run("player.props.tokens = 5"), "tokens");
  scripts.AddFunction("count", [](const std::vector<Ref<Item>>& items) { return items.size(); });
  CHECK(Run("return game.count({ player.backpack })") == "1");
  CHECK_ERROR(Run("game.count({ player.backpack, player })"), "game.count: argument 1: Mobile");
  CHECK_ERROR(Run("game.dye(player, 1)"), "game.dye: argument 1: Mobile");
  CHECK_ERROR(Run("game.dye(player.backpack, 70000)"), "argument 2: 70000 is out of range");
  CHECK_ERROR(Run("shard.lookup('richs', 1)"), "it has riches");
  CHECK(world.Totals().at(0).total == 15);
}

TEST_CASE_FIXTURE(Stage, "scripts declare indexes and totals of their own, but not in a reload") {
  ann.Edit()->SetName("ann");
  const std::string declarations = R"(shard.index("name", "Mobile", "name", "unique")
    shard.index("riches", "Mobile", "props.tokens")
    shard.conserve("tokens", "Mobile", "props.tokens")
  )";
  const auto run = [&](const std::string& body) {
    Load(declarations + "shard.command('go', '', function(player) " + body + " end)");
    return Ask("go");
  };
  CHECK(run(R"(shard.create("Mobile").props.tokens = 9
    shard.lookup("name", "ann").props.tokens = 4
    shard.mint("tokens", 13)
    return #shard.lowest("riches") .. shard.highest("riches", 1)[1].props.tokens)") == "29");
  CHECK_ERROR(run("player.props.tokens = 5"), "tokens");
  CHECK_ERROR(run("player.props.tokens = player.props.tokens / 1"),
              "a real number, not an integer");
  CHECK_ERROR(run("shard.create('Mobile').name = 'ann'"), "name");
  CHECK((world.Totals().at(0).total == 13 && world.Count(EntityKind::kMobile) == 2));
  CHECK_ERROR(Load("shard.index('fame', 'Mobile', 'props.fame')"),
              "game.lua:1: the index \"fame\" is new");
  CHECK_ERROR(Load("shard.index('name', 'Mobile', 'nam')"), "did you mean name?");
}

TEST_CASE_FIXTURE(Stage, "a timer is saved by its name, and is held while no script defines it") {
  std::string notices;
  world.Open(
      {.directory = dir / "data", .on_notice = [&](const std::string& line) { notices += line; }});
  const std::string start =
      "shard.command('go', '', function(p) shard.start_timer(p, 'rest', '5s') end) ";
  Load(start + "shard.timer('rest', function(p) p.props.by = 'old' end)");
  Ask("go");
  Load("shard.timer('rest', function(p) p.props.by = 'new' end)");
  world.EndTick(5s);
  world.RunTimers();
  CHECK(Props() == R"({"by": "new"})");

  Load(start + "shard.timer('rest', print)");
  Ask("go");
  Load(start);
  CHECK_ERROR(Ask("go"), "no script defines the timer \"rest\"");
  world.EndTick(5s);
  world.RunTimers();
  CHECK_CONTAINS(notices, "no script defines the timer \"rest\"");
  CHECK(ann->TimeLeft("shard:rest"));
  Load("shard.timer('rest', function(p) p.props.by = 'mended' end)");
  world.RunTimers();
  CHECK(Props() == R"({"by": "mended"})");
  REQUIRE(world.SaveNow().Saved());
  CHECK(LedgerIn(FileSystem::Real(), dir / "data").back().action == "timer shard:rest");
}

TEST_CASE_FIXTURE(Stage, "a load with a mistake changes nothing, and the old scripts go on") {
  scripts.ReserveCommand("look");
  CHECK(Run("return 'old'") == "old");
  const std::vector<std::pair<std::string, std::string>> slips = {
      {"\nif x then", "game.lua:2: 'end' expected"},
      {"shard.command('go', function() end)", "game.lua:1: write it as shard.command("},
      {"shard.command('Go', '', print)", "one word in lower case"},
      {"shard.command('look', '', print)", "the game has a command \"look\" of its own"},
      {"shard.timer('t', print)\nshard.timer('t', print)",
       "game.lua:2: the timer \"t\" is defined already, at game.lua:1"},
      {"shard.on('logon', print)", "it has login, logout, start"},
      {"shard.on('start', function() shard.section('s'); error('no') end)", "game.lua:1: no"},
      {"\n-- caf\xE9", "game.lua:2: this is not UTF-8"},
      {"\x1BLua", "attempt to load a binary chunk"},
      {"while true do end", "game.lua:1: the script has run for more than 2s"}};
  for (const auto& [source, error] : slips) {
    CHECK_ERROR(Load(source, {}), error);
    CHECK(Ask("go") == "old");
  }
  CHECK(!world.FindSection("s"));

  WriteFile(dir / "scripts/.#game.lua", "an editor's lock");
  WriteFile(dir / "scripts/a/First.LUA", "#!/usr/bin/lua\r\nWORD = 'new'\r\n");
  WriteFile(dir / "scripts/shardkeep.lua",
            ReadFile(SHARDKEEP_SOURCE "/lua/annotations/shardkeep.lua"));
  Load("\xEF\xBB\xBFlocal word = WORD\r\nshard.command('go', '', function() return word end)\r\n");
  CHECK(Ask("go") == "new");
}

TEST_CASE_FIXTURE(Stage, "the annotations name exactly the functions that scripts have") {
  const std::string annotations = ReadFile(SHARDKEEP_SOURCE "/lua/annotations/shardkeep.lua");
  Load(
      "shard.command('go', '', function() local all = {}; for name in pairs(shard) do "
      "table.insert(all, name) end return '', all end)");
  const std::vector<std::string> names = scripts.RunCommand("go", ann).lines;
  for (const std::string& name : names)
    CHECK_CONTAINS(annotations, "\nfunction shard." + name + "(");
  std::size_t annotated = 0;
  for (std::size_t at = 0;
       (at = annotations.find("\nfunction shard.", at + 1)) != std::string::npos;)
    ++annotated;
  CHECK(annotated == names.size());
}

TEST_CASE_FIXTURE(Stage,
                  "a script that the game fires from within another nests in its transaction") {
  scripts.AddEvent("moved");
  world.OnMove([&](const ObjectMove& move) { scripts.Fire("moved", {move.object}); });
  Load(R"(shard.on("moved", function(object)
      object.props.moves = (object.props.moves or 0) + 1
      if object.location.x == 13 then shard.refuse("unlucky") end
      if object.location.x == 14 then error("a bug") end
    end)
    shard.command("go", "X", function(player, x) player.location = { x, 0, 0 }; return player.props.moves end))");
  const auto go = [&](std::string_view x) { return scripts.RunCommand("go", ann, {&x, 1}).text; };
  CHECK(go("12") == "1");
  CHECK_THROWS_WITH_AS(go("13"), "unlucky", CommandError);
  CHECK(ErrorOf([&] { go("14"); }) == "game.lua:4: a bug");
  CHECK((go("15") == "2" && ErrorOf([&] { Ask("go"); }) == "usage: go X"));
}

TEST_CASE("a Host loads the scripts that its config names, or says that it cannot") {
  const TempDir dir;
  WriteFile(dir / "c.toml", "[scripts]\ndirectory = 'lua'\ntime_limit = '1m'");
  WriteFile(dir / "lua/town.lua", R"(shard.on("start", function()
    local town = shard.section("town").props
    town.starts = (town.starts or 0) + 1
    town.best = shard.lookup("by guild and rank", { "red", 2 })
  end))");
  for (const int start : {1, 2}) {
    World world;
    Scripts scripts(world);
    const auto set_up = [&] {
      const Index<Mobile, std::pair<std::string, int>> index(
          world, {.name = "by guild and rank"},
          [](const Mobile& one) { return std::pair(std::string("red"), one.Hue()); });
      world.Create<Mobile>()->SetHue(start);
    };
    Host host(world, {.config = dir / "c.toml", .set_up = set_up, .scripts = &scripts});
    const Prop& town = world.FindSection("town")->Props();
    CHECK((town["starts"] == start && town["best"].IsSet() == (start == 2)));
    REQUIRE(host.Close().Saved());
  }
  World world;
  CHECK_ERROR(Host(world, {.config = dir / "c.toml"}), "this program runs no scripts");
}

TEST_CASE("scripts run on a game's own state, and leave it as it was") {
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
  const auto run = [&](const char* source) -> std::string {
    const bool has_failed = luaL_dostring(state.get(), source);
    return has_failed ? lua_tostring(state.get(), -1) : "";
  };
  luaL_openlibs(state.get());
  REQUIRE(run(R"(hidden = 1
    function string.shout(text) return text:upper() end
    engine = { calls = 0, defaults = { list = { 1, 2 } } }
    function engine.keep(o) engine.calls = engine.calls + #("a"):shout(); kept = o; o.hue = 3 end)") ==
          "");
  {
    Stage stage(state.get());
    stage.scripts.ShareGlobal("engine");
    stage.Load(R"(local keep, defaults = engine.keep, engine.defaults
      shard.command("go", "", function(player)
        keep(player)
        player.props.mine = defaults
        player.props.mine.list[1] = 7
        return tostring(hidden) .. tostring(("").dump)
      end))");
    CHECK(stage.Ask("go") == "nilnil");
    CHECK((stage.ann->Hue() == 3 && stage.Props() == R"({"mine": {"list": [7, 2]}})"));
    CHECK_ERROR(stage.Run("while true do end", {}), "has run for more than");
    CHECK_CONTAINS(run("kept.hue = 4"), "the world can be used only in a command");
    CHECK(run("assert(engine.calls == 1 and ('').dump and io and not shard); fresh = 1") == "");
    CHECK(run("assert(rawget(engine.defaults.list, 1) == 1); engine.defaults.more = 1") == "");
  }
  CHECK_CONTAINS(run("return kept.hue"), "are gone");
  CHECK((lua_gethook(state.get()) == nullptr));
}

}  // namespace
}  // namespace shardkeep::test
