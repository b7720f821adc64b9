// The world as a revert would leave it. It needs no game object, so a revert is worked out away
// from the game thread. An object that comes back keeps its old ID here, as it does in a Change.
#pragma once

#include "history/successions.h"
#include "store/snapshot.h"
#include "world/identity.h"

namespace shardkeep::detail {

// For one thread.
class DraftWorld {
 public:
  explicit DraftWorld(const SnapshotView& view);

  [[nodiscard]] bool Has(ObjectId id) const { return RecordOf(id).has_value(); }
  [[nodiscard]] std::optional<SplitRecord> Find(ObjectId id) const;

  // As LatestId.
  [[nodiscard]] ObjectId Follow(ObjectId id) const;

  [[nodiscard]] std::optional<ObjectId> SectionAt(const std::string& path,
                                                  ObjectId other_than = {}) const;

  // None if its class has no such field.
  [[nodiscard]] std::vector<ObjectId> LinksIn(const SplitRecord& object,
                                              const SavedField& field) const;
  [[nodiscard]] ObjectId ParentOf(const SplitRecord& object) const;

  // As it is here, or else as the snapshot has it.
  [[nodiscard]] std::optional<Identity> Identify(ObjectId id) const;
  [[nodiscard]] std::string TitleOf(ObjectId id) const;

  // An empty record removes it. That can be undone until the next Keep.
  void Put(ObjectId id, std::string record);
  void Keep() { undo_.clear(); }
  void Undo();
  void Reset() { now_ = stored; }

  // Among them may be some that are as the snapshot has them.
  [[nodiscard]] const Snapshot::Changes& AllChanges() const { return now_.LaidOver(); }

  const Snapshot stored;
  const Codec codec{stored.Schema()};
  Successions successions;  // It only grows, as `sections_` does, and so lists what may be gone.

 private:
  [[nodiscard]] std::optional<Record> RecordOf(ObjectId id) const;
  void NoteSection(const Record& record);

  Snapshot now_ = stored;
  std::vector<std::pair<ObjectId, std::string>> undo_;
  std::multimap<std::string, ObjectId> sections_;
};

}  // namespace shardkeep::detail
