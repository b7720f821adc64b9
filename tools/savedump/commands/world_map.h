#pragma once

#include "saves/save.h"

namespace shardkeep::savedump {

// A save knows its maps by name only if it is RunUO's, or was imported from RunUO. Any save knows
// the numbers that stand for no map.
std::optional<std::string_view> NameOfMap(const Save& save, std::int64_t map);

// A map's number, or any name that one is shown by. Throws UsageError.
std::int64_t ParseMap(std::string_view typed);

}  // namespace shardkeep::savedump
