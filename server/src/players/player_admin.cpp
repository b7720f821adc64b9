#include "players/player_admin.h"

#include "admin/admin_commands.h"
#include "engine/transactions.h"
#include "players/player_session.h"

namespace shardkeep::detail {
namespace {

// Disconnects whoever plays `character`, and returns whether anyone did. The logout is not part of
// the command's transaction: it must stand if that fails, and must not share its leave to change
// totals.
bool DismissPlayer(Shard& shard, Ref<Mobile> character, std::string_view reason) {
  PlayerSession* const session = PlayerSession::Of(shard, character);
  if (session != nullptr) TransactionsOf(shard).RunOutside([&] { session->Dismiss(reason); });
  return session != nullptr;
}

Ref<Account> FindAccount(const World& world, const std::string& name) {
  const Ref<Account> account = world.FindSection<Account>(AccountPath(name));
  if (!account)
    throw Error(
        Concat("there is no account \"", Printable(name), "\"; a player makes one with register"));
  return account;
}

std::string Kick(Shard& shard, const AdminRequest& request) {
  const Ref<Account> account = FindAccount(shard, request.Get("account"));
  if (!DismissPlayer(shard, account->character, "an administrator has disconnected you"))
    throw Error(Printable(account->name) + " is not logged in");
  NoteForLedger(shard);
  return Concat("kicked ", Printable(account->name), "\n");
}

std::string Attach(Shard& shard, const AdminRequest& request) {
  const Ref<Account> account = FindAccount(shard, request.Get("account"));
  const Ref<Entity> object = FindObject(shard, request.Get("serial"));
  const Ref<Mobile> character = object.As<Mobile>();
  if (!character) throw Error(TitleOf(*object) + " is not a mobile");
  for (const Ref<Section>& section : shard.SectionsUnder("accounts")) {
    const Ref<Account> other = section.As<Account>();
    if (other && other != account && other->character == character)
      throw Error(Concat(TitleOf(*object), " belongs to ", Printable(other->name)));
  }
  const Ref<Mobile> former = account->character;
  DismissPlayer(shard, former, "your account has a new character; log in again");
  account.Edit()->character = character;
  return Concat(Printable(account->name), " now plays ", TitleOf(*character),
                former ? Concat("; ", former.Id(), " stays in the world") : "", "\n");
}

// The character that a mobile is, or that an account plays.
Ref<Mobile> CharacterOf(Ref<Entity> entity) {
  return entity.As<Account>() ? entity.As<Account>()->character : entity.As<Mobile>();
}

// For an account that got a new character when its own had been deleted.
std::string ReclaimCharacter(Ref<Account> account, Ref<Mobile> revived) {
  if (!account || (revived && account->character == revived)) return "";
  const Ref<Mobile> newer = account->character;
  if (revived) account.Edit()->character = revived;
  return Concat("              ", Printable(account->name), revived ? " plays" : " would play",
                " that character again",
                newer ? Concat("; ", newer.Id(), " stays in the world") : "", "\n");
}

}  // namespace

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
    DismissPlayer(shard, CharacterOf(entity),
                  "an administrator has deleted your character or account");
  };
  extras.before_revert = [&shard](Ref<Entity> entity) {
    DismissPlayer(shard, CharacterOf(entity),
                  "an administrator has changed your account; log in again");
  };
  extras.reclaim_character = [](Ref<Entity> section, Ref<Entity> revived) {
    return ReclaimCharacter(section.As<Account>(), revived.As<Mobile>());
  };
}

}  // namespace shardkeep::detail
