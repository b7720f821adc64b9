#include "store/overlay.h"

#include <algorithm>
#include <map>

#include "base/arena.h"
#include "base/in_parallel.h"

namespace shardkeep::detail {
namespace {

struct OverlaidBlock {
  const StoreFile* file;
  const BlockPlace* place;
};

// Cuts `blocks` into that many runs, of about as many bytes each.
std::vector<std::vector<OverlaidBlock>> Deal(const std::vector<OverlaidBlock>& blocks,
                                             std::uint64_t bytes, std::size_t hands) {
  std::vector<std::vector<OverlaidBlock>> runs(hands);
  std::uint64_t bytes_dealt = 0;
  for (const OverlaidBlock& block : blocks) {
    runs[bytes_dealt * hands / (bytes + 1)].push_back(block);
    bytes_dealt += block.place->header.raw_size;
  }
  return runs;
}

}  // namespace

// What one thread has found. It must be given blocks from the newest frame to the oldest. Threads
// share nothing, so several may have a record of one serial.
//
// A journal may have millions of patches of a few bytes each, so what stands before each is short:
// one varint of its size, its place in the group, and whether it is a patch; and if not, a varint
// generation.
class Overlay::Share {
 public:
  Share(SerialRange range, std::size_t memory_budget, Arena::Pages pages)
      : range_(range), memory_budget_(memory_budget), memory_(pages) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() {
    while (!groups_.empty()) DropLastGroup();
  }

  void Read(const StoreFile& file, const BlockPlace& block) {
    if (block.header.first >= range_.end) return;
    file.ReadRecords(block, buffer_, records_);
    auto group = groups_.end();
    for (const Record& record : records_) {
      if (!range_.Contains(record.id.serial)) continue;
      const bool is_superseded = record.IsPatch() ? superseded_.Contains(record.id.serial)
                                                  : !superseded_.Insert(record.id.serial);
      if (is_superseded) continue;
      const std::uint32_t first = GroupOf(ToNumber(record.id.serial));
      if (group == groups_.end() || group->first != first)
        group = groups_.try_emplace(group == groups_.end() ? group : std::next(group), first);
      Append(group->second, record);
    }
    while (memory_used_ > memory_budget_ && groups_.size() > 1) DropLastGroup();
  }

  [[nodiscard]] std::uint64_t End() const { return range_.end; }

  void ListGroups(std::vector<std::uint32_t>& firsts) const {
    for (const auto& [first, group] : groups_) firsts.push_back(first);
  }

  void AddTo(GroupChanges& changes, std::uint32_t first) const {
    const auto group = groups_.find(first);
    if (group == groups_.end()) return;
    const auto visit_chunk = [&](const Chunk& chunk) {
      for (Decoder in({chunk.bytes, chunk.used}, kRecordSlack); in.Remaining() > 0;) {
        const std::uint64_t head = in.Varint();
        const Serial serial{first + static_cast<std::uint32_t>(head / 2 % kGroupSerials)};
        const std::uint32_t generation = head % 2 != 0 ? kPatchGeneration : in.Varint32();
        changes.AddOlder({{serial, generation}, in.Raw(head / 2 / kGroupSerials)});
      }
    };
    for (const Chunk& chunk : group->second.full) visit_chunk(chunk);
    visit_chunk(group->second.open);
  }

 private:
  struct Chunk {
    std::byte* bytes = nullptr;
    std::uint32_t capacity = 0;
    std::uint32_t used = 0;
  };
  struct Group {
    Chunk open;
    std::vector<Chunk> full;
  };

  void Append(Group& group, const Record& record) {
    const std::size_t size = record.bytes.size();
    const std::size_t room = 2 * kMaxVarintBytes + size + kRecordSlack;
    Chunk& chunk = group.open;
    if (chunk.capacity - chunk.used < room) [[unlikely]]
      StartChunk(group, room);

    const std::uint64_t size_and_place =
        std::uint64_t{size} * kGroupSerials + ToNumber(record.id.serial) % kGroupSerials;
    std::byte* at =
        PutVarint(chunk.bytes + chunk.used, 2 * size_and_place + (record.IsPatch() ? 1 : 0));
    if (!record.IsPatch()) at = PutVarint32(at, record.id.generation);
    // Both sides have slack, and a copy of a fixed size needs no call.
    std::memcpy(at, record.bytes.data(), kRecordSlack);
    if (size > kRecordSlack) std::memcpy(at, record.bytes.data(), size);
    chunk.used = static_cast<std::uint32_t>(at + size - chunk.bytes);
  }

  // They grow, so that a world with sparse serials takes little for each group.
  void StartChunk(Group& group, std::size_t needed) {
    constexpr std::size_t kSmallest = 256;
    constexpr std::size_t kLargestUsual = 4096;
    const std::size_t usual =
        std::clamp(std::size_t{4} * group.open.capacity, kSmallest, kLargestUsual);
    const std::size_t capacity = needed <= usual ? usual : (needed + 63) / 64 * 64;
    if (group.open.bytes != nullptr) group.full.push_back(std::exchange(group.open, {}));
    group.open = {static_cast<std::byte*>(memory_.Allocate(capacity, 1)),
                  static_cast<std::uint32_t>(capacity)};
    memory_used_ += capacity;
  }

  void DropLastGroup() {
    const auto last = groups_.extract(std::prev(groups_.end()));
    const auto free = [&](const Chunk& chunk) {
      if (chunk.bytes != nullptr) memory_.Deallocate(chunk.bytes, chunk.capacity, 1);
      memory_used_ -= chunk.capacity;
    };
    for (const Chunk& chunk : last.mapped().full) free(chunk);
    free(last.mapped().open);
    range_.end = last.key();
  }

  SerialRange range_;
  std::size_t memory_budget_;
  std::size_t memory_used_ = 0;
  Arena memory_;
  std::map<std::uint32_t, Group> groups_;  // By first serial.
  SerialSet superseded_;                   // By a whole record, or a deletion.
  BlockBuffer buffer_;
  std::vector<Record> records_;
};

std::size_t FirstBlockFrom(const Frame& frame, std::uint64_t serial) {
  const auto found =
      std::partition_point(frame.records.begin(), frame.records.end(),
                           [&](const BlockPlace& block) { return block.header.last < serial; });
  return static_cast<std::size_t>(found - frame.records.begin());
}

Overlay::Overlay(std::span<const Frame> journal, SerialRange wanted, std::size_t memory_budget,
                 unsigned workers)
    : range_(wanted) {
  constexpr std::uint64_t kBytesWorthAThread = std::uint64_t{1} << 20U;
  std::vector<OverlaidBlock> blocks;
  std::uint64_t bytes = 0;
  for (std::size_t newer = 0; newer < journal.size(); ++newer) {
    const Frame& frame = journal[journal.size() - 1 - newer];
    for (const BlockPlace& block :
         std::span(frame.records).subspan(FirstBlockFrom(frame, wanted.begin))) {
      if (block.header.first >= wanted.end) break;
      blocks.push_back({frame.file.get(), &block});
      bytes += block.header.raw_size;
    }
  }
  if (blocks.empty()) return;

  const bool is_unbounded = memory_budget == SIZE_MAX;
  shares_.resize(std::clamp<std::uint64_t>(bytes / kBytesWorthAThread, 1, workers));
  const auto lists = Deal(blocks, bytes, shares_.size());
  ForEachPart(shares_.size(), workers, [&](std::size_t share, unsigned /*worker*/) {
    shares_[share] =
        std::make_unique<Share>(wanted, memory_budget / shares_.size(),
                                is_unbounded ? Arena::Pages::kHuge : Arena::Pages::kNormal);
    for (const OverlaidBlock& block : lists[share]) shares_[share]->Read(*block.file, *block.place);
  });

  for (const std::unique_ptr<Share>& share : shares_) {
    range_.end = std::min(range_.end, share->End());
    share->ListGroups(groups_);
  }
  std::erase_if(groups_, [&](std::uint32_t first) { return first >= range_.end; });
  std::ranges::sort(groups_);
  groups_.erase(std::unique(groups_.begin(), groups_.end()), groups_.end());
}

Overlay::~Overlay() = default;

void Overlay::ReadGroup(std::uint32_t group, GroupChanges& changes) const {
  changes.Start(group);
  for (const std::unique_ptr<Share>& share : shares_) share->AddTo(changes, group);
}

}  // namespace shardkeep::detail
