#include <shardkeep/host/host.h>

#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "engine/directory_of.h"
#include "host/host_core.h"

namespace shardkeep {
namespace {

detail::Players& NoPlayers() {
  static detail::Players players;
  return players;
}

}  // namespace

Host::Host(Database& world, HostOptions options)
    : core_(std::make_unique<detail::HostCore>(world, std::move(options), detail::HostMode(),
                                               NoPlayers(), detail::CommandsOfHost())) {
  if (const std::vector<std::string>& keys = core_->config.player_keys; !keys.empty())
    core_->log.Warning("this game has its own loop, so these keys of [server] do nothing: " +
                       detail::Join(keys, ", "));
  core_->Start();
  detail::ReserveClock(world, true);  // A loop that went round the host would run no schedule.
}

Host::~Host() {
  detail::ReserveClock(core_->world, false);
  core_->WarnUnlessClosed();
}

void Host::EndTick(std::chrono::milliseconds elapsed) {
  detail::ReserveClock(core_->world, false);
  const detail::AtScopeExit reserve([this] { detail::ReserveClock(core_->world, true); });
  // Of the game's own loop, a host sees only the transactions. So a tick is those, and its end.
  core_->EndTick(elapsed, detail::HostCore::Clock::now(), core_->TimeOfActionsInTick());
}
void Host::Poll() { core_->Poll(); }
void Host::WhenConfirmed(Confirmation level, std::function<void()> callback) {
  core_->WhenConfirmed(level, std::move(callback));
}
void Host::Transfer(Ref<WorldObject> root, std::string_view to) {
  core_->RequireExchange().Send(root, to);
}
bool Host::StopRequested() const { return core_->IsStopping(); }
void Host::RequestStop() { core_->RequestStop(); }
SnapshotResult Host::Close() { return core_->Close(); }

}  // namespace shardkeep
