// A server with its own Boost.Asio loop and its own protocol, on shardkeep::Host.
//
// A request is an Op, a byte that gives a length, and that many bytes. Its reply is a byte, which
// is 0 for done and 1 for refused, and a 32-bit number with its low byte first. It has no
// passwords, so it listens on loopback only.
#include <shardkeep/host/host.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <charconv>
#include <iostream>

#include "arena.h"

namespace arena {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using shardkeep::CommandError;
using shardkeep::Confirmation;

constexpr std::chrono::milliseconds kTick{50};

enum class Op : std::uint8_t { kJoin, kBuy, kEnterVault, kLootVault, kChampion };
constexpr std::array<std::string_view, 5> kOpNames = {"join", "buy", "enter", "loot", "champion"};

// It has one request under way at a time, so its replies keep their order.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, shardkeep::World& world, Arena& game, shardkeep::Host& host)
      : socket_(std::move(socket)), world_(world), game_(game), host_(host) {}

  void ReadRequest() {
    asio::async_read(socket_, asio::buffer(head_),
                     [self = shared_from_this()](error_code error, std::size_t) {
                       if (!error) self->ReadText();
                     });
  }

 private:
  void ReadText() {
    text_.resize(head_[1]);
    asio::async_read(socket_, asio::buffer(text_),
                     [self = shared_from_this()](error_code error, std::size_t) {
                       if (!error && self->head_[0] < kOpNames.size())
                         self->Handle(Op{self->head_[0]});
                     });
  }

  void Handle(Op op) {
    try {
      world_.Transact({.action = kOpNames.at(head_[0]), .actor = hero_}, [&] {
        const std::uint32_t number = Play(op);
        // No crash can take back a purchase that the player has been told of.
        host_.WhenConfirmed(op == Op::kBuy ? Confirmation::kDisk : Confirmation::kNone,
                            [self = shared_from_this(), number] { self->Reply(true, number); });
      });
    } catch (const CommandError&) {
      Reply(false, 0);
    } catch (const std::exception& bug) {
      std::cerr << "undid " << kOpNames.at(head_[0]) << ": " << bug.what() << '\n';
      Reply(false, 0);
    }
  }

  std::uint32_t Play(Op op) {
    if (op == Op::kJoin) hero_ = game_.Join(text_);
    if (!hero_) throw CommandError("join first");
    if (op == Op::kBuy) return game_.BuyPotion(hero_);
    if (op == Op::kEnterVault) return game_.EnterVault(hero_);
    if (op == Op::kLootVault) return game_.LootVault(hero_);
    return ToNumber((op == Op::kChampion ? game_.Champion() : hero_).Id().serial);
  }

  void Reply(bool is_done, std::uint32_t number) {
    reply_[0] = is_done ? 0 : 1;
    for (std::size_t i = 0; i < sizeof number; ++i)
      reply_.at(i + 1) = static_cast<std::uint8_t>(number >> (8 * i));
    asio::async_write(socket_, asio::buffer(reply_),
                      [self = shared_from_this()](error_code error, std::size_t) {
                        if (!error) self->ReadRequest();
                      });
  }

  tcp::socket socket_;
  shardkeep::World& world_;
  Arena& game_;
  shardkeep::Host& host_;
  Ref<Hero> hero_;
  std::array<std::uint8_t, 2> head_{};
  std::string text_;
  std::array<std::uint8_t, 5> reply_{};
};

class Program {
 public:
  int RunTool(int argc, char** argv) { return ToolsMain(argc, argv, world_, Options("")); }

  int Serve(const std::string& config, bool takes_over) {
    shardkeep::HostOptions options = Options(config);
    options.accepted.take_over = takes_over;
    host_.emplace(world_, std::move(options));
    acceptor_.emplace(io_, tcp::endpoint(asio::ip::address_v4::loopback(), port_));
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
    };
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
    acceptor_->async_accept([this](error_code error, tcp::socket socket) {
      if (!error)
        std::make_shared<Connection>(std::move(socket), world_, game_, *host_)->ReadRequest();
      Accept();
    });
  }

  void Tick() {
    world_.RunTimers();
    host_->EndTick(kTick);
    ticker_.expires_after(kTick);
    ticker_.async_wait([this](error_code) { Tick(); });
  }

  asio::io_context io_;  // First, since the world's callbacks hold connections.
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
