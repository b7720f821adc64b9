// What the library does with the parts of a Prop. A path is as in field_path.h.
#pragma once

#include <shardkeep/persist/prop.h>

#include "record/codec.h"
#include "record/list_tree.h"

namespace shardkeep::detail {

using PropPath = std::span<const std::string>;

const Prop& PropAt(const Prop& whole, PropPath path);

// Makes the maps that are missing on the way. To put nothing removes a key, or a list's element,
// and a list grows by the position after its last. Throws Error, with nothing changed, if the path
// leads through anything else.
void PutProp(Prop& whole, PropPath path, Prop value);

// As ==, but the order of a map counts. It searches none, and so any thread may ask.
bool HaveSameBytes(const Prop& a, const Prop& b);

// `depth` is how many lists and maps it is to lie in. Throws Error if it would then be too deep.
void ForEachLinkIn(const Prop& prop, const std::function<void(Ref<Entity>)>& visit,
                   std::size_t depth = 0);
[[noreturn]] void ThrowPropsTooDeep();

std::string_view NameOfKind(Prop::Kind kind);  // "an integer"

// For a map that is an entity's own `field`, which is lent if it is large: see sketch.h.
ListField FieldOfProps(SavedField saved) noexcept;
void WriteOrLend(GenericWriter& w, const Prop& map, const ListField& field);
void ReadOrTakeBack(GenericReader& r, Prop& map, const ListField& field);

// --- For stored values. Their links are of no world, and so cannot be followed. ---

inline bool HoldsProp(const Layout::Cell& cell) {
  return cell.field != nullptr && cell.field->kind == StepKind::kField &&
         cell.field->type.kind == TypeKind::kProp;
}

// One with no bytes is nothing.
Prop DecodeProp(std::string_view bytes);
std::string EncodeProp(const Prop& prop);

}  // namespace shardkeep::detail
