// What scripts cannot do.
#include <lua.hpp>
#include <random>

#include "base/concat.h"
#include "lua/stage.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;
using detail::Concat;

TEST_CASE_FIXTURE(Stage, "scripts reach no file, no process and nothing behind the checks") {
  for (const char* const name : {"io", "os", "require", "dofile", "loadfile", "load", "package",
                                 "debug", "coroutine", "rawset", "collectgarbage"})
    CHECK_ERROR(Run(Concat("return ", name)), Concat("game.lua:1: ", name, " is not available: "));
  CHECK(Run("return tostring(string.dump or ('').dump or getmetatable('') or getmetatable(player) "
            "or getmetatable(player.props) or getmetatable(shard))") == "nil");
  CHECK_ERROR(Run("setmetatable(player.props, nil)"), "protected metatable");
  CHECK_ERROR(Run("setmetatable({}, { __gc = print })"), "no __gc");
}

TEST_CASE_FIXTURE(Stage, "a script that runs too long is undone, whatever it spends its time on") {
  const std::string endless = "setmetatable({}, { __len = function() return 1 << 50 end })";
  for (const std::string& body : std::vector<std::string>{
           "while true do end", "while true do pcall(function() while true do end end) end",
           "while true do player.hue = player.hue % 7 + 1 end",
           "local x <close> = setmetatable({}, { __close = function() while true do end end })",
           "('a'):rep(3000):find('.-.-.-.-b')",
           "('a'):rep(60):match(('a?'):rep(60) .. ('a'):rep(60) .. 'b')",
           "('a'):rep(3000):gsub('a*a*a*a*b', '')",
           "for _ in ('a'):rep(3000):gmatch('a+a+a+a+b') do end",
           "('a'):rep(2e6):find(('a'):rep(1e5) .. 'b', 1, true)", "('('):rep(2e6):find('%b()')",
           "table.move({}, 1, 1 << 50, 2)", "table.insert(" + endless + ", 1, 0)",
           "table.remove(" + endless + ", 1)"}) {
    CAPTURE(body);
    CHECK_ERROR(Run("player.hue = 9;\n" + body, {.time = 20ms}),
                "game.lua:2: the script has run for more than 20ms; see scripts.time_limit");
    CHECK(ann->Hue() == 0);
  }
  CHECK(Run("return (''):rep(1 << 50) .. 'quick'", {.time = 20ms}) == "quick");
}

TEST_CASE_FIXTURE(Stage, "a script that takes too much memory is undone, in Lua or in the world") {
  const ScriptLimits limits{.time = 1min, .memory = 2'000'000};
  for (const char* const body :
       {"local t = {}; for i = 1, 1e9 do t[i] = i end",
        "local s = 'x'; while true do s = s .. s end", "local s = ('x'):rep(2e9)",
        "pcall(string.rep, 'x', 2e9)",
        "local p = player.props; p.a = 1; for _ = 1, 30 do p.a = { p.a, p.a } end",
        "local t = {}; for _ = 1, 30 do t = { t, t } end; player.props.a = t",
        "while true do shard.create('Item') end",
        "local s = ('x'):rep(1e5); while true do shard.tell(player, s) end"}) {
    CAPTURE(body);
    CHECK_ERROR(Run(Concat("player.hue = 9\n", body), limits),
                "game.lua:2: the script has taken more than 2.0 MB of memory");
    CHECK((ann->Hue() == 0 && world.Count(EntityKind::kItem) == 1 && told.empty()));
  }
  CHECK(Run("for i = 1, 200 do local s = ('x'):rep(1e5) .. i end return 'garbage is free'",
            limits) == "garbage is free");
}

TEST_CASE("a search that is rehearsed gives what Lua's own does") {
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
  luaL_openlibs(state.get());
  lua_getglobal(state.get(), "string");
  lua_setglobal(state.get(), "own");
  Stage stage(state.get());
  stage.scripts.ShareGlobal("own");
  stage.Load(R"(
    local function result(...) return table.concat({ tostring(select("#", ...)), tostring((select(2, ...))), tostring((select(3, ...))) }, "|") end
    shard.command("go", "TEXT PATTERN", function(_, text, pattern)
      for _, name in ipairs({ "find", "match", "gsub" }) do
        local third = name == "gsub" and "x" or 2
        if pcall(own[name], text, pattern, third) then
          assert(result(pcall(own[name], text, pattern, third)) == result(pcall(string[name], text, pattern, third)), name)
        end
      end
    end))");
  const std::vector<std::string> pieces = {"a",      "b*", "a+",     ".-", "%a?",  "[^a]*",
                                           "[]a]",   "%(", "(a*)",   "()", "%b()", "%f[b]",
                                           "(b?)%1", "%.", "[a-b]-", "$",  "^"};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string text;
    while (text.size() < 40) text += "aab(). "[random() % 7];
    std::string pattern = round % 4 == 0 ? "^" : "";
    for (int piece = 0; piece < 4; ++piece) pattern += pieces[random() % pieces.size()];
    pattern += "c*c*c*c*c*";  // So that it could be long.
    CAPTURE(pattern);
    const std::array<std::string_view, 2> arguments = {text, pattern};
    CHECK(ErrorOf([&] { stage.scripts.RunCommand("go", stage.ann, arguments); }) == "");
  }
}

// If the code were misread, every local would be checked after each call.
TEST_CASE("only a function that assigns an outer local is taken to") {
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
  luaL_openlibs(state.get());
  const std::string test = "local bytecode = dofile('" SHARDKEEP_SOURCE
                           R"(/lua/src/sandbox/bytecode.lua')
    local n = 0
    assert(not bytecode.may_assign_upvalue(function(x)
      return n + 1.5 + 123456789012, x == true, function() return n .. ("long"):rep(2), [[)" +
                           std::string(300, 'x') + R"(]] end
    end))
    assert(bytecode.may_assign_upvalue(function() return function() n = 1 end end)))";
  const bool has_failed = luaL_dostring(state.get(), test.c_str());
  CHECK(std::string(has_failed ? lua_tostring(state.get(), -1) : "") == "");
}

}  // namespace
}  // namespace shardkeep::test
