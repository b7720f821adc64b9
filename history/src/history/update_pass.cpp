#include "history/update_pass.h"

#include "base/usage_error.h"
#include "base/wrapping.h"
#include "engine/dry_run.h"
#include "engine/transactions.h"
#include "history/restored_object.h"
#include "world/title.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kMostExamples = 5;
constexpr std::size_t kMostRefusalsListed = 200;

}  // namespace

void UpdateTally::Add(const UpdateTally& more) {
  end = more.end;
  for (const auto& [type, count] : more.changed) changed[type] += count;
  as_wanted += more.as_wanted;
  passed_over += more.passed_over;
  refused += more.refused;
  examples.insert(examples.end(), more.examples.begin(), more.examples.end());
  refusals.insert(refusals.end(), more.refusals.begin(), more.refusals.end());
  refusals.resize(std::min(refusals.size(), kMostRefusalsListed));
  for (const auto& [quantity, amount] : more.minted)
    minted[quantity] = WrappingPlus(minted[quantity], amount);
}

UpdatePass::UpdatePass(World& world, const UpdateRequest& request, UpdatePlan& plan,
                       EditHooks hooks, std::function<void(Ref<Entity>)> before_deleting)
    : world_(world),
      request_(request),
      plan_(plan),
      editor_(world, std::move(hooks)),
      before_deleting_(std::move(before_deleting)) {}

ObjectId UpdatePass::OwnerOf(Serial serial) const {
  const Ref<Entity> entity = world_.Find(serial);
  return entity.As<Item>() ? world_.RootOf(entity.As<Item>()).Id() : entity.Id();
}

bool UpdatePass::IsWithinFilter(Serial owner) const {
  const Ref<WorldObject> object = world_.Find<WorldObject>(owner);
  return object && plan_.prepared->filter.TakesPlace(object->Map(), object->Location().x,
                                                     object->Location().y);
}

// The game has gone on since the plan, and after a kill it may have done so for days.
bool UpdatePass::StillMatches(const Entity& entity) {
  const Record record = editor_.fields.RecordOf(entity);
  if (editor_.fields.Schema().size() != plan_.prepared->layouts.size())
    plan_.prepared = std::make_unique<PreparedFilter>(editor_.fields.Schema(), request_.filters);
  PreparedFilter& prepared = *plan_.prepared;
  prepared.object.Decode(prepared.paths, record, false);
  ObjectFilter::Seen ignored{.has_the_type = true};
  return prepared.filter.Matches(prepared.object, *this, ignored);
}

// A trial puts each holder back, so it would count what that holds a second time.
bool UpdatePass::GoesWithItsHolder(Ref<Entity> entity) {
  for (Ref<Item> item = entity.As<Item>(); item && item->Parent();
       item = item->Parent().As<Item>()) {
    const Ref<WorldObject> holder = item->Parent();
    if (plan_.HasTarget(holder.Id()) && StillMatches(*holder)) return true;
  }
  return false;
}

// Returns whether that has changed it.
bool UpdatePass::Edit(Ref<Entity> entity, std::size_t index) {
  bool has_changed = false;
  const std::string* path = nullptr;
  const auto follow = [this](ObjectId id) { return LatestIdOf(world_, id); };
  try {
    for (const Assignment& assignment : request_.assignments) {
      path = &assignment.path;
      has_changed = (entity && editor_.Apply(entity, assignment)) || has_changed;
    }
    for (std::size_t i = 0; i < request_.restored.size(); ++i) {
      path = &request_.restored[i];
      const FormerValue& former = plan_.former[index * request_.restored.size() + i];
      has_changed = (entity && editor_.Restore(entity, *path, former, follow)) || has_changed;
    }
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error(Concat(Printable(*path), " of ", entity ? TitleOf(*entity) : Concat(entity.Id()),
                       ": ", error.what()));
  }
  return has_changed;
}

void UpdatePass::Visit(std::size_t index, Purpose purpose, UpdateTally& tally) {
  const Ref<Entity> entity = world_.Find(plan_.targets[index]);
  if (!entity || !StillMatches(*entity) || (request_.deletes && GoesWithItsHolder(entity))) {
    ++tally.passed_over;
    return;
  }
  const bool is_example = examples_given_[purpose] + tally.examples.size() < kMostExamples;
  const std::string title = is_example ? TitleOf(*entity) : "";
  const std::vector<std::string> paths = is_example ? request_.Paths() : std::vector<std::string>();
  std::vector<std::string> changes;
  changes.reserve(paths.size());
  for (const std::string& path : paths)
    changes.push_back(Concat(Printable(path), " ", editor_.TextOf(entity, path), " -> "));
  const std::string type(entity->TypeName());

  if (request_.deletes) {
    if (purpose == Purpose::kForGood) before_deleting_(entity);
    world_.Delete(entity);
  } else if (!Edit(entity, index)) {
    ++tally.as_wanted;
    return;
  }
  ++tally.changed[type];
  if (!is_example) return;
  for (std::size_t i = 0; i < paths.size(); ++i) changes[i] += editor_.TextOf(entity, paths[i]);
  tally.examples.push_back(Concat(title, changes.empty() ? "" : ": ", Join(changes, ", ")));
}

// A batch is also what a revert takes back at one go, so a quick one is not made larger.
UpdateTally UpdatePass::RunBatch(std::size_t first, Purpose purpose, OnRefusal on_refusal,
                                 Checks checks) {
  constexpr std::size_t kMostObjects = 900;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
  const std::size_t last = std::min(plan_.targets.size(), first + kMostObjects);
  Transactions& transactions = TransactionsOf(world_);
  UpdateTally tally;
  for (tally.end = first; tally.end < last;) {
    const std::size_t index = tally.end++;
    std::optional<UpdateTally> before;
    if (checks == Checks::kAfterEach) before = tally;
    try {
      world_.Transact({.action = "update"}, [&] {
        Visit(index, purpose, tally);
        if (checks == Checks::kAfterEach) static_cast<void>(transactions.RehearseCommit());
      });
    } catch (const Error& error) {
      if (on_refusal == OnRefusal::kThrow || transactions.HasFailedToUndo()) throw;
      if (before) tally = std::move(*before);
      ++tally.refused;
      tally.refusals.emplace_back(error.what());
    }
    if (std::chrono::steady_clock::now() >= deadline) break;
  }
  for (const Books::Movement& flow : transactions.RehearseCommit())
    tally.minted[BooksOf(world_).Totals()[flow.quantity].name] =
        WrappingMinus(flow.minted, flow.burned);
  return tally;
}

// Totals and unique indexes are checked for a whole transaction. If they refuse a batch, it is run
// again, the slow way, to find the objects that they object to.
UpdateTally UpdatePass::RunCheckedBatch(std::size_t first, Purpose purpose, OnRefusal on_refusal) {
  const auto run = [&](Checks checks) {
    return world_.Transact({.action = "update"},
                           [&] { return RunBatch(first, purpose, on_refusal, checks); });
  };
  UpdateTally tally;
  try {
    tally = run(Checks::kAtEnd);
  } catch (const Error&) {
    if (on_refusal == OnRefusal::kThrow || TransactionsOf(world_).HasFailedToUndo()) throw;
    tally = run(Checks::kAfterEach);
  }
  examples_given_[purpose] += tally.examples.size();
  return tally;
}

UpdateTally UpdatePass::Try(std::size_t first, OnRefusal on_refusal) {
  return TryAndUndo(world_, [&] { return RunCheckedBatch(first, Purpose::kTrial, on_refusal); });
}

UpdateTally UpdatePass::Apply(std::size_t first) {
  return RunCheckedBatch(first, Purpose::kForGood, OnRefusal::kLeaveObject);
}

}  // namespace shardkeep::detail
