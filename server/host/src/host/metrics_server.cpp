#include <httplib.h>
#include <shardkeep/persist/error.h>

#include "host/metrics.h"

namespace shardkeep::detail {

struct MetricsServer::Parts {
  static void Answer(httplib::Response& response, const std::string& illness) {
    response.status = illness.empty() ? 200 : 503;
    response.set_content((illness.empty() ? "ok" : illness) + "\n", "text/plain; charset=utf-8");
  }

  std::pair<ServerStatus, std::chrono::milliseconds> Latest() {
    const std::lock_guard lock(mutex);
    return latest;
  }

  httplib::Server http;
  Address address;
  std::mutex mutex;
  std::pair<ServerStatus, std::chrono::milliseconds> latest;
  std::atomic<bool> finished = false;
  std::thread thread;
};

MetricsServer::MetricsServer(const Address& address) : parts_(std::make_unique<Parts>()) {
  parts_->latest.first.snapshots.durable_since = std::chrono::steady_clock::now();
  httplib::Server& http = parts_->http;
  http.new_task_queue = [] { return new httplib::ThreadPool(2); };
  http.set_keep_alive_max_count(1)
      .set_keep_alive_timeout(1)
      .set_read_timeout(1)
      .set_write_timeout(1)
      .set_payload_max_length(0);
  // The default, SO_REUSEPORT, would let two servers share a port without a word.
  http.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  http.Get("/metrics", [this](const httplib::Request&, httplib::Response& response) {
    response.set_content(PrometheusText(parts_->Latest().first),
                         "text/plain; version=0.0.4; charset=utf-8");
  });
  http.Get("/healthz", [this](const httplib::Request&, httplib::Response& response) {
    const auto [status, save_interval] = parts_->Latest();
    Parts::Answer(response, Illness(status, save_interval));
  });
  http.Get("/healthz/replica", [this](const httplib::Request&, httplib::Response& response) {
    const ServerStatus status = parts_->Latest().first;
    if (status.replica) return Parts::Answer(response, Illness(*status.replica));
    Parts::Answer(response, status.ticks.ticks == 0 ? "starting" : "no replica is configured");
  });
  int port = address.port;
  if (port == 0) port = http.bind_to_any_port(address.host);
  if (port < 0 || (address.port != 0 && !http.bind_to_port(address.host, port))) {
    throw Error("cannot serve metrics on " + address.Text() + ": is the port in use?");
  }
  parts_->address = {address.host, static_cast<std::uint16_t>(port)};
  parts_->thread = std::thread([this] {
    parts_->http.listen_after_bind();
    parts_->finished = true;
  });
}

MetricsServer::~MetricsServer() {
  // stop() does nothing until the thread has started listening.
  while (!parts_->http.is_running() && !parts_->finished) std::this_thread::yield();
  parts_->http.stop();
  parts_->thread.join();
}

Address MetricsServer::Bound() const { return parts_->address; }

void MetricsServer::Publish(const ServerStatus& status, std::chrono::milliseconds save_interval) {
  if (const std::unique_lock lock(parts_->mutex, std::try_to_lock); lock)
    parts_->latest = {status, save_interval};
}

}  // namespace shardkeep::detail
