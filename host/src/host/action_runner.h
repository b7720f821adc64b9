#pragma once

#include <shardkeep/persist/database.h>

#include "engine/action_times.h"
#include "ledger/entry.h"
#include "log.h"

namespace shardkeep::detail {

// One run of game code: a command, a timer's firing, a system, a login hook or an admin command.
struct Action {
  enum class Kind : std::uint8_t {
    kOrdinary,
    kTimer,        // If it fails, its timer is held.
    kAdmin,        // Any failure's cause is given as its refusal.
    kWithoutUndo,  // It is no transaction.
  };

  std::string name;  // As its transaction has it: "buy", "timer decay", "admin set".
  Ref<Entity> actor{};
  std::string_view player{};  // The account's name, if it is a player's.
  Kind kind = Kind::kOrdinary;
  const StaffMember* staff = nullptr;
  bool may_change_totals = false;
};

struct ActionFailure {
  std::string cause;
  std::string refusal;  // What whoever asked for it may be told.
  bool is_for_want_of_saving = false;
};

// Undoes a change that could not be confirmed. That is no bug, so it never stops the server.
struct CannotConfirm {};

// Undoes an action that the server itself refuses, which is no bug either.
struct LateRefusal {
  std::string text;
};

// Undoes an action that must not go on until `work` has been done, outside its transaction. The
// action then runs again from its start, and must not ask for the same work again.
struct DoFirst {
  std::function<void()> work;
};

// Runs actions as transactions, and logs and counts those that fail. The game thread's.
class ActionRunner {
 public:
  ActionRunner(Database& world, const Log& log);
  ActionRunner(const ActionRunner&) = delete;
  ActionRunner& operator=(const ActionRunner&) = delete;
  ~ActionRunner();

  // Throws only to stop the server: when a change was not undone.
  std::optional<ActionFailure> Run(const Action& action, const std::function<void()>& body);

  // For the exception being handled, of an action that has been undone.
  ActionFailure HandleFailure(const Action& action, bool has_changed);

  // A few times a second. Says how many failures were left out of the log.
  void Housekeep();

  // Those that had a bug, or were refused after a change.
  [[nodiscard]] std::uint64_t UndoneCount() const { return undone_; }

  // Of these actions, and of every other transaction.
  [[nodiscard]] const ActionTimes& Times() const { return times_; }

 private:
  using Clock = std::chrono::steady_clock;

  void RunWithoutUndo(const Action& action, const std::function<void()>& body);
  [[nodiscard]] bool MayLog(const std::string& action);

  Database& world_;
  const Log& log_;
  std::uint64_t undone_ = 0;
  ActionTimes times_;

  // In the current period of the log.
  Clock::time_point period_ends_;
  std::map<std::string, int> lines_by_action_;
  int lines_ = 0;
  std::uint64_t left_out_ = 0;
};

}  // namespace shardkeep::detail
