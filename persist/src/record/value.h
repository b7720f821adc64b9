#pragma once

#include "record/layout.h"

namespace shardkeep::detail {

// A decoded value. It points into the record's bytes and its layouts, and must not outlive them.
//
//   numbers, enums, times     bits (sign-extended; a float is the bits of a double)
//   string, bytes, custom     text
//   ref                       id
//   optional                  no items, or one
//   variant                   bits is the index; one item
//   tuple, record, array, bitset, list, set    items
//   map                       items: key, value, key, value...
//   struct, owned, a record   layout (null for an empty Owned); an item for each of its fields
//   a prop                    as the kind that it holds, whose type it has; nothing is an optional
//   a loop (type is null)     an item for each element, each with an item for each field
struct Value {
  const TypeShape* type = nullptr;
  const Step* field = nullptr;  // If it is a field of an object or of a loop's element.
  const Layout* layout = nullptr;
  bool present = false;  // False for a field that a condition skipped, which loads as T{}.
  std::uint64_t bits = 0;
  ObjectId id;
  std::string_view text;
  std::vector<Value> items;

  // For a field that is present: a decoder that stands before it, and where its bytes end.
  Decoder start;
  const std::byte* end = nullptr;
};

// An object's field of that name, the root class's if several layers have one. Null if none has.
const Value* FieldNamed(const Value& object, std::string_view name);

// Each of these takes null, a field that was skipped, a secret, or a value of another type, for
// none. A filled optional counts as its text.
std::optional<std::string_view> TextOf(const Value* field);
std::int64_t IntegerOf(const Value* field);
ObjectId LinkOf(const Value* field);

// For an object, or an element of a loop.
inline const std::string& KeyOfField(const Value& object, std::size_t item) {
  return object.layout != nullptr ? object.layout->cells[item].key : object.items[item].field->name;
}

// Its keys are text, and its values are props.
inline bool IsMapOfProps(const TypeShape& type) {
  return type.kind == TypeKind::kMap && type.elements[0].kind == TypeKind::kString &&
         type.elements[1].kind == TypeKind::kProp;
}

inline bool IsLoop(const Value& value) { return value.type == nullptr && value.field != nullptr; }

// Of a list or a loop. Where a loop writes each element whole, that is its one field.
inline const Value& ElementAt(const Value& list, std::size_t position) {
  const Value& element = list.items[position];
  const bool is_written_whole =
      IsLoop(list) && element.items.size() == 1 && element.items[0].field->name == "value";
  return is_written_whole ? element.items[0] : element;
}

inline bool IsSecret(const Value& value) {
  return value.field != nullptr && value.field->role == FieldRole::kSecret;
}

}  // namespace shardkeep::detail
