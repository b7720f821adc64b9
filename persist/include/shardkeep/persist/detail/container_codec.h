// TypeCodec<T> for the types that hold other values. Maps and sets are recognised by their members,
// so that a file which uses none of them does not pay for their headers.
#pragma once

#include <shardkeep/persist/boxed.h>
#include <shardkeep/persist/detail/type_codec.h>

#include <array>
#include <bitset>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

namespace shardkeep::detail {

template <class Optional>
struct OptionalCodec {
  static void Write(GenericWriter& w, const Optional& value) {
    if (w.Flag(value.has_value())) w.Write(*value);
  }
  static void Read(GenericReader& r, Optional& value) {
    if (r.Flag()) {
      r.Read(value.emplace());
    } else {
      value.reset();
    }
  }
  static TypeShape Shape() {
    return MakeShape(TypeKind::kOptional, 0, {ShapeOf<typename Optional::value_type>()});
  }
};

template <class T>
struct TypeCodec<std::optional<T>> : OptionalCodec<std::optional<T>> {};
template <class T>
struct TypeCodec<Boxed<T>> : OptionalCodec<Boxed<T>> {};

template <class T>
  requires(!HasConverter<std::unique_ptr<T>> && !std::is_array_v<T>)
struct TypeCodec<std::unique_ptr<T>> {
  static_assert(!std::is_polymorphic_v<T> || std::is_final_v<T>,
                "a unique_ptr to a polymorphic class would not load as its real class: use "
                "Owned<T>, or Ref<T> for an entity");
  static void Write(GenericWriter& w, const std::unique_ptr<T>& value) {
    if (w.Flag(value != nullptr)) w.Write(*value);
  }
  static void Read(GenericReader& r, std::unique_ptr<T>& value) {
    value = nullptr;
    if (!r.Flag()) return;
    auto made = std::make_unique<std::remove_const_t<T>>();
    r.Read(*made);
    value = std::move(made);
  }
  static TypeShape Shape() { return MakeShape(TypeKind::kOptional, 0, {ShapeOf<T>()}); }
};

// An empty tuple takes a bit, since Decoder::Count relies on every value taking one.
template <class Tuple, class... Ts>
struct TupleCodec {
  static void Write(GenericWriter& w, [[maybe_unused]] const Tuple& value) {
    if constexpr (sizeof...(Ts) == 0) {
      w.Flag(false);
    } else {
      std::apply([&](const auto&... part) { (w.Write(part), ...); }, value);
    }
  }
  static void Read(GenericReader& r, [[maybe_unused]] Tuple& value) {
    if constexpr (sizeof...(Ts) == 0) {
      r.Flag();
    } else {
      std::apply([&](auto&... part) { (r.Read(part), ...); }, value);
    }
  }
  static TypeShape Shape() { return MakeShape(TypeKind::kTuple, 0, {ShapeOf<Ts>()...}); }
};

template <class... Ts>
struct TypeCodec<std::tuple<Ts...>> : TupleCodec<std::tuple<Ts...>, Ts...> {};
template <class A, class B>
struct TypeCodec<std::pair<A, B>> : TupleCodec<std::pair<A, B>, A, B> {};
template <>
struct TypeCodec<std::monostate> : TupleCodec<std::monostate> {};

template <class... Ts>
struct TypeCodec<std::variant<Ts...>> {
  using Variant = std::variant<Ts...>;
  static void Write(GenericWriter& w, const Variant& value) {
    Out(w).Varint(value.index());
    std::visit([&](const auto& held) { w.Write(held); }, value);
  }
  static void Read(GenericReader& r, Variant& value) {
    const std::uint64_t index = In(r).VarintUpTo(sizeof...(Ts) - 1);
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      ((index == Index ? r.Read(value.template emplace<Index>()) : void()), ...);
    }(std::index_sequence_for<Ts...>());
  }
  static TypeShape Shape() { return MakeShape(TypeKind::kVariant, 0, {ShapeOf<Ts>()...}); }
};

template <class Array, class T, std::size_t Size>
struct ArrayCodec {
  static_assert(Size > 0, "an array of no elements cannot be saved");
  static void Write(GenericWriter& w, const Array& array) {
    if constexpr (Puttable<T>) {
      std::byte* at = Out(w).Room(Size * kMaxVarintBytes);
      for (const T& element : array) at = TypeCodec<T>::Put(at, element);
      Out(w).Advance(at);
    } else {
      for (const T& element : array) w.Write(element);
    }
  }
  static void Read(GenericReader& r, Array& array) {
    for (T& element : array) r.Read(element);
  }
  static TypeShape Shape() { return MakeShape(TypeKind::kArray, Size, {ShapeOf<T>()}); }
};

template <class T, std::size_t Size>
struct TypeCodec<std::array<T, Size>> : ArrayCodec<std::array<T, Size>, T, Size> {};
template <class T, std::size_t Size>
struct TypeCodec<T[Size]> : ArrayCodec<T[Size], T, Size> {};

template <std::size_t Size>
struct TypeCodec<std::bitset<Size>> {
  static_assert(Size > 0, "a bitset of no bits cannot be saved");
  static void Write(GenericWriter& w, const std::bitset<Size>& bits) {
    for (std::size_t i = 0; i < Size; ++i) Out(w).Bit(bits[i]);
  }
  static void Read(GenericReader& r, std::bitset<Size>& bits) {
    for (std::size_t i = 0; i < Size; ++i) bits[i] = r.Flag();
  }
  static TypeShape Shape() { return MakeShape(TypeKind::kBitset, Size); }
};

template <class C>
concept StandardContainer = requires { typename C::allocator_type; } && !Persistent<C> &&
                            !HasConverter<C> && !requires { typename C::traits_type; };

template <class C>
concept Keyed = StandardContainer<C> && requires { typename C::key_type; };
template <class C>
concept KeyedMap = Keyed<C> && requires { typename C::mapped_type; };
template <class C>
concept Sequence = StandardContainer<C> && requires(C& c) { c.pop_back(); };

// What one element is read into: for a map, a pair whose key is not const.
template <class C>
struct ElementOfImpl {
  using Type = typename C::value_type;
};
template <KeyedMap C>
struct ElementOfImpl<C> {
  using Type = std::pair<typename C::key_type, typename C::mapped_type>;
};
template <class T, std::size_t Size>
struct ElementOfImpl<T[Size]> {
  using Type = T;
};
template <class C>
using ElementOf = typename ElementOfImpl<C>::Type;

// The length of an array; 0 for a container that grows.
template <class C>
inline constexpr std::size_t kFixedLength = std::extent_v<C>;
template <class T, std::size_t Size>
inline constexpr std::size_t kFixedLength<std::array<T, Size>> = Size;

// Replaces the elements of `container` with `count` that `read_element` fills in.
template <class C, class ReadElement>
void Refill(GenericReader& r, C& container, std::size_t count, const ReadElement& read_element) {
  if constexpr (kFixedLength<C> > 0) {
    if (count != kFixedLength<C>) ThrowMalformed("an array has the wrong length");
    for (auto& element : container) read_element(element);
  } else {
    container.clear();
    if constexpr (requires { container.capacity(); }) {
      // A count is trusted with memory only as far as its elements really come.
      container.reserve(std::min(count, std::size_t{65536} / sizeof(ElementOf<C>)));
    }
    for (std::size_t i = 0; i < count; ++i) {
      if constexpr (Sequence<C> && !std::is_same_v<ElementOf<C>, bool>) {
        read_element(container.emplace_back());
      } else {
        ElementOf<C> element{};
        const ReaderState& state = Access::State(r);
        const std::uint32_t severed_before = state.severed_links;
        const std::size_t size_before = container.size();
        read_element(element);
        container.insert(container.end(), std::move(element));
        const bool may_repeat = state.keys_may_repeat || state.severed_links != severed_before;
        if (container.size() == size_before && !may_repeat) ThrowMalformed("a key comes twice");
      }
    }
  }
}

template <class C>
  requires Keyed<C> || Sequence<C>
struct TypeCodec<C> {
  static void Write(GenericWriter& w, const C& container) {
    Out(w).Varint(container.size());
    if constexpr (Unordered<C>) {
      for (const auto& element : SortedElements(Access::State(w).layouts, container))
        w.Write(element);
    } else if constexpr (std::is_same_v<ElementOf<C>, bool>) {
      for (const bool element : container) w.Write(element);  // A vector may give a proxy.
    } else {
      for (const auto& element : container) w.Write(element);
    }
  }
  static void Read(GenericReader& r, C& container) {
    Refill(r, container, In(r).Count(), [&](ElementOf<C>& element) { r.Read(element); });
  }
  static TypeShape Shape() {
    if constexpr (!HasUniqueKeys<C>) {  // A multimap is a list of pairs.
      return MakeShape(TypeKind::kList, 0, {ShapeOf<ElementOf<C>>()});
    } else if constexpr (KeyedMap<C>) {
      return MakeShape(TypeKind::kMap, 0,
                       {ShapeOf<typename C::key_type>(), ShapeOf<typename C::mapped_type>()});
    } else {
      return MakeShape(TypeKind::kSet, 0, {ShapeOf<ElementOf<C>>()});
    }
  }
};

}  // namespace shardkeep::detail
