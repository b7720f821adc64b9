#include "store/snapshot_view.h"

#include <algorithm>

#include "base/in_parallel.h"

namespace shardkeep::detail {

std::span<const Record> TakeBelow(std::span<const Record>& records, std::uint64_t end) {
  const auto rest = std::ranges::partition_point(
      records, [&](const Record& record) { return ToNumber(record.id.serial) < end; });
  const std::span<const Record> taken(records.begin(), rest);
  records = {rest, records.end()};
  return taken;
}

void Mix(std::span<const Record> older, std::span<const Record> newer,
         std::vector<Record>& mixture) {
  mixture.clear();
  auto old = older.begin();
  for (const Record& record : newer) {
    for (; old != older.end() && old->id.serial < record.id.serial; ++old) mixture.push_back(*old);
    if (old != older.end() && old->id.serial == record.id.serial) ++old;
    if (!record.IsDeletion()) mixture.push_back(record);
  }
  mixture.insert(mixture.end(), old, older.end());
}

SnapshotView::SnapshotView(const WorldId& world, Frame base, std::vector<Frame> journal,
                           Layouts layouts, Orphans orphans)
    : world_(world),
      base_(std::move(base)),
      journal_(std::make_shared<const std::vector<Frame>>(std::move(journal))),
      layouts_(std::move(layouts)),
      orphans_(orphans) {}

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

std::size_t ModestBudget(const SnapshotView& view) {
  return std::clamp<std::size_t>(view.Base().end / 6, std::size_t{4} << 20U,
                                 std::size_t{256} << 20U);
}

RecordCursor::RecordCursor(const SnapshotView& view, std::size_t memory_budget, SerialRange range)
    : view_(view),
      range_(range),
      memory_budget_(memory_budget),
      own_overlay_(std::in_place, view.Journal(), range, memory_budget),
      overlay_(&*own_overlay_) {
  Seek();
}

RecordCursor::RecordCursor(const SnapshotView& view, const Overlay& overlay, SerialRange range)
    : view_(view), range_(range), overlay_(&overlay) {
  Seek();
}

void RecordCursor::Seek() {
  position_ = range_.begin;
  next_block_ = FirstBlockFrom(view_.Base(), position_);
  const std::vector<std::uint32_t>& groups = overlay_->Groups();
  const auto group = std::ranges::lower_bound(groups, GroupOf(position_));
  next_group_ = static_cast<std::size_t>(group - groups.begin());
}

// Each of these two returns the serial below which it has read all that is left to merge.
std::uint64_t RecordCursor::FillFromBase() {
  const std::vector<BlockPlace>& blocks = view_.Base().records;
  const auto start_of_next = [&] {
    return next_block_ < blocks.size() ? blocks[next_block_].header.first : range_.end;
  };
  if (start_of_next() <= position_) {
    view_.Base().file->ReadRecords(blocks[next_block_++], buffer_, block_);
    older_ = block_;
    TakeBelow(older_, position_);
  }
  return start_of_next();
}

std::uint64_t RecordCursor::FillFromJournal() {
  if (position_ == overlay_->Range().end) {
    overlay_ =
        &own_overlay_.emplace(view_.Journal(), SerialRange{position_, range_.end}, memory_budget_);
    next_group_ = 0;
  }
  const std::vector<std::uint32_t>& groups = overlay_->Groups();
  const auto start_of_next = [&] {
    return next_group_ < groups.size() ? groups[next_group_] : overlay_->Range().end;
  };
  if (next_group_ < groups.size() && groups[next_group_] <= position_)
    overlay_->ReadGroup(groups[next_group_++], group_);
  return start_of_next();
}

bool RecordCursor::Merge() {
  next_ = 0;
  for (merged_ = {}; merged_.empty() && position_ < range_.end;) {
    const SerialRange run{position_, std::min({FillFromBase(), FillFromJournal(), range_.end})};
    position_ = run.end;
    merged_ = TakeBelow(older_, position_);
    const std::span<const Record> newer = group_.Outcome(merged_, run, view_.ItsOrphans());
    if (!newer.empty()) {
      Mix(merged_, newer, mixture_);
      merged_ = mixture_;
    }
  }
  return !merged_.empty();
}

std::vector<SerialRange> PartsOf(const SnapshotView& view, const Overlay& overlay) {
  constexpr std::size_t kBlocksPerPart = 2;
  constexpr std::size_t kMostGroupsPerPart = 32;
  std::vector<SerialRange> parts = {overlay.Range()};
  std::size_t groups_in_part = 0;
  const auto cut_at = [&](std::uint64_t serial) {
    groups_in_part = 0;
    if (serial <= parts.back().begin || serial >= parts.back().end) return;
    parts.push_back({serial, std::exchange(parts.back().end, serial)});
  };
  // A cut between blocks is the better one, since no block is then read twice.
  const std::vector<BlockPlace>& blocks = view.Base().records;
  std::size_t block = FirstBlockFrom(view.Base(), overlay.Range().begin) + kBlocksPerPart;
  const auto cut_blocks_up_to = [&](std::uint64_t serial) {
    for (; block < blocks.size() && blocks[block].header.first <= serial; block += kBlocksPerPart)
      cut_at(blocks[block].header.first);
  };
  for (const std::uint32_t group : overlay.Groups()) {
    cut_blocks_up_to(group);
    if (++groups_in_part > kMostGroupsPerPart) cut_at(group);
  }
  cut_blocks_up_to(overlay.Range().end);
  return parts;
}

void ReadInParallel(const SnapshotView& view, unsigned workers,
                    const std::function<void(RecordCursor&, unsigned)>& visit) {
  const Overlay overlay(view.Journal(), {}, SIZE_MAX, workers);
  const std::vector<SerialRange> parts = PartsOf(view, overlay);
  ForEachPart(parts.size(), workers, [&](std::size_t part, unsigned worker) {
    RecordCursor cursor(view, overlay, parts[part]);
    visit(cursor, worker);
  });
}

}  // namespace shardkeep::detail
