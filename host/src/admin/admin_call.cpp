#include "admin/admin_call.h"

#include "base/concat.h"
#include "base/os/mapping.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "engine/dry_run.h"
#include "engine/ledger_notes.h"
#include "host/host_core.h"

namespace shardkeep::detail {

AdminCall::AdminCall(HostCore& its_host, const AdminCommand& declared, AdminRequest request,
                     Respond its_respond)
    : AdminRequest(std::move(request)),
      host(its_host),
      world(host.world),
      options(host.options),
      mode(host.mode),
      players(host.players),
      directory(host.config.data),
      respond(std::move(its_respond)),
      declared_(declared) {}

void AdminCall::Start() const {
  Run([&] {
    const std::uint64_t changes = world.ChangeCount();
    const AdminOutput output = declared_.run(*this);
    if (!output) return;
    const bool saves_first = host.config.confirm != Confirmation::kNone ||
                             host.confirmer.IsFailing(Confirmation::kNone) ||
                             (declared_.traits & AdminCommand::kSavedFirst) != 0;
    if (saves_first && world.ChangeCount() != changes) return RespondWhenSaved(*output);
    world.AfterCommit([reply = respond, text = *output] { reply({0, text}); });
  });
}

void AdminCall::Run(const std::function<void()>& step) const {
  if (host.IsStopping()) return respond({1, "", "the server is stopping"});
  int status = 1;
  const Action action{.name = "admin " + Printable(words.empty() ? command : words.front()),
                      .kind = Action::Kind::kAdmin,
                      .staff = &staff,
                      .may_change_totals = (declared_.traits & AdminCommand::kKeepsTotals) == 0};
  const std::optional<ActionFailure> failure = host.actions.Run(action, [&] {
    try {
      step();
    } catch (const UsageError&) {
      status = 2;
      throw;
    }
  });
  if (failure) respond({status, "", failure->refusal});
}

void AdminCall::RunLater(const std::function<void()>& step) const {
  world.AfterCommit([*this, step] { host.mailbox->Post([*this, step] { Run(step); }); });
}

void AdminCall::RunOffTheGameThread(BackgroundWorker::Job work) const {
  host.admin_worker.Submit([reply = respond, work = std::move(work)]() -> Mailbox::Task {
    try {
      return work();
    } catch (const std::exception& error) {
      const int status = dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
      return [reply, status, cause = std::string(error.what())] { reply({status, "", cause}); };
    }
  });
}

void AdminCall::FreeOffTheGameThread(std::shared_ptr<const void> large,
                                     std::size_t resident_bytes) const {
  RunOffTheGameThread([large = std::move(large), resident_bytes]() mutable {
    large.reset();  // The job itself is destroyed under a lock that the game thread takes.
    GiveBackHeapGrownSince(resident_bytes);
    return [] {};
  });
}

void AdminCall::RespondWhenSaved(const std::string& output) const {
  world.AfterCommit([*this, output] {
    host.Save({}, [*this, output](const SnapshotResult& result) {
      if (host.replication.IsReplaced())
        return respond(
            {1, output, "that will not last: another server has taken this one's place"});
      if (result.Saved()) return respond({0, output});
      respond({1, output, "that is done, but not saved yet: " + result.error});
    });
    world.WhenDurable([](SnapshotNumber) {});  // So that it need not wait for a tick.
  });
}

void AdminCall::SaveThen(const SnapshotRequest& request, const std::string& failure,
                         const Database::SnapshotCallback& go_on, const std::string& output) const {
  host.Save(request, [reply = respond, failure, go_on, output](const SnapshotResult& result) {
    result.Saved() ? go_on(result) : reply({1, output, failure + result.error});
  });
}

bool AdminCall::IsSaveOfActDue() const {
  constexpr int kMostUnsaved = 8;
  return IsLedgerBehind(world) || (!mode.offline && ++transactions_since_save_ >= kMostUnsaved);
}

void AdminCall::SaveActThen(const std::function<void(SnapshotNumber)>& go_on) const {
  transactions_since_save_ = 0;
  SaveThen({}, "the world cannot be saved: ", [go_on](const SnapshotResult& result) {
    go_on(result.number);
  });
  world.WhenDurable([](SnapshotNumber) {});  // So that it need not wait for a tick.
}

void AdminCall::WithWorldOnDisk(const std::string& failure,
                                const std::function<void(SnapshotNumber)>& go_on) const {
  if (mode.offline && IsDryRun()) return go_on(world.Status().durable);
  SaveThen({}, failure, [go_on](const SnapshotResult& result) { go_on(result.number); });
}

AdminCall AdminCall::AsOnlyAct(std::function<std::string()> on_failure) const {
  if (std::exchange(host.is_in_act, true))
    throw Error("another update, or the revert of one, is under way; try again once it has ended");
  const auto end_act = [&its_host = host, reply = respond,
                        on_failure = std::move(on_failure)](AdminReply given) {
    if (!given.is_progress) {
      its_host.is_in_act = false;
      ++its_host.acts_ended;
    }
    if (given.status != 0) given.error += on_failure();
    reply(given);
  };
  return {host, declared_, *this, end_act};
}

void AdminCall::TellProgress(std::uint64_t done, std::uint64_t total) const {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_progress_) return;
  next_progress_ = now + std::chrono::milliseconds(200);
  respond({.is_progress = true, .done = done, .total = total});
}

std::string AdminCall::RunOrTry(const std::function<std::string()>& change) const {
  return IsDryRun() ? TryAndUndo(world, change) : change();
}

void AdminCall::RefuseNewConflicts(const std::function<void()>& change) const {
  const std::set<std::string> before = players.Conflicts();
  change();
  for (const std::string& conflict : players.Conflicts()) {
    if (!before.contains(conflict)) throw LateRefusal{conflict + "\n  Nothing was changed."};
  }
}

World& AdminCall::RequireWorld() const { return host.RequireWorld("admin " + command); }

}  // namespace shardkeep::detail
