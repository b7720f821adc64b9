#include "players/account.h"

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "base/wrapping.h"

namespace shardkeep::detail {

std::vector<Ref<Mobile>> Account::Characters() const {
  std::vector<Ref<Mobile>> all = {character};
  all.insert(all.end(), other_characters.begin(), other_characters.end());
  std::erase_if(all, [](Ref<Mobile> mobile) { return !mobile; });
  return all;
}

bool Account::Plays(Ref<Mobile> mobile) const {
  return mobile && (character == mobile || std::ranges::count(other_characters, mobile) > 0);
}

std::int64_t Account::SecuredGoldOf(Ref<Mobile> mobile) const {
  const auto found = std::ranges::find(secured_gold, mobile, &SecuredGold::character);
  return found != secured_gold.end() ? found->gold : 0;
}

void Account::SetSecuredGoldOf(Ref<Mobile> mobile, std::int64_t amount) {
  std::erase_if(secured_gold, [&](const SecuredGold& kept) { return kept.character == mobile; });
  if (amount != 0) secured_gold.push_back({mobile, amount});
}

std::int64_t Account::AllGold() const {
  std::int64_t all = gold;
  for (const SecuredGold& kept : secured_gold) all = WrappingPlus(all, kept.gold);
  return all;
}

std::string Ban::Text() const {
  return Concat("banned", until ? " until " + FormatTime(*until) : "",
                reason.empty() ? "" : ": " + reason);
}

std::string AccountPath(std::string_view name) {
  std::string path = "accounts/";
  if (name.empty()) return path + "%";  // RunUO has let players have even that name.
  for (const char c : Lowercase(name)) {
    if (c == '/' || c == '%') {  // A slash would part the path.
      path += "%" + Hex({&c, 1});
    } else {
      path += c;
    }
  }
  return path;
}

bool IsAccountName(std::string_view name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() <= 32 && std::all_of(name.begin(), name.end(), is_allowed);
}

void Account::PutFirst(Ref<Mobile> mobile) {
  std::erase(other_characters, mobile);
  if (character.IsSet() && !character) other_characters.push_back(character);
  character = mobile;
}

Ref<Account> FindAccountOf(const World& world, Ref<Mobile> character) {
  Ref<Account> found;
  world.ForEach<Account>([&](const Account& account) {
    if (account.Plays(character)) found = RefTo(account);
  });
  return found;
}

}  // namespace shardkeep::detail
