#pragma once

#include <shardkeep/persist/database.h>
#include <shardkeep/persist/owned.h>

#include <unordered_map>

#include "engine/change.h"
#include "record/dormant.h"
#include "record/read_plan.h"

namespace shardkeep::detail {

struct ReviverOptions {
  bool keeps_dormant = false;     // Otherwise a class that this build lacks is refused.
  bool cuts_other_links = false;  // Those to anything that it has not made, as for another world's.
  std::chrono::milliseconds converter_time_shift{};  // As ReaderState's.
};

// Applies Changes whose records have one list of layouts, and keeps the one map of their old IDs to
// new ones. Any thread may make one, and call Check. The rest is for the game thread.
class Reviver : public NewIds {
 public:
  Reviver(Database& database, Layouts layouts, const Services& services,
          ReviverOptions options = {});

  // Reads the record into a throwaway object. Throws if this build cannot.
  void Check(ByteSpan record) const;

  // The same, on the game thread. Returns what it holds of each conserved quantity: "50 gold".
  [[nodiscard]] std::vector<std::string> ConservedIn(ByteSpan record) const;

  // Makes references to `old_id` lead to an object that was brought back in another way.
  void Redirect(ObjectId old_id, ObjectId new_id) { new_ids_[old_id] = new_id; }

  struct Applied {
    std::vector<Ref<Entity>> revived;  // As in Change::revivals.
    std::vector<Ref<Entity>> altered;  // As in Change::alterations, and then the referrers.
  };

  // In a transaction. It writes records, as an undo does, and runs no hook. `mend` is given each
  // revival's place in the list and its object, once that is read and before the world indexes it.
  using Mend = std::function<void(std::size_t, Entity&)>;
  Applied Apply(const Change& change, const Mend& mend = nullptr);

  // What the object would be saved as now. It is good until the next call.
  ByteSpan RecordOf(const Entity& entity);
  [[nodiscard]] std::size_t LayoutsOfWorld() const;

  [[nodiscard]] ObjectId Find(ObjectId old) const override;

 private:
  [[nodiscard]] const TypeInfo& TypeIn(ByteSpan record) const;
  static void RefuseDormantConverters(const ReadPlan& plan);
  std::unique_ptr<Dormant> Read(ByteSpan record, void* object) const;
  [[nodiscard]] AnyObject ReadOnTrial(ByteSpan record) const;

  Ref<Entity> Create(const Change::Step& revival);
  void Overwrite(Ref<Entity> entity, ByteSpan record);

  struct HashOfId {
    std::size_t operator()(ObjectId id) const noexcept {
      return std::size_t{id.generation} << 32U | ToNumber(id.serial);
    }
  };

  Database& database_;
  ReviverOptions options_;
  ReadPlans plans_;
  std::unordered_map<ObjectId, ObjectId, HashOfId> new_ids_;
  OwningWriter scratch_;
};

}  // namespace shardkeep::detail
