// The world as a revert would leave it. It needs no game object, so a revert is worked out away
// from the game thread. An object that comes back keeps its old ID here, as it does in a Change.
//
// A revert may look at one container for each of many moves. So a list of children is *set aside*
// from its record at the first such look, and only Find puts the two together again.
#pragma once

#include <deque>
#include <ranges>

#include "history/draft_children.h"
#include "history/successions.h"
#include "store/snapshot.h"
#include "world/identity.h"

namespace shardkeep::detail {

void ClearChildren(Codec codec, SplitRecord& object);

// For one thread.
class DraftWorld {
 public:
  explicit DraftWorld(const SnapshotView& view);

  [[nodiscard]] bool Has(ObjectId id) const { return RecordOf(id).has_value(); }
  [[nodiscard]] std::optional<SplitRecord> Find(ObjectId id) const;

  // As if it held nothing. Only the first call costs in proportion to what it does hold.
  std::optional<SplitRecord> FindWithoutChildren(ObjectId id);

  // As LatestId.
  [[nodiscard]] ObjectId Follow(ObjectId id) const;

  [[nodiscard]] std::optional<ObjectId> SectionAt(const std::string& path,
                                                  ObjectId other_than = {}) const;

  // None if its class has no such field.
  [[nodiscard]] std::vector<ObjectId> LinksIn(const SplitRecord& object,
                                              const SavedField& field) const;
  [[nodiscard]] ObjectId ParentOf(const SplitRecord& object) const;

  // As the snapshot has it. Only the first call costs in proportion to what the object holds.
  ObjectId StoredParentOf(ObjectId id);

  // As it is here, or else as the snapshot has it.
  std::string TitleOf(ObjectId id);

  // An empty record removes it. The second is for an object that FindWithoutChildren has given, and
  // leaves it its children. Both can be undone until the next Keep.
  void Put(ObjectId id, std::string record);
  void PutWithoutChildren(ObjectId id, std::string record);
  void Keep() { undo_.clear(); }
  void Undo();
  void Reset();

  // For an object that FindWithoutChildren has given. It cannot be undone.
  void TakeBackChildren(ObjectId id, const ChildrenChange& change);

  // Of the objects that have been put, and perhaps of others, in order.
  [[nodiscard]] auto ChangedIds() const { return std::views::keys(now_.LaidOver()); }

  const Snapshot stored;
  const Codec codec{stored.Schema()};
  Successions successions;  // It only grows, as `sections_` does, and so lists what may be gone.

 private:
  using Lists = std::map<ObjectId, DraftChildren>;

  struct Undoing {
    ObjectId id;
    std::string record;
    bool is_with_children = false;
    Lists::node_type children{};
  };

  [[nodiscard]] std::optional<Record> RecordOf(ObjectId id) const;
  void NoteSection(const Record& record);

  Snapshot now_ = stored;
  Lists set_aside_;  // The record of each of these is laid over `now_`, and lists no children.
  std::map<ObjectId, ObjectId> stored_parents_;
  std::deque<Undoing> undo_;
  std::multimap<std::string, ObjectId> sections_;
};

}  // namespace shardkeep::detail
