#include <shardkeep/host/host.h>

#include "base/concat.h"
#include "host/host_core.h"

namespace shardkeep {

Host::Host(Database& world, HostOptions options)
    : core_(std::make_unique<detail::HostCore>(world, std::move(options), detail::HostExtras())) {
  if (const std::vector<std::string>& keys = core_->config.player_keys; !keys.empty())
    core_->log.Warning("this game has its own loop, so these keys of [server] do nothing: " +
                       detail::Join(keys, ", "));
  core_->RefuseIfServed();
  core_->Start();
}

Host::~Host() = default;

void Host::EndTick(std::chrono::milliseconds elapsed) {
  core_->EndTick(elapsed, detail::HostCore::Clock::now());
}
void Host::Poll() { core_->Poll(); }
void Host::WhenConfirmed(Confirmation level, std::function<void()> callback) {
  core_->WhenConfirmed(level, std::move(callback));
}
bool Host::StopRequested() const { return core_->IsStopping(); }
void Host::RequestStop() { core_->RequestStop(); }
SnapshotResult Host::Close() { return core_->Close(); }

}  // namespace shardkeep
