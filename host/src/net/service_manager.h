#pragma once

#include <string_view>

namespace shardkeep::detail {

// Sends a line of sd_notify(3)'s protocol, such as "READY=1", if systemd has asked for those.
void TellServiceManager(std::string_view state);

}  // namespace shardkeep::detail
