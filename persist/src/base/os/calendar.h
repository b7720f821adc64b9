#pragma once

#include <ctime>

namespace shardkeep::detail {

// As std::gmtime, but safe on any thread. std::chrono's calendar ends sooner than saved times do.
std::tm UtcFields(std::time_t time);

}  // namespace shardkeep::detail
