// What the thousand classes derive from. As in a real game, most values are their class's own, and
// the rest are drawn when an object is created.
#pragma once

#include <shardkeep/world/container.h>
#include <shardkeep/world/mobile.h>

namespace lifelike {

using shardkeep::GenericWriter;

int Below(int limit);
inline bool OneIn(int count) { return Below(count) == 0; }

// A wall, a tree or a chair.
class Fixture : public shardkeep::Item {
  SHARDKEEP_PERSISTENT(Fixture, "Fixture");

 protected:
  void OnCreated() override { SetMovable(false); }
};

class Resource : public shardkeep::Item {
  SHARDKEEP_PERSISTENT(Resource, "Resource");

 protected:
  void OnCreated() override {
    SetStackable(true);
    SetAmount(1 + Below(OneIn(8) ? 2000 : 20));
  }
};

class Gear : public shardkeep::Item {
  SHARDKEEP_PERSISTENT(Gear, "Gear");

 public:
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(durability_);
    w.Write(most_durability_);
    w.WriteUnless(quality_, 1);
    w.WriteUnless(material_, 0);
    w.Write(is_identified_);
    if (w.Flag(!bonuses_.empty())) w.Write(bonuses_);
  }

 protected:
  void OnCreated() override {
    most_durability_ = 30 + Below(40);
    durability_ = most_durability_ - (OneIn(4) ? Below(30) : 0);
    if (OneIn(6)) SetHue(1100 + Below(200));
    if (!OneIn(5)) return;
    quality_ = 2;
    material_ = static_cast<std::uint8_t>(Below(9));
    is_identified_ = OneIn(2);
    for (int left = Below(4); left > 0; --left) bonuses_.emplace_back(Below(24), 1 + Below(15));
  }

 private:
  int durability_ = 0;
  int most_durability_ = 0;
  std::uint8_t quality_ = 1;
  std::uint8_t material_ = 0;
  bool is_identified_ = false;
  std::vector<std::pair<int, int>> bonuses_;
};

class Weapon : public Gear {
  SHARDKEEP_PERSISTENT(Weapon, "Weapon");

 public:
  void Serialize(GenericWriter& w) const override {
    Gear::Serialize(w);
    w.WriteUnless(least_damage_, -1);
    w.WriteUnless(most_damage_, -1);
    w.WriteUnless(speed_, -1);
    w.WriteUnless(poison_charges_, 0);
    w.WriteUnless(slayer_, 0);
  }

 protected:
  void OnCreated() override {
    Gear::OnCreated();
    if (OneIn(30)) poison_charges_ = Below(18);
    if (OneIn(20)) slayer_ = Below(27);
  }

 private:
  int least_damage_ = -1;  // As its class has it.
  int most_damage_ = -1;
  int speed_ = -1;
  int poison_charges_ = 0;
  int slayer_ = 0;
};

class Chest : public shardkeep::Container {
  SHARDKEEP_PERSISTENT(Chest, "Chest");

 public:
  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(is_locked_);
    w.WriteUnless(key_, 0);
  }

 protected:
  void OnCreated() override {
    is_locked_ = OneIn(10);
    if (is_locked_) key_ = Below(1 << 30);
  }

 private:
  bool is_locked_ = false;
  int key_ = 0;
};

class Creature : public shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Creature, "Creature");

 public:
  void Serialize(GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(home_);
    w.Write(range_);
    w.Write(fame_);
    w.Write(karma_);
    w.Write(is_tame_);
    w.Write(master_);
  }

  void SetHome(shardkeep::Point3D home) { home_ = home; }

 protected:
  void OnCreated() override {
    constexpr int kSkills = 58;
    const int level = 20 + Body() % 200;
    const int strength = level + Below(20);
    const int dexterity = level / 2 + Below(20);
    const int intelligence = level / 3 + Below(20);
    GetStats() = {strength, dexterity, intelligence, strength, dexterity, intelligence};
    Skills().resize(kSkills);
    for (int known = 0; known < 3 + Body() % 5; ++known) {
      Skills()[static_cast<std::size_t>((Body() + 11 * known) % kSkills)].value =
          static_cast<std::uint16_t>(3 * level + Below(150));
    }
    fame_ = 10 * level;
    karma_ = -fame_;
  }

 private:
  shardkeep::Point3D home_;
  int range_ = 10;
  int fame_ = 0;
  int karma_ = 0;
  bool is_tame_ = false;
  shardkeep::Ref<shardkeep::Mobile> master_;
};

}  // namespace lifelike
