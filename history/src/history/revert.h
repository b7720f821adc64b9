// Takes back transactions that the ledger has recorded. See docs/ledger.md.
//
// All the reading and the deciding is done from a snapshot, on any thread, and gives a plan: for
// each object, only the state that it is to end in. The game thread checks that the world has not
// moved on in a way that matters, and carries the plan out as one transaction.
#pragma once

#include <shardkeep/world/world.h>

#include "engine/reviver.h"
#include "ledger/ledger_query.h"

namespace shardkeep::detail {

// What becomes of a transaction that cannot be taken back as it stands.
enum class WhenBlocked : std::uint8_t { kLeave, kCascade, kTakeBackPartly };

struct RevertRequest {
  LedgerFilters filters;
  WhenBlocked when_blocked = WhenBlocked::kLeave;
  bool applies = false;         // For the wording of the report.
  Services services{};          // For Upgrade hooks.
  bool blanks_secrets = false;  // Of a deleted object, where the ledger lacks them.
};

struct RevertPlan : Change {
  std::set<std::pair<ObjectId, std::string>> amounts;  // Fields that go back by their difference.

  // Each is a section that pointed at a mobile which comes back, and was then pointed elsewhere.
  std::vector<std::pair<ObjectId, ObjectId>> displaced;

  std::map<ObjectId, WallTime> goes_back_to;  // For each that stays: its oldest entry's time.
  std::set<std::pair<ObjectId, std::string>> fired;  // Timers whose firing is taken back.

  // For entries that go back in part: the most that those may mint and burn, beyond `flows`.
  std::map<std::string, ConservedTotal::Flow> leeway;

  std::set<ObjectId> updates;  // The records of those that it takes any of back, and so ends.

  std::shared_ptr<Reviver> reviver;
  Layouts layouts;

  std::string report;  // A line for each transaction, and for what goes.
  std::vector<std::pair<ObjectId, std::string>> named_revivals;  // The outermost, described.
  std::size_t blocked = 0;
  bool may_cascade = false;  // Some are blocked by transactions that a cascade would take.
};

// It only keeps a reference to `world`, and reads its types. Throws UsageError for a filter that is
// mistyped, or that could mean several objects.
RevertPlan PlanRevert(World& world, StoreReader& store, SnapshotNumber snapshot,
                      const RevertRequest& request);

// What a server does for its accounts. Each may be empty.
struct RevertHooks {
  // Before any change: given the mobiles and sections that are to go, and the sections that are to
  // change. It may throw, and may not change the world.
  std::function<void(const std::vector<Ref<Entity>>&)> before{};

  // For each of RevertPlan::displaced. `revived` is null in a dry run. Returns a line for the
  // report, or nothing.
  std::function<std::string(Ref<Entity> section, ObjectId deleted, Ref<Entity> revived)> reclaim{};
};

// These return the rest of the report. The second must be the only change of an outermost
// transaction that keeps the conserved totals. It gives nothing, and changes nothing, if the plan
// is out of date.
std::string DescribeDryRun(World& world, const RevertPlan& plan, const RevertHooks& hooks = {});
std::optional<std::string> CarryOut(World& world, RevertPlan& plan, const RevertHooks& hooks = {});

}  // namespace shardkeep::detail
