// The file that --layout names. Its source is compiled into the programs that take that option, and
// not into this library, which must not need a TOML parser.
#pragma once

#include "runuo/fork_layout.h"

namespace shardkeep::runuo {

inline constexpr const char* kLayoutHelp =
    "For a fork of RunUO: a TOML file that describes its records";

// These throw UsageError, with the line of each mistake. An empty `path` gives an empty layout.
ForkLayout ParseLayoutFile(std::string_view text, const std::string& path);
ForkLayout LoadLayoutFile(const std::string& path);

}  // namespace shardkeep::runuo
