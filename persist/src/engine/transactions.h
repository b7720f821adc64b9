// A Database's open transactions, innermost last, and their undo. It tells the books, the indexes,
// the ledger and the callbacks of each step, in the right order. The game thread's alone.
//
// Edit() finds its way here whenever an entity's mark is not the table's: see edit_mark.h. Each
// change then goes past the write barrier, into the books, and into the undo log. All of that is
// done between two cuts, so the snapshot thread sees only that some objects are dirty, and an undo
// needs no further barrier. The ledger hears of a transaction only when it is final.
//
// An *operation* is a transaction that the library opens around a call which runs hooks, so that
// the call is whole. One that is outermost is *loose*: it leaves the books and the indexes open, as
// the changes around it do, and so commits with no check. A transaction that one of its hooks
// runs is an *island*: to its author it is the outermost, so its totals are checked by themselves.
#pragma once

#include "engine/action_times.h"
#include "engine/books.h"
#include "engine/callbacks.h"
#include "engine/costly_objects.h"
#include "engine/key_indexes.h"
#include "engine/ledger_recorder.h"
#include "engine/load_changes.h"
#include "engine/save_check.h"
#include "engine/undo_log.h"

namespace shardkeep::detail {

inline std::string_view NameOf(const TransactionInfo& info) {
  return info.action.empty() ? "(unnamed transaction)" : info.action;
}

const Books& BooksOf(Database& database);

class Transactions {
 public:
  Transactions(Database& database, EntityTable& table, OwnRecords& records, Books& books,
               KeyIndexes& indexes, LedgerRecorder& ledger, Callbacks& callbacks)
      : table_(table),
        books_(books),
        indexes_(indexes),
        ledger_(ledger),
        callbacks_(callbacks),
        save_check_(table, records),
        log_(database, table, records) {}

  // --- Changes, inside a transaction or not ---

  void RefuseDuringUndo() const {
    if (table_.edit_mark == kMarkOfNoEntity) [[unlikely]]
      RefuseChange();
  }
  // If only the entity's location is to change, `location` is that member.
  void BeforeFirstChange(Entity& entity, Point3D* location = nullptr);
  void NoteCreated(Entity& entity);   // Once it is in its slot.
  void NoteDetached(Entity& entity);  // Once it is out of it.
  void NoteStartedSaving(Entity& entity) {
    if (IsOpen()) log_.NoteStartedSaving(entity);
  }

  // --- The stack ---

  void Begin(const TransactionInfo& info, TransactionRules rules);
  void Commit();
  void Undo();

  // For a dry run: throws what a commit of all that is open would, or else returns what that would
  // do to the totals. Nothing ends.
  const std::vector<Books::Movement>& RehearseCommit();

  [[nodiscard]] bool IsOpen() const { return !levels_.empty(); }

  // With an entry for each that has only moved, too. Throws if one of those cannot be copied.
  const UndoLog& Log() {
    log_.CopyAllMoved();
    return log_;
  }

  // Whether a transaction is open or an Editor is alive.
  [[nodiscard]] bool IsInMidChange() const { return IsOpen() || table_.newest_editor != nullptr; }

  // For what needs the world between two changes. `what` begins the error: "a tick cannot end".
  void RefuseIfOpen(std::string_view what) const;

  // Before a cut, and before detached objects are freed. Throws if an undo has failed.
  void Settle();

  // Once an undo has failed, no transaction begins and no snapshot is cut.
  [[nodiscard]] bool HasFailedToUndo() const { return !failure_to_undo_.empty(); }
  void RefuseIfUndoHasFailed() const;

  // The objects that the latest undo put back, for a log: "Wand 0x40000001:1, Bag 0x40000002:1".
  [[nodiscard]] const std::string& LastUndone() const { return last_undone_; }

  // --- Conserved totals ---

  void Conserve(std::string_view name, const TypeInfo& type, Books::Amount amount,
                ConserveOptions options);
  [[nodiscard]] std::vector<ConservedTotal> Totals() const;

  // At a cut. The first after a load tells the ledger what the totals have lost since they were
  // saved, such as what unsaved objects held.
  void EnterRestart();

  // --- The ledger ---

  void NoteForLedger() {
    if (IsOpen()) levels_.back().is_noted = true;
  }
  void NoteStep(const Entity& mover) {
    if (IsOpen() && levels_.front().info.actor.Id() == mover.Id()) levels_.back().has_step = true;
  }
  void ForgetSecrets() {
    if (IsOpen()) levels_.front().forgets_secrets = true;
  }
  void NoteReverted(std::vector<EntryId> entries);
  void NoteAct(EntryId act);

  // --- Indexes ---

  void AddIndex(std::shared_ptr<KeyIndex> index);
  [[nodiscard]] const KeyIndexes& Indexes() const { return indexes_; }
  void BeforeIndexQuery();
  std::vector<std::string> DescribeDuplicateKeys() {
    BeforeIndexQuery();
    return indexes_.DescribeDuplicates();
  }

  LoadChanges* load_changes = nullptr;  // Set while the AfterLoad hooks run.
  CostlyObjects costly;
  ActionTimes* times = nullptr;  // While it is set, each outermost one but an operation is timed.

 private:
  struct Level {
    // It is built in its place, since copying a struct that has just been built stalls.
    Level(const TransactionInfo& its_info, TransactionRules its_rules, const Transactions& owner)
        : info(its_info),
          rules(its_rules),
          log(owner.log_.End()),
          books(owner.books_.Now()),
          callbacks(owner.callbacks_.End()) {}

    TransactionInfo info;
    TransactionRules rules;
    UndoLog::Position log;
    Books::Position books;
    Callbacks::Position callbacks;
    bool is_noted = false;  // For the ledger.
    bool has_step = false;  // The outermost one's actor has moved.
    bool forgets_secrets = false;
  };

  [[nodiscard]] bool IsLoose() const { return IsOpen() && levels_.front().rules.is_operation; }
  [[noreturn]] static void RefuseChange();
  void CopyForUndo(Entity& entity, std::uint32_t mark_afterwards, const Sketch& copy);
  void Push(const TransactionInfo& info, TransactionRules rules);
  void Pop();
  void NoteTime(const TransactionInfo& info, const TransactionRules& rules);
  void WatchLiveEditors();
  void RequireSavable();
  void AuditOutermost();
  void CheckOutermost();
  void CheckIsland();
  bool AskLedger(const TransactionInfo& info);
  void MakeFinal(const TransactionInfo& info);
  void RunAfterUndo(const std::vector<Entity*>& entities);

  EntityTable& table_;
  Books& books_;
  KeyIndexes& indexes_;
  LedgerRecorder& ledger_;
  Callbacks& callbacks_;
  SaveCheck save_check_;
  UndoLog log_;
  LedgerRecorder::Claims claims_;  // The outermost transaction's.
  std::size_t depth_of_revert_ = 0;
  bool is_for_ledger_ = false;  // As the latest CheckOutermost found.
  std::vector<Level> levels_;
  std::optional<std::chrono::steady_clock::time_point> began_at_;  // If it is timed.
  bool began_unchanged_ = false;  // The outermost transaction found nothing to be saved.
  std::size_t depth_of_island_ = 0;
  Books::AmountsById before_island_;  // Of what it has touched; empty for what it has made.
  std::string failure_to_undo_;
  std::string last_undone_;
};

}  // namespace shardkeep::detail
