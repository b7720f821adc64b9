#include <sqlite3.h>

#include "base/os/process.h"
#include "base/words.h"
#include "commands/new_output_file.h"
#include "record/value_text.h"
#include "saves/graph.h"

namespace shardkeep::savedump {
namespace {

constexpr const char* kCreateTables = R"(
PRAGMA journal_mode = OFF;
BEGIN;
CREATE TABLE objects (
  serial INTEGER PRIMARY KEY, generation INTEGER NOT NULL, kind TEXT NOT NULL, type TEXT NOT NULL,
  name TEXT, parent INTEGER, owner INTEGER NOT NULL, amount INTEGER, map INTEGER, x INTEGER, y INTEGER,
  bytes INTEGER NOT NULL, fields TEXT NOT NULL);
CREATE TABLE refs (source INTEGER NOT NULL, field TEXT NOT NULL, target INTEGER NOT NULL, alive INTEGER NOT NULL);
)";

constexpr const char* kCreateIndexes = R"(
CREATE INDEX objects_by_type ON objects (type);
CREATE INDEX objects_by_name ON objects (name) WHERE name IS NOT NULL;
CREATE INDEX objects_by_parent ON objects (parent) WHERE parent IS NOT NULL;
CREATE INDEX objects_by_owner ON objects (owner);
CREATE INDEX refs_by_source ON refs (source);
CREATE INDEX refs_by_target ON refs (target);
COMMIT;
)";

// Every value is bound, never spliced, so players' text stays text.
class Sqlite {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  explicit Sqlite(const std::string& path) : path_(path) {
    sqlite3* opened = nullptr;
    // The "./" keeps a name such as ":memory:" or "file:x" a plain file's.
    const bool is_special = path.starts_with(':') || path.starts_with("file:");
    const int status = sqlite3_open_v2((is_special ? "./" + path : path).c_str(), &opened,
                                       SQLITE_OPEN_READWRITE, nullptr);
    database_.reset(opened);
    Check(status);
  }

  void Execute(const char* sql) {
    Check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr));
  }

  Statement Prepare(const char* sql) {
    sqlite3_stmt* statement = nullptr;
    Check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
  }

  template <class... Values>
  void Insert(const Statement& statement, const Values&... values) {
    int index = 0;
    (Check(Bind(statement.get(), ++index, values)), ...);
    sqlite3_step(statement.get());
    Check(sqlite3_reset(statement.get()));  // It repeats the step's error.
  }

 private:
  static int Bind(sqlite3_stmt* statement, int index, std::int64_t value) {
    return sqlite3_bind_int64(statement, index, value);
  }
  static int Bind(sqlite3_stmt* statement, int index, std::string_view text) {
    return sqlite3_bind_text64(statement, index, text.empty() ? "" : text.data(), text.size(),
                               nullptr, SQLITE_UTF8);
  }
  template <class T>
  static int Bind(sqlite3_stmt* statement, int index, const std::optional<T>& value) {
    return value ? Bind(statement, index, *value) : sqlite3_bind_null(statement, index);
  }

  void Check(int status) const {
    if (status != SQLITE_OK) throw Error(path_ + ": " + sqlite3_errmsg(database_.get()));
  }

  std::string path_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

// Clients such as Python's refuse a TEXT value that is not UTF-8.
std::string WellFormed(std::string_view text) {
  std::string result;
  for (char32_t ignored = 0; !text.empty();) {
    const std::size_t size = detail::DecodeUtf8(text, ignored);
    result += size == 0 ? "\xEF\xBF\xBD" : text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return result;
}

void ExportSqlite(const Save& save, const Options& options) {
  NewOutputFile file(options);
  Containment tree;
  Scan<char>(save, {saved::kParent.name},
             [&](const Object& object, char&) { tree.Add(object.record.id, object.Link(0)); });
  tree.FindOwners();

  Sqlite database(options.output);
  database.Execute(kCreateTables);
  const Sqlite::Statement add_object =
      database.Prepare("INSERT INTO objects VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)");
  const Sqlite::Statement add_reference = database.Prepare("INSERT INTO refs VALUES (?,?,?,?)");
  const FieldPaths paths(save.Layouts(), {saved::kName.name, saved::kPath.name, saved::kParent.name,
                                          saved::kAmount.name, saved::kMap.name, saved::kLocationX,
                                          saved::kLocationY});
  save.opened.ListGenerations();
  Object object;
  Progress progress(save.context, save.ObjectCount());
  detail::RecordCursor cursor(save.view);
  while (const detail::Record* record = cursor.Next()) {
    const Serial serial = record->id.serial;
    object.Decode(paths, *record, true);
    const std::string fields = save.opened.Decode(*record).Fields().ToJson();
    const auto integer = [&](std::size_t path) {
      return object.Field(path) == nullptr ? std::nullopt
                                           : std::optional(IntegerOf(object.Field(path)));
    };
    const auto name = detail::TextOf(object.Field(KindOf(serial) == EntityKind::kSection ? 1 : 0));
    database.Insert(add_object, ToNumber(serial), record->id.generation, ToString(KindOf(serial)),
                    std::string_view(object.layout->Name()),
                    name ? std::optional(WellFormed(*name)) : std::nullopt,
                    tree.IsAlive(object.Link(2)) ? std::optional(ToNumber(object.Link(2).serial))
                                                 : std::nullopt,
                    ToNumber(tree.OwnerOf(serial)), integer(3), integer(4), integer(5), integer(6),
                    std::ssize(record->bytes), std::string_view(fields));
    for (const auto& [field, target] : object.references) {
      if (field->role == detail::FieldRole::kSecret && !options.show_secrets) continue;
      database.Insert(add_reference, ToNumber(serial), std::string_view(field->name),
                      ToNumber(target.serial), tree.IsAlive(target) ? 1 : 0);
    }
    progress.Add(1);
  }
  database.Execute(kCreateIndexes);
  file.Keep();
}

void ExportJsonLines(const Save& save, Context& context) {
  constexpr std::size_t kChunk = std::size_t{64} << 10U;
  std::optional<Progress> progress;
  if (!detail::IsTerminal(stdout)) progress.emplace(context, save.ObjectCount());
  std::string lines;
  std::uint64_t count = 0;
  save.reader.ForEach([&](const SavedObject& object) {
    lines.append(object.ToJson()) += '\n';
    ++count;
    if (lines.size() < kChunk) return;
    context.Print(lines);
    lines.clear();
    if (progress) progress->Add(std::exchange(count, 0));
  });
  context.Print(lines);
}

}  // namespace

int Export(const Options& options, Context& context) {
  if (options.follow) return Follow(options, context);
  if (options.format == "sqlite" && options.output.empty())
    throw UsageError("--format sqlite needs a new file: -o world.sqlite");
  const Save save(options, context);
  if (options.format == "sqlite") {
    ExportSqlite(save, options);
  } else {
    PrintTo(options, [&] { ExportJsonLines(save, context); });
  }
  return save.UndecodedCount() > 0 ? 1 : 0;
}

}  // namespace shardkeep::savedump
