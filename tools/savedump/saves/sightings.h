// One object, as each snapshot or RunUO backup of a save has it.
#pragma once

#include "saves/scan.h"

namespace shardkeep::savedump {

struct Sighting {
  std::optional<Identity> object;
  Identity owner;                 // The outermost holder.
  std::vector<ObjectId> holders;  // All of them.
  std::uint64_t content = 0;
  bool is_decoded = true;  // With all that holds it. If not, where it is is not known.
};

struct Moment {
  Cell label;
  WallTime time;
  std::shared_ptr<const Sighting> sighting;
  std::uint64_t newest_entry = 0;  // In the ledger.
};

// Oldest first. With a generation of 0, they show whatever has the serial.
std::vector<Moment> MomentsInStore(const std::string& path, const Context& context, ObjectId id);
std::vector<Moment> MomentsInBackups(const Options& options, Context& context, ObjectId id);

}  // namespace shardkeep::savedump
