#include "world/take_back_entry.h"

#include "world/entry_text.h"
#include "world/restored_object.h"

namespace shardkeep::detail {

// Every outcome is worked out before any is put, so that all of them see the same links.
std::vector<Obstacle> EntryReverter::TakeBack(const LedgerEntry& entry) {
  if (entry.is_partial) {
    return {{Obstacle::Cause::kOther,
             {},
             "it also changed what the ledger cannot hold, such as an unsaved object or too many "
             "at once"}};
  }
  const auto is_of_transfer = [&](const ObjectChange& change) {
    return draft_.codec.MapOf(change.layout).Of().HasLayer(saved::kTransferLayer);
  };
  if (std::ranges::any_of(entry.changes, is_of_transfer)) {
    return {{Obstacle::Cause::kOther,
             {},
             "it is part of a move between worlds, which only another admin transfer can undo"}};
  }
  outcomes_.clear();
  relinked_.clear();
  revived_sections_.clear();
  std::set<ObjectId> added;
  for (auto change = entry.changes.rbegin(); change != entry.changes.rend(); ++change) {
    // The first to use a state chart records its outline, and all who use it later need that.
    if (change->kind != ObjectChange::Kind::kRemoved &&
        draft_.codec.MapOf(change->layout).Of().HasLayer(saved::kOutlines.layer))
      continue;
    try {
      if (change->kind == ObjectChange::Kind::kChanged) {
        UndoChange(*change);
      } else if (change->kind == ObjectChange::Kind::kAdded) {
        added.insert(change->id);
        UndoAddition(entry, *change);
      } else {
        UndoRemoval(*change, added.contains(change->id));
      }
    } catch (const Error& error) {
      const bool is_removal = change->kind == ObjectChange::Kind::kRemoved;
      obstacles_.push_back({is_removal ? Obstacle::Cause::kOther : Obstacle::Cause::kChanged,
                            draft_.Follow(change->id), error.what()});
    }
  }
  if (obstacles_.empty()) {
    for (Outcome& outcome : outcomes_) draft_.Put(outcome.id, std::move(outcome.record));
    CheckLinks();
    if (!obstacles_.empty()) draft_.Undo();
    draft_.Commit();
  }
  return std::exchange(obstacles_, {});
}

std::optional<DraftObject> EntryReverter::Require(const ObjectChange& change, ObjectId id) {
  std::optional<DraftObject> object = draft_.Find(id);
  if (!object) {
    obstacles_.push_back({Obstacle::Cause::kRemoved, id,
                          Concat("this ", Printable(draft_.codec.MapOf(change.layout).Of().Name()),
                                 " has been deleted since")});
  }
  return object;
}

void EntryReverter::UndoChange(const ObjectChange& change) {
  const ObjectId id = draft_.Follow(change.id);
  std::optional<DraftObject> object = Require(change, id);
  if (!object) return;
  const std::size_t obstacles_before = obstacles_.size();
  fields_.TakeBack(change, id, *object, obstacles_);
  if (obstacles_.size() != obstacles_before) return;
  outcomes_.push_back({id, draft_.codec.Join(object->layout, object->cells)});
  if (FindCellChange(draft_.codec, change, saved::kParent) != nullptr) relinked_.push_back(id);
}

// What the ledger does not record, such as a monster's steps, does not keep it in the world.
void EntryReverter::UndoAddition(const LedgerEntry& entry, const ObjectChange& change) {
  const ObjectId id = draft_.Follow(change.id);
  const std::optional<DraftObject> object = Require(change, id);
  if (!object) return;
  for (const CellMap::Cell* cell : fields_.FieldsChangedSince(change, *object)) {
    if (!IsPlaceOrAmount(*cell) && !was_changed_(entry, id, cell->key)) continue;
    obstacles_.push_back({Obstacle::Cause::kChanged, id, ChangedSinceText(*cell), cell->key});
  }
  outcomes_.push_back({id, std::nullopt});
}

// The ledger lacks the secrets of an erased account, and of what was deleted before format 3.
DraftObject EntryReverter::AsItWas(const ObjectChange& removal) {
  const CellMap& map = draft_.codec.MapOf(removal.layout);
  DraftObject object{removal.layout, Cells(map.All().size())};
  for (const CellChange& changed : removal.cells) {
    const CellMap::Cell& cell = map.At(changed.cell);
    CellValue& value = object.cells[changed.cell] = changed.before;
    if (IsField(cell, saved::kChildren))
      value = draft_.codec.Relinked(cell, value, [&](ObjectId id) { return draft_.Follow(id); });
    if (!value.is_secret || !value.bytes.empty()) continue;
    const TypeKind kind = cell.field->type.kind;
    const bool is_counted = kind == TypeKind::kString || kind == TypeKind::kBytes ||
                            kind == TypeKind::kList || kind == TypeKind::kSet ||
                            kind == TypeKind::kMap;
    if (cell.field->role != FieldRole::kSecret ||
        !(is_counted || kind <= TypeKind::kFloat || kind == TypeKind::kOptional)) {
      throw Error(Concat("its ", Printable(cell.key),
                         " holds secrets, so the ledger does not have it; try admin restore"));
    }
    if (!blanks_secrets_) {
      throw Error(Concat("its ", Printable(cell.key),
                         " is a secret that the ledger does not have; ",
                         "with --blank-secrets it comes back empty"));
    }
    OwningEncoder out;
    if (is_counted) {
      out.Varint(0);
    } else {
      EncodeText(kind == TypeKind::kOptional ? "null" : "0", cell.field->type, nullptr, out);
    }
    value.bytes = AsText(out.Bytes());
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
  const DraftObject object = AsItWas(change);
  std::string record = draft_.codec.Join(object.layout, object.cells);
  reviver_.Check(AsBytes(record));
  outcomes_.push_back({id, std::move(record)});
  if (KindOf(id.serial) == EntityKind::kItem) relinked_.push_back(id);
  const std::string path = draft_.TextOf(object, saved::kPath).value_or("");
  if (!path.empty()) revived_sections_.emplace_back(id, path);
}

void EntryReverter::CheckLinks() {
  for (const auto& [id, path] : revived_sections_) {
    if (const std::optional<ObjectId> other = draft_.SectionAt(path, id))
      obstacles_.push_back({Obstacle::Cause::kAdded, *other,
                            path.starts_with(saved::kRestoredFolder)
                                ? "what it names has been brought back another way since"
                                : "it has the path of one that would come back"});
  }
  std::set<ObjectId> sound;
  for (const ObjectId id : relinked_) {
    const DraftObject item = draft_.Find(id).value();
    const ObjectId parent = draft_.ParentOf(item);
    if (parent.serial == Serial{}) continue;
    if (!draft_.Has(parent)) {
      obstacles_.push_back(
          {Obstacle::Cause::kRemoved, parent, Concat("it is gone, and held ", id)});
    } else if (KindOf(parent.serial) == EntityKind::kMobile) {
      CheckLayerIsFree(id, item, parent);
    } else if (obstacles_.empty()) {
      CheckNotWithinItself(id, sound);
    }
  }
}

// `sound` has those that are known to lead to an outermost holder.
void EntryReverter::CheckNotWithinItself(ObjectId item, std::set<ObjectId>& sound) {
  std::set<ObjectId> chain;
  for (ObjectId at = item; !sound.contains(at);) {
    const std::optional<DraftObject> object = draft_.Find(at);
    if (!object) break;
    if (!chain.insert(at).second) {
      chain.erase(item);
      for (const ObjectId holder : chain) {
        obstacles_.push_back({Obstacle::Cause::kChanged, holder,
                              Concat("it has been put inside ", item, " since"),
                              saved::kParent.name});
      }
      return;
    }
    at = draft_.ParentOf(*object);
  }
  sound.merge(chain);
}

// As Item::WornLayer.
std::int64_t EntryReverter::WornLayerOf(const DraftObject& item) {
  const CellMap& map = draft_.codec.MapOf(item.layout);
  const std::size_t layer = FindCell(map, saved::kLayer).value();
  const std::size_t location = FindCell(map, saved::kLocation).value();
  const Value point = draft_.codec.Decode(map.At(location), item.cells[location]);
  if (static_cast<std::int64_t>(point.items.at(2).bits) == saved::kLayerIsInX)
    return static_cast<std::int64_t>(point.items[0].bits);
  return IntegerIn(map.At(layer), item.cells[layer]).value_or(0);
}

void EntryReverter::CheckLayerIsFree(ObjectId item, const DraftObject& object, ObjectId wearer) {
  const std::int64_t layer = WornLayerOf(object);
  const DraftObject mobile = draft_.Find(wearer).value();
  const CellValue* const children = draft_.FieldOf(mobile, saved::kChildren);
  if (layer == 0 || children == nullptr) return;
  for (const ObjectId other : LinksIn(*children)) {
    const std::optional<DraftObject> worn = other == item ? std::nullopt : draft_.Find(other);
    // Two that were on one layer before the transaction, as an import may have them, are no news.
    if (!worn || WornLayerOf(*worn) != layer || std::ranges::count(relinked_, other) > 0) continue;
    obstacles_.push_back({Obstacle::Cause::kChanged, other,
                          Concat("it is worn where ", item, " was"), saved::kParent.name});
  }
}

}  // namespace shardkeep::detail
