// The sample game's players and monsters.
#pragma once

#include <shardkeep/world/quest.h>
#include <shardkeep/world/state_chart.h>

#include "items.h"

namespace sample {

inline constexpr shardkeep::Point3D kTownSquare{1000, 1000, 0};
inline constexpr std::int32_t kSight = 12;
inline constexpr std::int32_t kReach = 2;

class Player final : public shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Player, "Player");

 public:
  void Serialize(GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(quests);
    w.WriteUnless(poison_ticks_, 0);
  }

  void Poison();
  void Notify(const shardkeep::QuestEvent& event);

  shardkeep::QuestLog quests;

 private:
  void OnCreated() override;
  void OnTimer(std::string_view name) override;

  int poison_ticks_ = 0;
};

// Each is from 0 to 199.
struct Traits {
  int aggression = 100;
  int bounty = 0;
  int damage = 0;
  int regeneration = 0;
  int restlessness = 150;
  int venom = 0;
};

// It sleeps, and so costs no tick and no save, until a player comes near.
class Monster final : public shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Monster, "Monster");

 public:
  Monster() { GetStats().hits = GetStats().strength = 20; }

  void Serialize(GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(traits.aggression, "aggression");
    w.Write(traits.bounty, "bounty");
    w.Write(traits.damage, "damage");
    w.Write(traits.regeneration, "regeneration");
    w.Write(traits.restlessness, "restlessness");
    w.Write(traits.venom, "venom");
    if (w.Flag(spawner.IsSet())) w.Write(spawner);
    if (w.Flag(mind_.IsSet())) w.Write(mind_);
  }

  static const shardkeep::StateChart<Monster>& Mind();

  [[nodiscard]] bool IsAwake() const { return mind_.active.contains("awake"); }
  void Wake();
  void AttackedBy(Ref<Mobile> attacker);

  Traits traits;
  Ref<Spawner> spawner;

 private:
  void AfterLoad() const { Mind().AfterLoad(*this); }
  void OnTimer(std::string_view name) override { Mind().OnTimer(*this, name); }
  void OnDeleting() override;
  void Roam();
  void Fight();

  shardkeep::ChartState mind_;
};

// The data of a monster's "fighting" state.
struct Grudge final : shardkeep::StateData {
  SHARDKEEP_PERSISTENT(Grudge, "Grudge");

  void Serialize(GenericWriter& w) const override {
    StateData::Serialize(w);
    w.Write(rounds);
  }

  int rounds = 0;
};

// Monsters, and characters whose players are online. Others are scenery: safe, and still.
bool IsInPlay(const shardkeep::Shard& shard, Ref<shardkeep::Mobile> mobile);

// One blow. Returns whether it killed the victim.
bool Strike(shardkeep::Shard& shard, Ref<shardkeep::Mobile> attacker,
            Ref<shardkeep::Mobile> victim);

// Into the backpack, merging gold with what is there. Returns the item as it now is.
Ref<shardkeep::Item> Stow(shardkeep::World& world, Ref<shardkeep::Item> item,
                          Ref<shardkeep::Mobile> owner);

// Tells a character's quests, if it has any.
void Notify(Ref<shardkeep::Mobile> character, const shardkeep::QuestEvent& event);

std::string NameOf(const shardkeep::WorldObject& object);

// Stops at the ends of the coordinates.
shardkeep::Point3D Offset(shardkeep::Point3D from, int dx, int dy);

// A number below `sides` that depends only on the object, the world's time and `salt`.
std::int32_t Roll(const shardkeep::Entity& object, std::uint32_t sides, std::uint32_t salt = 0);

}  // namespace sample
