// admin revert: saves, has a worker make a plan from that snapshot, and carries it out. If the game
// has changed the same things meanwhile, it starts again.
#include "admin/revert_command.h"

#include "admin/object_commands.h"
#include "base/at_scope_exit.h"
#include "base/os/mapping.h"
#include "base/usage_error.h"
#include "host/host_core.h"

namespace shardkeep::detail {
namespace {

RevertRequest RevertRequestOf(const AdminCall& call) {
  RevertRequest parsed{
      {}, WhenBlocked::kLeave, call.Has("apply"), call.options.services, call.Has("blank-secrets")};
  if (call.Has("cascade")) parsed.when_blocked = WhenBlocked::kCascade;
  if (call.Has("partly")) parsed.when_blocked = WhenBlocked::kTakeBackPartly;
  bool has_filter = false;
  for (const LedgerOption& option : kLedgerOptions) {
    if (!call.Has(option.name)) continue;
    parsed.filters.*option.filter = call.Get(option.name);
    has_filter = true;
  }
  if (!has_filter)
    throw UsageError(
        "say what to revert, with --id, --actor, --object, --area, --since or the like");
  return parsed;
}

// The ID that the ledger gave to the revert of `reverted`.
EntryId FindRevertOf(EntryId reverted, const std::string& directory, SnapshotNumber snapshot) {
  StoreReader store(FileSystem::Real(), directory);
  LedgerView ledger(store, store.Open(snapshot).Info(), {.after = reverted});
  ledger.ThinLargeEntries(LedgerView::DropCells);
  EntryId found = 0;
  ledger.ForEach({.after = reverted, .keys = {kKeyOfReverts}}, [&](const LedgerEntry& entry) {
    if (std::ranges::binary_search(entry.reverts, reverted)) found = entry.id;
  });
  return found;
}

// The game thread's, but for Plan.
class RevertCommand : public std::enable_shared_from_this<RevertCommand> {
 public:
  explicit RevertCommand(const AdminCall& call)
      : call_(call), world_(call.RequireWorld()), parsed_(RevertRequestOf(call)) {}

  // A stopped world has all of its ledger on disk, and a dry run must not write to it.
  void Start() {
    reverts_before_ = call_.host.reverts_carried_out;
    acts_before_ = call_.host.acts_ended;
    if (tries_++ == 0 && call_.mode.offline) return StartPlanning(world_.Status().durable);
    call_.SaveThen({}, "nothing was reverted, since the world cannot be saved: ",
                   [self = shared_from_this()](const SnapshotResult& result) {
                     self->StartPlanning(result.number);
                   });
  }

 private:
  void StartPlanning(SnapshotNumber snapshot) {
    call_.RunOffTheGameThread([self = shared_from_this(), snapshot]() -> Mailbox::Task {
      if (std::shared_ptr<ActRevert> act =
              ActRevert::IfOfAct(self->world_, self->call_.directory, snapshot, self->parsed_)) {
        return [self, act] {
          // The snapshot may have had only a part of it.
          if (self->call_.host.acts_ended != self->acts_before_) return self->Start();
          self->call_.Run(
              [&] { RevertWholeAct(self->call_, self->parsed_, act, self->reverts_before_); });
        };
      }
      const std::size_t resident = ResidentBytes();
      const AtScopeExit give_back([&] { GiveBackHeapGrownSince(resident); });
      StoreReader store(FileSystem::Real(), self->call_.directory);
      auto plan =
          std::make_shared<RevertPlan>(PlanRevert(self->world_, store, snapshot, self->parsed_));
      return [self, plan, resident]() mutable {
        self->call_.Run([&] { self->Finish(*plan); });
        // Freeing a large plan takes as long as carrying it out.
        self->call_.FreeOffTheGameThread(std::move(plan), resident);
      };
    });
  }

  void Finish(RevertPlan& plan) {
    constexpr int kMostTries = 5;
    const RevertHooks hooks = RevertHooksOf(call_);
    const std::string bystanders = DescribeBystanders(plan);
    if (!parsed_.applies)
      return call_.respond({0, plan.report + DescribeDryRun(world_, plan, hooks) + bystanders +
                                   (bystanders.empty() ? "" : "\n")});
    if (!bystanders.empty()) return call_.respond({1, "", "nothing was reverted. " + bystanders});
    // Another revert may have taken back the very same transactions.
    std::optional<std::string> rest;
    if (call_.host.reverts_carried_out == reverts_before_)
      call_.RefuseNewConflicts([&] { rest = CarryOut(world_, plan, hooks); });
    if (!rest && tries_ == kMostTries) {
      throw Error(
          "nothing was reverted, since the game keeps changing the same objects\n"
          "  Kick the players who hold them, or revert less at a time.");
    }
    if (!rest) return Start();
    if (plan.reverts.empty())
      return call_.respond({1, plan.report + *rest, "nothing was reverted"});
    ++call_.host.reverts_carried_out;
    world_.AfterCommit([self = shared_from_this(), report = plan.report + *rest,
                        newest = plan.reverts.front()] { self->RespondOnceSaved(report, newest); });
  }

  // A filter of place or time takes in the making of whoever was made there, and a cascade may. The
  // host of a game's own server cannot tell a player's character from other mobiles.
  [[nodiscard]] std::string DescribeBystanders(const RevertPlan& plan) const {
    constexpr std::size_t kMostNamed = 20;
    if (call_.Has("delete-characters") || (call_.Has("id") && !call_.Has("cascade"))) return "";
    const bool names_a_deed =
        std::ranges::any_of(std::array{"id", "actor", "object", "action", "staff"},
                            [&](const char* filter) { return call_.Has(filter); });
    std::vector<Ref<Entity>> doomed;
    for (const Change::Step& step : plan.removals) {
      const Ref<Entity> entity = world_.Find(step.id);
      if (entity && !entity.As<Item>()) doomed.push_back(entity);
    }
    if (doomed.empty()) return "";
    const std::optional<std::set<ObjectId>> of_players = call_.players.Belongings();
    std::erase_if(doomed, [&](Ref<Entity> entity) {
      return of_players ? !of_players->contains(entity.Id()) : names_a_deed || !entity.As<Mobile>();
    });
    if (doomed.empty()) return "";
    std::vector<std::string> titles;
    for (const Ref<Entity>& entity : std::span(doomed).first(std::min(doomed.size(), kMostNamed)))
      titles.push_back(TitleOf(*entity));
    return Concat("That would delete ", doomed.size(), " characters or accounts, such as ",
                  Join(titles, ", "),
                  "\n  Narrow it, as with --actor; or if that is meant, add --delete-characters.");
  }

  void RespondOnceSaved(const std::string& report, EntryId reverted) const {
    const auto name_entry = [call = call_, report, reverted](const SnapshotResult& result) {
      call.RunOffTheGameThread([=] {
        std::string last_line;
        try {
          last_line = UndoAdvice(call, FindRevertOf(reverted, call.directory, result.number));
        } catch (const std::exception& error) {
          last_line = Concat("That is saved, but its entry cannot be read: ", error.what(), "\n");
        }
        return [=] { call.respond({0, report + last_line}); };
      });
    };
    call_.SaveThen({}, "that is done, but not saved yet: ", name_entry, report);
  }

  const AdminCall call_;
  World& world_;
  const RevertRequest parsed_;
  int tries_ = 0;
  std::uint64_t reverts_before_ = 0;
  std::uint64_t acts_before_ = 0;
};

AdminOutput AdminRevert(const AdminCall& call) {
  std::make_shared<RevertCommand>(call)->Start();
  return kRespondsItself;
}

}  // namespace

std::string RevertCommandFor(const AdminCall& call, EntryId id) {
  return Concat("admin ", call.mode.offline ? "--offline " : "", "revert --id ", id, " --apply");
}

std::string UndoAdvice(const AdminCall& call, EntryId id) {
  return Concat("That is #", id, " in the ledger. To undo it: ", RevertCommandFor(call, id), "\n");
}

RevertHooks RevertHooksOf(const AdminCall& call) {
  const auto dismiss = [&players = call.players](const std::vector<Ref<Entity>>& entities) {
    players.Dismiss(entities, "an administrator has changed your account; log in again");
  };
  return {dismiss, std::bind_front(&Players::Reclaim, &call.players)};
}

void AddRevertCommand(AdminCommands& commands) {
  CommandDeclaration revert{
      "revert", "Take back the transactions that savedump log lists with the same filters",
      "--actor 0x7:1 --since \"1h ago\" --apply"};
  for (const LedgerOption& option : kLedgerOptions)
    revert.parameters.push_back({Concat("--", option.name, "=", option.value_name), option.help});
  revert.parameters.insert(
      revert.parameters.end(),
      {{"--cascade", "Also take back the later transactions that are in the way"},
       {"--partly",
        "Take back what still stands of each, object by object, and list the rest",
        "",
        {"--cascade"}},
       {"--delete-characters", "Do it even if it takes back the making of characters"},
       {"--blank-secrets", "Bring an object back even if the ledger lacks its secrets"},
       ApplyParameter(),
       DefaultDryRunParameter()});
  commands.push_back({revert, AdminRevert, AdminCommand::kKeepsTotals});
}

}  // namespace shardkeep::detail
