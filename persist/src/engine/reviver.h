#pragma once

#include <shardkeep/persist/database.h>
#include <shardkeep/persist/owned.h>

#include <unordered_map>

#include "object/dormant.h"
#include "object/read_plan.h"

namespace shardkeep::detail {

struct ReviverOptions {
  bool keeps_dormant = false;     // Otherwise a class that this build lacks is refused.
  bool cuts_other_links = false;  // Those to anything that it has not made, as for another world's.
  std::chrono::milliseconds converter_time_shift{};  // As ReaderState's.
};

// Brings records of an older snapshot or a parcel into a live world, as new objects. It is the one
// place where IDs are remapped. Call Check on them all,
// then Create, then Fill, so that references among them lead to the new objects. Any thread may
// make one, and call Check. The rest is for the game thread.
class Reviver : public NewIds {
 public:
  Reviver(Database& database, Layouts layouts, const Services& services,
          ReviverOptions options = {});

  // Reads the record into a throwaway object. Throws if this build cannot.
  void Check(ByteSpan record) const;

  // The same, on the game thread. Returns what it holds of each conserved quantity: "50 gold".
  [[nodiscard]] std::vector<std::string> ConservedIn(ByteSpan record) const;

  // An object of the record's class, with its defaults. No hook runs.
  Ref<Entity> Create(ObjectId old_id, ByteSpan record);

  // Makes references to `old_id` lead to an object that was brought back earlier.
  void Redirect(ObjectId old_id, ObjectId new_id) { new_ids_[old_id] = new_id; }

  // `mend` runs after the read, and before the world indexes the object again.
  void Fill(Ref<Entity> entity, ByteSpan record, const std::function<void(Entity&)>& mend);

  // Has an object's links to old IDs lead to the new objects.
  void Relink(Ref<Entity> entity);

  // The same, with the fields of a record whose layouts are the world's own. If that is of another
  // class, the object is replaced.
  void Overwrite(Ref<Entity> entity, ByteSpan record);

  // What the object would be saved as now. It is good until the next call.
  ByteSpan RecordOf(const Entity& entity);
  [[nodiscard]] std::size_t LayoutsOfWorld() const;

  [[nodiscard]] ObjectId Find(ObjectId old) const override;

 private:
  [[nodiscard]] const TypeInfo& TypeIn(ByteSpan record) const;
  static void RefuseDormantConverters(const ReadPlan& plan);
  std::unique_ptr<Dormant> Read(ByteSpan record, void* object) const;
  [[nodiscard]] AnyObject ReadOnTrial(ByteSpan record) const;

  void ReadOver(const Entity& entity, ByteSpan record);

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
