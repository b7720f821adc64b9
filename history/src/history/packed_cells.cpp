#include "history/packed_cells.h"

#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

std::size_t PlaceOfChange(const LedgerEntry& entry, const ObjectChange& change) {
  const auto place = static_cast<std::size_t>(&change - entry.changes.data());
  SHARDKEEP_CHECK(place < entry.changes.size(), "the change is one of the entry's own");
  return place;
}

}  // namespace

PackedCells::PackedCells(LedgerView& ledger) : ledger_(ledger) {
  ledger.ThinLargeEntries(
      [this](const LedgerEntry& entry, ObjectChange& change) { TakeFrom(entry, change); });
}

PackedCells::~PackedCells() { ledger_.ThinLargeEntries(nullptr); }

// Each becomes a chunk of one entry, with that one change.
void PackedCells::TakeFrom(const LedgerEntry& entry, ObjectChange& change) {
  const std::size_t place = PlaceOfChange(entry, change);
  if (place == 0) {
    last_read_ = entry.id;
    of_last_read_ = Chunks(kept_.contains(entry.id) ? 0 : entry.changes.size());
  }
  if (change.kind == ObjectChange::Kind::kChanged) return;
  LedgerEntry alone;
  alone.id = 1;
  alone.changes.push_back({change.id, change.kind, change.layout, std::exchange(change.cells, {})});
  if (of_last_read_.empty()) return;
  ChunkWriter chunk;
  chunk.Add(alone);
  of_last_read_[place] = chunk.Finish();
}

void PackedCells::Keep(EntryId id) {
  if (id == last_read_) kept_.try_emplace(id, std::exchange(of_last_read_, {}));
}

ObjectChange PackedCells::Whole(const LedgerEntry& entry, const ObjectChange& change) const {
  const auto chunks = kept_.find(entry.id);
  if (chunks == kept_.end() || change.kind == ObjectChange::Kind::kChanged) return change;
  LedgerEntry alone;
  ChunkReader(AsBytes(chunks->second.at(PlaceOfChange(entry, change)))).Next(alone);
  return std::move(alone.changes.at(0));
}

}  // namespace shardkeep::detail
