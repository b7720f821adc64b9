// TypeCodec<T> writes, reads and describes each type that w.Write takes. This file has the single
// values; container_codec.h has the types that hold others.
#pragma once

#include <shardkeep/persist/converter.h>
#include <shardkeep/persist/detail/type_shape.h>
#include <shardkeep/persist/generic_reader.h>
#include <shardkeep/persist/generic_writer.h>
#include <shardkeep/persist/owned.h>
#include <shardkeep/persist/ref.h>
#include <shardkeep/persist/time.h>

#include <atomic>
#include <concepts>
#include <limits>
#include <string>

namespace shardkeep::detail {

template <class T>
struct TypeCodec {
  static constexpr bool kPointer = std::is_pointer_v<T> || requires { typename T::element_type; };
  static_assert(!kPointer,
                "a pointer cannot be saved: use Ref<T> for an entity, Owned<T> for a polymorphic "
                "value, or std::unique_ptr<T> for a plain one");
  static_assert(kPointer,
                "this type cannot be saved: give it SHARDKEEP_PERSISTENT and a Serialize, or "
                "specialize shardkeep::Converter for it");

  // Declared so that the assertions above are the only errors.
  static void Write(GenericWriter&, const T&);
  static void Read(GenericReader&, T&);
  static TypeShape Shape();
};

template <class T>
TypeShape ShapeOf() {
  return TypeCodec<std::remove_cv_t<T>>::Shape();
}

// A game's Converter comes before the codecs that ask this.
template <class T>
concept HasConverter = requires { sizeof(Converter<T>); };

template <>
struct TypeCodec<bool> {
  static void Write(GenericWriter& w, bool value) { Out(w).Bit(value); }
  static void Read(GenericReader& r, bool& value) { value = In(r).Bit(); }
  static TypeShape Shape() { return MakeShape(TypeKind::kBool); }
};

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

template <Integer T>
struct TypeCodec<T> {
  // Writes at `at`, which has kMaxVarintBytes of room. Types with Put share one bounds check.
  static std::byte* Put(std::byte* at, T value) {
    if constexpr (sizeof(T) == 1) {
      *at = static_cast<std::byte>(value);
      return at + 1;
    } else if constexpr (std::is_signed_v<T> && sizeof(T) <= 4) {
      return PutSigned32(at, value);
    } else if constexpr (std::is_signed_v<T>) {
      return PutVarint(at, ZigZag(value));
    } else {
      return PutVarint(at, value);
    }
  }
  static void Write(GenericWriter& w, T value) {
    Out(w).Advance(Put(Out(w).Room(kMaxVarintBytes), value));
  }
  [[gnu::always_inline]] static void Read(GenericReader& r, T& value) {
    if constexpr (sizeof(T) == 1) {
      value = In(r).Fixed<T>();
    } else {
      const auto bits = In(r).VarintUpTo(std::numeric_limits<std::make_unsigned_t<T>>::max());
      value = std::is_signed_v<T> ? static_cast<T>(UnZigZag(bits)) : static_cast<T>(bits);
    }
  }
  static TypeShape Shape() {
    return MakeShape(std::is_signed_v<T> ? TypeKind::kSigned : TypeKind::kUnsigned, sizeof(T));
  }
};

template <class T>
  requires std::same_as<T, float> || std::same_as<T, double>
struct TypeCodec<T> {
  static void Write(GenericWriter& w, T value) { Out(w).Fixed(value); }
  static void Read(GenericReader& r, T& value) { value = In(r).Fixed<T>(); }
  static TypeShape Shape() { return MakeShape(TypeKind::kFloat, sizeof(T)); }
};

TypeShape EnumShape(const std::type_info& type, TypeShape underlying, bool has_fixed_numbers);

template <class T>
  requires std::is_enum_v<T>
struct TypeCodec<T> {
  using Number = std::underlying_type_t<T>;
  static void Write(GenericWriter& w, T value) {
    static_assert(!std::is_same_v<T, Serial>,
                  "a saved Serial comes to mean another object, since serials are reused, and "
                  "change in a parcel or a restore: save a Ref");
    w.Write(static_cast<Number>(value));
  }
  static void Read(GenericReader& r, T& value) { value = static_cast<T>(r.Read<Number>()); }
  static TypeShape Shape() { return EnumShape(typeid(T), ShapeOf<Number>(), kHasFixedNumbers<T>); }
};

template <class Char>
  requires std::same_as<Char, char> || std::same_as<Char, char8_t>
struct TypeCodec<std::basic_string<Char>> {
  static void Write(GenericWriter& w, const std::basic_string<Char>& value) {
    Out(w).Sized(std::as_bytes(std::span(value)));
  }
  static void Read(GenericReader& r, std::basic_string<Char>& value) {
    const ByteSpan bytes = In(r).Sized();
    value.assign(reinterpret_cast<const Char*>(bytes.data()), bytes.size());
  }
  static TypeShape Shape() { return MakeShape(TypeKind::kString); }
};

template <>
struct TypeCodec<std::vector<std::byte>> {
  static void Write(GenericWriter& w, const std::vector<std::byte>& value) { Out(w).Sized(value); }
  static void Read(GenericReader& r, std::vector<std::byte>& value) {
    const ByteSpan bytes = In(r).Sized();
    value.assign(bytes.begin(), bytes.end());
  }
  static TypeShape Shape() { return MakeShape(TypeKind::kBytes); }
};

// std::filesystem::path, as UTF-8. It is known by its members, to spare other files its header.
template <class Path>
  requires requires(const Path& path) {
    Path::preferred_separator;
    path.u8string();
  } && (!HasConverter<Path>) && (!Persistent<Path>)
struct TypeCodec<Path> {
  static void Write(GenericWriter& w, const Path& path) { w.Write(path.u8string()); }
  static void Read(GenericReader& r, Path& path) { path = Path(r.Read<std::u8string>()); }
  static TypeShape Shape() { return MakeShape(TypeKind::kString); }
};

template <class T>
  requires(!HasConverter<std::atomic<T>>)
struct TypeCodec<std::atomic<T>> {
  static void Write(GenericWriter& w, const std::atomic<T>& value) { w.Write(value.load()); }
  static void Read(GenericReader& r, std::atomic<T>& value) { value.store(r.Read<T>()); }
  static TypeShape Shape() { return ShapeOf<T>(); }
};

template <class Rep, class Period>
struct TypeCodec<std::chrono::duration<Rep, Period>> {
  using Duration = std::chrono::duration<Rep, Period>;
  static void Write(GenericWriter& w, Duration value) { w.Write(value.count()); }
  static void Read(GenericReader& r, Duration& value) { value = Duration(r.Read<Rep>()); }
  static TypeShape Shape() {
    TypeShape shape = MakeShape(TypeKind::kDuration, Period::num, {ShapeOf<Rep>()});
    shape.divisor = Period::den;
    return shape;
  }
};

// A world time of that many ticks, moved by `shift`. A time of 0 stays, since it means "never", and
// so does one near the limit of its `bytes`, which means "for ever".
std::int64_t ShiftedTicks(std::int64_t ticks, std::size_t bytes, std::uint64_t seconds,
                          std::uint64_t per_ticks, std::chrono::milliseconds shift);

template <class Clock, class Duration>
struct TypeCodec<std::chrono::time_point<Clock, Duration>> {
  static constexpr bool kWorld = std::is_same_v<Clock, WorldClock>;
  static_assert(kWorld || std::is_same_v<Clock, std::chrono::system_clock>,
                "this clock's times mean nothing after a restart: use WorldTime or WallTime");
  using Time = std::chrono::time_point<Clock, Duration>;
  static void Write(GenericWriter& w, Time value) { w.Write(value.time_since_epoch()); }
  static void Read(GenericReader& r, Time& value) {
    using Rep = typename Duration::rep;
    value = Time(r.Read<Duration>());
    if constexpr (kWorld && std::signed_integral<Rep>) {
      if (!Access::State(r).is_in_converter) [[likely]]
        return;
      value = Time(Duration(static_cast<Rep>(
          ShiftedTicks(value.time_since_epoch().count(), sizeof(Rep), Duration::period::num,
                       Duration::period::den, Access::State(r).converter_time_shift))));
    }
  }
  static TypeShape Shape() {
    return MakeShape(kWorld ? TypeKind::kWorldTime : TypeKind::kWallTime, 0, {ShapeOf<Duration>()});
  }
};

// What to write for a link that is set, and is not attached to `home`. Throws if it leads into
// another world.
[[gnu::cold]] ObjectId IdOfLinkElsewhere(RefState link, const ReferenceTable* home,
                                         WriteMode* mode);

template <class T>
struct TypeCodec<Ref<T>> {
  static void Write(GenericWriter& w, const Ref<T>& ref) {
    const WriterState& state = Access::State(w);
    ObjectId id = ref.Id();
    if (id.serial != Serial{} && Access::State(ref).table != state.home) [[unlikely]]
      id = IdOfLinkElsewhere(Access::State(ref), state.home, state.mode);
    Out(w).Id(id);
  }
  static void Read(GenericReader& r, Ref<T>& ref) {
    ObjectId id = In(r).Id();
    if (Access::State(r).new_ids != nullptr) [[unlikely]]
      id = Access::State(r).new_ids->FindFor(id, typeid(std::remove_cv_t<T>*));
    if (id.generation == kDeadGeneration) [[unlikely]]
      ++Access::State(r).severed_links;
    Access::State(ref) = {id, Access::State(r).table};
  }
  static TypeShape Shape() { return MakeShape(TypeKind::kRef); }
};

TypeShape NamedShape(TypeKind kind, std::string_view name);

template <Persistent T>
struct TypeCodec<T> {
  static_assert(!std::is_base_of_v<Entity, T>, "records never nest entities: hold a Ref to it");
  static void Write(GenericWriter& w, const T& value) {
    WriteSubObject(w, Access::Type<T>(), &value);
  }
  static void Read(GenericReader& r, T& value) { ReadObjectInto(r, Access::Type<T>(), &value); }
  static TypeShape Shape() { return NamedShape(TypeKind::kStruct, Access::Type<T>().name); }
};

AnyObject ReadOwned(GenericReader& r);

template <class T>
struct TypeCodec<Owned<T>> {
  static void Write(GenericWriter& w, const Owned<T>& owned) {
    const AnyObject& value = Access::State(owned);
    if (w.Flag(value.Type() != nullptr)) WriteSubObject(w, *value.Type(), value.Object());
  }
  static void Read(GenericReader& r, Owned<T>& owned) {
    Access::State(owned) = r.Flag() ? ReadOwned(r) : AnyObject();
  }
  static TypeShape Shape() { return MakeShape(TypeKind::kOwned); }
};

template <class T>
concept Puttable = requires(std::byte* at, const T& value) { TypeCodec<T>::Put(at, value); };

template <class T>
  requires requires { Converter<T>::kFields; }
struct TypeCodec<T> {
  static_assert(std::tuple_size_v<decltype(Converter<T>::kFields)> > 0, "kFields is empty");

  static void Write(GenericWriter& w, const T& value) {
    std::apply([&](const auto&... field) { WriteAll(w, value.*field.member...); },
               Converter<T>::kFields);
  }
  static void Read(GenericReader& r, T& value) {
    ReadAll(r, value,
            std::make_index_sequence<std::tuple_size_v<decltype(Converter<T>::kFields)>>());
  }
  static TypeShape Shape() {
    return std::apply(
        [](const auto&... field) { return MakeShape(TypeKind::kRecord, 0, {Labelled(field)...}); },
        Converter<T>::kFields);
  }

 private:
  template <class... Members>
  static void WriteAll(GenericWriter& w, const Members&... members) {
    if constexpr ((Puttable<Members> && ...)) {
      std::byte* at = Out(w).Room(sizeof...(Members) * kMaxVarintBytes);
      ((at = TypeCodec<Members>::Put(at, members)), ...);
      Out(w).Advance(at);
    } else {
      (w.Write(members), ...);
    }
  }

  template <std::size_t... Indexes>
  static void ReadAll(GenericReader& r, T& value, std::index_sequence<Indexes...> /*indexes*/) {
    (r.Read(value.*std::get<Indexes>(Converter<T>::kFields).member), ...);
  }

  template <class Class, class Member>
  static TypeShape Labelled(const Field<Class, Member>& field) {
    TypeShape shape = ShapeOf<Member>();
    shape.label = field.name;
    return shape;
  }
};

template <class T>
  requires requires(const T& value) { Converter<T>::ToSaved(value); }
struct TypeCodec<T> {
  using Saved = std::remove_cvref_t<decltype(Converter<T>::ToSaved(std::declval<const T&>()))>;
  static void Write(GenericWriter& w, const T& value) { w.Write(Converter<T>::ToSaved(value)); }
  static void Read(GenericReader& r, T& value) { value = Converter<T>::FromSaved(r.Read<Saved>()); }
  static TypeShape Shape() { return ShapeOf<Saved>(); }
};

// The hooks get a writer and a reader of their own, so a mistake in one cannot shift other fields.
template <class T>
  requires requires(GenericWriter& w, const T& value) { Converter<T>::Write(w, value); }
struct TypeCodec<T> {
  static void Write(GenericWriter& w, const T& value) {
    OwningWriter inner;
    Access::State<GenericWriter>(inner).home = Access::State(w).home;
    Access::State<GenericWriter>(inner).mode = Access::State(w).mode;
    Converter<T>::Write(inner, value);
    Out(w).Sized(Out(inner).Bytes());
  }
  static void Read(GenericReader& r, T& value) {
    GenericReader inner;
    In(inner) = Decoder(In(r).Sized());
    Access::State(inner).table = Access::State(r).table;
    Access::State(inner).new_ids = Access::State(r).new_ids;
    Access::State(inner).overwrites = Access::State(r).overwrites;
    Access::State(inner).keys_may_repeat = Access::State(r).keys_may_repeat;
    Access::State(inner).converter_time_shift = Access::State(r).converter_time_shift;
    Access::State(inner).is_in_converter = true;
    // The hook may count on a new value, and append to it.
    if constexpr (std::is_default_constructible_v<T> && std::is_move_assignable_v<T>) {
      if (Access::State(r).overwrites) value = T();
    }
    Converter<T>::Read(inner, value);
    In(inner).ExpectEnd();
    Access::State(r).severed_links += Access::State(inner).severed_links;
  }
  static TypeShape Shape() {
    TypeShape shape = NamedShape(TypeKind::kCustom, Converter<T>::kName);
    if constexpr (std::is_default_constructible_v<T>) {
      OwningWriter w;
      Write(w, T{});
      shape.sample = AsText(Out(w).Bytes());
    }
    return shape;
  }
};

}  // namespace shardkeep::detail
