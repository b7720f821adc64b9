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
constexpr std::string_view kRestart = "(restart)";

std::string ListBriefly(const std::vector<Entity*>& entities) {
  constexpr std::size_t kMostShown = 4;
  std::vector<std::string> titles;
  for (const Entity* entity : std::span(entities).first(std::min(entities.size(), kMostShown)))
    titles.push_back(Concat(Printable(entity->TypeName()), " ", entity->Id()));
  if (entities.size() > kMostShown)
    titles.push_back(Concat("and ", entities.size() - kMostShown, " more"));
  return Join(titles, ", ");
}

}  // namespace

Transactions& TransactionsOf(Database& database) { return Access::State(database)->transactions; }
const Books& BooksOf(Database& database) { return Access::State(database)->books; }
void BeginTransaction(Transactions& all, const TransactionInfo& info, TransactionRules rules) {
  all.Begin(info, rules);
}
void CommitTransaction(Transactions& all) { all.Commit(); }
void UndoTransaction(Transactions& all) { all.Undo(); }

void SetLedgerTerms(Database& database, const LedgerTerms& terms) {
  Access::State(database)->ledger.terms = &terms;
}
void NoteForLedger(Database& database) { TransactionsOf(database).NoteForLedger(); }
void NoteStep(Database& database, const Entity& mover) { TransactionsOf(database).NoteStep(mover); }
void ForgetSecretsOfDeleted(Database& database) { TransactionsOf(database).ForgetSecrets(); }
bool IsLedgerBehind(Database& database) { return Access::State(database)->ledger.IsBehind(); }
void MintAmountsOf(const Entity& entity) {
  Access::State(entity.GetDatabase())->books.DeclareAmountsOf(entity, Books::Direction::kMinted);
}
void BurnAmountsOf(const Entity& entity) {
  Access::State(entity.GetDatabase())->books.DeclareAmountsOf(entity, Books::Direction::kBurned);
}
void NoteReverted(Database& database, std::vector<EntryId> entries) {
  TransactionsOf(database).NoteReverted(std::move(entries));
}

void NoteAct(Database& database, EntryId act) { TransactionsOf(database).NoteAct(act); }

void ReferenceTable::FirstChange(Entity& entity) const {
  TransactionsOf(*database).BeforeFirstChange(entity);
}

void Transactions::RefuseChange() {
  throw Error(
      "OnAttached or OnDetaching changes the world during an undo, or the ledger's filter does");
}

void Transactions::BeforeFirstChange(Entity& entity, Point3D* location) {
  RefuseDuringUndo();
  std::uint32_t& mark = Access::State(entity).edit_mark;
  indexes_.Note(entity);
  if ((mark & kFiled) != 0) {
    mark &= ~kFiled;
    if (mark == table_.edit_mark) return;
  }
  if (HasOnlyMoved(mark)) {
    if (location == nullptr) costly.NoteCopy(entity, log_.CopyMoved(entity));
    return;
  }
  std::uint32_t mark_afterwards = mark;
  Sketch copy;
  const Books::Position books_before = books_.Now();
  if (!IsInTransaction(mark)) {
    if (load_changes != nullptr) [[unlikely]]
      load_changes->BeforeChange(entity);
    const std::uint32_t awaited = table_.StillAwaited(mark);
    const bool has_account = mark == table_.Epoch();  // Closing the books would have marked it.
    if (!has_account) books_.Open(entity, false);
    copy = table_.MarkDirty(entity);
    mark_afterwards = has_account && IsLoose() ? mark : mark | kWatched | awaited;
    if (awaited != 0 && levels_.empty()) ledger_.NoteSighting(entity);
  }
  if (levels_.empty()) return;
  const bool needs_copy = location == nullptr || levels_.size() > 1 || IsLoose() ||
                          (mark_afterwards & kAwaited) != 0 || !log_.HasRoomForMove();
  if (!needs_copy) return log_.NoteMove(entity, mark_afterwards, *location);
  try {
    if (depth_of_island_ != 0) [[unlikely]]
      before_island_.try_emplace(entity.Id(), books_.AmountsOf(entity));
    CopyForUndo(entity, mark_afterwards, copy);
  } catch (...) {
    books_.StrikeOutSince(books_before);
    mark = mark_afterwards;
    throw;
  }
  mark = table_.edit_mark;
}

// A transaction may not change what it could not put back. But an object that cannot be saved must
// stay open to being deleted outside one.
inline void Transactions::CopyForUndo(Entity& entity, std::uint32_t mark_afterwards,
                                      const Sketch& copy) {
  try {
    costly.NoteCopy(entity, log_.NoteChange(entity, mark_afterwards, copy));
  } catch (const Error&) {
    if (!IsLoose() || !levels_.front().rules.is_deletion) throw;
    log_.NoteChangeWithNoCopy(entity, mark_afterwards);
  }
}

void Transactions::NoteCreated(Entity& entity) {
  SHARDKEEP_CHECK(table_.edit_mark != kMarkOfNoEntity, "no hook creates an object during an undo");
  if (load_changes != nullptr) [[unlikely]]
    load_changes->NoteCreated(entity);
  books_.Open(entity, true);
  indexes_.Note(entity);
  if (levels_.empty()) return;
  if (depth_of_island_ != 0) before_island_.try_emplace(entity.Id());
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

inline void Transactions::Push(const TransactionInfo& info, TransactionRules rules) {
  levels_.emplace_back(info, rules, *this);
  table_.edit_mark = MarkOfDepth(levels_.size());
}

inline void Transactions::Pop() {
  if (levels_.size() == depth_of_island_) [[unlikely]] {
    depth_of_island_ = 0;
    before_island_.clear();
  }
  levels_.pop_back();
  table_.edit_mark = levels_.empty() ? table_.Epoch() : MarkOfDepth(levels_.size());
}

// After each Pop that may have ended the outermost transaction.
inline void Transactions::NoteTime(const TransactionInfo& info, const TransactionRules& rules) {
  if (!began_at_ || IsOpen()) return;
  if (times != nullptr)
    times->Add(NameOf(info), std::chrono::steady_clock::now() - *began_at_, rules.is_callback);
  began_at_.reset();
}

void Transactions::RefuseIfUndoHasFailed() const {
  if (HasFailedToUndo()) [[unlikely]]
    throw Error(failure_to_undo_);
}

void Transactions::Settle() {
  SHARDKEEP_CHECK(levels_.empty(), "no snapshot holds part of a transaction");
  RefuseIfUndoHasFailed();
  if (!books_.IsClosed()) {
    books_.Audit(kNoTransaction, Books::Difference::kIsPastRefusing);
    books_.Close(kNoTransaction);
    ledger_.RecordFlows(kNoTransaction, books_);
  }
  indexes_.Settle();
}

void Transactions::Begin(const TransactionInfo& info, TransactionRules rules) {
  RefuseDuringUndo();
  if (levels_.empty() && !rules.is_operation) {
    Settle();
    if (times != nullptr) began_at_ = std::chrono::steady_clock::now();
  }
  if (levels_.empty()) began_unchanged_ = !table_.HasChanged();
  log_.CopyAllMoved();
  Push(info, rules);
  // A hook reaches objects through Edit(), and not through its caller's Editors.
  if (rules.is_operation) return;
  if (IsLoose() && depth_of_island_ == 0) depth_of_island_ = levels_.size();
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

void Transactions::NoteAct(EntryId act) {
  SHARDKEEP_CHECK(levels_.size() == 1 && levels_.front().rules.staff != nullptr,
                  "an act is made of whole admin commands");
  claims_.act = act;
  NoteForLedger();
}

inline void Transactions::RequireSavable() {
  RefuseIfUndoHasFailed();  // The body may have caught what an inner transaction threw.
  const std::span<const UndoLog::Entry> entries = log_.Entries();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i + kPrefetchAhead < entries.size()) Prefetch(entries[i + kPrefetchAhead].entity);
    const UndoLog::Entry& entry = entries[i];
    if (entry.IsFirstOfItsObject() && (!log_.HasComingsOrGoings() || table_.Holds(*entry.entity)))
      save_check_.Require(*entry.entity);
  }
}

inline void Transactions::AuditOutermost() {
  const Level& outermost = levels_.front();
  books_.Audit(NameOf(outermost.info), outermost.rules.may_change_totals
                                           ? Books::Difference::kIsDeclared
                                           : Books::Difference::kIsRefused);
}

const std::vector<Books::Movement>& Transactions::RehearseCommit() {
  SHARDKEEP_CHECK(IsOpen() && !IsLoose(), "only a transaction can commit");
  RequireSavable();
  indexes_.Check(NameOf(levels_.front().info));
  AuditOutermost();
  return books_.Movements();
}

// Closing the books comes last, since it cannot be undone.
void Transactions::CheckOutermost() {
  const Level& outermost = levels_.front();
  RequireSavable();
  indexes_.Commit(NameOf(outermost.info));
  AuditOutermost();
  claims_.staff = outermost.rules.staff;
  claims_.is_noted = outermost.is_noted;
  claims_.is_by_actor = outermost.info.actor.IsSet() && !outermost.rules.is_timer;
  claims_.has_step = outermost.has_step;
  claims_.forgets_secrets = outermost.forgets_secrets;
  is_for_ledger_ = AskLedger(outermost.info);
  if (is_for_ledger_) log_.CopyAllMoved();
  books_.Close(NameOf(outermost.info));
}

void Transactions::CheckIsland() {
  const Level& island = levels_.back();
  try {
    for (const auto& [id, amounts] : before_island_) {
      if (const Entity* const entity = table_.Resolve(id)) save_check_.Require(*entity);
    }
    books_.AuditPart(NameOf(island.info), before_island_, island.books);
  } catch (...) {
    Undo();
    throw;
  }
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
  claims_.act = 0;
  log_.Commit(is_for_ledger_ ? kAwaited : 0);
  ledger_.StopAwaitingCompared();
  WatchLiveEditors();
}

void Transactions::Commit() {
  if (levels_.size() > 1) {
    if (levels_.size() == depth_of_island_) CheckIsland();
    const UndoLog::Position start = levels_.back().log;
    const bool is_noted = levels_.back().is_noted;
    const bool has_step = levels_.back().has_step;
    Pop();
    if (has_step) levels_.back().has_step = true;
    if (is_noted) NoteForLedger();
    depth_of_revert_ = std::min(depth_of_revert_, levels_.size());
    log_.MergeSince(start, table_.edit_mark);
    return;
  }
  const TransactionInfo info = levels_.back().info;
  if (IsLoose()) {
    Pop();
    ledger_.PassOver(log_);
    log_.CommitAsLooseChanges();
  } else {
    try {
      CheckOutermost();
    } catch (...) {
      Undo();
      throw;
    }
    const TransactionRules rules = levels_.back().rules;
    Pop();
    MakeFinal(info);
    NoteTime(info, rules);
  }
  callbacks_.Release(info);
}

void Transactions::Undo() {
  const Level level = levels_.back();
  log_.ListMoved();
  const std::vector<Entity*> changed = log_.ChangedSince(level.log);
  log_.ForEachSince(level.log, [&](const Entity& entity) { indexes_.Note(entity); });
  callbacks_.DropSince(level.callbacks);
  books_.StrikeOutSince(level.books);
  if (depth_of_revert_ >= levels_.size()) claims_.reverts.clear();
  if (levels_.size() == 1) claims_.act = 0;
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
  NoteTime(level.info, level.rules);
  RefuseIfUndoHasFailed();
  if (levels_.empty() && began_unchanged_) table_.NoteAllUndone();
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

void Transactions::RefuseIfOpen(std::string_view what) const {
  if (!IsOpen()) return;
  throw Error(Concat(what, " inside the transaction ", Printable(NameOf(levels_.front().info)),
                     "\n  Use WhenDurable, or call it after that transaction has ended."));
}

void Transactions::Conserve(std::string_view name, const TypeInfo& type, Books::Amount amount,
                            ConserveOptions options) {
  if (IsOpen()) throw Error("Conserve cannot be called inside a transaction; call it at start-up");
  Settle();
  std::exception_ptr refusal;
  try {
    books_.Add(name, type, std::move(amount), options);
  } catch (...) {
    refusal = std::current_exception();
  }
  WatchLiveEditors();  // Settling has closed their accounts.
  if (refusal != nullptr) std::rethrow_exception(refusal);
}

std::vector<ConservedTotal> Transactions::Totals() const {
  return IsOpen() && !IsLoose() ? books_.Totals() : books_.TotalsIfClosed(kNoTransaction);
}

void Transactions::EnterRestart() {
  if (!books_.AwaitsRestart()) return;
  books_.EnterRestart(kRestart);
  ledger_.RecordFlows(kRestart, books_);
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
  indexes_.RefileNoted(IsOpen() && !IsLoose() ? KeyIndexes::Failure::kPassing
                                              : KeyIndexes::Failure::kLasting);
  WatchLiveEditors();  // Their objects are noted again, for the next query.
}

}  // namespace shardkeep::detail
