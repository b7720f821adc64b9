// export --format sqlite. Each SQL transaction leaves the database equal to one snapshot, and the
// table `export` says which.
#include "sql/export.h"

#include <thread>

#include "commands/new_output_file.h"
#include "reader/feed_position.h"
#include "sql/tables.h"

namespace shardkeep::savedump {
namespace {

constexpr const char* kCreateExportTable = R"(
CREATE TABLE IF NOT EXISTS export (
  snapshot INTEGER NOT NULL, time TEXT NOT NULL, position TEXT NOT NULL, world TEXT NOT NULL,
  timeline INTEGER NOT NULL, has_secrets INTEGER NOT NULL);
)";

// Once the objects are those of `save`. Returns false if its ledger is damaged.
bool FinishSnapshot(Sqlite& database, Save& save, bool has_secrets, bool may_have_gone_back) {
  const detail::SnapshotInfo& info = save.view.Info();
  const bool has_gone_back =
      may_have_gone_back || database.Run("SELECT 1 FROM export WHERE timeline != ?", info.timeline);
  const bool is_whole = UpdateLedgerTables(database, save, has_gone_back);
  database.Execute("DELETE FROM export");
  database.Run("INSERT INTO export VALUES (?,?,?,?,?,?)",
               static_cast<std::int64_t>(ToNumber(info.number)), detail::FormatTime(info.time),
               detail::PositionOf(info), detail::ToString(save.view.World()), info.timeline,
               has_secrets ? 1 : 0);
  return is_whole;
}

// Ours come before the views, which must do with the names that are left.
void CreateOtherTables(Sqlite& database) {
  database.Execute(kCreateExportTable);
  CreateLedgerTables(database);
}

class SqliteFollower {
 public:
  SqliteFollower(const Options& options, Context& context)
      : options_(options), context_(context), database_(options.output) {
    RefuseOthersFile();
    database_.Execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; BEGIN "
        "IMMEDIATE");
    CreateOtherTables(database_);
    objects_.emplace(database_, options.show_secrets);
    position_ = StoredPosition();
    database_.Execute("COMMIT");
  }

  [[noreturn]] void Run() {
    constexpr std::chrono::milliseconds kPause{250};
    for (;;) {
      if (position_.empty()) StartAfresh();
      try {
        SaveFeed feed(options_.path, {.resume = position_, .show_secrets = options_.show_secrets});
        for (;;) {
          if (!TakeBatches(feed)) std::this_thread::sleep_for(kPause);
        }
      } catch (const FellBehindError& error) {
        const std::string_view cause = error.what();
        context_.Note(detail::Concat("note: ", cause.substr(0, cause.find('\n')),
                                     "; so every object is written afresh"));
        database_.RollBackIfOpen();
        position_.clear();
      }
    }
  }

 private:
  // One with no table is what a kill has left of a first start.
  void RefuseOthersFile() {
    if (!database_.Run("SELECT 1 FROM sqlite_schema")) return;
    if (!database_.Run("SELECT 1 FROM pragma_table_info('export') WHERE name = 'has_secrets'"))
      throw Error(options_.output + " is no export that can be followed, and is left as it is");
    if (database_.Run("SELECT 1 FROM export WHERE has_secrets != ?",
                      options_.show_secrets ? 1 : 0)) {
      throw UsageError(options_.output +
                       (options_.show_secrets ? " was made without" : " was made with") +
                       " --show-secrets; go on in that way, or name a new file");
    }
  }

  std::string StoredPosition() { return database_.Run("SELECT position FROM export").value_or(""); }

  void StartAfresh() {
    Save save(options_, context_);
    database_.Execute("BEGIN IMMEDIATE");
    if (database_.Run("SELECT 1 FROM export WHERE world != ?",
                      detail::ToString(save.view.World()))) {
      throw Error(options_.output + " is of another world than " + options_.path +
                  ", and is left as it is; name a new file");
    }
    objects_->ReplaceAll(save);
    Commit(save, true);
  }

  // As many as come in a moment go into one transaction. Returns whether more are waiting.
  bool TakeBatches(SaveFeed& feed) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    database_.Execute("BEGIN IMMEDIATE");
    if (StoredPosition() != position_)
      throw Error("another program is following a world into " + options_.output);
    std::optional<SnapshotNumber> newest;
    bool is_level = false;
    while (!is_level && std::chrono::steady_clock::now() < deadline) {
      const std::optional<SaveFeed::Batch> batch =
          feed.Next(std::bind_front(&ObjectTables::Update, &*objects_));
      objects_->EndBatch();
      if (batch) newest = batch->snapshot;
      is_level = !batch;
    }
    if (!newest) {
      database_.Execute("COMMIT");
      return false;
    }
    objects_->FindOwners();
    Save save = OpenAt(*newest);
    Commit(save, false);
    return !is_level;
  }

  Save OpenAt(SnapshotNumber number) {
    Options at = options_;
    at.at = detail::Concat(number);
    try {
      return {at, context_};
    } catch (const DamageError&) {
      throw;
    } catch (const Error& error) {  // It has just been pruned.
      throw FellBehindError(error.what());
    }
  }

  void Commit(Save& save, bool may_have_gone_back) {
    FinishSnapshot(database_, save, options_.show_secrets, may_have_gone_back);
    database_.Execute("COMMIT");
    position_ = detail::PositionOf(save.view.Info());
    if (save.store) FollowErasures(save.store->Contents().erasures);
  }

  void FollowErasures(const detail::Erasures& erasures) {
    if (std::exchange(erased_through_, erasures.ended) == erasures.ended) return;
    database_.Execute("BEGIN IMMEDIATE");
    RemoveTextFromLedgerTables(database_, detail::AllOf(erasures.list).objects);
    database_.Execute("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)");
  }

  const Options& options_;
  Context& context_;
  SnapshotNumber erased_through_{};
  Sqlite database_;
  std::optional<ObjectTables> objects_;
  std::string position_;  // As the database has it.
};

}  // namespace

int ExportSqlite(const Options& options, Context& context) {
  Save save(options, context);
  NewOutputFile file(options);
  Sqlite database(options.output);
  database.Execute("PRAGMA journal_mode = OFF; BEGIN");
  CreateOtherTables(database);
  ObjectTables(database, options.show_secrets).ReplaceAll(save);
  const bool is_whole = FinishSnapshot(database, save, options.show_secrets, false);
  database.Execute("COMMIT");
  file.Keep();
  return is_whole && save.UndecodedCount() == 0 ? 0 : 1;
}

int FollowIntoSqlite(const Options& options, Context& context) {
  if (options.resume)
    throw UsageError("the database keeps its own position, so leave --resume out");
  static_cast<void>(detail::CreatePrivateFile(options.output));
  SqliteFollower(options, context).Run();
}

}  // namespace shardkeep::savedump
