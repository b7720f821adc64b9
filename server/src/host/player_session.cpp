#include "host/player_session.h"

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "host/command.h"

namespace shardkeep {
namespace detail {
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
      output_(connection, server.confirmer, kLimits.send_queue),
      turns_(server.config.commands_per_second * kBurstSeconds) {
  if (server.IsInMaintenance()) {
    RefuseAndClose("the server is closed for maintenance; try again later");
  } else if (server.sessions.size() >= server.config.max_connections) {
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
  if (!failure) return true;
  if (failure->is_for_want_of_saving) {
    output_.SendAheadOfEvents(FormatReply("error", kCannotSave));
  } else {
    ReplyWhenConfirmed(level, "error", failure->refusal);
  }
  return false;
}

void PlayerSession::Close() {
  closed_ = true;
  output_.Close();
}

void PlayerSession::RefuseAndClose(std::string_view reason) {
  Reply("error", reason);
  Close();
}

void PlayerSession::Dismiss(std::string_view reason) {
  SendEvent(reason);
  Close();
  Leave();
}

void PlayerSession::Housekeep(EventLoop::Clock::time_point now) {
  output_.CheckPatience(now);
  if (closed_ || waiting_ || now - last_line_ < server_.config.idle_timeout) return;
  RefuseAndClose(Concat("you have been idle for ", FormatDuration(server_.config.idle_timeout),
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
  const double rate = server_.config.commands_per_second;
  turns_ = std::min(
      rate * kBurstSeconds,
      turns_ + rate * std::chrono::duration<double>(now - std::exchange(last_line_, now)).count());
  return turns_ >= 1;
}

void PlayerSession::OnLine(std::string_view line) {
  if (closed_ || server_.IsStopping()) return;
  const bool has_turn = TakeTurn();
  std::string plain(Trim(line.starts_with("\xEF\xBB\xBF") ? line.substr(3) : line));
  std::replace(plain.begin(), plain.end(), '\t', ' ');
  if (plain.empty()) return;
  const auto [word, text] = SplitFirstWord(plain);
  const std::string name = Lowercase(word);
  if (name == "ping") return Reply("ok", "pong");  // It costs no more than a refusal would.
  if (!has_turn)
    return Reply("error", Concat("too many commands; the limit is ",
                                 server_.config.commands_per_second, " a second"));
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
    ReplyWhenConfirmed(server_.config.confirm, "error", "your character has been deleted");
    return Close();
  }
  Command command{server_.shard, character_, Split(text), text, {}};
  if (!FitsUsage(command.arguments.size(), found->second.usage))
    return Reply("error", Trim(Concat("usage: ", name, " ", found->second.usage)));
  const Confirmation level = std::max(server_.config.confirm, found->second.options.confirm);
  std::string answer;
  if (Act({name, character_, account_name_, Action::Kind::kCommand}, level,
          [&] { answer = found->second.run(command); }))
    ReplyWhenConfirmed(level, "ok", answer, command.lines);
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
                                  then = std::move(then)]() -> EventLoop::Task {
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
      if (self == nullptr || self->closed_ || self->server_.IsStopping()) return;
      self->waiting_ = false;
      self->last_line_ = EventLoop::Clock::now();
      then(result);
      if (!self->closed_) self->connection_.Resume();
    };
  });
}

void PlayerSession::Register(const std::string& name, const std::string& password) {
  const auto is_taken = [this, name] {
    const bool taken = server_.shard.FindSection(AccountPath(name)) != nullptr;
    if (taken) ReplyWhenConfirmed(server_.config.confirm, "error", "that name is taken");
    return taken;
  };
  if (is_taken()) return;
  OffThread([password] { return HashPassword(password); },
            [this, name, is_taken](const std::string& hash) {
              if (is_taken()) return;  // Another connection may have been quicker.
              if (hash.empty())
                return Reply("error", "the server is short of memory; try again later");
              Ref<Account> account;
              const bool is_made = Act({"register", nullptr, name}, server_.config.confirm, [&] {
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
  const Confirmation level = server_.config.confirm;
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
    server_.Act({"logout", character, account_name_},
                [&] { server_.game.on_logout(server_.shard, character); });
}

}  // namespace detail

// Sending changes no object, so these are const to a game.
void Shard::Tell(Ref<Mobile> character, std::string_view text) const {
  if (!IsOnline(character)) return;
  const_cast<Shard&>(*this).AfterCommit([this, character, line = std::string(text)] {
    if (detail::PlayerSession* session = detail::PlayerSession::Of(*this, character))
      session->SendEvent(line);
  });
}

void Shard::TellAll(std::string_view text) const {
  const_cast<Shard&>(*this).AfterCommit([this, line = std::string(text)] {
    for (const auto& [character, session] : sessions_) session->SendEvent(line);
  });
}

std::vector<Ref<Mobile>> Shard::OnlineCharacters() const {
  std::vector<Ref<Mobile>> characters;
  for (const auto& [character, session] : sessions_) {
    if (character) characters.push_back(character);
  }
  return characters;
}

Shard& ShardOf(const GameObject& object) {
  auto* const shard = dynamic_cast<Shard*>(&object.GetDatabase());
  if (shard == nullptr)
    throw Error(std::string(object.TypeName()) + " needs a Shard, but is in a plain World");
  return *shard;
}

}  // namespace shardkeep
