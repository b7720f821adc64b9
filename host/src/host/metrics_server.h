#pragma once

#include <mutex>
#include <thread>

#include "command/http_server.h"
#include "host/status.h"
#include "net/address.h"

namespace shardkeep::detail {

// Serves /metrics and the health checks from a thread of its own, so it answers even if the game is
// stuck.
class MetricsServer final : private HttpSite {
 public:
  // Takes the port. Throws if it cannot.
  explicit MetricsServer(const Address& address) : MetricsServer(address, std::nullopt, {}, {}) {}

  // Goes on with a socket that another process has been answering on.
  MetricsServer(const Address& address, std::optional<int> listening, ServerStatus status,
                std::chrono::milliseconds save_interval);

  [[nodiscard]] Address Bound() const { return bound_; }
  [[nodiscard]] int Descriptor() const { return http_.Descriptor(); }

  // Leaves the port to another process, and answers those who have connected.
  void Leave();

  // For the game thread. It never waits: if a request is reading the last status, this one is
  // skipped.
  void Publish(const ServerStatus& status, std::chrono::milliseconds save_interval);

 private:
  HttpResponse Answer(const HttpRequest& request) override;
  [[nodiscard]] HttpResponse Refusal(int status, const std::string& cause) const override;

  HttpServer http_;
  Address bound_;
  std::mutex mutex_;  // For the next two.
  ServerStatus latest_;
  std::chrono::milliseconds save_interval_{};
  std::jthread thread_;
};

}  // namespace shardkeep::detail
