// admin revert: saves, has a worker make a plan from that snapshot, and carries it out. If the game
// has changed the same things meanwhile, it starts again.
#include "admin/admin_commands.h"
#include "base/usage_error.h"
#include "world/revert.h"

namespace shardkeep::detail {
namespace {

RevertRequest RevertRequestOf(const HostCore& host, const AdminRequest& request) {
  RevertRequest parsed{{},
                       request.Has("cascade"),
                       request.Has("apply"),
                       host.options.services,
                       request.Has("blank-secrets")};
  bool has_filter = false;
  for (const LedgerOption& option : kLedgerOptions) {
    if (!request.Has(option.name)) continue;
    parsed.filters.*option.filter = request.Get(option.name);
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
  EntryId found = 0;
  ledger.ForEach({.after = reverted, .keys = {kKeyOfReverts}}, [&](const LedgerEntry& entry) {
    if (std::ranges::binary_search(entry.reverts, reverted)) found = entry.id;
  });
  return found;
}

// The game thread's, but for Plan.
class RevertCommand : public std::enable_shared_from_this<RevertCommand> {
 public:
  RevertCommand(HostCore& host, AdminRequest request, Respond respond)
      : host_(host),
        world_(host.RequireWorld("admin revert")),
        request_(std::move(request)),
        respond_(std::move(respond)),
        parsed_(RevertRequestOf(host, request_)),
        directory_(host.config.data) {}

  // A stopped world has all of its ledger on disk, and a dry run must not write to it.
  void Start() {
    reverts_before_ = host_.reverts_carried_out;
    if (tries_++ == 0 && host_.extras.offline) return StartPlanning(world_.Status().durable);
    host_.Save({}, [self = shared_from_this()](const SnapshotResult& result) {
      if (result.Saved()) return self->StartPlanning(result.number);
      self->respond_(
          {1, "", "nothing was reverted, since the world cannot be saved: " + result.error});
    });
  }

 private:
  void StartPlanning(SnapshotNumber snapshot) {
    RunOffTheGameThread(host_, respond_, [self = shared_from_this(), snapshot] {
      StoreReader store(FileSystem::Real(), self->directory_);
      auto plan =
          std::make_shared<RevertPlan>(PlanRevert(self->world_, store, snapshot, self->parsed_));
      return [self, plan]() mutable {
        RunAdminCommand(self->host_, self->request_, self->respond_, [&] { self->Finish(*plan); });
        // Freeing a large plan takes as long as carrying it out.
        self->host_.admin_worker.Submit([plan = std::move(plan)] { return [] {}; });
      };
    });
  }

  void Finish(RevertPlan& plan) {
    constexpr int kMostTries = 5;
    const RevertHooks hooks{host_.extras.before_revert, host_.extras.reclaim_character};
    const std::string bystanders = DescribeBystanders(plan);
    if (!parsed_.applies)
      return respond_({0, plan.report + DescribeDryRun(world_, plan, hooks) + bystanders +
                              (bystanders.empty() ? "" : "\n")});
    if (!bystanders.empty()) return respond_({1, "", "nothing was reverted. " + bystanders});
    // Another revert may have taken back the very same transactions.
    std::optional<std::string> rest;
    if (host_.reverts_carried_out == reverts_before_)
      RefuseNewConflicts(host_, [&] { rest = CarryOut(world_, plan, hooks); });
    if (!rest && tries_ == kMostTries) {
      throw Error(
          "nothing was reverted, since the game keeps changing the same objects\n"
          "  Kick the players who hold them, or revert less at a time.");
    }
    if (!rest) return Start();
    if (plan.reverts.empty()) return respond_({1, plan.report + *rest, "nothing was reverted"});
    ++host_.reverts_carried_out;
    world_.AfterCommit([self = shared_from_this(), report = plan.report + *rest,
                        newest = plan.reverts.front()] { self->RespondOnceSaved(report, newest); });
  }

  // A filter of place or time takes in the making of whoever was made there, and a cascade may. The
  // host of a game's own server cannot tell a player's character from other mobiles.
  [[nodiscard]] std::string DescribeBystanders(const RevertPlan& plan) const {
    constexpr std::size_t kMostNamed = 20;
    if (request_.Has("delete-characters") || (request_.Has("id") && !parsed_.cascades)) return "";
    const bool names_a_deed =
        std::ranges::any_of(std::array{"id", "actor", "object", "action", "staff"},
                            [&](const char* filter) { return request_.Has(filter); });
    std::vector<Ref<Entity>> doomed;
    for (const Change::Step& step : plan.removals) {
      const Ref<Entity> entity = world_.Find(step.id);
      if (entity && !entity.As<Item>()) doomed.push_back(entity);
    }
    if (host_.extras.of_players) {
      doomed = host_.extras.of_players(doomed);
    } else {
      std::erase_if(doomed,
                    [&](Ref<Entity> entity) { return names_a_deed || !entity.As<Mobile>(); });
    }
    if (doomed.empty()) return "";
    std::vector<std::string> titles;
    for (const Ref<Entity>& entity : std::span(doomed).first(std::min(doomed.size(), kMostNamed)))
      titles.push_back(TitleOf(*entity));
    return Concat("That would delete ", doomed.size(), " characters or accounts, such as ",
                  Join(titles, ", "),
                  "\n  Narrow it, as with --actor; or if that is meant, add --delete-characters.");
  }

  void RespondOnceSaved(const std::string& report, EntryId reverted) {
    host_.Save({}, [self = shared_from_this(), report, reverted](const SnapshotResult& result) {
      if (!result.Saved())
        return self->respond_({1, report, "that is done, but not saved yet: " + result.error});
      self->host_.admin_worker.Submit([self, report, reverted, snapshot = result.number] {
        std::string last_line;
        try {
          const EntryId id = FindRevertOf(reverted, self->directory_, snapshot);
          last_line = Concat("That is #", id, " in the ledger. To undo it: admin ",
                             self->host_.extras.offline ? "--offline " : "", "revert --id ", id,
                             " --apply\n");
        } catch (const std::exception& error) {
          last_line = Concat("That is saved, but its entry cannot be read: ", error.what(), "\n");
        }
        return [self, output = report + last_line] { self->respond_({0, output}); };
      });
    });
  }

  HostCore& host_;
  World& world_;
  const AdminRequest request_;
  const Respond respond_;
  const RevertRequest parsed_;
  const std::string directory_;
  int tries_ = 0;
  std::uint64_t reverts_before_ = 0;
};

}  // namespace

void AdminRevert(HostCore& host, const AdminRequest& request, const Respond& respond) {
  std::make_shared<RevertCommand>(host, request, respond)->Start();
}

}  // namespace shardkeep::detail
