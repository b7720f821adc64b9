#include "engine/books.h"

#include <algorithm>

#include "base/concat.h"
#include "base/words.h"
#include "base/wrapping.h"

namespace shardkeep::detail {

std::int64_t Books::Balance::Unexplained() const {
  return WrappingMinus(change, WrappingMinus(declared.minted, declared.burned));
}

ConservedTotal::Flow Books::Balance::WithUnexplained() const {
  const std::int64_t unexplained = Unexplained();
  return {WrappingPlus(declared.minted, std::max<std::int64_t>(unexplained, 0)),
          WrappingMinus(declared.burned, std::min<std::int64_t>(unexplained, 0))};
}

bool Books::Counts(const Entity& entity) const {
  return std::ranges::any_of(
      measures_, [&](const Measure& measure) { return TypeOf(entity).IsA(*measure.type); });
}

std::int64_t Books::AmountOf(const Entity& entity, const Measure& measure) const {
  if (!table_.Holds(entity)) return 0;
  const ForbidFollowingRefs forbidden(kMeasuringAmount);
  try {
    return measure.amount(entity);
  } catch (...) {
    RethrowNaming(entity, "count the " + totals_[measure.quantity].name + " of");
  }
}

std::int64_t Books::Count(const Measure& measure) const {
  std::int64_t sum = 0;
  const auto count = [&](Entity& entity) {
    if (!TypeOf(entity).IsA(*measure.type)) return;
    sum = WrappingPlus(sum, AmountOf(entity, measure));
    Access::State(entity).edit_mark |= kWatched;
  };
  if (const auto serials = table_.ByType().IfListed(*measure.type)) {
    for (const Serial serial : *serials)
      count(*table_.FindSlot(serial)->entity.load(std::memory_order_relaxed));
    return sum;
  }
  for (const EntityKind kind : {EntityKind::kMobile, EntityKind::kItem, EntityKind::kSection})
    table_.ForEach(kind, count);
  return sum;
}

void Books::Add(std::string_view name, const TypeInfo& type, Amount amount,
                ConserveOptions options) {
  if (name.empty() || !IsPrintable(name))
    throw Error("a conserved quantity needs a name, with no control characters");
  const auto quantity = static_cast<std::size_t>(
      std::ranges::find(totals_, name, &ConservedTotal::name) - totals_.begin());
  for (const Measure& other : measures_) {
    if (other.quantity != quantity || !(type.IsA(*other.type) || other.type->IsA(type))) continue;
    throw Error(Concat(name, " is conserved in ", other.type->name,
                       " already, so some would count twice in ", type.name));
  }
  const bool is_new = quantity == totals_.size();
  if (is_new) totals_.emplace_back().name = name;
  Measure measure{quantity, &type, std::move(amount), options};
  try {
    const std::int64_t count = Count(measure);
    counted_.resize(totals_.size());
    counted_[quantity] = WrappingPlus(counted_[quantity], count);
    totals_[quantity].total = WrappingPlus(totals_[quantity].total, count);
  } catch (...) {
    if (is_new) totals_.pop_back();
    throw;
  }
  measures_.push_back(std::move(measure));
}

void Books::Recount(std::vector<std::pair<std::string, std::int64_t>> saved_totals) {
  saved_totals_ = std::move(saved_totals);
  counted_.assign(totals_.size(), 0);
  for (const Measure& measure : measures_) {
    counted_[measure.quantity] = WrappingPlus(counted_[measure.quantity], Count(measure));
    totals_[measure.quantity].total = counted_[measure.quantity];
  }
}

void Books::EnterRestart(std::string_view action) {
  shifts_.clear();
  movements_.clear();
  for (const auto& [name, saved] : std::exchange(saved_totals_, {})) {
    const auto total = std::ranges::find(totals_, name, &ConservedTotal::name);
    if (total == totals_.end()) continue;
    const auto quantity = static_cast<std::size_t>(total - totals_.begin());
    Balance balance;
    balance.change = WrappingMinus(counted_[quantity], saved);
    if (balance.change == 0) continue;
    total->total = WrappingMinus(total->total, balance.change);  // The count has included it.
    Enter(action, balance, *total);
    const auto [minted, burned] = balance.WithUnexplained();
    movements_.push_back({quantity, minted, burned, 0, total->total});
  }
}

std::vector<std::int64_t> Books::AmountsOf(const Entity& entity) const {
  std::vector<std::int64_t> amounts(totals_.size());
  for (const Measure& measure : measures_) {
    if (TypeOf(entity).IsA(*measure.type)) amounts[measure.quantity] = AmountOf(entity, measure);
  }
  return amounts;
}

bool Books::AllowsDebts(std::string_view name) const {
  return std::ranges::any_of(measures_, [&](const Measure& measure) {
    return measure.options.debts && totals_[measure.quantity].name == name;
  });
}

bool Books::IsUnsaved(const Entity& entity) const {
  return table_.HasHadUnsaved() && table_.SavingAt(entity.Id().serial) == Saving::kUnsaved;
}

void Books::OpenAccounts(Entity& entity, bool is_new) {
  const Position start = Now();
  try {
    for (std::size_t i = 0; i < measures_.size(); ++i) {
      if (TypeOf(entity).IsA(*measures_[i].type))
        accounts_.push_back(
            {&entity, i, is_new ? 0 : AmountOf(entity, measures_[i]), IsUnsaved(entity)});
    }
  } catch (...) {
    StrikeOutSince(start);
    throw;
  }
}

void Books::Declare(std::string_view name, Direction direction, std::int64_t amount) {
  const auto total = std::ranges::find(totals_, name, &ConservedTotal::name);
  if (total == totals_.end()) {
    std::vector<std::string> names;
    names.reserve(totals_.size());
    for (const ConservedTotal& known : totals_) names.push_back(known.name);
    const std::string suggestion = Suggestion(name, names);
    throw Error(Concat("\"", Printable(name), "\" is not a conserved quantity",
                       suggestion.empty() ? "; declare it with Conserve" : suggestion));
  }
  if (amount < 0)
    throw Error(Concat("cannot ", direction == Direction::kMinted ? "mint " : "burn ", amount, " ",
                       name, ": the amount is negative"));
  Declaration declaration{static_cast<std::size_t>(total - totals_.begin()), {}};
  if (direction == Direction::kMinted) {
    declaration.flow.minted = amount;
  } else {
    declaration.flow.burned = amount;
  }
  declarations_.push_back(declaration);
}

// Making a debt is as good as destroying that much.
void Books::DeclareAmountsOf(const Entity& entity, Direction direction) {
  for (const Measure& measure : measures_) {
    const std::int64_t amount = TypeOf(entity).IsA(*measure.type) ? AmountOf(entity, measure) : 0;
    if (amount == 0) continue;
    const std::int64_t size = amount > 0 ? amount : WrappingMinus(0, amount);
    const bool is_made = (amount > 0) == (direction == Direction::kMinted);
    declarations_.push_back({measure.quantity, {is_made ? size : 0, is_made ? 0 : size}});
  }
}

void Books::StrikeOutSince(Position position) {
  accounts_.resize(position.accounts);
  declarations_.resize(position.declarations);
}

void Books::FindBalances(std::vector<Balance>& balances, std::vector<Shift>& shifts) const {
  balances.assign(totals_.size(), {});
  for (const Account& account : accounts_) {
    const Measure& measure = measures_[account.measure];
    const std::int64_t after = AmountOf(*account.entity, measure);
    Balance& balance = balances[measure.quantity];
    const std::int64_t unsaved_shift = WrappingMinus(IsUnsaved(*account.entity) ? after : 0,
                                                     account.was_unsaved ? account.before : 0);
    balance.unsaved_change = WrappingPlus(balance.unsaved_change, unsaved_shift);
    const std::int64_t shift = WrappingMinus(after, account.before);
    if (shift == 0) continue;
    shifts.push_back({account.entity->Id(), shift});
    if (after < 0 && after < account.before && !measure.options.debts) balance.overdrawn = &account;
    balance.change = WrappingPlus(balance.change, shift);
    if (shift > 0) balance.gains = WrappingPlus(balance.gains, shift);
  }
  AddDeclarations(0, balances);
}

void Books::AddDeclarations(std::size_t first, std::vector<Balance>& balances) const {
  for (const auto& [quantity, flow] : std::span(declarations_).subspan(first)) {
    ConservedTotal::Flow& declared = balances[quantity].declared;
    declared = {WrappingPlus(declared.minted, flow.minted),
                WrappingPlus(declared.burned, flow.burned)};
  }
}

std::string Books::DescribeChanges(std::size_t quantity) const {
  constexpr std::size_t kMostShown = 8;
  std::vector<std::string> changes;
  std::size_t not_shown = 0;
  for (const auto& [entity, measure, before, was_unsaved] : accounts_) {
    if (measures_[measure].quantity != quantity) continue;
    const std::int64_t after = AmountOf(*entity, measures_[measure]);
    if (after == before) continue;
    if (changes.size() == kMostShown) {
      ++not_shown;
      continue;
    }
    changes.push_back(Concat(Printable(entity->TypeName()), " ", entity->Id(), " went from ",
                             before, " to ", after));
  }
  if (not_shown > 0) changes.push_back(Concat("and ", not_shown, " more changed"));
  if (changes.empty()) changes.emplace_back("no object's amount changed");
  return Join(changes, ", ");
}

void Books::RefuseHiddenLoss(std::string_view action, std::size_t quantity,
                             const Balance& balance) const {
  const std::string& name = totals_[quantity].name;
  if (balance.overdrawn != nullptr) {
    const Entity& debtor = *balance.overdrawn->entity;
    throw Error(Concat(Printable(action), " would take the ", name, " of ",
                       Printable(debtor.TypeName()), " ", debtor.Id(),
                       " below zero: ", DescribeChanges(quantity),
                       "\n  If the game has debts, give Conserve {.debts = true}."));
  }
  const std::int64_t minted = balance.WithUnexplained().minted;
  if (balance.unsaved_change <= minted) return;
  throw Error(Concat(
      Printable(action), " would move ", WrappingMinus(balance.unsaved_change, minted), " ", name,
      " into unsaved objects, and a restart would lose it: ", DescribeChanges(quantity),
      "\n  Call StartSaving on them, or Burn it."));
}

void Books::Refuse(std::string_view action, std::size_t quantity, const Balance& balance) const {
  const std::int64_t unexplained = balance.Unexplained();
  const bool is_gain = unexplained > 0;
  const std::string amount =
      Concat(is_gain ? unexplained : WrappingMinus(0, unexplained), " ", totals_[quantity].name);
  std::string fault;
  if (is_gain) {
    fault = balance.change > 0 ? "would make " + amount + " that it does not mint"
                               : "burns " + amount + " that it does not destroy";
  } else {
    fault = balance.change < 0 ? "would lose " + amount + " that it does not burn"
                               : "mints " + amount + " that it does not make";
  }
  throw Error(Concat(Printable(action), " ", fault, ": ", DescribeChanges(quantity), "; it minted ",
                     balance.declared.minted, " and burned ", balance.declared.burned));
}

void Books::Enter(std::string_view action, const Balance& balance, ConservedTotal& total) {
  constexpr std::size_t kMostActions = 200;  // A game may build names from its objects'.
  total.total = WrappingPlus(total.total, balance.change);
  const auto [minted, burned] = balance.WithUnexplained();
  if (minted == 0 && burned == 0) return;
  if (total.by_action.size() >= kMostActions && !total.by_action.contains(action))
    action = "(other actions)";
  ConservedTotal::Flow& flow = total.by_action[std::string(action)];
  flow = {WrappingPlus(flow.minted, minted), WrappingPlus(flow.burned, burned)};
}

std::vector<std::string> Books::DescribeAmountsOf(const TypeInfo& type,
                                                  const Entity& entity) const {
  std::vector<std::string> amounts;
  for (const Measure& measure : measures_) {
    const std::int64_t amount = type.IsA(*measure.type) ? measure.amount(entity) : 0;
    if (amount != 0) amounts.push_back(Concat(amount, " ", totals_[measure.quantity].name));
  }
  return amounts;
}

void Books::AuditPart(std::string_view action, const AmountsById& before, Position start) const {
  std::vector<Balance> balances(totals_.size());
  for (const auto& [id, amounts] : before) {
    const Entity* const entity = table_.Resolve(id);
    const std::vector<std::int64_t> after =
        entity != nullptr ? AmountsOf(*entity) : std::vector<std::int64_t>(totals_.size());
    for (std::size_t quantity = 0; quantity < totals_.size(); ++quantity) {
      const std::int64_t shift =
          WrappingMinus(after[quantity], amounts.empty() ? 0 : amounts[quantity]);
      balances[quantity].change = WrappingPlus(balances[quantity].change, shift);
    }
  }
  AddDeclarations(start.declarations, balances);
  for (std::size_t quantity = 0; quantity < balances.size(); ++quantity) {
    if (balances[quantity].Unexplained() != 0) Refuse(action, quantity, balances[quantity]);
  }
}

void Books::AuditAccounts(std::string_view action, Difference difference) {
  FindBalances(balances_, shifts_);
  for (std::size_t quantity = 0; quantity < balances_.size(); ++quantity) {
    const Balance& balance = balances_[quantity];
    if (difference == Difference::kIsRefused && balance.Unexplained() != 0)
      Refuse(action, quantity, balance);
    if (difference != Difference::kIsPastRefusing) RefuseHiddenLoss(action, quantity, balance);
    const auto [minted, burned] = balance.WithUnexplained();
    if (minted == 0 && burned == 0 && balance.gains == 0) continue;
    movements_.push_back({quantity, minted, burned,
                          std::max<std::int64_t>(WrappingMinus(balance.gains, minted), 0),
                          WrappingPlus(totals_[quantity].total, balance.change)});
  }
}

void Books::CloseAccounts(std::string_view action) {
  for (std::size_t quantity = 0; quantity < balances_.size(); ++quantity)
    Enter(action, balances_[quantity], totals_[quantity]);
  // So that each one's next Edit() opens its account again.
  for (const Account& account : accounts_)
    Access::State(*account.entity).edit_mark = table_.Epoch() | kWatched;
  StrikeOutSince({});
}

std::vector<ConservedTotal> Books::TotalsIfClosed(std::string_view action) const {
  std::vector<ConservedTotal> totals = totals_;
  std::vector<Balance> balances;
  std::vector<Shift> shifts;
  FindBalances(balances, shifts);
  for (std::size_t quantity = 0; quantity < balances.size(); ++quantity)
    Enter(action, balances[quantity], totals[quantity]);
  return totals;
}

}  // namespace shardkeep::detail
