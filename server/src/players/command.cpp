// A game's commands: adding them, and reading their arguments.
#include <shardkeep/server/game.h>

#include "admin/game_commands.h"
#include "base/concat.h"
#include "base/words.h"
#include "players/player_session.h"
#include "players/running_command.h"

namespace shardkeep {
namespace {

using detail::Concat;

std::string_view WordAt(const Command& command, std::size_t index) {
  return index < command.arguments.size() ? command.arguments[index] : std::string_view();
}

}  // namespace

void Game::AddCommand(const std::string& command, std::string usage,
                      std::function<std::string(Command&)> run, CommandOptions options) {
  const auto refuse = [&](std::string_view cause) {
    state_.mistake =
        Concat("the game adds the command \"", detail::Printable(command), "\", ", cause);
  };
  if (!detail::IsCommandName(command))
    return refuse("which must be one word in lower case; players may type it in any");
  if (std::ranges::count(detail::kBuiltInCommands, command) > 0)
    return refuse("which the server has built in");
  if (!state_.commands
           .try_emplace(command,
                        detail::GameTables::CommandSpec{std::move(usage), std::move(run), options})
           .second)
    refuse("which it has added already");
}

int Command::Number(std::size_t index, int least, int most) const {
  const std::optional<int> number = detail::ParseInteger<int>(WordAt(*this, index));
  if (!number || *number < least || *number > most)
    throw CommandError(Concat("give a whole number from ", least, " to ", most));
  return *number;
}

ObjectId Command::IdAt(std::size_t index) const {
  const std::optional<ObjectId> id = ParseObjectId(WordAt(*this, index));
  if (!id) throw CommandError("name a thing by its ID, such as 0x40000001:3");
  if (id->generation != 0 || shardkeep_running == nullptr) return *id;
  if (const Ref<Entity> found = shard.Find(*id)) shardkeep_running->NoteBareSerial(*found);
  return *id;
}

}  // namespace shardkeep
