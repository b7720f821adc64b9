#include "history/draft_world.h"

namespace shardkeep::detail {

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
  return record ? std::optional(codec.Split(record->bytes)) : std::nullopt;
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

std::optional<Identity> DraftWorld::Identify(ObjectId id) const {
  std::optional<Record> record = RecordOf(id);
  if (!record && id.generation != 0) record = stored.Find(id);
  return record ? std::optional(Identity::Of(codec.Schema(), *record)) : std::nullopt;
}

std::string DraftWorld::TitleOf(ObjectId id) const {
  const std::optional<Identity> object = Identify(id);
  return object ? object->Title() : Concat(id, " (gone)");
}

void DraftWorld::Put(ObjectId id, std::string record) {
  if (!record.empty() && KindOf(id.serial) == EntityKind::kSection)
    NoteSection({id, AsBytes(record)});
  undo_.emplace_back(id, AsText(RecordOf(id).value_or(Record()).bytes));
  now_.Lay(id, std::move(record));
}

void DraftWorld::Undo() {
  for (; !undo_.empty(); undo_.pop_back())
    now_.Lay(undo_.back().first, std::move(undo_.back().second));
}

}  // namespace shardkeep::detail
