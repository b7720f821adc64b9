#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep::detail {

// A section at "accounts/NAME", in lower case.
struct Account : Section {
  SHARDKEEP_PERSISTENT(Account, "Account");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(name);
    w.WriteSecret(password_hash);
    w.Write(character);
  }

  std::string name;
  std::string password_hash;
  Ref<Mobile> character;
};

std::string AccountPath(std::string_view name);
bool IsAccountName(std::string_view name);

// Argon2id. Each takes tens of milliseconds, so call them off the game thread. HashPassword gives
// an empty string if it runs out of memory.
std::string HashPassword(std::string_view password);
bool PasswordMatches(const std::string& hash, std::string_view password);

}  // namespace shardkeep::detail
