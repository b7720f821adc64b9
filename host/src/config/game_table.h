// The [game] table, whose keys are the game's own.
#pragma once

#include "config/config.h"

namespace shardkeep::detail {

class TableReader;

// Gives `config` the default of each setting. Throws UsageError if one is ill-made.
void TakeGameDefaults(const GameSettings& settings, Config& config);

// After that.
void ReadGameTable(TableReader& table, const GameSettings& settings, Config& config);

// As TOML.
std::string DescribeGameTable(const Config& config);

}  // namespace shardkeep::detail
