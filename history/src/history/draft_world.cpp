#include "history/draft_world.h"

#include "base/invariant.h"

namespace shardkeep::detail {

void ClearChildren(Codec codec, SplitRecord& object) {
  const Layout& layout = codec.LayoutAt(object.layout);
  if (const std::optional<std::size_t> cell = layout.Find(saved::kChildren))
    object.cells[*cell] = Codec::CellOfLinks(layout.At(*cell), {});
}

DraftWorld::DraftWorld(const SnapshotView& view) : stored(view) {
  RecordCursor cursor(view, kSectionSerials);
  while (const Record* record = cursor.Next()) NoteSection(*record);
}

void DraftWorld::NoteSection(const Record& record) {
  const SplitRecord section = codec.Split(record.bytes);
  const Layout& layout = codec.LayoutAt(section.layout);
  const std::optional<std::size_t> cell = layout.Find(saved::kPath);
  const Value value = cell ? codec.Decode(layout.At(*cell), section.cells[*cell]) : Value();
  const std::string path(TextOf(&value).value_or(""));
  const auto [first, last] = sections_.equal_range(path);
  if (path.empty() ||
      std::any_of(first, last, [&](const auto& known) { return known.second == record.id; }))
    return;
  sections_.emplace(path, record.id);
  for (const ObjectId replacement : LinksIn(section, saved::kReplacement))
    successions.Add(path, replacement);
}

std::optional<Record> DraftWorld::RecordOf(ObjectId id) const {
  return id.generation == 0 ? std::nullopt : now_.Find(id);
}

std::optional<SplitRecord> DraftWorld::Find(ObjectId id) const {
  const std::optional<Record> record = RecordOf(id);
  if (!record) return std::nullopt;
  SplitRecord object = codec.Split(record->bytes);
  if (const auto list = set_aside_.find(id); list != set_aside_.end()) {
    const Layout& layout = codec.LayoutAt(object.layout);
    const std::size_t cell = layout.Find(saved::kChildren).value();
    object.cells[cell] = Codec::CellOfLinks(layout.At(cell), list->second.InOrder());
  }
  return object;
}

std::optional<SplitRecord> DraftWorld::FindWithoutChildren(ObjectId id) {
  const std::optional<Record> record = RecordOf(id);
  if (!record) return std::nullopt;
  SplitRecord object = codec.Split(record->bytes);
  const std::vector<ObjectId> children = LinksIn(object, saved::kChildren);
  if (children.empty()) return object;
  ClearChildren(codec, object);
  now_.Lay(id, codec.Join(object));
  const bool is_new = set_aside_.try_emplace(id, children).second;
  SHARDKEEP_CHECK(is_new, "children are in their holder's record, or else set aside");
  return object;
}

void DraftWorld::TakeBackChildren(ObjectId id, const ChildrenChange& change) {
  SHARDKEEP_CHECK(undo_.empty() && now_.LaidOver().contains(id),
                  "its holder has been put for good");
  set_aside_[id].TakeBack(change);
}

ObjectId DraftWorld::Follow(ObjectId id) const {
  return LatestId(id, [&](ObjectId lost) -> std::optional<ObjectId> {
    if (lost.serial == Serial{} || Has(lost)) return std::nullopt;
    const std::optional<ObjectId> section = SectionAt(RestoredPath(lost));
    if (!section) return std::nullopt;
    const std::vector<ObjectId> next = LinksIn(Find(*section).value(), saved::kReplacement);
    return next.empty() ? std::nullopt : std::optional(next.front());
  });
}

std::optional<ObjectId> DraftWorld::SectionAt(const std::string& path, ObjectId other_than) const {
  const auto [first, last] = sections_.equal_range(path);
  for (auto section = first; section != last; ++section) {
    if (section->second != other_than && Has(section->second)) return section->second;
  }
  return std::nullopt;
}

std::vector<ObjectId> DraftWorld::LinksIn(const SplitRecord& object,
                                          const SavedField& field) const {
  const Layout& layout = codec.LayoutAt(object.layout);
  const std::optional<std::size_t> cell = layout.Find(field);
  return cell ? codec.LinksIn(layout.At(*cell), object.cells[*cell]) : std::vector<ObjectId>();
}

ObjectId DraftWorld::ParentOf(const SplitRecord& object) const {
  const std::vector<ObjectId> parent = LinksIn(object, saved::kParent);
  return parent.empty() ? ObjectId() : Follow(parent.front());
}

ObjectId DraftWorld::StoredParentOf(ObjectId id) {
  const auto [known, is_new] = stored_parents_.try_emplace(id);
  if (const std::optional<Record> record = is_new ? stored.Find(id) : std::nullopt) {
    const std::vector<ObjectId> parent = LinksIn(codec.Split(record->bytes), saved::kParent);
    if (!parent.empty()) known->second = parent.front();
  }
  return Follow(known->second);
}

std::string DraftWorld::TitleOf(ObjectId id) {
  std::optional<Record> record;
  if (FindWithoutChildren(id)) {
    record = RecordOf(id);
  } else if (id.generation != 0) {
    record = stored.Find(id);
  }
  return record ? Identity::Of(codec.Schema(), *record).Title() : Concat(id, " (gone)");
}

void DraftWorld::Put(ObjectId id, std::string record) {
  PutWithoutChildren(id, std::move(record));
  undo_.back().is_with_children = true;
  undo_.back().children = set_aside_.extract(id);
}

void DraftWorld::PutWithoutChildren(ObjectId id, std::string record) {
  if (!record.empty() && KindOf(id.serial) == EntityKind::kSection)
    NoteSection({id, AsBytes(record)});
  undo_.push_back({id, std::string(AsText(RecordOf(id).value_or(Record()).bytes))});
  now_.Lay(id, std::move(record));
}

void DraftWorld::Undo() {
  for (; !undo_.empty(); undo_.pop_back()) {
    Undoing& put = undo_.back();
    now_.Lay(put.id, std::move(put.record));
    if (!put.is_with_children) continue;
    set_aside_.erase(put.id);
    set_aside_.insert(std::move(put.children));
  }
}

void DraftWorld::Reset() {
  now_ = stored;
  set_aside_.clear();
}

}  // namespace shardkeep::detail
