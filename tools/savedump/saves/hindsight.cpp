#include "saves/hindsight.h"

#include "history/entry_text.h"

namespace shardkeep::savedump {
namespace {

using detail::LedgerEntry;
using detail::ObjectChange;

ObjectId LinkIn(detail::Codec codec, const ObjectChange& change, std::uint32_t cell,
                const detail::CellValue& value) {
  const std::vector<ObjectId> links = codec.LinksIn(codec.LayoutAt(change.layout).At(cell), value);
  return links.empty() ? ObjectId() : links.front();
}

// The earliest at or after `entry`. Null if there is none.
template <class Step>
const Step* StepFrom(EntryId entry, const std::vector<Step>& newest_first) {
  const auto older = std::ranges::partition_point(
      newest_first, [&](const Step& step) { return step.entry >= entry; });
  return older == newest_first.begin() ? nullptr : &*std::prev(older);
}

}  // namespace

Identity IdentityIn(detail::Codec codec, const ObjectChange& change) {
  const detail::Layout& layout = codec.LayoutAt(change.layout);
  const auto latest = [&](const detail::CellChange& cell) -> const detail::CellValue& {
    return change.kind == ObjectChange::Kind::kRemoved ? cell.before : cell.after;
  };
  Identity object;
  object.id = change.id;
  object.type = layout.Name();
  object.name = NameIn(codec, change);
  if (object.name == "") object.name.reset();  // As an erasure leaves it.
  if (const auto* type = FindCellChange(codec, change, saved::kRunuoType)) {
    const detail::Value value = codec.Decode(layout.At(type->cell), latest(*type));
    object.type = TypeShown(layout, &value);
  }
  if (const auto* amount = FindCellChange(codec, change, saved::kAmount))
    object.amount = codec.IntegerIn(layout.At(amount->cell), latest(*amount));
  if (const auto* stacks = FindCellChange(codec, change, saved::kStackable))
    object.is_stack = latest(*stacks).bytes == "\x01";
  if (const auto* parent = FindCellChange(codec, change, saved::kParent))
    object.parent = LinkIn(codec, change, parent->cell, latest(*parent));
  return object;
}

void KeepOnlyIdentity(detail::Codec codec, ObjectChange& change) {
  constexpr std::array kFields = {saved::kName,     saved::kPath,     saved::kRunuoType,
                                  saved::kParent,   saved::kChildren, saved::kAmount,
                                  saved::kStackable};
  if (change.kind == ObjectChange::Kind::kChanged) return;
  const detail::Layout& layout = codec.LayoutAt(change.layout);
  std::erase_if(change.cells, [&](const detail::CellChange& changed) {
    return std::ranges::none_of(kFields, [&](const detail::SavedField& field) {
      return layout.At(changed.cell).Is(field);
    });
  });
  change.cells.shrink_to_fit();
}

Hindsight::Hindsight(Save& save)
    : save_(save),
      codec_(save.Layouts()),
      view_(save.store.value(), save.view.Info(), {}, detail::LedgerView::Search::kAsNeeded) {
  view_.ThinLargeEntries([codec = codec_](const LedgerEntry&, ObjectChange& change) {
    KeepOnlyIdentity(codec, change);
  });
  for (const detail::FileEntry& file : save.store.value().Contents().files) {
    if (file.kind == detail::FileKind::kLedger || file.kind == detail::FileKind::kJournal)
      bytes_of_ledger_ += file.size;
  }
}

const Identity* Hindsight::Present(ObjectId id) {
  constexpr std::size_t kMostRemembered = 100'000;
  if (present_.size() == kMostRemembered) present_.clear();
  const auto [known, is_new] = present_.try_emplace(id);
  if (is_new && id.generation != 0) known->second = save_.Identify(id);
  if (is_new && known->second) known->second->children = {};
  return known->second ? &*known->second : nullptr;
}

std::optional<Identity> Hindsight::Identify(ObjectId id, EntryId entry) {
  if (const Identity* const present = Present(id)) return *present;
  const Past* const past = id.generation != 0 ? PastAfter(id, entry) : nullptr;
  return past != nullptr && past->as_deleted ? std::optional(*past->as_deleted) : std::nullopt;
}

std::vector<Identity> Hindsight::ChainAfter(ObjectId id, EntryId entry, const Seen& seen) {
  constexpr std::size_t kMostHolders = 200;  // It ends a loop, which a missed change could make.
  std::vector<Identity> chain;
  while (id != ObjectId()) {
    std::optional<Identity> object = Identify(id, entry);
    const Past* const past = PastAfter(id, entry);
    if (!object || past == nullptr || chain.size() > kMostHolders) return {};
    if (const auto* const step = StepFrom(entry, past->amounts))
      object->amount = step->entry == entry ? step->after : step->before;
    const auto* const move = StepFrom(entry, past->parents);
    if (seen.parents.contains(id) && (move == nullptr || move->entry > seen.newest_entry)) {
      object->parent = seen.parents.at(id);
    } else if (move != nullptr) {
      object->parent = move->entry == entry ? move->after : move->before;
    }
    id = object->parent;
    chain.push_back(std::move(*object));
  }
  return chain;
}

std::vector<Identity> Hindsight::ChainNow(ObjectId id) {
  if (Present(id) == nullptr) return {};
  return ChainAfter(id, save_.view.Info().ledger.newest + 1);
}

std::vector<ObjectId> Hindsight::HeldSince(ObjectId id, EntryId entry) {
  std::vector<ObjectId> held = save_.Identify(id).value_or(Identity()).children;
  if (const Past* const past = PastAfter(id, entry)) {
    for (const auto& [left_in, child] : past->leavers) {
      if (left_in > entry) held.push_back(child);
    }
  }
  return held;
}

// It has all changes from `entry` on. Null if those are too far back to keep in memory.
const Hindsight::Past* Hindsight::PastAfter(ObjectId id, EntryId entry) {
  constexpr std::uint64_t kBytesPerVisit = 16;  // A chunk that stays decoded is not read again.
  static const Past kUnchanged;
  const EntryId after = entry == 0 ? 0 : entry - 1;
  if (after >= save_.view.Info().ledger.newest) return &kUnchanged;
  const auto known = pasts_.find(id);
  if (known != pasts_.end() && known->second.read_after <= after) return &known->second;
  if (view_.BytesRead() + kBytesPerVisit * changes_visited_ > bytes_of_ledger_) {
    ReadAllAfter(after);
    if (all_read_after_ > after) return nullptr;
    return pasts_.contains(id) ? &pasts_.at(id) : &kUnchanged;
  }
  Past& past = pasts_[id];
  view_.ForEachNewestFirst({.after = after, .through = past.read_after, .keys = {id.serial}},
                           [&](const LedgerEntry& later) {
                             changes_visited_ += later.changes.size();
                             for (const ObjectChange& change : later.changes) {
                               if (change.id == id) TakeIn(later.id, change, past);
                             }
                             return true;
                           });
  past.read_after = after;
  return &past;
}

void Hindsight::ReadAllAfter(EntryId entry) {
  constexpr std::uint64_t kMostChangesKept = 1'000'000;
  if (all_read_after_ <= entry || changes_taken_in_ > kMostChangesKept) return;
  EntryId reached = entry;
  view_.ForEachNewestFirst({.after = entry, .through = all_read_after_},
                           [&](const LedgerEntry& later) {
                             for (const ObjectChange& change : later.changes) {
                               if (change.kind == ObjectChange::Kind::kAdded) continue;
                               Past& past = pasts_[change.id];
                               if (later.id <= past.read_after) TakeIn(later.id, change, past);
                             }
                             if (changes_taken_in_ <= kMostChangesKept) return true;
                             reached = later.id - 1;
                             return false;
                           });
  all_read_after_ = reached;
  if (reached == entry) return;
  save_.context.Note(detail::Concat("note: who held what is not worked out before entry #",
                                    reached + 1, "; ask for less, or go back with --at"));
}

void Hindsight::TakeIn(EntryId entry, const ObjectChange& change, Past& past) {
  if (change.kind == ObjectChange::Kind::kAdded) return;
  ++changes_taken_in_;
  const detail::Layout& layout = codec_.LayoutAt(change.layout);
  if (change.kind == ObjectChange::Kind::kRemoved) {
    if (!past.as_deleted) past.as_deleted = std::make_unique<Identity>(IdentityIn(codec_, change));
    if (const auto* children = FindCellChange(codec_, change, saved::kChildren)) {
      for (const ObjectId child : codec_.LinksIn(layout.At(children->cell), children->before))
        past.leavers.emplace_back(entry, child);
    }
    return;
  }
  if (const auto* parent = FindCellChange(codec_, change, saved::kParent)) {
    past.parents.push_back({entry, LinkIn(codec_, change, parent->cell, parent->before),
                            LinkIn(codec_, change, parent->cell, parent->after)});
  }
  if (const auto* amount = FindCellChange(codec_, change, saved::kAmount)) {
    const detail::Layout::Cell& cell = layout.At(amount->cell);
    past.amounts.push_back({entry, codec_.IntegerIn(cell, amount->before).value_or(0),
                            codec_.IntegerIn(cell, amount->after).value_or(0)});
  }
  if (!change.children) return;
  for (const auto& leaver : change.children->left) past.leavers.emplace_back(entry, leaver.id);
}

}  // namespace shardkeep::savedump
