#include "engine/barrier_log.h"

#include <shardkeep/persist/error.h>

#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{256} << 10U;
constexpr int kChunksKept = 8;

}  // namespace

void BarrierLog::FreeAfter(Chunk& chunk) {
  while (chunk.next != nullptr) chunk.next = std::move(chunk.next->next);
}

void BarrierLog::NextChunk(std::size_t needed) {
  Chunk& full = *write_.chunk;
  if (full.next == nullptr || full.next->capacity < needed) {
    auto chunk = std::make_unique<Chunk>();
    chunk->capacity = std::max(needed, kChunkBytes);
    chunk->bytes = std::make_unique_for_overwrite<std::byte[]>(chunk->capacity);
    chunk->next = std::move(full.next);
    full.next = std::move(chunk);
  }
  if (full.capacity > 0) std::memset(&full.bytes[write_.offset], 0, sizeof(Header));
  write_ = {full.next.get()};
}

void BarrierLog::Append(const Record& record) {
  SHARDKEEP_CHECK(record.id.serial != Serial{}, "a copied object has a serial");
  const std::size_t needed =
      2 * sizeof(Header) + record.bytes.size();  // With room to end the chunk.
  if (write_.chunk->capacity - write_.offset < needed) [[unlikely]]
    NextChunk(needed);
  const Header header{record.id, static_cast<std::uint32_t>(record.bytes.size())};
  std::byte* const at = &write_.chunk->bytes[write_.offset];
  std::memcpy(at, &header, sizeof header);
  std::memcpy(at + sizeof header, record.bytes.data(), record.bytes.size());
  write_.offset += sizeof header + record.bytes.size();
  published_.store(published_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void BarrierLog::Fail(std::string cause) noexcept {
  if (failed_.load(std::memory_order_relaxed)) return;
  failure_ = std::move(cause);
  failed_.store(true, std::memory_order_release);
}

std::optional<Record> BarrierLog::Take(Serial serial) {
  if (failed_.load(std::memory_order_acquire)) throw Error(failure_);
  if (ahead_.empty() || ahead_.top().id.serial != serial) {
    for (const std::uint64_t published = published_.load(std::memory_order_acquire);
         taken_ < published;) {
      Header header{};
      if (read_.chunk->capacity > 0)
        std::memcpy(&header, &read_.chunk->bytes[read_.offset], sizeof header);
      if (header.id.serial == Serial{}) {
        SHARDKEEP_CHECK(read_.chunk->next != nullptr, "a published copy is in the barrier's log");
        read_ = {read_.chunk->next.get()};
        continue;
      }
      ahead_.push({header.id, {&read_.chunk->bytes[read_.offset + sizeof header], header.size}});
      read_.offset += sizeof header + header.size;
      ++taken_;
    }
  }
  if (ahead_.empty() || ahead_.top().id.serial > serial) return std::nullopt;
  const Record record = ahead_.top();
  SHARDKEEP_CHECK(record.id.serial == serial, "the sweep takes every copy that the barrier made");
  ahead_.pop();
  return record;
}

void BarrierLog::Reset() {
  Chunk* last_kept = &head_;
  for (int i = 0;
       i < kChunksKept && last_kept->next != nullptr && last_kept->next->capacity == kChunkBytes;
       ++i) {
    last_kept = last_kept->next.get();
  }
  FreeAfter(*last_kept);
  write_ = read_ = {&head_};
  published_.store(0, std::memory_order_relaxed);
  failed_.store(false, std::memory_order_relaxed);
  taken_ = 0;
  ahead_ = {};
}

}  // namespace shardkeep::detail
