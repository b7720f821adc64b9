#include "players/player_session.h"

#include "admin/game_commands.h"
#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "engine/ledger_notes.h"
#include "players/running_command.h"
#include "players/scripting.h"

namespace shardkeep::detail {
namespace {

constexpr double kBurstSeconds = 4;

constexpr std::string_view kCannotSave =
    "the server cannot save just now, so nothing was changed; try again later";

std::string FormatReply(std::string_view verdict, std::string_view text,
                        const std::vector<std::string>& lines = {}) {
  std::string reply;
  for (const std::string& line : lines) reply += Concat("  ", Printable(line), "\n");
  reply += verdict;
  if (!text.empty()) reply.append(" ").append(Printable(text));
  reply += '\n';
  return reply;
}

}  // namespace

PlayerSession::PlayerSession(Server& server, LineConnection& connection)
    : server_(server),
      connection_(connection),
      output_(connection, server.host.confirmer, kLimits.send_queue),
      turns_(server.host.config.commands_per_second * kBurstSeconds) {
  if (server.host.mode.maintenance) {
    RefuseAndClose("the server is closed for maintenance; try again later");
  } else if (server.sessions.size() >= server.host.config.max_connections) {
    RefuseAndClose("the server is full; try again later");
  } else {
    server.sessions.insert(this);
  }
}

PlayerSession* PlayerSession::Of(const Shard& shard, Ref<Mobile> character) {
  const auto found = shard.sessions_.find(character);
  return found == shard.sessions_.end() ? nullptr : found->second;
}

PlayerSession* PlayerSession::Of(const Shard& shard, Ref<Account> account) {
  const auto found = shard.sessions_by_account_.find(account.Id());
  return found == shard.sessions_by_account_.end() ? nullptr : found->second;
}

void PlayerSession::Reply(std::string_view verdict, std::string_view text,
                          const std::vector<std::string>& lines) {
  ReplyWhenConfirmed(Confirmation::kNone, verdict, text, lines);
}

void PlayerSession::ReplyWhenConfirmed(Confirmation level, std::string_view verdict,
                                       std::string_view text,
                                       const std::vector<std::string>& lines) {
  output_.Send(FormatReply(verdict, text, lines), PlayerOutput::Kind::kReply, level);
}

void PlayerSession::SendEvent(std::string_view text) {
  output_.Send(FormatReply("*", text), PlayerOutput::Kind::kEvent, server_.EventConfirmation());
}

bool PlayerSession::Act(const Action& action, Confirmation level,
                        const std::function<void()>& body) {
  const std::optional<ActionFailure> failure = server_.ActConfirmed(action, level, body);
  if (failure) ReplyToFailure(level, *failure);
  return !failure;
}

void PlayerSession::ReplyToFailure(Confirmation level, const ActionFailure& failure) {
  if (failure.is_for_want_of_saving) {
    output_.SendAheadOfEvents(FormatReply("error", kCannotSave));
  } else {
    ReplyWhenConfirmed(level, "error", failure.refusal);
  }
}

void PlayerSession::AwaitAnswer() {
  if (closed_ || std::exchange(awaits_answer_, true)) return;
  connection_.Pause();
}

void PlayerSession::Answer(Confirmation level, const std::optional<ActionFailure>& failure,
                           std::string_view text, const std::vector<std::string>& lines) {
  if (closed_) return;
  if (failure) {
    ReplyToFailure(level, *failure);
  } else {
    ReplyWhenConfirmed(level, "ok", text, lines);
  }
  if (std::exchange(awaits_answer_, false)) connection_.Resume();
}

void PlayerSession::Close() {
  closed_ = true;
  output_.Close();
}

void PlayerSession::RefuseAndClose(std::string_view reason) {
  Reply("error", reason);
  Close();
}

void PlayerSession::SayAndClose(std::string_view reason) {
  SendEvent(reason);
  Close();
}

void PlayerSession::Dismiss(std::string_view reason) {
  SayAndClose(reason);
  Leave();
}

void PlayerSession::DismissAfterCommit(std::string reason) {
  server_.shard.AfterCommit([self = shared_from_this(), reason = std::move(reason)] {
    self->server_.host.mailbox->Post([self, reason] { self->Dismiss(reason); });
  });
}

void PlayerSession::Housekeep(EventLoop::Clock::time_point now) {
  output_.CheckPatience(now);
  if (closed_ || waiting_ || now - last_line_ < server_.host.config.idle_timeout) return;
  RefuseAndClose(Concat("you have been idle for ", FormatDuration(server_.host.config.idle_timeout),
                        ", so the connection is closed"));
}

bool PlayerSession::OnInputEnded() {
  Close();
  return false;
}

void PlayerSession::OnClosed() {
  closed_ = true;
  output_.Forget();
  server_.sessions.erase(this);
  Leave();
}

void PlayerSession::OnLineTooLong() {
  Reply("error", Concat("a line may be at most ", kLimits.line, " bytes long"));
}

bool PlayerSession::TakeTurn() {
  const EventLoop::Clock::time_point now = EventLoop::Clock::now();
  const double rate = server_.host.config.commands_per_second;
  turns_ = std::min(
      rate * kBurstSeconds,
      turns_ + rate * std::chrono::duration<double>(now - std::exchange(last_line_, now)).count());
  return turns_ >= 1;
}

void PlayerSession::OnLine(std::string_view line) {
  if (closed_ || server_.host.IsStopping()) return;
  const bool has_turn = TakeTurn();
  const AtScopeExit keep_line([&] { line_ = waiting_ || is_held_back_ ? line : ""; });
  std::string typed(line.starts_with("\xEF\xBB\xBF") ? line.substr(3) : line);
  std::ranges::replace(typed, '\t', ' ');
  const std::string_view plain = Trim(typed);
  if (plain.empty()) return;
  const auto [word, text] = SplitFirstWord(plain);
  const std::string name = Lowercase(word);
  if (name == "ping") return Reply("ok", "pong");  // It costs no more than a refusal would.
  if (!has_turn)
    return Reply("error", Concat("too many commands; the limit is ",
                                 server_.host.config.commands_per_second, " a second"));
  turns_ -= 1;
  if (!IsPrintable(plain))
    return Reply("error", "a line must be UTF-8, with no control characters");
  if (name == "help") return Help();
  if (name == "quit") {
    Reply("ok", "goodbye");
    return Close();
  }
  if (name != "register" && name != "login") return RunCommand(name, text);
  if (character_.IsSet()) return Reply("error", "you are logged in already");
  if (name == "login") {
    Login(std::string_view(typed).substr(typed.find(word) + word.size()));  // With its spaces.
  } else {
    Register(text);
  }
}

void PlayerSession::Help() {
  std::vector<std::string> lines = {"register NAME PASSWORD", "login NAME PASSWORD", "ping",
                                    "quit"};
  const auto& commands = Access::State(server_.game).commands;
  for (const auto& [name, usage] : kAccountCommands) {
    if (!commands.contains(name)) lines.emplace_back(Trim(Concat(name, " ", usage)));
  }
  for (const auto& [name, spec] : commands) lines.emplace_back(Trim(name + " " + spec.usage));
  for (const auto& [name, usage] : CommandsOfScripts(server_.shard))
    lines.emplace_back(Trim(Concat(name, " ", usage)));
  Reply("ok", "", lines);
}

void PlayerSession::RunAccountCommand(const std::string& name, std::string_view text) {
  if (!account_) return Reply("error", "your account has been deleted, or has left");
  if (name == "password") return ChangePassword(text);
  if (name == "switch") return SwitchCharacter(text);
  ListCharacters();
}

bool PlayerSession::MustWait(const std::string& command) const {
  return IsLedgerBehind(server_.shard) ||
         (server_.is_deploy_due && server_.commands_with_halves.contains(command));
}

void PlayerSession::HoldBack(const std::string& name, std::string_view text) {
  constexpr std::chrono::milliseconds kPause{5};
  is_held_back_ = true;
  connection_.Pause();
  server_.loop.At(EventLoop::Clock::now() + kPause,
                  [weak = weak_from_this(), name, line = std::string(text)] {
                    const std::shared_ptr<PlayerSession> self = weak.lock();
                    if (self == nullptr || self->closed_ || self->server_.host.IsStopping()) return;
                    if (self->MustWait(name)) return self->HoldBack(name, line);
                    self->is_held_back_ = false;
                    self->RunCommand(name, line);
                    if (!self->closed_ && !self->awaits_answer_) self->connection_.Resume();
                  });
}

void PlayerSession::RunCommand(const std::string& name, std::string_view text) {
  const auto& commands = Access::State(server_.game).commands;
  const auto found = commands.find(name);
  const auto is_named = [&](const auto& command) { return command.first == name; };
  const auto& of_scripts = CommandsOfScripts(server_.shard);
  const bool is_of_scripts = of_scripts.contains(name);
  if (found == commands.end() && !is_of_scripts &&
      std::ranges::none_of(kAccountCommands, is_named)) {
    std::vector<std::string> names(kBuiltInCommands.begin(), kBuiltInCommands.end());
    for (const auto& [known, usage] : kAccountCommands) names.emplace_back(known);
    for (const auto& [known, spec] : commands) names.push_back(known);
    for (const auto& [known, usage] : of_scripts) names.push_back(known);
    const std::string suggestion = Suggestion(name, names);
    return Reply("error", Concat("unknown command ", name.substr(0, 40),
                                 suggestion.empty() ? "; try help" : suggestion));
  }
  if (!character_.IsSet())
    return Reply("error", "log in first: login NAME PASSWORD, or register NAME PASSWORD");
  if (!character_) {
    ReplyWhenConfirmed(server_.host.config.confirm, "error",
                       "your character has been deleted, or has left");
    return Close();
  }
  if (found == commands.end() && !is_of_scripts) return RunAccountCommand(name, text);
  std::optional<GameTables::CommandSpec> script;
  if (is_of_scripts) script = {of_scripts.at(name), std::bind_front(RunCommandOfScripts, name), {}};
  const GameTables::CommandSpec& command = script ? *script : found->second;
  std::size_t arguments = 0;
  ForEachPiece(text, kBlanks, [&](std::string_view /*word*/) { ++arguments; });
  if (!FitsUsage(arguments, command.usage))
    return Reply("error", Trim(Concat("usage: ", name, " ", command.usage)));
  if (MustWait(name)) return HoldBack(name, text);
  const Confirmation level = std::max(server_.host.config.confirm, command.options.confirm);
  RunningCommand::Line line{name, std::string(text), character_, account_name_, level};
  std::make_shared<RunningCommand>(server_, weak_from_this(), std::move(line))->Run(command.run);
}

}  // namespace shardkeep::detail
