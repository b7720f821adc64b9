#include "players/accounts_file.h"

#include <cmath>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "base/concat.h"
#include "base/os/c_library.h"
#include "base/time_text.h"
#include "base/words.h"
#include "net/address.h"
#include "players/password.h"

namespace shardkeep::detail {
namespace {

// Any other element of an account is kept among its extras.
constexpr std::array<std::string_view, 11> kElementsWithAField = {
    "username",      "password", "cryptPassword", "newCryptPassword", "newSecureCryptPassword",
    "accessLevel",   "flags",    "chars",         "totalCurrency",    "sovereigns",
    "SecureAccounts"};

[[noreturn]] void RefuseValue(std::string_view element, std::string_view text,
                              std::string_view expected) {
  throw DamageError(
      Concat("its ", element, " \"", Printable(text.substr(0, 80)), "\" is not ", expected));
}

// The parser lets any bytes through, so a file that was saved in a code page is noticed here.
std::string RequireUtf8(std::string text, std::string_view element) {
  char32_t code_point = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t size = DecodeUtf8(rest, code_point);
    if (size == 0)
      throw DamageError(
          Concat("its ", Printable(element), " is not UTF-8; save the file in that encoding"));
    rest.remove_prefix(size);
  }
  return text;
}

// A comment or a CDATA section may have parted it.
std::string TextOfElement(const pugi::xml_node& element) {
  std::string text;
  for (const pugi::xml_node& part : element.children()) text += part.value();
  return RequireUtf8(std::move(text), element.name());
}

// An element that is absent or empty gives 0.
std::int64_t WholeNumberIn(const pugi::xml_node& element, std::string_view what) {
  const std::string text(Trim(TextOfElement(element)));
  const std::optional<std::int64_t> number = text.empty() ? 0 : ParseInteger<std::int64_t>(text);
  if (!number) RefuseValue(what, text, "a whole number");
  return *number;
}

int PlaceOf(const pugi::xml_node& character) {
  const std::string_view text = Trim(character.attribute("index").as_string("0"));
  const std::optional<int> place = ParseInteger<int>(text);
  if (!place) RefuseValue("char's index", text, "a whole number");
  return *place;
}

void ReadName(const pugi::xml_node& element, RunuoAccount& account) {
  if (!element.child("username")) throw DamageError("it has no username");
  account.name = TextOfElement(element.child("username"));
}

void ReadPassword(const pugi::xml_node& element, RunuoAccount& account) {
  account.plain_password = TextOfElement(element.child("password"));
  if (!account.plain_password.empty()) return;
  for (const auto& [name, digest] : {std::pair("newSecureCryptPassword", RunuoDigest::kSha512),
                                     {"newCryptPassword", RunuoDigest::kSha1},
                                     {"cryptPassword", RunuoDigest::kMd5}}) {
    const std::string pairs = TextOfElement(element.child(name));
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
  if (WholeNumberIn(element.child("flags"), "flags") % 2 == 0) return;
  account.ban.emplace();
  const auto tag = [&](const char* name) {
    return std::string(
        Trim(TextOfElement(element.child("tags").find_child_by_attribute("tag", "name", name))));
  };
  if (tag("BanTime").empty()) return;
  if (const auto length = ParseBanDuration(tag("BanDuration")))
    account.ban->until = ParseBanTime(tag("BanTime")) + *length;
}

void ReadCharacters(const pugi::xml_node& element, RunuoAccount& account) {
  for (const pugi::xml_node& character : element.child("chars").children("char")) {
    const std::string text = TextOfElement(character);
    const auto serial = ParseDecimalOrHex<std::int32_t>(Trim(text));
    if (!serial) RefuseValue("char", text, "a serial");
    if (*serial > 0)
      account.characters.emplace(PlaceOf(character), Serial{static_cast<std::uint32_t>(*serial)});
  }
}

void ReadGold(const pugi::xml_node& element, RunuoAccount& account) {
  constexpr double kGoldPerUnit = 1e9;
  constexpr double kMostUnits = 9e9;  // So that the gold fits in 63 bits.
  const std::string text(Trim(TextOfElement(element.child("totalCurrency"))));
  const std::optional<double> units = text.empty() ? 0.0 : ParseReal<double>(text);
  if (!units || !(std::abs(*units) <= kMostUnits))
    RefuseValue("totalCurrency", text, "an amount of gold");
  account.gold = std::llround(*units * kGoldPerUnit);
}

// ServUO passes over a balance that is not above zero.
void ReadSecuredGold(const pugi::xml_node& element, RunuoAccount& account) {
  for (const pugi::xml_node& character : element.child("SecureAccounts").children("char")) {
    if (const std::int64_t gold = WholeNumberIn(character, "secured gold"); gold > 0)
      account.secured_gold[PlaceOf(character)] = gold;
  }
}

void ReadSovereigns(const pugi::xml_node& element, RunuoAccount& account) {
  account.sovereigns = WholeNumberIn(element.child("sovereigns"), "sovereigns");
}

void ReadStaffLevel(const pugi::xml_node& element, RunuoAccount& account) {
  account.staff_level = Trim(TextOfElement(element.child("accessLevel")));
  if (Lowercase(account.staff_level) == "player") account.staff_level.clear();
}

// RunUO's two lists of addresses, or a fork's own element with one. A client's version has the
// shape of an address too.
bool HoldsAddresses(const pugi::xml_node& element) {
  const std::string name = Lowercase(Concat(element.name(), element.attribute("name").value()));
  if (name == "addresslist" || name == "accesscheck") return true;
  const std::string text(Trim(element.child_value()));
  return name.find("version") == std::string::npos && (IsIpv4Address(text) || IsIpv6Address(text));
}

// The parser has no limit on depth, so neither may this have a frame for each level.
void RemoveAddressesBelow(const pugi::xml_node& top) {
  for (std::vector<pugi::xml_node> waiting = {top}; !waiting.empty();) {
    pugi::xml_node parent = waiting.back();
    waiting.pop_back();
    for (pugi::xml_node next = parent.first_child(); !next.empty();) {
      const pugi::xml_node child = std::exchange(next, next.next_sibling());
      if (HoldsAddresses(child)) {
        parent.remove_child(child);
      } else {
        waiting.push_back(child);
      }
    }
  }
}

std::string XmlOf(const pugi::xml_node& element) {
  std::ostringstream xml;
  element.print(xml, "", pugi::format_raw);
  return RequireUtf8(std::move(xml).str(), element.name());
}

void ReadExtras(const pugi::xml_node& element, RunuoAccount& account) {
  const auto is_element = [](const pugi::xml_node& node) {
    return node.type() == pugi::node_element;
  };
  for (const pugi::xml_node& extra : element.children()) {
    if (!is_element(extra) || std::ranges::count(kElementsWithAField, extra.name()) > 0 ||
        HoldsAddresses(extra))
      continue;
    const bool is_plain = extra.first_attribute().empty() && extra.find_child(is_element).empty();
    RemoveAddressesBelow(extra);
    account.extras[RequireUtf8(extra.name(), "element's name")].push_back(
        is_plain ? TextOfElement(extra) : XmlOf(extra));
  }
}

// Gives "accounts.xml:12: " for offsets that never fall, in time that follows the file's size.
class LineCounter {
 public:
  LineCounter(std::string_view text, std::string path, bool has_offsets)
      : text_(text), path_(std::move(path)), has_offsets_(has_offsets) {}

  std::string PlaceAt(std::ptrdiff_t offset) {
    if (!has_offsets_) return path_ + ": ";
    const std::size_t end = std::clamp(static_cast<std::size_t>(offset), counted_, text_.size());
    line_ += std::ranges::count(text_.substr(counted_, end - counted_), '\n');
    counted_ = end;
    return Concat(path_, ":", line_, ": ");
  }

 private:
  std::string_view text_;
  std::string path_;
  bool has_offsets_;
  std::size_t counted_ = 0;
  std::ptrdiff_t line_ = 1;
};

// Returns the cause of each part that cannot be read.
std::vector<std::string> ReadAccount(const pugi::xml_node& element, RunuoAccount& account) {
  std::vector<std::string> causes;
  for (const auto read : {ReadName, ReadPassword, ReadBan, ReadCharacters, ReadGold,
                          ReadSecuredGold, ReadSovereigns, ReadStaffLevel, ReadExtras}) {
    try {
      read(element, account);
    } catch (const DamageError& error) {
      causes.emplace_back(error.what());
    }
  }
  return causes;
}

}  // namespace

std::vector<RunuoAccount> ParseAccountsFile(std::string_view xml, const std::string& path,
                                            std::vector<std::string>& faults) {
  pugi::xml_document document;
  // A name or a password may be nothing but spaces.
  const pugi::xml_parse_result parsed = document.load_buffer(
      xml.data(), xml.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  // In any other encoding, the parser's offsets are not the file's.
  LineCounter lines(xml, path, parsed.encoding == pugi::encoding_utf8);
  if (!parsed) {
    faults.push_back(Concat(lines.PlaceAt(parsed.offset),
                            "it is cut short, or is not XML: ", parsed.description()));
    return {};
  }
  if (!document.child("accounts")) faults.push_back(path + " has no <accounts> element");

  std::vector<RunuoAccount> accounts;
  std::set<std::string> paths;
  for (const pugi::xml_node& list : document.children("accounts")) {
    for (const pugi::xml_node& element : list.children()) {
      if (element.type() != pugi::node_element) continue;
      const std::string place = lines.PlaceAt(element.offset_debug());
      if (std::string_view(element.name()) != "account") {
        if (!element.select_node(".//username").node().empty())
          faults.push_back(Concat(place, "<", Printable(element.name()),
                                  "> has a username, but is not an <account>"));
        continue;
      }
      RunuoAccount& account = accounts.emplace_back();
      std::vector<std::string> causes = ReadAccount(element, account);
      const bool has_name = !account.name.empty() || causes.empty();
      if (has_name && !paths.insert(AccountPath(account.name)).second)
        causes.emplace_back(
            "an earlier one has the same name; RunUO uses only the last, so remove the other");
      for (const std::string& cause : causes)
        faults.push_back(Concat(place, "the account \"", Printable(account.name), "\": ", cause));
    }
  }
  return accounts;
}

}  // namespace shardkeep::detail
