#pragma once

#include "players/account.h"
#include "players/player_output.h"
#include "players/server.h"

namespace shardkeep::detail {

inline constexpr std::array<std::string_view, 5> kBuiltInCommands = {"register", "login", "help",
                                                                     "ping", "quit"};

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
  bool OnInputEnded() override;

  void SendEvent(std::string_view text);

  // For its running command. The first holds back further lines until the second.
  void AwaitAnswer();
  void Answer(Confirmation level, const std::optional<ActionFailure>& failure,
              std::string_view text, const std::vector<std::string>& lines);

  // Each says why, and closes. The second also logs the player out now, and not only once closed.
  void SayAndClose(std::string_view reason);
  void Dismiss(std::string_view reason);

  // A few times a second: closes a connection that is idle, or whose output is stuck.
  void Housekeep(EventLoop::Clock::time_point now);

  // After the last snapshot, for output that it did not confirm.
  void GiveUpOnOutput() { output_.GiveUp(); }

 private:
  // The first is for what says nothing of the world, and the second for what does.
  void Reply(std::string_view verdict, std::string_view text,
             const std::vector<std::string>& lines = {});
  void ReplyWhenConfirmed(Confirmation level, std::string_view verdict, std::string_view text,
                          const std::vector<std::string>& lines = {});

  // Runs game code for this player. If it fails, answers with the error and returns false.
  bool Act(const Action& action, Confirmation level, const std::function<void()>& body);
  void ReplyToFailure(Confirmation level, const ActionFailure& failure);
  void Close();
  void RefuseAndClose(std::string_view reason);
  bool TakeTurn();
  void Help();
  void RunCommand(const std::string& name, std::string_view text);
  void Register(const std::string& name, const std::string& password);
  void Login(const std::string& name, const std::string& password);
  void RefuseLogin(const std::string& key);
  void CreateCharacter(Ref<Account> account);
  void Enter(Ref<Account> account);
  void Leave();

  // Pauses the connection, runs `slow` on the password thread, then `then` here if still connected.
  template <class Slow, class Then>
  void OffThread(Slow slow, Then then);

  Server& server_;
  LineConnection& connection_;
  PlayerOutput output_;
  Ref<Mobile> character_;
  std::string account_name_;
  bool closed_ = false;
  bool waiting_ = false;  // For a password to be hashed.
  bool awaits_answer_ = false;
  int failed_logins_ = 0;
  double turns_;  // A token bucket of commands.
  EventLoop::Clock::time_point last_line_ = EventLoop::Clock::now();
};

}  // namespace shardkeep::detail
