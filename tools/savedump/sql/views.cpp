// A view for each type, with its subclasses' objects, and a column for each of its fields.
#include <set>

#include "base/concat.h"
#include "base/words.h"
#include "sql/tables.h"

namespace shardkeep::savedump {
namespace {

struct TypeView {
  std::set<std::string> types;    // Itself and its subclasses, quoted.
  std::vector<std::string> keys;  // Of every stored version, its bases' included.
};

std::map<std::string, TypeView> TypeViewsOf(const detail::Layouts& layouts) {
  std::map<std::string, TypeView> views;
  for (const detail::LayoutPtr& layout : layouts) {
    std::size_t fields = 0;
    for (const detail::LayerPtr& layer : layout->layers) {
      TypeView& view = views[layer->name];
      view.types.insert(Sqlite::QuotedText(layout->Name()));
      fields += layer->fields.size();
      for (const detail::Layout::Cell& cell : std::span(layout->cells).first(fields)) {
        if (std::ranges::count(view.keys, cell.key) == 0) view.keys.push_back(cell.key);
      }
    }
  }
  return views;
}

std::string QueryOf(const TypeView& view) {
  std::set<std::string> taken = {"serial", "generation", "type", "owner"};
  std::string query = "SELECT serial, generation, type, owner";
  for (const std::string& key : view.keys) {
    std::string column = key;
    while (!taken.insert(detail::Lowercase(column)).second) column.insert(0, "fields.");
    query += detail::Concat(", json_extract(fields, ", Sqlite::QuotedText("$.\"" + key + "\""),
                            ") AS ", Sqlite::QuotedName(column));
  }
  return detail::Concat(query, " FROM objects WHERE type IN (", detail::Join(view.types, ", "),
                        ")");
}

}  // namespace

// `views` lists ours, so that those which the user has added are left alone. SQL takes no heed of
// case, so two names of a game's may be one there.
void MakeViews(Sqlite& database, const detail::Layouts& layouts) {
  database.Execute("CREATE TABLE IF NOT EXISTS views (type TEXT PRIMARY KEY, name TEXT NOT NULL)");
  for (const auto& [type, view] : TypeViewsOf(layouts)) {
    std::optional<std::string> name = database.Run("SELECT name FROM views WHERE type = ?", type);
    if (name) {
      database.Execute("DROP VIEW IF EXISTS " + Sqlite::QuotedName(*name));
    } else {
      const char* const is_taken =
          "SELECT 1 WHERE ?1 LIKE 'sqlite!_%' ESCAPE '!' OR EXISTS (SELECT 1 FROM sqlite_schema "
          "WHERE name = ?1 COLLATE NOCASE)";
      for (name = type; database.Run(is_taken, *name);) name->insert(0, "type.");
      database.Run("INSERT INTO views VALUES (?, ?)", type, *name);
    }
    database.Execute(
        detail::Concat("CREATE VIEW ", Sqlite::QuotedName(*name), " AS ", QueryOf(view)));
  }
}

}  // namespace shardkeep::savedump
