// The admin commands on accounts.
#include "base/time_text.h"
#include "base/usage_error.h"
#include "players/password.h"
#include "players/player_admin.h"
#include "players/player_session.h"

namespace shardkeep::detail {
namespace {

Ref<Mobile> OnlineCharacterOf(const Shard& shard, const Account& account) {
  for (const Ref<Mobile>& character : account.Characters()) {
    if (shard.IsOnline(character)) return character;
  }
  return nullptr;
}

Facts AccountFacts(const Account& account, Ref<Mobile> playing) {
  std::vector<std::string> characters;  // Not a Table, so that the account stays on one line.
  for (const Ref<Mobile>& character : account.Characters()) {
    characters.push_back(FactsJson({{"serial", Cell::Of(character.Id())},
                                    {"generation", Cell::GenerationOf(character.Id())},
                                    {"name", Cell::Text(character->Name())},
                                    {"playing", Cell::Bool(character == playing)}}));
  }
  const Ban ban = account.IsBanned() ? account.ban.value_or(Ban()) : Ban();
  return {{"name", Cell::Text(account.name)},
          {"online", Cell::Bool(static_cast<bool>(playing))},
          {"staff_level", Cell::TextOrNull(account.staff_level)},
          {"gold", Cell::Integer(account.gold)},
          {"banned", Cell::Bool(account.IsBanned())},
          {"banned_until", ban.until ? Cell::Of(*ban.until) : Cell::Null()},
          {"ban_reason", Cell::TextOrNull(ban.reason)},
          {"has_imported_hash", Cell::Bool(IsImportedHash(account.password_hash))},
          {"characters", Cell::Json("[" + Join(characters, ",") + "]")}};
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

std::string ListAccounts(const AdminCall& call) {
  Shard& shard = ShardOf(call);
  const std::string wanted = Lowercase(call.Get("name"));
  std::vector<std::string> entries;
  std::size_t count = 0;
  for (const Ref<Section>& section : shard.SectionsUnder("accounts")) {
    const Ref<Account> account = section.As<Account>();
    if (!account) continue;
    ++count;
    const Ref<Mobile> playing = OnlineCharacterOf(shard, *account);
    if ((call.Has("online") && !playing) ||
        Lowercase(account->name).find(wanted) == std::string::npos)
      continue;
    entries.push_back(call.Has("json") ? FactsJson(AccountFacts(*account, playing))
                                       : AccountText(*account, playing));
  }
  if (call.Has("json")) return "[" + Join(entries, ",\n") + "]\n";
  return Concat(Join(entries, ""), count, count == 1 ? " account, " : " accounts, ",
                shard.OnlineCount(), " online; registration is ",
                shard.FindSection(ClosedRegistration::kPath) ? "closed\n" : "open\n");
}

std::string ResetPassword(const AdminCall& call) {
  const Ref<Account> account = FindAccount(call);
  call.players.Dismiss({account}, "an administrator has reset your password");
  account.Edit()->password_hash = call.Get("hash");
  return Concat("reset the password of ", Printable(account->name), "\n");
}

std::string BanAccount(const AdminCall& call) {
  Shard& shard = ShardOf(call);
  const Ref<Account> account = FindAccount(call);
  Ban ban{std::nullopt, call.Get("reason")};
  if (call.Has("for"))
    ban.until =
        shard.WallNow() + AsUsage("--for: ", [&] { return ParseDuration(call.Get("for")); });
  call.players.Dismiss({account}, "your account is " + ban.Text());
  account.Edit()->ban = ban;
  return Printable(Concat(account->name, " is ", ban.Text())) + "\n";
}

std::string Unban(const AdminCall& call) {
  const Editor<Account> account = FindAccount(call).Edit();
  if (!account->IsBanned()) throw Error(Printable(account->name) + " is not banned");
  account->ban.reset();
  return Printable(account->name) + " is no longer banned\n";
}

std::string SetRegistration(const AdminCall& call) {
  Shard& shard = ShardOf(call);
  const std::string state = call.Get("state");
  if (state == "close" || state == "closed") {
    shard.SectionAt<ClosedRegistration>(ClosedRegistration::kPath);
    return "registration is closed\n";
  }
  if (state != "open") throw UsageError("say registration open, or registration close");
  shard.Delete(shard.FindSection(ClosedRegistration::kPath));
  return "registration is open\n";
}

// In the admin command's own process, so that the server neither waits for a hash nor sees a
// password.
AdminReply SendNewPassword(AdminRequest request, const AdminClient& client) {
  const std::string password = RandomPassword();
  request.arguments["hash"] = HashPassword(password);
  if (request.Get("hash").empty()) throw Error("there is too little memory to hash a password");
  AdminReply reply = client.send(request);
  if (!reply.output.empty()) reply.output += "the new password is " + password + "\n";
  return reply;
}

}  // namespace

void AddAccountCommands(AdminCommands& commands) {
  // Or a crash could let a stolen password back in.
  constexpr unsigned kSavedFirst = AdminCommand::kSavedFirst;
  const Parameter account = AccountParameter();
  commands.push_back({{"accounts",
                       "List the accounts, with their characters and who is online",
                       "--online",
                       {{"--online", "Only those that are logged in"},
                        {"--name=TEXT", "Only those whose names contain this"},
                        {"--json", "Print JSON"}}},
                      ListAccounts});
  commands.push_back(
      {{"reset-password", "Give an account a new, random password, and print it", "ann", {account}},
       ResetPassword,
       kSavedFirst,
       SendNewPassword});
  commands.push_back({{"ban",
                       "Disconnect a player, and refuse their logins",
                       "ann --for 7d --reason duping",
                       {account,
                        {"--for=DURATION", "The default is until it is lifted"},
                        {"--reason=TEXT", "The player is told it"}}},
                      BanAccount,
                      kSavedFirst});
  commands.push_back({{"unban", "Lift a ban", "ann", {account}}, Unban, kSavedFirst});
  commands.push_back({{"registration",
                       "Let new players register, or stop them",
                       "close",
                       {{"state", "Either open or close"}}},
                      SetRegistration,
                      kSavedFirst});
}

}  // namespace shardkeep::detail
