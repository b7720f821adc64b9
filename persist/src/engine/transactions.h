// A Database's open transactions, innermost last. The game thread's alone.
//
// Edit() finds its way here whenever an entity's mark is not the table's: see edit_mark.h. Each
// change then goes past the write barrier, into the books, and into the undo log. All of that is
// done between two cuts, so the snapshot thread sees only that some objects are dirty, and an undo
// needs no further barrier. The ledger hears of a transaction only when it is final.
#pragma once

#include "engine/books.h"
#include "engine/key_indexes.h"
#include "engine/ledger_recorder.h"
#include "engine/undo_log.h"

namespace shardkeep::detail {

class Transactions {
 public:
  using DurableCallback = std::function<void(SnapshotNumber)>;

  Transactions(Database& database, EntityTable& table)
      : database_(database),
        table_(table),
        books_(table),
        indexes_(table),
        log_(database, table),
        ledger_(table) {}

  // --- Changes, inside a transaction or not ---

  void RefuseDuringUndo() const;
  void BeforeFirstChange(Entity& entity);
  void NoteCreated(Entity& entity);   // Once it is in its slot.
  void NoteDetached(Entity& entity);  // Once it is out of it.
  void NoteStartedSaving(Entity& entity) {
    if (IsOpen()) log_.NoteStartedSaving(entity);
  }

  // --- The stack ---

  void Begin(const TransactionInfo& info, TransactionRules rules);
  void Commit();
  void Undo();
  [[nodiscard]] bool IsOpen() const { return !levels_.empty(); }

  // Whether a transaction is open or an Editor is alive.
  [[nodiscard]] bool IsInMidChange() const { return IsOpen() || table_.newest_editor != nullptr; }

  // Runs `work` with no transaction open. Any that are must allow being split: they commit what
  // they have done so far, and go on afterwards.
  void RunOutside(const std::function<void()>& work);
  [[nodiscard]] std::uint64_t SplitCount() const { return splits_; }

  // Whether the innermost transaction has been, and so may be again.
  [[nodiscard]] bool HasBeenSplit() const { return levels_.back().was_split; }

  // Before a cut, and before detached objects are freed. Throws if an undo has failed.
  void Settle();

  // Once an undo has failed, no transaction begins and no snapshot is cut.
  [[nodiscard]] bool HasFailedToUndo() const { return !failure_to_undo_.empty(); }

  // The objects that the latest undo put back, for a log: "Wand 0x40000001, Bag 0x40000002".
  [[nodiscard]] const std::string& LastUndone() const { return last_undone_; }

  // --- Callbacks ---

  void AfterCommit(std::function<void()> callback);
  void WhenDurable(DurableCallback callback);

  // Those whose transactions have committed, in order.
  std::vector<DurableCallback> TakeDurableCallbacks() {
    return std::exchange(committed_durable_, {});
  }

  // If set, it is called when there come to be some. It must not touch the world.
  std::function<void()> on_commit_wanted;

  // Runs one callback as a transaction. If it throws, the cause goes to `on_callback_failure`, or
  // else into `failure` unless that has one.
  void RunCallback(const TransactionInfo& info, const std::function<void()>& callback,
                   std::string& failure);
  std::function<void(const std::string& cause)> on_callback_failure;

  // --- Conserved totals ---

  void Conserve(std::string_view name, const TypeInfo& type, Books::Amount amount);
  void DeclareAmountsOf(const Entity& entity, Books::Direction direction) {
    books_.DeclareAmountsOf(entity, direction);
  }
  void Declare(std::string_view name, Books::Direction direction, std::int64_t amount) {
    books_.Declare(name, direction, amount);
  }
  [[nodiscard]] std::vector<ConservedTotal> Totals() const;

  [[nodiscard]] const Books& Accounts() const { return books_; }

  // --- The ledger ---

  LedgerRecorder& Ledger() { return ledger_; }
  void NoteForLedger() {
    if (IsOpen()) levels_.back().is_noted = true;
  }
  void NoteReverted(std::vector<EntryId> entries);

  // As UndoLog's, for an entity that is being edited.
  void Overwrite(Entity& entity, ByteSpan record, const NewIds* new_ids) {
    log_.Overwrite(entity, record, new_ids);
  }

  // --- Indexes ---

  void AddIndex(std::shared_ptr<KeyIndex> index);
  void BeforeIndexQuery();
  std::vector<std::string> DescribeDuplicateKeys() {
    BeforeIndexQuery();
    return indexes_.DescribeDuplicates();
  }

  // When every object has been loaded, and before any is changed.
  void AfterLoad(ReadPlans plans);

 private:
  struct Level {
    TransactionInfo info;
    TransactionRules rules;
    UndoLog::Position log;
    Books::Position books;
    std::size_t after_commit;
    std::size_t when_durable;
    bool was_split = false;
    bool is_noted = false;  // For the ledger.
  };

  void Push(const TransactionInfo& info, TransactionRules rules);
  void Pop();
  void WatchLiveEditors();
  void CheckOutermost();
  bool AskLedger(const TransactionInfo& info);
  void MakeFinal(const TransactionInfo& info);
  void RunAfterCommit(const TransactionInfo& info);
  void RunAfterUndo(const std::vector<Entity*>& entities);
  void RefuseIfUndoHasFailed() const;

  Database& database_;
  EntityTable& table_;
  Books books_;
  KeyIndexes indexes_;
  UndoLog log_;
  LedgerRecorder ledger_;
  LedgerRecorder::Claims claims_;  // The outermost transaction's.
  std::size_t depth_of_revert_ = 0;
  bool is_for_ledger_ = false;  // As the latest CheckOutermost found.
  std::vector<Level> levels_;
  std::vector<std::function<void()>> after_commit_;
  std::vector<DurableCallback> when_durable_;
  std::vector<DurableCallback> committed_durable_;
  std::uint64_t splits_ = 0;
  std::string failure_to_undo_;
  std::string last_undone_;
};

}  // namespace shardkeep::detail
