#include "engine/ledger_notes.h"
#include "players/player_session.h"

namespace shardkeep {

namespace {

Ref<detail::Account> AccountThatPlays(const Shard& shard, Ref<Mobile> character) {
  const detail::PlayerSession* const session = detail::PlayerSession::Of(shard, character);
  return session != nullptr ? session->ItsAccount() : detail::FindAccountOf(shard, character);
}

Editor<detail::Account> EditAccountOf(Shard& shard, Ref<Mobile> character) {
  const Ref<detail::Account> account = AccountThatPlays(shard, character);
  if (!account) throw Error("that mobile has no account to keep it in");
  detail::NoteForLedger(shard);
  return account.Edit();
}

}  // namespace

std::optional<AccountInfo> Shard::AccountOf(Ref<Mobile> character) const {
  const Ref<detail::Account> account = AccountThatPlays(*this, character);
  if (!account) return std::nullopt;
  return AccountInfo{account->name,       account->staff_level,
                     account->gold,       account->SecuredGoldOf(character),
                     account->sovereigns, account->extras};
}

void Shard::RefuseUncountedGold() const {
  if (unknown_account_total_.empty()) return;
  throw Error("the gold of accounts belongs to the total \"" + unknown_account_total_ +
              "\", which this game does not conserve; name the right one in Game::account_gold, "
              "or leave that empty");
}

void Shard::SetAccountGold(Ref<Mobile> character, std::int64_t gold) {
  RefuseUncountedGold();
  EditAccountOf(*this, character)->gold = gold;
}

void Shard::SetSecuredGold(Ref<Mobile> character, std::int64_t gold) {
  RefuseUncountedGold();
  // The books see only an account's sum, in which its other gold could hide a debt.
  if (gold < 0) throw Error("secured gold cannot be below zero");
  EditAccountOf(*this, character)->SetSecuredGoldOf(character, gold);
}

void Shard::SetSovereigns(Ref<Mobile> character, std::int64_t sovereigns) {
  EditAccountOf(*this, character)->sovereigns = sovereigns;
}

// Sending changes no object, so these are const to a game.
void Shard::Tell(Ref<Mobile> character, std::string_view text) const {
  const auto session_of = [this, character] {
    const bool is_entering = entering_.second != nullptr && entering_.first.Id() == character.Id();
    return is_entering ? entering_.second : detail::PlayerSession::Of(*this, character);
  };
  if (session_of() == nullptr) return;
  const_cast<Shard&>(*this).AfterCommit([session_of, line = std::string(text)] {
    if (detail::PlayerSession* session = session_of()) session->SendEvent(line);
  });
}

void Shard::TellAll(std::string_view text) const {
  const_cast<Shard&>(*this).AfterCommit([this, line = std::string(text)] {
    for (const auto& [character, session] : sessions_) session->SendEvent(line);
  });
}

void Shard::Kick(Ref<Mobile> character, std::string_view reason) const {
  if (!IsOnline(character)) return;
  const_cast<Shard&>(*this).AfterCommit([this, character, line = std::string(reason)] {
    if (detail::PlayerSession* session = detail::PlayerSession::Of(*this, character))
      session->SayAndClose(line);
  });
}

void Shard::Transfer(Ref<WorldObject> root, std::string_view to) {
  if (server_ == nullptr) throw Error("only a world that is being served can transfer anything");
  server_->host.RequireExchange().Send(root, to);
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
