// A value whose type is not declared. See docs/props.md.
#pragma once

#include <shardkeep/persist/detail/shared_list.h>
#include <shardkeep/persist/detail/type_codec.h>

#include <initializer_list>
#include <variant>

namespace shardkeep {

// Lists and maps nest this deep in a Prop, and no deeper.
inline constexpr int kMaxPropNesting = 32;

// Nothing, a bool, an integer, a double, a string, a Ref, a list, or a map from strings. A copy is
// a value of its own, but takes no time in proportion to its size. One thread at a time may use a
// Prop and its copies.
class Prop {
 public:
  enum class Kind : std::uint8_t { kNone, kBool, kInteger, kReal, kText, kLink, kList, kMap };
  struct Entry;
  using EntryList = detail::SharedList<Entry, std::string_view>;

  Prop() = default;
  Prop(std::nullptr_t) {}
  template <std::same_as<bool> Bool>
  Prop(Bool value) : state_(value) {}
  template <detail::Integer T>
  Prop(T value) : state_(static_cast<std::int64_t>(value)) {
    if constexpr (std::is_unsigned_v<T>) RefuseIfWrapped();
  }
  template <std::floating_point T>
  Prop(T value) : state_(static_cast<double>(value)) {}
  Prop(std::string text) : state_(std::move(text)) {}
  Prop(std::string_view text) : Prop(std::string(text)) {}
  Prop(const char* text) : Prop(std::string(text)) {}
  template <class T>
  Prop(const Ref<T>& link) {
    if (link.IsSet()) state_ = link.template As<Entity>();
  }
  template <class T>
  Prop(const Editor<T>& object) : Prop(Ref<T>(object)) {}

  static Prop List(std::vector<Prop> elements = {});
  static Prop Map(std::initializer_list<Entry> entries = {});

  [[nodiscard]] Kind GetKind() const { return static_cast<Kind>(state_.index()); }
  [[nodiscard]] bool IsSet() const { return GetKind() != Kind::kNone; }

  // Nothing reads as false, zero, empty or null. For a value of another kind these throw, but an
  // integer is a Number too.
  [[nodiscard]] bool Bool() const;
  [[nodiscard]] std::int64_t Integer() const;
  [[nodiscard]] double Number() const;
  [[nodiscard]] const std::string& Text() const;
  template <class T = Entity>
  [[nodiscard]] Ref<T> Link() const {
    return AnyLink().As<T>();
  }
  [[nodiscard]] std::span<const Prop> Elements() const;
  [[nodiscard]] const EntryList& Entries() const;  // In the order in which they were added.
  [[nodiscard]] std::size_t Size() const;          // Of a list or a map.

  // Nothing if there is no such part. A list's are numbered from 0. On a map, a number stands for
  // its digits. The result is good until this changes.
  const Prop& operator[](std::string_view key) const;
  const Prop& operator[](std::size_t index) const;

  // The order of a map does not count. 1 and 1.0 differ, and links are compared by their IDs.
  friend bool operator==(const Prop& a, const Prop& b);

 private:
  friend struct detail::Access;

  void RefuseIfWrapped() const;
  [[nodiscard]] Ref<Entity> AnyLink() const;

  // In the order of Kind. A list is never null, and is changed only where it is not shared.
  std::variant<std::monostate, bool, std::int64_t, double, std::string, Ref<Entity>,
               std::shared_ptr<const std::vector<Prop>>, EntryList>
      state_;
};

struct Prop::Entry {
  std::string key;
  Prop value;
};

// As `admin show` has it: {"fire": 12}.
std::string ToString(const Prop& prop);

namespace detail {

template <>
struct TypeCodec<Prop> {
  static void Write(GenericWriter& w, const Prop& prop);
  static void Read(GenericReader& r, Prop& prop);
  static TypeShape Shape() { return MakeShape(TypeKind::kProp); }
};

}  // namespace detail
}  // namespace shardkeep
