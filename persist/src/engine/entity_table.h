#pragma once

#include <shardkeep/persist/entity.h>

#include "base/arena.h"
#include "base/serial_set.h"
#include "engine/barrier_log.h"
#include "engine/dirty_list.h"
#include "engine/edit_mark.h"
#include "engine/saved_copies.h"
#include "engine/serial_allocator.h"
#include "engine/stand_ins.h"
#include "engine/type_index.h"
#include "record/write_object.h"

namespace shardkeep::detail {

// What the game thread hands to the snapshot thread at a cut.
struct Cut {
  std::uint32_t epoch = 0;
  SerialRange all_waiting = kNoSerials;  // Here every object waits, and not only the changed ones.
  DirtyList changed;
  std::array<std::uint64_t, kEntityKinds> ends{};  // No serial of a kind is this high.
  std::uint64_t objects = 0;                       // In the world.
};

enum class Saving : bool { kSaved, kUnsaved };

// Throws the exception being handled again, as an Error that names `entity`.
[[noreturn]] void RethrowNaming(const Entity& entity, std::string_view doing,
                                std::string_view field = "");

// Throws if an Editor is alive.
void RefuseLiveEditors(const ReferenceTable& table);

// Owns a world's entities, and runs the write barrier. The game thread's, except where it says.
class EntityTable : public ReferenceTable {
 public:
  explicit EntityTable(Database& owner);
  EntityTable(const EntityTable&) = delete;
  EntityTable& operator=(const EntityTable&) = delete;
  ~EntityTable();

  // --- Objects ---

  // Gives an ID to an entity built in `memory`'s room. With a serial of 0 it chooses one.
  void Attach(Entity& entity, const TypeInfo& type, Serial serial, Saving saving);

  // Puts `entity` under the ID of `old`, which has been edited in this epoch.
  void Substitute(const Entity& old, Entity& entity, const TypeInfo& type);

  // These empty and refill the slot of an entity that has been edited in this epoch.
  void Detach(const Entity& entity);
  void Reattach(Entity& entity, Saving saving);
  [[nodiscard]] bool Holds(const Entity& entity) const {
    return FindSlot(entity.Id().serial)->entity.load(std::memory_order_relaxed) == &entity;
  }

  // That of the object in the slot, or of the one that has just left it.
  [[nodiscard]] Saving SavingAt(Serial serial) const;

  [[nodiscard]] bool HasHadUnsaved() const { return has_had_unsaved_; }

  // For an entity that has been edited in this epoch. It stops being saved only by an undo.
  void SetSaving(const Entity& entity, Saving saving);
  [[nodiscard]] const SerialSet& Unsaved() const { return unsaved_; }

  // For a serial that has had an object.
  void EditIfThere(Serial serial);

  // Gives up a detached or replaced entity for good. It lives on until FreeDetached.
  void Discard(Entity& entity);

  // Destroys what has been discarded. No snapshot can reach it, as its slot was captured first.
  void FreeDetached();
  void Destroy(Entity& entity, const TypeInfo& type);

  [[nodiscard]] const std::array<std::uint64_t, kEntityKinds>& Counts() const { return counts_; }
  [[nodiscard]] std::uint64_t Count() const { return counts_[0] + counts_[1] + counts_[2]; }
  [[nodiscard]] std::array<std::uint64_t, kEntityKinds> SavedCounts() const;
  [[nodiscard]] TypeIndex& ByType() { return by_type_; }
  [[nodiscard]] std::uint32_t Generation() const { return generation_; }

  // --- Loading ---

  // Safe on many threads at once, for different serials.
  void Place(Entity& entity, const TypeInfo& type, ObjectId id, Arena& page_memory);

  // These are the game thread's: once, and for each entity in order of serial.
  void ResumeAfter(std::uint32_t saved_generation);
  void NotePlaced(const Entity& entity);

  // For a load that goes on while the world changes, and before any object has been edited. The
  // first makes one that has just been placed an unsaved one.
  void NoteUnsaved(const Entity& entity);
  void Unplace(Entity& entity, bool frees_serial);

  // --- Snapshots ---

  // Changes are listed only from here on, so a world with no store keeps no list.
  void StartTracking() { tracking_ = true; }
  [[nodiscard]] bool IsTracking() const { return tracking_; }

  // The barrier, for an entity that no transaction has marked. It leaves it marked with the epoch.
  // Returns its sketch if it had to be copied, which is good until the next call.
  Sketch MarkDirty(Entity& entity);
  [[nodiscard]] std::uint32_t Epoch() const { return epoch_; }

  // kAwaited if `mark` has it and no durable snapshot has shown the ledger that entity since; or 0.
  [[nodiscard]] std::uint32_t StillAwaited(std::uint32_t mark) const {
    return EpochOf(mark) > durable_epoch_ ? mark & kAwaited : 0;
  }

  // Moves on to a later epoch, as that many snapshots of an idle world would. For tests.
  void SkipToEpoch(std::uint32_t epoch);

  // From `first` on, the serials of about that many pages of slots. The last such range ends where
  // the serials do.
  [[nodiscard]] SerialRange PagesFrom(std::uint64_t first, std::size_t page_count) const;

  Cut BeginSnapshot(SerialRange all_waiting);
  void EndSnapshot(bool saved);
  [[nodiscard]] std::size_t DirtyCount() const { return changed_.Size(); }

  // Since the last cut. What has been undone stays dirty, but is no reason for a snapshot.
  [[nodiscard]] bool HasChanged() const { return changed_.Size() > 0 && !is_all_undone_; }
  void NoteAllUndone() { is_all_undone_ = true; }

  Arena memory;
  LayoutTable layouts;       // Any thread's.
  BarrierLog barrier_log;    // Shared with the snapshot thread.
  StandIns stand_ins;        // Likewise.
  SavedCopies saved_copies;  // The loader's, and then the snapshot thread's.
  std::uint64_t barrier_copies = 0;
  std::chrono::nanoseconds barrier_time{};

 private:
  Slot& SlotFor(Serial serial, Arena& page_memory);
  [[nodiscard]] bool IsFree(Serial serial) const;
  Serial ChooseSerial(EntityKind kind);
  Sketch Capture(Slot& slot);
  Sketch CopyForSnapshot(const Entity& entity) noexcept;
  void MarkChanged(EntityState& state);
  void RestartEpochs();
  void ForgetUnsaved(Serial serial);
  void Occupy(Slot& slot, Serial serial, Saving saving);

  Mapping page_directory_;
  std::array<SerialAllocator, kEntityKinds> serials_;
  std::array<std::uint64_t, kEntityKinds> counts_{};
  std::array<std::uint64_t, kEntityKinds> unsaved_counts_{};  // They are among `counts_`.
  SerialSet unsaved_;
  bool has_had_unsaved_ = false;
  TypeIndex by_type_{*this};
  std::uint32_t generation_ = 1;
  std::deque<Entity*> detached_;

  bool tracking_ = false;
  DirtyList changed_;
  bool is_all_undone_ = false;
  std::uint32_t epoch_ = 1;          // Advances at each cut.
  std::uint32_t durable_epoch_ = 0;  // Changes up to this epoch are on disk.
  std::uint32_t cut_epoch_ = 0;      // Of the snapshot in flight; 0 if there is none.
  SerialRange all_waiting_ = kNoSerials;
  Sketcher sketcher_{layouts};
};

}  // namespace shardkeep::detail
