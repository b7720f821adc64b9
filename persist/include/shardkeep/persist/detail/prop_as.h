// A Prop as a C++ value, for the keys of an Index and the arguments of a game's functions.
#pragma once

#include <shardkeep/persist/error.h>
#include <shardkeep/persist/point.h>
#include <shardkeep/persist/prop.h>

#include <optional>

namespace shardkeep::detail {

// These throw Error.
void RequireKind(const Prop& prop, Prop::Kind kind);
[[noreturn]] void ThrowOutOfRange(std::int64_t number);
[[noreturn]] void ThrowNotOfClass(Ref<Entity> link, std::string_view wanted);
Point3D PointIn(const Prop& prop);  // {x = 1, y = 2, z = 3} or {1, 2, 3}, where z may be left out.

// Each `From` throws Error unless the Prop is exactly such a value.
template <class T>
struct PropAs;

template <class T>
concept IsMadeOfProp = requires(const Prop& prop) { PropAs<T>::From(prop); };

template <>
struct PropAs<Prop> {
  static Prop From(const Prop& prop) { return prop; }
};

template <>
struct PropAs<bool> {
  static bool From(const Prop& prop) { return prop.Bool(); }
};

template <Integer T>
struct PropAs<T> {
  static T From(const Prop& prop) {
    RequireKind(prop, Prop::Kind::kInteger);
    const auto value = static_cast<T>(prop.Integer());
    if (Prop(value) != prop) ThrowOutOfRange(prop.Integer());
    return value;
  }
};

template <std::floating_point T>
struct PropAs<T> {
  static T From(const Prop& prop) {
    if (prop.GetKind() != Prop::Kind::kInteger) RequireKind(prop, Prop::Kind::kReal);
    return static_cast<T>(prop.Number());
  }
};

template <class T>
  requires std::same_as<T, std::string> || std::same_as<T, std::string_view>
struct PropAs<T> {
  static T From(const Prop& prop) {
    RequireKind(prop, Prop::Kind::kText);
    return prop.Text();
  }
};

template <>
struct PropAs<Point3D> {
  static Point3D From(const Prop& prop) { return PointIn(prop); }
};

// It does not ask for the target's class, since that of an index's key may be incomplete.
template <class T>
struct PropAs<Ref<T>> {
  static Ref<T> From(const Prop& prop) {
    RequireKind(prop, Prop::Kind::kLink);
    return prop.Link<T>();
  }
};

template <IsMadeOfProp T>
struct PropAs<std::optional<T>> {
  static std::optional<T> From(const Prop& prop) {
    return prop.IsSet() ? std::optional(PropAs<T>::From(prop)) : std::nullopt;
  }
};

template <IsMadeOfProp T>
struct PropAs<std::vector<T>> {
  static std::vector<T> From(const Prop& prop) {
    std::vector<T> elements;
    if (prop.Size() == 0) return elements;
    for (const Prop& element : prop.Elements()) elements.push_back(PropAs<T>::From(element));
    return elements;
  }
};

template <class Whole, IsMadeOfProp... Parts>
struct PropAsParts {
  static Whole From(const Prop& prop) {
    RequireKind(prop, Prop::Kind::kList);
    return [&]<std::size_t... Positions>(std::index_sequence<Positions...> /*positions*/) {
      return Whole{PropAs<Parts>::From(prop[Positions])...};
    }(std::index_sequence_for<Parts...>());
  }
};
template <IsMadeOfProp... Parts>
struct PropAs<std::tuple<Parts...>> : PropAsParts<std::tuple<Parts...>, Parts...> {};
template <IsMadeOfProp First, IsMadeOfProp Second>
struct PropAs<std::pair<First, Second>> : PropAsParts<std::pair<First, Second>, First, Second> {};

}  // namespace shardkeep::detail
