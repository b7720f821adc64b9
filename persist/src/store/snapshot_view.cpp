#include "store/snapshot_view.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "base/serial_set.h"

namespace shardkeep::detail {
namespace {

// The first of a frame's blocks that can hold `serial` or a later one.
std::size_t FirstBlockFrom(const Frame& frame, std::uint64_t serial) {
  const auto found =
      std::partition_point(frame.records.begin(), frame.records.end(),
                           [&](const BlockPlace& block) { return block.header.last < serial; });
  return static_cast<std::size_t>(found - frame.records.begin());
}

// A share of the base, so that the number of passes does not grow with the world.
std::size_t DefaultBudget(const SnapshotView& view) {
  return std::clamp<std::size_t>(view.Base().end / 6, std::size_t{4} << 20U,
                                 std::size_t{256} << 20U);
}

}  // namespace

SnapshotView::SnapshotView(const WorldId& world, Frame base, std::vector<Frame> journal,
                           Layouts layouts)
    : world_(world),
      base_(std::move(base)),
      journal_(std::move(journal)),
      layouts_(std::move(layouts)) {}

SnapshotView SnapshotView::Assemble(const WorldId& world, Frame base, std::vector<Frame> journal) {
  Layouts layouts;
  for (const BlockPlace& block : base.layouts) base.file->ReadLayouts(block, layouts);
  const SnapshotInfo* previous = &base.info;
  for (const Frame& frame : journal) {
    if (frame.info.predecessor != previous->number ||
        frame.info.predecessor_token != previous->token) {
      frame.file->Fail(frame.begin, "does not follow from the snapshot before it");
    }
    for (const BlockPlace& block : frame.layouts) frame.file->ReadLayouts(block, layouts);
    previous = &frame.info;
  }
  return {world, std::move(base), std::move(journal), std::move(layouts)};
}

std::optional<Record> FindInFrame(const Frame& frame, Serial serial, BlockBuffer& buffer) {
  const std::size_t block = FirstBlockFrom(frame, ToNumber(serial));
  if (block == frame.records.size() || frame.records[block].header.first > ToNumber(serial))
    return std::nullopt;
  std::vector<Record> records;
  frame.file->ReadRecords(frame.records[block], buffer, records);
  const auto found =
      std::partition_point(records.begin(), records.end(),
                           [&](const Record& record) { return record.id.serial < serial; });
  return found != records.end() && found->id.serial == serial ? std::optional(*found)
                                                              : std::nullopt;
}

std::optional<Record> SnapshotView::Find(Serial serial, BlockBuffer& buffer) const {
  for (auto frame = journal_.rbegin(); frame != journal_.rend(); ++frame) {
    if (const auto record = FindInFrame(*frame, serial, buffer))
      return record->IsDeletion() ? std::nullopt : record;
  }
  return FindInFrame(base_, serial, buffer);
}

std::vector<SerialRange> SnapshotView::Partition(std::size_t blocks) const {
  std::vector<SerialRange> ranges(1);
  for (std::size_t i = blocks; i < base_.records.size(); i += blocks) {
    ranges.back().end = base_.records[i].header.first;
    ranges.emplace_back().begin = base_.records[i].header.first;
  }
  return ranges;
}

Overlay::Overlay(const SnapshotView& view, SerialRange wanted, std::size_t memory_budget)
    : range_(wanted) {
  SerialSet seen;
  BlockBuffer buffer;
  std::vector<Record> records;
  for (auto frame = view.Journal().rbegin(); frame != view.Journal().rend(); ++frame) {
    for (const BlockPlace& block :
         std::span(frame->records).subspan(FirstBlockFrom(*frame, range_.begin))) {
      if (block.header.first >= range_.end) break;
      frame->file->ReadRecords(block, buffer, records);
      for (const Record& record : records) {
        const std::uint32_t serial = ToNumber(record.id.serial);
        if (serial < range_.begin || serial >= range_.end || !seen.Insert(record.id.serial))
          continue;
        entries_.push_back({record.id, bytes_.size(), record.bytes.size()});
        bytes_.insert(bytes_.end(), record.bytes.begin(), record.bytes.end());
      }
      while (entries_.size() > 1 && bytes_.size() + entries_.size() * sizeof(Entry) > memory_budget)
        DropUpperHalf();
    }
  }
  Sort();
  bytes_.resize(bytes_.size() + kRecordSlack);
}

void Overlay::Sort() {
  std::sort(entries_.begin(), entries_.end(),
            [](const Entry& a, const Entry& b) { return a.id.serial < b.id.serial; });
}

// Until Sort, entries are in the order of their bytes, so those that stay can slide down in place.
void Overlay::DropUpperHalf() {
  std::vector<Serial> serials;
  serials.reserve(entries_.size());
  for (const Entry& entry : entries_) serials.push_back(entry.id.serial);
  const auto middle = serials.begin() + static_cast<std::ptrdiff_t>(serials.size() / 2);
  std::nth_element(serials.begin(), middle, serials.end());
  range_.end = ToNumber(*middle);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.id.serial >= *middle; });
  std::size_t used = 0;
  for (Entry& entry : entries_) {
    if (entry.size > 0)
      std::memmove(bytes_.data() + used, bytes_.data() + entry.offset, entry.size);
    entry.offset = used;
    used += entry.size;
  }
  bytes_.resize(used);
}

RecordCursor::RecordCursor(const SnapshotView& view) : RecordCursor(view, DefaultBudget(view)) {}

RecordCursor::RecordCursor(const SnapshotView& view, std::size_t memory_budget)
    : view_(view),
      memory_budget_(memory_budget),
      own_overlay_(std::in_place, view, range_, memory_budget),
      overlay_(&*own_overlay_) {}

RecordCursor::RecordCursor(const SnapshotView& view, const Overlay& overlay, SerialRange range)
    : view_(view),
      range_(range),
      overlay_(&overlay),
      next_block_(FirstBlockFrom(view.Base(), range.begin)) {
  const auto first = std::partition_point(
      overlay.Entries().begin(), overlay.Entries().end(),
      [&](const Overlay::Entry& e) { return ToNumber(e.id.serial) < range.begin; });
  next_entry_ = static_cast<std::size_t>(first - overlay.Entries().begin());
  while (PeekBase() != nullptr && ToNumber(PeekBase()->id.serial) < range.begin) ++next_record_;
}

const Record* RecordCursor::PeekBase() {
  if (next_record_ == block_.size()) [[unlikely]] {
    const std::vector<BlockPlace>& blocks = view_.Base().records;
    if (next_block_ == blocks.size() || blocks[next_block_].header.first >= range_.end)
      return nullptr;
    view_.Base().file->ReadRecords(blocks[next_block_++], buffer_, block_);
    next_record_ = 0;
  }
  return &block_[next_record_];
}

bool RecordCursor::NextOverlay() {
  const std::uint64_t covered = overlay_->Range().end;
  if (covered >= range_.end) return false;
  overlay_ = &own_overlay_.emplace(view_, SerialRange{covered, range_.end}, memory_budget_);
  next_entry_ = 0;
  return true;
}

const Record* RecordCursor::Next() {
  for (;;) {
    const std::uint64_t end = std::min(range_.end, overlay_->Range().end);
    const Record* const base = PeekBase();
    const std::vector<Overlay::Entry>& entries = overlay_->Entries();
    const std::uint64_t base_serial = base != nullptr ? ToNumber(base->id.serial) : end;
    const std::uint64_t newer_serial =
        next_entry_ < entries.size() ? ToNumber(entries[next_entry_].id.serial) : end;
    if (std::min(base_serial, newer_serial) >= end) {
      if (!NextOverlay()) return nullptr;
      continue;
    }
    if (base_serial <= newer_serial) ++next_record_;
    if (base_serial < newer_serial) return base;
    current_ = overlay_->RecordOf(entries[next_entry_++]);
    if (!current_.IsDeletion()) return &current_;
  }
}

void ReadInParallel(const SnapshotView& view, unsigned workers,
                    const std::function<void(RecordCursor&, unsigned)>& visit) {
  constexpr std::size_t kBlocksPerPart = 4;
  const Overlay overlay(view);
  const std::vector<SerialRange> parts = view.Partition(kBlocksPerPart);
  std::atomic<std::size_t> next_part = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto work = [&](unsigned worker) {
    try {
      for (std::size_t part = next_part++; part < parts.size(); part = next_part++) {
        RecordCursor cursor(view, overlay, parts[part]);
        visit(cursor, worker);
      }
    } catch (...) {
      next_part = parts.size();
      const std::lock_guard lock(mutex);
      if (failure == nullptr) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (unsigned worker = 1; worker < std::min<std::size_t>(workers, parts.size()); ++worker)
      threads.emplace_back(work, worker);
    work(0);
  }
  if (failure != nullptr) std::rethrow_exception(failure);
}

}  // namespace shardkeep::detail
