#include "store/overlay.h"

#include <algorithm>
#include <map>

#include "base/arena.h"
#include "base/in_parallel.h"

namespace shardkeep::detail {
namespace {

// What stands before each record's bytes.
struct OverlaidHead {
  ObjectId id;
  std::uint32_t size;
  std::uint32_t age;  // How many frames are newer than its own.
};

OverlaidHead HeadAt(const std::byte* place) {
  OverlaidHead head{};
  std::memcpy(&head, place, sizeof head);
  return head;
}

struct OverlaidBlock {
  const StoreFile* file;
  const BlockPlace* place;
  std::uint32_t age;
};

// Gives each of `hands` lists about as many bytes, from the newest block to the oldest.
//
// With `by_serial`, a list has neighbouring serials as far as the blocks allow, so that fewer
// records are kept twice. That is of no use if only the first of those lists will fit in memory.
std::vector<std::vector<OverlaidBlock>> Deal(std::vector<OverlaidBlock> blocks, std::uint64_t bytes,
                                             std::size_t hands, bool by_serial) {
  if (by_serial && hands > 1) {
    std::ranges::sort(blocks, {}, [](const OverlaidBlock& block) {
      return std::uint64_t{block.place->header.first} + block.place->header.last;
    });
  }
  std::vector<std::vector<OverlaidBlock>> lists(hands);
  std::uint64_t bytes_dealt = 0;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    lists[by_serial ? bytes_dealt * hands / (bytes + 1) : i % hands].push_back(blocks[i]);
    bytes_dealt += blocks[i].place->header.raw_size;
  }
  for (std::vector<OverlaidBlock>& list : lists)
    std::ranges::stable_sort(list, {}, &OverlaidBlock::age);
  return lists;
}

}  // namespace

// What one thread has found. It must be given blocks from the newest frame to the oldest. Threads
// share nothing, so several may have a record of one serial.
class Overlay::Share {
 public:
  Share(SerialRange range, std::size_t memory_budget, Arena::Pages pages)
      : range_(range), memory_budget_(memory_budget), memory_(pages) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() {
    while (!groups_.empty()) DropLastGroup();
  }

  void Read(const StoreFile& file, const BlockPlace& block, std::uint32_t age) {
    if (block.header.first >= range_.end) return;
    file.ReadRecords(block, buffer_, records_);
    auto group = groups_.end();
    for (const Record& record : records_) {
      if (!range_.Contains(record.id.serial) || !seen_.Insert(record.id.serial)) continue;
      const std::uint32_t first = GroupOf(ToNumber(record.id.serial));
      if (group == groups_.end() || group->first != first)
        group = groups_.try_emplace(group == groups_.end() ? group : std::next(group), first);
      Append(group->second, record, age);
    }
    while (memory_used_ > memory_budget_ && groups_.size() > 1) DropLastGroup();
  }

  [[nodiscard]] std::uint64_t End() const { return range_.end; }

  void ListGroups(std::vector<std::uint32_t>& firsts) const {
    for (const auto& [first, group] : groups_) firsts.push_back(first);
  }

  // Gives the place of each head.
  template <class Visit>
  void ForEachIn(std::uint32_t first, const Visit& visit) const {
    const auto group = groups_.find(first);
    if (group == groups_.end()) return;
    const auto visit_chunk = [&](const Chunk& chunk) {
      for (std::size_t at = 0; at < chunk.used;
           at += sizeof(OverlaidHead) + HeadAt(chunk.bytes + at).size)
        visit(chunk.bytes + at);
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

  void Append(Group& group, const Record& record, std::uint32_t age) {
    const OverlaidHead head{record.id, static_cast<std::uint32_t>(record.bytes.size()), age};
    const std::size_t size = sizeof head + head.size;
    Chunk& chunk = group.open;
    if (chunk.capacity - chunk.used < size + kRecordSlack) [[unlikely]]
      StartChunk(group, size + kRecordSlack);
    std::memcpy(chunk.bytes + chunk.used, &head, sizeof head);
    std::memcpy(chunk.bytes + chunk.used + sizeof head, record.bytes.data(), head.size);
    chunk.used += static_cast<std::uint32_t>(size);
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
  SerialSet seen_;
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
  for (std::uint32_t age = 0; age < journal.size(); ++age) {
    const Frame& frame = journal[journal.size() - 1 - age];
    for (const BlockPlace& block :
         std::span(frame.records).subspan(FirstBlockFrom(frame, wanted.begin))) {
      if (block.header.first >= wanted.end) break;
      blocks.push_back({frame.file.get(), &block, age});
      bytes += block.header.raw_size;
    }
  }
  if (blocks.empty()) return;

  const bool is_unbounded = memory_budget == SIZE_MAX;
  shares_.resize(std::clamp<std::uint64_t>(bytes / kBytesWorthAThread, 1, workers));
  const auto lists = Deal(std::move(blocks), bytes, shares_.size(), is_unbounded);
  ForEachPart(shares_.size(), workers, [&](std::size_t share, unsigned /*worker*/) {
    shares_[share] =
        std::make_unique<Share>(wanted, memory_budget / shares_.size(),
                                is_unbounded ? Arena::Pages::kHuge : Arena::Pages::kNormal);
    for (const OverlaidBlock& block : lists[share])
      shares_[share]->Read(*block.file, *block.place, block.age);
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

void Overlay::ReadGroup(std::uint32_t group, std::vector<Record>& records) const {
  std::array<const std::byte*, kGroupSerials> newest{};
  for (const std::unique_ptr<Share>& share : shares_) {
    share->ForEachIn(group, [&](const std::byte* place) {
      const OverlaidHead head = HeadAt(place);
      const std::byte*& known = newest[ToNumber(head.id.serial) % kGroupSerials];
      if (known == nullptr || head.age < HeadAt(known).age) known = place;
    });
  }
  records.clear();
  for (const std::byte* const place : newest) {
    if (place == nullptr) continue;
    const OverlaidHead head = HeadAt(place);
    records.push_back({head.id, {place + sizeof head, head.size}});
  }
}

}  // namespace shardkeep::detail
