// An object as a save has it, read by its stored schema and with none of the game's types.
#pragma once

#include <shardkeep/persist/error.h>
#include <shardkeep/persist/id.h>

#include <memory>
#include <vector>

namespace shardkeep {

namespace detail {
class ObjectDecoder;
struct DecodedObject;
struct Value;
}  // namespace detail

// A field, or a part of one. An optional or a variant stands for what it holds, and a field that a
// condition skipped is its zero value. Each call throws Error if the value is of another kind, or
// is a secret that was not asked for.
class SavedValue {
 public:
  // An empty optional or Owned, or a link that is null or whose target is gone.
  [[nodiscard]] bool IsNull() const;

  [[nodiscard]] bool Bool() const;
  [[nodiscard]] std::int64_t Integer() const;  // Also an enum's number, or a time's ticks.
  [[nodiscard]] double Number() const;         // Any of those, or a float.
  [[nodiscard]] std::string Text() const;      // Also an enum's name, or raw bytes.
  [[nodiscard]] ObjectId Link() const;         // All zeros if IsNull().

  // For a list, a set, an array, a tuple, a bitset or a map. Of a map, [] gives the value. An empty
  // optional has no elements.
  [[nodiscard]] std::size_t Size() const;
  [[nodiscard]] SavedValue operator[](std::size_t index) const;
  [[nodiscard]] SavedValue Key(std::size_t index) const;

  // For whatever has fields. Their names are as `savedump show` gives them, and [] also takes a
  // path such as "location.x".
  [[nodiscard]] std::vector<std::string> FieldNames() const;
  [[nodiscard]] SavedValue operator[](std::string_view field) const;

  // As savedump prints it. Here a secret is "<secret>".
  [[nodiscard]] std::string ToJson() const;

 private:
  friend class SavedObject;

  SavedValue(std::shared_ptr<const detail::DecodedObject> object,
             std::shared_ptr<const detail::Value> value, std::string name);
  [[nodiscard]] bool IsHidden() const;
  [[nodiscard]] const detail::Value& Visible() const;
  [[nodiscard]] SavedValue Part(const detail::Value& part, std::string name) const;
  [[noreturn]] void Refuse(std::string_view cause) const;

  std::shared_ptr<const detail::DecodedObject> object_;
  std::shared_ptr<const detail::Value> value_;
  std::string name_;  // For errors.
};

// It may be copied and kept, but is used only on the thread of the reader that it came from.
class SavedObject {
 public:
  [[nodiscard]] ObjectId Id() const;
  [[nodiscard]] std::string_view TypeName() const;

  // Whether that is the saved name of its class, or of a base.
  [[nodiscard]] bool IsA(std::string_view type_name) const;

  [[nodiscard]] SavedValue Fields() const;
  [[nodiscard]] SavedValue operator[](std::string_view field) const { return Fields()[field]; }

  // One line of `savedump export`, without its line break.
  [[nodiscard]] std::string ToJson() const;

 private:
  friend class detail::ObjectDecoder;
  explicit SavedObject(std::shared_ptr<const detail::DecodedObject> object)
      : object_(std::move(object)) {}

  std::shared_ptr<const detail::DecodedObject> object_;
};

}  // namespace shardkeep
