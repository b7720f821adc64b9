#include "players/player_admin.h"

#include "engine/ledger_notes.h"
#include "players/player_session.h"
#include "players/server.h"

namespace shardkeep::detail {
namespace {

std::string Kick(const AdminCall& call) {
  Shard& shard = ShardOf(call);
  const Ref<Account> account = FindAccount(call);
  PlayerSession* const session = PlayerSession::Of(shard, account);
  if (session == nullptr) throw Error(Printable(account->name) + " is not logged in");
  session->DismissAfterCommit("an administrator has disconnected you");
  NoteForLedger(shard);
  return Concat("kicked ", Printable(account->name), "\n");
}

std::string Attach(const AdminCall& call) {
  Shard& shard = ShardOf(call);
  const Ref<Account> account = FindAccount(call);
  const Ref<Entity> object = FindObject(shard, call.Get("serial"));
  const Ref<Mobile> character = object.As<Mobile>();
  if (!character) throw Error(TitleOf(*object) + " is not a mobile");
  if (const Ref<Account> owner = FindAccountOf(shard, character); owner && owner != account)
    throw Error(Concat(TitleOf(*object), " belongs to ", Printable(owner->name)));
  if (call.Has("also") && !account->Characters().empty()) {
    if (!account->Plays(character)) account.Edit()->other_characters.push_back(character);
    return Concat(Printable(account->name), " now also has ", TitleOf(*character), "\n");
  }
  const Ref<Mobile> former = account->character;
  call.players.Dismiss({former}, "your account has a new character; log in again");
  account.Edit()->PutFirst(character);
  return Concat(Printable(account->name), " now plays ", TitleOf(*character),
                former ? Concat("; ", former.Id(), " stays in the world") : "", "\n");
}

std::string Broadcast(const AdminCall& call) {
  NoteForLedger(call.world);
  ShardOf(call).TellAll(call.Get("text"));
  return Concat("told ", ShardOf(call).OnlineCount(), " players\n");
}

}  // namespace

// For an account that got a new character when its own had been deleted.
std::string Server::Reclaim(Ref<Entity> section, ObjectId deleted, Ref<Entity> replacement) {
  const Ref<Account> account = section.As<Account>();
  const Ref<Mobile> revived = replacement.As<Mobile>();
  if (!account || account->Plays(revived)) return "";
  if (std::ranges::count(account->other_characters, deleted, &Ref<Mobile>::Id) > 0)
    return "";  // The revert mends that link.
  const Ref<Mobile> newer = account->character;
  if (revived) account.Edit()->character = revived;
  return Concat("              ", Printable(account->name), revived ? " plays" : " would play",
                " that character again",
                newer ? Concat("; ", newer.Id(), " stays in the world") : "", "\n");
}

std::set<std::string> Server::Conflicts() const {
  std::map<ObjectId, std::string> owners;
  std::set<std::string> conflicts;
  shard.ForEach<Account>([&](const Account& account) {
    for (const Ref<Mobile>& character : account.Characters()) {
      const std::string& owner = owners.try_emplace(character.Id(), account.name).first->second;
      if (owner == account.name) continue;
      conflicts.insert(
          Printable(Concat(character.Id(), " would be the character of both ",
                           std::min(owner, account.name), " and ", std::max(owner, account.name),
                           "; first give one of them another, with admin attach")));
    }
  });
  return conflicts;
}

std::optional<std::string> Server::PathOfAccount(std::string_view name) const {
  return AccountPath(name);
}

std::optional<std::set<ObjectId>> Server::Belongings() const {
  std::set<ObjectId> of_players;
  shard.ForEach<Account>([&](const Account& account) {
    of_players.insert(account.Id());
    for (const Ref<Mobile>& character : account.Characters()) of_players.insert(character.Id());
  });
  return of_players;
}

void Server::BeforeSet(Ref<Entity> entity, std::string_view field) {
  if (!entity.As<Account>() || field != "password_hash") return;
  throw Error(
      "password_hash holds a hash, so that would lock the player out; use admin reset-password");
}

Ref<Account> FindAccount(const AdminCall& call) {
  const std::string name = call.Get("account");
  const Ref<Account> account = ShardOf(call).FindSection<Account>(AccountPath(name));
  if (!account)
    throw Error(Concat("there is no account \"", Printable(name), "\"; admin accounts lists them"));
  return account;
}

void Server::Dismiss(const std::vector<Ref<Entity>>& entities, const std::string& reason) {
  std::set<PlayerSession*> playing;
  for (const Ref<Entity>& entity : entities) {
    playing.insert(entity.As<Account>() ? PlayerSession::Of(shard, entity.As<Account>())
                                        : PlayerSession::Of(shard, entity.As<Mobile>()));
  }
  playing.erase(nullptr);
  if (playing.empty()) return;
  throw DoFirst{[playing, reason] {
    for (PlayerSession* session : playing) session->Dismiss(reason);
  }};
}

AdminCommands CommandsOfServer() {
  AdminCommands commands = CommandsOfHost();
  AddAccountCommands(commands);
  commands.push_back(
      {{"attach",
        "Have an account play a mobile",
        "ann 0x4:1",
        {AccountParameter(),
         IdParameter(),
         {"--also", "Add it to the account's characters, and not in the place of the first"}}},
       Attach});
  commands.push_back({{"kick", "Disconnect a player", "ann", {AccountParameter()}},
                      Kick,
                      AdminCommand::kNeedsServer});
  commands.push_back({{"broadcast",
                       "Tell every player",
                       "The server restarts in five minutes.",
                       {{"text...", "What they are told"}}},
                      Broadcast,
                      AdminCommand::kNeedsServer});
  return commands;
}

}  // namespace shardkeep::detail
