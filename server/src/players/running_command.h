#pragma once

#include "players/player_session.h"

namespace shardkeep::detail {

// One command of one player, from its line until its reply. It runs in *steps*, each a transaction:
// the game's function, and then one for each ReplyLater. The game thread's.
class RunningCommand : public std::enable_shared_from_this<RunningCommand> {
 public:
  using Step = std::function<std::string(Command&)>;

  struct Line {
    std::string name;
    std::string text;
    Ref<Mobile> character;
    std::string account;
    Confirmation level;
  };

  RunningCommand(Server& server, std::weak_ptr<PlayerSession> session, Line line)
      : server_(server), session_(std::move(session)), line_(std::move(line)) {}

  void Run(const Step& step);

  // For the step that is running.
  LaterReply PutOffReply();

  // Runs `step`, unless the one that took out this ticket has failed.
  void Resume(int ticket, const Step& step);

  // It has found an object by a serial alone. If it then changes anything, it is refused.
  void NoteBareSerial(const Entity& found);

 private:
  Server& server_;
  std::weak_ptr<PlayerSession> session_;
  Line line_;
  std::vector<std::string> reply_lines_;
  std::string bare_serial_refusal_;
  int tickets_issued_ = 0;
  std::optional<int> awaited_ticket_;
};

}  // namespace shardkeep::detail
