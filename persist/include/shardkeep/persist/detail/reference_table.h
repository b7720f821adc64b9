// The part of a world's entity table that Ref and Edit() need inline.
#pragma once

#include <shardkeep/persist/detail/compiler.h>
#include <shardkeep/persist/detail/type_info.h>
#include <shardkeep/persist/id.h>

#include <atomic>
#include <cstdint>

namespace shardkeep {

class Database;

namespace detail {

// The game thread writes `entity` and `generation`, and while a snapshot is in flight only after
// it has seen the slot captured. The snapshot thread uses them only while it holds `claim`.
struct Slot {
  std::atomic<Entity*> entity;
  std::uint32_t generation;  // Of its latest entity, even once that is gone.
  std::atomic<std::uint32_t> claim;
};

inline constexpr unsigned kPageBits = 12;
inline constexpr std::uint32_t kPageSlots = 1U << kPageBits;

// The class whose Serialize this thread is running, if any. In a shared library, the attributes
// keep it the program's one variable, and quick to reach.
#if defined(__PIC__) && !defined(__PIE__)
[[gnu::visibility("default"), gnu::tls_model("initial-exec")]]
#endif
inline constinit thread_local const TypeInfo* serializing_type = nullptr;

[[noreturn]] void ThrowResolvedInSerialize();
[[noreturn]] void ThrowNullRef(ObjectId id);

// No object ever has this generation, so a link with it reads as null in every world.
inline constexpr std::uint32_t kDeadGeneration = 0xFFFFFFFF;

inline constexpr std::size_t kPrefetchAhead = 16;

// The pointer may be stale, which is harmless to a prefetch.
inline void Prefetch(const Entity* entity) {
  if (entity == nullptr) return;
  const char* const bytes = reinterpret_cast<const char*>(entity);
  PrefetchLine(bytes);
  PrefetchLine(bytes + 64);
  PrefetchLine(bytes + 128);
}
inline void Prefetch(const Slot& slot) { Prefetch(slot.entity.load(std::memory_order_relaxed)); }

// A living Editor, as its table lists it. A transaction that begins while one is alive has to know
// its object, which can then be changed with no further Edit().
struct LiveEditor {
  Entity* entity;
  LiveEditor* older;
};

struct ReferenceTable {
  // Null if no serial near this one has been used.
  [[nodiscard]] Slot* FindSlot(Serial serial) const {
    Slot* const page = pages[ToNumber(serial) >> kPageBits].load(std::memory_order_acquire);
    return page == nullptr ? nullptr : page + ToNumber(serial) % kPageSlots;
  }

  [[nodiscard]] Entity* Resolve(ObjectId id) const {
    if (serializing_type != nullptr) [[unlikely]]
      ThrowResolvedInSerialize();
    const Slot* const slot = FindSlot(id.serial);
    if (slot == nullptr || slot->generation != id.generation) return nullptr;
    return slot->entity.load(std::memory_order_relaxed);
  }

  // Calls `visit(Entity&)` in order of serial. It may create and delete.
  template <class Visit>
  void ForEach(EntityKind kind, const Visit& visit) const {
    const std::atomic<std::uint64_t>& end = ends[static_cast<std::size_t>(kind)];
    for (std::uint64_t page = ToNumber(FirstSerial(kind)) >> kPageBits;
         page << kPageBits < end.load(std::memory_order_relaxed); ++page) {
      const Slot* const slots = pages[page].load(std::memory_order_relaxed);
      for (std::uint32_t i = 0; slots != nullptr && i < kPageSlots; ++i) {
        if (i + kPrefetchAhead < kPageSlots) Prefetch(slots[i + kPrefetchAhead]);
        if (Entity* const entity = slots[i].entity.load(std::memory_order_relaxed)) visit(*entity);
      }
    }
  }

  // The write barrier's slow path, for an entity's first change since the last cut, or in a
  // transaction.
  void FirstChange(Entity& entity) const;

  // Takes an editor that is not the newest off the list.
  void ForgetOlderEditor(const LiveEditor* editor) const;

  std::atomic<Slot*>* pages = nullptr;  // Pages are added, never moved or removed.
  std::array<std::atomic<std::uint64_t>, kEntityKinds> ends{};  // Of each kind's last page.

  // The game thread's alone. Every Edit() writes here, so it shares no cache line with the above.
  alignas(64) std::uint32_t edit_mark = 1;  // An entity that has this one needs no FirstChange.
  LiveEditor* newest_editor = nullptr;
  bool edited = false;  // Since ChangeCount last looked. A count would cost each Edit() a load.
  Database* database = nullptr;
};

}  // namespace detail
}  // namespace shardkeep
