#include "history/act_revert.h"

#include "history/entry_text.h"
#include "history/plan_steps.h"

namespace shardkeep::detail {
namespace {

// What it takes to tell which entries stand.
struct Outline {
  EntryId id;
  EntryId act;
  std::vector<EntryId> reverts;
};

class ActInSnapshot final : public ActRevert {
 public:
  ActInSnapshot(World& world, StoreReader& store, const SnapshotView& view, LedgerView ledger,
                const RevertRequest& request, std::map<EntryId, EntryId> taken_back_by, EntryId act)
      : act_(act),
        taken_back_by_(std::move(taken_back_by)),
        ledger_(std::move(ledger)),
        draft_(view),
        reviver_(std::make_shared<Reviver>(world, view.Schema(), request.services)),
        reverter_(draft_, packed_, world.Types(), *reviver_, RulesFor(request, store.Contents()),
                  [](const LedgerEntry&, ObjectId, const std::string&) { return true; }) {}

  std::optional<Part> Next() override {
    if (next_ == standing.size()) return std::nullopt;
    Part part;
    part.entry = standing[next_++];
    part.plan.layouts = draft_.stored.Schema();
    part.plan.reviver = reviver_;
    draft_.Reset();
    ledger_.ForEach({.after = part.entry - 1, .through = part.entry},
                    [&](const LedgerEntry& entry) { Plan(entry, part); });
    packed_.Forget(part.entry);
    if (part.plan.reverts.empty() && part.obstacles.empty())
      throw DamageError(Concat("entry ", part.entry, " of the ledger can no longer be read"));
    if (!part.plan.revivals.empty()) AddLinksToRevived(part.plan);
    return part;
  }

  void StartOver() override {
    next_ = 0;
    dangling_.clear();
  }

 private:
  void Plan(const LedgerEntry& entry, Part& part) {
    packed_.Keep(entry.id);
    const Remainder remainder = reverter_.TakeBackWhatStands(entry);
    part.objects_left = remainder.objects;
    for (const Obstacle& obstacle : remainder.obstacles) {
      const ObjectId id = obstacle.object;
      std::string subject = id == ObjectId() ? Concat("#", entry.id) : Concat(id);
      if (draft_.Has(id)) subject = draft_.TitleOf(id);
      part.obstacles.push_back(Concat(subject, ": ", obstacle.text));
    }
    if (remainder.is_all) return;
    AddToPlan(draft_, entry, remainder.obstacles.empty(), part.plan);
    ListSteps(draft_, part.plan);
  }

  // Those that an earlier part has brought back are not in the snapshot, but may have links too.
  void AddLinksToRevived(RevertPlan& plan) {
    if (!in_memory_) in_memory_ = draft_.stored.InMemory();
    ListReferrers(*in_memory_, plan);
    for (const Change::Step& step : plan.revivals) {
      const auto [first, last] = dangling_.equal_range(step.id);
      for (auto link = first; link != last; ++link) plan.referrers.push_back(link->second);
    }
    std::vector<Link> links;
    for (const Change::Step& step : plan.revivals) {
      links.clear();
      draft_.codec.AppendLinks(Decoder(AsBytes(step.after)), links);
      for (const Link& link : links) {
        if (!draft_.Has(link.id)) dangling_.emplace(link.id, step.id);
      }
    }
    if (!RevivesMobiles(plan)) return;
    const auto stands = [&](EntryId id) { return !taken_back_by_.contains(id); };
    if (!former_links_) former_links_ = FindFormerLinks(ledger_, draft_.codec, act_, stands);
    ListDisplaced(*former_links_, plan);
  }

  const EntryId act_;
  const std::map<EntryId, EntryId> taken_back_by_;
  LedgerView ledger_;
  PackedCells packed_{ledger_};
  DraftWorld draft_;
  const std::shared_ptr<Reviver> reviver_;  // One for all parts, so that each knows the new IDs.
  EntryReverter reverter_;
  std::size_t next_ = 0;

  std::optional<Snapshot> in_memory_;
  std::optional<FormerLinks> former_links_;
  std::multimap<ObjectId, ObjectId> dangling_;  // From a target that is gone, to who links to it.
};

bool HasOnlyOneId(const RevertRequest& request, const LedgerQuery& query) {
  const auto is_given = [&](const LedgerOption& option) {
    return (request.filters.*option.filter).has_value();
  };
  return query.ids.size() == 1 && std::ranges::count_if(kLedgerOptions, is_given) == 1 &&
         request.when_blocked != WhenBlocked::kCascade;
}

}  // namespace

EntryId FindFirstOfAct(StoreReader& store, SnapshotNumber snapshot, ObjectId record) {
  LedgerView ledger(store, store.Open(snapshot).Info(), {}, LedgerView::Search::kAsNeeded);
  LedgerView::Sieve sieve;
  if (record != ObjectId()) sieve.keys = {record.serial};
  EntryId found = 0;
  ledger.ForEachNewestFirst(sieve, [&](const LedgerEntry& entry) {
    if (entry.act == entry.id &&
        (record == ObjectId() || std::ranges::count(entry.changes, record, &ObjectChange::id) > 0))
      found = entry.id;
    return found == 0;
  });
  return found;
}

std::unique_ptr<ActRevert> ActRevert::IfOfAct(World& world, const std::string& directory,
                                              SnapshotNumber snapshot, const RevertRequest& request,
                                              EntryId end) {
  StoreReader store(FileSystem::Real(), directory);
  const LedgerQuery query(request.filters, store);
  if (!HasOnlyOneId(request, query)) return nullptr;
  const EntryId act = *query.ids.begin();
  const SnapshotView view = store.Open(snapshot);
  LedgerView ledger(store, view.Info(), {.after = act - 1});
  if (!ledger.OpensAnyAct(query.ids)) return nullptr;

  std::string headline;
  std::vector<Outline> outlines;
  ledger.ThinLargeEntries(LedgerView::DropCells);
  ledger.ForEach({.after = act - 1}, [&](const LedgerEntry& entry) {
    if (entry.id == act) headline = HeadlineOf(entry, [](ObjectId id) { return Concat(id); });
    if (entry.act == act || !entry.reverts.empty())
      outlines.push_back({entry.id, entry.act, entry.reverts});
  });
  if (std::ranges::count(outlines, act, &Outline::act) < 2) return nullptr;

  // An earlier revert counts unless it has itself been taken back. Each maps to that one's act.
  std::map<EntryId, EntryId> taken_back_by;
  std::vector<EntryId> standing;
  EntryId reverted_by = 0;
  for (auto entry = outlines.rbegin(); entry != outlines.rend(); ++entry) {
    if (const auto by = taken_back_by.find(entry->id); by != taken_back_by.end()) {
      if (entry->act == act) reverted_by = std::max(reverted_by, by->second);
      continue;
    }
    for (const EntryId reverted : entry->reverts) taken_back_by.try_emplace(reverted, entry->act);
    if (entry->act == act && entry->id < end) standing.push_back(entry->id);
  }
  std::vector<std::string> gaps = ledger.Gaps();
  auto revert = std::make_unique<ActInSnapshot>(world, store, view, std::move(ledger), request,
                                                std::move(taken_back_by), act);
  revert->headline = std::move(headline);
  revert->standing = std::move(standing);
  revert->reverted_by = reverted_by;
  revert->gaps = std::move(gaps);
  return revert;
}

}  // namespace shardkeep::detail
