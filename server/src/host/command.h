#pragma once

#include <array>
#include <string_view>

namespace shardkeep::detail {

inline constexpr std::array<std::string_view, 5> kBuiltInCommands = {"register", "login", "help",
                                                                     "ping", "quit"};

// `usage` is as Game::AddCommand takes it.
bool FitsUsage(std::size_t arguments, std::string_view usage);

}  // namespace shardkeep::detail
