#include "engine/undo_log.h"

#include <cstring>

#include "base/at_scope_exit.h"
#include "base/invariant.h"

namespace shardkeep::detail {

std::size_t UndoLog::NoteChange(Entity& entity, std::uint32_t mark, const Sketch& copy) {
  const std::size_t first_loan = loans_.size();
  try {
    if (copy.bytes.empty()) {
      AppendSketch(entity, records_, loans_);
    } else {
      Out(records_).Raw(copy.bytes);
      loans_.insert(loans_.end(), copy.loans.begin(), copy.loans.end());
    }
  } catch (...) {
    Out(records_).KeepFirst(size_);
    RethrowNaming(entity, "keep a copy, for an undo, of");
  }
  const std::size_t end = Out(records_).Size();
  entries_.emplace_back(&entity, mark, static_cast<std::uint32_t>(size_),
                        static_cast<std::uint32_t>(end - size_), Kind::kChanged, Saving::kSaved,
                        static_cast<std::uint8_t>(loans_.size() - first_loan));
  return end - std::exchange(size_, end);
}

void UndoLog::NoteMove(Entity& entity, std::uint32_t mark, Point3D& location) {
  moves_.emplace_back(&entity, &location, location, mark);
  Access::State(entity).edit_mark = kOnlyMoved | static_cast<std::uint32_t>(moves_.size() - 1);
}

// The entity has passed the barrier, so no other thread sees it go back for a moment.
std::size_t UndoLog::CopyMoved(Entity& entity) {
  std::uint32_t& mark = Access::State(entity).edit_mark;
  const std::uint32_t number = EpochOf(mark);
  SHARDKEEP_CHECK(HasOnlyMoved(mark) && number < moves_.size() && moves_[number].entity == &entity,
                  "the mark of an object that has only moved leads to its move");
  const Move move = moves_[number];
  const AtScopeExit move_again(
      [&, after = std::exchange(*move.location, move.before)] { *move.location = after; });
  const std::size_t size = NoteChange(entity, move.mark, {});

  moves_[number] = moves_.back();
  moves_.pop_back();
  if (number < moves_.size()) {
    std::uint32_t& of_last = Access::State(*moves_[number].entity).edit_mark;
    of_last = (of_last & ~kLastEpoch) | number;
  }
  mark = MarkOfDepth(1) | (mark & kFiled);
  return size;
}

void UndoLog::ListMoved() {
  for (std::uint32_t number = 0; number < moves_.size(); ++number)
    entries_.push_back({moves_[number].entity, moves_[number].mark, number, 0, Kind::kMoved});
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
    const std::span<Loan> loans = std::span(loans_).subspan(next_loan, entry.loans);
    next_loan += entry.loans;
    if (entry.kind == Kind::kChanged && entry.mark == outer_mark) continue;
    for (Loan& loan : loans) std::swap(loans_[kept.loans++], loan);
    if (entry.size > 0) std::memmove(bytes + kept.bytes, bytes + entry.offset, entry.size);
    entry.offset = static_cast<std::uint32_t>(kept.bytes);
    kept.bytes += entry.size;
    entries_[kept.entries++] = entry;
  }
  CutBackTo(kept);
}

void UndoLog::Commit(std::uint32_t awaited) {
  SHARDKEEP_CHECK(awaited == 0 || moves_.empty(), "the ledger gets a copy of all that has changed");
  for (const Move& move : moves_) Access::State(*move.entity).edit_mark = move.mark;
  moves_.clear();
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
  if (std::exchange(comings_and_goings_, 0) > 0) {
    for (const Entry& entry : entries_) {
      if (entry.kind == Kind::kDetached) table_.Discard(*entry.entity);
    }
  }
  if (size_ > kMostBytesKept) [[unlikely]] {  // One bulk change must not hold its memory for good.
    *Out(records_).Memory() = {};
    entries_ = std::vector<Entry>();
  }
  entries_.clear();
  loans_.clear();
  size_ = 0;
  Out(records_).Clear();
}

std::vector<Entity*> UndoLog::ChangedSince(Position start) const {
  std::vector<Entity*> changed;
  for (const Entry& entry : std::span(entries_).subspan(start.entries)) {
    if (entry.IsChange()) changed.push_back(entry.entity);
  }
  return changed;
}

// Indexes let go of every object before any is changed, and get them back once all are, so no hook
// sees a mixture of the two states.
void UndoLog::UndoSince(Position start) {
  const AtScopeExit forget([&] {
    CutBackTo(start);
    moves_.clear();
  });
  const std::span<const Entry> entries = std::span(entries_).subspan(start.entries);
  for (const Entry& entry : entries) {
    if (entry.IsFirstOfItsObject()) Access::State(*entry.entity).edit_mark = entry.mark;
    if (!entry.IsChange()) --comings_and_goings_;
  }
  for (const Entry& entry : entries) {
    if (entry.IsFirstOfItsObject() && table_.Holds(*entry.entity))
      database_.OnDetaching(*entry.entity);
  }
  RestoreSlots(entries);
  std::size_t next_loan = start.loans;
  for (const Entry& entry : entries) {
    if (entry.kind == Kind::kMoved) *moves_[entry.offset].location = moves_[entry.offset].before;
    if (entry.kind != Kind::kChanged) continue;
    RestoreFields(*entry.entity, {Records().subspan(entry.offset, entry.size),
                                  Loans().subspan(next_loan, entry.loans)});
    next_loan += entry.loans;
  }
  for (const Entry& entry : entries) {
    if (entry.IsChange() && table_.Holds(*entry.entity)) database_.OnAttached(*entry.entity);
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

void UndoLog::RestoreFields(Entity& entity, const Sketch& copy) {
  Sketcher sketcher(table_.layouts);
  Lender lender{copy, {}};
  const auto is_as_copied = [&] {
    lender.replaced = {};
    try {
      const Sketch now = sketcher.Of(entity);
      lender.replaced = now.loans;
      return now.IsCopyOf(copy);
    } catch (...) {
      return false;  // The transaction has left it in a state that cannot be saved.
    }
  };
  try {
    if (copy.bytes.empty())
      throw Error("its Serialize threw before the change, so there is no copy");

    // Reading rebuilds its containers, which code outside the transaction may be in the middle of.
    // A refused move changes only the library's layers, so a game's are read last, if at all.
    const TypeInfo& type = TypeOf(entity);
    void* const object = type.from_entity(&entity);
    for (std::size_t layers = 1; layers <= type.depth; ++layers) {
      if (is_as_copied()) return;
      reader_.ReadOver(type, object, copy.bytes, {.lender = &lender, .layers = layers});
    }
    if (!is_as_copied()) reader_.ReadOver(type, object, copy.bytes, {.lender = &lender});
  } catch (...) {
    RethrowNaming(entity, "undo the change to");
  }
}

}  // namespace shardkeep::detail
