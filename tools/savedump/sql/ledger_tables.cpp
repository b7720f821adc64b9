#include "saves/saved_ledger.h"
#include "sql/tables.h"

namespace shardkeep::savedump {
namespace {

constexpr const char* kCreateLedgerTables = R"(
CREATE TABLE IF NOT EXISTS ledger (
  entry INTEGER PRIMARY KEY, time TEXT NOT NULL, action TEXT NOT NULL, actor INTEGER, actor_generation INTEGER,
  staff TEXT, sudo_user TEXT, partial INTEGER NOT NULL, act INTEGER);
CREATE TABLE IF NOT EXISTS ledger_changes (
  entry INTEGER NOT NULL, serial INTEGER NOT NULL, generation INTEGER NOT NULL, type TEXT NOT NULL,
  change TEXT NOT NULL, PRIMARY KEY (entry, serial, generation)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS ledger_fields (
  entry INTEGER NOT NULL, serial INTEGER NOT NULL, generation INTEGER NOT NULL, field TEXT NOT NULL,
  before, after, PRIMARY KEY (entry, serial, generation, field)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS ledger_totals (
  entry INTEGER NOT NULL, quantity TEXT NOT NULL, minted INTEGER NOT NULL, burned INTEGER NOT NULL,
  moved INTEGER NOT NULL, total INTEGER NOT NULL, PRIMARY KEY (entry, quantity)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS ledger_by_actor ON ledger (actor) WHERE actor IS NOT NULL;
CREATE INDEX IF NOT EXISTS ledger_changes_by_serial ON ledger_changes (serial);
)";

class EntryInserter {
 public:
  EntryInserter(Sqlite& database, const detail::Layouts& layouts)
      : database_(database), codec_(layouts) {}

  void Insert(const detail::LedgerEntry& entry) {
    const auto id = static_cast<std::int64_t>(entry.id);
    const auto if_acted = [&](std::uint32_t number) {
      return entry.actor.serial != Serial{} ? std::optional(number) : std::nullopt;
    };
    const auto if_given = [](const std::string& text) {
      return text.empty() ? std::nullopt : std::optional(WellFormed(text));
    };
    const detail::StaffMember staff = entry.staff.value_or(detail::StaffMember());
    database_.Run(
        add_entry_, id, detail::FormatTime(entry.time), WellFormed(entry.action),
        if_acted(ToNumber(entry.actor.serial)), if_acted(entry.actor.generation),
        if_given(staff.user), if_given(staff.sudo_user), entry.is_partial ? 1 : 0,
        entry.act != 0 ? std::optional(static_cast<std::int64_t>(entry.act)) : std::nullopt);
    for (const detail::ObjectChange& change : entry.changes) {
      const auto [serial, generation] = change.id;
      database_.Run(add_change_, id, ToNumber(serial), generation,
                    codec_.LayoutAt(change.layout).Name(), NameOfKind(change.kind));
      for (const std::vector<Cell>& field : ChangedFieldsOf(codec_, change).rows) {
        database_.Run(add_field_, id, ToNumber(serial), generation, field[0].text, field[1].json,
                      field[2].json);
      }
    }
    for (const detail::QuantityFlow& flow : entry.flows) {
      database_.Run(add_total_, id, WellFormed(flow.quantity), flow.minted, flow.burned, flow.moved,
                    flow.total);
    }
  }

 private:
  Sqlite& database_;
  detail::Codec codec_;
  Sqlite::Statement add_entry_ = database_.Prepare("INSERT INTO ledger VALUES (?,?,?,?,?,?,?,?,?)");
  Sqlite::Statement add_change_ =
      database_.Prepare("REPLACE INTO ledger_changes VALUES (?,?,?,?,?)");
  Sqlite::Statement add_field_ = database_.Prepare(
      "REPLACE INTO ledger_fields VALUES (?,?,?,?,json_extract(?, '$'),json_extract(?, '$'))");
  Sqlite::Statement add_total_ =
      database_.Prepare("REPLACE INTO ledger_totals VALUES (?,?,?,?,?,?)");
};

// What is older than the store's ledger cannot be fetched again, and so stays.
void RemoveEntriesThatMayBeGone(Sqlite& database, Save& save) {
  const std::optional<detail::ChunkHead> extent =
      detail::LedgerView(save.store.value(), save.view.Info()).Extent();
  const detail::EntryId last_kept = extent ? extent->previous : save.view.Info().ledger.newest;
  for (const char* const table : {"ledger", "ledger_changes", "ledger_fields", "ledger_totals"})
    database.Execute(detail::Concat("DELETE FROM ", table, " WHERE entry > ", last_kept));
}

}  // namespace

void CreateLedgerTables(Sqlite& database) { database.Execute(kCreateLedgerTables); }

void RemoveTextFromLedgerTables(Sqlite& database, const std::vector<ObjectId>& objects) {
  Sqlite::Statement remove = database.Prepare(
      "DELETE FROM ledger_fields WHERE serial = ?1 AND generation = ?2 AND "
      "entry IN (SELECT entry FROM ledger_changes WHERE serial = ?1) AND "
      "'text' IN (typeof(before), typeof(after))");
  for (const auto [serial, generation] : objects)
    database.Run(remove, ToNumber(serial), generation);
}

bool UpdateLedgerTables(Sqlite& database, Save& save, bool has_gone_back) {
  if (!save.store) return true;
  if (has_gone_back) RemoveEntriesThatMayBeGone(database, save);
  const auto newest = detail::ParseInteger<detail::EntryId>(
                          database.Run("SELECT max(entry) FROM ledger").value_or(""))
                          .value_or(0);
  if (newest == save.view.Info().ledger.newest) return true;
  detail::LedgerView ledger(*save.store, save.view.Info(), {.after = newest});
  EntryInserter inserter(database, save.Layouts());
  ledger.ForEach({.after = newest},
                 [&](const detail::LedgerEntry& entry) { inserter.Insert(entry); });
  return ReportDamage(ledger, save.context) == 0;
}

}  // namespace shardkeep::savedump
