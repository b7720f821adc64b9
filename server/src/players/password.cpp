#include "players/password.h"

#include <openssl/evp.h>
#include <shardkeep/persist/error.h>
#include <sodium.h>

#include <algorithm>
#include <array>

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

// A hash records its own cost, so these can be raised without breaking a login.
constexpr unsigned long long kPasses = 2;
constexpr std::size_t kMemory = std::size_t{19} << 20U;

// An imported hash is its prefix, its digest in hex, a '$', and what goes before the password.
struct ImportedScheme {
  std::string_view prefix;
  const char* algorithm;
  std::size_t hex_digits;
};
constexpr std::array<ImportedScheme, 3> kSchemes = {{
    // By RunuoDigest.
    {"$runuo-md5$", "MD5", 32},
    {"$runuo-sha1$", "SHA1", 40},
    {"$runuo-sha512$", "SHA512", 128},
}};

// What RunUO takes a digest of: the first 256 characters, with '?' for any that is not ASCII.
std::string AsRunuoHashesIt(std::string_view text) {
  constexpr std::size_t kMostCharacters = 256;
  std::string ascii;
  for (char32_t c = 0; !text.empty() && ascii.size() < kMostCharacters;) {
    const std::size_t size = DecodeUtf8(text, c);
    ascii += size == 1 ? text.front() : '?';
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return ascii;
}

bool MatchesImported(const ImportedScheme& scheme, std::string_view hash,
                     std::string_view password) {
  hash.remove_prefix(scheme.prefix.size());
  if (hash.size() <= scheme.hex_digits) return false;
  const std::string input = AsRunuoHashesIt(Concat(hash.substr(scheme.hex_digits + 1), password));
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  std::size_t size = 0;
  if (EVP_Q_digest(nullptr, scheme.algorithm, nullptr, input.data(), input.size(), digest.data(),
                   &size) != 1)
    return false;
  const std::string hex = Hex({reinterpret_cast<const char*>(digest.data()), size});
  return hex.size() == scheme.hex_digits && sodium_memcmp(hex.data(), hash.data(), hex.size()) == 0;
}

// Empty unless it is base64 with no padding.
std::vector<unsigned char> FromBase64(std::string_view text) {
  std::vector<unsigned char> bytes(text.size());
  std::size_t size = 0;
  const bool is_valid =
      sodium_base642bin(bytes.data(), bytes.size(), text.data(), text.size(), nullptr, &size,
                        nullptr, sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0;
  bytes.resize(is_valid ? size : 0);
  return bytes;
}

// crypto_pwhash_str_verify reports a lack of memory just as it does a mismatch. So this takes
// "$argon2id$v=19$m=KIB,t=PASSES,p=1$SALT$DIGEST" apart, and works the digest out itself.
PasswordVerdict JudgeByArgon2(std::string_view hash, std::string_view password) {
  const std::vector<std::string_view> parts = Split(hash, "$,=");
  if (parts.size() != 11 || parts[0] != "argon2id") return PasswordVerdict::kWrong;
  const std::vector<unsigned char> salt = FromBase64(parts[9]);
  const std::vector<unsigned char> digest = FromBase64(parts[10]);
  if (salt.size() != crypto_pwhash_SALTBYTES || digest.size() < crypto_pwhash_BYTES_MIN)
    return PasswordVerdict::kWrong;
  std::vector<unsigned char> given(digest.size());
  if (crypto_pwhash(given.data(), given.size(), password.data(), password.size(), salt.data(),
                    ParseInteger<std::uint32_t>(parts[6]).value_or(0),
                    std::size_t{ParseInteger<std::uint32_t>(parts[4]).value_or(0)} << 10U,
                    crypto_pwhash_ALG_ARGON2ID13) != 0)
    return PasswordVerdict::kShortOfMemory;
  return sodium_memcmp(given.data(), digest.data(), digest.size()) == 0 ? PasswordVerdict::kRight
                                                                        : PasswordVerdict::kWrong;
}

}  // namespace

std::string HashPassword(std::string_view password) {
  std::array<char, crypto_pwhash_STRBYTES> hash{};
  const bool made = sodium_init() >= 0 &&
                    crypto_pwhash_str_alg(hash.data(), password.data(), password.size(), kPasses,
                                          kMemory, crypto_pwhash_ALG_ARGON2ID13) == 0;
  return made ? hash.data() : "";
}

PasswordVerdict JudgePassword(const std::string& hash, std::string_view password) {
  using enum PasswordVerdict;
  if (sodium_init() < 0) return kShortOfMemory;
  for (const ImportedScheme& scheme : kSchemes) {
    if (hash.starts_with(scheme.prefix))
      return MatchesImported(scheme, hash, password) ? kRight : kWrong;
  }
  return JudgeByArgon2(hash, password);
}

std::optional<std::string> ImportedHash(RunuoDigest digest, std::string_view pairs,
                                        std::string_view username) {
  const ImportedScheme& scheme = kSchemes.at(static_cast<std::size_t>(digest));
  std::string hex = Lowercase(Trim(pairs));
  std::erase(hex, '-');
  if (hex.size() != scheme.hex_digits ||
      hex.find_first_not_of("0123456789abcdef") != std::string::npos)
    return std::nullopt;
  return Concat(scheme.prefix, hex, "$", digest == RunuoDigest::kMd5 ? "" : username);
}

bool IsImportedHash(std::string_view hash) {
  return std::ranges::any_of(
      kSchemes, [&](const ImportedScheme& scheme) { return hash.starts_with(scheme.prefix); });
}

std::string RandomPassword() {
  constexpr std::string_view kLetters = "abcdefghijkmnpqrstuvwxyz23456789";  // No l, o, 0 or 1.
  if (sodium_init() < 0) throw Error("libsodium cannot start, so no password can be made");
  std::string password;
  for (int i = 0; i < 16; ++i) {
    if (i > 0 && i % 4 == 0) password += '-';
    password += kLetters[randombytes_uniform(kLetters.size())];
  }
  return password;
}

}  // namespace shardkeep::detail
