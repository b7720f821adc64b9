#include "record/write_object.h"

#include <shardkeep/persist/detail/type_codec.h>

#include "base/concat.h"
#include "record/dormant.h"

namespace shardkeep::detail {
namespace {

[[noreturn]] void ThrowNoSubObjects(const TypeInfo& type) {
  throw Error(Concat("a ", type.name,
                     " cannot be written by a Converter's Write hook or be part of "
                     "a usual value, since its layout could not be checked there"));
}

}  // namespace

void ThrowRetiredFieldWritten(const char* saved_name) {
  throw Error(Concat("the retired field ", saved_name,
                     " cannot be written; put it under a test of the version"));
}

void ThrowResolvedInSerialize() {
  if (serializing_type == &kReadingOnTrial) {
    throw FollowedWhileReading(
        "a comparator, a hash or a Converter follows a Ref while it is read, and in a load the "
        "target may not exist yet\n  Order by Ref::Id(), or save a vector and sort it in "
        "AfterLoad.");
  }
  if (serializing_type == &kMeasuringAmount)
    throw Error(
        "the function given to Conserve follows a Ref, but it may read only its own object");
  if (serializing_type == &kWorkingOutKey)
    throw Error("the key of an Index follows a Ref, but it may read only its own object");
  if (serializing_type == &kLoadingObject)
    throw Error(
        "an Upgrade, a comparator or a Converter follows a Ref during a load, when its target may "
        "not exist yet; use AfterLoad");
  if (serializing_type == &kLoadingWorld)
    throw Error(
        "OnAttached follows a Ref during a load, when its target may not exist yet; use its Id(), "
        "or AfterLoad");
  throw Error(Concat(serializing_type->name,
                     "::Serialize follows a Ref, but it may read only its own "
                     "object; to ask whether the Ref holds an ID, use IsSet()"));
}

ObjectId IdOfLinkElsewhere(RefState link, const ReferenceTable* home, WriteMode* mode) {
  if (home == nullptr) {
    if (mode != nullptr) mode->linked_world = link.table;
    return link.id;
  }
  const bool reads_as_null = link.table == nullptr || link.id.generation == kDeadGeneration;
  if (reads_as_null || (mode != nullptr && mode->severs_links))
    return {link.id.serial, kDeadGeneration};
  throw Error(Concat("it has a Ref to ", link.id,
                     " of another world, and no save can hold that link; for a dungeon, use "
                     "unsaved objects in the same world"));
}

namespace {

void WriteKeptLayers(WriterState& state, const Dormant& dormant) {
  const Rewrite renumber{.layout_number = [&](std::uint32_t part) {
    return state.layouts->NumberOf(dormant.parts[part]);
  }};
  Decoder in(AsBytes(dormant.values));
  try {
    for (const LayerPtr& layer : std::span(dormant.layout->layers).last(dormant.kept_layers))
      Codec(dormant.parts).CopyLayer(*layer, in, state.depth - 1, renumber, state.out);
  } catch (const DamageError&) {  // They decoded before, so they must have been moved deeper.
    ThrowNestedTooDeep();
  }
}

}  // namespace

void WriteObject(GenericWriter& w, const TypeInfo& type, const void* object) {
  WriterState& state = Access::State(w);
  if (state.layouts == nullptr) [[unlikely]]
    ThrowNoSubObjects(type);
  if (state.depth > kMaxNesting) [[unlikely]]
    ThrowNestedTooDeep();
  const SerializeScope scope(state, type);
  if (type.dormant == nullptr) [[likely]] {
    state.out.Varint(state.layouts->NumberOf(type));
    type.serialize(object, w);
    return;
  }
  state.out.Varint(state.layouts->NumberOf(type.dormant->layout));
  if (type.serialize != nullptr) type.serialize(object, w);
  WriteKeptLayers(state, *type.dormant);
}

}  // namespace shardkeep::detail
