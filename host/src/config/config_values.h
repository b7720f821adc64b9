// The values that a config file spells in strings. Each parser throws Error with the cause.
#pragma once

#include <string_view>

#include "net/address.h"

namespace shardkeep::detail {

// "127.0.0.1:2593", "localhost:2593" or "[::1]:2593".
Address ParseAddress(std::string_view text);

// "500MB", "1.5 GiB".
std::uint64_t ParseByteSize(std::string_view text);

}  // namespace shardkeep::detail
