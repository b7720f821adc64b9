// What Linux's control groups, of version 1 or 2, allow a process. Each gives nothing if they set
// no limit. `membership` is the path of its /proc/PID/cgroup, and `mount` is where the groups are
// mounted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace shardkeep::detail {

// How many cores' time, rounded up.
std::optional<unsigned> CoresOfQuota(const std::string& membership, const std::string& mount);

// How many more bytes of memory. Cached files count as free.
std::optional<std::uint64_t> MemoryLeftOfQuota(const std::string& membership,
                                               const std::string& mount);

// The number after that word, in a file such as memory.stat or /proc/meminfo.
std::optional<std::uint64_t> NumberAfter(const std::string& path, std::string_view word);

}  // namespace shardkeep::detail
