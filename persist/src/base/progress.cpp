#include "base/progress.h"

#include <algorithm>
#include <cstdio>

#include "base/concat.h"
#include "base/os/process.h"

namespace shardkeep::detail {

Progress::Progress(std::uint64_t total, ProgressBar bar)
    : total_(total), on_terminal_(bar == ProgressBar::kOnTerminal && IsTerminal(stderr)) {}

void Progress::Hide() {
  if (shown_.exchange(0) != 0) std::fputs("\r\x1b[K", stderr);
}

void Progress::Show(std::uint64_t done, std::uint64_t total) {
  constexpr std::uint64_t kBar = 40;
  if (!on_terminal_) return;
  const std::uint64_t filled = std::min(kBar, done * kBar / std::max<std::uint64_t>(total, 1));
  if (std::chrono::steady_clock::now() - start_ < std::chrono::milliseconds(500) ||
      shown_.exchange(filled + 1) == filled + 1)
    return;
  std::fputs(Concat("\r[", std::string(filled, '#'), std::string(kBar - filled, '.'), "]").c_str(),
             stderr);
}

}  // namespace shardkeep::detail
