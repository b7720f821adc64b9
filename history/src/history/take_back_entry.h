// Takes one transaction back in a draft of the world, or else says why it cannot be.
#pragma once

#include <set>

#include "engine/reviver.h"
#include "history/packed_cells.h"
#include "history/take_back_fields.h"

namespace shardkeep::detail {

struct TakeBackRules {
  bool blanks_secrets = false;  // Of a deleted object, where the ledger lacks them.
  std::set<ObjectId> erased{};  // These never come back.
};

// What stays of an entry that is taken back in part.
struct Remainder {
  std::vector<Obstacle> obstacles;
  std::size_t objects = 0;  // With those that only go together with one that is stopped.
  bool is_all = false;      // Then the draft is as it was.
};

class EntryReverter {
 public:
  // Whether a transaction that stands has changed that field of the object since the entry.
  using WasChanged = std::function<bool(const LedgerEntry&, ObjectId, const std::string& field)>;

  EntryReverter(DraftWorld& draft, const PackedCells& packed, const Registry& types,
                const Reviver& reviver, TakeBackRules rules, WasChanged was_changed)
      : draft_(draft),
        packed_(packed),
        reviver_(reviver),
        rules_(std::move(rules)),
        was_changed_(std::move(was_changed)),
        fields_(draft.codec, types, [&draft](ObjectId id) { return draft.Follow(id); }) {}

  // If there are any obstacles, the draft is as it was.
  std::vector<Obstacle> TakeBack(const LedgerEntry& entry) { return TakeBackAllBut(entry, {}); }

  // Leaves the objects that are stopped, and those that are tied to them: see entry_ties.h.
  Remainder TakeBackWhatStands(const LedgerEntry& entry);

 private:
  struct Result {
    ObjectId id;
    std::string record;  // As DraftWorld::Put takes it.
    bool is_without_children = false;
  };

  std::vector<Obstacle> TakeBackAllBut(const LedgerEntry& entry, const std::set<ObjectId>& left);
  [[nodiscard]] bool IsNeverTakenBack(const ObjectChange& change) const;
  void Blame(std::size_t first_obstacle, ObjectId id);
  void PutOutcomes();
  bool Require(const ObjectChange& change, ObjectId id);
  void UndoChange(const ObjectChange& change, const std::set<ObjectId>& left);
  void UndoAddition(const LedgerEntry& entry, const ObjectChange& change);
  void UndoRemoval(const ObjectChange& change, bool was_replaced);
  SplitRecord AsItWas(const ObjectChange& removal);
  void CheckLinks();
  void CheckNotWithinItself(ObjectId item, std::set<ObjectId>& sound);
  void CheckLayerIsFree(ObjectId item, const SplitRecord& object, ObjectId wearer);
  std::vector<ObjectId> ChildrenOnceTakenBack(ObjectId holder);
  std::int64_t WornLayerOf(const SplitRecord& item);

  DraftWorld& draft_;
  const PackedCells& packed_;
  const Reviver& reviver_;
  TakeBackRules rules_;
  WasChanged was_changed_;
  FieldReverter fields_;

  // Of the entry in hand.
  std::vector<Obstacle> obstacles_;
  std::vector<Result> outcomes_;
  std::map<ObjectId, ChildrenChange> children_changes_;  // By holder, with their links followed.
  std::vector<ObjectId> relinked_;                       // The items that get another parent.
  std::vector<std::pair<ObjectId, std::string>> revived_sections_;  // With their paths.
};

}  // namespace shardkeep::detail
