// The file `retention`: the policy that a store was last given, for a start that states none.
#pragma once

#include <shardkeep/persist/file_system.h>

#include "store/manifest.h"

namespace shardkeep::detail {

void StoreRetention(FileSystem& files, const std::string& directory, const Retention& retention);

// The stored policy, or else the default, made wide enough to drop nothing that the store has. So
// it is safe with a store that has no such file: a pulled one, or one that release 1.0 wrote.
Retention InheritedRetention(FileSystem& files, const std::string& directory,
                             const Manifest& manifest, std::vector<std::string>& notes);

}  // namespace shardkeep::detail
