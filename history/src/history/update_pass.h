// The game thread's part of `admin update`: one pass over a plan's objects, a batch at a time.
//
// An update makes two. The first tries each batch and undoes it, which is all that a dry run does.
// So whatever the game would refuse is known before anything changes. The second keeps them.
#pragma once

#include "history/update_plan.h"

namespace shardkeep::detail {

// What some batches have done, or would.
struct UpdateTally {
  void Add(const UpdateTally& more);

  std::size_t end = 0;                         // Among the targets: the first that is still to do.
  std::map<std::string, std::size_t> changed;  // By type.
  std::size_t as_wanted = 0;
  std::size_t passed_over = 0;  // They have gone, or no longer match.
  std::size_t refused = 0;
  std::vector<std::string> examples;
  std::vector<std::string> refusals;
  std::map<std::string, std::int64_t> minted;  // Less what is burned.
};

// What to do about an object that cannot be changed.
enum class OnRefusal : bool { kThrow, kLeaveObject };

class UpdatePass : private Whereabouts {
 public:
  // `before_deleting` may throw. Both `request` and `plan` must outlive it.
  UpdatePass(World& world, const UpdateRequest& request, UpdatePlan& plan, EditHooks hooks,
             std::function<void(Ref<Entity>)> before_deleting);

  // Each takes the targets from `first` on, for a couple of milliseconds, in an admin command's
  // transaction. The second leaves an object that cannot be changed, since others have been by
  // then.
  UpdateTally Try(std::size_t first, OnRefusal on_refusal);
  UpdateTally Apply(std::size_t first);

 private:
  enum class Purpose : bool { kTrial, kForGood };

  enum class Checks : bool { kAtEnd, kAfterEach };

  UpdateTally RunCheckedBatch(std::size_t first, Purpose purpose, OnRefusal on_refusal);
  UpdateTally RunBatch(std::size_t first, Purpose purpose, OnRefusal on_refusal, Checks checks);
  void Visit(std::size_t index, Purpose purpose, UpdateTally& tally);
  bool StillMatches(const Entity& entity);
  [[nodiscard]] bool GoesWithItsHolder(Ref<Entity> entity);
  bool Edit(Ref<Entity> entity, std::size_t index);

  [[nodiscard]] bool IsAlive(ObjectId id) const override { return bool{world_.Find(id)}; }
  [[nodiscard]] ObjectId OwnerOf(Serial serial) const override;
  [[nodiscard]] bool IsWithinFilter(Serial owner) const override;

  World& world_;
  const UpdateRequest& request_;
  UpdatePlan& plan_;
  FieldEditor editor_;
  std::function<void(Ref<Entity>)> before_deleting_;
  std::map<Purpose, std::size_t> examples_given_;
};

}  // namespace shardkeep::detail
