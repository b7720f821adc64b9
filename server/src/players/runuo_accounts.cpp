#include "players/runuo_accounts.h"

#include <cmath>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "base/concat.h"
#include "base/in_parallel.h"
#include "base/os/c_library.h"
#include "base/os/threads.h"
#include "base/time_text.h"
#include "base/words.h"
#include "players/password.h"

namespace shardkeep::detail {
namespace {

[[noreturn]] void RefuseValue(std::string_view element, std::string_view text,
                              std::string_view expected) {
  throw DamageError(
      Concat("its ", element, " \"", Printable(text.substr(0, 80)), "\" is not ", expected));
}

void ReadPassword(const pugi::xml_node& element, RunuoAccount& account) {
  account.plain_password = element.child_value("password");
  if (!account.plain_password.empty()) return;
  for (const auto& [name, digest] : {std::pair("newSecureCryptPassword", RunuoDigest::kSha512),
                                     {"newCryptPassword", RunuoDigest::kSha1},
                                     {"cryptPassword", RunuoDigest::kMd5}}) {
    const std::string_view pairs = element.child_value(name);
    if (Trim(pairs).empty()) continue;
    const std::optional<std::string> hash = ImportedHash(digest, pairs, account.name);
    if (!hash) throw DamageError(Concat("its ", name, " is not a digest of that kind"));
    account.password_hash = *hash;
    return;
  }
}

// "7.00:00:00". Nothing for a ban with no end.
std::optional<std::chrono::seconds> ParseBanDuration(std::string_view text) {
  constexpr std::chrono::days kAsGoodAsNever{365 * 1000};
  if (text.empty() || Lowercase(text) == "infinite" || text.starts_with('-')) return std::nullopt;
  std::vector<std::string_view> parts = Split(text, ".:");
  if (text.find('.') > text.find(':')) parts.insert(parts.begin(), "0");
  std::chrono::seconds length{};
  auto part = parts.begin();
  for (const std::int64_t seconds : {86'400, 3600, 60, 1}) {  // A fraction may follow.
    const auto count = part != parts.end() ? ParseInteger<std::uint32_t>(*part++) : std::nullopt;
    if (!count) RefuseValue("BanDuration", text, "a length such as 7.00:00:00, or Infinite");
    length += std::chrono::seconds(*count * seconds);
  }
  return length.count() > 0 && length < kAsGoodAsNever ? std::optional(length) : std::nullopt;
}

WallTime ParseBanTime(std::string_view text) {
  std::string to_the_second(text);
  if (const std::size_t dot = text.find('.'); dot != std::string::npos)
    to_the_second.erase(dot, text.find_first_not_of("0123456789", dot + 1) - dot);
  std::optional<WallTime> time;
  try {
    time = ParseTime(to_the_second, WallNow());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is refused below.
  }
  if (!time) RefuseValue("BanTime", text, "a time such as 2020-04-16T11:44:48Z");
  return *time;
}

void ReadBan(const pugi::xml_node& element, RunuoAccount& account) {
  const std::string_view flags = Trim(element.child_value("flags"));
  const std::optional<std::int64_t> bits = flags.empty() ? 0 : ParseInteger<std::int64_t>(flags);
  if (!bits) RefuseValue("flags", flags, "a whole number");
  if (*bits % 2 == 0) return;
  account.ban.emplace();
  const auto tag = [&](const char* name) {
    return Trim(element.child("tags").find_child_by_attribute("tag", "name", name).child_value());
  };
  if (tag("BanTime").empty()) return;
  if (const auto length = ParseBanDuration(tag("BanDuration")))
    account.ban->until = ParseBanTime(tag("BanTime")) + *length;
}

std::vector<Serial> ReadCharacters(const pugi::xml_node& element) {
  std::multimap<int, Serial> by_index;
  for (const pugi::xml_node& character : element.child("chars").children("char")) {
    const auto serial = ParseDecimalOrHex<std::int32_t>(Trim(character.child_value()));
    if (!serial) RefuseValue("char", character.child_value(), "a serial");
    if (*serial > 0)
      by_index.emplace(character.attribute("index").as_int(),
                       Serial{static_cast<std::uint32_t>(*serial)});
  }
  std::vector<Serial> serials;
  for (const auto& [index, serial] : by_index) serials.push_back(serial);
  return serials;
}

std::int64_t ReadGold(const pugi::xml_node& element) {
  constexpr double kGoldPerUnit = 1e9;
  constexpr double kMostUnits = 9e9;  // So that the gold fits in 63 bits.
  const std::string_view text = Trim(element.child_value("totalCurrency"));
  const std::optional<double> units = text.empty() ? 0.0 : ParseReal<double>(text);
  if (!units || !(std::abs(*units) <= kMostUnits))
    RefuseValue("totalCurrency", text, "an amount of gold");
  return std::llround(*units * kGoldPerUnit);
}

void ReadAccount(const pugi::xml_node& element, RunuoAccount& account) {
  account.name = element.child_value("username");
  if (Trim(account.name).empty()) throw DamageError("it has no username");
  ReadPassword(element, account);
  ReadBan(element, account);
  account.characters = ReadCharacters(element);
  account.gold = ReadGold(element);
  account.staff_level = Trim(element.child_value("accessLevel"));
  if (Lowercase(account.staff_level) == "player") account.staff_level.clear();
}

void HashPlainPasswords(std::vector<RunuoAccount>& accounts) {
  ForEachPart(accounts.size(), UsableCores(), [&](std::size_t i, unsigned /*worker*/) {
    if (accounts[i].plain_password.empty()) return;
    // A player's line is trimmed, so a space at either end could never be typed.
    accounts[i].password_hash = HashPassword(Trim(accounts[i].plain_password));
    if (accounts[i].password_hash.empty())
      throw Error("there is too little memory to hash a password");
  });
}

}  // namespace

std::vector<RunuoAccount> ParseRunuoAccounts(std::string_view xml, const std::string& path) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size());
  const auto place = [&](std::ptrdiff_t offset) {
    if (parsed.encoding != pugi::encoding_utf8)
      return path + ": ";  // Its offsets are not the file's.
    return Concat(path, ":",
                  1 + std::ranges::count(xml.substr(0, static_cast<std::size_t>(offset)), '\n'),
                  ": ");
  };
  if (!parsed)
    throw DamageError(
        Concat(place(parsed.offset), "it is cut short, or is not XML: ", parsed.description()));
  if (!document.child("accounts")) throw DamageError(path + " has no <accounts> element");

  std::vector<RunuoAccount> accounts;
  std::set<std::string> paths;
  for (const pugi::xml_node& element : document.child("accounts").children("account")) {
    RunuoAccount& account = accounts.emplace_back();
    try {
      ReadAccount(element, account);
      if (!paths.insert(AccountPath(Trim(account.name))).second)
        throw DamageError("an earlier one has the same name; rename or remove one of them");
    } catch (const DamageError& error) {
      throw DamageError(Concat(place(element.offset_debug()), "the account \"",
                               Printable(account.name), "\": ", error.what()));
    }
  }
  return accounts;
}

std::vector<std::string> ImportAccounts(World& world, std::vector<RunuoAccount> accounts) {
  HashPlainPasswords(accounts);
  std::vector<std::string> warnings;
  std::map<Serial, std::string> owners;
  for (const RunuoAccount& old : accounts) {
    const Editor<Account> account = world.SectionAt<Account>(AccountPath(Trim(old.name))).Edit();
    account->name = Trim(old.name);
    account->password_hash = old.password_hash;
    account->staff_level = old.staff_level;
    account->gold = old.gold;
    account->ban = old.ban;
    const auto warn = [&](const auto&... words) {
      warnings.push_back(Concat("the account \"", account->name, "\" ", words...));
    };
    if (old.password_hash.empty())
      warn("has no password that is known here; give it one with admin reset-password");
    for (const Serial serial : old.characters) {
      const Ref<Mobile> character = world.Find<Mobile>(serial);
      if (!character) {
        warn("lists the character ", serial, ", which has no record");
        account->has_lost_character = true;
      } else if (const auto [owner, is_new] = owners.emplace(serial, account->name); !is_new) {
        warn("lists the character ", serial, ", which \"", owner->second, "\" has already");
      } else if (account->character) {
        account->other_characters.push_back(character);
      } else {
        account->character = character;
      }
    }
  }
  return warnings;
}

}  // namespace shardkeep::detail
