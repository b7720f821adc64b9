// The admin commands on the host itself, and on its saves.
#include <iostream>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "engine/ledger_notes.h"
#include "history/transfer_record.h"
#include "history/update_record.h"
#include "host/host_core.h"
#include "store/base_writer.h"
#include "store/decode_check.h"
#include "store/retention_plan.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
namespace {

AdminOutput Save(const AdminCall& call) {
  const std::string name = call.Get("name");
  if (call.Has("name")) AsUsage("", [&] { CheckRestorePointName(name); });
  const std::vector<RestorePoint>& points = call.world.RestorePoints();
  const auto taken = std::find_if(points.begin(), points.end(), [&](const RestorePoint& point) {
    return !name.empty() && point.name == name;
  });
  const bool is_named_save = taken != points.end() && taken->kind == RestorePoint::Kind::kSlot;
  const bool is_scheduled =
      std::ranges::count(call.host.config.schedules, name, &Schedule::name) > 0;
  if ((taken != points.end() || is_scheduled) && !call.Has("replace")) {
    throw Error(Concat(name,
                       is_named_save ? " names a restore point already: " + DescribePoints({*taken})
                                     : " names the restore points of a schedule",
                       "\n  Nothing was saved. Choose another name, or add --replace."));
  }
  const std::string replaced = is_named_save ? Concat(", which was snapshot ", taken->number) : "";
  call.SaveThen({.full = call.Has("full"), .name = name}, "", [=](const SnapshotResult& result) {
    call.host.replication.UploadAtOnce(call.world.Status());
    call.respond(
        {0, Concat("saved snapshot ", result.number, name.empty() ? "" : " as ", name, replaced,
                   ": ", result.objects, " objects, ", FormatBytes(result.bytes), "\n")});
  });
  return kRespondsItself;
}

AdminOutput RemoveSave(const AdminCall& call) {
  const std::string name = call.Get("name");
  const auto matching = [call, name] {
    std::vector<RestorePoint> points = call.world.RestorePoints();
    std::erase_if(points, [&](const RestorePoint& point) {
      return point.name != name && Concat(point.number) != name;
    });
    return points;
  };
  if (Trim(name).empty()) throw UsageError("remove-save needs a name or a snapshot's number");
  const std::vector<RestorePoint> doomed = matching();
  const bool is_series = std::ranges::count(doomed, name, &RestorePoint::name) > 1;
  if (is_series && !call.Has("all")) {
    throw Error(Concat(name, " names ", doomed.size(), " restore points: ", DescribePoints(doomed),
                       "\n  Nothing was removed. Give the number of one, or add --all."));
  }
  if (call.Has("dry-run") && !doomed.empty())
    return Concat("would remove these restore points: ", DescribePoints(doomed), "\n");
  NoteForLedger(call.world);
  call.world.RemoveRestorePoint(name, [=](const SnapshotResult& result) {
    // On a full disk they go, although the snapshot fails.
    if (!result.Saved() && !matching().empty()) return call.respond({1, "", result.error});
    call.respond({0, doomed.size() == 1 && doomed[0].name == name
                         ? Concat("removed the restore point ", name, "\n")
                         : Concat("removed these restore points: ", DescribePoints(doomed), "\n")});
  });
  return kRespondsItself;
}

// The newest snapshot that a running server has synced, after asking it for one more. Its journal
// may already show a later one.
SnapshotNumber SaveForBackup(const std::string& directory) {
  const AdminReply reply = CallAdmin(directory, {"save", {}});
  // A server that cannot save is just when a copy of its last good save is wanted.
  if (reply.status != 0)
    std::cerr << "warning: the server could not save first: " << reply.error << '\n';
  return AskForDurableSnapshot(directory);
}

// The copy is made in the client, from the files, so it costs a server nothing.
AdminReply BackUp(const AdminRequest& request, const AdminClient& client) {
  const std::string destination = request.Get("destination");
  const std::string at = request.Get("at");
  RefuseWorld(FileSystem::Real(), destination);
  const SnapshotNumber synced =
      client.is_offline ? SnapshotNumber{UINT64_MAX} : SaveForBackup(client.directory);
  StoreReader reader(FileSystem::Real(), client.directory);
  const SnapshotView view =
      reader.Open(at.empty() ? std::min(reader.Select(""), synced) : reader.Select(at));
  if (request.Has("scrubbed")) {
    const Backup copy =
        WriteScrubbedCopy(FileSystem::Real(), destination, view,
                          {Access::Type<TransferRecord>().name, Access::Type<ExchangeRecord>().name,
                           Access::Type<UpdateRecord>().name, Access::Type<UpdateTargets>().name},
                          ProgressBar::kOnTerminal);
    return {0, Concat("made a new world of snapshot ", view.Info().number, " in ", destination,
                      ", with no secrets and no history: ", copy.Describe(), "\n")};
  }
  const Backup backup =
      WriteBackup(FileSystem::Real(), destination, reader, view, ProgressBar::kOnTerminal);
  return {0, Concat("backed up snapshot ", view.Info().number, " of ", FormatTime(view.Info().time),
                    " to ", destination, ": ", backup.Describe(), "\n")};
}

AdminOutput Audit(const AdminCall& call) {
  call.SaveThen({.audit = true}, "", [call](const SnapshotResult& result) {
    if (result.missed_changes.empty())
      return call.respond(
          {0, Concat("audited snapshot ", result.number, ": no change went round Edit()\n")});
    call.respond(
        {1, Join(result.missed_changes, "\n") + "\n",
         Concat("these changes went round Edit(); snapshot ", result.number, " has saved them")});
  });
  return kRespondsItself;
}

std::string ShowStatus(const AdminCall& call) {
  call.host.game_metrics.Read();
  return StatusPage(call.host.Status()).document.Render(call.Has("json"));
}

AdminOutput ReloadConfig(const AdminCall& call) {
  NoteForLedger(call.world);
  call.respond({0, call.host.Reload() + "\n"});
  return kRespondsItself;
}

AdminOutput ShutDown(const AdminCall& call) {
  call.host.RequestStop([call](const SnapshotResult& result) {
    if (!result.Saved()) return call.respond({1, "", result.error});
    call.respond({0, Concat("saved snapshot ", result.number, " and stopped\n")});
  });
  return kRespondsItself;
}

}  // namespace

AdminCommands CommandsOfHost() {
  constexpr unsigned kNeedsServer = AdminCommand::kNeedsServer;
  AdminCommands commands = {
      {{"status",
        "Show the last durable snapshot, the counts and the tick times",
        "--json",
        {{"--json", "Print JSON"}}},
       ShowStatus,
       kNeedsServer},
      {{"save",
        "Take a snapshot, and return once it is durable",
        "--name before-patch",
        {{"--full", "Serialize every object"},
         {"--name=NAME", "Keep it as a restore point until it is removed"},
         {"--replace", "Give up the restore point that has that name", "--name"}}},
       Save},
      {{"remove-save",
        "Forget a restore point",
        "before-patch",
        {{"name", "Its name, or the number of its snapshot"},
         {"--all", "Remove every save of a schedule"},
         DryRunParameter()}},
       RemoveSave},
      {{"backup",
        "Make a verified, self-contained copy of the world",
        "/backups/friday",
        {{"destination", "An absent or empty directory"},
         {"--at=SNAPSHOT", Concat("An older snapshot. ", kSnapshotHelp)},
         {"--scrubbed", "For staging: a world of its own, with no secrets, history or ledger"}}},
       nullptr,
       0,
       BackUp},
      {{"audit", "Look for changes that went round Edit()"}, Audit, kNeedsServer},
      {{"reload", "Read the config and the scripts again, as SIGHUP does"},
       ReloadConfig,
       kNeedsServer | AdminCommand::kKeepsTotals},
      {{"shutdown", "Save and stop"}, ShutDown, kNeedsServer}};
  for (const auto add :
       {AddDeployCommand, AddObjectCommands, AddParcelCommands, AddUpdateCommand, AddRevertCommand,
        AddRestoreCommand, AddEraseCommand, AddTimerCommand, AddScriptCommand, AddRunCommand})
    add(commands);
  return commands;
}

}  // namespace shardkeep::detail
