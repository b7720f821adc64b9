#include "mobiles.h"

namespace sample {
namespace {

using namespace std::chrono_literals;
using shardkeep::Item;
using shardkeep::Mobile;
using shardkeep::Point3D;
using shardkeep::QuestEvent;
using shardkeep::Shard;
using shardkeep::StateKind;

constexpr int kPlayerHits = 100;
constexpr int kQuestReward = 50;

void Kill(Shard& shard, Ref<Mobile> victim) {
  const Ref<Monster> monster = victim.As<Monster>();
  if (!monster) {
    victim.Edit()->GetStats().hits = kPlayerHits;
    victim.Edit()->SetTarget(nullptr);
    shard.MoveTo(victim, 0, kTownSquare);
    return shard.Tell(victim, "you die, and wake in the town square");
  }
  const Ref<Corpse> corpse = shard.Create<Corpse>();
  corpse.Edit()->SetName("the corpse of " + NameOf(*victim));
  shard.MoveTo(corpse, victim->Map(), victim->Location());
  for (const Ref<Item>& loot : victim->Children()) static_cast<void>(shard.PutIn(loot, corpse));
  if (monster->traits.bounty > 0)
    static_cast<void>(shard.PutIn(Treasury::Mint(shard, monster->traits.bounty), corpse));
  shard.Delete(victim);
}

bool Hurt(Shard& shard, Ref<Mobile> victim, int damage) {
  const bool dies = victim->GetStats().hits <= damage;
  if (dies) {
    Kill(shard, victim);
  } else {
    victim.Edit()->GetStats().hits -= damage;
  }
  return dies;
}

std::int32_t Toward(std::int32_t from, std::int32_t to) {
  return from + (to > from ? 1 : 0) - (to < from ? 1 : 0);
}

}  // namespace

std::string NameOf(const shardkeep::WorldObject& object) {
  const std::string_view type = object.RunuoType().empty() ? object.TypeName() : object.RunuoType();
  return std::string(object.Name().value_or(type.substr(type.rfind('.') + 1)).substr(0, 80));
}

Point3D Offset(Point3D from, int dx, int dy) {
  const auto add = [](std::int64_t a, int b) {
    return static_cast<std::int32_t>(std::clamp<std::int64_t>(a + b, INT32_MIN, INT32_MAX));
  };
  return {add(from.x, dx), add(from.y, dy), from.z};
}

std::int32_t Roll(const shardkeep::Entity& object, std::uint32_t sides, std::uint32_t salt) {
  auto mix =
      static_cast<std::uint64_t>(object.GetDatabase().Now().time_since_epoch().count()) * 31 + salt;
  mix = (mix ^ std::uint64_t{ToNumber(object.Id().serial)} << 32U) * 0x9E3779B97F4A7C15U;
  mix = (mix ^ mix >> 31U) * 0x9E3779B97F4A7C15U;
  return static_cast<std::int32_t>((mix >> 32U) % sides);
}

bool IsInPlay(const Shard& shard, Ref<Mobile> mobile) {
  return mobile && (mobile.As<Monster>() || shard.IsOnline(mobile));
}

bool Strike(Shard& shard, Ref<Mobile> attacker, Ref<Mobile> victim) {
  const Ref<Monster> monster = attacker.As<Monster>();
  const int damage =
      monster ? 1 + std::clamp(monster->traits.damage, 0, 199) / 50 : 5 + Roll(*attacker, 4);
  const std::string victim_type(victim->TypeName());
  attacker.Edit()->SetTarget(victim);
  shard.Tell(victim, NameOf(*attacker) + " hits you for " + std::to_string(damage));
  if (Hurt(shard, victim, damage)) {
    Notify(attacker, {QuestEvent::kKilled, victim_type, 1, 0, {}});
    return true;
  }
  if (const Ref<Monster> angered = victim.As<Monster>()) angered.Edit()->AttackedBy(attacker);
  if (const Ref<Player> player = victim.As<Player>();
      player && monster && monster->traits.venom >= 150)
    player.Edit()->Poison();
  return false;
}

Ref<Item> Stow(shardkeep::World& world, Ref<Item> item, Ref<Mobile> owner) {
  const Ref<Item> backpack = owner->Backpack();
  item.Edit()->StopTimer(kDecay);
  if (world.PutIn(item, backpack) != shardkeep::Outcome::kDone || !item.As<Gold>()) return item;
  std::int64_t total = 0;
  for (const Ref<Item>& other : backpack->Children()) {
    if (other.As<Gold>() && other != item && world.Merge(item, other) == shardkeep::Outcome::kDone)
      item = other;
  }
  for (const Ref<Item>& held : backpack->Children()) total += held.As<Gold>() ? held->Amount() : 0;
  Notify(owner, {QuestEvent::kGoldHeld, "", total, 0, {}});
  return item;
}

void Notify(Ref<Mobile> character, const QuestEvent& event) {
  if (const Ref<Player> player = character.As<Player>(); player && player->quests.Percent() < 100)
    player.Edit()->Notify(event);
}

void Player::OnCreated() {
  GetStats() = {50, 50, 50, kPlayerHits, 50, 50};
  auto patrol = shardkeep::MakeOwned<shardkeep::LinearQuest>("Patrol");
  patrol->Add(shardkeep::MakeOwned<shardkeep::VisitStep>(
      shardkeep::MapId{0}, Point3D{kTownSquare.x + 5, kTownSquare.y, 0}, 1));
  patrol->Add(shardkeep::MakeOwned<shardkeep::KillStep>(1, "Monster"));
  auto provisions = shardkeep::MakeOwned<shardkeep::AnyOrderQuest>("Provisions");
  provisions->Add(shardkeep::MakeOwned<shardkeep::FetchStep>(1, "Goods"));
  provisions->Add(shardkeep::MakeOwned<shardkeep::HaveGoldStep>(175));
  shardkeep::Questline& line = quests.questlines.emplace_back();
  line.title = "First steps";
  line.quests.emplace_back(std::move(patrol));
  line.quests.emplace_back(std::move(provisions));
}

void Player::Notify(const QuestEvent& event) {
  Shard& shard = ShardOf(*this);
  for (const std::string& title : quests.Notify(event)) {
    shard.Tell(RefTo(*this), "you have finished the quest " + title + ", and earn " +
                                 std::to_string(kQuestReward) + " gold");
    if (Backpack()) Stow(shard, Treasury::Mint(shard, kQuestReward), RefTo(*this));
  }
}

void Player::Poison() {
  if (std::exchange(poison_ticks_, 5) == 0) StartTimer("poison", 2s);
}

void Player::OnTimer(std::string_view name) {
  Shard& shard = ShardOf(*this);
  shard.Tell(RefTo(*this), "the poison burns");
  if (Hurt(shard, RefTo(*this), 1) || --poison_ticks_ < 0) poison_ticks_ = 0;
  if (poison_ticks_ > 0) StartTimer(name, 2s);
}

const shardkeep::StateChart<Monster>& Monster::Mind() {
  static const shardkeep::StateChart<Monster> kMind = [] {
    const auto heal = [](Monster& self) {
      self.GetStats().hits = std::max(self.GetStats().hits, self.GetStats().strength);
    };
    shardkeep::StateChart<Monster> chart("monster", &Monster::mind_);
    chart.AddState("asleep")
        .AddState("awake", {.kind = StateKind::kParallel})
        .AddState("activity", {.parent = "awake"})
        .AddState("peaceful", {.parent = "activity"})
        .AddState("wandering", {.parent = "peaceful"})
        .AddState("resting", {.parent = "peaceful"})
        .AddState("as before", {.parent = "peaceful", .kind = StateKind::kHistory})
        .AddState("fighting", {.parent = "activity",
                               .on_exit = [](Monster& self) { self.SetTarget(nullptr); },
                               .data = shardkeep::MakeOwned<Grudge>})
        .AddState("winding up", {.parent = "fighting"})
        .AddState("health", {.parent = "awake"})
        .AddState("whole", {.parent = "health"})
        .AddState("wounded", {.parent = "health"})
        .AddTransition("wake", {.from = "asleep", .to = "awake", .event = "disturbed"})
        .AddTransition("doze", {.from = "awake", .to = "asleep", .event = "alone"})
        .AddTransition(
            "step", {.from = "wandering", .to = "wandering", .after = 2s, .action = &Monster::Roam})
        .AddTransition("tire", {.from = "wandering", .to = "resting", .event = "tired"})
        .AddTransition("rise", {.from = "resting", .to = "wandering", .after = 6s})
        .AddTransition("engage",
                       {.from = "peaceful",
                        .to = "fighting",
                        .event = "provoked",
                        .guard = [](const Monster& self) { return self.Target() != nullptr; }})
        .AddTransition(
            "strike",
            {.from = "winding up", .to = "winding up", .after = 2s, .action = &Monster::Fight})
        .AddTransition("calm down",
                       {.from = "fighting", .to = "as before", .event = "lost interest"})
        .AddTransition("bleed", {.from = "whole", .to = "wounded", .event = "provoked"})
        .AddTransition("heal", {.from = "wounded", .to = "whole", .after = 30s, .action = heal});
    return chart;
  }();
  return kMind;
}

void Monster::Wake() {
  if (mind_.active.empty()) Mind().Start(*this);
  Mind().Send(*this, "disturbed");
}

void Monster::AttackedBy(Ref<Mobile> attacker) {
  Wake();
  SetTarget(attacker);
  Mind().Send(*this, "provoked");
}

void Monster::OnDeleting() {
  if (spawner) spawner.Edit()->SpawnSoon();
}

void Monster::Roam() {
  Shard& shard = ShardOf(*this);
  bool watched = false;
  Ref<Mobile> rival;
  for (const Ref<shardkeep::WorldObject>& other : shard.Near(Map(), Location(), kSight)) {
    watched = watched || shard.IsOnline(other.As<Mobile>());
    if (other.As<Monster>() && other != RefTo(*this) &&
        Distance(other->Location(), Location()) <= kReach)
      rival = other.As<Mobile>();
  }
  if (!watched) {
    Mind().Send(*this, "alone");
  } else if (rival && Roll(*this, 2000) < traits.aggression) {
    SetTarget(rival);
    Mind().Send(*this, "provoked");
  } else if (Roll(*this, 200, 1) > traits.restlessness) {
    Mind().Send(*this, "tired");
  } else {
    const Point3D home = spawner ? spawner->Location() : Location();
    const Point3D goal = Offset(home, Roll(*this, 7, 2) - 3, Roll(*this, 7, 3) - 3);
    shard.MoveTo(RefTo(*this), Map(),
                 {Toward(Location().x, goal.x), Toward(Location().y, goal.y), Location().z});
  }
}

void Monster::Fight() {
  constexpr int kPatience = 30;
  Shard& shard = ShardOf(*this);
  const Ref<Mobile> foe = Target();
  const bool in_sight = IsInPlay(shard, foe) && foe->Map() == Map() &&
                        Distance(foe->Location(), Location()) <= kSight;
  const bool keen = in_sight && ++Mind().DataOf<Grudge>(*this, "fighting")->rounds <= kPatience;
  if (keen && Distance(foe->Location(), Location()) > kReach) {
    shard.MoveTo(RefTo(*this), Map(),
                 {Toward(Location().x, foe->Location().x), Toward(Location().y, foe->Location().y),
                  Location().z});
  } else if (!keen || Strike(shard, RefTo(*this), foe)) {
    Mind().Send(*this, "lost interest");
  }
}

}  // namespace sample
