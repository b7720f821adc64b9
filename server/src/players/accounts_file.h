// RunUO's Accounts/accounts.xml.
#pragma once

#include "players/account.h"

namespace shardkeep::detail {

struct RunuoAccount {
  std::string name;            // To the letter: RunUO keeps "ann" and "ann " apart.
  std::string plain_password;  // It has this, or the hash, or neither.
  std::string password_hash;
  std::multimap<int, Serial> characters;     // By their places in the account,
  std::map<int, std::int64_t> secured_gold;  // as this is.
  std::string staff_level;
  std::int64_t gold = 0;
  std::int64_t sovereigns = 0;
  std::optional<Ban> ban;
  AccountExtras extras;
};

// Adds a line to `faults`, with the line and the account, for each thing that cannot be read.
std::vector<RunuoAccount> ParseAccountsFile(std::string_view xml, const std::string& path,
                                            std::vector<std::string>& faults);

}  // namespace shardkeep::detail
