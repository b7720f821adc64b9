#include "engine/barrier_log.h"

#include <shardkeep/persist/error.h>

#include <utility>

#include "base/invariant.h"
#include "base/prefetch.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{256} << 10U;

}  // namespace

BarrierLog::~BarrierLog() {
  FreeAfter(head_);
  FreeAfter(kept_head_);
}

void BarrierLog::FreeAfter(Chunk& chunk) {
  while (chunk.next != nullptr) chunk.next = std::move(chunk.next->next);
}

void BarrierLog::NextChunk(Place& end, std::size_t needed) {
  Chunk& full = *end.chunk;
  if (full.next == nullptr || full.next->capacity < needed) {
    auto chunk = std::make_unique<Chunk>();
    chunk->capacity = std::max(needed, kChunkBytes);
    chunk->bytes = std::make_unique_for_overwrite<std::byte[]>(chunk->capacity);
    chunk->next = std::move(full.next);
    full.next = std::move(chunk);
  }
  if (full.capacity > 0) std::memset(&full.bytes[end.offset], 0, sizeof(Header));
  end.chunk = full.next.get();
  end.offset = 0;
}

const std::byte* BarrierLog::AppendAt(Place& end, const ObjectCopy& copy) {
  const auto& [bytes, loans] = copy.sketch;
  SHARDKEEP_CHECK(copy.id.serial != Serial{}, "a copied object has a serial");
  const std::size_t needed = 2 * sizeof(Header) + bytes.size();  // With room to end the chunk.
  if (end.chunk->capacity - end.offset < needed) [[unlikely]]
    NextChunk(end, needed);
  const Header header{
      copy.id, static_cast<std::uint32_t>(bytes.size()),
      loans.empty() ? nullptr : &end.loans.emplace_front(loans.begin(), loans.end())};
  std::byte* const at = &end.chunk->bytes[end.offset];
  std::memcpy(at, &header, sizeof header);
  std::memcpy(at + sizeof header, bytes.data(), bytes.size());
  end.offset += sizeof header + bytes.size();
  return at;
}

BarrierLog::Header BarrierLog::HeaderAt(const std::byte* entry) {
  Header header{};
  std::memcpy(&header, entry, sizeof header);
  return header;
}

void BarrierLog::Append(const ObjectCopy& copy) {
  const std::byte* const entry = AppendAt(write_, copy);
  published_.store(published_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  // The next claim waits for these stores, and the sweep was the last to read those lines.
  PrefetchToWrite(entry + copy.sketch.bytes.size(), 3);
}

void BarrierLog::Fail(std::string cause) noexcept {
  if (failed_.load(std::memory_order_relaxed)) return;
  failure_ = std::move(cause);
  failed_.store(true, std::memory_order_release);
}

void BarrierLog::Keep(const ObjectCopy& copy) {
  by_page_[ToNumber(copy.id.serial) >> kPageBits].push_back(AppendAt(kept_end_, copy));
}

void BarrierLog::FilePublished() {
  for (const std::uint64_t published = published_.load(std::memory_order_acquire);
       filed_ < published;) {
    const std::byte* const entry =
        read_.chunk->capacity > 0 ? &read_.chunk->bytes[read_.offset] : nullptr;
    const Header header = entry != nullptr ? HeaderAt(entry) : Header();
    if (header.id.serial == Serial{}) {
      SHARDKEEP_CHECK(read_.chunk->next != nullptr, "a published copy is in the barrier's log");
      read_ = {read_.chunk->next.get()};
      continue;
    }
    by_page_[ToNumber(header.id.serial) >> kPageBits].push_back(entry);
    read_.offset += sizeof header + header.size;
    ++filed_;
  }
}

void BarrierLog::Reader::Refill() {
  std::unique_lock lock(log_.readers_mutex_);
  log_.FilePublished();
  const auto filed = log_.by_page_.extract(page_);
  lock.unlock();
  if (filed.empty()) return;
  entries_.resize(kPageSlots);
  for (const std::byte* const entry : filed.mapped())
    entries_[ToNumber(HeaderAt(entry).id.serial) % kPageSlots] = entry;
  untaken_ += filed.mapped().size();
}

std::optional<ObjectCopy> BarrierLog::Reader::Take(Serial serial) {
  if (log_.failed_.load(std::memory_order_acquire)) throw Error(log_.failure_);
  if (ToNumber(serial) >> kPageBits != page_) {
    Finish();
    page_ = ToNumber(serial) >> kPageBits;
  }
  const std::size_t slot = ToNumber(serial) % kPageSlots;
  const auto is_here = [&] { return untaken_ > 0 && entries_[slot] != nullptr; };
  if (!is_here()) Refill();
  if (!is_here()) return std::nullopt;
  --untaken_;
  const std::byte* const entry = std::exchange(entries_[slot], nullptr);
  const Header header = HeaderAt(entry);
  ObjectCopy copy{header.id, {{entry + sizeof header, header.size}}};
  if (header.loans != nullptr) copy.sketch.loans = *header.loans;
  return copy;
}

void BarrierLog::Reader::Finish() const {
  SHARDKEEP_CHECK(untaken_ == 0, "the sweep takes every copy that the barrier made");
}

void BarrierLog::Reset() {
  constexpr int kChunksKept = 8;
  Chunk* last_kept = &head_;
  for (int i = 0;
       i < kChunksKept && last_kept->next != nullptr && last_kept->next->capacity == kChunkBytes;
       ++i) {
    last_kept = last_kept->next.get();
  }
  FreeAfter(*last_kept);
  FreeAfter(kept_head_);
  write_ = read_ = {&head_};
  kept_end_ = {&kept_head_};
  published_.store(0, std::memory_order_relaxed);
  failed_.store(false, std::memory_order_relaxed);
  filed_ = 0;
  if (!by_page_.empty()) by_page_.clear();
}

}  // namespace shardkeep::detail
