#include "engine/transactions.h"

#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/current_exception.h"
#include "base/invariant.h"
#include "base/words.h"
#include "engine/database_parts.h"
#include "engine/layer_hooks.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kNoTransaction = "(no transaction)";

std::string_view NameOf(const TransactionInfo& info) {
  return info.action.empty() ? "(unnamed transaction)" : info.action;
}

std::string ListBriefly(const std::vector<Entity*>& entities) {
  constexpr std::size_t kMostShown = 4;
  std::vector<std::string> titles;
  for (const Entity* entity : std::span(entities).first(std::min(entities.size(), kMostShown)))
    titles.push_back(Concat(Printable(entity->TypeName()), " ", entity->Id().serial));
  if (entities.size() > kMostShown)
    titles.push_back(Concat("and ", entities.size() - kMostShown, " more"));
  return Join(titles, ", ");
}

}  // namespace

Transactions& TransactionsOf(Database& database) { return Access::State(database)->transactions; }
void BeginTransaction(Transactions& all, const TransactionInfo& info, TransactionRules rules) {
  all.Begin(info, rules);
}
void CommitTransaction(Transactions& all) { all.Commit(); }
void UndoTransaction(Transactions& all) { all.Undo(); }

void SetLedgerTerms(Database& database, const LedgerTerms& terms) {
  TransactionsOf(database).Ledger().terms = &terms;
}
void NoteForLedger(Database& database) { TransactionsOf(database).NoteForLedger(); }
void MintAmountsOf(const Entity& entity) {
  TransactionsOf(entity.GetDatabase()).DeclareAmountsOf(entity, Books::Direction::kMinted);
}
void BurnAmountsOf(const Entity& entity) {
  TransactionsOf(entity.GetDatabase()).DeclareAmountsOf(entity, Books::Direction::kBurned);
}
void NoteReverted(Database& database, std::vector<EntryId> entries) {
  TransactionsOf(database).NoteReverted(std::move(entries));
}

void ReferenceTable::FirstChange(Entity& entity) const {
  TransactionsOf(*database).BeforeFirstChange(entity);
}

void Transactions::RefuseDuringUndo() const {
  if (table_.edit_mark == kMarkOfNoEntity) [[unlikely]]
    throw Error(
        "OnAttached or OnDetaching changes the world during an undo, or the ledger's filter does");
}

void Transactions::BeforeFirstChange(Entity& entity) {
  RefuseDuringUndo();
  std::uint32_t& mark = Access::State(entity).edit_mark;
  indexes_.Note(entity);
  if ((mark & kFiled) != 0) {
    mark &= ~kFiled;
    if (mark == table_.edit_mark) return;
  }
  std::uint32_t mark_afterwards = mark;
  ByteSpan record;
  if (!IsInTransaction(mark)) {
    const std::uint32_t awaited = table_.StillAwaited(mark);
    books_.Open(entity, false);
    record = table_.MarkDirty(entity);
    mark_afterwards = mark | kWatched | awaited;
    if (awaited != 0 && levels_.empty()) ledger_.NoteSighting(entity);
  }
  if (levels_.empty()) return;
  log_.NoteChange(entity, mark_afterwards, record);
  mark = table_.edit_mark;
}

void Transactions::NoteCreated(Entity& entity) {
  SHARDKEEP_CHECK(table_.edit_mark != kMarkOfNoEntity, "no hook creates an object during an undo");
  books_.Open(entity, true);
  indexes_.Note(entity);
  if (levels_.empty()) return;
  log_.NoteCreated(entity, table_.Epoch() | kWatched);
  Access::State(entity).edit_mark = table_.edit_mark;
}

void Transactions::NoteDetached(Entity& entity) {
  indexes_.Note(entity);
  if (levels_.empty()) {
    table_.Discard(entity);
  } else {
    log_.NoteDetached(entity);
  }
}

// An Editor that is older than the table's mark can change its object with no further Edit().
void Transactions::WatchLiveEditors() {
  for (const LiveEditor* live = table_.newest_editor; live != nullptr; live = live->older) {
    if (Access::State(*live->entity).edit_mark != table_.edit_mark)
      BeforeFirstChange(*live->entity);
  }
}

void Transactions::Push(const TransactionInfo& info, TransactionRules rules) {
  levels_.push_back(
      {info, rules, log_.End(), books_.Now(), after_commit_.size(), when_durable_.size()});
  table_.edit_mark = MarkOfDepth(levels_.size());
}

void Transactions::Pop() {
  levels_.pop_back();
  table_.edit_mark = levels_.empty() ? table_.Epoch() : MarkOfDepth(levels_.size());
}

void Transactions::RefuseIfUndoHasFailed() const {
  if (HasFailedToUndo()) [[unlikely]]
    throw Error(failure_to_undo_);
}

void Transactions::Settle() {
  SHARDKEEP_CHECK(levels_.empty(), "no snapshot holds part of a transaction");
  RefuseIfUndoHasFailed();
  if (!books_.IsClosed()) {
    books_.Audit(kNoTransaction, Books::Difference::kIsDeclared);
    books_.Close(kNoTransaction);
    ledger_.RecordFlows(kNoTransaction, books_);
  }
  indexes_.Settle();
}

void Transactions::Begin(const TransactionInfo& info, TransactionRules rules) {
  RefuseDuringUndo();
  if (levels_.empty()) Settle();
  Push(info, rules);
  try {
    WatchLiveEditors();
  } catch (...) {
    Undo();
    throw;
  }
}

void Transactions::NoteReverted(std::vector<EntryId> entries) {
  SHARDKEEP_CHECK(IsOpen() && claims_.reverts.empty(), "a revert is one transaction");
  std::ranges::sort(entries);
  claims_.reverts = std::move(entries);
  depth_of_revert_ = levels_.size();
  NoteForLedger();
}

// Closing the books comes last, since it cannot be undone.
void Transactions::CheckOutermost() {
  RefuseIfUndoHasFailed();  // The body may have caught what an inner transaction threw.
  const Level& outermost = levels_.front();
  indexes_.Commit(NameOf(outermost.info));
  books_.Audit(NameOf(outermost.info), outermost.rules.may_change_totals
                                           ? Books::Difference::kIsDeclared
                                           : Books::Difference::kIsRefused);
  claims_.staff = outermost.rules.staff;
  claims_.is_noted = std::ranges::any_of(levels_, &Level::is_noted);
  is_for_ledger_ = AskLedger(outermost.info);
  books_.Close(NameOf(outermost.info));
}

// The game's filter runs after the checks, so it must change nothing.
bool Transactions::AskLedger(const TransactionInfo& info) {
  const AtScopeExit thaw(
      [this, mark = std::exchange(table_.edit_mark, kMarkOfNoEntity)] { table_.edit_mark = mark; });
  return ledger_.Takes(info, claims_, log_, books_);
}

// Once the books are closed, and every level is off the stack.
void Transactions::MakeFinal(const TransactionInfo& info) {
  if (is_for_ledger_) {
    ledger_.Record({NameOf(info), info.actor}, claims_, log_, books_);
  } else {
    ledger_.PassOver(log_);
  }
  claims_.reverts.clear();
  log_.Commit(is_for_ledger_ ? kAwaited : 0);
  for (DurableCallback& callback : when_durable_) committed_durable_.push_back(std::move(callback));
  if (!when_durable_.empty() && on_commit_wanted) on_commit_wanted();
  when_durable_.clear();
  WatchLiveEditors();
}

void Transactions::Commit() {
  if (levels_.size() > 1) {
    const UndoLog::Position start = levels_.back().log;
    const bool is_noted = levels_.back().is_noted;
    Pop();
    if (is_noted) NoteForLedger();
    depth_of_revert_ = std::min(depth_of_revert_, levels_.size());
    log_.MergeSince(start, table_.edit_mark);
    return;
  }
  try {
    CheckOutermost();
  } catch (...) {
    Undo();
    throw;
  }
  const TransactionInfo info = levels_.back().info;
  Pop();
  MakeFinal(info);
  if (!after_commit_.empty()) RunAfterCommit(info);
}

void Transactions::Undo() {
  const Level level = levels_.back();
  const std::vector<Entity*> changed = log_.ChangedSince(level.log);
  log_.ForEachSince(level.log, [&](const Entity& entity) { indexes_.Note(entity); });
  after_commit_.resize(level.after_commit);
  when_durable_.resize(level.when_durable);
  books_.StrikeOutSince(level.books);
  if (depth_of_revert_ >= levels_.size()) claims_.reverts.clear();
  table_.edit_mark = kMarkOfNoEntity;
  try {
    log_.UndoSince(level.log);
  } catch (...) {
    if (!HasFailedToUndo()) {
      failure_to_undo_ = Concat(Printable(NameOf(level.info)),
                                " failed, and could not be undone: ", CurrentExceptionText(),
                                "\n  The world may hold half a change, so it is saved no more. The "
                                "last snapshot stands.");
    }
  }
  Pop();
  RefuseIfUndoHasFailed();
  WatchLiveEditors();
  RunAfterUndo(changed);
  last_undone_ = ListBriefly(changed);
}

// One that throws does not keep the others from mending their caches.
void Transactions::RunAfterUndo(const std::vector<Entity*>& entities) {
  std::exception_ptr failure;
  for (const Entity* entity : entities) {
    if (entity->IsDormant() || !table_.Holds(*entity)) continue;
    try {
      detail::RunAfterUndo(*entity);
    } catch (...) {
      if (failure == nullptr) failure = std::current_exception();
    }
  }
  if (failure != nullptr) std::rethrow_exception(failure);
}

void Transactions::RunOutside(const std::function<void()>& work) {
  if (levels_.empty()) return work();
  for (const Level& level : levels_) {
    if (level.rules.may_be_split) continue;
    throw Error(Concat("a tick cannot end, nor a snapshot be taken, inside the transaction ",
                       Printable(NameOf(level.info)),
                       "\n  Use WhenDurable, or call it after Transact has returned."));
  }
  RefuseLiveEditors(table_);
  CheckOutermost();
  ++splits_;
  const std::vector<Level> suspended = std::exchange(levels_, {});
  // Inner levels first, so that each object gets the mark that the outermost one noted.
  for (std::size_t depth = suspended.size() - 1; depth > 0; --depth)
    log_.MergeSince(suspended[depth].log, MarkOfDepth(depth));
  table_.edit_mark = table_.Epoch();
  MakeFinal(suspended.front().info);
  const AtScopeExit resume([&] {
    try {
      Settle();
    } catch (...) {
      failure_to_undo_ = CurrentExceptionText();
    }
    for (const Level& level : suspended) {
      Push(level.info, level.rules);
      levels_.back().was_split = true;
    }
  });
  RunAfterCommit(suspended.front().info);
  work();
}

void Transactions::AfterCommit(std::function<void()> callback) {
  if (!callback) throw Error("AfterCommit was given an empty function");
  if (levels_.empty()) return callback();
  after_commit_.push_back(std::move(callback));
}

void Transactions::WhenDurable(DurableCallback callback) {
  if (!callback) throw Error("WhenDurable was given an empty function");
  if (levels_.empty()) {
    committed_durable_.push_back(std::move(callback));
    if (on_commit_wanted) on_commit_wanted();
  } else {
    when_durable_.push_back(std::move(callback));
  }
}

void Transactions::RunAfterCommit(const TransactionInfo& info) {
  std::string failure;
  for (const std::function<void()>& callback : std::exchange(after_commit_, {}))
    RunCallback(info, callback, failure);
  if (!failure.empty()) throw CallbackError(failure);
}

void Transactions::RunCallback(const TransactionInfo& info, const std::function<void()>& callback,
                               std::string& failure) {
  try {
    Transact(database_, info, {.may_be_split = true}, callback);
  } catch (...) {
    RefuseIfUndoHasFailed();
    std::string cause = Concat("a callback of ", Printable(NameOf(info)),
                               " failed, after that was committed: ", CurrentExceptionText());
    if (on_callback_failure) {
      on_callback_failure(cause);
    } else if (failure.empty()) {
      failure = std::move(cause);
    }
  }
}

void Transactions::Conserve(std::string_view name, const TypeInfo& type, Books::Amount amount) {
  if (IsOpen()) throw Error("Conserve cannot be called inside a transaction; call it at start-up");
  Settle();
  std::exception_ptr refusal;
  try {
    books_.Add(name, type, std::move(amount));
  } catch (...) {
    refusal = std::current_exception();
  }
  WatchLiveEditors();  // Settling has closed their accounts.
  if (refusal != nullptr) std::rethrow_exception(refusal);
}

std::vector<ConservedTotal> Transactions::Totals() const {
  return IsOpen() ? books_.Totals() : books_.TotalsIfClosed(kNoTransaction);
}

void Transactions::AddIndex(std::shared_ptr<KeyIndex> index) {
  if (IsOpen()) throw Error("an Index cannot be declared inside a transaction; do it at start-up");
  indexes_.Add(std::move(index));
  WatchLiveEditors();
}

void Transactions::BeforeIndexQuery() {
  if (table_.edit_mark == kMarkOfNoEntity)
    throw Error(
        "OnAttached or OnDetaching asks an Index during an undo, or the ledger's filter does");
  indexes_.RefileNoted();
  WatchLiveEditors();  // Their objects are noted again, for the next query.
}

void Transactions::AfterLoad(ReadPlans plans) {
  log_.Adopt(std::move(plans));
  books_.Recount();
  indexes_.Rebuild();
}

}  // namespace shardkeep::detail
