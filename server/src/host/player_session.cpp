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
      turns_(server.config.commands_per_second * kBurstSeconds) {
  if (server.sessions.size() >= server.config.max_connections) {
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
  std::string reply;
  for (const std::string& line : lines) reply += Concat("  ", Printable(line), "\n");
  connection_.Send(Concat(reply, verdict, text.empty() ? "" : " ", Printable(text), "\n"));
}

void PlayerSession::SendEvent(std::string_view text) {
  if (!closed_) Reply("*", text);
}

void PlayerSession::RefuseAndClose(std::string_view reason) {
  Reply("error", reason);
  closed_ = true;
  connection_.Close();
}

void PlayerSession::Dismiss(std::string_view reason) {
  SendEvent(reason);
  closed_ = true;
  connection_.Close();
  Leave();
}

void PlayerSession::CloseIfIdle(EventLoop::Clock::time_point now) {
  if (closed_ || waiting_ || now - last_line_ < server_.config.idle_timeout) return;
  RefuseAndClose(Concat("you have been idle for ", FormatDuration(server_.config.idle_timeout),
                        ", so the connection is closed"));
}

void PlayerSession::OnClosed() {
  closed_ = true;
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
    closed_ = true;
    return connection_.Close();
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
  if (!character_) return RefuseAndClose("your character has been deleted");
  Command command{server_.shard, character_, Split(text), text, {}};
  if (!FitsUsage(command.arguments.size(), found->second.usage))
    return Reply("error", Trim(Concat("usage: ", name, " ", found->second.usage)));
  std::string answer;
  const auto refusal =
      server_.Guarded("the command " + name, [&] { answer = found->second.run(command); });
  if (refusal) {
    Reply("error", *refusal);
  } else {
    Reply("ok", answer, command.lines);
  }
}

template <class Slow, class Then>
void PlayerSession::OffThread(Slow slow, Then then) {
  waiting_ = true;
  connection_.Pause();
  server_.password_worker.Submit([weak = weak_from_this(), slow = std::move(slow),
                                  then = std::move(then)]() -> EventLoop::Task {
    if (weak.expired()) return [] {};
    return [weak, then, result = slow()] {
      const std::shared_ptr<PlayerSession> self = weak.lock();
      if (self == nullptr || self->closed_ || self->server_.IsStopping()) return;
      self->waiting_ = false;
      self->last_line_ = EventLoop::Clock::now();
      then(result);
      self->connection_.Resume();
    };
  });
}

void PlayerSession::Register(const std::string& name, const std::string& password) {
  const auto is_taken = [this, name] {
    const bool taken = server_.shard.FindSection(AccountPath(name)) != nullptr;
    if (taken) Reply("error", "that name is taken");
    return taken;
  };
  if (is_taken()) return;
  OffThread([password] { return HashPassword(password); },
            [this, name, is_taken](const std::string& hash) {
              if (is_taken()) return;  // Another connection may have been quicker.
              if (hash.empty())
                return Reply("error", "the server is short of memory; try again later");
              const Editor<Account> account =
                  server_.shard.SectionAt<Account>(AccountPath(name)).Edit();
              account->name = name;
              account->password_hash = hash;
              Enter(account);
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

void PlayerSession::Enter(Ref<Account> account) {
  Shard& shard = server_.shard;
  const Game& game = server_.game;
  if (PlayerSession* other = Of(shard, account->character))
    other->Dismiss("you have logged in from somewhere else");
  auto refusal = server_.Guarded("creating a character", [&] {
    if (!account->character) {
      const Ref<Mobile> created = game.create_character
                                      ? game.create_character(shard, account->name)
                                      : CreatePlainCharacter(shard, account->name);
      account.Edit()->character = created;
    }
  });
  // Guarded apart, so that on_login can refuse a character that has just been made.
  if (!refusal && game.on_login)
    refusal = server_.Guarded("a login", [&] { game.on_login(shard, account->character); });
  if (refusal) return Reply("error", *refusal);
  character_ = account->character;
  shard.sessions_[character_] = this;
  Reply("ok", Concat("you are ", account->name, " ", character_.Id().serial));
}

void PlayerSession::Leave() {
  const Ref<Mobile> character = std::exchange(character_, nullptr);
  if (!character.IsSet()) return;
  server_.shard.sessions_.erase(character);
  if (character && server_.game.on_logout)
    server_.Guarded("a logout", [&] { server_.game.on_logout(server_.shard, character); });
}

}  // namespace detail

void Shard::Tell(Ref<Mobile> character, std::string_view text) const {
  if (detail::PlayerSession* session = detail::PlayerSession::Of(*this, character))
    session->SendEvent(text);
}

void Shard::TellAll(std::string_view text) const {
  for (const auto& [character, session] : sessions_) session->SendEvent(text);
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
