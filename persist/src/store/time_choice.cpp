#include "store/time_choice.h"

#include <shardkeep/persist/error.h>

#include "base/concat.h"
#include "base/time_text.h"

namespace shardkeep::detail {

TimeChoice ChooseByTime(const std::map<SnapshotNumber, WallTime>& snapshots, WallTime wanted,
                        std::string_view place) {
  constexpr std::chrono::seconds kUnremarkableGap{10};
  std::optional<SnapshotNumber> chosen;
  auto gap = std::chrono::milliseconds::max();
  auto least_overshoot = std::chrono::milliseconds::max();
  for (const auto& [number, time] : snapshots) {
    if (time > wanted) {
      least_overshoot = std::min(least_overshoot, time - wanted);
    } else if (wanted - time <= std::min(gap, least_overshoot)) {
      chosen = number;
      gap = wanted - time;
    }
  }
  if (!chosen) {
    throw Error(Concat(
        place, " has no snapshot from ", FormatTime(wanted), " or before",
        snapshots.empty() ? "" : "; the oldest is from " + FormatTime(snapshots.begin()->second)));
  }
  if (gap <= kUnremarkableGap) return {*chosen, ""};
  return {*chosen,
          Concat("snapshot ", *chosen, " is from ", FormatTime(wanted - gap), ", which is ",
                 FormatDuration(std::chrono::floor<std::chrono::seconds>(gap)),
                 " before the time that was asked for; there is none in between")};
}

}  // namespace shardkeep::detail
