#include "sql/sqlite.h"

#include "base/words.h"

namespace shardkeep::savedump {
namespace {

std::string FormattedBySqlite(const char* format, const std::string& text) {
  const std::unique_ptr<char, decltype(&sqlite3_free)> result(sqlite3_mprintf(format, text.c_str()),
                                                              sqlite3_free);
  if (result == nullptr) throw std::bad_alloc();
  return result.get();
}

}  // namespace

Sqlite::Sqlite(const std::string& path) : path_(path) {
  constexpr int kMillisecondsOfPatience = 60'000;  // With another program that writes there.
  sqlite3* opened = nullptr;
  // The "./" keeps a name such as ":memory:" or "file:x" a plain file's.
  const bool is_special = path.starts_with(':') || path.starts_with("file:");
  const int status = sqlite3_open_v2((is_special ? "./" + path : path).c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(opened);
  Check(status);
  Check(sqlite3_busy_timeout(opened, kMillisecondsOfPatience));
}

void Sqlite::Execute(const std::string& sql) {
  Check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Sqlite::RollBackIfOpen() {
  if (sqlite3_get_autocommit(database_.get()) == 0) Execute("ROLLBACK");
}

Sqlite::Statement Sqlite::Prepare(const char* sql) {
  sqlite3_stmt* statement = nullptr;
  Check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr));
  return {statement, sqlite3_finalize};
}

std::string Sqlite::QuotedName(const std::string& name) {
  return FormattedBySqlite("\"%w\"", name);
}
std::string Sqlite::QuotedText(const std::string& text) { return FormattedBySqlite("%Q", text); }

int Sqlite::Bind(sqlite3_stmt* statement, int index, std::string_view text) {
  return sqlite3_bind_text64(statement, index, text.empty() ? "" : text.data(), text.size(),
                             nullptr, SQLITE_UTF8);
}

std::optional<std::string> Sqlite::Step(sqlite3_stmt* statement) const {
  std::optional<std::string> first;
  if (sqlite3_step(statement) == SQLITE_ROW) {
    if (const unsigned char* const text = sqlite3_column_text(statement, 0))
      first = reinterpret_cast<const char*>(text);
  }
  Check(sqlite3_reset(statement));  // It repeats the step's error.
  return first;
}

void Sqlite::Check(int status) const {
  if (status != SQLITE_OK) throw Error(path_ + ": " + sqlite3_errmsg(database_.get()));
}

std::string WellFormed(std::string_view text) {
  std::string result;
  for (char32_t ignored = 0; !text.empty();) {
    const std::size_t size = detail::DecodeUtf8(text, ignored);
    result += size == 0 ? "\xEF\xBF\xBD" : text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return result;
}

}  // namespace shardkeep::savedump
