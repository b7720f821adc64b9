#include "players/account.h"

#include <sodium.h>

#include "base/words.h"

namespace shardkeep::detail {
namespace {

// A hash records its own cost, so these can be raised without breaking a login.
constexpr unsigned long long kPasses = 2;
constexpr std::size_t kMemory = std::size_t{19} << 20U;

}  // namespace

std::string AccountPath(std::string_view name) { return "accounts/" + Lowercase(name); }

bool IsAccountName(std::string_view name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() <= 32 && std::all_of(name.begin(), name.end(), is_allowed);
}

std::string HashPassword(std::string_view password) {
  std::array<char, crypto_pwhash_STRBYTES> hash{};
  const bool made = sodium_init() >= 0 &&
                    crypto_pwhash_str_alg(hash.data(), password.data(), password.size(), kPasses,
                                          kMemory, crypto_pwhash_ALG_ARGON2ID13) == 0;
  return made ? hash.data() : "";
}

bool PasswordMatches(const std::string& hash, std::string_view password) {
  return sodium_init() >= 0 &&
         crypto_pwhash_str_verify(hash.c_str(), password.data(), password.size()) == 0;
}

}  // namespace shardkeep::detail
