#pragma once

#include <shardkeep/persist/prop.h>

namespace shardkeep {

namespace detail {
class RareValues;
}

// A place in the props of an object that is being edited: `Props()["quest"]["kills"] += 1`. Looking
// at a place adds nothing, and to give it a value makes the maps on the way. It names its place by
// keys, so it stays good while other props change; but like any pointer from an Editor, it must not
// outlive that.
class PropEditor {
 public:
  PropEditor(const PropEditor&) = default;

  [[nodiscard]] PropEditor operator[](std::string_view key) const;
  [[nodiscard]] PropEditor operator[](std::size_t index) const;

  // Each throws, with nothing changed, if the way leads through a value that is no map or list.
  // To assign nullptr removes the key, or the element of a list.
  PropEditor& operator=(Prop value);
  PropEditor& operator=(const PropEditor& other);  // Copies the value.
  PropEditor& operator+=(const Prop& number);      // Nothing counts as 0. An overflow throws.
  PropEditor& operator-=(const Prop& number);
  void Append(Prop element);  // Nothing counts as an empty list.

  // What is there now. It is good until the props change.
  [[nodiscard]] const Prop& Value() const;
  operator const Prop&() const { return Value(); }
  [[nodiscard]] bool IsSet() const { return Value().IsSet(); }
  [[nodiscard]] bool Bool() const { return Value().Bool(); }
  [[nodiscard]] std::int64_t Integer() const { return Value().Integer(); }
  [[nodiscard]] double Number() const { return Value().Number(); }
  [[nodiscard]] const std::string& Text() const { return Value().Text(); }
  template <class T = Entity>
  [[nodiscard]] Ref<T> Link() const {
    return Value().Link<T>();
  }
  [[nodiscard]] std::size_t Size() const { return Value().Size(); }
  friend bool operator==(const PropEditor& place, const Prop& value) {
    return place.Value() == value;
  }

 private:
  friend class GameObject;  // NOLINT(bugprone-tagged-union-member-count): as at its definition.
  explicit PropEditor(detail::RareValues& values) : values_(&values) {}

  detail::RareValues* values_;
  std::vector<std::string> path_;
};

}  // namespace shardkeep
