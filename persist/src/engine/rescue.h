// Where a world goes when its data directory is lost under it.
#pragma once

#include <shardkeep/persist/database.h>

#include "store/locked_directory.h"

namespace shardkeep::detail {

// Whether that rescue directory is in the system's temporary directory.
bool IsLastResort(const std::string& rescue);

class RescuePlaces {
 public:
  RescuePlaces(FileSystem& files, const OpenOptions& options);

  // Makes and locks NAME.rescue-N, marked as unfinished, where NAME is the data directory's. It
  // tries `rescue_in`, then beside the data directory, and last the system's temporary directory.
  [[nodiscard]] std::shared_ptr<LockedDirectory> Make();

  // Removes what Make gave, unless it has a snapshot. The next Make starts with another place.
  void GiveUp(LockedDirectory& rescue);

  // Those that earlier runs have left in any of these places.
  [[nodiscard]] std::vector<std::string> Find() const;

 private:
  FileSystem& files_;
  std::string prefix_;
  std::vector<std::string> places_;
  std::size_t next_place_ = 0;
};

}  // namespace shardkeep::detail
