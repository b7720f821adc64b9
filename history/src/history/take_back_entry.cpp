#include "history/take_back_entry.h"

#include "history/entry_text.h"
#include "history/entry_ties.h"
#include "history/restored_object.h"
#include "history/update_record.h"

namespace shardkeep::detail {

Remainder EntryReverter::TakeBackWhatStands(const LedgerEntry& entry) {
  Remainder remainder{TakeBack(entry)};
  if (remainder.obstacles.empty()) return remainder;
  const EntryTies ties(draft_, packed_, entry);
  std::set<ObjectId> left;
  const auto goes_back = [&](const ObjectChange& change) {
    const bool only_holds = change.kind == ObjectChange::Kind::kChanged && change.cells.empty();
    return !only_holds && !IsNeverTakenBack(change) && !left.contains(draft_.Follow(change.id));
  };
  for (std::size_t known = 0; known < remainder.obstacles.size();) {
    const std::size_t left_before = left.size();
    for (; known < remainder.obstacles.size(); ++known) {
      const ObjectId stopped = remainder.obstacles[known].stops;
      remainder.is_all = remainder.is_all || stopped == ObjectId();
      ties.AddWithThoseTied(stopped, left);
    }
    remainder.is_all = remainder.is_all || left.size() == left_before ||
                       std::ranges::none_of(entry.changes, goes_back);
    if (remainder.is_all) break;
    std::ranges::move(TakeBackAllBut(entry, left), std::back_inserter(remainder.obstacles));
  }
  remainder.objects = left.size();
  return remainder;
}

// The first to use a state chart records its outline, and all who use it later need that.
bool EntryReverter::IsNeverTakenBack(const ObjectChange& change) const {
  const Layout& layout = draft_.codec.LayoutAt(change.layout);
  if (KindOf(change.id.serial) != EntityKind::kSection) return false;
  return IsRecordOfUpdate(layout) ||
         (change.kind != ObjectChange::Kind::kRemoved && layout.HasLayer(saved::kOutlines.layer));
}

void EntryReverter::Blame(std::size_t first_obstacle, ObjectId id) {
  for (Obstacle& obstacle : std::span(obstacles_).subspan(first_obstacle)) obstacle.stops = id;
}

// Every outcome is worked out before any is put, so that all of them see the same links.
std::vector<Obstacle> EntryReverter::TakeBackAllBut(const LedgerEntry& entry,
                                                    const std::set<ObjectId>& left) {
  if (entry.is_partial) {
    return {{Obstacle::Cause::kOther,
             {},
             "it also changed what the ledger cannot hold, such as an unsaved object or too many "
             "at once"}};
  }
  const auto is_of_transfer = [&](const ObjectChange& change) {
    return draft_.codec.LayoutAt(change.layout).HasLayer(saved::kTransferLayer);
  };
  if (std::ranges::any_of(entry.changes, is_of_transfer)) {
    return {{Obstacle::Cause::kOther,
             {},
             "it is part of a move between worlds, which only another admin transfer can undo"}};
  }
  outcomes_.clear();
  children_changes_.clear();
  relinked_.clear();
  revived_sections_.clear();
  outcomes_.reserve(entry.changes.size());
  std::set<ObjectId> added;
  for (auto change = entry.changes.rbegin(); change != entry.changes.rend(); ++change) {
    const ObjectId id = draft_.Follow(change->id);
    if (IsNeverTakenBack(*change) || left.contains(id)) continue;
    const std::size_t obstacles_before = obstacles_.size();
    try {
      if (change->kind == ObjectChange::Kind::kChanged) {
        UndoChange(*change, left);
      } else if (change->kind == ObjectChange::Kind::kAdded) {
        added.insert(change->id);
        UndoAddition(entry, packed_.Whole(entry, *change));
      } else {
        UndoRemoval(packed_.Whole(entry, *change), added.contains(change->id));
      }
    } catch (const Error& error) {
      const bool is_removal = change->kind == ObjectChange::Kind::kRemoved;
      obstacles_.push_back(
          {is_removal ? Obstacle::Cause::kOther : Obstacle::Cause::kChanged, id, error.what()});
    }
    Blame(obstacles_before, id);
  }
  if (obstacles_.empty()) PutOutcomes();
  return std::exchange(obstacles_, {});
}

// Lists of children come last, since a change to one cannot be undone.
void EntryReverter::PutOutcomes() {
  for (Result& outcome : std::exchange(outcomes_, {})) {
    if (outcome.is_without_children) {
      draft_.PutWithoutChildren(outcome.id, std::move(outcome.record));
    } else {
      draft_.Put(outcome.id, std::move(outcome.record));
    }
  }
  CheckLinks();
  if (!obstacles_.empty()) return draft_.Undo();
  draft_.Keep();
  for (const auto& [holder, change] : children_changes_) draft_.TakeBackChildren(holder, change);
}

bool EntryReverter::Require(const ObjectChange& change, ObjectId id) {
  if (draft_.Has(id)) return true;
  obstacles_.push_back({Obstacle::Cause::kRemoved, id,
                        Concat("this ", Printable(draft_.codec.LayoutAt(change.layout).Name()),
                               " has been deleted since")});
  return false;
}

void EntryReverter::UndoChange(const ObjectChange& change, const std::set<ObjectId>& left) {
  const ObjectId id = draft_.Follow(change.id);
  if (!Require(change, id)) return;
  SplitRecord object = draft_.FindWithoutChildren(id).value();
  const std::size_t obstacles_before = obstacles_.size();
  fields_.TakeBack(change, id, object, obstacles_);
  if (obstacles_.size() != obstacles_before) return;
  if (change.children) {
    ClearChildren(draft_.codec, object);  // Those that left go back into the real list instead.
    ChildrenChange& followed = children_changes_[id] = *change.children;
    for (ChildrenChange::Leaver& leaver : followed.left) leaver.id = draft_.Follow(leaver.id);
    for (ObjectId& child : followed.came) child = draft_.Follow(child);
    std::erase_if(followed.left, [&](const auto& leaver) { return left.contains(leaver.id); });
    std::erase_if(followed.came, [&](ObjectId child) { return left.contains(child); });
  }
  outcomes_.push_back({id, draft_.codec.Join(object), true});
  if (FindCellChange(draft_.codec, change, saved::kParent) != nullptr) relinked_.push_back(id);
}

// What the ledger does not record, such as a monster's steps, does not keep it in the world.
void EntryReverter::UndoAddition(const LedgerEntry& entry, const ObjectChange& change) {
  const ObjectId id = draft_.Follow(change.id);
  if (!Require(change, id)) return;
  const SplitRecord object = draft_.Find(id).value();
  for (const Layout::Cell* cell : fields_.FieldsChangedSince(change, object)) {
    if (!IsPlaceOrAmount(*cell) && !was_changed_(entry, id, cell->key)) continue;
    obstacles_.push_back({Obstacle::Cause::kChanged, id, ChangedSinceText(*cell), cell->key});
  }
  outcomes_.push_back({id, ""});
}

// The ledger lacks the secrets of what was deleted before format 3.
SplitRecord EntryReverter::AsItWas(const ObjectChange& removal) {
  const Layout& map = draft_.codec.LayoutAt(removal.layout);
  SplitRecord object{removal.layout, Cells(map.cells.size())};
  for (const CellChange& changed : removal.cells) {
    const Layout::Cell& cell = map.At(changed.cell);
    CellValue& value = object.cells[changed.cell] = changed.before;
    if (cell.Is(saved::kChildren))
      value = draft_.codec.Rewritten(cell, value, {[&](ObjectId id) { return draft_.Follow(id); }});
    if (!value.is_secret || !value.bytes.empty()) continue;
    const std::optional<std::string> blank = Codec::BlankSecret(cell);
    if (!blank) {
      throw Error(Concat("its ", Printable(cell.key),
                         " holds secrets, so the ledger does not have it; try admin restore"));
    }
    if (!rules_.blanks_secrets) {
      throw Error(Concat("its ", Printable(cell.key),
                         " is a secret that the ledger does not have; ",
                         "with --blank-secrets it comes back empty"));
    }
    value.bytes = *blank;
  }
  return object;
}

void EntryReverter::UndoRemoval(const ObjectChange& change, bool was_replaced) {
  const ObjectId id = was_replaced ? draft_.Follow(change.id) : change.id;
  if (!was_replaced && (draft_.Has(id) || draft_.Follow(id) != id)) {
    obstacles_.push_back({Obstacle::Cause::kAdded, draft_.Follow(id),
                          Concat("it has been brought back already, in the place of ", id)});
    return;
  }
  if (rules_.erased.contains(change.id)) throw Error("it has been erased");
  std::string record = draft_.codec.Join(AsItWas(change));
  reviver_.Check(AsBytes(record));
  if (KindOf(id.serial) == EntityKind::kItem) relinked_.push_back(id);
  if (KindOf(id.serial) == EntityKind::kSection) {
    const std::string path =
        Identity::Of(draft_.codec.Schema(), {id, AsBytes(record)}).name.value_or("");
    if (!path.empty()) revived_sections_.emplace_back(id, path);
  }
  outcomes_.push_back({id, std::move(record)});
}

void EntryReverter::CheckLinks() {
  for (const auto& [id, path] : revived_sections_) {
    if (const std::optional<ObjectId> other = draft_.SectionAt(path, id))
      obstacles_.push_back({Obstacle::Cause::kAdded, *other,
                            path.starts_with(saved::kRestoredFolder)
                                ? "what it names has been brought back another way since"
                                : "it has the path of one that would come back",
                            "", 0, id});
  }
  std::set<ObjectId> sound;
  for (const ObjectId id : relinked_) {
    const SplitRecord item = draft_.FindWithoutChildren(id).value();
    const ObjectId parent = draft_.ParentOf(item);
    if (parent.serial == Serial{}) continue;
    const std::size_t obstacles_before = obstacles_.size();
    if (!draft_.Has(parent)) {
      obstacles_.push_back(
          {Obstacle::Cause::kRemoved, parent, Concat("it is gone, and held ", id)});
    } else if (KindOf(parent.serial) == EntityKind::kMobile) {
      CheckLayerIsFree(id, item, parent);
    } else if (obstacles_.empty()) {
      CheckNotWithinItself(id, sound);
    }
    Blame(obstacles_before, id);
  }
}

// `sound` has those that are known to lead to an outermost holder.
void EntryReverter::CheckNotWithinItself(ObjectId item, std::set<ObjectId>& sound) {
  std::set<ObjectId> chain;
  for (ObjectId at = item; !sound.contains(at);) {
    const std::optional<SplitRecord> object = draft_.FindWithoutChildren(at);
    if (!object) break;
    if (!chain.insert(at).second) {
      chain.erase(item);
      for (const ObjectId holder : chain) {
        obstacles_.push_back({Obstacle::Cause::kChanged, holder,
                              Concat("it has been put inside ", item, " since"),
                              std::string(saved::kParent.name)});
      }
      return;
    }
    at = draft_.ParentOf(*object);
  }
  sound.merge(chain);
}

std::vector<ObjectId> EntryReverter::ChildrenOnceTakenBack(ObjectId holder) {
  std::vector<ObjectId> children = draft_.LinksIn(draft_.Find(holder).value(), saved::kChildren);
  const auto change = children_changes_.find(holder);
  if (change == children_changes_.end()) return children;
  return detail::TakeBack(change->second, children);
}

// As Item::WornLayer.
std::int64_t EntryReverter::WornLayerOf(const SplitRecord& item) {
  const auto numbers_in = [&](const SavedField& field) {
    const Layout& layout = draft_.codec.LayoutAt(item.layout);
    const std::size_t cell = layout.Find(field).value();
    return draft_.codec.FirstNumbersIn(layout.At(cell), item.cells[cell]);
  };
  const auto [x, y, z] = numbers_in(saved::kLocation);
  return z == saved::kLayerIsInX ? x : numbers_in(saved::kLayer)[0];
}

void EntryReverter::CheckLayerIsFree(ObjectId item, const SplitRecord& object, ObjectId wearer) {
  const std::int64_t layer = WornLayerOf(object);
  if (layer == 0) return;
  for (const ObjectId other : ChildrenOnceTakenBack(wearer)) {
    const std::optional<SplitRecord> worn =
        other == item ? std::nullopt : draft_.FindWithoutChildren(other);
    // Two that were on one layer before the transaction, as an import may have them, are no news.
    if (!worn || WornLayerOf(*worn) != layer || std::ranges::count(relinked_, other) > 0) continue;
    obstacles_.push_back({Obstacle::Cause::kChanged, other,
                          Concat("it is worn where ", item, " was"),
                          std::string(saved::kParent.name)});
  }
}

}  // namespace shardkeep::detail
