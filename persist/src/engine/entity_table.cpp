// The write barrier.
//
// Time is divided into epochs, and each cut ends one. An entity notes the epoch of its last change,
// so Edit() needs one comparison to see that it has nothing to do. The first change in an epoch
// lists the serial as dirty. If a snapshot is in flight and is waiting for that entity, the change
// first captures its slot: see slot_claim.h.
//
// What must stay true: while a snapshot is in flight, no slot that it waits for, and no entity in
// one, changes before that slot has been captured. Creating, deleting and replacing all count.
#include "engine/entity_table.h"

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/invariant.h"
#include "base/words.h"
#include "engine/slot_claim.h"
#include "record/dormant.h"

namespace shardkeep {
namespace detail {
namespace {

constexpr std::size_t kPageCount = std::size_t{1} << (32 - kPageBits);
constexpr std::uint64_t kCopiesPerSample = 64;  // Reading the clock costs as much as a copy.

constexpr std::size_t IndexOf(Serial serial) { return static_cast<std::size_t>(KindOf(serial)); }
SerialAllocator AllocatorFor(EntityKind kind) { return {FirstSerial(kind), LastSerial(kind)}; }

}  // namespace

void RethrowNaming(const Entity& entity, std::string_view doing, std::string_view field) {
  const std::string subject = Concat("cannot ", doing, " ", Printable(entity.TypeName()), " ",
                                     entity.Id(), field.empty() ? "" : ", field ", field, ": ");
  try {
    throw;
  } catch (const DamageError& error) {
    throw DamageError(subject + error.what());
  } catch (const SchemaError& error) {
    throw SchemaError(subject + error.what());
  } catch (...) {
    throw Error(subject + CurrentExceptionText());
  }
}

void RefuseLiveEditors(const ReferenceTable& table) {
  if (table.newest_editor == nullptr) return;
  throw Error(
      "an Editor is alive at the end of a tick, where a snapshot could see half a change; keep a "
      "Ref instead of what Create or Edit returns");
}

void ThrowNullRef(ObjectId id) {
  if (id.serial == Serial{})
    throw Error("a null Ref was followed, or an object in no world was edited");
  throw Error(Concat("a Ref to ", id, " was followed, but that object is gone or of another type"));
}

void ReferenceTable::ForgetOlderEditor(const LiveEditor* editor) const {
  LiveEditor* newer = newest_editor;
  while (newer != nullptr && newer->older != editor) newer = newer->older;
  SHARDKEEP_CHECK(newer != nullptr, "every living Editor is on its table's list");
  newer->older = editor->older;
}

EntityTable::EntityTable(Database& owner)
    : page_directory_(kPageCount * sizeof(std::atomic<Slot*>)),
      serials_{AllocatorFor(EntityKind::kMobile), AllocatorFor(EntityKind::kItem),
               AllocatorFor(EntityKind::kSection)} {
  pages = reinterpret_cast<std::atomic<Slot*>*>(page_directory_.Bytes().data());
  database = &owner;
}

EntityTable::~EntityTable() {
  FreeDetached();
  for (const EntityKind kind : {EntityKind::kMobile, EntityKind::kItem, EntityKind::kSection}) {
    ForEach(kind, [&](Entity& entity) {
      FindSlot(entity.Id().serial)->entity.store(nullptr, std::memory_order_relaxed);
      Destroy(entity, TypeOf(entity));
    });
  }
}

Slot& EntityTable::SlotFor(Serial serial, Arena& page_memory) {
  if (Slot* const slot = FindSlot(serial)) [[likely]]
    return *slot;
  const std::uint64_t page = ToNumber(serial) >> kPageBits;
  Slot* absent = nullptr;
  pages[page].compare_exchange_strong(
      absent, static_cast<Slot*>(page_memory.AllocateForGood(kPageSlots * sizeof(Slot))));
  std::atomic<std::uint64_t>& end = ends[IndexOf(serial)];
  const std::uint64_t page_end = (page + 1) * kPageSlots;
  // Raises it, unless another loader thread has raised it further.
  std::uint64_t seen = end;
  while (seen < page_end && !end.compare_exchange_weak(seen, page_end)) {
  }
  return *FindSlot(serial);
}

bool EntityTable::IsFree(Serial serial) const {
  const Slot* const slot = FindSlot(serial);
  return slot == nullptr || slot->entity.load(std::memory_order_relaxed) == nullptr;
}

Serial EntityTable::ChooseSerial(EntityKind kind) {
  while (const std::optional<Serial> serial = serials_[static_cast<std::size_t>(kind)].Offer()) {
    if (IsFree(*serial)) return *serial;
  }
  throw Error(
      Concat("no ", ToString(kind), " can be created: every serial of its range is in use"));
}

void EntityTable::Attach(Entity& entity, const TypeInfo& type, Serial serial, Saving saving) {
  if (serial == Serial{}) {
    serial = ChooseSerial(type.kind);
  } else if (KindOf(serial) != type.kind || !IsFree(serial)) {
    throw Error(Concat("a ", type.name, " cannot have the serial ", serial, ": it is ",
                       IsFree(serial) ? "in the range of another kind" : "in use"));
  }
  Slot& slot = SlotFor(serial, memory);
  if (slot.generation == generation_) ResumeAfter(generation_);
  SHARDKEEP_CHECK(slot.generation < generation_, "no ID is given out twice");
  if (cut_epoch_ != 0) Capture(slot);  // As empty, so that the sweep does not take the newcomer.
  Occupy(slot, serial, saving);
  Access::State(entity) = {this, {serial, generation_}, &type};
  MarkChanged(Access::State(entity));
  slot.generation = generation_;
  slot.entity.store(&entity, std::memory_order_relaxed);
  by_type_.ListNewClasses();  // Any load is over.
  NotePlaced(entity);
}

void EntityTable::Substitute(const Entity& old, Entity& entity, const TypeInfo& type) {
  Detach(old);
  Access::State(entity) = {this, old.Id(), &type, epoch_};
  Reattach(entity, SavingAt(old.Id().serial));
}

void EntityTable::Detach(const Entity& entity) {
  const std::uint32_t mark = Access::State(entity).edit_mark;
  SHARDKEEP_CHECK(IsInTransaction(mark) || EpochOf(mark) == epoch_,
                  "an object passes the barrier before it is deleted");
  SHARDKEEP_CHECK(Holds(entity), "an object is deleted once");
  FindSlot(entity.Id().serial)->entity.store(nullptr, std::memory_order_relaxed);
  --counts_[IndexOf(entity.Id().serial)];
  if (SavingAt(entity.Id().serial) == Saving::kUnsaved) ForgetUnsaved(entity.Id().serial);
  by_type_.Remove(entity);
}

void EntityTable::Reattach(Entity& entity, Saving saving) {
  const ObjectId id = entity.Id();
  SHARDKEEP_CHECK(IsFree(id.serial), "an object comes back to an empty slot");
  Slot& slot = *FindSlot(id.serial);
  // The slot is about to forget an ID that was given out meanwhile, and that must stay dead.
  if (slot.generation != id.generation && slot.generation == generation_) ResumeAfter(generation_);
  Occupy(slot, id.serial, saving);
  slot.generation = id.generation;
  slot.entity.store(&entity, std::memory_order_relaxed);
  ++counts_[IndexOf(id.serial)];
  by_type_.Add(entity);
}

Saving EntityTable::SavingAt(Serial serial) const {
  const bool is_unsaved =
      has_had_unsaved_ && FindSlot(serial)->claim.load(std::memory_order_relaxed) == kNeverCaptured;
  return is_unsaved ? Saving::kUnsaved : Saving::kSaved;
}

// The snapshot in flight, if any, has captured this slot or does not wait for it. So the sweep can
// only read the claim word, and whichever value it finds there has it leave the slot alone. The
// stores release, since the sweep must find the barrier's record of an earlier occupant.
void EntityTable::Occupy(Slot& slot, Serial serial, Saving saving) {
  if (saving == Saving::kUnsaved) {
    has_had_unsaved_ = true;
    ++unsaved_counts_[IndexOf(serial)];
    unsaved_.Insert(serial);
    slot.claim.store(kNeverCaptured, std::memory_order_release);
  } else if (SavingAt(serial) == Saving::kUnsaved) {
    slot.claim.store(2 * cut_epoch_, std::memory_order_release);
  }
}

void EntityTable::SetSaving(const Entity& entity, Saving saving) {
  const Serial serial = entity.Id().serial;
  SHARDKEEP_CHECK(Holds(entity) && SavingAt(serial) != saving, "its saving changes");
  Occupy(*FindSlot(serial), serial, saving);
  if (saving == Saving::kUnsaved) return;
  ForgetUnsaved(serial);
  if (tracking_) changed_.Push(serial);
}

void EntityTable::ForgetUnsaved(Serial serial) {
  --unsaved_counts_[IndexOf(serial)];
  unsaved_.Erase(serial);
}

void EntityTable::EditIfThere(Serial serial) {
  if (const Entity* const entity = FindSlot(serial)->entity.load(std::memory_order_relaxed))
    static_cast<void>(Edit(*entity));
}

std::array<std::uint64_t, kEntityKinds> EntityTable::SavedCounts() const {
  std::array<std::uint64_t, kEntityKinds> saved = counts_;
  for (std::size_t kind = 0; kind < kEntityKinds; ++kind) saved[kind] -= unsaved_counts_[kind];
  return saved;
}

void EntityTable::Discard(Entity& entity) {
  const Serial serial = entity.Id().serial;
  detached_.push_back(&entity);
  if (IsFree(serial)) serials_[IndexOf(serial)].Free(serial);
}

void EntityTable::FreeDetached() {
  for (; !detached_.empty(); detached_.pop_front())
    Destroy(*detached_.front(), TypeOf(*detached_.front()));
}

void EntityTable::Destroy(Entity& entity, const TypeInfo& type) {
  void* const object = type.from_entity(&entity);
  type.destruct(object);
  memory.Deallocate(object, type.size, type.alignment);
  delete type.dormant;
}

void EntityTable::Place(Entity& entity, const TypeInfo& type, ObjectId id, Arena& page_memory) {
  Access::State(entity) = {this, id, &type};
  Slot& slot = SlotFor(id.serial, page_memory);
  slot.generation = id.generation;
  slot.entity.store(&entity, std::memory_order_relaxed);
}

// A save does not say which generation an empty slot last had, so a load moves past them all.
void EntityTable::ResumeAfter(std::uint32_t saved_generation) {
  if (saved_generation >= kDeadGeneration - 1) {
    throw Error(
        "no more IDs can be given out: this world has used all of its 4 billion generations");
  }
  generation_ = saved_generation + 1;
}

void EntityTable::NotePlaced(const Entity& entity) {
  const Serial serial = entity.Id().serial;
  by_type_.Add(entity);
  ++counts_[IndexOf(serial)];
  serials_[IndexOf(serial)].MarkUsed(serial);
}

void EntityTable::NoteUnsaved(const Entity& entity) {
  Occupy(*FindSlot(entity.Id().serial), entity.Id().serial, Saving::kUnsaved);
}

void EntityTable::Unplace(Entity& entity, bool frees_serial) {
  const Serial serial = entity.Id().serial;
  Access::State(entity).edit_mark = epoch_;
  Detach(entity);
  if (frees_serial) serials_[IndexOf(serial)].Free(serial);
  Destroy(entity, TypeOf(entity));
}

void EntityTable::MarkChanged(EntityState& state) {
  if (tracking_ && SavingAt(state.id.serial) == Saving::kSaved) changed_.Push(state.id.serial);
  state.edit_mark = epoch_;
  is_all_undone_ = false;
}

Sketch EntityTable::MarkDirty(Entity& entity) {
  EntityState& state = Access::State(entity);
  const std::uint32_t changed_in = EpochOf(state.edit_mark);
  if (changed_in == epoch_) {
    state.edit_mark = epoch_;
    is_all_undone_ = false;
    return {};
  }
  Sketch copy;
  const bool waiting =
      cut_epoch_ != 0 && (changed_in > durable_epoch_ || all_waiting_.Contains(state.id.serial));
  if (waiting) {
    // Started before the claim, whose atomic operation would hold these loads back.
    for (std::size_t offset = 64; offset < std::min<std::size_t>(state.type->size + 63, 512);
         offset += 64)
      PrefetchLine(reinterpret_cast<const char*>(&entity) + offset);
    copy = Capture(*FindSlot(state.id.serial));
  }
  MarkChanged(state);
  return copy;
}

Sketch EntityTable::Capture(Slot& slot) {
  const SlotClaim claim(slot, cut_epoch_, &barrier_time);
  const Entity* const entity = slot.entity.load(std::memory_order_relaxed);
  if (!claim.IsMine() || entity == nullptr) return {};
  if (++barrier_copies % kCopiesPerSample != 0) return CopyForSnapshot(*entity);
  const auto start = std::chrono::steady_clock::now();
  const Sketch copy = CopyForSnapshot(*entity);
  barrier_time += (std::chrono::steady_clock::now() - start) * kCopiesPerSample;
  return copy;
}

// A throw fails the snapshot. It must not reach the game, which may be in the middle of a trade.
Sketch EntityTable::CopyForSnapshot(const Entity& entity) noexcept {
  try {
    const ObjectCopy copy = stand_ins.CopyOf(entity, sketcher_);
    barrier_log.Append(copy);
    return copy.sketch;
  } catch (const std::exception& error) {
    barrier_log.Fail(error.what());
    return {};
  }
}

SerialRange EntityTable::PagesFrom(std::uint64_t first, std::size_t page_count) const {
  for (std::size_t kind = 0; kind < kEntityKinds; ++kind) {
    const std::uint64_t start =
        std::max<std::uint64_t>(first, ToNumber(FirstSerial(static_cast<EntityKind>(kind))));
    for (std::uint64_t page = start >> kPageBits; page << kPageBits < ends[kind]; ++page) {
      if (pages[page] != nullptr && page_count-- == 0) return {first, page << kPageBits};
    }
  }
  return {.begin = first};
}

void EntityTable::SkipToEpoch(std::uint32_t epoch) {
  SHARDKEEP_CHECK(cut_epoch_ == 0 && changed_.Size() == 0 && epoch > epoch_,
                  "only idle epochs are skipped");
  epoch_ = epoch;
  edit_mark = epoch;
}

// At thousands of commits a second, the epochs run out within weeks. This one pass over the world
// then renumbers them, keeping only whether each object is saved, waiting from a failure, or dirty
// now.
void EntityTable::RestartEpochs() {
  constexpr std::uint32_t kOfFailedCuts = 1;
  constexpr std::uint32_t kCurrent = 2;
  for (std::size_t page = 0; page < kPageCount; ++page) {
    Slot* const slots = pages[page].load(std::memory_order_relaxed);
    if (slots == nullptr) continue;
    for (Slot& slot : std::span(slots, kPageSlots)) {
      if (slot.claim != kNeverCaptured) slot.claim.store(0, std::memory_order_relaxed);
      Entity* const entity = slot.entity.load(std::memory_order_relaxed);
      if (entity == nullptr) continue;
      std::uint32_t& mark = Access::State(*entity).edit_mark;
      if (EpochOf(mark) <= durable_epoch_) {
        mark = 0;
      } else {
        mark = (EpochOf(mark) == epoch_ ? kCurrent : kOfFailedCuts) | (mark & kAwaited);
      }
    }
  }
  durable_epoch_ = 0;
  epoch_ = kCurrent;
}

Cut EntityTable::BeginSnapshot(SerialRange all_waiting) {
  SHARDKEEP_CHECK(cut_epoch_ == 0, "one snapshot is in flight at a time");
  SHARDKEEP_CHECK(edit_mark == epoch_ && newest_editor == nullptr,
                  "no snapshot holds half a change");
  if (epoch_ == kLastEpoch) RestartEpochs();
  cut_epoch_ = epoch_++;
  edit_mark = epoch_;
  all_waiting_ = all_waiting;
  return {
      cut_epoch_, all_waiting, std::exchange(changed_, {}), {ends[0], ends[1], ends[2]}, Count()};
}

void EntityTable::EndSnapshot(bool saved) {
  SHARDKEEP_CHECK(cut_epoch_ > durable_epoch_, "only a snapshot that is in flight can end");
  if (saved) durable_epoch_ = cut_epoch_;
  cut_epoch_ = 0;
}

}  // namespace detail

std::string_view Entity::TypeName() const {
  return detail::SavedNameOf(state_.type != nullptr ? state_.type
                                                    : &detail::FindLinkedType(typeid(*this)));
}

bool Entity::IsUnsaved() const {
  const auto* const table = static_cast<const detail::EntityTable*>(state_.table);
  return table != nullptr && table->SavingAt(Id().serial) == detail::Saving::kUnsaved;
}

Database& Entity::GetDatabase() const {
  if (state_.table == nullptr)
    throw Error("this object is in no world: it is being constructed, or came from FromBytes");
  return *state_.table->database;
}

}  // namespace shardkeep
