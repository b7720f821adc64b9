// A load generator that plays as real clients do. It connects to loopback only, and stops by
// itself.
#include <fmt/format.h>

#include <iostream>
#include <random>

#include "base/concat.h"
#include "cli/commands.h"

namespace shardkeep::detail {
namespace {

struct Tally {
  std::uint64_t playing = 0;
  std::uint64_t done = 0;
  std::uint64_t refused = 0;
  std::uint64_t lost = 0;
  std::string last_refusal;
  TickHistogram reply_times;
};

class BotPlayer final : public LineHandler, public std::enable_shared_from_this<BotPlayer> {
 public:
  BotPlayer(EventLoop& loop, LineConnection& connection, const BotOptions& options,
            std::uint32_t number, Bot script, Tally& tally)
      : loop_(loop),
        connection_(&connection),
        options_(options),
        account_(Concat("bot", number, " botpassword")),
        script_(std::move(script)),
        random_(options.seed + number),
        tally_(tally) {
    Send("register " + account_);
  }

  void OnLine(std::string_view line) override {
    if (line.starts_with('*')) return;
    reply_ += Concat(line, "\n");
    const bool ok = line.starts_with("ok");
    if (!ok && !line.starts_with("error")) return;
    const std::string reply = std::exchange(reply_, "");
    if (playing_) {
      ++(ok ? tally_.done : tally_.refused);
      tally_.reply_times.Add(EventLoop::Clock::now() - sent_at_);
    } else if (ok) {
      playing_ = true;
      ++tally_.playing;
    } else {
      tally_.last_refusal = line;
      return std::exchange(tried_login_, true) ? connection_->Close() : Send("login " + account_);
    }
    const auto pause =
        std::chrono::microseconds(std::uint64_t{options_.pause_ms} * (500 + random_() % 1000));
    loop_.At(EventLoop::Clock::now() + pause,
             [self = shared_from_this(), command = script_ ? script_(reply) : "ping"] {
               self->Send(command);
             });
  }

  void OnLineTooLong() override {}

  void OnClosed() override {
    connection_ = nullptr;
    if (++tally_.lost == options_.count) loop_.Stop();
  }

 private:
  void Send(const std::string& command) {
    sent_at_ = EventLoop::Clock::now();
    if (connection_ != nullptr) connection_->Send(command + "\n");
  }

  EventLoop& loop_;
  LineConnection* connection_;
  const BotOptions& options_;
  std::string account_;
  Bot script_;
  std::mt19937_64 random_;
  Tally& tally_;
  std::string reply_;
  EventLoop::Clock::time_point sent_at_;
  bool playing_ = false;
  bool tried_login_ = false;
};

}  // namespace

int RunBots(const Game& game, const BotOptions& options) {
  constexpr LineLimits kLimits{std::size_t{64} << 10U, std::size_t{64} << 10U};
  RaiseFileLimit();
  Tally tally;
  EventLoop loop;
  for (std::uint32_t number = 1; number <= options.count; ++number) {
    loop.Connect({"127.0.0.1", options.port}, kLimits, [&](LineConnection& connection) {
      return std::make_shared<BotPlayer>(
          loop, connection, options, number,
          game.make_bot ? game.make_bot(options.seed * 1'000'003 + number) : nullptr, tally);
    });
  }
  loop.At(EventLoop::Clock::now() + std::chrono::seconds(options.seconds), [&] { loop.Stop(); });
  loop.Run();
  std::cout << fmt::format(
      "{} of {} bots played: {} commands done, {} refused; replies took {:.2f} ms (median), {:.2f} "
      "ms (99%)\n",
      tally.playing, options.count, tally.done, tally.refused,
      tally.reply_times.Percentile(0.5) * 1000, tally.reply_times.Percentile(0.99) * 1000);
  if (tally.lost == 0) return 0;
  throw Error(Concat(tally.lost, " bots lost their connection",
                     tally.playing < options.count && !tally.last_refusal.empty()
                         ? "; the server said: " + tally.last_refusal
                         : ""));
}

}  // namespace shardkeep::detail
