// A server with its own Boost.Asio loop and its own protocol, on shardkeep::Host. It has no
// passwords, so it listens on loopback only.
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <charconv>
#include <iostream>

#include "connection.h"

namespace arena {
namespace {

constexpr std::chrono::milliseconds kTick{50};

class Program {
 public:
  int RunTool(int argc, char** argv) { return ToolsMain(argc, argv, world_, Options("")); }

  int Serve(const std::string& config, bool takes_over) {
    shardkeep::HostOptions options = Options(config);
    options.accepted.take_over = takes_over;
    host_.emplace(world_, std::move(options));
    if (!acceptor_) acceptor_.emplace(io_, tcp::endpoint(asio::ip::address_v4::loopback(), port_));
    acceptor_->non_blocking(true);
    std::cerr << "arena is on port " << acceptor_->local_endpoint().port() << '\n';
    Accept();
    Tick();
    while (!host_->StopRequested()) io_.run_one();
    return host_->Close().Saved() ? 0 : 1;
  }

 private:
  shardkeep::HostOptions Options(const std::string& config) {
    return {
        .config = config,
        .handle_signals = true,
        .wake = [this] { asio::post(io_, [this] { host_->Poll(); }); },
        .set_up = [this] { game_.SetUp(); },
        .settings = {{"port", port_, 0, 65535}, {"potion_price", game_.potion_price, 1, 1000}},
        .admin_commands = {{"grant", "NAME GOLD",
                            [this](const auto& words) { return Grant(words); }}},
        .metrics = {{"arena_heroes", "Heroes who have joined.",
                     [this] { return static_cast<double>(game_.HeroCount()); }}},
        .on_hand_over = [this] { return HandOver(); },
        .on_take_over = [this](const std::vector<HandedOver>& parts) { TakeOver(parts); },
    };
  }

  // For `admin deploy`. The port comes first, and then the connections.
  std::vector<HandedOver> HandOver() {
    std::vector<HandedOver> parts = {{acceptor_->native_handle()}};
    for (Connection* const connection : lobby_.connections) parts.push_back(connection->HandOver());
    return parts;
  }

  // The sockets are still the old build's. They are ours by the time that the loop runs.
  void TakeOver(const std::vector<HandedOver>& parts) {
    acceptor_.emplace(io_, tcp::v4(), parts.front().descriptor);
    for (const HandedOver& part : std::span(parts).subspan(1)) {
      const auto connection =
          std::make_shared<Connection>(tcp::socket(io_, tcp::v4(), part.descriptor),
                                       shardkeep::FromBytes<Session>(part.bytes, world_), lobby_);
      asio::post(io_, [connection] { connection->GoOn(); });
    }
  }

  std::string Grant(const std::vector<std::string>& words) {
    const std::string& amount = words[1];
    std::uint32_t gold = 0;
    const auto [end, error] = std::from_chars(amount.data(), amount.data() + amount.size(), gold);
    if (error != std::errc() || *end != '\0') throw CommandError(amount + " is not an amount");
    game_.Grant(words[0], gold);
    return "granted " + amount + " gold to " + words[0];
  }

  void Accept() {
    acceptor_->async_wait(tcp::acceptor::wait_read, [this](error_code error) {
      tcp::socket socket = acceptor_->accept(error);
      if (!error) std::make_shared<Connection>(std::move(socket), Session(), lobby_)->GoOn();
      Accept();
    });
  }

  void Tick() {
    world_.RunTimers();
    host_->EndTick(kTick);
    ticker_.expires_after(kTick);
    ticker_.async_wait([this](error_code) { Tick(); });
  }

  // These two come first, since the loop's handlers and the world's callbacks hold connections.
  Lobby lobby_{world_, game_, host_};
  asio::io_context io_;
  asio::steady_timer ticker_{io_};
  std::optional<tcp::acceptor> acceptor_;
  std::uint16_t port_ = 7000;
  shardkeep::World world_;
  Arena game_{world_};
  std::optional<shardkeep::Host> host_;
};

}  // namespace
}  // namespace arena

int main(int argc, char** argv) {
  try {
    arena::Program program;
    const std::string_view command = argc > 1 ? argv[1] : "";
    const bool takes_over = argc == 4 && std::string_view(argv[3]) == "--take-over";
    if (command == "serve" && (argc == 3 || takes_over)) return program.Serve(argv[2], takes_over);
    if (command == "admin" || command == "check" || command == "check-config")
      return program.RunTool(argc, argv);
    std::cerr << "usage: arena serve CONFIG [--take-over]\n       arena admin|check|check-config "
                 "--help\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
