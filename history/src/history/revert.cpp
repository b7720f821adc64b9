// The game thread's part of a revert. It writes records, as an undo does, and so runs no hook of
// creating, deleting or moving: what those did at the time is in the ledger, and is taken back too.
#include "history/revert.h"

#include <unordered_set>

#include "base/wrapping.h"
#include "engine/layer_hooks.h"
#include "engine/transactions.h"
#include "history/restored_object.h"
#include "history/take_back_fields.h"
#include "history/update_record.h"
#include "ledger/prop_change.h"
#include "world/timer_control.h"

namespace shardkeep::detail {
namespace {

// Leaves the transaction, to undo it.
struct PlanIsOutOfDate : std::exception {};

std::string Counted(std::size_t count, std::string_view noun) {
  return Concat(count, " ", noun, count == 1 ? "" : "s");
}

std::string BlockedText(const RevertPlan& plan) {
  if (plan.blocked == 0) return "";
  return Concat(" ", plan.blocked, plan.blocked == 1 ? " is blocked" : " are blocked",
                plan.may_cascade ? "; --cascade also takes back what is in the way, and --partly "
                                   "takes back the rest of each."
                                 : ".");
}

// A filter that is too wide takes in the making of other people's characters.
std::string MobilesText(const RevertPlan& plan) {
  const auto count = std::ranges::count(plan.removals, EntityKind::kMobile,
                                        [](const auto& step) { return KindOf(step.id.serial); });
  if (count == 0) return "";
  return Concat(" That would DELETE ", Counted(static_cast<std::size_t>(count), "mobile"), ".");
}

std::string Reclaim(World& world, const RevertPlan& plan, const RevertHooks& hooks, bool applies) {
  std::string report;
  for (const auto& [section_id, mobile_id] : plan.displaced) {
    const Ref<Entity> section = world.Find(section_id);
    if (!section || !hooks.reclaim) continue;
    report += hooks.reclaim(section, mobile_id,
                            applies ? world.Find(plan.reviver->Find(mobile_id)) : nullptr);
  }
  return report;
}

class Reverter {
 public:
  Reverter(World& world, RevertPlan& plan)
      : world_(world), plan_(plan), reviver_(*plan.reviver), codec_(plan.layouts) {}

  // Brings each step up to what its object has become since the snapshot. Returns false if that
  // cannot be done.
  bool CatchUp() {
    if (reviver_.LayoutsOfWorld() != plan_.layouts.size()) return false;
    return std::ranges::all_of(plan_.removals, [&](auto& step) { return CatchUp(step); }) &&
           std::ranges::all_of(plan_.alterations, [&](auto& step) { return CatchUp(step); });
  }

  // Throws PlanIsOutOfDate.
  void Apply() {
    std::vector<std::vector<Timer>> running;
    running.reserve(plan_.alterations.size());
    for (const Change::Step& step : plan_.alterations)
      running.push_back(TimerControl::TimersOf(world_.Find<GameObject>(step.id)));
    const auto [revived, altered] =
        reviver_.Apply(plan_, [&](std::size_t, Entity& entity) { RequireFreePath(entity); });
    DeclareWithinLeeway();
    for (const ObjectId id : plan_.updates) {
      // The other batches may still stand, so the record must keep it from being done twice.
      if (const Ref<UpdateRecord> record = world_.Find<UpdateRecord>(id)) EndUpdate(world_, record);
    }
    for (std::size_t i = 0; i < revived.size(); ++i) {
      NoteComingBack(plan_.revivals[i].id, revived[i]);
      GiveTimeBack(plan_.revivals[i].id, revived[i], {});
    }
    for (std::size_t i = 0; i < running.size(); ++i)
      GiveTimeBack(plan_.alterations[i].id, altered[i], running[i]);
    RequireNoneWithinItself(revived);
    RequireNoneWithinItself(altered);
    for (const Ref<Entity>& entity : altered) {
      if (entity && !entity->IsDormant()) RunAfterUndo(*entity);
    }
    for (const Ref<Entity>& entity : revived) {
      if (entity) RunAfterLoad(*entity);
    }
  }

 private:
  bool CatchUp(Change::Step& step) {
    const Ref<Entity> entity = world_.Find(step.id);
    if (!entity) return false;
    const std::string_view now = AsText(reviver_.RecordOf(*entity));
    if (now == step.before) return true;
    if (reviver_.LayoutsOfWorld() != plan_.layouts.size()) return false;
    SplitRecord present = codec_.Split(AsBytes(now));
    const SplitRecord planned_from = codec_.Split(AsBytes(step.before));
    step.before = now;
    if (present.layout != planned_from.layout) return false;
    return step.after.empty() ? MayStillGo(planned_from, present)
                              : Merge(step, planned_from, present);
  }

  bool MayStillGo(const SplitRecord& planned_from, const SplitRecord& present) {
    const std::vector<Layout::Cell>& cells = codec_.LayoutAt(present.layout).cells;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (IsPlaceOrAmount(cells[i]) && present.cells[i] != planned_from.cells[i]) return false;
    }
    return true;
  }

  // The step is taken for one change, from what is wanted to what was there, and that is taken
  // back.
  bool Merge(Change::Step& step, const SplitRecord& planned_from, SplitRecord& present) {
    const SplitRecord wanted = codec_.Split(AsBytes(step.after));
    if (wanted.layout != present.layout) return false;
    const Layout& map = codec_.LayoutAt(present.layout);
    ObjectChange change{step.id, ObjectChange::Kind::kChanged, present.layout};
    CompareCells(codec_, wanted.cells, planned_from.cells, map.Find(saved::kChildren), change);
    // What a mobile has put on meanwhile may be on a layer that the plan took for free.
    if (change.children && KindOf(step.id.serial) == EntityKind::kMobile &&
        present.cells[change.children->cell] != planned_from.cells[change.children->cell])
      return false;
    for (CellChange& cell : change.cells) {
      const Layout::Cell& field = map.At(cell.cell);
      cell.is_amount = plan_.amounts.contains({step.id, field.key});
      if (!cell.is_amount || !IsChangeOfProp(field, cell)) continue;
      MarkAmountsIn(field, cell, [&](const PropDifference& part) {
        return plan_.amounts.contains({step.id, part.name});
      });
    }
    std::vector<Obstacle> obstacles;
    FieldReverter(codec_, world_.Types(), std::identity())
        .TakeBack(change, step.id, present, obstacles);
    if (!obstacles.empty()) return false;
    try {
      step.after = codec_.Join(present);
    } catch (const Error&) {
      return false;
    }
    return true;
  }

  // What is beyond it stays undeclared, and so the commit refuses it.
  void DeclareWithinLeeway() {
    if (plan_.leeway.empty()) return;
    const std::vector<ConservedTotal> before = BooksOf(world_).Totals();
    const std::vector<ConservedTotal> after = BooksOf(world_).TotalsIfClosed("revert");
    for (std::size_t i = 0; i < after.size(); ++i) {
      const std::string& name = after[i].name;
      const ConservedTotal::Flow declared = plan_.flows[name];
      const ConservedTotal::Flow most = plan_.leeway[name];
      const std::int64_t rest = WrappingMinus(WrappingMinus(after[i].total, before[i].total),
                                              WrappingMinus(declared.minted, declared.burned));
      if (rest > 0 && rest <= most.minted) world_.Mint(name, rest);
      if (rest < 0 && rest >= -most.burned) world_.Burn(name, -rest);
    }
  }

  void GiveTimeBack(ObjectId id, Ref<Entity> entity, std::span<const Timer> untouched) {
    const auto then = plan_.goes_back_to.find(id);
    if (then == plan_.goes_back_to.end()) return;
    TimerControl(world_).GiveTimeBack(
        entity.As<GameObject>(), world_.WallNow() - then->second,
        [&](const std::string& name) { return plan_.fired.contains({id, name}); }, untouched);
  }

  void NoteComingBack(ObjectId id, Ref<Entity> replacement) {
    if (world_.FindSection(RestoredPath(id))) throw PlanIsOutOfDate();  // By `admin restore`.
    NoteRestored(world_, id, replacement, SnapshotNumber{});
  }

  void RequireFreePath(const Entity& entity) const {
    const Section* const section = As<Section>(&entity);
    if (section != nullptr && world_.FindSection(section->Path())) throw PlanIsOutOfDate();
  }

  // The plan has seen to this, but the game may have moved other containers since.
  void RequireNoneWithinItself(const std::vector<Ref<Entity>>& entities) {
    for (const Ref<Entity>& entity : entities) {
      Ref<Item> item = entity.As<Item>();
      if (!item || item->Children().empty()) continue;
      std::vector<Serial> chain;
      for (; item && !rooted_.contains(item.Id().serial); item = item->Parent().As<Item>()) {
        chain.push_back(item.Id().serial);
        if (chain.size() > world_.Count(EntityKind::kItem)) throw PlanIsOutOfDate();
      }
      rooted_.insert(chain.begin(), chain.end());
    }
  }

  World& world_;
  RevertPlan& plan_;
  Reviver& reviver_;
  Codec codec_;
  std::unordered_set<Serial> rooted_;
};

void RunBeforeHook(World& world, const RevertPlan& plan, const RevertHooks& hooks) {
  std::vector<Ref<Entity>> entities;
  const auto add = [&](ObjectId id) {
    if (const Ref<Entity> entity = world.Find(id)) entities.push_back(entity);
  };
  for (const Change::Step& step : plan.removals) {
    if (KindOf(step.id.serial) != EntityKind::kItem) add(step.id);
  }
  for (const Change::Step& step : plan.alterations) {
    if (KindOf(step.id.serial) == EntityKind::kSection) add(step.id);
  }
  for (const auto& [section, mobile] : plan.displaced) add(section);
  if (hooks.before) hooks.before(entities);
}

std::string RevivalsText(const RevertPlan& plan, bool applies) {
  std::string text;
  for (const auto& [id, description] : plan.named_revivals) {
    text +=
        Concat(applies ? "revived       " : "would revive  ", description,
               applies && id != ObjectId() ? Concat(", as ", plan.reviver->Find(id)) : "", "\n");
  }
  return text;
}

}  // namespace

std::string DescribeDryRun(World& world, const RevertPlan& plan, const RevertHooks& hooks) {
  return Concat(RevivalsText(plan, false), Reclaim(world, plan, hooks, false),
                "Dry run: ", Counted(plan.reverts.size(), "transaction"), " would be reverted.",
                MobilesText(plan), BlockedText(plan), " Nothing was changed",
                plan.reverts.empty() ? "" : "; to do it, add --apply", ".\n");
}

std::optional<std::string> CarryOut(World& world, RevertPlan& plan, const RevertHooks& hooks) {
  if (plan.reverts.empty()) return Concat("Reverted 0 transactions.", BlockedText(plan), "\n");
  Reverter reverter(world, plan);
  if (!reverter.CatchUp()) return std::nullopt;
  RunBeforeHook(world, plan, hooks);
  try {
    world.Transact({.action = "revert"}, [&] { reverter.Apply(); });
  } catch (const PlanIsOutOfDate&) {
    return std::nullopt;
  }
  return Concat(RevivalsText(plan, true), Reclaim(world, plan, hooks, true), "Reverted ",
                Counted(plan.reverts.size(), "transaction"), ".", BlockedText(plan), "\n");
}

}  // namespace shardkeep::detail
