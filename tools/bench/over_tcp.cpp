// Durable transfers as a client sees them: our stock server, and Redis. Each checks a balance,
// moves an amount between two random accounts, and answers with one line once that is on disk. One
// client on one thread serves for both, and keeps a number of requests in flight on each
// connection.
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <csignal>
#include <deque>
#include <filesystem>
#include <iostream>
#include <thread>

#include "bench.h"

namespace shardkeep::bench {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;

constexpr std::uint32_t kAccounts = 100'000;
constexpr int kMostConnections = 64;
constexpr std::chrono::milliseconds kLengthOfSample{1000};

constexpr std::string_view kRedisFunctions = R"(#!lua name=bank
redis.register_function("open", function(_, arguments)
  for i = 0, arguments[1] - 1 do redis.call("SET", "a" .. i, 1000000) end
  return 1
end)
redis.register_function("pay", function(keys, arguments)
  if tonumber(redis.call("GET", keys[1])) < tonumber(arguments[1]) then
    return redis.error_reply("too little")
  end
  redis.call("DECRBY", keys[1], arguments[1])
  redis.call("INCRBY", keys[2], arguments[1])
  return 1
end))";

// In the form that Redis parses the most quickly.
void AppendForRedis(std::string& out, std::initializer_list<std::string_view> words) {
  fmt::format_to(std::back_inserter(out), "*{}\r\n", words.size());
  for (const std::string_view word : words)
    fmt::format_to(std::back_inserter(out), "${}\r\n{}\r\n", word.size(), word);
}

struct TcpSample {
  double per_second;
  double p99_ms;
  double cpu_us;  // Of the server, for each.
};

// A server's process, and the client's connections to it.
class Bank {
 public:
  using AppendTransfer = void (*)(std::string& out, std::uint32_t from, std::uint32_t to);

  Bank(pid_t server, std::uint16_t port, AppendTransfer append) : server_(server), append_(append) {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(30);
    while (std::ssize(connections_) < kMostConnections) {
      Tcp::socket socket(context_);
      boost::system::error_code refused;
      std::ignore = socket.connect({asio::ip::address_v4::loopback(), port}, refused);
      if (!refused) {
        socket.set_option(Tcp::no_delay(true));
        connections_.push_back({std::move(socket), {}});
      } else if (Clock::now() < deadline) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      } else {
        Stop();
        throw Error(fmt::format("nothing listens on port {}", port));
      }
    }
  }
  Bank(const Bank&) = delete;
  Bank& operator=(const Bank&) = delete;
  ~Bank() { Stop(); }

  // For setting up. The reply must come in one piece.
  void Ask(int connection, const std::string& request) {
    Connection& its = connections_.at(static_cast<std::size_t>(connection));
    asio::write(its.socket, asio::buffer(request));
    ReadReplies(its);
  }

  TcpSample Run(std::size_t connection_count, std::size_t in_flight) {
    const std::span<Connection> used = std::span(connections_).first(connection_count);
    std::vector<pollfd> sockets;
    const double cpu_before = CpuSeconds();
    const Clock::time_point start = Clock::now();
    for (Connection& connection : used) {
      sockets.push_back({connection.socket.native_handle(), POLLIN, 0});
      Send(connection, in_flight);
    }
    Samples waits;
    for (std::size_t unanswered = connection_count * in_flight; unanswered > 0;) {
      constexpr int kPatienceMs = 30'000;
      if (::poll(sockets.data(), sockets.size(), kPatienceMs) <= 0)
        throw Error("a server is stuck");
      for (std::size_t i = 0; i < used.size(); ++i) {
        if (sockets[i].revents == 0) continue;
        const std::size_t replies = ReadReplies(used[i]);
        const Clock::time_point now = Clock::now();
        for (std::size_t left = replies; left > 0; --left, used[i].sent.pop_front())
          waits.push_back(Milliseconds(now - used[i].sent.front()));
        if (now - start < kLengthOfSample) {
          Send(used[i], replies);
        } else {
          unanswered -= replies;
        }
      }
    }
    const auto count = static_cast<double>(waits.size());
    const double per_second = count / MillisecondsSince(start) * 1000;
    const auto p99 = waits.begin() + std::ssize(waits) * 99 / 100;
    std::ranges::nth_element(waits, p99);
    return {per_second, *p99, (CpuSeconds() - cpu_before) / count * 1e6};
  }

 private:
  struct Connection {
    Tcp::socket socket;
    std::deque<Clock::time_point> sent;
    bool is_at_start_of_line = true;
  };

  void Stop() const {
    ::kill(server_, SIGTERM);
    ::waitpid(server_, nullptr, 0);
  }

  void Send(Connection& connection, std::size_t count) {
    bytes_.clear();
    for (std::size_t i = 0; i < count; ++i) {
      const auto from = static_cast<std::uint32_t>(random_() % kAccounts);
      append_(bytes_, from, static_cast<std::uint32_t>(random_() % kAccounts));
    }
    connection.sent.insert(connection.sent.end(), count, Clock::now());
    asio::write(connection.socket, asio::buffer(bytes_));
  }

  // Returns how many lines have ended. Our "error" and Redis's "-" must not count as transfers.
  std::size_t ReadReplies(Connection& connection) {
    const std::string_view read(chunk_.data(), connection.socket.read_some(asio::buffer(chunk_)));
    std::size_t lines = 0;
    for (const char c : read) {
      if (connection.is_at_start_of_line && (c == 'e' || c == '-' || c == '*'))
        throw Error(fmt::format("a server has answered: {}", read));
      connection.is_at_start_of_line = c == '\n';
      if (c == '\n') ++lines;
    }
    return lines;
  }

  [[nodiscard]] double CpuSeconds() const {
    clockid_t clock{};
    timespec time{};
    if (::clock_getcpuclockid(server_, &clock) != 0 || ::clock_gettime(clock, &time) != 0)
      throw Error("cannot read a server's CPU time");
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  }

  pid_t server_;
  AppendTransfer append_;
  asio::io_context context_;
  std::vector<Connection> connections_;
  std::mt19937_64 random_{1};
  std::string bytes_;
  std::array<char, 4096> chunk_{};
};

std::unique_ptr<Bank> OpenOurs(const std::string& work) {
  constexpr std::uint16_t kPort = 18595;
  const std::string data = work + "/bank";
  TimeProgram({"shardkeep-bench-bank", "generate", "--data", data, "--items",
               std::to_string(kAccounts), "--mobiles", "0"});
  WriteAndSync(data + ".toml", detail::AsBytes("[server]\ncommands_per_second = 1000000\n"));
  const pid_t server = Spawn({"shardkeep-bench-bank", "serve", "--data", data, "--config",
                              data + ".toml", "--port", std::to_string(kPort)});
  auto bank = std::make_unique<Bank>(
      server, kPort, [](std::string& out, std::uint32_t from, std::uint32_t to) {
        const std::uint32_t first = ToNumber(FirstSerial(EntityKind::kItem));
        fmt::format_to(std::back_inserter(out), "pay 0x{:X}:1 0x{:X}:1 1\n", first + from,
                       first + to);
      });
  for (int i = 0; i < kMostConnections; ++i) bank->Ask(i, fmt::format("register teller{} pw\n", i));
  return bank;
}

std::unique_ptr<Bank> OpenRedis(const std::string& work) {
  constexpr std::uint16_t kPort = 18596;
  const std::string data = work + "/redis";
  std::filesystem::create_directory(data);
  const pid_t server = SpawnFromPath({"redis-server", "--bind", "127.0.0.1", "--port",
                                      std::to_string(kPort), "--dir", data, "--save", "",
                                      "--appendonly", "yes", "--appendfsync", "always"});
  if (server == 0) return nullptr;
  auto bank = std::make_unique<Bank>(
      server, kPort, [](std::string& out, std::uint32_t from, std::uint32_t to) {
        AppendForRedis(
            out, {"FCALL", "pay", "2", fmt::format("a{}", from), fmt::format("a{}", to), "1"});
      });
  std::string load;
  AppendForRedis(load, {"FUNCTION", "LOAD", kRedisFunctions});
  bank->Ask(0, load);
  std::string open;
  AppendForRedis(open, {"FCALL", "open", "0", std::to_string(kAccounts)});
  bank->Ask(0, open);
  return bank;
}

}  // namespace

void MeasureOverTcp(const std::string& work, int times, Results& results) {
  const std::unique_ptr<Bank> redis = OpenRedis(work);
  if (redis == nullptr) {
    std::cerr << "leaving out Redis; to have it, run scripts/install-packages bench\n";
    return;
  }
  const std::unique_ptr<Bank> ours = OpenOurs(work);
  using Shape = std::pair<std::size_t, std::size_t>;
  for (const auto& [connections, in_flight] : {Shape(1, 1), Shape(64, 1), Shape(64, 40)}) {
    std::array<std::vector<TcpSample>, 2> samples;
    for (int i = 0; i < times; ++i) {
      samples[0].push_back(ours->Run(connections, in_flight));
      samples[1].push_back(redis->Run(connections, in_flight));
    }
    const std::string shape = fmt::format("{}x{}", connections, in_flight);
    // Notes both medians, and returns ours over theirs.
    const auto compare = [&](std::string_view name, double TcpSample::* measure) {
      std::array<double, 2> medians{};
      for (std::size_t side = 0; side < medians.size(); ++side) {
        Samples values;
        for (const TcpSample& sample : samples.at(side)) values.push_back(sample.*measure);
        medians.at(side) = Median(values);
        results.sizes.emplace_back(
            fmt::format("{}_{}_{}", side == 0 ? "tcp" : "redis", name, shape), medians.at(side));
      }
      return medians[0] / medians[1];
    };
    results.ratios.emplace_back("rate_over_redis_" + shape,
                                compare("per_second", &TcpSample::per_second));
    results.ratios.emplace_back("p99_over_redis_" + shape, compare("p99_ms", &TcpSample::p99_ms));
    results.ratios.emplace_back("cpu_over_redis_" + shape, compare("cpu_us", &TcpSample::cpu_us));
  }
}

}  // namespace shardkeep::bench
