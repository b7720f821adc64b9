#pragma once

#include <optional>
#include <string>

namespace shardkeep::detail {

// How many cores' time Linux's control groups, of version 1 or 2, allow a process, rounded up.
// Nothing if they set no limit. `membership` is the path of its /proc/PID/cgroup, and `mount` is
// where the groups are mounted.
std::optional<unsigned> CoresOfQuota(const std::string& membership, const std::string& mount);

}  // namespace shardkeep::detail
