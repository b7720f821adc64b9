#include "engine/ledger_scribe.h"

#include <algorithm>

#include "base/invariant.h"
#include "base/os/mapping.h"
#include "base/wrapping.h"
#include "ledger/excerpt.h"
#include "ledger/prop_change.h"
#include "record/list_tree.h"

namespace shardkeep::detail {
namespace {

using Touch = LedgerPage::Touch;

// The part of one of a page's lists that belongs to a transaction.
template <class T>
std::span<const T> ShareOf(const LedgerPage& page, std::size_t index, const std::vector<T>& list,
                           std::uint32_t LedgerPage::Transaction::* end) {
  const std::uint32_t begin = index == 0 ? 0 : page.transactions[index - 1].*end;
  return std::span(list).subspan(begin, page.transactions[index].*end - begin);
}

// `change` was found between two abridged lists, and is made true of the whole ones. If it has a
// child leave that stands for a whole stretch, then it is the others that have crossed that
// stretch.
void Unabridge(const SketchComparer::Positions& list, Codec codec, const Layout::Cell& cell,
               const CellValue& before, const CellValue& after, ChildrenChange& change) {
  const auto is_stretch = [&](const ChildrenChange::Leaver& leaver) {
    return std::ranges::binary_search(list.stretches, leaver.position);
  };
  if (std::ranges::any_of(change.left, is_stretch)) {
    std::set<ObjectId> stayed;
    change.left.clear();
    for (const ObjectId id : codec.LinksIn(cell, before)) {
      const ChildrenChange::Leaver child{
          static_cast<std::uint32_t>(change.left.size() + stayed.size()), id};
      if (is_stretch(child)) {
        stayed.insert(id);
      } else {
        change.left.push_back(child);
      }
    }
    change.came = codec.LinksIn(cell, after);
    std::erase_if(change.came, [&](ObjectId id) { return stayed.contains(id); });
  }
  for (ChildrenChange::Leaver& leaver : change.left) leaver.position = list.before[leaver.position];
}

// For a change of the kind kChanged, between records that have those lists abridged.
void KeepOnlyWhatDiffers(Codec codec, const Cells& before, const Cells& after,
                         std::span<const SketchComparer::Positions> abridged,
                         ObjectChange& change) {
  const Layout& layout = codec.LayoutAt(change.layout);
  const auto positions_of = [&](std::uint32_t cell) {
    return std::ranges::find_if(abridged, [&](const SketchComparer::Positions& list) {
      return layout.cells[cell].Is(list.field->saved);
    });
  };
  if (change.children) {
    const std::uint32_t cell = change.children->cell;
    if (const auto list = positions_of(cell); list != abridged.end())
      Unabridge(*list, codec, layout.cells[cell], before[cell], after[cell], *change.children);
  }
  for (auto cell = change.cells.begin(); cell != change.cells.end();) {
    const Layout::Cell& field = layout.cells[cell->cell];
    const bool is_same = IsChangeOfProp(field, *cell) && !KeepOnlyDifferences(field, *cell);
    cell = is_same ? change.cells.erase(cell) : cell + 1;
  }
  for (CellChange& cell : change.cells) {
    if (HoldsProp(layout.cells[cell.cell])) continue;
    const auto list = positions_of(cell.cell);
    if (list == abridged.end()) {
      MakeExcerptIfSmaller(codec, layout.cells[cell.cell], cell);
      continue;
    }
    MakeExcerpt(codec, layout.cells[cell.cell], cell);
    for (std::uint32_t& position : cell.excerpt->left) position = list->before[position];
    for (std::uint32_t& position : cell.excerpt->came) position = list->after[position];
    cell.excerpt->checksum = 0;
  }
}

// No less than it takes in a chunk.
std::size_t MemoryOf(const ObjectChange& change) {
  std::size_t memory = sizeof change;
  for (const CellChange& cell : change.cells) {
    memory += sizeof cell + cell.before.bytes.size() + cell.after.bytes.size();
    if (cell.excerpt)
      memory += kMaxVarintBytes * (cell.excerpt->left.size() + cell.excerpt->came.size());
  }
  if (change.children) {
    memory += 2 * sizeof(ChildrenChange::Leaver) *
              (change.children->left.size() + change.children->came.size());
  }
  return memory;
}

void ForgetSecretsIn(LedgerEntry& entry) {
  for (ObjectChange& change : entry.changes) {
    for (CellChange& cell : change.cells) {
      if (cell.before.is_secret) cell.before.bytes.clear();
    }
  }
}

}  // namespace

std::span<const Serial> LedgerScribe::Prepare(const LedgerBatch& batch) {
  outcomes_.clear();
  swept_.resize(1);
  swept_.front().Clear();
  std::vector<Outcome> touches;
  std::vector<std::uint64_t> order;  // Each is a serial, and then an index in `touches`.
  for (const std::unique_ptr<LedgerPage>& page : batch.pages) {
    for (std::size_t i = 0; i < page->touches.size(); ++i) {
      order.push_back(std::uint64_t{ToNumber(page->touches[i].id.serial)} << 32U | touches.size());
      touches.push_back({page.get(), i});
    }
  }
  std::ranges::sort(order);
  outcomes_.resize(touches.size());
  awaited_.clear();
  awaiting_.clear();
  const auto kind_of = [](const Outcome& its) { return its.page->touches[its.touch].kind; };
  for (auto placed = order.begin(); placed != order.end(); ++placed) {
    const auto index = static_cast<std::uint32_t>(*placed);
    const Touch::Kind kind = kind_of(touches[index]);
    if (kind != Touch::Kind::kChanged && kind != Touch::Kind::kAdded) continue;
    if (const auto next = placed + 1; next != order.end() && *next >> 32U == *placed >> 32U) {
      outcomes_[index] = touches[static_cast<std::uint32_t>(*next)];
      SHARDKEEP_CHECK(kind_of(outcomes_[index]) != Touch::Kind::kCompared,
                      "an object that is awaited is sighted before it is compared");
    } else {
      awaited_.push_back(Serial{static_cast<std::uint32_t>(*placed >> 32U)});
      awaiting_.push_back(index);
    }
  }
  return awaited_;
}

void LedgerScribe::Show(std::size_t place, const Sketch& sketch) {
  constexpr std::size_t kFullPageBytes = std::size_t{1} << 20U;
  LedgerPage& page = swept_.back().Size() < kFullPageBytes ? swept_.back() : swept_.emplace_back();
  outcomes_[awaiting_[place]] = {&page, page.touches.size()};
  page.AddTouch({}, Touch::Kind::kSighting, sketch);
}

void LedgerScribe::Write(const LedgerBatch& batch, FrameWriter& frame, SnapshotInfo& info) {
  info.ledger = batch.position;
  if (batch.pages.empty()) return;
  std::ranges::copy(layouts_.From(known_layouts_.size()), std::back_inserter(known_layouts_));
  ChunkWriter chunk;
  std::span<const Outcome> outcomes = outcomes_;
  for (const std::unique_ptr<LedgerPage>& page : batch.pages) {
    for (std::size_t index = 0; index < page->transactions.size(); ++index) {
      Describe(*page, index, outcomes, info);
      if (entry_.changes.empty() && entry_.flows.empty() &&
          !page->transactions[index].is_kept_if_empty)
        continue;
      entry_.previous = info.ledger.newest;
      entry_.id = info.ledger.newest = info.ledger.next++;
      entry_.act = std::min(entry_.act, entry_.id);  // For kNewAct.
      if (!chunk.CanTake(entry_)) frame.AddLedgerChunk(AsBytes(chunk.Finish()));
      chunk.Add(entry_);
    }
    outcomes = outcomes.subspan(page->touches.size());
  }
  if (!chunk.IsEmpty()) frame.AddLedgerChunk(AsBytes(chunk.Finish()));

  constexpr std::size_t kMostTouchesKept = std::size_t{1} << 16U;
  if (outcomes_.size() > kMostTouchesKept) {  // One bulk change must not hold its memory for good.
    outcomes_ = std::vector<Outcome>();
    awaited_ = std::vector<Serial>();
    awaiting_ = std::vector<std::size_t>();
    swept_.clear();
    const bool was_one_entry = std::exchange(entry_, {}).changes.capacity() > kMostTouchesKept / 2;
    if (was_one_entry) GiveBackFreeHeap();  // Many small ones would soon need it again.
  }
}

void LedgerScribe::Describe(const LedgerPage& page, std::size_t index,
                            std::span<const Outcome> outcomes, const SnapshotInfo& info) {
  using Transaction = LedgerPage::Transaction;
  const Transaction& noted = page.transactions[index];
  entry_.time = noted.time;
  entry_.action = AsText(page.bytes.Bytes().subspan(noted.action_offset, noted.action_size));
  entry_.actor = noted.actor;
  entry_.is_partial = noted.is_partial;
  entry_.staff.reset();
  entry_.reverts.clear();
  entry_.act = 0;
  entry_.places.clear();
  for (const auto& rarities : ShareOf(page, index, page.rarities, &Transaction::rarities_end)) {
    entry_.staff = rarities.staff;
    entry_.reverts = rarities.reverts;
    entry_.places = rarities.places;
    entry_.act = rarities.act;
  }
  if (noted.place) entry_.places.push_back(*noted.place);
  entry_.flows.clear();
  for (const Books::Movement& flow : ShareOf(page, index, page.flows, &Transaction::flows_end)) {
    entry_.flows.push_back(
        {info.totals.at(flow.quantity).first, flow.minted, flow.burned, flow.moved, flow.total});
  }

  entry_.changes.clear();
  entry_memory_ = 0;
  for (const Touch& touch : ShareOf(page, index, page.touches, &Transaction::touches_end)) {
    if (touch.kind == Touch::Kind::kSighting) continue;
    if (touch.kind == Touch::Kind::kCompared) {
      AddChange(touch.id, ObjectChange::Kind::kChanged,
                comparer_.Unpack(page.SketchOf(touch).bytes));
      continue;
    }
    const Outcome& outcome = outcomes[static_cast<std::size_t>(&touch - page.touches.data())];
    const Sketch before = page.SketchOf(touch);
    const Sketch after = outcome.page != nullptr
                             ? outcome.page->SketchOf(outcome.page->touches[outcome.touch])
                             : Sketch();
    if ((before.bytes.empty() && touch.kind != Touch::Kind::kAdded) ||
        (after.bytes.empty() && touch.kind != Touch::Kind::kRemoved)) {
      entry_.is_partial = true;
    } else if (touch.kind == Touch::Kind::kAdded) {
      AddChange(touch.id, ObjectChange::Kind::kAdded, comparer_.Abridge({}, after));
    } else if (touch.kind == Touch::Kind::kRemoved) {
      AddChange(touch.id, ObjectChange::Kind::kRemoved, comparer_.Abridge(before, {}));
    } else if (!before.IsCopyOf(after)) {
      AddChange(touch.id, ObjectChange::Kind::kChanged, comparer_.Abridge(before, after));
    }
  }
  if (noted.forgets_secrets) ForgetSecretsIn(entry_);
  MarkAmounts(ShareOf(page, index, page.shifts, &Transaction::shifts_end));
  std::ranges::sort(entry_.places);
  entry_.places.erase(std::unique(entry_.places.begin(), entry_.places.end()), entry_.places.end());
}

void LedgerScribe::AddChange(ObjectId id, ObjectChange::Kind kind,
                             const SketchComparer::Abridged& records) {
  // Cells take much more memory than records do, and an entry must fit in one block.
  constexpr std::size_t kMostMemory = std::size_t{384} << 20U;
  if (entry_memory_ > kMostMemory) return;
  const auto& [before, after, abridged_lists] = records;
  if (AsText(before) == AsText(after)) return;
  ObjectChange change{id, kind};
  // A record that does not fit its own layout is a fault of its class's, which verify reports. It
  // must not keep the world from being saved.
  try {
    change.layout = SplitAndAddPlaces(before, after);
  } catch (const DamageError&) {
    entry_.is_partial = true;
    return;
  }
  const Cells none;
  CompareCells(codec_, before.empty() ? none : before_.cells, after.empty() ? none : after_.cells,
               KnownIn(change.layout).children, change);
  if (kind == ObjectChange::Kind::kChanged) {
    KeepOnlyWhatDiffers(codec_, before_.cells, after_.cells, abridged_lists, change);
    if (change.cells.empty() && !change.children) return;  // Only the order of props has changed.
  }
  entry_memory_ += MemoryOf(change);
  if (entry_memory_ > kMostMemory) {
    entry_.is_partial = true;
    return;
  }
  change.cells.shrink_to_fit();
  entry_.changes.push_back(std::move(change));
}

// Either may be empty. Returns the number of their layout.
std::uint32_t LedgerScribe::SplitAndAddPlaces(ByteSpan before, ByteSpan after) {
  if (before.empty() || after.empty()) {
    SplitRecord& only = before.empty() ? after_ : before_;
    codec_.Split(before.empty() ? after : before, only);
    AddPlace(only);
    return only.layout;
  }
  const KnownCells& known = KnownIn(codec_.LayoutNumberOf(after));
  codec_.SplitToCompare(before, after, known.of_place, before_, after_);
  if (before_.layout != after_.layout) ThrowMalformed("an object has changed its layout");
  const auto differs = [&](std::size_t cell) { return before_.cells[cell] != after_.cells[cell]; };
  const bool has_moved =
      std::ranges::any_of(known.of_place, differs) || (known.parent && differs(*known.parent));
  AddPlace(after_);
  if (has_moved) AddPlace(before_);
  return after_.layout;
}

void LedgerScribe::MarkAmounts(std::span<const Books::Shift> shifts) {
  if (shifts.empty()) return;
  std::vector<Books::Shift> sorted(shifts.begin(), shifts.end());
  std::ranges::sort(sorted, {}, &Books::Shift::id);
  for (ObjectChange& change : entry_.changes) {
    if (change.kind != ObjectChange::Kind::kChanged) continue;
    const Layout& layout = codec_.LayoutAt(change.layout);
    for (const Books::Shift& shift :
         std::ranges::equal_range(sorted, change.id, {}, &Books::Shift::id)) {
      for (CellChange& cell : change.cells) {
        if (IsChangeOfProp(layout.cells[cell.cell], cell)) {
          MarkAmountsIn(layout.cells[cell.cell], cell,
                        [&](const PropDifference& part) { return part.Gain() == shift.by; });
        }
        const auto before = codec_.IntegerIn(layout.cells[cell.cell], cell.before);
        const auto after = codec_.IntegerIn(layout.cells[cell.cell], cell.after);
        if (before && after && !cell.before.is_secret && WrappingMinus(*after, *before) == shift.by)
          cell.is_amount = true;
      }
    }
  }
}

void LedgerScribe::AddPlace(const SplitRecord& record) {
  const KnownCells& known = KnownIn(record.layout);
  if (known.of_place.empty() || (known.parent && record.cells[*known.parent].is_present)) return;
  const auto numbers_in = [&](std::size_t cell) {
    return codec_.FirstNumbersIn(codec_.LayoutAt(record.layout).cells[cell], record.cells[cell]);
  };
  const std::int64_t map = numbers_in(known.of_place[0])[0];
  if (!terms_->is_real_map(map)) return;
  const auto [x, y, z] = numbers_in(known.of_place[1]);
  entry_.places.push_back({map, x, y});
}

const LedgerScribe::KnownCells& LedgerScribe::KnownIn(std::uint32_t layout) {
  if (layout >= known_.size()) known_.resize(layout + 1);
  std::optional<KnownCells>& known = known_[layout];
  if (known) return *known;
  if (terms_ == nullptr) return known.emplace();
  const Layout& its = codec_.LayoutAt(layout);
  known.emplace(KnownCells{its.Find(terms_->children), its.Find(terms_->parent)});
  const std::optional<std::size_t> map = its.Find(terms_->map);
  const std::optional<std::size_t> location = its.Find(terms_->location);
  if (map && location) known->of_place = {*map, *location};
  return *known;
}

}  // namespace shardkeep::detail
