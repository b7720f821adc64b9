#include "saves/timelines.h"

namespace shardkeep::savedump {
namespace {

using detail::SnapshotInfo;

bool MayBeInThePastOf(const SnapshotInfo& earlier, const SnapshotInfo& later) {
  const std::uint64_t entry = earlier.ledger.newest;
  return earlier.number <= later.predecessor && earlier.world_time <= later.world_time &&
         entry <= later.ledger.newest && later.ledger.OwnAtOrBelow(entry) == entry;
}

// For those that a manifest of an older format did not list. It is exact while a timeline's first
// snapshot is kept, and after that for each snapshot that has abandoned entries.
std::vector<detail::Fork> InferForks(std::span<const SnapshotInfo> kept, SnapshotNumber below) {
  std::vector<detail::Fork> forks;
  for (std::size_t i = 1; i < kept.size() && kept[i].number < below; ++i) {
    if (kept[i].timeline == kept[i - 1].timeline) continue;
    detail::Fork& fork = forks.emplace_back(detail::Fork{.first = kept[i].number});
    for (const SnapshotInfo& earlier : kept.first(i)) {
      if (MayBeInThePastOf(earlier, kept[i])) fork.from = earlier.number;
    }
  }
  return forks;
}

}  // namespace

Timelines::Timelines(detail::StoreReader& store)
    : newest_(store.Contents().tip), forks_(store.Contents().forks) {
  if (forks_.size() + 1 >= store.Contents().timeline) return;
  const std::vector<detail::Fork> older = InferForks(
      store.ListSnapshots(), forks_.empty() ? SnapshotNumber{UINT64_MAX} : forks_.front().first);
  forks_.insert(forks_.begin(), older.begin(), older.end());
}

bool Timelines::LeadsTo(SnapshotNumber earlier, SnapshotNumber later) const {
  for (auto fork = forks_.rbegin(); fork != forks_.rend() && earlier < fork->first; ++fork) {
    if (fork->first <= later) later = fork->from;
  }
  return earlier <= later;
}

}  // namespace shardkeep::savedump
