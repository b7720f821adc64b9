// A password's hash is Argon2id, or one of RunUO's that waits for its player's first login.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shardkeep::detail {

// Each takes tens of milliseconds, so call them off the game thread. HashPassword gives an empty
// string if it runs out of memory.
std::string HashPassword(std::string_view password);
enum class PasswordVerdict : std::uint8_t { kWrong, kRight, kShortOfMemory };
PasswordVerdict JudgePassword(const std::string& hash, std::string_view password);

enum class RunuoDigest : std::uint8_t { kMd5, kSha1, kSha512 };

// From the hex pairs that RunUO stores. Nothing if they are not such a digest. `username` must be
// as it was stored, since the two SHAs are taken over it too.
std::optional<std::string> ImportedHash(RunuoDigest digest, std::string_view pairs,
                                        std::string_view username);
bool IsImportedHash(std::string_view hash);

// One that is easy to read out, with 80 bits of chance.
std::string RandomPassword();

}  // namespace shardkeep::detail
