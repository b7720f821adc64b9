// The admin commands on accounts.
#include "admin/admin_commands.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "players/password.h"
#include "players/player_admin.h"
#include "players/player_session.h"
#include "schema/value_json.h"

namespace shardkeep::detail {
namespace {

std::string JsonText(std::optional<std::string_view> text) {
  std::string json = text ? "" : "null";
  if (text) AppendJsonString(json, *text);
  return json;
}

Ref<Mobile> OnlineCharacterOf(const Shard& shard, const Account& account) {
  for (const Ref<Mobile>& character : account.Characters()) {
    if (shard.IsOnline(character)) return character;
  }
  return nullptr;
}

std::string AccountJson(const Account& account, Ref<Mobile> playing) {
  std::vector<std::string> characters;
  for (const Ref<Mobile>& character : account.Characters()) {
    characters.push_back(Concat(R"({"serial":)", ToNumber(character.Id().serial),
                                R"(,"generation":)", character.Id().generation, R"(,"name":)",
                                JsonText(character->Name()), R"(,"playing":)",
                                character == playing ? "true" : "false", "}"));
  }
  const bool is_banned = account.IsBanned();
  const Ban ban = is_banned ? *account.ban : Ban();
  return Concat(R"({"name":)", JsonText(account.name), R"(,"online":)", playing ? "true" : "false",
                R"(,"staff_level":)",
                account.staff_level.empty() ? "null" : JsonText(account.staff_level), R"(,"gold":)",
                account.gold, R"(,"banned":)", is_banned ? "true" : "false", R"(,"banned_until":)",
                ban.until ? JsonText(FormatTime(*ban.until)) : "null", R"(,"ban_reason":)",
                ban.reason.empty() ? "null" : JsonText(ban.reason), R"(,"has_imported_hash":)",
                IsImportedHash(account.password_hash) ? "true" : "false", R"(,"characters":[)",
                Join(characters, ","), "]}");
}

std::string AccountText(const Account& account, Ref<Mobile> playing) {
  std::vector<std::string> facts = {Concat("\"", account.name, "\" ", account.Id())};
  if (playing) facts.emplace_back("online");
  if (!account.staff_level.empty()) facts.push_back(account.staff_level);
  if (account.gold != 0) facts.push_back(Concat(account.gold, " gold"));
  if (account.IsBanned()) facts.push_back(account.ban->Text());
  std::string text = Printable(Join(facts, ", ")) + "\n";
  for (const Ref<Mobile>& character : account.Characters())
    text += Concat("  ", TitleOf(*character), character == playing ? ", playing" : "", "\n");
  return text;
}

std::string ListAccounts(Shard& shard, const AdminRequest& request) {
  const std::string wanted = Lowercase(request.Get("name"));
  std::vector<std::string> entries;
  std::size_t count = 0;
  for (const Ref<Section>& section : shard.SectionsUnder("accounts")) {
    const Ref<Account> account = section.As<Account>();
    if (!account) continue;
    ++count;
    const Ref<Mobile> playing = OnlineCharacterOf(shard, *account);
    if ((request.Has("online") && !playing) ||
        Lowercase(account->name).find(wanted) == std::string::npos)
      continue;
    entries.push_back(request.Has("json") ? AccountJson(*account, playing)
                                          : AccountText(*account, playing));
  }
  if (request.Has("json")) return "[" + Join(entries, ",\n") + "]\n";
  return Concat(Join(entries, ""), count, count == 1 ? " account, " : " accounts, ",
                shard.OnlineCount(), " online; registration is ",
                shard.FindSection(ClosedRegistration::kPath) ? "closed\n" : "open\n");
}

std::string ResetPassword(Shard& shard, const AdminRequest& request) {
  const Ref<Account> account = FindAccount(shard, request.Get("account"));
  DismissPlayers(shard, {account}, "an administrator has reset your password");
  account.Edit()->password_hash = request.Get("hash");
  return Concat("reset the password of ", Printable(account->name), "\n");
}

std::string BanAccount(Shard& shard, const AdminRequest& request) {
  const Ref<Account> account = FindAccount(shard, request.Get("account"));
  Ban ban{std::nullopt, request.Get("reason")};
  if (request.Has("for"))
    ban.until =
        shard.WallNow() + AsUsage("--for: ", [&] { return ParseDuration(request.Get("for")); });
  DismissPlayers(shard, {account}, "your account is " + ban.Text());
  account.Edit()->ban = ban;
  return Printable(Concat(account->name, " is ", ban.Text())) + "\n";
}

std::string Unban(Shard& shard, const AdminRequest& request) {
  const Editor<Account> account = FindAccount(shard, request.Get("account")).Edit();
  if (!account->IsBanned()) throw Error(Printable(account->name) + " is not banned");
  account->ban.reset();
  return Printable(account->name) + " is no longer banned\n";
}

std::string Erase(Shard& shard, const AdminRequest& request) {
  const Ref<Account> account = FindAccount(shard, request.Get("account"));
  const std::string listed = AccountText(*account, nullptr);
  if (!request.Has("apply"))
    return Concat("would erase this account, with its characters and all that they hold:\n", listed,
                  "To do it, add --apply.\n");
  DismissPlayers(shard, {account}, "an administrator has erased your account");
  EraseAccount(shard, account);
  return Concat("erased this account, with its characters and all that they held:\n", listed,
                "Restore points, backups and the ledger keep it until they are pruned: see "
                "docs/accounts.md.\n");
}

std::string SetRegistration(Shard& shard, const AdminRequest& request) {
  const std::string state = request.Get("state");
  if (state == "close" || state == "closed") {
    shard.SectionAt<ClosedRegistration>(ClosedRegistration::kPath);
    return "registration is closed\n";
  }
  if (state != "open") throw UsageError("say registration open, or registration close");
  shard.Delete(shard.FindSection(ClosedRegistration::kPath));
  return "registration is open\n";
}

}  // namespace

void AddAccountAdmin(Shard& shard, HostExtras& extras) {
  for (const auto& [name, handler] : {std::pair("accounts", &ListAccounts),
                                      {"reset-password", &ResetPassword},
                                      {"ban", &BanAccount},
                                      {"unban", &Unban},
                                      {"erase", &Erase},
                                      {"registration", &SetRegistration}}) {
    extras.admin_commands[name] = [&shard, run = handler](const AdminRequest& request) {
      return run(shard, request);
    };
    extras.commands_saved_first.insert(name);  // Or a crash could let a stolen password back in.
  }
  extras.before_admin_set = [](Ref<Entity> entity, std::string_view field) {
    if (entity.As<Account>() && field == "password_hash")
      throw Error(
          "password_hash holds a hash, so that would lock the player out; use admin "
          "reset-password");
  };
}

std::string AddNewPassword(AdminRequest& request) {
  const std::string password = RandomPassword();
  request.arguments["hash"] = HashPassword(password);
  if (request.Get("hash").empty()) throw Error("there is too little memory to hash a password");
  return password;
}

}  // namespace shardkeep::detail
