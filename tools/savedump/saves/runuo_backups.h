// A folder of RunUO's backups, as a row of snapshots.
#pragma once

#include <shardkeep/persist/time.h>

#include <optional>
#include <string>
#include <vector>

#include "context.h"

namespace shardkeep::savedump {

// A save has no time in it, so these come from its files, its name, and the names beside it.
struct RunuoTimes {
  WallTime saved;
  std::optional<WallTime> rotated;  // When RunUO made a backup of it, as its name says.
};
RunuoTimes TimesOfRunuoSave(const std::string& folder);

// Text that differs for another folder, and once this one has been saved over.
std::string StampOfRunuoSave(const std::string& folder);

// The saves at or below `path`, oldest first.
std::vector<std::string> RunuoSavesInOrder(const std::string& path);

// The save that `selector` numbers in that order, from 1; or the last one up to that time, which
// stays the same as they rotate. With no selector, `path` must lead to just one.
std::string ChooseRunuoSave(const std::string& path, const std::string& selector, Context& context);

}  // namespace shardkeep::savedump
