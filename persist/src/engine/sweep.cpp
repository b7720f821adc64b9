#include "engine/sweep.h"

#include "base/invariant.h"
#include "engine/slot_claim.h"

namespace shardkeep::detail {
namespace {

// One core sweeps this many in a few milliseconds.
constexpr std::size_t kObjectsInAShortSweep = 32'768;
constexpr std::uint64_t kObjectsWorthAThread = 4096;

template <class Visit>
void ForEachSlot(const EntityTable& table, const Cut& cut, SerialRange range, const Visit& visit) {
  SHARDKEEP_CHECK(range.begin % kPageSlots == 0 && range.end % kPageSlots == 0,
                  "whole pages of slots wait");
  for (std::size_t kind = 0; kind < kEntityKinds; ++kind) {
    const std::uint64_t first =
        std::max<std::uint64_t>(ToNumber(FirstSerial(static_cast<EntityKind>(kind))), range.begin);
    const std::uint64_t end = std::min(cut.ends[kind], range.end);
    for (std::uint64_t page = first / kPageSlots * kPageSlots; page < end; page += kPageSlots) {
      Slot* const slots = table.FindSlot(Serial{static_cast<std::uint32_t>(page)});
      for (std::uint32_t i = 0; slots != nullptr && i < kPageSlots; ++i) {
        if (i + kPrefetchAhead < kPageSlots) Prefetch(slots[i + kPrefetchAhead]);
        visit(Serial{static_cast<std::uint32_t>(page) + i}, slots[i]);
      }
    }
  }
}

using Serials = std::span<const Serial>;
constexpr auto kNoPreview = [](Serials /*batch*/) {};

// Visits the serials that `list` gives to its argument. It goes in batches, having first shown each
// to `preview`, and asked the cache for each slot and its entity.
template <class List, class Preview, class Visit>
void ForEachListed(const EntityTable& table, const List& list, const Preview& preview,
                   const Visit& visit) {
  constexpr std::size_t kBatch = 512;
  std::array<Serial, kBatch> serials;
  std::array<Slot*, kBatch> slots;
  std::size_t count = 0;
  const auto flush = [&] {
    preview(Serials(serials).first(count));
    for (std::size_t i = 0; i < count + kPrefetchAhead; ++i) {
      if (i < count) Prefetch(*slots[i]);
      if (i >= kPrefetchAhead) visit(serials[i - kPrefetchAhead], *slots[i - kPrefetchAhead]);
    }
    count = 0;
  };
  list([&](Serial serial) {
    serials[count] = serial;
    slots[count] = table.FindSlot(serial);
    PrefetchLine(slots[count]);
    if (++count == kBatch) flush();
  });
  flush();
}

template <class Preview, class Visit>
void ForEachWaiting(const EntityTable& table, const SweepPlan& plan, SerialRange part,
                    const Preview& preview, const Visit& visit) {
  const auto visit_changed = [&](SerialRange range) {
    if (range.IsEmpty()) return;
    ForEachListed(
        table, [&](const auto& add) { plan.changed.ForEachIn(range, add); }, preview, visit);
  };
  const SerialRange all = plan.cut.all_waiting;
  visit_changed(part.Within({.end = all.begin}));
  ForEachSlot(table, plan.cut, part.Within(all), visit);
  visit_changed(part.Within({.begin = all.end}));
}

// One thread's sweep of one part.
class Sweeper {
 public:
  // In a full snapshot, the records from `least_kept` bytes on get saved copies.
  Sweeper(EntityTable& table, const SweepPlan& plan, RecordPacker& packer, std::size_t least_kept,
          std::mutex& turn_to_show)
      : plan_(plan),
        packer_(packer),
        stand_ins_(table.stand_ins),
        copies_(table.barrier_log),
        saved_(table.saved_copies),
        sketcher_(table.layouts),
        least_kept_(least_kept),
        turn_to_show_(turn_to_show) {
    AwaitFrom(0);
  }

  [[gnu::always_inline]] void Visit(Serial serial, Slot& slot) {
    const Found found = Capture(slot);
    if (found != Found::kAndPacked) [[unlikely]] {
      Write(serial, found);
    } else if (copy_.sketch.bytes.size() >= least_kept_ || ToNumber(serial) >= next_awaited_)
        [[unlikely]] {
      NoteStored(copy_);
    }
    packer_.FlushIfFull();
  }

  void Preview(Serials batch) const { saved_.Prefetch(batch); }
  void Finish() const { copies_.Finish(); }

 private:
  enum class Found : std::uint8_t { kAndPacked, kAndCopied, kEmpty, kCapturedAlready };

  // Nothing but Serialize runs under the claim, since the game thread may be waiting for it.
  [[gnu::always_inline]] Found Capture(Slot& slot) {
    const SlotClaim claim(slot, epoch_);
    if (!claim.IsMine()) return Found::kCapturedAlready;
    const Entity* const entity = slot.entity.load(std::memory_order_relaxed);
    if (entity == nullptr) return Found::kEmpty;
    if (!packs_at_once_) return Copy(*entity);
    try {
      copy_.sketch.bytes = packer_.Add(*entity);
    } catch (...) {
      return Copy(*entity);  // That fails again, and notes why.
    }
    copy_.id = entity->Id();
    return Found::kAndPacked;
  }

  [[gnu::noinline]] Found Copy(const Entity& entity) {
    copy_ = stand_ins_.CopyOf(entity, sketcher_);
    return Found::kAndCopied;
  }

  [[gnu::noinline]] void Write(Serial serial, Found found) {
    std::optional<ObjectCopy> copy;
    if (found == Found::kAndCopied) copy = std::exchange(copy_, {});
    if (found == Found::kCapturedAlready) copy = copies_.Take(serial);
    if (!copy) {
      if (plan_.full || !plan_.changed.Contains(serial)) return;
      saved_.Drop(serial);
      return packer_.Add({{serial, 0}, {}});
    }

    std::string stand_in;
    if (copy->sketch.bytes.empty()) {
      stand_in = plan_.stand_in_for(copy->id);
      copy->sketch = {AsBytes(stand_in)};
    }
    const bool is_audited = plan_.audit != nullptr && !plan_.changed.Contains(serial);
    if (!plan_.full && !is_audited) {
      ShowIfAwaited(*copy);
      if (const std::optional<Record> change = saved_.Update(*copy)) packer_.Add(*change);
      return;
    }

    const Record record{copy->id, copy->sketch.AsRecord(whole_)};
    const bool is_in_store = is_audited && plan_.audit->Matches(record);
    if (!plan_.full && is_in_store) return;
    packer_.Add(record);
    if (!plan_.full) saved_.Drop(serial);
    if (record.bytes.size() >= least_kept_) saved_.Keep(*copy);
    ShowIfAwaited(*copy);
  }

  [[gnu::noinline]] void NoteStored(const ObjectCopy& copy) {
    if (copy.sketch.bytes.size() >= least_kept_) saved_.Keep(copy);
    ShowIfAwaited(copy);
  }

  void ShowIfAwaited(const ObjectCopy& copy) {
    if (ToNumber(copy.id.serial) < next_awaited_) return;
    const auto ahead = plan_.awaited.subspan(next_place_);
    std::size_t place = next_place_;
    if (ahead.front() != copy.id.serial)
      place +=
          static_cast<std::size_t>(std::ranges::lower_bound(ahead, copy.id.serial) - ahead.begin());
    for (; place < plan_.awaited.size() && plan_.awaited[place] == copy.id.serial; ++place) {
      const std::lock_guard lock(turn_to_show_);
      plan_.show(place, copy.sketch);
    }
    AwaitFrom(place);
  }

  void AwaitFrom(std::size_t place) {
    next_place_ = place;
    next_awaited_ = place < plan_.awaited.size() ? ToNumber(plan_.awaited[place]) : UINT64_MAX;
  }

  const SweepPlan& plan_;
  std::uint32_t epoch_ = plan_.cut.epoch;
  bool packs_at_once_ = plan_.full && plan_.audit == nullptr;
  RecordPacker& packer_;
  StandIns& stand_ins_;
  BarrierLog::Reader copies_;
  SavedCopies::Cursor saved_;
  Sketcher sketcher_;
  OwningWriter whole_;
  ObjectCopy copy_;  // In `sketcher_`, or in the packer.
  std::size_t least_kept_;

  std::mutex& turn_to_show_;
  std::size_t next_place_ = 0;
  std::uint64_t next_awaited_ = 0;  // The serial there.
};

// An estimate, since some may have been deleted.
std::uint64_t WaitingCount(const SweepPlan& plan) {
  return plan.cut.all_waiting == SerialRange() ? plan.cut.objects : plan.changed.Size();
}

// Runs of whole pages, which are about equal in work if the changes are spread evenly.
std::vector<SerialRange> PartsOfSweep(const EntityTable& table, const SweepPlan& plan,
                                      unsigned workers) {
  constexpr std::uint64_t kMostInAPart = 4 * kObjectsWorthAThread;
  const std::uint64_t count =
      std::max(2 * std::uint64_t{workers}, WaitingCount(plan) / kMostInAPart);
  const std::uint64_t pages = std::max<std::uint64_t>(plan.cut.objects / count / kPageSlots, 1);
  std::vector<SerialRange> parts = {table.PagesFrom(0, pages)};
  while (parts.back().end != SerialRange().end)
    parts.push_back(table.PagesFrom(parts.back().end, pages));
  return parts;
}

}  // namespace

void CaptureBusiest(EntityTable& table, const SweepPlan& plan, const DirtyList& changed) {
  if (WaitingCount(plan) <= 2 * kObjectsInAShortSweep) return;
  Sketcher sketcher(table.layouts);
  ForEachListed(
      table, [&](const auto& add) { changed.ForEachOfFirst(kObjectsInAShortSweep, add); },
      kNoPreview,
      [&](Serial, Slot& slot) {
        std::optional<ObjectCopy> copy;
        if (const SlotClaim claim(slot, plan.cut.epoch); claim.IsMine()) {
          if (const Entity* entity = slot.entity.load(std::memory_order_relaxed))
            copy = table.stand_ins.CopyOf(*entity, sketcher);
        }
        if (copy) table.barrier_log.Keep(*copy);
      });
}

void Sweep(EntityTable& table, const SweepPlan& plan, FrameWriter& frame) {
  // An audit reads the store from front to back.
  const unsigned most_workers = plan.audit == nullptr ? plan.workers : 1;
  const auto workers = static_cast<unsigned>(
      std::clamp<std::uint64_t>(WaitingCount(plan) / kObjectsWorthAThread, 1, most_workers));
  const std::vector<SerialRange> parts =
      workers > 1 ? PartsOfSweep(table, plan, workers) : std::vector<SerialRange>(1);
  const std::size_t least_kept = plan.full ? table.saved_copies.StartOver(plan.cut.objects) : 0;
  std::mutex turn_to_show;
  frame.AddParts(parts.size(), workers, [&](std::size_t part, RecordPacker& packer) {
    Sweeper sweeper(table, plan, packer, least_kept, turn_to_show);
    ForEachWaiting(
        table, plan, parts[part], [&](Serials batch) { sweeper.Preview(batch); },
        [&](Serial serial, Slot& slot) { sweeper.Visit(serial, slot); });
    sweeper.Finish();
  });
  frame.EndRecords();
}

void ReleaseWaiting(EntityTable& table, const SweepPlan& plan) {
  ForEachWaiting(table, plan, {}, kNoPreview,
                 [&](Serial, Slot& slot) { const SlotClaim claim(slot, plan.cut.epoch); });
}

}  // namespace shardkeep::detail
