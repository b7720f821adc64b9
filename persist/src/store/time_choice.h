// Which snapshot shows the world as it was at a time? Numbers give the true order of snapshots,
// but their times are only as good as the clock was.
#pragma once

#include <map>
#include <optional>

#include "store/manifest.h"

namespace shardkeep::detail {

struct TimeChoice {
  SnapshotNumber number{};

  // How far the snapshot is from the time that was asked for, if that is more than a few seconds.
  std::string note;
};

// The snapshot with the latest time that is not after `wanted`. One that a wrong clock has dated
// far back is passed over: it is known by an earlier snapshot whose time is later than `wanted`,
// and nearer to it. Throws Error, naming `place`, if there is none.
TimeChoice ChooseByTime(const std::map<SnapshotNumber, WallTime>& snapshots, WallTime wanted,
                        std::string_view place);

}  // namespace shardkeep::detail
