#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep::detail {

struct Ban {
  SHARDKEEP_PERSISTENT(Ban, "ShardkeepBan");

  void Serialize(GenericWriter& w) const {
    w.Write(until);
    w.Write(reason);
  }

  [[nodiscard]] std::string Text() const;  // "banned until 2026-03-01T13:05:00.000Z: duping"

  std::optional<WallTime> until;  // Empty if it has no end.
  std::string reason;
};

// Gold that ServUO keeps with an account, for one of its characters alone.
struct SecuredGold {
  SHARDKEEP_PERSISTENT(SecuredGold, "ShardkeepSecuredGold");

  void Serialize(GenericWriter& w) const {
    w.Write(character);
    w.Write(gold);
  }

  Ref<Mobile> character;
  std::int64_t gold = 0;
};

// As AccountInfo::extras.
using AccountExtras = std::map<std::string, std::vector<std::string>>;

// A section at AccountPath of its name.
struct Account : Section {
  SHARDKEEP_PERSISTENT(Account, "Account");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    const int version = w.Version(2);
    w.Write(name);
    w.WriteSecret(password_hash);
    w.Write(character);
    if (version >= 1) {
      w.Write(other_characters);
      w.Write(has_lost_character);
      w.Write(staff_level);
      w.Write(gold);
      w.Write(ban);
    }
    if (version >= 2) {
      w.Write(secured_gold);
      w.Write(sovereigns);
      w.WriteSecret(extras);
    }
  }

  // Those that exist, in order.
  [[nodiscard]] std::vector<Ref<Mobile>> Characters() const;
  [[nodiscard]] bool Plays(Ref<Mobile> mobile) const;

  // It takes the first one's place. If that has been deleted, its link goes among the others.
  void PutFirst(Ref<Mobile> mobile);

  [[nodiscard]] std::int64_t SecuredGoldOf(Ref<Mobile> mobile) const;
  void SetSecuredGoldOf(Ref<Mobile> mobile, std::int64_t amount);
  [[nodiscard]] std::int64_t AllGold() const;  // Its own, and all that is secured.

  [[nodiscard]] bool IsBanned() const {
    return ban && (!ban->until || *ban->until > GetDatabase().WallNow());
  }

  std::string name;
  std::string password_hash;  // As password.h makes it. If it is empty, no password fits.

  // Links to deleted characters are kept, so that a revert can mend them.
  Ref<Mobile> character;
  std::vector<Ref<Mobile>> other_characters;
  // An import found no record of one, and its player is yet to be told.
  bool has_lost_character = false;

  std::string staff_level;  // Empty for a player.
  std::int64_t gold = 0;
  std::optional<Ban> ban;  // It may have ended.
  std::vector<SecuredGold> secured_gold;
  std::int64_t sovereigns = 0;
  AccountExtras extras;
};

// While there is a section at kPath, nobody can register.
struct ClosedRegistration : Section {
  SHARDKEEP_PERSISTENT(ClosedRegistration, "ShardkeepClosedRegistration");

  static constexpr std::string_view kPath = "shardkeep/closed-registration";
};

// "accounts/ann". The case of `name` makes no difference.
std::string AccountPath(std::string_view name);

// Whether a player may register it. An imported account may have any name.
bool IsAccountName(std::string_view name);

// Null if there is none. It looks at every account.
Ref<Account> FindAccountOf(const World& world, Ref<Mobile> character);

}  // namespace shardkeep::detail
