#pragma once

#include <shardkeep/persist/error.h>
#include <sqlite3.h>

#include <memory>
#include <optional>
#include <string>

namespace shardkeep::savedump {

// Every value is bound, never spliced, so players' text stays text.
class Sqlite {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  explicit Sqlite(const std::string& path);  // The file must exist.

  void Execute(const std::string& sql);
  void RollBackIfOpen();
  Statement Prepare(const char* sql);

  // Returns the first column of the first row, if there is one.
  template <class... Values>
  std::optional<std::string> Run(const Statement& statement, const Values&... values) {
    [[maybe_unused]] int index = 0;
    (Check(Bind(statement.get(), ++index, values)), ...);
    return Step(statement.get());
  }
  template <class... Values>
  std::optional<std::string> Run(const char* sql, const Values&... values) {
    return Run(Prepare(sql), values...);
  }

  // For where no value can be bound, as in a view.
  static std::string QuotedName(const std::string& name);
  static std::string QuotedText(const std::string& text);

 private:
  static int Bind(sqlite3_stmt* statement, int index, std::int64_t value) {
    return sqlite3_bind_int64(statement, index, value);
  }
  static int Bind(sqlite3_stmt* statement, int index, std::string_view text);
  template <class T>
  static int Bind(sqlite3_stmt* statement, int index, const std::optional<T>& value) {
    return value ? Bind(statement, index, *value) : sqlite3_bind_null(statement, index);
  }

  std::optional<std::string> Step(sqlite3_stmt* statement) const;
  void Check(int status) const;

  std::string path_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

// Clients such as Python's refuse a TEXT value that is not UTF-8.
std::string WellFormed(std::string_view text);

}  // namespace shardkeep::savedump
