#include "engine/sweep.h"

#include "base/invariant.h"
#include "engine/slot_claim.h"

namespace shardkeep::detail {
namespace {

template <class Visit>
void ForEachSlot(const EntityTable& table, const Cut& cut, const Visit& visit) {
  for (std::size_t kind = 0; kind < kEntityKinds; ++kind) {
    const std::uint64_t first = std::max<std::uint64_t>(
        ToNumber(FirstSerial(static_cast<EntityKind>(kind))), cut.all_waiting.begin);
    const std::uint64_t end = std::min(cut.ends[kind], cut.all_waiting.end);
    for (std::uint64_t page = first / kPageSlots * kPageSlots; page < end; page += kPageSlots) {
      Slot* const slots = table.FindSlot(Serial{static_cast<std::uint32_t>(page)});
      for (std::uint32_t i = 0; slots != nullptr && i < kPageSlots; ++i) {
        if (i + kPrefetchAhead < kPageSlots) Prefetch(slots[i + kPrefetchAhead]);
        visit(Serial{static_cast<std::uint32_t>(page) + i}, slots[i]);
      }
    }
  }
}

// In batches, having first asked the cache for each slot and its entity.
template <class Visit>
void ForEachChanged(const EntityTable& table, const SerialSet& changed, SerialRange range,
                    const Visit& visit) {
  if (range.begin == range.end) return;
  constexpr std::size_t kBatch = 512;
  std::array<std::pair<Serial, Slot*>, kBatch> batch;
  std::size_t count = 0;
  const auto flush = [&] {
    for (std::size_t i = 0; i < count + kPrefetchAhead; ++i) {
      if (i < count) Prefetch(*batch[i].second);
      if (i >= kPrefetchAhead)
        visit(batch[i - kPrefetchAhead].first, *batch[i - kPrefetchAhead].second);
    }
    count = 0;
  };
  changed.ForEach([&](Serial serial) {
    if (!range.Contains(serial)) return;
    batch[count] = {serial, table.FindSlot(serial)};
    __builtin_prefetch(batch[count].second);
    if (++count == kBatch) flush();
  });
  flush();
}

template <class Visit>
void ForEachWaiting(const EntityTable& table, const SweepPlan& plan, const Visit& visit) {
  const SerialRange all = plan.cut.all_waiting;
  SHARDKEEP_CHECK(all.begin % kPageSlots == 0 && all.end % kPageSlots == 0,
                  "whole pages of slots wait");
  ForEachChanged(table, plan.changed, {.end = all.begin}, visit);
  ForEachSlot(table, plan.cut, visit);
  ForEachChanged(table, plan.changed, {.begin = all.end}, visit);
}

class Sweeper {
 public:
  Sweeper(EntityTable& table, const SweepPlan& plan, FrameWriter& frame)
      : table_(table), plan_(plan), frame_(frame), scratch_(&table.layouts) {}

  [[gnu::flatten]] void Visit(Serial serial, Slot& slot) {
    std::optional<Record> record;
    bool written = false;
    bool mine = false;
    {
      // Nothing but Serialize runs under the claim, since the game thread may be waiting for it.
      const SlotClaim claim(slot, plan_.cut.epoch);
      mine = claim.IsMine();
      if (const Entity* entity = mine ? slot.entity.load(std::memory_order_relaxed) : nullptr) {
        record = Serialize(*entity);
        written = !record;
      }
    }
    if (!mine) record = table_.barrier_log.Take(serial);
    if (!written) Write(serial, record);
    frame_.FlushIfFull();
  }

 private:
  // Straight into the frame, unless an audit has to look at the record first.
  std::optional<Record> Serialize(const Entity& entity) {
    try {
      if (plan_.audit == nullptr) {
        frame_.Add(entity);
        return std::nullopt;
      }
      Out(scratch_).Clear();
      WriteEntity(scratch_, entity);
      return Record{entity.Id(), Out(scratch_).Bytes()};
    } catch (...) {
      RethrowNaming(entity, "save");
    }
  }

  void Write(Serial serial, const std::optional<Record>& record) {
    const bool changed = plan_.changed.Contains(serial);
    if (!record) {
      if (changed && !plan_.full) frame_.Add({{serial, 0}, {}});
      return;
    }
    const bool in_store = !changed && plan_.audit != nullptr && plan_.audit->Matches(*record);
    if (plan_.full || !in_store) frame_.Add(*record);
  }

  EntityTable& table_;
  const SweepPlan& plan_;
  FrameWriter& frame_;
  OwningWriter scratch_;
};

}  // namespace

void Sweep(EntityTable& table, const SweepPlan& plan, FrameWriter& frame) {
  Sweeper sweeper(table, plan, frame);
  ForEachWaiting(table, plan, [&](Serial serial, Slot& slot) { sweeper.Visit(serial, slot); });
}

void ReleaseWaiting(EntityTable& table, const SweepPlan& plan) {
  ForEachWaiting(table, plan,
                 [&](Serial, Slot& slot) { const SlotClaim claim(slot, plan.cut.epoch); });
}

}  // namespace shardkeep::detail
