#include "exchange/moving.h"

#include "base/invariant.h"
#include "engine/ledger_notes.h"
#include "world/tree_of.h"

namespace shardkeep::detail {

void TakeAway(Ref<Entity> entity) {
  Database& world = entity->GetDatabase();
  ForgetSecretsOfDeleted(world);  // No revert brings them back.
  std::vector<Ref<Entity>> all = {entity};
  if (const Ref<WorldObject> root = entity.As<WorldObject>()) {
    SHARDKEEP_CHECK(!root.As<Item>() || !root.As<Item>()->Parent(), "no holder lists what is gone");
    const std::vector<Ref<WorldObject>> tree = TreeOf(root);
    all.assign(tree.begin(), tree.end());
  }
  for (const Ref<Entity>& next : all) {
    BurnAmountsOf(*next);
    world.Database::Delete(next);
  }
}

std::vector<Ref<WorldObject>> HeldByTops(const World& world, const IdNumbers& numbers) {
  std::vector<Ref<WorldObject>> held;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] == 0 || !IsTopOfParcel(numbers, i)) continue;
    if (const Ref<WorldObject> top = world.Find<WorldObject>(IdOfNumber(numbers[i])))
      std::ranges::copy(TreeOf(top), std::back_inserter(held));
  }
  return held;
}

void PutBack(Ref<WorldObject> object, Ref<WorldObject> holder, MapId map) {
  World& world = object->GetWorld();
  const Ref<Item> item = object.As<Item>();
  if (!holder || !item) {
    if (map != kOffWorld) world.MoveTo(object, map, object->Location());
    return;
  }
  const Ref<Mobile> wearer = holder.As<Mobile>();
  if (wearer && world.Equip(item, wearer) == Outcome::kDone) return;
  static_cast<void>(
      world.PutIn(item, wearer ? wearer->Backpack() : holder.As<Item>(), item->Location()));
}

}  // namespace shardkeep::detail
