#pragma once

#include "record/codec.h"
#include "record/dormant.h"
#include "record/read_plan.h"

namespace shardkeep::detail {

class BitFieldTooNarrow : public SchemaError {
 public:
  using SchemaError::SchemaError;
};

// Reads the layers of `plan.type` into `object`, which is null if that is. Returns the remaining
// layers if the object is dormant. If `most_layers` stops it early, it returns none.
std::unique_ptr<Dormant> ReadLayers(GenericReader& r, const ReadPlan& plan, void* object,
                                    std::size_t most_layers = SIZE_MAX);

// The sub-object of `object`, a `type`, that is of its base class `layer`.
inline void* LayerOf(const TypeInfo& type, void* object, const TypeInfo& layer) {
  for (std::size_t depth = type.depth; depth > layer.depth; --depth) {
    object = type.lineage[depth]->to_base(object);
  }
  return object;
}

// A new object of a class that has a default constructor, in no world.
inline AnyObject MakeDefault(const TypeInfo& type) {
  AnyObject object(type);
  object.Adopt(type.construct(object.Memory()));
  return object;
}

// Gives the member for `ours` that value. A loop may be of another version, and any other must be
// of its very type.
void ReadCell(GenericReader& r, const Layout::Cell& saved, const CellValue& value, const Step& ours,
              const FieldBinder& members);

// Reads a layer that a newer build saved into the members that this build has for it.
void ReadNewerLayer(GenericReader& r, const LayerPlan& plan, void* object);

}  // namespace shardkeep::detail
