// From the verdicts and the draft to a plan, and its report.
#include "history/entry_text.h"
#include "history/plan_steps.h"
#include "ledger/prop_change.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kMostLinesOfAKind = 200;

std::string ReasonsText(const Verdict& verdict) {
  constexpr std::size_t kMostShown = Verdict::kMostShown;
  const std::size_t shown =
      std::min(verdict.reasons.size(), verdict.objects_left > 0 ? kMostLinesOfAKind : kMostShown);
  std::string text;
  for (const Verdict::Reason& reason : std::span(verdict.reasons).first(shown)) {
    const auto blockers =
        std::span(reason.blockers).first(std::min(reason.blockers.size(), kMostShown));
    text += Concat("                ", reason.text, blockers.empty() ? "" : "; see #",
                   Join(blockers, ", #"),
                   blockers.size() < reason.blockers.size() ? " and more" : "", "\n");
  }
  if (verdict.reasons.size() > shown)
    text += Concat("                and ", verdict.reasons.size() - shown, " more reasons\n");
  return text;
}

std::string VerdictText(DraftWorld& draft, const Verdict& verdict, bool applies) {
  const std::string headline =
      HeadlineOf(*verdict.entry, [&](ObjectId id) { return draft.TitleOf(id); });
  switch (verdict.kind) {
    case Verdict::Kind::kReverted:
      return Concat(applies ? "reverted      " : "would revert  ", headline,
                    verdict.is_by_cascade ? "  (cascade)" : "",
                    verdict.objects_left > 0
                        ? Concat("  (but for ", verdict.objects_left, " of its objects)")
                        : "",
                    "\n", ReasonsText(verdict));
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

enum class When : bool { kNow, kOnceReverted };

// Its outermost holder. Null if it is in nothing.
ObjectId OwnerOf(DraftWorld& draft, ObjectId id, When when) {
  constexpr int kMostHolders = 32;
  const auto parent_of = [&](ObjectId child) {
    if (when == When::kNow) return draft.StoredParentOf(child);
    const std::optional<SplitRecord> object = draft.FindWithoutChildren(child);
    return object ? draft.ParentOf(*object) : ObjectId();
  };
  ObjectId owner = id;
  for (int i = 0; i < kMostHolders; ++i) {
    const ObjectId parent = parent_of(owner);
    if (parent == ObjectId()) break;
    owner = parent;
  }
  return owner == id ? ObjectId() : owner;
}

std::string HeldByText(DraftWorld& draft, ObjectId owner) {
  return owner == ObjectId() ? "" : ", held by " + draft.TitleOf(owner);
}

// Those that lie in no other of them, without the library's own records. If there are too many, the
// last has no ID, and counts the rest.
std::vector<std::pair<ObjectId, std::string>> DescribeOutermost(
    DraftWorld& draft, const std::vector<Change::Step>& steps) {
  std::vector<std::pair<ObjectId, std::string>> named;
  std::set<ObjectId> all;
  for (const Change::Step& step : steps) all.insert(step.id);
  std::size_t count = 0;
  for (const Change::Step& step : steps) {
    const Record record{step.id, AsBytes(step.after.empty() ? step.before : step.after)};
    const Identity object = Identity::Of(draft.codec.Schema(), record);
    if (IsRecordOfRestoring(draft.codec.LayoutOf(record.bytes)) || all.contains(object.parent) ||
        ++count > kMostLinesOfAKind)
      continue;
    const When when = step.after.empty() ? When::kNow : When::kOnceReverted;
    named.emplace_back(step.id, Concat(object.TitleAndAmount(),
                                       object.children.empty() ? "" : ", with what it holds",
                                       HeldByText(draft, OwnerOf(draft, step.id, when))));
  }
  // What is said of an account follows, and is about its character.
  std::ranges::stable_partition(
      named, [](const auto& one) { return KindOf(one.first.serial) != EntityKind::kMobile; });
  if (count > kMostLinesOfAKind)
    named.emplace_back(ObjectId(), Concat(count - kMostLinesOfAKind, " more"));
  return named;
}

// "amount 2000 -> 100, moves into Bag 0x40000005:1", for what a game master would weigh. It
// names the `loser` of an object that changes hands.
std::string DescribeAlteration(DraftWorld& draft, const Change::Step& step, ObjectId loser) {
  const SplitRecord now = draft.codec.Split(AsBytes(step.before));
  const SplitRecord wanted = draft.codec.Split(AsBytes(step.after));
  if (now.layout != wanted.layout) return "its class";
  const Layout& map = draft.codec.LayoutAt(now.layout);
  const ObjectId parent = draft.ParentOf(wanted);
  std::vector<std::string> parts;
  if (parent != draft.ParentOf(now)) {
    parts.push_back(parent == ObjectId() ? "out of its holder" : "into " + draft.TitleOf(parent));
    if (loser != ObjectId()) parts.push_back("away from " + draft.TitleOf(loser));
  }
  for (std::size_t i = 0; i < map.field_count; ++i) {
    const Layout::Cell& cell = map.At(i);
    if (now.cells[i] == wanted.cells[i] || cell.Is(saved::kParent) || cell.Is(saved::kChildren) ||
        cell.Is(saved::kLastMoved))
      continue;
    if (const CellChange change{0, now.cells[i], wanted.cells[i]}; IsChangeOfProp(cell, change)) {
      constexpr std::size_t kMostPropsShown = 5;
      std::vector<std::string> props;
      for (const PropDifference& part : DifferencesIn(cell, change)) props.push_back(part.Text());
      std::ranges::move(FirstFew(std::move(props), kMostPropsShown), std::back_inserter(parts));
      continue;
    }
    const std::optional<std::int64_t> before = draft.codec.IntegerIn(cell, now.cells[i]);
    const std::optional<std::int64_t> after = draft.codec.IntegerIn(cell, wanted.cells[i]);
    parts.push_back(Printable(cell.key) +
                    (before && after ? Concat(" ", *before, " -> ", *after) : ""));
  }
  return Join(parts, ", ");
}

void ReportAlterations(DraftWorld& draft, bool applies, RevertPlan& plan) {
  std::size_t count = 0;
  for (const Change::Step& step : plan.alterations) {
    const bool is_shown = count < kMostLinesOfAKind;
    const ObjectId owner = is_shown ? OwnerOf(draft, step.id, When::kOnceReverted) : ObjectId();
    const ObjectId former = is_shown ? OwnerOf(draft, step.id, When::kNow) : ObjectId();
    const std::string what = DescribeAlteration(draft, step, former != owner ? former : ObjectId());
    if (what.empty() || ++count > kMostLinesOfAKind) continue;
    plan.report += Concat(applies ? "changed       " : "would change  ", draft.TitleOf(step.id),
                          HeldByText(draft, owner), ": ", what, "\n");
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
  plan.reviver = std::make_shared<Reviver>(world, plan.layouts, request.services);
  DraftWorld draft(view);
  RevertSelection selection(ledger, draft, world.Types(), *plan.reviver,
                            RulesFor(request, store.Contents()));
  const std::vector<Verdict> verdicts = selection.Run(query, request.when_blocked);
  for (const Verdict& verdict : verdicts) {
    if (verdict.kind == Verdict::Kind::kReverted)
      AddToPlan(draft, *verdict.entry, verdict.objects_left == 0, plan);
    for (const Verdict::Reason& reason : verdict.reasons) {
      plan.may_cascade = plan.may_cascade ||
                         (request.when_blocked == WhenBlocked::kLeave && !reason.blockers.empty());
    }
  }
  ListSteps(draft, plan);
  ListReferrers(draft.stored, plan);
  if (RevivesMobiles(plan)) {
    const auto stands = std::bind_front(&RevertSelection::Stands, &selection);
    ListDisplaced(FindFormerLinks(ledger, draft.codec, plan.reverts.back(), stands), plan);
  }

  for (const std::string& gap : ledger.Gaps()) plan.report += Concat("Note: ", gap, ".\n");
  if (verdicts.empty()) plan.report += Concat("Note: ", ledger.WhyNothingMatches(), ".\n");
  if (verdicts.size() < query.ids.size() && !store.Contents().forks.empty())
    plan.report += "Note: the entries of an abandoned timeline are not this world's to revert.\n";
  for (const EntryId id : verdicts.empty() ? std::set<EntryId>() : query.ids) {
    if (!std::ranges::binary_search(verdicts, id, std::greater(),
                                    [](const Verdict& verdict) { return verdict.entry->id; }))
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
