#include "progress.h"

#include <cstdio>

#include "base/concat.h"
#include "base/os/process.h"

namespace shardkeep::savedump {

Progress::Progress(const Context& context, std::uint64_t total)
    : total_(std::max<std::uint64_t>(total, 1)),
      on_terminal_(context.IsCommandLine() && detail::IsTerminal(stderr)) {}

Progress::~Progress() {
  if (shown_ != 0) std::fputs("\r\x1b[K", stderr);
}

void Progress::Add(std::uint64_t done) {
  constexpr std::uint64_t kBar = 40;
  if (!on_terminal_) return;
  const std::uint64_t filled = std::min(kBar, (done_ += done) * kBar / total_);
  if (std::chrono::steady_clock::now() - start_ < std::chrono::milliseconds(500) ||
      shown_.exchange(filled + 1) == filled + 1)
    return;
  std::fputs(
      detail::Concat("\r[", std::string(filled, '#'), std::string(kBar - filled, '.'), "]").c_str(),
      stderr);
}

}  // namespace shardkeep::savedump
