// Splitting and merging. Neither may make or destroy anything: not a field's value, nor a timer's
// firing, nor a conserved amount.
#include <shardkeep/world/imported.h>

#include <limits>

#include "engine/operations.h"
#include "world/indexes.h"
#include "world/saved_names.h"

namespace shardkeep {
namespace {

// Leaves a split or a merge, to undo it.
struct NotConserved : std::exception {};

bool TellsStacksApart(std::string_view layer, std::string_view field) {
  namespace saved = detail::saved;
  constexpr std::array kIgnored = {
      saved::kAmount, saved::kLocation, saved::kMap,       saved::kParent,      saved::kLastMoved,
      saved::kTimers, saved::kChildren, saved::kRunuoType, saved::kRunuoFields, saved::kProps};
  return std::ranges::none_of(
      kIgnored, [&](const auto& one) { return one == detail::SavedField{layer, field}; });
}

// The class that has answered CanStackWith knows nothing of the fields of its subclasses.
bool DifferBelowAnswer(const Item& one, const Item& other) {
  std::vector<std::string_view> layers;
  const detail::TypeInfo* type = detail::Access::State<const Entity>(one).type;
  for (; !type->says_what_stacks; type = type->base) {
    if (type->describe != nullptr) layers.push_back(type->name);
  }
  return !layers.empty() && detail::DifferIn(one, other, [&](auto layer, auto /*field*/) {
    return std::ranges::count(layers, layer) > 0;
  });
}

}  // namespace

bool Item::CanStackWith(const Item& other) const {
  return Props() == other.Props() && !detail::DifferIn(*this, other, TellsStacksApart);
}

bool RunuoItem::CanStackWith(const Item& other) const {
  const auto own_state = [](const Item& item) {
    const runuo::ItemFields* const fields = item.Runuo();
    return fields == nullptr ? std::nullopt
                             : std::optional(std::tie(fields->loot_type, fields->subclass_bytes));
  };
  return RunuoType() == other.RunuoType() && own_state(*this) == own_state(other) &&
         Item::CanStackWith(other);
}

bool World::SharesAllTimers(const Item& item) {
  return std::ranges::all_of(item.rare_.values.Timers(), [&](const detail::Timer& timer) {
    return item.SharesTimer(timer.name);
  });
}

void World::KeepEarlierTimers(const Item& from, Item& into) {
  for (const detail::Timer& timer : from.rare_.values.Timers()) {
    const std::optional<std::chrono::milliseconds> left = into.TimeLeft(timer.name);
    if (!left || from.TimeLeft(timer.name) < left) into.Start(timer);
  }
}

// In both of these, a hook on moves may share out what the operation itself cannot.

Ref<Item> World::Split(Ref<Item> stack, std::int32_t amount) {
  if (!stack || IsForeign(stack) || !stack->IsStackable() || stack->IsDormant() || amount <= 0 ||
      amount >= stack->Amount() || !SharesAllTimers(*stack))
    return nullptr;
  if (stack->Parent().As<Mobile>()) return nullptr;  // The two would be worn on one layer.
  const std::vector<std::int64_t> held = detail::AmountsIn(*this, {stack});
  try {
    return detail::RunWhole(*this, "Split", [&] {
      const Editor<Item> edit(static_cast<const Item&>(Duplicate(*stack)));
      const Ref<Item> part = edit;
      LinkCopy(*edit);
      edit->amount_ = amount;
      stack.Edit()->amount_ -= amount;
      const auto adds_up = [&] { return detail::AmountsIn(*this, {stack, part}) == held; };
      const bool added_up = adds_up();
      RunMoveHooks({ObjectMove::Kind::kSplit, part, amount, PlaceOf(*edit), PlaceOf(*edit), stack});
      if (!added_up && !adds_up()) throw NotConserved();
      return part;
    });
  } catch (const NotConserved&) {
    return nullptr;
  }
}

Outcome World::Merge(Ref<Item> from, Ref<Item> into) {
  if (!from || !into) return Outcome::kGone;
  if (IsForeign(from) || IsForeign(into)) return Outcome::kOtherWorld;
  if (from == into || from->IsDormant() || from->TypeName() != into->TypeName() ||
      !from->IsStackable() || !into->IsStackable() || !from->Children().empty() ||
      !SharesAllTimers(*from) || !SharesAllTimers(*into) || !into->CanStackWith(*from) ||
      from->Props() != into->Props() || DifferBelowAnswer(*into, *from)) {
    return Outcome::kWillNotStack;
  }
  const std::int64_t total = std::int64_t{from->Amount()} + into->Amount();
  if (total > std::numeric_limits<std::int32_t>::max() || total < 0) return Outcome::kBadAmount;
  if (WouldBeLost(*from, *into)) return Outcome::kWouldBeLost;
  const ObjectMove merge{
      ObjectMove::Kind::kMerged, from, from->amount_, PlaceOf(*from), PlaceOf(*into), into};
  const std::vector<std::int64_t> held = detail::AmountsIn(*this, {from, into});
  try {
    detail::RunWhole(*this, "Merge", [&] {
      into.Edit()->amount_ = static_cast<std::int32_t>(total);
      from.Edit()->amount_ = 0;  // So that its OnDeleting sees nothing being destroyed.
      KeepEarlierTimers(*from, *into.Edit());
      const auto adds_up = [&] { return detail::AmountsIn(*this, {into}) == held; };
      const bool added_up = adds_up();
      RunMoveHooks(merge);
      if (!added_up && !adds_up()) throw NotConserved();
      Delete(from);
    });
  } catch (const NotConserved&) {
    return Outcome::kWillNotStack;
  }
  return Outcome::kDone;
}

}  // namespace shardkeep
