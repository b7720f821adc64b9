#pragma once

#include <shardkeep/world/world.h>

#include <map>

namespace shardkeep {

class Scripts;

namespace detail {
class PlayerSession;
class Server;
struct AccountGold;
}  // namespace detail

// What a game may know of an account. See docs/accounts.md.
struct AccountInfo {
  std::string name;
  // Such as "GameMaster"; empty for a player. The server gives it no rights.
  std::string staff_level;
  std::int64_t gold = 0;          // ServUO keeps a bank's gold with the account,
  std::int64_t secured_gold = 0;  // and this for the one character alone.
  std::int64_t sovereigns = 0;

  // The other elements that an imported account had, by name: the text of each, or its XML if it
  // has attributes or elements of its own. They may be personal, so tools hide them.
  std::map<std::string, std::vector<std::string>> extras{};
};

// A World with players connected to it. Tools that run no server use one with none.
class Shard : public World {
 public:
  using World::World;

  // Sends an event line to whoever is playing that character; nothing if nobody is. In a
  // transaction it is sent at the commit, and an undo drops it.
  void Tell(Ref<Mobile> character, std::string_view text) const;
  void TellAll(std::string_view text) const;

  // Sends `reason` as a last event, and disconnects whoever is playing that character. Like Tell,
  // it takes effect at the commit. `on_logout` runs once the connection has closed.
  void Kick(Ref<Mobile> character, std::string_view reason) const;

  // As Host::Transfer. A character's account goes with it, and its player is logged out.
  void Transfer(Ref<WorldObject> root, std::string_view to);

  // These are quick while the character is online, and otherwise look at every account. Those that
  // set throw if it has none. Both kinds of gold count in the total that Game::account_gold names.
  [[nodiscard]] std::optional<AccountInfo> AccountOf(Ref<Mobile> character) const;
  void SetAccountGold(Ref<Mobile> character, std::int64_t gold);
  void SetSecuredGold(Ref<Mobile> character, std::int64_t gold);
  void SetSovereigns(Ref<Mobile> character, std::int64_t sovereigns);

  // To add functions in `set_up`, and to fire events. See <shardkeep/lua/scripts.h>. Throws if
  // Shardkeep was built without Lua.
  Scripts& GetScripts();

  [[nodiscard]] bool IsOnline(Ref<Mobile> character) const { return sessions_.contains(character); }
  [[nodiscard]] std::vector<Ref<Mobile>> OnlineCharacters() const;
  [[nodiscard]] std::size_t OnlineCount() const { return sessions_.size(); }

 private:
  friend class detail::PlayerSession;
  friend class detail::Server;
  friend struct detail::AccountGold;

  void RefuseUncountedGold() const;

  std::string unknown_account_total_;  // Game::account_gold, if the game conserves only others.
  detail::Server* server_ = nullptr;
  std::shared_ptr<Scripts> scripts_;

  // While a login hook runs, so that it can greet the player.
  std::pair<Ref<Mobile>, detail::PlayerSession*> entering_;

  // Each has every session that is logged in. Staff may take a character from the account that is
  // playing it, so neither can be found through the other.
  std::map<Ref<Mobile>, detail::PlayerSession*> sessions_;
  std::map<ObjectId, detail::PlayerSession*> sessions_by_account_;
};

// For hooks and timers. Throws if the object's world is not a Shard.
Shard& ShardOf(const GameObject& object);

}  // namespace shardkeep
