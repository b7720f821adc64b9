#include "base/os/cpu_quota.h"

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

}  // namespace

std::optional<unsigned> CoresOfQuota(const std::string& membership, const std::string& mount) {
  std::optional<unsigned> least;
  std::ifstream lines(membership);
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(lines, number, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, group)) {
    const bool is_version_1 = ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!is_version_1 && !controllers.empty()) continue;
    const std::filesystem::path root = is_version_1 ? mount + "/cpu" : mount;
    // Each group above it binds too. A container may see only its own, mounted as the root.
    for (auto path = std::filesystem::path(group).relative_path();; path = path.parent_path()) {
      if (const auto cores = QuotaOfGroup(root / path))
        least = std::min(*cores, least.value_or(*cores));
      if (path.empty()) break;
    }
  }
  return least;
}

}  // namespace shardkeep::detail
