// One row an object, keyed by serial, in WAL mode with full sync. A save upserts the dirty rows, in
// key order, through one prepared statement in one transaction.
#include <sqlite3.h>

#include "bench.h"

namespace shardkeep::bench {

Samples TimeSqlite(GameLoop& loop, const std::string& path, int times) {
  sqlite3* opened = nullptr;
  sqlite3_open(path.c_str(), &opened);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  const auto check = [&](int status) {
    if (status != SQLITE_OK) throw Error(std::string("SQLite: ") + sqlite3_errmsg(opened));
  };
  const auto execute = [&](const char* sql) {
    check(sqlite3_exec(opened, sql, nullptr, nullptr, nullptr));
  };
  execute(
      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
      "PRAGMA cache_size = -1000000;"
      "PRAGMA wal_autocheckpoint = 0; CREATE TABLE objects (serial INTEGER PRIMARY KEY, record "
      "BLOB)");
  sqlite3_stmt* upsert = nullptr;
  check(sqlite3_prepare_v2(
      opened,
      "INSERT INTO objects VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record", -1,
      &upsert, nullptr));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(upsert,
                                                                             sqlite3_finalize);

  Freezer freezer;
  const auto save = [&](std::vector<Ref<WorldObject>> dirty) {
    std::sort(dirty.begin(), dirty.end());
    execute("BEGIN");
    for (const Ref<WorldObject>& object : dirty) {
      const std::span<const std::byte> record = freezer.One(*object);
      sqlite3_bind_int64(upsert, 1, ToNumber(object.Id().serial));
      sqlite3_bind_blob64(upsert, 2, record.data(), record.size(), nullptr);
      sqlite3_step(upsert);
      check(sqlite3_reset(upsert));
    }
    execute("COMMIT");
  };
  save(loop.objects);
  std::size_t next = 0;
  return Repeat(times, [&] {
    execute("PRAGMA wal_checkpoint(RESTART)");  // Not timed, as our compaction is not.
    std::vector<Ref<WorldObject>> dirty;
    while (dirty.size() <= loop.objects.size() / 100)
      dirty.push_back(loop.objects[next++ % loop.objects.size()]);
    for (const Ref<WorldObject>& object : dirty)
      object.Edit()->SetHue(object->Hue() ^ 1);  // SQLite skips a row that is the same.
    return Time([&] { save(dirty); });
  });
}

}  // namespace shardkeep::bench
