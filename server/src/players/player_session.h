#pragma once

#include "base/words.h"
#include "players/account.h"
#include "players/player_output.h"
#include "players/server.h"

namespace shardkeep::detail {

inline constexpr std::array<std::string_view, 5> kBuiltInCommands = {"register", "login", "help",
                                                                     "ping", "quit"};

// The first word of a line, and the rest.
inline std::pair<std::string_view, std::string_view> SplitFirstWord(std::string_view text) {
  const std::string_view word = text.substr(0, text.find(' '));
  return {word, Trim(text.substr(word.size()))};
}

// The server has these too, unless the game has its own of the same name. Each has its usage.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kAccountCommands = {
    {{"password", "OLD NEW"}, {"characters", ""}, {"switch", "CHARACTER"}}};

// One player's connection: its limits, its login, and its commands. See docs/protocol.md.
class PlayerSession final : public LineHandler, public std::enable_shared_from_this<PlayerSession> {
 public:
  static constexpr LineLimits kLimits{1024, std::size_t{256} << 10U};

  PlayerSession(Server& server, LineConnection& connection);

  // Goes on with one that another process has passed on. It runs no hook.
  PlayerSession(Server& server, LineConnection& connection, std::string_view session);
  [[nodiscard]] State StateToPassOn() const override;

  // Does now what OnClosed soon would.
  void LeaveIfClosed() {
    if (closed_ || connection_.IsClosing()) Leave();
  }

  // Null if nobody is playing that character.
  static PlayerSession* Of(const Shard& shard, Ref<Mobile> character);

  // Null if it is not logged in.
  static PlayerSession* Of(const Shard& shard, Ref<Account> account);

  void OnLine(std::string_view line) override;
  void OnLineTooLong() override;
  void OnClosed() override;
  bool OnInputEnded() override;

  [[nodiscard]] Ref<Account> ItsAccount() const { return account_; }

  void SendEvent(std::string_view text);

  // For its running command. The first holds back further lines until the second.
  void AwaitAnswer();
  void Answer(Confirmation level, const std::optional<ActionFailure>& failure,
              std::string_view text, const std::vector<std::string>& lines);

  // Each says why, and closes. The second also logs the player out now, and not only once closed.
  void SayAndClose(std::string_view reason);
  void Dismiss(std::string_view reason);

  // As Dismiss, once the open transaction has committed. The logout hook is no part of that.
  void DismissAfterCommit(std::string reason);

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
  [[nodiscard]] bool MustWait(const std::string& command) const;
  void HoldBack(const std::string& name, std::string_view text);  // For as long as it must.
  void RunAccountCommand(const std::string& name, std::string_view text);
  // These are in player_login.cpp. `text` is what follows the command's name.
  void Register(std::string_view text);
  void Login(std::string_view text);
  void ChangePassword(std::string_view text);
  void ListCharacters();
  void SwitchCharacter(std::string_view text);
  void CreateCharacter(Ref<Account> account);
  void Enter(Ref<Account> account);
  void Play(Ref<Account> account, Ref<Mobile> character);
  void Leave();

  struct PasswordCheck {
    std::vector<std::string> readings;  // Of what was typed. Any one of them may be right.
    std::optional<std::string> wanted;  // A new password.
    std::string_view refusal;
  };

  // If the password is right, `then` gets the hash that is to replace the account's: of `wanted`,
  // or of the password if its hash is an imported one. Otherwise that is empty. A wrong password
  // counts as a failed login.
  void CheckPassword(Ref<Account> account, const PasswordCheck& check,
                     const std::function<void(const std::string&)>& then);
  [[nodiscard]] std::string KeyOfFailures(std::string_view name) const;
  bool RefuseIfBarred(const std::string& key);
  void RefuseGuess(const std::string& key, std::string_view reason);

  // Pauses the connection, runs `slow` on the password thread, then `then` here if still connected.
  template <class Slow, class Then>
  void OffThread(Slow slow, Then then);

  Server& server_;
  LineConnection& connection_;
  PlayerOutput output_;
  Ref<Mobile> character_;
  Ref<Account> account_;
  std::string account_name_;
  bool closed_ = false;
  bool waiting_ = false;  // For a password to be hashed.
  bool is_held_back_ = false;
  bool awaits_answer_ = false;
  std::string line_;  // The latest, while it waits or is held back.
  int failed_logins_ = 0;
  double turns_;  // A token bucket of commands.
  EventLoop::Clock::time_point last_line_ = EventLoop::Clock::now();
};

}  // namespace shardkeep::detail
