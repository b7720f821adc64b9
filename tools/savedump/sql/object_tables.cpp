#include "reader/containment.h"
#include "sql/tables.h"

namespace shardkeep::savedump {
namespace {

constexpr const char* kCreateObjectTables = R"(
CREATE TABLE IF NOT EXISTS objects (
  serial INTEGER PRIMARY KEY, generation INTEGER NOT NULL, kind TEXT NOT NULL, type TEXT NOT NULL,
  name TEXT, parent INTEGER, owner INTEGER NOT NULL, amount INTEGER, map INTEGER, x INTEGER, y INTEGER,
  bytes INTEGER NOT NULL, fields TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS refs (
  source INTEGER NOT NULL, field TEXT NOT NULL, target INTEGER NOT NULL, alive INTEGER NOT NULL);
CREATE TEMP TABLE objects_that_moved (serial INTEGER PRIMARY KEY);
)";

constexpr const char* kCreateObjectIndexes = R"(
CREATE INDEX IF NOT EXISTS objects_by_type ON objects (type);
CREATE INDEX IF NOT EXISTS objects_by_name ON objects (name) WHERE name IS NOT NULL;
CREATE INDEX IF NOT EXISTS objects_by_parent ON objects (parent) WHERE parent IS NOT NULL;
CREATE INDEX IF NOT EXISTS objects_by_owner ON objects (owner);
CREATE INDEX IF NOT EXISTS refs_by_source ON refs (source);
CREATE INDEX IF NOT EXISTS refs_by_target ON refs (target);
)";

// First all that lies in what has moved, and then down from the outermost of those, whose own
// holders have kept their owners. So each object is met once, however deep it lies.
constexpr const char* kFindOwnersOfMoved = R"(
WITH RECURSIVE inside (serial) AS (
  SELECT serial FROM objects_that_moved UNION SELECT o.serial FROM inside CROSS JOIN objects o ON o.parent = inside.serial)
INSERT OR IGNORE INTO objects_that_moved SELECT serial FROM inside;

WITH RECURSIVE owned (serial, owner) AS (
  SELECT o.serial, coalesce((SELECT owner FROM objects WHERE serial = o.parent), o.serial)
    FROM objects_that_moved CROSS JOIN objects o USING (serial) WHERE o.parent IS NULL OR o.parent NOT IN objects_that_moved
  UNION ALL SELECT o.serial, owned.owner FROM owned CROSS JOIN objects o ON o.parent = owned.serial)
UPDATE objects SET owner = owned.owner FROM owned WHERE objects.serial = owned.serial;

DELETE FROM objects_that_moved;
)";

enum ObjectColumn : std::uint8_t {
  kNameColumn,
  kPathColumn,
  kParentColumn,
  kAmountColumn,
  kMapColumn,
  kXColumn,
  kYColumn
};

Sqlite& WithObjectTables(Sqlite& database) {
  database.Execute(kCreateObjectTables);
  return database;
}

}  // namespace

ObjectTables::ObjectTables(Sqlite& database, bool show_secrets)
    : database_(WithObjectTables(database)),
      show_secrets_(show_secrets),
      add_object_(database.Prepare("REPLACE INTO objects VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)")),
      add_reference_(database.Prepare("INSERT INTO refs VALUES (?,?,?,?)")),
      remove_object_(database.Prepare("DELETE FROM objects WHERE serial = ?")),
      remove_references_(database.Prepare("DELETE FROM refs WHERE source = ?")),
      find_owner_(database.Prepare(
          "SELECT owner FROM objects WHERE serial = ? AND generation = ? AND parent IS ?")),
      note_move_(database.Prepare("INSERT OR IGNORE INTO objects_that_moved VALUES (?)")) {}

void ObjectTables::Adopt(const detail::Layouts& layouts) {
  const auto bytes_of = [](const detail::LayoutPtr& layout) -> const std::string& {
    return layout->bytes;
  };
  if (paths_ && std::ranges::equal(layouts, layouts_, {}, bytes_of, bytes_of)) return;
  layouts_ = layouts;
  paths_.emplace(layouts_, std::vector<std::string_view>{saved::kName.name, saved::kPath.name,
                                                         saved::kParent.name, saved::kAmount.name,
                                                         saved::kMap.name, saved::kLocationX,
                                                         saved::kLocationY});
  object_ = {};
  MakeViews(database_, layouts_);
}

std::optional<std::uint32_t> ObjectTables::LiveParent(const detail::ObjectSource& source) const {
  const ObjectId parent = object_.Link(kParentColumn);
  if (parent.serial == Serial{} || !source.IsAlive(parent)) return std::nullopt;
  return ToNumber(parent.serial);
}

void ObjectTables::Insert(const SavedObject& decoded, const detail::ObjectSource& source,
                          std::uint32_t owner) {
  const ObjectId id = object_.record.id;
  const auto integer = [&](ObjectColumn column) {
    const detail::Value* const field = object_.Field(column);
    return field == nullptr ? std::nullopt : std::optional(IntegerOf(field));
  };
  const auto name = detail::TextOf(
      object_.Field(KindOf(id.serial) == EntityKind::kSection ? kPathColumn : kNameColumn));
  database_.Run(add_object_, ToNumber(id.serial), id.generation, ToString(KindOf(id.serial)),
                object_.layout->Name(), name ? std::optional(WellFormed(*name)) : std::nullopt,
                LiveParent(source), owner, integer(kAmountColumn), integer(kMapColumn),
                integer(kXColumn), integer(kYColumn), std::ssize(object_.record.bytes),
                decoded.Fields().ToJson());
  for (const auto& [field, target] : object_.references) {
    if (field->role == detail::FieldRole::kSecret && !show_secrets_) continue;
    database_.Run(add_reference_, ToNumber(id.serial), field->name, ToNumber(target.serial),
                  source.IsAlive(target) ? 1 : 0);
  }
}

void ObjectTables::ReplaceAll(const Save& save) {
  detail::Containment tree;
  ScannerOf(save).Scan<char>({saved::kParent.name}, [&](const Object& object, char&) {
    tree.Add(object.record.id, object.Link(0));
  });
  tree.FindOwners();
  save.opened.ListGenerations();

  database_.Execute("DELETE FROM objects; DELETE FROM refs");
  paths_.reset();  // The views may have been rolled back.
  is_in_batch_ = false;
  Adopt(save.Layouts());
  Progress progress(save.ObjectCount(), save.context.Bar());
  detail::RecordCursor cursor(save.view);
  while (const detail::Record* record = cursor.Next()) {
    object_.Decode(paths_.value(), *record, true);
    Insert(save.opened.Decode(*record), *save.opened.source,
           ToNumber(tree.OwnerOf(record->id.serial)));
    progress.Add(1);
  }
  database_.Execute(kCreateObjectIndexes);
}

void ObjectTables::Update(Serial serial, const SavedObject* object) {
  database_.Run(remove_references_, ToNumber(serial));
  if (object == nullptr) {
    database_.Run(remove_object_, ToNumber(serial));
    return;
  }
  const detail::DecodedObject& decoded = detail::ObjectDecoder::Inside(*object);
  if (!std::exchange(is_in_batch_, true)) Adopt(decoded.source->records.Schema());
  object_.Decode(paths_.value(), decoded.source->records.Find(decoded.id).value(), true);
  const std::optional<std::string> same_owner = database_.Run(
      find_owner_, ToNumber(serial), decoded.id.generation, LiveParent(*decoded.source));
  if (!same_owner) database_.Run(note_move_, ToNumber(serial));
  Insert(*object, *decoded.source,
         detail::ParseInteger<std::uint32_t>(same_owner.value_or("")).value_or(ToNumber(serial)));
}

void ObjectTables::EndBatch() { is_in_batch_ = false; }

void ObjectTables::FindOwners() { database_.Execute(kFindOwnersOfMoved); }

}  // namespace shardkeep::savedump
