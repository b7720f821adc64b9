#include "items.h"

#include "mobiles.h"

namespace sample {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kTreasuryPath = "treasury";

void Decay(const shardkeep::Item& item, std::string_view timer) {
  if (timer == kDecay && !item.Parent()) item.GetWorld().Delete(RefTo(item));
}

}  // namespace

void Goods::OnTimer(std::string_view name) { Decay(*this, name); }
void Bag::OnTimer(std::string_view name) { Decay(*this, name); }

Gold::Gold() {
  SetGraphic(0xEED);
  SetStackable(true);
}

void Gold::OnDeleting() {
  const std::int32_t amount = Amount();
  SetAmount(0);
  SetStackable(false);  // Even if it is one of the treasury's own piles, nothing is paid into it.
  Treasury::Deposit(GetWorld(), amount);
}

void Corpse::OnCreated() {
  SetMovable(false);
  StartTimer(kDecay, 1min);
}

void Spawner::OnCreated() {
  SetMovable(false);
  SetVisible(false);
  SpawnSoon();
}

// In wall time, so that the world has refilled after a long outage.
void Spawner::SpawnSoon() {
  if (!TimeLeft("spawn")) StartTimer("spawn", GetWorld().WallNow() + 15s);
}

void Spawner::SpawnAll() {
  StopTimer("spawn");
  shardkeep::World& world = GetWorld();
  std::erase(spawned_, nullptr);
  while (spawned_.size() < wanted_) {
    const auto monster = world.Create<Monster>();
    monster->SetName(spawned_.size() % 3 == 2 ? "a serpent" : "a rat");
    monster->traits.venom = spawned_.size() % 3 == 2 ? 150 : 0;
    monster->traits.bounty = 30;
    monster->spawner = RefTo(*this);
    world.MoveTo(monster, Map(), Location());
    spawned_.push_back(monster);
  }
}

void Treasury::Found(shardkeep::World& world) {
  if (world.FindSection(kTreasuryPath)) return;
  // The section may have been lost, to a salvage say, while its piles were not.
  const auto treasury = world.SectionAt<Treasury>(kTreasuryPath).Edit();
  world.ForEach<Gold>([&](const Gold& gold) {
    if (gold.Map() == shardkeep::kOffWorld && !gold.Parent().IsSet() && gold.RunuoType().empty())
      treasury->piles_.push_back(RefTo(gold));
  });
  if (treasury->piles_.empty()) Deposit(world, kEndowment);
}

bool Treasury::Owns(const Gold& gold) {
  const Ref<Treasury> treasury = gold.GetWorld().FindSection<Treasury>(kTreasuryPath);
  return treasury && std::find(treasury->piles_.begin(), treasury->piles_.end(), RefTo(gold)) !=
                         treasury->piles_.end();
}

Ref<Gold> Treasury::Mint(shardkeep::World& world, std::int32_t amount) {
  Deposit(world, -std::int64_t{amount});
  const auto gold = world.Create<Gold>();
  gold->SetAmount(amount);
  return gold;
}

void Treasury::Deposit(shardkeep::World& world, std::int64_t amount) {
  constexpr std::int64_t kLargestPile = 2'000'000'000;
  const Ref<Treasury> treasury = world.SectionAt<Treasury>(kTreasuryPath);
  for (std::size_t i = 0; amount != 0; ++i) {
    if (i == treasury->piles_.size()) {
      const auto empty_pile = world.Create<Gold>();
      empty_pile->SetAmount(0);
      treasury.Edit()->piles_.push_back(empty_pile);
    }
    const Ref<Gold> pile = treasury->piles_[i];
    if (!pile || !pile->IsStackable()) continue;
    const std::int64_t total = std::clamp(pile->Amount() + amount, -kLargestPile, kLargestPile);
    amount -= total - pile->Amount();
    pile.Edit()->SetAmount(static_cast<std::int32_t>(total));
  }
}

}  // namespace sample
