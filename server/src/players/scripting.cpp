#include "players/scripting.h"

#ifdef SHARDKEEP_HAS_LUA
#include <shardkeep/lua/scripts.h>
#endif

#include "admin/game_commands.h"
#include "players/player_session.h"

namespace shardkeep {

#ifdef SHARDKEEP_HAS_LUA

Scripts& Shard::GetScripts() {
  if (scripts_ == nullptr) {
    scripts_ = std::make_shared<Scripts>(
        *this, ScriptOptions{.tell = [this](Ref<Mobile> character,
                                            const std::string& text) { Tell(character, text); },
                             .online = [this] { return OnlineCharacters(); }});
  }
  return *scripts_;
}

namespace detail {

void FireForScripts(Shard& shard, std::string_view event, Ref<Mobile> character) {
  if (character) shard.GetScripts().Fire(event, {character});
}

ScriptRunner* ScriptsForHost(const Game& game, Shard& shard) {
  Scripts& scripts = shard.GetScripts();
  for (const std::string_view name : kBuiltInCommands) scripts.ReserveCommand(std::string(name));
  for (const auto& [name, usage] : kAccountCommands) scripts.ReserveCommand(std::string(name));
  for (const auto& [name, spec] : Access::State(game).commands) scripts.ReserveCommand(name);
  scripts.ReserveSections("accounts");
  return &scripts;
}

const std::map<std::string, std::string, std::less<>>& CommandsOfScripts(Shard& shard) {
  return shard.GetScripts().Commands();
}

std::string RunCommandOfScripts(const std::string& name, Command& command) {
  ScriptReply reply =
      command.shard.GetScripts().RunCommand(name, command.character, command.arguments);
  command.lines = std::move(reply.lines);
  return std::move(reply.text);
}

#else

Scripts& Shard::GetScripts() { throw Error(std::string(detail::kHasNoScripts)); }

namespace detail {

void FireForScripts(Shard& /*shard*/, std::string_view /*event*/, Ref<Mobile> /*character*/) {}

ScriptRunner* ScriptsForHost(const Game& /*game*/, Shard& /*shard*/) { return nullptr; }

const std::map<std::string, std::string, std::less<>>& CommandsOfScripts(Shard& /*shard*/) {
  static const std::map<std::string, std::string, std::less<>> kNone;
  return kNone;
}

std::string RunCommandOfScripts(const std::string& /*name*/, Command& /*command*/) {
  throw Error(std::string(kHasNoScripts));
}

#endif

}  // namespace detail
}  // namespace shardkeep
