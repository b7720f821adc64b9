#include "players/player_session.h"

#include "admin/game_commands.h"
#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "players/running_command.h"

namespace shardkeep::detail {
namespace {

constexpr double kBurstSeconds = 4;
constexpr int kFailedLoginsPerConnection = 5;
constexpr int kFailedLoginsPerMinute = 10;

std::pair<std::string_view, std::string_view> SplitFirstWord(std::string_view text) {
  const std::string_view word = text.substr(0, text.find(' '));
  return {word, Trim(text.substr(word.size()))};
}

constexpr std::string_view kCannotSave =
    "the server cannot save just now, so nothing was changed; try again later";

std::string FormatReply(std::string_view verdict, std::string_view text,
                        const std::vector<std::string>& lines = {}) {
  std::string reply;
  for (const std::string& line : lines) reply += Concat("  ", Printable(line), "\n");
  return Concat(reply, verdict, text.empty() ? "" : " ", Printable(text), "\n");
}

Ref<Mobile> CreatePlainCharacter(Shard& shard, const std::string& name) {
  const Editor<Mobile> character = shard.Create<Mobile>();
  const Editor<Container> backpack = shard.Create<Container>();
  character->SetName(name);
  backpack->SetLayer(kBackpackLayer);
  static_cast<void>(shard.Equip(backpack, character));
  shard.MoveTo(character, 0, {});
  return character;
}

}  // namespace

PlayerSession::PlayerSession(Server& server, LineConnection& connection)
    : server_(server),
      connection_(connection),
      output_(connection, server.host.confirmer, kLimits.send_queue),
      turns_(server.host.config.commands_per_second * kBurstSeconds) {
  if (server.host.extras.maintenance) {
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
  std::string plain(Trim(line.starts_with("\xEF\xBB\xBF") ? line.substr(3) : line));
  std::replace(plain.begin(), plain.end(), '\t', ' ');
  if (plain.empty()) return;
  const auto [word, text] = SplitFirstWord(plain);
  const std::string name = Lowercase(word);
  if (name == "ping") return Reply("ok", "pong");  // It costs no more than a refusal would.
  if (!has_turn)
    return Reply("error", Concat("too many commands; the limit is ",
                                 server_.host.config.commands_per_second, " a second"));
  turns_ -= 1;
  if (Printable(plain) != plain)
    return Reply("error", "a line must be UTF-8, with no control characters");
  if (name == "help") return Help();
  if (name == "quit") {
    Reply("ok", "goodbye");
    return Close();
  }
  if (name != "register" && name != "login") return RunCommand(name, text);
  const auto [account, password] = SplitFirstWord(text);
  if (character_.IsSet()) return Reply("error", "you are logged in already");
  if (password.empty()) return Reply("error", Concat("usage: ", name, " NAME PASSWORD"));
  if (!IsAccountName(account))
    return Reply("error", "a name is up to 32 bytes of letters, digits, '_', '-' and '.'");
  if (name == "login") {
    Login(std::string(account), std::string(password));
  } else {
    Register(std::string(account), std::string(password));
  }
}

void PlayerSession::Help() {
  std::vector<std::string> lines = {"register NAME PASSWORD", "login NAME PASSWORD", "ping",
                                    "quit"};
  for (const auto& [name, spec] : Access::State(server_.game).commands)
    lines.emplace_back(Trim(name + " " + spec.usage));
  Reply("ok", "", lines);
}

void PlayerSession::RunCommand(const std::string& name, std::string_view text) {
  const auto found = Access::State(server_.game).commands.find(name);
  if (found == Access::State(server_.game).commands.end()) {
    std::vector<std::string> names(kBuiltInCommands.begin(), kBuiltInCommands.end());
    for (const auto& [known, spec] : Access::State(server_.game).commands) names.push_back(known);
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
  if (!FitsUsage(Split(text).size(), found->second.usage))
    return Reply("error", Trim(Concat("usage: ", name, " ", found->second.usage)));
  const Confirmation level = std::max(server_.host.config.confirm, found->second.options.confirm);
  RunningCommand::Line line{name, std::string(text), character_, account_name_, level};
  std::make_shared<RunningCommand>(server_, weak_from_this(), std::move(line))
      ->Run(found->second.run);
}

template <class Slow, class Then>
void PlayerSession::OffThread(Slow slow, Then then) {
  waiting_ = true;
  connection_.Pause();
  // A script may end its input and still read the reply, so only one who has had to wait is taken
  // to have left.
  const auto has_left = [input_has_ended = connection_.InputHasEnded(),
                         since = EventLoop::Clock::now()] {
    return *input_has_ended && EventLoop::Clock::now() - since > std::chrono::seconds(1);
  };
  server_.password_worker.Submit([weak = weak_from_this(), has_left, slow = std::move(slow),
                                  then = std::move(then)]() -> Mailbox::Task {
    if (weak.expired() || has_left()) {
      return [weak] {
        const std::shared_ptr<PlayerSession> self = weak.lock();
        if (self == nullptr || self->closed_) return;
        self->Reply("error", "the server is busy; try again later");
        self->Close();
      };
    }
    return [weak, then, result = slow()] {
      const std::shared_ptr<PlayerSession> self = weak.lock();
      if (self == nullptr || self->closed_ || self->server_.host.IsStopping()) return;
      self->waiting_ = false;
      self->last_line_ = EventLoop::Clock::now();
      then(result);
      if (!self->closed_) self->connection_.Resume();
    };
  });
}

void PlayerSession::Register(const std::string& name, const std::string& password) {
  const auto is_taken = [this, name] {
    const bool taken = server_.shard.FindSection(AccountPath(name)) != nullptr ||
                       server_.host.IsPathReserved(AccountPath(name));
    if (taken) ReplyWhenConfirmed(server_.host.config.confirm, "error", "that name is taken");
    return taken;
  };
  if (is_taken()) return;
  OffThread([password] { return HashPassword(password); },
            [this, name, is_taken](const std::string& hash) {
              if (is_taken()) return;  // Another connection may have been quicker.
              if (hash.empty())
                return Reply("error", "the server is short of memory; try again later");
              Ref<Account> account;
              const bool is_made =
                  Act({"register", nullptr, name}, server_.host.config.confirm, [&] {
                    account = server_.shard.SectionAt<Account>(AccountPath(name));
                    account.Edit()->name = name;
                    account.Edit()->password_hash = hash;
                  });
              if (is_made) Enter(account);
            });
}

void PlayerSession::RefuseLogin(const std::string& key) {
  ++server_.failed_logins[key];
  if (++failed_logins_ == kFailedLoginsPerConnection)
    return RefuseAndClose("too many failed logins, so the connection is closed");
  Reply("error", "wrong name or password");
}

void PlayerSession::Login(const std::string& name, const std::string& password) {
  // By peer too, so that a stranger cannot lock a player out from another address.
  const std::string key = connection_.PeerHost() + " " + AccountPath(name);
  const auto is_barred = [this, key] {
    const auto failures = server_.failed_logins.find(key);
    const bool barred =
        failures != server_.failed_logins.end() && failures->second >= kFailedLoginsPerMinute;
    if (barred) RefuseAndClose("too many failed logins; try again in a minute");
    return barred;
  };
  if (is_barred()) return;
  const Ref<Account> account = server_.shard.FindSection<Account>(AccountPath(name));
  if (!account && server_.host.IsPathReserved(AccountPath(name)))
    return Reply("error", "that character is on its way to another world");
  if (!account) return RefuseLogin(connection_.PeerHost());
  OffThread([hash = account->password_hash, password] { return PasswordMatches(hash, password); },
            [this, account, key, is_barred](bool matches) {
              if (is_barred())
                return;  // Guesses on many connections at once all passed the first check.
              if (matches && account) {
                Enter(account);
              } else {
                RefuseLogin(key);
              }
            });
}

void PlayerSession::CreateCharacter(Ref<Account> account) {
  const auto& create = server_.game.create_character;
  const Ref<Mobile> character = create ? create(server_.shard, account->name)
                                       : CreatePlainCharacter(server_.shard, account->name);
  if (!character) throw Error("create_character returned no character");
  account.Edit()->character = character;
}

void PlayerSession::Enter(Ref<Account> account) {
  Shard& shard = server_.shard;
  const Confirmation level = server_.host.config.confirm;
  const std::string name = account->name;
  if (PlayerSession* other = Of(shard, account->character))
    other->Dismiss("you have logged in from somewhere else");
  // Each hook is a transaction of its own, so that on_login can refuse a character that has just
  // been made.
  if (!account->character &&
      !Act({"login", nullptr, name}, level, [&] { CreateCharacter(account); }))
    return;
  const auto& on_login = server_.game.on_login;
  if (on_login && !Act({"login", account->character, name}, level,
                       [&] { on_login(shard, account->character); }))
    return;
  character_ = account->character;
  account_name_ = name;
  shard.sessions_[character_] = this;
  ReplyWhenConfirmed(level, "ok", Concat("you are ", name, " ", character_.Id().serial));
}

void PlayerSession::Leave() {
  const Ref<Mobile> character = std::exchange(character_, nullptr);
  if (!character.IsSet()) return;
  server_.shard.sessions_.erase(character);
  if (character && server_.game.on_logout)
    server_.host.actions.Run({"logout", character, account_name_},
                             [&] { server_.game.on_logout(server_.shard, character); });
}

}  // namespace shardkeep::detail
