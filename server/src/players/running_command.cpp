#include "players/running_command.h"

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep {
namespace detail {

// What the copies of a LaterReply share. Any thread's, and it may outlive the server.
class PendingReply {
 public:
  PendingReply(std::shared_ptr<Mailbox> game, std::shared_ptr<RunningCommand> command, int ticket)
      : game_(std::move(game)), command_(std::move(command)), ticket_(ticket) {}
  PendingReply(const PendingReply&) = delete;
  PendingReply& operator=(const PendingReply&) = delete;
  ~PendingReply() {
    Finish([](Command&) -> std::string {
      throw Error("its LaterReply was destroyed with no Finish");
    });
  }

  void Finish(RunningCommand::Step rest) {
    if (is_finished_.exchange(true)) return;
    game_->Post([command = command_, ticket = ticket_, rest = std::move(rest)] {
      command->Resume(ticket, rest);
    });
  }

 private:
  std::shared_ptr<Mailbox> game_;
  std::shared_ptr<RunningCommand> command_;
  int ticket_;
  std::atomic<bool> is_finished_ = false;
};

void RunningCommand::Run(const Step& step) {
  Command command{server_.shard, line_.character,         Split(line_.text),
                  line_.text,    std::move(reply_lines_), this};
  std::string answer;
  const std::optional<ActionFailure> failure = server_.ActConfirmed(
      {line_.name, line_.character, line_.account}, line_.level,
      [&] {
        const std::uint64_t changes = server_.shard.ChangeCount();
        answer = step(command);
        if (!bare_serial_refusal_.empty() && server_.shard.ChangeCount() != changes)
          throw LateRefusal{bare_serial_refusal_};
      },
      tickets_issued_ == 0 ? Server::Part::kFirst : Server::Part::kLater);
  reply_lines_ = std::move(command.lines);
  if (failure) awaited_ticket_.reset();
  if (awaited_ticket_) {
    server_.half_done[this] = Concat("the command ", line_.name, ", by ", line_.account, ",");
    server_.commands_with_halves.insert(line_.name);
  } else {
    server_.half_done.erase(this);
  }
  const std::shared_ptr<PlayerSession> session = session_.lock();
  if (session == nullptr) return;
  if (awaited_ticket_) return session->AwaitAnswer();
  session->Answer(line_.level, failure, answer, reply_lines_);
}

void RunningCommand::NoteBareSerial(const Entity& found) {
  bare_serial_refusal_ =
      Concat(found.Id().serial, " may be another thing by now; if you mean this ",
             Printable(found.TypeName()), ", give its whole ID: ", found.Id());
}

LaterReply RunningCommand::PutOffReply() {
  if (awaited_ticket_) throw Error("ReplyLater was called twice; copy what it returns instead");
  awaited_ticket_ = ++tickets_issued_;
  return LaterReply(
      std::make_shared<PendingReply>(server_.host.mailbox, shared_from_this(), tickets_issued_));
}

void RunningCommand::Resume(int ticket, const Step& step) {
  if (awaited_ticket_ != ticket) return;
  awaited_ticket_.reset();
  Run(step);
}

}  // namespace detail

LaterReply Command::ReplyLater() const {
  if (shardkeep_running == nullptr) throw Error("only a player's command can reply later");
  return shardkeep_running->PutOffReply();
}

void LaterReply::Finish(std::function<std::string(Command&)> rest) const {
  if (pending_ != nullptr) pending_->Finish(std::move(rest));
}

}  // namespace shardkeep
