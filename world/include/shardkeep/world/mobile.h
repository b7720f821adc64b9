#pragma once

#include <shardkeep/world/item.h>
#include <shardkeep/world/skill.h>

namespace shardkeep {

struct Stats {
  std::int32_t strength = 0;
  std::int32_t dexterity = 0;
  std::int32_t intelligence = 0;
  std::int32_t hits = 0;
  std::int32_t stamina = 0;
  std::int32_t mana = 0;
};

// A player's character or a creature. Its children are what it wears, its backpack included.
class Mobile : public WorldObject {
  SHARDKEEP_PERSISTENT(Mobile, "Mobile");

 public:
  static constexpr EntityKind kKind = EntityKind::kMobile;

  // The hints are as on Item::Serialize.
  [[gnu::flatten]] void Serialize(GenericWriter& __restrict w) const override {
    WorldObject::Serialize(w);
    w.Write(body_);
    w.Write(stats_.strength, "strength");
    w.Write(stats_.dexterity, "dexterity");
    w.Write(stats_.intelligence, "intelligence");
    w.Write(stats_.hits, "hits");
    w.Write(stats_.stamina, "stamina");
    w.Write(stats_.mana, "mana");
    for (const Skill& skill : w.Each(skills_)) {  // SkillList must write just the same.
      w.WriteUnless(skill.value, 0);
      w.WriteUnless(skill.cap, 1000);
    }
    w.Write(target_);
    w.Write(backpack_);
    w.Write(created_);
    if (w.Flag(runuo_.has_value())) w.Write(runuo_);
  }

  [[nodiscard]] std::int32_t Body() const { return body_; }
  void SetBody(std::int32_t body) { body_ = body; }

  [[nodiscard]] const Stats& GetStats() const { return stats_; }
  [[nodiscard]] Stats& GetStats() { return stats_; }

  // By the game's own numbering of skills.
  [[nodiscard]] const std::vector<Skill>& Skills() const { return skills_; }
  [[nodiscard]] std::vector<Skill>& Skills() { return skills_; }

  [[nodiscard]] Ref<Mobile> Target() const { return target_; }
  void SetTarget(Ref<Mobile> target) { target_ = target; }

  // What it wears on kBackpackLayer.
  [[nodiscard]] Ref<Item> Backpack() const { return backpack_; }
  [[nodiscard]] Ref<Item> WornOn(LayerId layer) const;

  // The World sets it at creation.
  [[nodiscard]] WallTime Created() const { return created_; }
  void SetCreated(WallTime time) { created_ = time; }

  // Null unless it was imported.
  [[nodiscard]] const runuo::MobileFields* Runuo() const { return runuo_ ? &*runuo_ : nullptr; }

 private:
  friend class World;
  friend class detail::Importer;

  std::int32_t body_ = 0;
  Stats stats_;
  detail::SkillList skills_;
  Ref<Mobile> target_;
  Ref<Item> backpack_;
  WallTime created_;
  Boxed<runuo::MobileFields> runuo_;
};

}  // namespace shardkeep
