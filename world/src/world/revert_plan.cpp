// From the verdicts and the draft to a plan, and its report.
#include "base/wrapping.h"
#include "world/entry_text.h"
#include "world/referrers.h"
#include "world/revert.h"
#include "world/revert_selection.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kMostLinesOfAKind = 200;

bool IsRecordOfRestoring(const Layout& layout) {
  return layout.HasLayer(saved::kReplacement.layer);
}

// The draft's record, in which links that the ledger gave lead to what has taken their targets'
// places.
std::string WithLinksFollowed(DraftWorld& draft, ObjectId id, ByteSpan stored) {
  DraftObject object = draft.Find(id).value();
  const CellMap& map = draft.codec.MapOf(object.layout);
  Cells untouched;
  if (!stored.empty() && draft.codec.Split(stored, untouched) != object.layout) untouched.clear();
  const CellCodec::Relink follow = [&](ObjectId link) {
    const ObjectId latest = draft.Follow(link);
    return draft.Has(latest) ? latest : link;
  };
  for (std::size_t i = 0; i < map.Of().field_count && !IsRecordOfRestoring(map.Of()); ++i) {
    if (untouched.empty() || untouched[i] != object.cells[i])
      object.cells[i] = draft.codec.Relinked(map.At(i), object.cells[i], follow);
  }
  return draft.codec.Join(object.layout, object.cells);
}

void ListSteps(DraftWorld& draft, RevertPlan& plan) {
  for (const auto& [id, record] : draft.AllChanges()) {
    const ByteSpan stored = draft.StoredRecordOf(id).value_or(ByteSpan());
    RevertPlan::Step step{id, std::string(AsText(stored)),
                          record ? WithLinksFollowed(draft, id, stored) : ""};
    if (step.planned_from == step.wanted) continue;
    if (!record) {
      plan.removals.push_back(std::move(step));
    } else if (stored.empty()) {
      plan.revivals.push_back(std::move(step));
    } else {
      plan.alterations.push_back(std::move(step));
    }
  }
  const std::size_t count = plan.removals.size() + plan.revivals.size() + plan.alterations.size();
  if (count > kMostObjectsReverted) {
    throw Error(Concat("that would change ", count, " objects, and one revert takes at most ",
                       kMostObjectsReverted, "; revert a part at a time, the newest first"));
  }
}

std::set<ObjectId> RevivedIn(const RevertPlan& plan) {
  std::set<ObjectId> revived;
  for (const RevertPlan::Step& step : plan.revivals) revived.insert(step.id);
  return revived;
}

// Deleting an object leaves the links to it as they are, so the ledger does not know who has them.
void ListReferrers(const SnapshotView& view, RevertPlan& plan) {
  std::set<ObjectId> settled;
  for (const auto* steps : {&plan.removals, &plan.alterations}) {
    for (const RevertPlan::Step& step : *steps) settled.insert(step.id);
  }
  plan.referrers = FindReferrers(view, RevivedIn(plan));
  std::erase_if(plan.referrers, [&](ObjectId id) { return settled.contains(id); });
}

// A player who logs in after their character was deleted gets a new one.
void FindDisplaced(LedgerView& ledger, DraftWorld& draft, const RevertSelection& selection,
                   RevertPlan& plan) {
  std::set<ObjectId> mobiles = RevivedIn(plan);
  std::erase_if(mobiles, [](ObjectId id) { return KindOf(id.serial) != EntityKind::kMobile; });
  if (mobiles.empty()) return;
  ledger.ForEach({.after = plan.entries.back()}, [&](const LedgerEntry& entry) {
    for (const ObjectChange& change : entry.changes) {
      if (KindOf(change.id.serial) != EntityKind::kSection || !selection.Stands(entry.id) ||
          change.kind != ObjectChange::Kind::kChanged)
        continue;
      for (const CellChange& changed : change.cells) {
        const Step* const field = draft.codec.MapOf(change.layout).At(changed.cell).field;
        const bool is_link = field != nullptr && field->kind == StepKind::kField &&
                             field->type.kind == TypeKind::kRef;
        if (is_link && mobiles.contains(LinkIn(changed.before)))
          plan.displaced.emplace_back(change.id, LinkIn(changed.before));
      }
    }
  });
}

void AddToPlan(DraftWorld& draft, const LedgerEntry& entry, RevertPlan& plan) {
  plan.entries.push_back(entry.id);
  for (const QuantityFlow& flow : entry.flows) {
    ConservedTotal::Flow& reversed = plan.flows[flow.quantity];
    reversed = {WrappingPlus(reversed.minted, flow.burned),
                WrappingPlus(reversed.burned, flow.minted)};
  }
  if (constexpr std::string_view kTimer = "timer "; entry.action.starts_with(kTimer))
    plan.fired.emplace(draft.Follow(entry.actor), entry.action.substr(kTimer.size()));
  for (const ObjectChange& change : entry.changes) {
    plan.goes_back_to[draft.Follow(change.id)] = entry.time;
    for (const CellChange& cell : change.cells) {
      if (cell.is_amount)
        plan.amounts.emplace(draft.Follow(change.id),
                             draft.codec.MapOf(change.layout).At(cell.cell).key);
    }
  }
}

std::string ReasonsText(const Verdict& verdict) {
  constexpr std::size_t kMostShown = 5;
  std::string text;
  for (const Verdict::Reason& reason :
       std::span(verdict.reasons).first(std::min(verdict.reasons.size(), kMostShown))) {
    const auto blockers =
        std::span(reason.blockers).first(std::min(reason.blockers.size(), kMostShown));
    text += Concat("                ", reason.text, blockers.empty() ? "" : "; see #",
                   Join(blockers, ", #"),
                   blockers.size() < reason.blockers.size() ? " and more" : "", "\n");
  }
  if (verdict.reasons.size() > kMostShown)
    text += Concat("                and ", verdict.reasons.size() - kMostShown, " more reasons\n");
  return text;
}

std::string VerdictText(DraftWorld& draft, const Verdict& verdict, bool applies) {
  const std::string headline =
      HeadlineOf(*verdict.entry, [&](ObjectId id) { return draft.TitleOf(id); });
  switch (verdict.kind) {
    case Verdict::Kind::kReverted:
      return Concat(applies ? "reverted      " : "would revert  ", headline,
                    verdict.is_by_cascade ? "  (cascade)\n" : "\n");
    case Verdict::Kind::kBlocked:
      return Concat("blocked       ", headline, "\n", ReasonsText(verdict));
    case Verdict::Kind::kRevertedBefore:
      return Concat("left          ", headline, "  (reverted already, by #", verdict.reverted_by,
                    ")\n");
    default:
      return Concat("left          ", headline, "  (it changed no object)\n");
  }
}

void ReportVerdicts(DraftWorld& draft, const std::vector<Verdict>& verdicts, bool applies,
                    RevertPlan& plan) {
  std::map<Verdict::Kind, std::size_t> counts;
  std::size_t left_out = 0;
  for (const Verdict& verdict : verdicts) {
    if (++counts[verdict.kind] <= kMostLinesOfAKind) {
      plan.report += VerdictText(draft, verdict, applies);
    } else {
      ++left_out;
    }
  }
  if (left_out > 0) plan.report += Concat("and ", left_out, " older transactions\n");
  plan.blocked = counts[Verdict::Kind::kBlocked];
}

// Those that lie in no other of them, without the library's own records. If there are too many, the
// last has no ID, and counts the rest.
std::vector<std::pair<ObjectId, std::string>> DescribeOutermost(
    DraftWorld& draft, const std::vector<RevertPlan::Step>& steps) {
  std::vector<std::pair<ObjectId, std::string>> named;
  std::set<ObjectId> all;
  for (const RevertPlan::Step& step : steps) all.insert(step.id);
  std::size_t count = 0;
  DraftObject object;
  for (const RevertPlan::Step& step : steps) {
    object.layout = draft.codec.Split(
        AsBytes(step.wanted.empty() ? step.planned_from : step.wanted), object.cells);
    const CellValue* const parent = draft.FieldOf(object, saved::kParent);
    if (IsRecordOfRestoring(draft.codec.MapOf(object.layout).Of()) ||
        (parent != nullptr && all.contains(LinkIn(*parent))) || ++count > kMostLinesOfAKind)
      continue;
    const CellValue* const children = draft.FieldOf(object, saved::kChildren);
    std::string description = draft.TitleOf(step.id);
    const CellMap& map = draft.codec.MapOf(object.layout);
    if (const std::optional<std::size_t> cell = FindCell(map, saved::kAmount)) {
      const std::int64_t amount = IntegerIn(map.At(*cell), object.cells[*cell]).value_or(1);
      if (amount != 1) description += Concat(" x", amount);
    }
    if (children != nullptr && children->is_present) description += ", with what it holds";
    named.emplace_back(step.id, std::move(description));
  }
  if (count > kMostLinesOfAKind)
    named.emplace_back(ObjectId(), Concat(count - kMostLinesOfAKind, " more"));
  return named;
}

// "amount 2000 -> 100, moves into Bag 0x40000005:1", for what a game master would weigh.
std::string DescribeAlteration(DraftWorld& draft, const RevertPlan::Step& step) {
  DraftObject now;
  DraftObject wanted;
  now.layout = draft.codec.Split(AsBytes(step.planned_from), now.cells);
  wanted.layout = draft.codec.Split(AsBytes(step.wanted), wanted.cells);
  if (now.layout != wanted.layout) return "its class";
  const CellMap& map = draft.codec.MapOf(now.layout);
  const ObjectId parent = draft.ParentOf(wanted);
  std::vector<std::string> parts;
  if (parent != draft.ParentOf(now))
    parts.push_back(parent == ObjectId() ? "out of its holder" : "into " + draft.TitleOf(parent));
  for (std::size_t i = 0; i < map.Of().field_count; ++i) {
    const CellMap::Cell& cell = map.At(i);
    if (now.cells[i] == wanted.cells[i] || IsField(cell, saved::kParent) ||
        IsField(cell, saved::kChildren) || IsField(cell, saved::kLastMoved))
      continue;
    const std::optional<std::int64_t> before = IntegerIn(cell, now.cells[i]);
    const std::optional<std::int64_t> after = IntegerIn(cell, wanted.cells[i]);
    parts.push_back(Printable(cell.key) +
                    (before && after ? Concat(" ", *before, " -> ", *after) : ""));
  }
  return Join(parts, ", ");
}

// ", held by Player 0x00000004:1", once the revert is done.
std::string OwnerText(DraftWorld& draft, ObjectId id) {
  constexpr int kMostHolders = 32;
  ObjectId owner = id;
  for (int i = 0; i < kMostHolders; ++i) {
    const std::optional<DraftObject> object = draft.Find(owner);
    if (!object || draft.ParentOf(*object) == ObjectId()) break;
    owner = draft.ParentOf(*object);
  }
  return owner == id ? "" : ", held by " + draft.TitleOf(owner);
}

void ReportAlterations(DraftWorld& draft, bool applies, RevertPlan& plan) {
  std::size_t count = 0;
  for (const RevertPlan::Step& step : plan.alterations) {
    const std::string what = DescribeAlteration(draft, step);
    if (what.empty() || ++count > kMostLinesOfAKind) continue;
    plan.report += Concat(applies ? "changed       " : "would change  ", draft.TitleOf(step.id),
                          OwnerText(draft, step.id), ": ", what, "\n");
  }
  if (count > kMostLinesOfAKind)
    plan.report += Concat("and ", count - kMostLinesOfAKind, " more objects\n");
}

}  // namespace

RevertPlan PlanRevert(World& world, StoreReader& store, SnapshotNumber snapshot,
                      const RevertRequest& request) {
  const SnapshotView view = store.Open(snapshot);
  const LedgerQuery query(request.filters, store);
  LedgerView ledger(store, view.Info(), query.Start());
  RevertPlan plan;
  plan.layouts = view.Schema();
  plan.reviver = std::make_unique<Reviver>(world, plan.layouts, request.services);
  DraftWorld draft(view);
  RevertSelection selection(ledger, draft, world.Types(), *plan.reviver, request.blanks_secrets);
  const std::vector<Verdict> verdicts = selection.Run(query, request.cascades);
  for (const Verdict& verdict : verdicts) {
    if (verdict.kind == Verdict::Kind::kReverted) AddToPlan(draft, *verdict.entry, plan);
    for (const Verdict::Reason& reason : verdict.reasons)
      plan.may_cascade = plan.may_cascade || (!request.cascades && !reason.blockers.empty());
  }
  ListSteps(draft, plan);
  ListReferrers(view, plan);
  FindDisplaced(ledger, draft, selection, plan);

  for (const std::string& gap : ledger.Gaps()) plan.report += Concat("Note: ", gap, ".\n");
  if (verdicts.empty()) plan.report += Concat("Note: ", ledger.WhyNothingMatches(), ".\n");
  for (const EntryId id : verdicts.empty() ? std::set<EntryId>() : query.ids) {
    if (std::ranges::none_of(verdicts,
                             [&](const Verdict& verdict) { return verdict.entry->id == id; }))
      plan.report += Concat("Note: no entry #", id, " matches.\n");
  }
  ReportVerdicts(draft, verdicts, request.applies, plan);
  ReportAlterations(draft, request.applies, plan);
  for (const auto& [id, description] : DescribeOutermost(draft, plan.removals))
    plan.report += Concat(request.applies ? "deleted       " : "would delete  ", description, "\n");
  plan.named_revivals = DescribeOutermost(draft, plan.revivals);
  return plan;
}

}  // namespace shardkeep::detail
