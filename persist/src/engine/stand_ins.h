// Keeps one object that cannot be saved from holding up the rest of the world.
//
// A transaction that would leave an object so is undone, but nothing can refuse a change outside
// one. The snapshot then gets a *stand-in* for that object. Its layers that can be written are as
// they are now, so its links to its holder and its contents agree with theirs. Its other layers are
// as they were last saved.
#pragma once

#include <map>
#include <mutex>

#include "record/sketch.h"
#include "store/block_format.h"

namespace shardkeep::detail {

class OwnRecords;

// Any thread's. The mutex is never held across I/O or a Serialize.
class StandIns {
 public:
  // For a thread that has claimed the entity's slot. The copy is good until `sketcher` is next
  // used. If it has no bytes, the object needs a stand-in.
  ObjectCopy CopyOf(const Entity& entity, Sketcher& sketcher);

  // For such a copy, once the claim is given up. `stored` is the object's last saved record.
  std::string Make(ObjectId id, const std::optional<Record>& stored, OwnRecords& records,
                   LayoutTable& layouts);

  // After a sweep: which objects needed one, and why.
  std::map<ObjectId, std::string> TakeCauses();

 private:
  struct Unsavable {
    std::string cause;
    const TypeInfo* type = nullptr;
    const TypeInfo* written = nullptr;  // It, or its nearest base that could be written; or null.
    std::string record{};               // As one of that class.
  };

  void NoteFailure(const Entity& entity, LayoutTable& layouts);

  std::mutex mutex_;
  std::map<ObjectId, Unsavable> found_;
};

}  // namespace shardkeep::detail
