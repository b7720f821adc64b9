#include "admin/admin_commands.h"

#include "admin/game_commands.h"
#include "admin/timer_commands.h"
#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "engine/ledger_notes.h"
#include "store/retention_plan.h"

namespace shardkeep::detail {
namespace {

// Responds with `success`'s reply once the snapshot is durable, or with why it failed.
Database::SnapshotCallback WhenSaved(const Respond& respond,
                                     std::function<AdminReply(const SnapshotResult&)> success) {
  return [respond, success = std::move(success)](const SnapshotResult& result) {
    respond(result.Saved() ? success(result) : AdminReply{1, "", result.error});
  };
}

void Save(HostCore& host, const AdminRequest& request, const Respond& respond) {
  const std::string name = request.Get("name");
  if (request.Has("name")) AsUsage("", [&] { CheckRestorePointName(name); });
  const std::vector<RestorePoint>& points = host.world.RestorePoints();
  const auto taken = std::find_if(points.begin(), points.end(), [&](const RestorePoint& point) {
    return !name.empty() && point.name == name;
  });
  const bool is_slot = taken != points.end() && taken->kind == RestorePoint::Kind::kSlot;
  const bool is_scheduled = std::ranges::count(host.config.schedules, name, &Schedule::name) > 0;
  if ((taken != points.end() || is_scheduled) && !request.Has("replace")) {
    throw Error(Concat(name,
                       is_slot ? " names a restore point already: " + DescribePoints({*taken})
                               : " names the restore points of a schedule",
                       "\n  Nothing was saved. Choose another name, or add --replace."));
  }
  const std::string replaced = is_slot ? Concat(", which was snapshot ", taken->number) : "";
  host.Save(
      {.full = request.Has("full"), .name = name},
      WhenSaved(respond, [&host, name, replaced](const SnapshotResult& result) {
        host.replication.UploadAtOnce(host.world.Status());
        return AdminReply{
            0, Concat("saved snapshot ", result.number, name.empty() ? "" : " as ", name, replaced,
                      ": ", result.objects, " objects, ", FormatBytes(result.bytes), "\n")};
      }));
}

void RemoveSave(HostCore& host, const AdminRequest& request, const Respond& respond) {
  const std::string name = request.Get("name");
  const auto matching = [&host, name] {
    std::vector<RestorePoint> points = host.world.RestorePoints();
    std::erase_if(points, [&](const RestorePoint& point) {
      return point.name != name && Concat(point.number) != name;
    });
    return points;
  };
  if (Trim(name).empty()) throw UsageError("remove-save needs a name or a snapshot's number");
  const std::vector<RestorePoint> doomed = matching();
  const bool is_series = std::ranges::count(doomed, name, &RestorePoint::name) > 1;
  if (is_series && !request.Has("all")) {
    throw Error(Concat(name, " names ", doomed.size(), " restore points: ", DescribePoints(doomed),
                       "\n  Nothing was removed. Give the number of one, or add --all."));
  }
  if (request.Has("dry-run") && !doomed.empty())
    return respond(
        {0, Concat("would remove these restore points: ", DescribePoints(doomed), "\n")});
  NoteForLedger(host.world);
  host.world.RemoveRestorePoint(name, [=](const SnapshotResult& result) {
    // On a full disk they go, although the snapshot fails.
    if (!result.Saved() && !matching().empty()) return respond({1, "", result.error});
    respond({0, doomed.size() == 1 && doomed[0].name == name
                    ? Concat("removed the restore point ", name, "\n")
                    : Concat("removed these restore points: ", DescribePoints(doomed), "\n")});
  });
}

AdminReply AuditReply(const SnapshotResult& result) {
  if (result.missed_changes.empty())
    return {0, Concat("audited snapshot ", result.number, ": no change went round Edit()\n")};
  return {1, Join(result.missed_changes, "\n") + "\n",
          Concat("these changes went round Edit(); snapshot ", result.number, " has saved them")};
}

void Dispatch(HostCore& host, const AdminRequest& request, const Respond& respond) {
  ImmediateCommands immediate = host.extras.admin_commands;
  for (const auto& [name, handler] : {std::pair("add", &AdminAdd),
                                      {"show", &AdminShow},
                                      {"set", &AdminSet},
                                      {"move", &AdminMove},
                                      {"delete", &AdminDelete},
                                      {"timers", &AdminTimers},
                                      {"run", &AdminRun}})
    immediate.emplace(
        name, [&host, run = handler](const AdminRequest& asked) { return run(host, asked); });
  const std::string& command = request.command;
  if (const auto found = immediate.find(command); found != immediate.end()) {
    const std::uint64_t changes = host.world.ChangeCount();
    const std::string output = found->second(request);
    const bool saves_first = host.config.confirm != Confirmation::kNone ||
                             host.confirmer.IsFailing(Confirmation::kNone) ||
                             host.extras.commands_saved_first.contains(command);
    if (saves_first && host.world.ChangeCount() != changes)
      return RespondWhenSaved(host, respond, output);
    return host.world.AfterCommit([respond, output] { respond({0, output}); });
  }
  if (command == "status") {
    host.game_metrics.Read();
    return respond(
        {0, request.Has("json") ? StatusJson(host.Status()) : StatusText(host.Status())});
  }
  if (command == "reload") {
    NoteForLedger(host.world);
    return respond({0, host.Reload() + "\n"});
  }
  if (command == "save") return Save(host, request, respond);
  if (command == "audit") return host.Save({.audit = true}, WhenSaved(respond, AuditReply));
  if (command == "restore") return AdminRestore(host, request, respond);
  if (command == "revert") return AdminRevert(host, request, respond);
  if (command == "insert") return AdminInsert(host, request, respond);
  if (command == "transfer") return AdminTransfer(host, request, respond);
  if (command == "remove-save") return RemoveSave(host, request, respond);
  if (command != "shutdown")
    throw UsageError("this server has no admin command " + Printable(command));
  host.RequestStop(WhenSaved(respond, [](const SnapshotResult& result) {
    return AdminReply{0, Concat("saved snapshot ", result.number, " and stopped\n")};
  }));
}

}  // namespace

void RunAdminCommand(HostCore& host, const AdminRequest& request, const Respond& respond,
                     const std::function<void()>& command) {
  if (host.IsStopping()) return respond({1, "", "the server is stopping"});
  int status = 1;
  const std::string& name = request.words.empty() ? request.command : request.words.front();
  const Action action{.name = "admin " + Printable(name),
                      .kind = Action::Kind::kAdmin,
                      .staff = &request.staff,
                      .may_change_totals = request.command != "revert"};
  const std::optional<ActionFailure> failure = host.actions.Run(action, [&] {
    try {
      command();
    } catch (const UsageError&) {
      status = 2;
      throw;
    }
  });
  if (failure) respond({status, "", failure->refusal});
}

void RespondWhenSaved(HostCore& host, const Respond& respond, const std::string& output) {
  host.world.AfterCommit([&host, respond, output] {
    host.Save({}, [&host, respond, output](const SnapshotResult& result) {
      if (host.replication.IsReplaced())
        return respond(
            {1, output, "that will not last: another server has taken this one's place"});
      if (result.Saved()) return respond({0, output});
      respond({1, output, "that is done, but not saved yet: " + result.error});
    });
    host.world.WhenDurable([](SnapshotNumber) {});  // So that it need not wait for a tick.
  });
}

void RunOffTheGameThread(HostCore& host, const Respond& respond, BackgroundWorker::Job work) {
  host.admin_worker.Submit([respond, work = std::move(work)]() -> Mailbox::Task {
    try {
      return work();
    } catch (const std::exception& error) {
      const int status = dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
      return [respond, status, cause = std::string(error.what())] { respond({status, "", cause}); };
    }
  });
}

void HandleAdminRequest(HostCore& host, const AdminRequest& request, const Respond& respond) {
  RunAdminCommand(host, request, respond, [&] { Dispatch(host, request, respond); });
}

}  // namespace shardkeep::detail
