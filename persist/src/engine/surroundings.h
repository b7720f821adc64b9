#pragma once

#include <shardkeep/persist/time.h>

#include <cstdio>
#include <functional>
#include <string>

namespace shardkeep::detail {

// What a Database has of the program around it. The game thread's.
struct Surroundings {
  [[nodiscard]] WallTime Now() const { return wall_clock ? wall_clock() : WallNow(); }

  // Tells whoever runs the world of something that no call can return.
  void Notify(const std::string& notice) const {
    if (on_notice) return on_notice(notice);
    std::fputs(("shardkeep: " + notice + "\n").c_str(), stderr);
  }

  std::function<WallTime()> wall_clock;
  std::function<void(const std::string&)> on_notice;
};

}  // namespace shardkeep::detail
