// The tables of the SQLite export. docs/reading-saves.md describes them.
#pragma once

#include "saves/scan.h"
#include "sql/sqlite.h"

namespace shardkeep::savedump {

// `objects` and `refs`, and the views of them.
class ObjectTables {
 public:
  // Makes them if they are not there.
  ObjectTables(Sqlite& database, bool show_secrets);

  void ReplaceAll(const Save& save);

  // For each object of a feed's batch; null for one that has gone. The owners are right only once
  // FindOwners has followed one or more batches.
  void Update(Serial serial, const SavedObject* object);
  void EndBatch();
  void FindOwners();

 private:
  void Adopt(const detail::Layouts& layouts);

  // Both are about `object_`.
  [[nodiscard]] std::optional<std::uint32_t> LiveParent(const detail::ObjectSource& source) const;
  void Insert(const SavedObject& decoded, const detail::ObjectSource& source, std::uint32_t owner);

  Sqlite& database_;
  bool show_secrets_;
  Sqlite::Statement add_object_;
  Sqlite::Statement add_reference_;
  Sqlite::Statement remove_object_;
  Sqlite::Statement remove_references_;
  Sqlite::Statement find_owner_;  // Of an object that has not moved.
  Sqlite::Statement note_move_;

  detail::Layouts layouts_;
  std::optional<FieldPaths> paths_;  // These two go by `layouts_`.
  Object object_;
  bool is_in_batch_ = false;
};

// Replaces the views with one for each type that `layouts` have.
void MakeViews(Sqlite& database, const detail::Layouts& layouts);

void CreateLedgerTables(Sqlite& database);  // If they are not there.

// For objects that have been erased. A list or a struct is text there too, as JSON.
void RemoveTextFromLedgerTables(Sqlite& database, const std::vector<ObjectId>& objects);

// Adds the entries of `save` that they lack. With `has_gone_back`, they may have some too many.
// Returns false if the ledger is damaged.
bool UpdateLedgerTables(Sqlite& database, Save& save, bool has_gone_back);

}  // namespace shardkeep::savedump
