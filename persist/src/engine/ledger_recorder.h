// The game thread's part of the ledger. It only copies bytes.
//
// An entry needs each object as it was before the transaction, and after it. The undo log has the
// first. The second is never serialized for its own sake: it is whatever the object is found to be
// next, which is either just before its next change, or at the cut. So a recorded object is marked
// kAwaited, and its next change hands over one more copy, if only as a *sighting*. The sweep gives
// the rest. See LedgerScribe.
//
// An object with long lists is compared at once instead. To keep each version of its lists would
// cost more than that does.
#pragma once

#include "engine/books.h"
#include "engine/ledger_notes.h"
#include "engine/surroundings.h"
#include "engine/undo_log.h"
#include "store/block_format.h"

namespace shardkeep::detail {

// What has been noted of some transactions, in order. Each list has theirs end to end.
struct LedgerPage {
  // An object, with its sketch as it was just before a change. That has no bytes if the object was
  // not there, or if its Serialize threw. The bytes of kCompared are both states, abridged.
  struct Touch {
    enum class Kind : std::uint8_t { kChanged, kAdded, kRemoved, kSighting, kCompared };

    ObjectId id;
    std::uint32_t offset;
    std::uint32_t size;
    std::uint32_t first_loan;
    std::uint8_t loans;
    Kind kind;
  };

  // What only some transactions have.
  struct Rarities {
    std::optional<StaffMember> staff;
    std::vector<EntryId> reverts;
    std::vector<Place> places;
    EntryId act;
  };

  struct Transaction {
    WallTime time;
    ObjectId actor;
    std::optional<Place> place;
    std::uint32_t action_offset;
    std::uint32_t action_size;
    std::uint32_t touches_end;  // Sightings that came before it are among them.
    std::uint32_t shifts_end;
    std::uint32_t flows_end;
    std::uint32_t rarities_end;
    bool is_kept_if_empty;
    bool is_partial;
    bool forgets_secrets;
  };

  void Clear();
  [[nodiscard]] std::size_t Size() const;
  [[nodiscard]] Sketch SketchOf(const Touch& touch) const {
    return {bytes.Bytes().subspan(touch.offset, touch.size),
            std::span(loans).subspan(touch.first_loan, touch.loans)};
  }
  void AddTouch(ObjectId id, Touch::Kind kind, const Sketch& sketch);

  std::vector<Transaction> transactions;
  std::vector<Touch> touches;
  std::vector<Books::Shift> shifts;
  std::vector<Books::Movement> flows;
  std::vector<Rarities> rarities;
  std::vector<Loan> loans;
  OwningEncoder bytes;
};

// What a cut hands to the snapshot thread.
struct LedgerBatch {
  std::vector<std::unique_ptr<LedgerPage>> pages;
  LedgerPosition position;  // Before these entries.
};

class LedgerRecorder {
 public:
  using Filter = std::function<bool(const TransactionInfo&, bool by_default)>;

  // What an open transaction has said of itself.
  struct Claims {
    const StaffMember* staff = nullptr;
    bool is_noted = false;
    bool is_by_actor = false;  // As a player's command is, and no timer or system.
    bool has_step = false;
    bool forgets_secrets = false;
    std::vector<EntryId> reverts{};
    EntryId act = 0;
  };

  explicit LedgerRecorder(EntityTable& table) : table_(table) {}

  // Nothing is recorded before this, so a world with no store keeps nothing.
  void Start(LedgerPosition position, const Surroundings& surroundings);
  void Stop() { is_started_ = false; }

  // Whether the outermost transaction, whose books have been audited, is to have an entry. It
  // throws only what the game's filter does.
  [[nodiscard]] bool Takes(const TransactionInfo& info, const Claims& claims, const UndoLog& log,
                           const Books& books) const;

  // One of these ends each outermost transaction that commits, after its books have been closed.
  void Record(const TransactionInfo& info, const Claims& claims, const UndoLog& log,
              const Books& books);
  void PassOver(const UndoLog& log);

  // After Record, once the objects have their marks.
  void StopAwaitingCompared();

  // For what is done outside any transaction: before a change to an object that is kAwaited, and
  // after the books have been closed.
  void NoteSighting(const Entity& entity);
  void RecordFlows(std::string_view action, const Books& books);

  // --- Snapshots ---

  [[nodiscard]] bool IsEmpty() const { return pages_.empty() && lost_ == 0; }

  // Whether so much is waiting that a snapshot should not wait to be asked for.
  [[nodiscard]] bool WantsCut() const;

  // On a healthy disk nothing is dropped. Instead, changes that can wait do so while it is behind,
  // and the whole game does while it is full.
  [[nodiscard]] bool IsBehind() const;
  [[nodiscard]] bool IsFull() const;

  LedgerBatch TakeBatch();

  // Takes the batch back. With no `saved_at`, it is still to be saved. Returns a notice for the
  // operator, or nothing.
  std::string EndBatch(LedgerBatch batch, std::optional<LedgerPosition> saved_at);

  const LedgerTerms* terms = nullptr;
  Filter filter;

 private:
  LedgerPage& PageWithRoom();
  void StartPage();
  void NoteTouches(const UndoLog& log, LedgerPage& page);
  void NoteChanged(const UndoLog::Entry& entry, const Sketch& before, LedgerPage& page);
  void NoteCompared(const UndoLog::Entry& entry, const Sketch& before, LedgerPage& page);
  [[nodiscard]] std::optional<Place> OnePlaceOf(const TransactionInfo& info,
                                                const UndoLog& log) const;
  [[nodiscard]] std::vector<Place> AllPlacesOf(const UndoLog& log) const;
  void EndTransaction(const TransactionInfo& info, const Books& books, LedgerPage& page);
  [[nodiscard]] bool MovesUnsavedAmounts(const UndoLog& log, const Books& books) const;
  [[nodiscard]] bool IsDiskFailing() const;
  void DropOldestPage();

  EntityTable& table_;
  bool is_started_ = false;
  const Surroundings* surroundings_ = nullptr;
  LedgerPosition position_;
  std::vector<std::unique_ptr<LedgerPage>> pages_;
  std::vector<std::unique_ptr<LedgerPage>> spare_pages_;
  std::size_t full_pages_size_ = 0;  // Of all of `pages_` but the last.
  std::uint64_t lost_ = 0;           // Transactions dropped since the last cut.
  std::uint64_t lost_untold_ = 0;
  bool has_failed_ = false;  // The latest batch could not be saved.
  std::optional<std::chrono::steady_clock::time_point> batch_taken_;  // If one is in flight.
  Sketcher sketcher_{table_.layouts};
  SketchComparer comparer_;
  OwningEncoder packed_;
  std::vector<Entity*> compared_;  // By the latest Record.
};

}  // namespace shardkeep::detail
