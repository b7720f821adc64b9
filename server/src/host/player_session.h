#pragma once

#include "host/account.h"
#include "host/server.h"

namespace shardkeep::detail {

// One player's connection: its limits, its login, and its commands. See docs/protocol.md.
class PlayerSession final : public LineHandler, public std::enable_shared_from_this<PlayerSession> {
 public:
  static constexpr LineLimits kLimits{1024, std::size_t{256} << 10U};

  PlayerSession(Server& server, LineConnection& connection);

  // Null if nobody is playing that character.
  static PlayerSession* Of(const Shard& shard, Ref<Mobile> character);

  void OnLine(std::string_view line) override;
  void OnLineTooLong() override;
  void OnClosed() override;

  void SendEvent(std::string_view text);

  // Logs the player out, says why, and closes.
  void Dismiss(std::string_view reason);
  void CloseIfIdle(EventLoop::Clock::time_point now);

 private:
  void Reply(std::string_view verdict, std::string_view text,
             const std::vector<std::string>& lines = {});
  void RefuseAndClose(std::string_view reason);
  bool TakeTurn();
  void Help();
  void RunCommand(const std::string& name, std::string_view text);
  void Register(const std::string& name, const std::string& password);
  void Login(const std::string& name, const std::string& password);
  void RefuseLogin(const std::string& key);
  void Enter(Ref<Account> account);
  void Leave();

  // Pauses the connection, runs `slow` on the password thread, then `then` here if still connected.
  template <class Slow, class Then>
  void OffThread(Slow slow, Then then);

  Server& server_;
  LineConnection& connection_;
  Ref<Mobile> character_;
  bool closed_ = false;
  bool waiting_ = false;
  int failed_logins_ = 0;
  double turns_;  // A token bucket of commands.
  EventLoop::Clock::time_point last_line_ = EventLoop::Clock::now();
};

}  // namespace shardkeep::detail
