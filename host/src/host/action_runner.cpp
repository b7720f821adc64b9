#include "host/action_runner.h"

#include <shardkeep/host/replies.h>

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/words.h"
#include "engine/transactions.h"
#include "world/title.h"

namespace shardkeep::detail {
namespace {

// A bug can fail every command of every player. No one action may use up the log for the others.
constexpr std::chrono::seconds kLogPeriod{10};
constexpr int kMostLinesPerAction = 3;
constexpr int kMostLinesPerPeriod = 20;

bool IsRefusal() {
  try {
    throw;
  } catch (const CommandError&) {
    return true;
  } catch (...) {
    return false;
  }
}

// "buy, by ann as Player 0x00000004" or "timer decay of Corpse 0x40000012"
std::string Describe(const Action& action) {
  const std::string actor = action.actor ? TitleOf(*action.actor) : ToString(action.actor);
  if (action.player.empty())
    return action.actor.IsSet() ? Concat(action.name, " of ", actor) : action.name;
  return Concat(action.name, ", by ", action.player, action.actor.IsSet() ? " as " + actor : "");
}

}  // namespace

ActionRunner::ActionRunner(Database& world, const Log& log) : world_(world), log_(log) {
  TransactionsOf(world).times = &times_;
  CallbacksOf(world).on_failure = [this](const std::string& cause) {
    ++undone_;
    if (MayLog("a callback")) log_.Failure(cause);
  };
}

ActionRunner::~ActionRunner() {
  CallbacksOf(world_).on_failure = nullptr;
  TransactionsOf(world_).times = nullptr;
}

// The transactions that it runs are timed under their own names.
void ActionRunner::RunWithoutUndo(const Action& action, const std::function<void()>& body) {
  const Clock::time_point start = Clock::now();
  const std::chrono::nanoseconds timed_before = times_.Total();
  body();
  times_.Add(action.name, Clock::now() - start - (times_.Total() - timed_before));
}

std::optional<ActionFailure> ActionRunner::Run(const Action& action,
                                               const std::function<void()>& body) {
  const std::uint64_t changes = world_.ChangeCount();
  try {
    if (action.kind == Action::Kind::kWithoutUndo) {
      RunWithoutUndo(action, body);
    } else {
      const TransactionRules rules{.may_change_totals = action.may_change_totals,
                                   .staff = action.staff};
      Transact(world_, {action.name, action.actor}, rules, body);
    }
    return std::nullopt;
  } catch (const DoFirst& first) {
    first.work();
    return Run(action, body);
  } catch (const LateRefusal& refusal) {
    return ActionFailure{refusal.text, refusal.text};
  } catch (const CannotConfirm&) {
    ++undone_;
    return ActionFailure{.cause = "", .refusal = "", .is_for_want_of_saving = true};
  } catch (...) {
    if (TransactionsOf(world_).HasFailedToUndo()) throw;
    return HandleFailure(action, world_.ChangeCount() != changes);
  }
}

ActionFailure ActionRunner::HandleFailure(const Action& action, bool has_changed) {
  const std::string cause = CurrentExceptionText();
  if (has_changed && action.kind == Action::Kind::kWithoutUndo)
    throw Error(Concat(action.name, " threw after changing the world: ", cause));
  const bool is_refusal = IsRefusal() || action.kind == Action::Kind::kAdmin;
  if (is_refusal && !has_changed) return {cause, cause};

  ++undone_;
  if (MayLog(action.name)) {
    const std::string& objects = TransactionsOf(world_).LastUndone();
    std::string line = Concat(
        has_changed ? "undid " : "failed with nothing changed: ", Describe(action), ": ", cause);
    if (has_changed && !objects.empty()) line += "\nIt had touched " + objects;
    if (action.kind == Action::Kind::kTimer)
      line += "\nThe timer is held. To retry or drop it: admin timers";
    if (is_refusal) {
      log_.Info(line);
    } else {
      log_.Failure(line);
    }
  }
  return {cause, is_refusal ? cause : "that failed; the server's log says why"};
}

bool ActionRunner::MayLog(const std::string& action) {
  Housekeep();
  if (lines_ == 0) period_ends_ = Clock::now() + kLogPeriod;
  if (lines_ == kMostLinesPerPeriod || lines_by_action_[action] == kMostLinesPerAction) {
    ++left_out_;
    return false;
  }
  ++lines_;
  ++lines_by_action_[action];
  return true;
}

void ActionRunner::Housekeep() {
  if (lines_ == 0 || Clock::now() < period_ends_) return;
  if (left_out_ > 0)
    log_.Warning(Concat(left_out_, " more actions were undone in ", kLogPeriod.count(),
                        " seconds, and are not logged one by one"));
  lines_by_action_.clear();
  lines_ = 0;
  left_out_ = 0;
}

}  // namespace shardkeep::detail
