#include "engine/undo_log.h"

#include <cstring>

#include "base/at_scope_exit.h"
#include "base/invariant.h"

namespace shardkeep::detail {

void UndoLog::NoteChange(Entity& entity, std::uint32_t mark, ByteSpan record, Copy copy) {
  Access::State<GenericWriter>(records_).mode = copy == Copy::kMayBorrow ? &borrowing_ : nullptr;
  try {
    if (record.empty()) {
      WriteEntity(records_, entity);
    } else {
      Out(records_).Raw(record);
    }
  } catch (...) {
    Out(records_).KeepFirst(size_);
    borrowing_.loan = nullptr;
    RethrowNaming(entity, "keep a copy, for an undo, of");
  }
  const std::size_t end = Out(records_).Size();
  entries_.push_back({&entity, mark, static_cast<std::uint32_t>(size_),
                      static_cast<std::uint32_t>(end - size_), Kind::kChanged});
  size_ = end;
  if (borrowing_.loan == nullptr) return;
  entries_.back().has_loan = true;
  loans_.push_back(std::move(borrowing_.loan));
}

void UndoLog::CutBackTo(Position position) {
  entries_.resize(position.entries);
  loans_.resize(position.loans);
  size_ = position.bytes;
  Out(records_).KeepFirst(size_);
}

// A record is dropped if the outer transaction has an older one, so that a loop of inner
// transactions takes no more memory than its objects do.
void UndoLog::MergeSince(Position start, std::uint32_t outer_mark) {
  std::byte* const bytes = Out(records_).Memory()->bytes.get();
  Position kept = start;
  std::size_t next_loan = start.loans;
  for (Entry entry : std::span(entries_).subspan(start.entries)) {
    std::uint32_t& mark = Access::State(*entry.entity).edit_mark;
    if (entry.IsFirstOfItsObject()) mark = outer_mark | (mark & kFiled);
    std::shared_ptr<void> loan = entry.has_loan ? std::move(loans_[next_loan++]) : nullptr;
    if (entry.kind == Kind::kChanged && entry.mark == outer_mark) continue;
    if (entry.has_loan) loans_[kept.loans++] = std::move(loan);
    if (entry.size > 0) std::memmove(bytes + kept.bytes, bytes + entry.offset, entry.size);
    entry.offset = static_cast<std::uint32_t>(kept.bytes);
    kept.bytes += entry.size;
    entries_[kept.entries++] = entry;
  }
  CutBackTo(kept);
}

void UndoLog::Commit(std::uint32_t awaited) {
  SHARDKEEP_CHECK(loans_.empty(), "the records that the ledger reads are whole");
  for (const Entry& entry : entries_) {
    if (entry.IsFirstOfItsObject())
      Access::State(*entry.entity).edit_mark = (entry.mark & ~kAwaited) | awaited;
  }
  DiscardDetachedAndClear();
}

void UndoLog::CommitAsLooseChanges() {
  for (const Entry& entry : entries_) {
    std::uint32_t& mark = Access::State(*entry.entity).edit_mark;
    if (entry.IsFirstOfItsObject()) mark = table_.Epoch() | (mark & kFiled);
  }
  DiscardDetachedAndClear();
}

void UndoLog::DiscardDetachedAndClear() {
  constexpr std::size_t kMostBytesKept = std::size_t{1} << 20U;
  for (const Entry& entry : entries_) {
    if (entry.kind == Kind::kDetached) table_.Discard(*entry.entity);
  }
  if (size_ > kMostBytesKept) [[unlikely]] {  // One bulk change must not hold its memory for good.
    *Out(records_).Memory() = {};
    entries_ = std::vector<Entry>();
  }
  CutBackTo({});
}

std::vector<Entity*> UndoLog::ChangedSince(Position start) const {
  std::vector<Entity*> changed;
  for (const Entry& entry : std::span(entries_).subspan(start.entries)) {
    if (entry.kind == Kind::kChanged) changed.push_back(entry.entity);
  }
  return changed;
}

// Indexes let go of every object before any is changed, and get them back once all are, so no hook
// sees a mixture of the two states.
void UndoLog::UndoSince(Position start) {
  const AtScopeExit forget([&] { CutBackTo(start); });
  const std::span<const Entry> entries = std::span(entries_).subspan(start.entries);
  for (const Entry& entry : entries) {
    if (entry.IsFirstOfItsObject()) Access::State(*entry.entity).edit_mark = entry.mark;
  }
  for (const Entry& entry : entries) {
    if (entry.IsFirstOfItsObject() && table_.Holds(*entry.entity))
      database_.OnDetaching(*entry.entity);
  }
  RestoreSlots(entries);
  std::size_t next_loan = start.loans;
  for (const Entry& entry : entries) {
    if (entry.kind == Kind::kChanged)
      RestoreFields(entry, entry.has_loan ? loans_[next_loan++] : nullptr);
  }
  for (const Entry& entry : entries) {
    if (entry.kind == Kind::kChanged && table_.Holds(*entry.entity))
      database_.OnAttached(*entry.entity);
  }
}

// Newest first, since one slot may have had several objects.
void UndoLog::RestoreSlots(std::span<const Entry> entries) {
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (entry->kind == Kind::kDetached) table_.Reattach(*entry->entity, entry->saving);
    if (entry->kind == Kind::kStartedSaving) table_.SetSaving(*entry->entity, Saving::kUnsaved);
    if (entry->kind == Kind::kCreated) table_.Detach(*entry->entity);
  }
  for (const Entry& entry : entries) {
    if (entry.kind == Kind::kCreated) table_.Discard(*entry.entity);
  }
}

bool UndoLog::StillWrites(const Entry& entry, ByteSpan record) {
  OwningWriter now(&table_.layouts);
  WriteMode mode{.borrows = entry.has_loan};
  Access::State<GenericWriter>(now).mode = &mode;
  try {
    WriteEntity(now, *entry.entity);
  } catch (...) {
    return false;  // The transaction has left it in a state that cannot be saved.
  }
  return AsText(Out(now).Bytes()) == AsText(record);
}

void UndoLog::RestoreFields(const Entry& entry, std::shared_ptr<void> loan) {
  Entity& entity = *entry.entity;
  try {
    if (entry.size == 0) throw Error("its Serialize threw before the change, so there is no copy");
    const ByteSpan record = Out(records_).Bytes().subspan(entry.offset, entry.size);
    // Reading rebuilds its containers, which code outside the transaction may be in the middle of.
    // A refused move changes only the library's layers, so a game's are read last, if at all.
    const TypeInfo& type = TypeOf(entity);
    for (std::size_t layers = 1; layers <= type.depth; ++layers) {
      if (StillWrites(entry, record)) return;
      reader_.ReadOver(type, type.from_entity(&entity), record, {.loan = loan, .layers = layers});
    }
    if (StillWrites(entry, record)) return;
    reader_.ReadOver(type, type.from_entity(&entity), record, {.loan = std::move(loan)});
  } catch (...) {
    RethrowNaming(entity, "undo the change to");
  }
}

}  // namespace shardkeep::detail
