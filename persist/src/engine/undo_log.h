// What the open transactions have done to objects, and how to take it back.
//
// At an object's first Edit() in a transaction, it is serialized into the log. An undo reads that
// record back into the very same object, so pointers to it stay good. A deleted or replaced object
// is only taken out of its slot, and is not discarded until the outermost transaction commits.
//
// A transaction's entries are those from its starting position on. Among them, each object that it
// has touched has exactly one of kChanged and kCreated, and that comes before its others.
//
// The copies are sketches, so each costs the same however much its object holds. The ledger takes
// those of the outermost transaction.
//
// A tick may move thousands of mobiles, so an object that has *only moved* gets no copy until one
// is needed. Such objects are kept apart from the entries, and only while no inner transaction is
// open.
#pragma once

#include <shardkeep/persist/database.h>
#include <shardkeep/persist/point.h>

#include "engine/entity_table.h"
#include "engine/own_records.h"

namespace shardkeep::detail {

class UndoLog {
 public:
  struct Position {
    std::size_t entries = 0;
    std::size_t bytes = 0;
    std::size_t loans = 0;
  };

  enum class Kind : std::uint8_t {
    kChanged,
    kCreated,
    kDetached,
    kStartedSaving,
    kMoved,  // As kChanged, but only during an undo. `offset` is its number among the moves.
  };
  struct Entry {
    Entity* entity;
    std::uint32_t mark;
    std::uint32_t offset;  // Of its record, for kChanged.
    std::uint32_t size;    // 0 if it has none.
    Kind kind;
    Saving saving = Saving::kSaved;  // For kDetached, since another object may take its slot.
    std::uint8_t loans = 0;  // How many of Loans(), which are in the entries' order, are its own.

    [[nodiscard]] bool IsChange() const { return kind == Kind::kChanged || kind == Kind::kMoved; }
    [[nodiscard]] bool IsFirstOfItsObject() const { return IsChange() || kind == Kind::kCreated; }
  };

  UndoLog(Database& database, EntityTable& table, OwnRecords& reader)
      : database_(database), table_(table), reader_(reader) {}

  // `mark` is the edit mark that the entity gets back when the transaction ends. `copy` is empty
  // unless the barrier has just made it. Returns the size of the copy. Throws, with nothing noted,
  // if there can be none.
  std::size_t NoteChange(Entity& entity, std::uint32_t mark, const Sketch& copy);
  void NoteChangeWithNoCopy(Entity& entity, std::uint32_t mark) {
    Note(Kind::kChanged, entity, mark);
  }
  void NoteCreated(Entity& entity, std::uint32_t mark) { Note(Kind::kCreated, entity, mark); }
  void NoteDetached(Entity& entity) { Note(Kind::kDetached, entity, 0); }
  void NoteStartedSaving(Entity& entity) { Note(Kind::kStartedSaving, entity, 0); }

  // As NoteChange, for an entity of which only the member `location` will change. It marks it.
  void NoteMove(Entity& entity, std::uint32_t mark, Point3D& location);
  [[nodiscard]] bool HasRoomForMove() const { return moves_.size() < kLastEpoch; }

  // These make the entry that NoteChange would have made before the move, and mark the entity as
  // the outermost transaction's. The first returns the size of the copy. If they throw, that entity
  // has still only moved.
  std::size_t CopyMoved(Entity& entity);
  void CopyAllMoved() {
    while (!moves_.empty()) CopyMoved(*moves_.back().entity);
  }

  // Before an undo: gives each that has only moved an entry of kMoved.
  void ListMoved();

  // How many entries there would be after CopyAllMoved.
  [[nodiscard]] std::size_t Count() const { return entries_.size() + moves_.size(); }

  [[nodiscard]] Position End() const { return {entries_.size(), size_, loans_.size()}; }

  [[nodiscard]] std::span<const Entry> Entries() const { return entries_; }
  [[nodiscard]] ByteSpan Records() const { return Access::State(records_).out.Bytes(); }
  [[nodiscard]] std::span<const Loan> Loans() const { return loans_; }

  // Whether any entry is of another kind than kChanged.
  [[nodiscard]] bool HasComingsOrGoings() const { return comings_and_goings_ > 0; }

  // Hands an inner transaction's entries to the one around it, whose edit mark is `outer_mark`.
  void MergeSince(Position start, std::uint32_t outer_mark);

  // Makes all of it final. `awaited` is kAwaited if the ledger has taken it, and otherwise 0.
  void Commit(std::uint32_t awaited);

  // The same, but leaves each object as an Edit() outside any transaction would have.
  void CommitAsLooseChanges();

  // Those that existed at `start`, and have been edited or deleted since.
  [[nodiscard]] std::vector<Entity*> ChangedSince(Position start) const;

  // Those too that have been created since. One may come twice.
  template <class Visit>
  void ForEachSince(Position start, const Visit& visit) const {
    for (const Entry& entry : std::span(entries_).subspan(start.entries)) visit(*entry.entity);
  }

  // Calls `visit(entity, before)` for each that has been edited, created or deleted, in the
  // order of their copies. One may come twice. `before` is a std::optional<Sketch>, with none for
  // one that is new.
  template <class Visit>
  void ForEachFirstState(const Visit& visit) const {
    std::span<const Loan> loans = loans_;
    for (const Entry& entry : entries_) {
      const Sketch before{Records().subspan(entry.offset, entry.size), loans.first(entry.loans)};
      loans = loans.subspan(entry.loans);
      visit(*entry.entity, entry.kind == Kind::kCreated ? std::nullopt : std::optional(before));
    }
  }

  // If this throws, the world is in no state that can be trusted. The entries are gone either way.
  void UndoSince(Position start);

 private:
  struct Move {
    Entity* entity;
    Point3D* location;
    Point3D before;
    std::uint32_t mark;
  };

  void Note(Kind kind, Entity& entity, std::uint32_t mark) {
    entries_.push_back({&entity, mark, 0, 0, kind, table_.SavingAt(entity.Id().serial)});
    if (kind != Kind::kChanged) ++comings_and_goings_;
  }
  void RestoreSlots(std::span<const Entry> entries);
  void RestoreFields(Entity& entity, const Sketch& copy);
  void DiscardDetachedAndClear();
  void CutBackTo(Position position);

  Database& database_;
  EntityTable& table_;
  OwnRecords& reader_;
  std::vector<Entry> entries_;
  std::vector<Move> moves_;
  std::size_t comings_and_goings_ = 0;
  std::vector<Loan> loans_;
  OwningWriter records_{&table_.layouts};
  std::size_t size_ = 0;  // Of the whole records in `records_`.
};

}  // namespace shardkeep::detail
