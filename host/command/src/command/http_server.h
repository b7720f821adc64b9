// A small HTTP server for GET requests, in which no client can hold up another. This is the only
// door to Boost.Beast.
//
// One thread does all the reading and writing, and never waits for a client. A request has a limit
// on its size and on the time that it may take to arrive, and an answer on the time that it may
// take to leave. Answers are worked out on two sets of threads, so that quick requests never queue
// behind slow ones.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace shardkeep::detail {

using NamedTexts = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  // Empty if there is none. The case of `name` makes no difference.
  [[nodiscard]] std::string Header(std::string_view name) const;

  std::string path;  // As it was sent.
  NamedTexts query;  // Decoded.
  NamedTexts headers;
  std::chrono::steady_clock::time_point arrived;
};

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
  NamedTexts headers{};
};

// What a server serves. Its functions run on several threads at once, and must not throw.
class HttpSite {
 public:
  virtual ~HttpSite() = default;

  // How long an answer may take. One that is instant is made on the thread that reads and writes,
  // as this choice is.
  enum class Pace : std::uint8_t { kInstant, kQuick, kSlow };
  [[nodiscard]] virtual Pace PaceOf(const HttpRequest& /*request*/) const { return Pace::kInstant; }
  virtual HttpResponse Answer(const HttpRequest& request) = 0;

  // For a request that the server itself turns down.
  [[nodiscard]] virtual HttpResponse Refusal(int status, const std::string& cause) const = 0;
};

class HttpServer {
 public:
  // `host` is an IP address, or "localhost". Throws Error if it is not, or cannot be listened on.
  // With a port of 0, the system picks one. `advice` ends the error for a port that is taken.
  // Given a socket that is `listening` there already, it owns that instead.
  HttpServer(const std::string& host, std::uint16_t port, std::size_t most_connections,
             std::string_view advice, std::optional<int> listening = std::nullopt);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] std::string Address() const;  // "127.0.0.1:8593", "[::1]:8593"
  [[nodiscard]] std::uint16_t Port() const;
  [[nodiscard]] int Descriptor() const;

  // Call it once. It serves until `should_stop`, which it asks several times a second. Then it
  // waits for the answers that are being worked out, and drops them.
  void Run(HttpSite& site, const std::function<bool()>& should_stop);

  // After Run, for a site whose answers are instant: gives those who have connected that long to
  // get theirs.
  void Linger(std::chrono::milliseconds patience);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Whether `host` is "localhost", or an IP address by which only this machine can be reached.
bool IsLoopback(const std::string& host);

// `text` with every byte that cannot stand in a URL, or in a header, as %XX.
std::string PercentEncoded(const std::string& text);

}  // namespace shardkeep::detail
