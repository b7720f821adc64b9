// The part of PlayerSession that deals with accounts: registering, logging in and out, changing a
// password, and choosing among characters.
#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/words.h"
#include "players/password.h"
#include "players/player_session.h"
#include "players/scripting.h"
#include "runuo/importer.h"

namespace shardkeep::detail {
namespace {

constexpr int kFailedLoginsPerConnection = 5;
constexpr int kFailedLoginsPerMinute = 10;
constexpr std::string_view kShortOfMemory = "the server is short of memory; try again later";

// As SplitFirstWord, but what is in double quotes is one word.
std::pair<std::string_view, std::string_view> SplitFirstArgument(std::string_view text) {
  const std::size_t end =
      text.starts_with('"') ? Concat(text, " ").find("\" ", 1) : std::string::npos;
  if (end == std::string::npos) return SplitFirstWord(text);
  return {text.substr(1, end - 1), Trim(text.substr(end + 1))};
}

// What is between its double quotes, if it is in such.
std::string_view Unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

// The name, and all that follows the space after it. An imported name may hold spaces. Without
// quotes, it is the most words that name an account: nobody can register such a name, so nobody can
// put their own in its way.
std::pair<std::string_view, std::string_view> SplitNameAndPassword(const World& world,
                                                                   std::string_view text) {
  constexpr std::size_t kLongestWithoutQuotes = 64;
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  for (std::size_t end = Trim(text).rfind(' ', kLongestWithoutQuotes);
       end != std::string::npos && end > 0; end = text.rfind(' ', end - 1)) {
    if (world.FindSection(AccountPath(text.substr(0, end))))
      return {text.substr(0, end), text.substr(end + 1)};
  }
  const auto [name, rest] = SplitFirstArgument(text);
  // An import takes the spaces off the ends of a name that has no twin.
  return {world.FindSection(AccountPath(name)) ? name : Trim(name), rest};
}

// Spaces at its ends are more often a slip than a part of a password, and quotes more often mark
// one out. But each may be meant, so each reading is tried.
std::vector<std::string> ReadingsOfPassword(std::string_view typed) {
  std::vector<std::string> readings;
  for (const std::string_view reading : {Unquoted(Trim(typed)), Trim(typed), typed}) {
    if (std::ranges::count(readings, reading) == 0) readings.emplace_back(reading);
  }
  return readings;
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
  server_.password_worker.Submit(
      [weak = weak_from_this(), has_left, slow = std::move(slow),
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
          if (!self->closed_ && !self->waiting_) self->connection_.Resume();
        };
      },
      connection_.InputHasEnded());
}

void PlayerSession::Register(std::string_view text) {
  const auto [typed_name, rest] = SplitFirstWord(text);
  const std::string_view typed_password = Unquoted(rest);
  if (typed_password.empty()) return Reply("error", "usage: register NAME PASSWORD");
  if (!IsAccountName(typed_name))
    return Reply("error", "a name is up to 32 bytes of letters, digits, '_', '-' and '.'");
  const std::string name(typed_name);
  const auto is_refused = [this, name] {
    const bool is_closed = server_.shard.FindSection(ClosedRegistration::kPath) != nullptr;
    const bool is_taken = server_.shard.FindSection(AccountPath(name)) != nullptr ||
                          server_.host.IsPathReserved(AccountPath(name));
    if (is_taken || is_closed)
      ReplyWhenConfirmed(server_.host.config.confirm, "error",
                         is_taken ? "that name is taken" : "registration is closed");
    return is_taken || is_closed;
  };
  if (is_refused()) return;
  OffThread([password = std::string(typed_password)] { return HashPassword(password); },
            [this, name, is_refused](const std::string& hash) {
              if (is_refused()) return;  // Another connection may have been quicker.
              if (hash.empty()) return Reply("error", kShortOfMemory);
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

// By peer too, so that a stranger cannot lock a player out from another address.
std::string PlayerSession::KeyOfFailures(std::string_view name) const {
  return connection_.PeerHost() + " " + AccountPath(name);
}

bool PlayerSession::RefuseIfBarred(const std::string& key) {
  const auto failures = server_.failed_logins.find(key);
  if (failures == server_.failed_logins.end() || failures->second < kFailedLoginsPerMinute)
    return false;
  RefuseAndClose("too many failed logins; try again in a minute");
  return true;
}

void PlayerSession::RefuseGuess(const std::string& key, std::string_view reason) {
  ++server_.failed_logins[key];
  if (++failed_logins_ == kFailedLoginsPerConnection)
    return RefuseAndClose("too many failed logins, so the connection is closed");
  Reply("error", reason);
}

void PlayerSession::CheckPassword(Ref<Account> account, const PasswordCheck& check,
                                  const std::function<void(const std::string&)>& then) {
  const std::string key = KeyOfFailures(account->name);
  if (RefuseIfBarred(key)) return;
  const auto slow = [check, hash = account->password_hash] {
    for (const std::string& given : check.readings) {
      const PasswordVerdict verdict = JudgePassword(hash, given);
      if (verdict == PasswordVerdict::kWrong) continue;
      const bool hashes =
          verdict == PasswordVerdict::kRight && (check.wanted || IsImportedHash(hash));
      return std::pair(verdict, hashes ? HashPassword(check.wanted.value_or(given)) : "");
    }
    return std::pair(PasswordVerdict::kWrong, std::string());
  };
  OffThread(slow, [this, account, key, then, check, checked = account->password_hash](
                      const std::pair<PasswordVerdict, std::string>& result) {
    const auto& [verdict, new_hash] = result;
    if (RefuseIfBarred(key))
      return;  // Guesses on many connections at once all passed the first check.
    if (verdict == PasswordVerdict::kShortOfMemory) return Reply("error", kShortOfMemory);
    if (verdict == PasswordVerdict::kWrong || !account) return RefuseGuess(key, check.refusal);
    if (account->password_hash != checked) return CheckPassword(account, check, then);
    then(new_hash);
  });
}

void PlayerSession::Login(std::string_view text) {
  constexpr std::string_view kRefusal = "wrong name or password";
  const auto [name, password] = SplitNameAndPassword(server_.shard, text);
  if (Trim(password).empty()) return Reply("error", "usage: login NAME PASSWORD");
  const Ref<Account> account = server_.shard.FindSection<Account>(AccountPath(name));
  if (!account && server_.host.IsPathReserved(AccountPath(name)))
    return Reply("error", "that character is on its way to another world");
  if (!account) return RefuseGuess(connection_.PeerHost(), kRefusal);

  const PasswordCheck check{ReadingsOfPassword(password), std::nullopt, kRefusal};
  CheckPassword(account, check, [this, account](const std::string& new_hash) {
    const Confirmation level = server_.host.config.confirm;
    if (account->IsBanned())
      return ReplyWhenConfirmed(level, "error", "your account is " + account->ban->Text());
    const std::string account_name = account->name;
    const auto replace_hash = [&] { account.Edit()->password_hash = new_hash; };
    if (new_hash.empty() || Act({"login", nullptr, account_name}, level, replace_hash))
      Enter(account);
  });
}

void PlayerSession::ChangePassword(std::string_view text) {
  const auto [old, rest] = SplitFirstArgument(text);
  const std::string_view wanted = Unquoted(rest);
  if (wanted.empty()) return Reply("error", "usage: password OLD NEW");
  const PasswordCheck check{{std::string(old)},
                            std::string(wanted),
                            "that is not your password; if it has spaces, put it in double quotes"};
  CheckPassword(account_, check, [this, account = account_](const std::string& hash) {
    if (hash.empty()) return Reply("error", kShortOfMemory);
    const Confirmation level = server_.host.config.confirm;
    if (Act({"password", character_, account_name_}, level,
            [&] { account.Edit()->password_hash = hash; }))
      ReplyWhenConfirmed(level, "ok", "your password is changed");
  });
}

void PlayerSession::ListCharacters() {
  std::vector<std::string> lines;
  for (const Ref<Mobile>& character : account_->Characters()) {
    lines.push_back(Concat(lines.size() + 1, " ", character.Id(), " ",
                           character->Name().value_or("nameless"),
                           character == character_ ? " (playing)" : ""));
  }
  ReplyWhenConfirmed(server_.host.config.confirm, "ok", "", lines);
}

void PlayerSession::SwitchCharacter(std::string_view text) {
  const std::vector<Ref<Mobile>> characters = account_->Characters();
  for (std::size_t i = 0; i < characters.size(); ++i) {
    const Ref<Mobile> character = characters[i];
    const bool is_meant = ParseObjectId(text) == character.Id() ||
                          ParseDecimalOrHex<std::size_t>(text) ==
                              (text.starts_with("0x") ? ToNumber(character.Id().serial) : i + 1) ||
                          (character->Name() && Lowercase(*character->Name()) == Lowercase(text));
    if (!is_meant) continue;
    if (character == character_) return Reply("error", "you are playing that character already");
    return Play(account_, character);
  }
  Reply("error", "give a number, a name or an ID that characters lists");
}

void PlayerSession::CreateCharacter(Ref<Account> account) {
  const auto& create = server_.game.create_character;
  const Ref<Mobile> character = create ? create(server_.shard, account->name)
                                       : CreatePlainCharacter(server_.shard, account->name);
  if (!character) throw Error("create_character returned no character");
  account.Edit()->character = character;
}

// Each hook is a transaction of its own, so that on_login can refuse a character that has just been
// made.
void PlayerSession::Enter(Ref<Account> account) {
  const std::string name = account->name;
  if (PlayerSession* other = Of(server_.shard, account))
    other->Dismiss("you have logged in from somewhere else");
  const bool has_none = account->Characters().empty();
  const bool has_lost_one =
      account->has_lost_character || (account->character.IsSet() && !account->character);
  if (has_none || has_lost_one) {
    const auto settle = [&] {
      account.Edit()->has_lost_character = false;
      if (has_none) return CreateCharacter(account);
      account.Edit()->PutFirst(account->Characters().front());
    };
    if (!Act({"login", nullptr, name}, server_.host.config.confirm, settle)) return;
  }
  if (has_lost_one)
    SendEvent(has_none ? "your character is gone, so you have a new one"
                       : "one of your characters is gone");
  Play(account, account->Characters().at(0));
}

void PlayerSession::Play(Ref<Account> account, Ref<Mobile> character) {
  Shard& shard = server_.shard;
  const Confirmation level = server_.host.config.confirm;
  const std::string name = account->name;
  // An import, or an older release, may have left two accounts with one character.
  if (PlayerSession* other = Of(shard, character))
    other->Dismiss("another account has entered this character");
  const auto arrive = [&] {
    Importer(shard).WakeIfLoggedOut(character);
    if (server_.game.on_login) server_.game.on_login(shard, character);
    FireForScripts(shard, "login", character);
  };
  shard.entering_ = {character, this};
  const AtScopeExit entered([&] { shard.entering_ = {}; });
  if (!Act({"login", character, name}, level, arrive)) return;
  Leave();
  character_ = character;
  account_ = account;
  account_name_ = name;
  shard.sessions_[character_] = this;
  shard.sessions_by_account_[account_.Id()] = this;
  ReplyWhenConfirmed(level, "ok", Concat("you are ", name, " ", character_.Id()));
}

void PlayerSession::Leave() {
  const Ref<Mobile> character = std::exchange(character_, nullptr);
  if (!character.IsSet()) return;
  server_.shard.sessions_.erase(character);
  server_.shard.sessions_by_account_.erase(account_.Id());
  if (character && server_.game.on_logout)
    server_.host.actions.Run({"logout", character, account_name_},
                             [&] { server_.game.on_logout(server_.shard, character); });
  server_.TellScriptsOfLogout(character);
}

}  // namespace shardkeep::detail
