#include "host/metrics_server.h"

#include "base/os/process.h"

namespace shardkeep::detail {

// Few, since their descriptors come out of those that are kept for saving.
constexpr std::size_t kMostScrapers = 64;

MetricsServer::MetricsServer(const Address& address, std::optional<int> listening,
                             ServerStatus status, std::chrono::milliseconds save_interval)
    : http_(address.host, address.port, kMostScrapers,
            "So it cannot serve metrics. Choose another port in metrics.listen.", listening),
      bound_{address.host, http_.Port()},
      latest_(std::move(status)),
      save_interval_(save_interval) {
  SurviveClosedPipe();  // docs/own-server.md promises it.
  if (!listening) latest_.snapshots.durable_since = std::chrono::steady_clock::now();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    http_.Run(*this, [&] { return stop.stop_requested(); });
  });
}

void MetricsServer::Leave() {
  thread_ = {};
  http_.Linger(std::chrono::seconds(1));
}

void MetricsServer::Publish(const ServerStatus& status, std::chrono::milliseconds save_interval) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  latest_ = status;
  save_interval_ = save_interval;
}

HttpResponse MetricsServer::Refusal(int status, const std::string& cause) const {
  return {status, "text/plain; charset=utf-8", cause + "\n"};
}

HttpResponse MetricsServer::Answer(const HttpRequest& request) try {
  const auto health = [&](const std::string& illness) {
    return illness.empty() ? Refusal(200, "ok") : Refusal(503, illness);
  };
  const std::lock_guard lock(mutex_);
  if (request.path == "/metrics")
    return {200, "text/plain; version=0.0.4; charset=utf-8", StatusPage(latest_).metrics};
  if (request.path == "/healthz") return health(Illness(latest_, save_interval_));
  if (request.path != "/healthz/replica") return Refusal(404, "there is no such page");
  if (latest_.replica) return health(Illness(*latest_.replica));
  return health(latest_.ticks.ticks == 0 ? "starting" : "no replica is configured");
} catch (const std::exception& error) {
  return Refusal(500, error.what());
}

}  // namespace shardkeep::detail
