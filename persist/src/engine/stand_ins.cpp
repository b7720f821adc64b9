#include "engine/stand_ins.h"

#include "base/concat.h"
#include "base/current_exception.h"
#include "engine/entity_table.h"
#include "engine/own_records.h"
#include "record/read_object.h"

namespace shardkeep::detail {
namespace {

// The entity as if it were of its base class `layer`. Nothing if that cannot be written either.
std::optional<std::string> RecordAs(const Entity& entity, const TypeInfo& layer,
                                    LayoutTable* layouts) {
  if (layer.construct == nullptr) return std::nullopt;
  const TypeInfo& type = TypeOf(entity);
  OwningWriter w(layouts);
  WriteMode mode{.severs_links = true};
  Access::State<GenericWriter>(w).home = Access::State(entity).table;
  Access::State<GenericWriter>(w).mode = &mode;
  try {
    WriteObject(w, layer, LayerOf(type, type.from_entity(&entity), layer));
    CheckRecordSize(Out(w).Size());
  } catch (const std::bad_alloc&) {
    throw;
  } catch (...) {
    return std::nullopt;
  }
  return std::string(AsText(Out(w).Bytes()));
}

}  // namespace

ObjectCopy StandIns::CopyOf(const Entity& entity, Sketcher& sketcher) {
  try {
    const Sketch sketch = sketcher.Of(entity);
    CheckRecordSize(sketch.RecordSize());
    return {entity.Id(), sketch};
  } catch (const std::bad_alloc&) {  // That is no fault of the object's, so the snapshot fails.
    RethrowNaming(entity, "save");
  } catch (...) {
    // The type of a dormant object dies with it, which may be before its stand-in is made.
    if (entity.IsDormant()) RethrowNaming(entity, "save");
    NoteFailure(entity, sketcher.ItsLayouts());
    return {entity.Id(), {AsBytes("")}};
  }
}

// For the exception being handled.
void StandIns::NoteFailure(const Entity& entity, LayoutTable& layouts) {
  Unsavable object{
      Concat("cannot save ", entity.TypeName(), " ", entity.Id(), ": ", CurrentExceptionText()),
      &TypeOf(entity)};
  for (const TypeInfo* layer = object.type; layer != nullptr; layer = layer->base) {
    std::optional<std::string> record = RecordAs(entity, *layer, &layouts);
    if (!record) continue;
    object.written = layer;
    object.record = std::move(*record);
    break;
  }
  const std::lock_guard lock(mutex_);
  found_[entity.Id()] = std::move(object);
}

std::string StandIns::Make(ObjectId id, const std::optional<Record>& stored, OwnRecords& records,
                           LayoutTable& layouts) {
  std::unique_lock lock(mutex_);
  const Unsavable object = found_.at(id);
  lock.unlock();
  if (object.written == object.type) return object.record;

  const ForbidFollowingRefs forbidden(kLoadingObject);
  const TypeInfo& type = *object.type;
  const AnyObject stand_in = MakeDefault(type);
  if (stored) {
    // It has been upgraded or replaced since. Saving defaults in the place of those fields would
    // lose them, so the snapshot fails.
    if (Decoder(stored->bytes).Varint() != layouts.NumberOf(type)) throw Error(object.cause);
    records.ReadOver(type, stand_in.Object(), stored->bytes, {});
  }
  if (object.written != nullptr) {
    records.ReadOver(*object.written, LayerOf(type, stand_in.Object(), *object.written),
                     AsBytes(object.record), {});
  }
  OwningWriter w(&layouts);
  try {
    WriteObject(w, type, stand_in.Object());
  } catch (const Error&) {  // No object of its class can be saved.
    throw Error(object.cause);
  }
  return std::string(AsText(Out(w).Bytes()));
}

std::map<ObjectId, std::string> StandIns::TakeCauses() {
  const std::lock_guard lock(mutex_);
  std::map<ObjectId, std::string> causes;
  for (auto& [id, object] : found_) causes.emplace(id, std::move(object.cause));
  found_.clear();
  return causes;
}

}  // namespace shardkeep::detail
