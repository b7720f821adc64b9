#include "engine/ledger_recorder.h"

#include <set>

#include "base/concat.h"
#include "base/prefetch.h"

namespace shardkeep::detail {
namespace {

// A page is begun with room for this much, so that noting a usual transaction never allocates.
constexpr std::size_t kPageBytes = std::size_t{192} << 10U;
constexpr std::size_t kPageTouches = 4096;

constexpr std::size_t kBytesThatWantACut = std::size_t{32} << 20U;

constexpr std::size_t kBytesThatHoldChangesBack = std::size_t{64} << 20U;

// While saving fails, this is all the memory that the ledger gets.
constexpr std::size_t kMostBytesWaiting = std::size_t{256} << 20U;

template <class List>
std::uint32_t EndOf(const List& list) {
  return static_cast<std::uint32_t>(list.size());
}

// Returns where they start.
std::uint32_t CopyInto(LedgerPage& page, ByteSpan bytes) {
  const auto offset = static_cast<std::uint32_t>(page.bytes.Size());
  page.bytes.Raw(bytes);
  return offset;
}

// Calls `visit(entry, sketch)` for each.
template <class Visit>
void ForEachCopyIn(const UndoLog& log, const Visit& visit) {
  std::span<const Loan> loans = log.Loans();
  for (const UndoLog::Entry& entry : log.Entries()) {
    visit(entry, Sketch{log.Records().subspan(entry.offset, entry.size), loans.first(entry.loans)});
    loans = loans.subspan(entry.loans);
  }
}

// The snapshot thread was the last to read a page, so each new line of it would be a miss.
void PrefetchRoomIn(const LedgerPage& page) {
  PrefetchToWrite(std::to_address(page.bytes.Bytes().end()), 4);
  PrefetchToWrite(std::to_address(page.transactions.end()), 2);
  PrefetchToWrite(std::to_address(page.touches.end()), 2);
  PrefetchToWrite(std::to_address(page.shifts.end()), 1);
  PrefetchToWrite(std::to_address(page.flows.end()), 1);
}

}  // namespace

void LedgerPage::Clear() {
  transactions.clear();
  touches.clear();
  shifts.clear();
  flows.clear();
  rarities.clear();
  loans.clear();
  bytes.Clear();
}

std::size_t LedgerPage::Size() const {
  constexpr std::size_t kBytesThatALoanHolds = 1024;  // One path through its tree.
  return bytes.Size() + touches.size() * sizeof(Touch) + transactions.size() * sizeof(Transaction) +
         loans.size() * kBytesThatALoanHolds;
}

// Field by field, here and in EndTransaction: copying a struct that has just been built stalls.
void LedgerPage::AddTouch(ObjectId id, Touch::Kind kind, const Sketch& sketch) {
  Touch& touch = touches.emplace_back();
  touch.id = id;
  touch.offset = CopyInto(*this, sketch.bytes);
  touch.size = EndOf(sketch.bytes);
  touch.first_loan = EndOf(loans);
  touch.loans = static_cast<std::uint8_t>(sketch.loans.size());
  touch.kind = kind;
  for (const Loan& loan : sketch.loans) loans.push_back(loan);
}

void LedgerRecorder::Start(LedgerPosition position, const Surroundings& surroundings) {
  is_started_ = true;
  position_ = std::move(position);
  surroundings_ = &surroundings;
}

LedgerPage& LedgerRecorder::PageWithRoom() {
  if (pages_.empty() || pages_.back()->Size() >= kPageBytes) [[unlikely]]
    StartPage();
  return *pages_.back();
}

void LedgerRecorder::StartPage() {
  if (!pages_.empty()) full_pages_size_ += pages_.back()->Size();
  if (spare_pages_.empty()) {
    LedgerPage& page = *pages_.emplace_back(std::make_unique<LedgerPage>());
    page.bytes.Room(kPageBytes);
    page.touches.reserve(kPageTouches);
    page.transactions.reserve(kPageTouches / 4);
  } else {
    pages_.push_back(std::move(spare_pages_.back()));
    spare_pages_.pop_back();
  }
  while (full_pages_size_ > kMostBytesWaiting && IsDiskFailing()) DropOldestPage();
}

// No later transaction needs anything of an earlier one, so the rest still make whole entries.
void LedgerRecorder::DropOldestPage() {
  full_pages_size_ -= pages_.front()->Size();
  lost_ += std::max<std::size_t>(pages_.front()->transactions.size(), 1);
  pages_.erase(pages_.begin());
}

bool LedgerRecorder::Takes(const TransactionInfo& info, const Claims& claims, const UndoLog& log,
                           const Books& books) const {
  const bool moves_amounts = !books.Movements().empty();
  if (!is_started_ || (log.Count() == 0 && !claims.is_noted && !moves_amounts)) return false;
  if (claims.staff != nullptr || !claims.reverts.empty()) return true;
  const bool is_step = claims.has_step && log.Count() == 1;
  const bool by_default = (claims.is_by_actor && !is_step) || claims.is_noted ||
                          log.HasComingsOrGoings() || moves_amounts;
  return filter ? filter(info, by_default) : by_default;
}

inline void LedgerRecorder::NoteChanged(const UndoLog::Entry& entry, const Sketch& before,
                                        LedgerPage& page) {
  if (!before.loans.empty()) [[unlikely]]
    return NoteCompared(entry, before, page);
  page.AddTouch(entry.entity->Id(), LedgerPage::Touch::Kind::kChanged, before);
}

void LedgerRecorder::NoteCompared(const UndoLog::Entry& entry, const Sketch& before,
                                  LedgerPage& page) {
  using Kind = LedgerPage::Touch::Kind;
  const ObjectId id = entry.entity->Id();
  try {
    packed_.Clear();
    comparer_.Abridge(before, sketcher_.Of(*entry.entity)).Pack(packed_);
    sketcher_.Forget();
  } catch (...) {
    return page.AddTouch(id, Kind::kChanged, before);  // The sweep deals with what cannot be saved.
  }
  if ((entry.mark & kAwaited) != 0) page.AddTouch(id, Kind::kSighting, before);
  page.AddTouch(id, Kind::kCompared, {packed_.Bytes()});
  compared_.push_back(entry.entity);
}

void LedgerRecorder::StopAwaitingCompared() {
  for (Entity* const entity : compared_) Access::State(*entity).edit_mark &= ~kAwaited;
  compared_.clear();
}

void LedgerRecorder::NoteTouches(const UndoLog& log, LedgerPage& page) {
  using Kind = LedgerPage::Touch::Kind;
  if (!log.HasComingsOrGoings()) {
    return ForEachCopyIn(log, [&](const UndoLog::Entry& entry, const Sketch& sketch) {
      if (table_.SavingAt(entry.entity->Id().serial) == Saving::kSaved)
        NoteChanged(entry, sketch, page);
    });
  }

  std::set<const Entity*> newly_saved;
  for (const UndoLog::Entry& entry : log.Entries()) {
    if (entry.kind == UndoLog::Kind::kStartedSaving) newly_saved.insert(entry.entity);
  }
  ForEachCopyIn(log, [&](const UndoLog::Entry& entry, const Sketch& sketch) {
    const ObjectId id = entry.entity->Id();
    if (!entry.IsFirstOfItsObject() || table_.SavingAt(id.serial) == Saving::kUnsaved) return;
    const bool was_there =
        entry.kind == UndoLog::Kind::kChanged && !newly_saved.contains(entry.entity);
    const bool is_there = table_.Holds(*entry.entity);
    if (was_there && is_there) {
      NoteChanged(entry, sketch, page);
    } else if (was_there) {
      page.AddTouch(id, Kind::kRemoved, sketch);
    } else if (is_there) {
      page.AddTouch(id, Kind::kAdded, {});
    }
  });
}

void LedgerRecorder::Record(const TransactionInfo& info, const Claims& claims, const UndoLog& log,
                            const Books& books) {
  const std::optional<Place> place = OnePlaceOf(info, log);
  LedgerPage& page = PageWithRoom();
  NoteTouches(log, page);

  if (claims.staff != nullptr || !claims.reverts.empty()) [[unlikely]] {
    page.rarities.push_back({claims.staff != nullptr ? std::optional(*claims.staff) : std::nullopt,
                             claims.reverts, AllPlacesOf(log), claims.act});
  }
  page.shifts.insert(page.shifts.end(), books.Shifts().begin(), books.Shifts().end());
  EndTransaction(info, books, page);
  LedgerPage::Transaction& noted = page.transactions.back();
  noted.place = place;
  noted.is_kept_if_empty = !claims.reverts.empty() || (claims.staff != nullptr && claims.is_noted);
  noted.is_partial = table_.HasHadUnsaved() && MovesUnsavedAmounts(log, books);
  noted.forgets_secrets = claims.forgets_secrets;
  PrefetchRoomIn(page);
}

// Following links costs the game thread, so a player's transaction has only this place, and those
// that the scribe finds for objects on the ground.
std::optional<Place> LedgerRecorder::OnePlaceOf(const TransactionInfo& info,
                                                const UndoLog& log) const {
  if (terms == nullptr) return std::nullopt;
  if (const Entity* const actor = info.actor.Get()) {
    if (const std::optional<Place> place = terms->place_of(*actor)) return place;
  }
  for (const UndoLog::Entry& entry : log.Entries()) {
    if (!table_.Holds(*entry.entity)) continue;
    if (const std::optional<Place> place = terms->place_of(*entry.entity)) return place;
  }
  return std::nullopt;
}

std::vector<Place> LedgerRecorder::AllPlacesOf(const UndoLog& log) const {
  std::vector<Place> places;
  for (const UndoLog::Entry& entry : log.Entries()) {
    if (terms == nullptr || !entry.IsFirstOfItsObject() || !table_.Holds(*entry.entity)) continue;
    const std::optional<Place> place = terms->place_of(*entry.entity);
    if (place && (places.empty() || places.back() != *place)) places.push_back(*place);
  }
  return places;
}

// Taking such a transaction back in the saved objects alone would change a total.
bool LedgerRecorder::MovesUnsavedAmounts(const UndoLog& log, const Books& books) const {
  std::set<ObjectId> shifted;
  for (const Books::Shift& shift : books.Shifts()) shifted.insert(shift.id);
  return std::ranges::any_of(log.Entries(), [&](const UndoLog::Entry& entry) {
    const ObjectId id = entry.entity->Id();
    if (entry.kind == UndoLog::Kind::kStartedSaving) return books.Counts(*entry.entity);
    return table_.SavingAt(id.serial) == Saving::kUnsaved && shifted.contains(id);
  });
}

void LedgerRecorder::EndTransaction(const TransactionInfo& info, const Books& books,
                                    LedgerPage& page) {
  page.flows.insert(page.flows.end(), books.Movements().begin(), books.Movements().end());
  LedgerPage::Transaction& noted = page.transactions.emplace_back();
  noted.time = surroundings_->Now();
  noted.actor = info.actor.Id();
  noted.action_offset = CopyInto(page, AsBytes(info.action));
  noted.action_size = EndOf(info.action);
  noted.touches_end = EndOf(page.touches);
  noted.shifts_end = EndOf(page.shifts);
  noted.flows_end = EndOf(page.flows);
  noted.rarities_end = EndOf(page.rarities);
}

void LedgerRecorder::RecordFlows(std::string_view action, const Books& books) {
  const auto changes_total = [](const Books::Movement& flow) {
    return flow.minted != 0 || flow.burned != 0;
  };
  if (!is_started_ || std::ranges::none_of(books.Movements(), changes_total)) return;
  LedgerPage& page = PageWithRoom();
  EndTransaction({.action = action}, books, page);
  page.transactions.back().is_partial = true;
}

void LedgerRecorder::PassOver(const UndoLog& log) {
  const auto is_awaited = [](const UndoLog::Entry& entry) {
    return (entry.mark & kAwaited) != 0 && entry.kind == UndoLog::Kind::kChanged;
  };
  if (!is_started_ || std::ranges::none_of(log.Entries(), is_awaited)) return;
  ForEachCopyIn(log, [&](const UndoLog::Entry& entry, const Sketch& sketch) {
    if (is_awaited(entry))
      PageWithRoom().AddTouch(entry.entity->Id(), LedgerPage::Touch::Kind::kSighting, sketch);
  });
}

void LedgerRecorder::NoteSighting(const Entity& entity) {
  if (!is_started_) return;
  Sketch sketch;
  try {
    sketch = sketcher_.Of(entity);
  } catch (...) {
    sketch = {};  // It must still be open to the edit that mends it.
  }
  PageWithRoom().AddTouch(entity.Id(), LedgerPage::Touch::Kind::kSighting, sketch);
}

bool LedgerRecorder::WantsCut() const { return full_pages_size_ >= kBytesThatWantACut; }

bool LedgerRecorder::IsBehind() const {
  return full_pages_size_ >= kBytesThatHoldChangesBack && !IsDiskFailing();
}

bool LedgerRecorder::IsFull() const {
  return full_pages_size_ > kMostBytesWaiting && !IsDiskFailing();
}

bool LedgerRecorder::IsDiskFailing() const {
  constexpr std::chrono::seconds kLongestHealthyWrite{30};
  return has_failed_ ||
         (batch_taken_ && std::chrono::steady_clock::now() - *batch_taken_ > kLongestHealthyWrite);
}

// Lost entries keep their IDs, and so readers find the gap.
LedgerBatch LedgerRecorder::TakeBatch() {
  if (lost_ > 0) {
    position_.next += lost_;
    position_.newest = position_.next - 1;
    lost_untold_ += std::exchange(lost_, 0);
  }
  full_pages_size_ = 0;
  batch_taken_ = std::chrono::steady_clock::now();
  return {std::exchange(pages_, {}), position_};
}

std::string LedgerRecorder::EndBatch(LedgerBatch batch, std::optional<LedgerPosition> saved_at) {
  constexpr std::size_t kMostSparePages = 64;
  batch_taken_.reset();
  has_failed_ = !saved_at;
  if (!saved_at) {
    // If pages have been dropped meanwhile, these may have lost the sightings that they need.
    const std::size_t orphans = lost_ > 0 ? batch.pages.size() : 0;
    pages_.insert(pages_.begin(), std::make_move_iterator(batch.pages.begin()),
                  std::make_move_iterator(batch.pages.end()));
    full_pages_size_ = 0;
    for (std::size_t i = 0; i + 1 < pages_.size(); ++i) full_pages_size_ += pages_[i]->Size();
    for (std::size_t i = 0; i < orphans; ++i) DropOldestPage();
    return "";
  }
  position_ = *saved_at;
  for (std::unique_ptr<LedgerPage>& page : batch.pages) {
    if (spare_pages_.size() == kMostSparePages || page->Size() > 2 * kPageBytes) continue;
    page->Clear();
    spare_pages_.push_back(std::move(page));
  }
  if (lost_untold_ == 0) return "";
  return Concat("the ledger has lost up to ", std::exchange(lost_untold_, 0),
                " entries, since over 256 MiB of them waited while saving failed");
}

}  // namespace shardkeep::detail
