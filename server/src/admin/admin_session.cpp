#include "admin/admin_session.h"

#include "admin/timer_commands.h"
#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "engine/transactions.h"
#include "host/player_session.h"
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

void Save(Server& server, const AdminRequest& request, const Respond& respond) {
  const std::string name = request.Get("name");
  if (request.Has("name")) AsUsage("", [&] { CheckRestorePointName(name); });
  const std::vector<RestorePoint>& points = server.shard.RestorePoints();
  const auto taken = std::find_if(points.begin(), points.end(), [&](const RestorePoint& point) {
    return !name.empty() && point.name == name;
  });
  const std::string replaced = taken == points.end() || taken->kind != RestorePoint::Kind::kSlot
                                   ? ""
                                   : Concat(", which was snapshot ", taken->number);
  server.Save(
      {.full = request.Has("full"), .name = name},
      WhenSaved(respond, [&server, name, replaced](const SnapshotResult& result) {
        server.replication.UploadAtOnce(server.shard.Status());
        return AdminReply{
            0, Concat("saved snapshot ", result.number, name.empty() ? "" : " as ", name, replaced,
                      ": ", result.objects, " objects, ", FormatBytes(result.bytes), "\n")};
      }));
}

void RemoveSave(Server& server, const AdminRequest& request, const Respond& respond) {
  const std::string name = request.Get("name");
  const auto matching = [&server, name] {
    std::vector<RestorePoint> points = server.shard.RestorePoints();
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
  server.shard.RemoveRestorePoint(name, [=](const SnapshotResult& result) {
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

Ref<Account> FindAccount(const World& world, const std::string& name) {
  const Ref<Account> account = world.FindSection<Account>(AccountPath(name));
  if (!account)
    throw Error(
        Concat("there is no account \"", Printable(name), "\"; a player makes one with register"));
  return account;
}

std::string Kick(Server& server, const AdminRequest& request) {
  const Ref<Account> account = FindAccount(server.shard, request.Get("account"));
  if (!DismissPlayer(server.shard, account->character, "an administrator has disconnected you"))
    throw Error(Printable(account->name) + " is not logged in");
  return Concat("kicked ", Printable(account->name), "\n");
}

std::string Attach(Server& server, const AdminRequest& request) {
  const Ref<Account> account = FindAccount(server.shard, request.Get("account"));
  const Ref<Entity> object = FindObject(server.shard, request.Get("serial"));
  const Ref<Mobile> character = object.As<Mobile>();
  if (!character) throw Error(TitleOf(*object) + " is not a mobile");
  for (const Ref<Section>& section : server.shard.SectionsUnder("accounts")) {
    const Ref<Account> other = section.As<Account>();
    if (other && other != account && other->character == character)
      throw Error(Concat(TitleOf(*object), " belongs to ", Printable(other->name)));
  }
  const Ref<Mobile> former = account->character;
  DismissPlayer(server.shard, former, "your account has a new character; log in again");
  account.Edit()->character = character;
  return Concat(Printable(account->name), " now plays ", TitleOf(*character),
                former ? Concat("; ", former.Id().serial, " stays in the world") : "", "\n");
}

void Dispatch(Server& server, const AdminRequest& request, const Respond& respond) {
  const std::map<std::string, std::string (*)(Server&, const AdminRequest&)> immediate = {
      {"add", AdminAdd}, {"show", AdminShow}, {"set", AdminSet},      {"delete", AdminDelete},
      {"kick", Kick},    {"attach", Attach},  {"timers", AdminTimers}};
  const std::string& command = request.command;
  if (const auto found = immediate.find(command); found != immediate.end()) {
    const std::uint64_t changes = server.shard.ChangeCount();
    const std::string output = found->second(server, request);
    if (server.config.confirm != Confirmation::kNone && server.shard.ChangeCount() != changes)
      return RespondWhenSaved(server, respond, output);
    return server.shard.AfterCommit([respond, output] { respond({0, output}); });
  }
  if (command == "status")
    return respond(
        {0, request.Has("json") ? StatusJson(server.Status()) : StatusText(server.Status())});
  if (command == "reload") return respond({0, server.Reload() + "\n"});
  if (command == "save") return Save(server, request, respond);
  if (command == "audit") return server.Save({.audit = true}, WhenSaved(respond, AuditReply));
  if (command == "restore") return AdminRestore(server, request, respond);
  if (command == "broadcast") {
    server.shard.TellAll(request.Get("text"));
    return respond({0, Concat("told ", server.shard.OnlineCount(), " players\n")});
  }
  if (command == "remove-save") return RemoveSave(server, request, respond);
  if (command != "shutdown")
    throw UsageError("this server has no admin command " + Printable(command));
  server.Shutdown(WhenSaved(respond, [](const SnapshotResult& result) {
    return AdminReply{0, Concat("saved snapshot ", result.number, " and stopped\n")};
  }));
}

class AdminSession final : public LineHandler, public std::enable_shared_from_this<AdminSession> {
 public:
  AdminSession(Server& server, LineConnection& connection)
      : server_(server), connection_(&connection) {}

  void OnLine(std::string_view line) override {
    connection_->Pause();
    const Respond respond = [self = shared_from_this()](const AdminReply& reply) {
      self->Finish(reply);
    };
    AdminRequest request;
    try {
      request = ParseAdminRequest(line);
    } catch (const Error& error) {
      return respond({1, "", error.what()});
    }
    RunAdminCommand(server_, request, respond, [&] { Dispatch(server_, request, respond); });
  }
  void OnLineTooLong() override {
    Finish({2, "", Concat("an admin command may be at most ", FormatBytes(kAdminLimits.line))});
  }
  void OnClosed() override { connection_ = nullptr; }

 private:
  void Finish(const AdminReply& reply) {
    if (connection_ == nullptr) return;
    connection_->Send(FormatAdminReply(reply));
    connection_->Close();
  }

  Server& server_;
  LineConnection* connection_;  // Null once closed.
};

}  // namespace

void RunAdminCommand(Server& server, const AdminRequest& request, const Respond& respond,
                     const std::function<void()>& command) {
  if (server.IsStopping()) return respond({1, "", "the server is stopping"});
  int status = 1;
  const std::optional<ActionFailure> failure =
      server.Act({.name = "admin " + request.command, .kind = Action::Kind::kAdmin}, [&] {
        try {
          command();
        } catch (const UsageError&) {
          status = 2;
          throw;
        }
      });
  if (failure) respond({status, "", failure->refusal});
}

bool DismissPlayer(Shard& shard, Ref<Mobile> character, std::string_view reason) {
  PlayerSession* const session = PlayerSession::Of(shard, character);
  if (session != nullptr) TransactionsOf(shard).RunOutside([&] { session->Dismiss(reason); });
  return session != nullptr;
}

void RespondWhenSaved(Server& server, const Respond& respond, const std::string& output) {
  server.shard.AfterCommit([&server, respond, output] {
    server.Save({}, [respond, output](const SnapshotResult& result) {
      if (result.Saved()) return respond({0, output});
      respond({1, output, "that is done, but not saved yet: " + result.error});
    });
  });
}

std::shared_ptr<LineHandler> MakeAdminSession(Server& server, LineConnection& connection) {
  return std::make_shared<AdminSession>(server, connection);
}

}  // namespace shardkeep::detail
