// What a game is told when objects move between worlds. See docs/shards.md.
#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep {

// For the hook that runs before an item or a mobile is packed. To refuse, throw CommandError.
struct Departure {
  Ref<WorldObject> root;
  std::string to;
  std::vector<Ref<Section>> sections{};  // Add those that are to leave with it.
  // Likewise. Each hook then runs for each of these too, with that one as the root.
  std::vector<Ref<Mobile>> companions{};
};

// For the hook that runs once it has been unpacked, and put where it was.
struct Arrival {
  enum class Kind : std::uint8_t {
    kNew,       // If the hook throws, it is refused and goes home.
    kReturned,  // The other world has refused it.
    kRepeated,  // It had arrived in play that this world has since lost.
  };

  // Only a new one can be refused. For the others, a throw has it tried again later.
  Kind kind = Kind::kNew;
  Ref<WorldObject> root;
  std::string from;
  std::vector<Ref<Section>> sections;
  std::vector<std::string> cut_links;  // As in UnpackReport.
  std::string reason;                  // Why it was refused, if it has returned.
};

}  // namespace shardkeep
