#include "players/player_admin.h"

#include "admin/admin_commands.h"
#include "engine/ledger_notes.h"
#include "players/player_session.h"

namespace shardkeep::detail {
namespace {

std::string Kick(Shard& shard, const AdminRequest& request) {
  const Ref<Account> account = FindAccount(shard, request.Get("account"));
  PlayerSession* const session = PlayerSession::Of(shard, account);
  if (session == nullptr) throw Error(Printable(account->name) + " is not logged in");
  session->DismissAfterCommit("an administrator has disconnected you");
  NoteForLedger(shard);
  return Concat("kicked ", Printable(account->name), "\n");
}

std::string Attach(Shard& shard, const AdminRequest& request) {
  const Ref<Account> account = FindAccount(shard, request.Get("account"));
  const Ref<Entity> object = FindObject(shard, request.Get("serial"));
  const Ref<Mobile> character = object.As<Mobile>();
  if (!character) throw Error(TitleOf(*object) + " is not a mobile");
  if (const Ref<Account> owner = FindAccountOf(shard, character); owner && owner != account)
    throw Error(Concat(TitleOf(*object), " belongs to ", Printable(owner->name)));
  if (request.Has("also") && !account->Characters().empty()) {
    if (!account->Plays(character)) account.Edit()->other_characters.push_back(character);
    return Concat(Printable(account->name), " now also has ", TitleOf(*character), "\n");
  }
  const Ref<Mobile> former = account->character;
  DismissPlayers(shard, {former}, "your account has a new character; log in again");
  account.Edit()->PutFirst(character);
  return Concat(Printable(account->name), " now plays ", TitleOf(*character),
                former ? Concat("; ", former.Id(), " stays in the world") : "", "\n");
}

// For an account that got a new character when its own had been deleted.
std::string ReclaimCharacter(Ref<Account> account, ObjectId deleted, Ref<Mobile> revived) {
  if (!account || account->Plays(revived)) return "";
  if (std::ranges::count(account->other_characters, deleted, &Ref<Mobile>::Id) > 0)
    return "";  // The revert mends that link.
  const Ref<Mobile> newer = account->character;
  if (revived) account.Edit()->character = revived;
  return Concat("              ", Printable(account->name), revived ? " plays" : " would play",
                " that character again",
                newer ? Concat("; ", newer.Id(), " stays in the world") : "", "\n");
}

std::set<std::string> ListSharedCharacters(const World& world) {
  std::map<ObjectId, std::string> owners;
  std::set<std::string> conflicts;
  world.ForEach<Account>([&](const Account& account) {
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

std::vector<Ref<Entity>> ThoseOfPlayers(const World& world, std::vector<Ref<Entity>> entities) {
  if (entities.empty()) return entities;
  std::set<ObjectId> of_players;
  world.ForEach<Account>([&](const Account& account) {
    of_players.insert(account.Id());
    for (const Ref<Mobile>& character : account.Characters()) of_players.insert(character.Id());
  });
  std::erase_if(entities, [&](Ref<Entity> entity) { return !of_players.contains(entity.Id()); });
  return entities;
}

}  // namespace

Ref<Account> FindAccount(const World& world, const std::string& name) {
  const Ref<Account> account = world.FindSection<Account>(AccountPath(name));
  if (!account)
    throw Error(Concat("there is no account \"", Printable(name), "\"; admin accounts lists them"));
  return account;
}

void DismissPlayers(Shard& shard, const std::vector<Ref<Entity>>& characters_or_accounts,
                    const std::string& reason) {
  std::set<PlayerSession*> sessions;
  for (const Ref<Entity>& entity : characters_or_accounts) {
    sessions.insert(entity.As<Account>() ? PlayerSession::Of(shard, entity.As<Account>())
                                         : PlayerSession::Of(shard, entity.As<Mobile>()));
  }
  sessions.erase(nullptr);
  if (sessions.empty()) return;
  throw DoFirst{[sessions, reason] {
    for (PlayerSession* session : sessions) session->Dismiss(reason);
  }};
}

void AddPlayerAdmin(Shard& shard, HostExtras& extras) {
  extras.admin_commands["kick"] = [&shard](const AdminRequest& request) {
    return Kick(shard, request);
  };
  extras.admin_commands["attach"] = [&shard](const AdminRequest& request) {
    return Attach(shard, request);
  };
  extras.admin_commands["broadcast"] = [&shard](const AdminRequest& request) {
    NoteForLedger(shard);
    shard.TellAll(request.Get("text"));
    return Concat("told ", shard.OnlineCount(), " players\n");
  };
  extras.before_admin_delete = [&shard](Ref<Entity> entity) {
    DismissPlayers(shard, {entity}, "an administrator has deleted your character or account");
  };
  extras.before_revert = [&shard](const std::vector<Ref<Entity>>& entities) {
    DismissPlayers(shard, entities, "an administrator has changed your account; log in again");
  };
  extras.list_conflicts = [&shard] { return ListSharedCharacters(shard); };
  extras.of_players = [&shard](std::vector<Ref<Entity>> entities) {
    return ThoseOfPlayers(shard, std::move(entities));
  };
  extras.reclaim_character = [](Ref<Entity> section, ObjectId deleted, Ref<Entity> revived) {
    return ReclaimCharacter(section.As<Account>(), deleted, revived.As<Mobile>());
  };
}

}  // namespace shardkeep::detail
