// A snapshot's records with changes laid over them: the world as a revert would leave it. It needs
// no game object, so a revert is worked out away from the game thread. An object that comes back
// keeps its old ID here, and gets a new one only when the revert is carried out.
#pragma once

#include <map>

#include "schema/cells.h"
#include "store/record_finder.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

struct DraftObject {
  std::uint32_t layout = 0;
  Cells cells;
};

// For one thread. `view` must outlive it.
class DraftWorld {
 public:
  using Changes = std::map<ObjectId, std::optional<std::string>>;  // Records; nothing for one gone.

  explicit DraftWorld(const SnapshotView& view);

  [[nodiscard]] bool Has(ObjectId id) { return RecordOf(id).has_value(); }
  std::optional<DraftObject> Find(ObjectId id);
  std::optional<ByteSpan> RecordOf(ObjectId id);
  std::optional<ByteSpan> StoredRecordOf(ObjectId id);  // As the snapshot has it.

  // The ID under which an object was last brought back, as LatestIdOf gives it.
  ObjectId Follow(ObjectId id);

  // Every ID that the object which now has this one has had.
  std::vector<ObjectId> AliasesOf(ObjectId id);

  std::optional<ObjectId> SectionAt(const std::string& path, ObjectId other_than = {});

  // Null if its class has no such field.
  const CellValue* FieldOf(const DraftObject& object, const SavedField& field);
  ObjectId ParentOf(const DraftObject& object);
  std::optional<std::string> TextOf(const DraftObject& object, const SavedField& field);
  std::string TitleOf(ObjectId id);

  // Put can be undone until the next Commit.
  void Put(ObjectId id, std::optional<std::string> record);
  void Commit() { undo_.clear(); }
  void Undo();
  void Reset() { changes_.clear(); }  // Back to the snapshot.

  [[nodiscard]] const Changes& AllChanges() const { return changes_; }

  CellCodec codec;

 private:
  void NoteSection(ObjectId id, ByteSpan record);

  RecordFinder finder_;
  Changes changes_;
  std::vector<std::pair<ObjectId, std::optional<Changes::mapped_type>>> undo_;

  // These two only grow, and so list what may no longer be there.
  std::multimap<std::string, ObjectId> sections_;
  std::multimap<ObjectId, ObjectId> earlier_ids_;
};

}  // namespace shardkeep::detail
