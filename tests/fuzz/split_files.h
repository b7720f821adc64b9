#pragma once

#include "seeds.h"
#include "support/simulated_disk.h"

namespace shardkeep::test {

inline constexpr std::string_view kNextFile = "=NEXT=";

// One input holds several files, with kNextFile between them.
inline void SplitInto(SimulatedDisk& disk, std::string_view input,
                      std::initializer_list<const char*> paths) {
  for (const char* path : paths) {
    const std::string_view file = input.substr(0, input.find(kNextFile));
    disk.SetFile(path, std::string(file));
    input.remove_prefix(std::min(input.size(), file.size() + kNextFile.size()));
  }
}

}  // namespace shardkeep::test
