// admin erase: saves, has a worker find the person in history, deletes them, and then waits for the
// host to take them out of all that it keeps.
#include "admin/object_commands.h"
#include "base/usage_error.h"
#include "engine/directory_of.h"
#include "history/erasure.h"
#include "history/erasure_plan.h"
#include "host/host_core.h"

namespace shardkeep::detail {
namespace {

ErasureRequest ErasureRequestOf(const AdminCall& call) {
  ErasureRequest request;
  for (const std::string& text : call.GetEach("object")) {
    const ObjectId id = RequireObjectId(text);
    const Ref<Entity> object =
        id.generation == 0 ? FindObject(call.world, text) : call.world.Find(id);
    if (object) RefuseRecordOfExchange(*object);
    request.objects.push_back(id);
  }
  if (call.Has("account")) {
    const std::optional<std::string> path = call.players.PathOfAccount(call.Get("account"));
    if (!path) {
      throw UsageError(
          "only the game knows which objects are that person's; give each with --object ID");
    }
    request.account_path = *path;
  } else if (request.objects.empty()) {
    throw UsageError("say whom to erase, with an account's name or with --object ID");
  }
  return request;
}

// An ID that is mistyped could yet be given to somebody else.
void RefuseUnknown(const AdminCall& call, const ErasureRequest& request, const ErasurePlan& plan) {
  for (const ObjectId id : request.objects) {
    if (!plan.subjects.at(id).identity && !call.world.Find(id))
      throw Error(
          Concat("there is no object ", id, ", in the world, a restore point or the ledger"));
  }
  if (!plan.subjects.empty()) return;
  throw Error(Concat("there is no account \"", Printable(call.Get("account")),
                     "\", in the world, a restore point or the ledger; it may have been erased "
                     "already\n  admin accounts lists them. To erase by ID, use --object."));
}

// A character that the account had once may be another's by now.
void LeaveOutThoseOfOthers(const AdminCall& call, ErasurePlan& plan) {
  if (std::ranges::all_of(plan.subjects, [](const auto& entry) { return entry.second.is_named; }))
    return;
  const std::set<ObjectId> of_players = call.players.Belongings().value_or(std::set<ObjectId>());
  std::erase_if(plan.subjects, [&](const auto& entry) {
    return !entry.second.is_named && of_players.contains(entry.second.latest);
  });
}

void RefuseTraveller(const AdminCall& call, const ErasurePlan& plan, const Traces& traces) {
  if (traces.open_transfer) {
    throw Error(Concat("its transfer between this world and ", traces.open_transfer->peer,
                       " is not over; try again once admin status no longer lists that"));
  }
  const auto* const world = dynamic_cast<const World*>(&call.world);
  if (world == nullptr || traces.transfers.empty()) return;
  const std::map<ObjectId, std::string> departed = DepartedSince(*world, WallTime());
  for (const auto& [id, subject] : plan.subjects) {
    const auto departure = departed.find(subject.latest);
    if (departure == departed.end() || !traces.objects.empty()) continue;
    throw Error(Concat(id, " has left for ", departure->second,
                       "; erase it where it is now, and that world has this one follow"));
  }
}

// Characters with no account, or the reverse. It takes a pass over the accounts.
bool TakesPartOfPlayer(const AdminCall& call, const ErasurePlan& plan) {
  const std::set<ObjectId> of_players = call.players.Belongings().value_or(std::set<ObjectId>());
  std::set<EntityKind> kinds;
  for (const auto& [id, subject] : plan.subjects) {
    if (of_players.contains(id)) kinds.insert(KindOf(id.serial));
  }
  return kinds.size() == 1;
}

std::string DescribeErasure(const AdminCall& call, const ErasurePlan& plan) {
  const char* const verb = call.IsDryRun() ? "would erase   " : "erased        ";
  std::string text;
  for (const auto& [id, subject] : plan.subjects) {
    const Ref<Entity> entity = call.world.Find(id);
    const bool holds_things =
        entity.As<WorldObject>() && !entity.As<WorldObject>()->Children().empty();
    text += entity ? Concat(verb, TitleOf(*entity), holds_things ? ", with all that it holds" : "",
                            "\n")
                   : Concat(verb, subject.identity ? subject.identity->Title() : Concat(id),
                            ", which is only in history\n");
  }
  if (!call.Has("account") && TakesPartOfPlayer(call, plan)) {
    text +=
        "Note: that leaves the player's account or characters. To erase them all, give the "
        "account's name instead.\n";
  }
  for (const std::string& field : plan.kept_of_game) {
    text += Concat("Note: history keeps ", Printable(field),
                   ", since only a Converter can read it, or this build cannot read it empty.\n");
  }
  return text;
}

void RespondWithBackups(const AdminCall& call) {
  call.RunOffTheGameThread(
      [call, schedules = call.host.config.schedules, world = WorldIdOf(call.world)] {
        std::string text =
            call.mode.offline
                ? "The data directory no longer has its text or its secrets. Any replica or "
                  "exchange follows at the next start.\n"
                : "The erasure is done.\n";
        text += "It cannot reach backups, parcel files or exports that were made before now.\n";
        for (const std::string& backup : ListScheduledBackups(schedules, world))
          text += Concat("not reached   ", Printable(backup), "\n");
        return [call, text] { call.respond({0, text}); };
      });
}

void AwaitErasure(const AdminCall& call, std::uint64_t token) {
  call.host.erasing.Watch(token, [call](const std::string& awaited, bool is_stuck) {
    if (is_stuck) {
      call.respond({1, "",
                    Concat("it is deleted, but not yet out of history: ", awaited,
                           "\n  A running server goes on by itself, and logs when it is done.")});
    } else if (awaited.empty()) {
      RespondWithBackups(call);
    } else {
      call.respond({.output = awaited + "\n", .is_progress = true});
    }
  });
}

void CarryOutErasure(const AdminCall& call, const ErasureRequest& request, ErasurePlan plan) {
  RefuseUnknown(call, request, plan);
  LeaveOutThoseOfOthers(call, plan);
  std::set<ObjectId> ids = plan.Ids();
  const Traces traces(call.world, ids);
  RefuseTraveller(call, plan, traces);
  const std::string report = DescribeErasure(call, plan);
  if (call.IsDryRun())
    return call.respond(
        {0, report +
                "Dry run: nothing was changed. To do it, which cannot be undone, add --apply.\n"});
  call.players.Dismiss(traces.objects, "an administrator has erased your account");
  const std::uint64_t token = Erase(call.world, traces, ids, plan.kept);
  call.world.AfterCommit([call, report, token] {
    const auto go_on = [call, report, token](const SnapshotResult&) {
      call.respond({.output = report, .is_progress = true});
      AwaitErasure(call, token);
    };
    call.SaveThen({}, "that is done, but not saved yet: ", go_on, report);
  });
}

void PlanErasureAt(const AdminCall& call, const ErasureRequest& request, SnapshotNumber snapshot) {
  call.RunOffTheGameThread([call, request, snapshot] {
    StoreReader store(FileSystem::Real(), call.directory);
    const ErasurePlan plan =
        PlanErasure(call.world, store, snapshot, request, call.options.services);
    return [call, request, plan] { call.Run([&] { CarryOutErasure(call, request, plan); }); };
  });
}

AdminOutput AdminErase(const AdminCall& call) {
  const ErasureRequest request = ErasureRequestOf(call);
  call.WithWorldOnDisk("nothing was erased, since the world cannot be saved: ",
                       std::bind_front(PlanErasureAt, call, request));
  return kRespondsItself;
}

}  // namespace

void AddEraseCommand(AdminCommands& commands) {
  commands.push_back({{kEraseCommand,
                       "Delete a person, and take their names, text and secrets out of all history",
                       "ann --apply",
                       {{"[account]", "An account's name. Its characters go with it"},
                        Repeatable({"--object=ID", "This object, even if it is only in history"}),
                        ApplyParameter(),
                        DefaultDryRunParameter()}},
                      AdminErase});
}

}  // namespace shardkeep::detail
