// The rules of a small game. They know nothing of sockets, and each call is made in a transaction.
#pragma once

#include <shardkeep/persist/index.h>
#include <shardkeep/world/world.h>

namespace arena {

using shardkeep::Ref;

struct Hero : shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Hero, "Hero");

  void Serialize(shardkeep::GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(gold);
    w.Write(fame);
    w.Write(vault);
  }

  std::int64_t gold = 0;
  std::uint32_t fame = 0;
  Ref<shardkeep::Container> vault;  // Its own instance. That is unsaved, so this loads as null.
};

struct Potion : shardkeep::Item {
  SHARDKEEP_PERSISTENT(Potion, "Potion");
};

class Arena {
 public:
  explicit Arena(shardkeep::World& world) : world_(world) {}

  // Once, after the load.
  void SetUp();

  // These throw shardkeep::CommandError to refuse.
  Ref<Hero> Join(const std::string& name);
  std::uint32_t BuyPotion(Ref<Hero> hero);   // Returns how many things the hero now carries.
  std::uint32_t EnterVault(Ref<Hero> hero);  // Returns how many things lie in it.
  std::uint32_t LootVault(Ref<Hero> hero);   // Returns the hero's fame.
  void Grant(const std::string& name, std::int64_t gold);

  [[nodiscard]] Ref<Hero> Champion() const;
  [[nodiscard]] std::size_t HeroCount() const { return by_name_.Size(); }

  int potion_price = 10;

 private:
  void Mint(Ref<Hero> hero, std::int64_t gold);

  shardkeep::World& world_;
  shardkeep::Index<Hero, std::string> by_name_;
  shardkeep::Index<Hero, std::uint32_t> by_fame_;
};

}  // namespace arena
