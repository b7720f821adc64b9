// Mistakes in a class that compile, and that lose data with no other sign.
#pragma once

#include <shardkeep/persist/detail/type_info.h>

#include <string>
#include <vector>

namespace shardkeep::detail {

struct Doubt {
  std::string file;
  int line = 0;
  std::string cause;
  std::string advice;
};

// Those of the layer `type` alone. It runs none of the class's own code but its Converters.
std::vector<Doubt> DoubtsAbout(const TypeInfo& type);

}  // namespace shardkeep::detail
