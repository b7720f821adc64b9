#pragma once

#include <shardkeep/persist/database.h>

#include "object/read_plan.h"

namespace shardkeep::detail {

// Brings records of an older snapshot into a live world, as new objects. Call Check on them all,
// then Create, then Fill, so that references among them lead to the new objects.
class Reviver : public NewIds {
 public:
  Reviver(Database& database, Layouts layouts, const Services& services)
      : database_(database), plans_(std::move(layouts), database.Types(), services, false) {}

  // Reads the record into a throwaway object. Throws if this build cannot.
  void Check(ByteSpan record) const;

  // An object of the record's class, with its defaults. No hook runs.
  Ref<Entity> Create(ObjectId old_id, ByteSpan record);

  // Makes references to `old_id` lead to an object that was brought back earlier.
  void Redirect(ObjectId old_id, ObjectId new_id) { new_ids_[old_id] = new_id; }

  // `mend` runs after the read, and before the world indexes the object again.
  void Fill(Ref<Entity> entity, ByteSpan record, const std::function<void(Entity&)>& mend);

  [[nodiscard]] ObjectId Find(ObjectId old) const override;

 private:
  [[nodiscard]] const TypeInfo& TypeIn(ByteSpan record) const;
  void Read(ByteSpan record, void* object) const;

  Database& database_;
  ReadPlans plans_;
  std::map<ObjectId, ObjectId> new_ids_;
};

}  // namespace shardkeep::detail
