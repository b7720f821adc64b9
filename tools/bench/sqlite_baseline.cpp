// In WAL mode with full sync. Rows are upserted through one prepared statement.
#include <sqlite3.h>

#include "row_store.h"

namespace shardkeep::bench {
namespace {

class Sqlite final : public RowStore {
 public:
  explicit Sqlite(const std::string& directory) {
    sqlite3* opened = nullptr;
    sqlite3_open((directory + "/world.sqlite").c_str(), &opened);
    database_.reset(opened);
    Execute(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
        "PRAGMA cache_size = -1000000; PRAGMA wal_autocheckpoint = 0; "
        "CREATE TABLE objects (serial INTEGER PRIMARY KEY, record BLOB)");
    sqlite3_stmt* prepared = nullptr;
    Check(sqlite3_prepare_v2(
        opened,
        "INSERT INTO objects VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record", -1,
        &prepared, nullptr));
    upsert_.reset(prepared);
  }

  void Tidy() override { Execute("PRAGMA wal_checkpoint(RESTART)"); }

 private:
  void Begin() override { Execute("BEGIN"); }
  void Commit() override { Execute("COMMIT"); }

  void Put(Serial serial, std::span<const std::byte> record) override {
    sqlite3_bind_int64(upsert_.get(), 1, ToNumber(serial));
    sqlite3_bind_blob64(upsert_.get(), 2, record.data(), record.size(), nullptr);
    sqlite3_step(upsert_.get());
    Check(sqlite3_reset(upsert_.get()));
  }

  void Check(int status) const {
    if (status != SQLITE_OK) throw Error(std::string("SQLite: ") + sqlite3_errmsg(database_.get()));
  }
  void Execute(const char* sql) const {
    Check(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr));
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> upsert_{nullptr, sqlite3_finalize};
};

}  // namespace

std::unique_ptr<RowStore> OpenSqlite(const std::string& directory) {
  return std::make_unique<Sqlite>(directory);
}

}  // namespace shardkeep::bench
