#include "store/history_window.h"

#include <algorithm>

namespace shardkeep::detail {

HistoryWindow::HistoryWindow(const Manifest& manifest, WallTime now) {
  const WallTime tip_time = manifest.TipTime();
  const auto [earlier, later] = std::minmax(now, tip_time);
  for (const FileEntry& file : manifest.files) {
    // A file from the future gets no mark, and so ages out with the next one that has.
    if (file.last < file.first || file.last_time > later) continue;
    marks_.push_back({file.last, file.last_time - (file.last_time <= earlier ? earlier : later)});
  }
  std::ranges::sort(marks_, {}, &Mark::number);
}

void HistoryWindow::Note(SnapshotNumber number, std::chrono::milliseconds running_time) {
  marks_.push_back({number, running_time});
  latest_ = running_time;
}

SnapshotNumber HistoryWindow::Start(std::chrono::milliseconds history) {
  while (!marks_.empty() && latest_ - marks_.front().running_time > history) {
    start_ = marks_.front().number + 1;
    marks_.pop_front();
  }
  return start_;
}

}  // namespace shardkeep::detail
