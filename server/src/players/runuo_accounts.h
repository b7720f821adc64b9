// Making accounts of those that RunUO had.
#pragma once

#include "players/accounts_file.h"

namespace shardkeep::detail {

// Into a world that has its mobiles and no accounts. Returns a line for each thing that an operator
// should know.
std::vector<std::string> ImportAccounts(World& world, std::vector<RunuoAccount> accounts);

// The lines of an import's report that count what they hold.
std::string DescribeAccounts(const std::vector<RunuoAccount>& accounts);

}  // namespace shardkeep::detail
