#include "engine/undo_log.h"

#include <cstring>

#include "base/at_scope_exit.h"
#include "base/invariant.h"
#include "object/read_object.h"

namespace shardkeep::detail {

// An object that cannot be saved must still be open to the edit that mends it. So a throw in its
// Serialize only means that this transaction cannot be undone.
void UndoLog::NoteChange(Entity& entity, std::uint32_t mark, ByteSpan record) {
  try {
    if (record.empty()) {
      WriteEntity(records_, entity);
    } else {
      Out(records_).Raw(record);
    }
  } catch (...) {
    Out(records_).KeepFirst(size_);
  }
  const std::size_t end = Out(records_).Size();
  entries_.push_back({&entity, mark, static_cast<std::uint32_t>(size_),
                      static_cast<std::uint32_t>(end - size_), Kind::kChanged});
  size_ = end;
}

void UndoLog::CutBackTo(Position position) {
  entries_.resize(position.entries);
  size_ = position.bytes;
  Out(records_).KeepFirst(size_);
}

// A record is dropped if the outer transaction has an older one, so that a loop of inner
// transactions takes no more memory than its objects do.
void UndoLog::MergeSince(Position start, std::uint32_t outer_mark) {
  std::byte* const bytes = Out(records_).Memory()->bytes.get();
  Position kept = start;
  for (Entry entry : std::span(entries_).subspan(start.entries)) {
    std::uint32_t& mark = Access::State(*entry.entity).edit_mark;
    if (entry.IsFirstOfItsObject()) mark = outer_mark | (mark & kFiled);
    if (entry.kind == Kind::kChanged && entry.mark == outer_mark) continue;
    if (entry.size > 0) std::memmove(bytes + kept.bytes, bytes + entry.offset, entry.size);
    entry.offset = static_cast<std::uint32_t>(kept.bytes);
    kept.bytes += entry.size;
    entries_[kept.entries++] = entry;
  }
  CutBackTo(kept);
}

void UndoLog::Commit(std::uint32_t awaited) {
  constexpr std::size_t kMostBytesKept = std::size_t{1} << 20U;
  for (const Entry& entry : entries_) {
    if (entry.kind == Kind::kDetached) table_.Discard(*entry.entity);
    if (entry.IsFirstOfItsObject())
      Access::State(*entry.entity).edit_mark = (entry.mark & ~kAwaited) | awaited;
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
  for (const Entry& entry : entries) {
    if (entry.kind == Kind::kChanged) RestoreFields(entry);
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

bool UndoLog::StillWrites(const Entity& entity, ByteSpan record) {
  OwningWriter now(&table_.layouts);
  try {
    WriteEntity(now, entity);
  } catch (...) {
    return false;  // The transaction has left it in a state that cannot be saved.
  }
  return AsText(Out(now).Bytes()) == AsText(record);
}

void UndoLog::Overwrite(Entity& entity, ByteSpan record, const NewIds* new_ids) {
  if (!plans_) plans_.emplace(Layouts(), database_.Types(), Services(), false);
  plans_->Append(table_.layouts.From(plans_->Stored().size()));
  GenericReader r;
  ReaderState& state = Access::State(r);
  state.in = Decoder(record);
  state.plans = &*plans_;
  state.table = &table_;
  state.new_ids = new_ids;
  state.overwrites = true;
  const ReadPlan& plan = plans_->Next(state.in);
  const TypeInfo& type = TypeOf(entity);
  SHARDKEEP_CHECK(plan.type == nullptr || plan.type == type.lineage[type.depth],
                  "a record is read over an object of its own class");
  // A dormant object's unknown layers never change, so it keeps those that it has.
  ReadLayers(r, plan, type.from_entity(&entity));
  state.in.ExpectEnd();
}

void UndoLog::RestoreFields(const Entry& entry) {
  Entity& entity = *entry.entity;
  try {
    if (entry.size == 0) throw Error("its Serialize threw before the change, so there is no copy");
    const ByteSpan record = Out(records_).Bytes().subspan(entry.offset, entry.size);
    // Reading rebuilds its containers, which code outside the transaction may be in the middle of.
    if (!StillWrites(entity, record)) Overwrite(entity, record, nullptr);
  } catch (...) {
    RethrowNaming(entity, "undo the change to");
  }
}

}  // namespace shardkeep::detail
