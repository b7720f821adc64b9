#include "base/os/control_groups.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>

namespace shardkeep::detail {
namespace {

// No limit is "max" in version 2, and -1 in version 1.
std::optional<unsigned> QuotaOfGroup(const std::filesystem::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<unsigned>((quota + period - 1) / period);
}

std::optional<std::uint64_t> MemoryLeftInGroup(const std::filesystem::path& group) {
  std::uint64_t limit = 0;
  std::uint64_t used = 0;
  const bool is_version_2 = std::ifstream(group / "memory.max") >> limit &&
                            std::ifstream(group / "memory.current") >> used;
  if (!is_version_2 && !(std::ifstream(group / "memory.limit_in_bytes") >> limit &&
                         std::ifstream(group / "memory.usage_in_bytes") >> used))
    return std::nullopt;
  const std::string prefix = is_version_2 ? "" : "total_";
  for (const char* const cached : {"active_file", "inactive_file"})
    used -=
        std::min(used, NumberAfter((group / "memory.stat").string(), prefix + cached).value_or(0));
  return limit - std::min(limit, used);
}

template <class Limit>
std::optional<Limit> LeastOf(const std::string& membership, const std::string& mount,
                             const std::string& controller,
                             std::optional<Limit> (*limit_of)(const std::filesystem::path&)) {
  std::optional<Limit> least;
  std::ifstream lines(membership);
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, group)) {
    const bool is_version_1 =
        ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!is_version_1 && !controllers.empty()) continue;
    const std::filesystem::path root =
        is_version_1 ? std::filesystem::path(mount) / controller : std::filesystem::path(mount);
    // Each group above it binds too. A container may see only its own, mounted as the root.
    for (auto path = std::filesystem::path(group).relative_path();; path = path.parent_path()) {
      if (const auto limit = limit_of(root / path))
        least = std::min(*limit, least.value_or(*limit));
      if (path.empty()) break;
    }
  }
  return least;
}

}  // namespace

std::optional<unsigned> CoresOfQuota(const std::string& membership, const std::string& mount) {
  return LeastOf(membership, mount, "cpu", QuotaOfGroup);
}

std::optional<std::uint64_t> MemoryLeftOfQuota(const std::string& membership,
                                               const std::string& mount) {
  return LeastOf(membership, mount, "memory", MemoryLeftInGroup);
}

std::optional<std::uint64_t> NumberAfter(const std::string& path, std::string_view word) {
  std::ifstream file(path);
  std::uint64_t number = 0;
  for (std::string next; file >> next;) {
    if (next == word && file >> number) return number;
  }
  return std::nullopt;
}

}  // namespace shardkeep::detail
