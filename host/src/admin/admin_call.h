// The admin commands, and what each is given.
#pragma once

#include "admin/admin_protocol.h"
#include "command/command.h"
#include "host/background_worker.h"
#include "host/players.h"

namespace shardkeep::detail {

class AdminCall;
class HostCore;

// How a host has been started, beyond its HostOptions.
struct HostMode {
  std::string serve_command{};  // For advice: "shardkeep serve".
  bool maintenance = false;
  bool offline = false;  // Then it is for RunOffline only.
};

// The `admin` program's side of a command.
struct AdminClient {
  std::string directory;
  bool is_offline;
  std::function<AdminReply(const AdminRequest&)> send;
};

// A command's output. One that has none yet responds by itself, now or later.
using AdminOutput = std::optional<std::string>;
inline constexpr std::nullopt_t kRespondsItself = std::nullopt;

// All that there is to say of one command, for the `admin` program and for the server alike.
struct AdminCommand {
  enum Traits : std::uint8_t {
    kNeedsServer = 1,  // It cannot be given with --offline.
    kSavedFirst = 2,   // Its change is saved before the answer, whatever the config says.
    kKeepsTotals = 4,  // It must mint and burn, as game code must.
    kOnlyReads = 8,
  };

  [[nodiscard]] bool IsDryRun(const AdminRequest& request) const {
    return request.Has("dry-run") || (declaration.Takes("--apply") && !request.Has("apply"));
  }

  CommandDeclaration declaration;
  std::function<AdminOutput(const AdminCall&)> run;  // In a transaction, on the game thread.
  unsigned traits = 0;

  // In the place of just sending the request.
  std::function<AdminReply(AdminRequest, const AdminClient&)> in_client{};
};
using AdminCommands = std::vector<AdminCommand>;

// Those that every host has. Each of the others adds its own to a list.
AdminCommands CommandsOfHost();
void AddDeployCommand(AdminCommands& commands);
void AddObjectCommands(AdminCommands& commands);
void AddParcelCommands(AdminCommands& commands);
void AddRevertCommand(AdminCommands& commands);
void AddUpdateCommand(AdminCommands& commands);
void AddEraseCommand(AdminCommands& commands);
void AddRestoreCommand(AdminCommands& commands);
void AddTimerCommand(AdminCommands& commands);
void AddRunCommand(AdminCommands& commands);
void AddScriptCommand(AdminCommands& commands);

inline constexpr const char* kSnapshotHelp =
    R"(A number, a name, or a time such as "2026-03-01 14:05" or "10m ago")";
inline Parameter IdParameter() {
  return {"serial", "The whole ID, as SERIAL:GENERATION; in a dry run, also a character's name"};
}
inline Parameter DryRunParameter() { return {"--dry-run", "Only say what it would do"}; }
inline Parameter DefaultDryRunParameter() {
  return {"--dry-run", "Only say what it would do, which is the default", "", {"--apply"}};
}
inline Parameter Repeatable(Parameter parameter) {
  parameter.help += "; may be repeated";
  parameter.is_repeatable = true;
  return parameter;
}
inline Parameter ApplyParameter() {
  return {"--apply", "Do it; without this, only show what would be done"};
}

// One request that is being carried out, with the means to do that. It is the game thread's. A
// command that goes on later takes a copy along.
class AdminCall : public AdminRequest {
 public:
  AdminCall(HostCore& its_host, const AdminCommand& declared, AdminRequest request,
            Respond its_respond);

  void Start() const;

  // Runs `step` as one transaction, and responds with the cause if it throws.
  void Run(const std::function<void()>& step) const;

  // The same, once the open transaction has committed and the game has had a turn.
  void RunLater(const std::function<void()>& step) const;

  // Runs `work` on a worker's thread, and then what it returns on the game thread. If it throws,
  // responds with the cause.
  void RunOffTheGameThread(BackgroundWorker::Job work) const;

  // Has the worker let go of something large, and give memory back to the system if the process now
  // takes much more than `resident_bytes`.
  void FreeOffTheGameThread(std::shared_ptr<const void> large, std::size_t resident_bytes) const;

  // Responds with `output` once the change that has just been made is on disk.
  void RespondWhenSaved(const std::string& output) const;

  // Takes a snapshot, and then goes on. If that fails, responds with `failure` and the cause.
  void SaveThen(const SnapshotRequest& request, const std::string& failure,
                const Database::SnapshotCallback& go_on, const std::string& output = "") const;

  // For an act. It asks after each transaction whether to save before it goes on. Otherwise it
  // would outrun the disk, and each commit that players wait for would be larger than the last.
  [[nodiscard]] bool IsSaveOfActDue() const;
  void SaveActThen(const std::function<void(SnapshotNumber)>& go_on) const;

  // Takes a snapshot, for a command that reads the world from its files. A dry run must not write
  // to a stopped world, which is all there already.
  void WithWorldOnDisk(const std::string& failure,
                       const std::function<void(SnapshotNumber)>& go_on) const;

  // For a command that is carried out as a run of transactions. Throws if another is, since an act
  // is known by being the newest. Until the copy that it returns has answered, no other begins.
  // `on_failure` may add to that answer.
  [[nodiscard]] AdminCall AsOnlyAct(std::function<std::string()> on_failure) const;

  // Has the client draw a bar. It is sent only a few times a second.
  void TellProgress(std::uint64_t done, std::uint64_t total) const;

  [[nodiscard]] bool IsDryRun() const { return declared_.IsDryRun(*this); }

  // Runs `change`, and in a dry run undoes it.
  std::string RunOrTry(const std::function<std::string()>& change) const;

  // Runs `change`, and refuses it if it has made a conflict among the accounts.
  void RefuseNewConflicts(const std::function<void()>& change) const;

  World& RequireWorld() const;  // NOLINT(modernize-use-nodiscard)

  HostCore& host;  // For the commands on the host itself. The others need only what follows.
  Database& world;
  const HostOptions& options;
  const HostMode& mode;
  Players& players;
  const std::string directory;
  const Respond respond;

 private:
  const AdminCommand& declared_;
  mutable std::chrono::steady_clock::time_point next_progress_;
  mutable int transactions_since_save_ = 0;
};

}  // namespace shardkeep::detail
