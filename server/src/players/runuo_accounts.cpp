#include "players/runuo_accounts.h"

#include "base/concat.h"
#include "base/in_parallel.h"
#include "base/os/threads.h"
#include "base/words.h"
#include "base/wrapping.h"
#include "players/password.h"

namespace shardkeep::detail {
namespace {

void HashPlainPasswords(std::vector<RunuoAccount>& accounts) {
  ForEachPart(accounts.size(), UsableCores(), [&](std::size_t i, unsigned /*worker*/) {
    if (accounts[i].plain_password.empty()) return;
    accounts[i].password_hash = HashPassword(accounts[i].plain_password);
    if (accounts[i].password_hash.empty())
      throw Error("there is too little memory to hash a password");
  });
}

// Spaces at its ends stay in a name only where they tell it from another. Otherwise its owner would
// need quotes, and a stranger could register the name without them.
void TrimNamesThatStayApart(std::vector<RunuoAccount>& accounts) {
  std::map<std::string, int> claims;
  for (const RunuoAccount& account : accounts) ++claims[AccountPath(Trim(account.name))];
  for (RunuoAccount& account : accounts) {
    if (claims.at(AccountPath(Trim(account.name))) == 1)
      account.name = std::string(Trim(account.name));
  }
}

class AccountImport {
 public:
  explicit AccountImport(World& world) : world_(world) {}

  void Add(RunuoAccount old) {
    const Editor<Account> account = world_.SectionAt<Account>(AccountPath(old.name)).Edit();
    account->name = old.name;
    account->password_hash = old.password_hash;
    account->staff_level = old.staff_level;
    account->gold = old.gold;
    account->sovereigns = old.sovereigns;
    account->ban = old.ban;
    account->extras = std::move(old.extras);
    if (old.name.empty() || old.name != Trim(old.name))
      Warn(*account, "must be typed in double quotes, as it is here");
    if (old.password_hash.empty())
      Warn(*account, "has no password that is known here; give it one with admin reset-password");
    for (const auto& [place, serial] : old.characters) {
      const Ref<Mobile> character = AddCharacter(*account, serial);
      if (character && old.secured_gold.contains(place))
        account->SetSecuredGoldOf(character, old.secured_gold.extract(place).mapped());
    }
    for (const auto& [place, gold] : old.secured_gold) {
      Warn(*account, Concat("has ", gold, " secured gold for a character that it lacks; that is ",
                            "now the account's own gold"));
      account->gold = WrappingPlus(account->gold, gold);
    }
  }

  std::vector<std::string> warnings;

 private:
  void Warn(const Account& account, std::string_view text) {
    warnings.push_back(Concat("the account \"", account.name, "\" ", text));
  }

  // Null if the account cannot have it.
  Ref<Mobile> AddCharacter(Account& account, Serial serial) {
    const Ref<Mobile> character = world_.Find<Mobile>(serial);
    if (!character) {
      Warn(account, Concat("lists the character ", serial, ", which has no record"));
      account.has_lost_character = true;
      return nullptr;
    }
    if (const auto [owner, is_new] = owners_.emplace(serial, account.name); !is_new) {
      Warn(account,
           Concat("lists the character ", serial, ", which \"", owner->second, "\" has already"));
      return nullptr;
    }
    if (account.character) {
      account.other_characters.push_back(character);
    } else {
      account.character = character;
    }
    return character;
  }

  World& world_;
  std::map<Serial, std::string> owners_;
};

}  // namespace

std::vector<std::string> ImportAccounts(World& world, std::vector<RunuoAccount> accounts) {
  HashPlainPasswords(accounts);
  TrimNamesThatStayApart(accounts);
  AccountImport import(world);
  for (RunuoAccount& account : accounts) import.Add(std::move(account));
  return std::move(import.warnings);
}

std::string DescribeAccounts(const std::vector<RunuoAccount>& accounts) {
  constexpr std::size_t kMostNamed = 30;
  std::int64_t gold = 0;
  std::int64_t secured = 0;
  std::int64_t sovereigns = 0;
  std::map<std::string, std::size_t> extras;
  std::size_t kept = 0;
  for (const RunuoAccount& account : accounts) {
    gold = WrappingPlus(gold, account.gold);
    sovereigns = WrappingPlus(sovereigns, account.sovereigns);
    for (const auto& [place, amount] : account.secured_gold)
      secured = WrappingPlus(secured, amount);
    for (const auto& [name, texts] : account.extras) {
      extras[name] += texts.size();
      kept += texts.size();
    }
  }
  std::vector<std::string> held;
  if (gold != 0) held.push_back(Concat(gold, " gold"));
  if (secured != 0) held.push_back(Concat(secured, " secured gold"));
  if (sovereigns != 0) held.push_back(Concat(sovereigns, " sovereigns"));
  std::string text = Concat("Imported ", accounts.size(), " accounts",
                            held.empty() ? "" : ", which hold ", Join(held, ", "), ".\n");
  if (kept == 0) return text;
  std::vector<std::string> counts;
  for (const auto& [name, count] : extras) {
    if (counts.size() < kMostNamed) counts.push_back(Concat(count, " ", Printable(name)));
  }
  return Concat(text, "Kept ", kept,
                " other elements of theirs as secret text: ", Join(counts, ", "),
                extras.size() > kMostNamed ? ", and more" : "", ".\n");
}

}  // namespace shardkeep::detail
