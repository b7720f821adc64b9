// The saved fields that most objects leave empty, behind one pointer: timers, props, a name,
// children, and what an import keeps.
#pragma once

#include <shardkeep/runuo/fields.h>
#include <shardkeep/world/child_list.h>
#include <shardkeep/world/detail/compact_name.h>

namespace shardkeep {
namespace detail {

struct Timer {
  std::string name;
  std::variant<WorldTime, WallTime> due;  // Absolute, so that a waiting timer never changes.
  std::uint64_t order = 0;                // Of starting, which settles ties.

  friend bool operator==(const Timer&, const Timer&) = default;
};

using TimerList = SharedList<Timer, std::string_view>;
inline constinit const TimerList kNoTimers;

}  // namespace detail

template <>
struct Converter<detail::Timer> {
  static constexpr auto kFields =
      std::tuple(Field("name", &detail::Timer::name), Field("due", &detail::Timer::due),
                 Field("order", &detail::Timer::order));
};

namespace detail {

// Its methods that are not const are for an object that is being edited or read.
class RareValues {
 public:
  [[nodiscard]] std::optional<std::string_view> Name() const {
    return block_ ? block_->name.Get() : std::nullopt;
  }
  void SetName(std::string_view name) { MakeBlock().name.Set(name); }
  void ClearName() {
    if (block_) DropName();
  }

  [[nodiscard]] const TimerList& Timers() const {
    const Own* const own = FindOwn();
    return own != nullptr ? own->timers : kNoTimers;
  }
  [[nodiscard]] const Timer* TimerNamed(std::string_view name) const;  // Null if there is none.
  void AddTimer(Timer timer);
  void RemoveTimer(std::string_view name);
  void SetTimers(TimerList timers);

  [[nodiscard]] bool HasProps() const {
    return FindOwn() != nullptr && FindOwn()->props && !FindOwn()->props->is_set_aside;
  }
  [[nodiscard]] const Prop& Props() const;  // A map.
  void PutProp(std::span<const std::string> path, Prop value);
  void SetProps(Prop map);

  // An undo empties the field, and then reads it again. Props that come out the same must stay
  // where they are, since code outside a refused move may be going through them.
  void SetPropsAside() { block_->rarest->own->props->is_set_aside = true; }
  void ReadProps(Prop map);
  void DropPropsSetAside() {
    if (FindOwn() != nullptr && FindOwn()->props && !HasProps()) SetProps({});
  }

  // Imported objects are much alike, so those with equal values share one copy.
  [[nodiscard]] const std::string* RunuoType() const {
    return FindRarest() != nullptr ? FindRarest()->runuo_type.get() : nullptr;
  }
  [[nodiscard]] const runuo::ItemFields* RunuoFields() const {
    return FindRarest() != nullptr ? FindRarest()->runuo_fields.get() : nullptr;
  }
  void SetRunuoType(std::optional<std::string> type);
  void SetRunuoFields(std::optional<runuo::ItemFields> fields);
  void NoteEmptied();  // Sets runuo::kWasEmptied, if it has RunuoFields.

  // Null until MakeChildren has been called. From then on the list stays where it is.
  [[nodiscard]] const ChildList* Children() const {
    return block_ && block_->is_holder ? &block_->children : nullptr;
  }
  [[nodiscard]] bool HasChildren() const { return block_ && !block_->children.empty(); }
  ChildList& MakeChildren();
  void ClearChildren() {
    if (block_) block_->children = {};
  }

  [[nodiscard]] bool HasRarest() const { return FindRarest() != nullptr; }

 private:
  // With the allocator's own word, the last three take 32, 48 and 64 bytes.
  struct HeldProps {
    Prop map;  // Never empty.
    bool is_set_aside = false;
  };
  struct Own {
    TimerList timers;
    Boxed<HeldProps> props;
  };
  struct Rarest {
    Boxed<Own> own;
    std::shared_ptr<const std::string> runuo_type;
    std::shared_ptr<const runuo::ItemFields> runuo_fields;
  };
  struct Block {
    Boxed<Rarest> rarest;
    ChildList children;
    bool is_holder = false;
    CompactName name;
  };

  [[nodiscard]] const Rarest* FindRarest() const {
    return block_ ? block_->rarest.operator->() : nullptr;
  }
  [[nodiscard]] const Own* FindOwn() const {
    return FindRarest() != nullptr ? FindRarest()->own.operator->() : nullptr;
  }
  Block& MakeBlock() { return block_ ? *block_ : block_.emplace(); }
  Rarest& MakeRarest();
  Own& MakeOwn();
  void DropName();
  void FreeWhatIsEmpty();

  Boxed<Block> block_;
};

enum class RarePart : std::uint8_t { kTimers, kProps, kName, kRunuoType, kRunuoFields, kChildren };

// What Serialize writes in the place of one of those values. It exists only in RareFields, whose
// members all have one address, and so it finds the values where it is itself.
template <RarePart Part>
class RareField {
 public:
  RareField() = default;
  RareField(const RareField&) = delete;

  // Generated code empties a member by assigning a new one.
  RareField& operator=(const RareField& /*empty*/) {
    TypeCodec<RareField>::Clear(Values());
    return *this;
  }

  [[nodiscard]] bool IsSet() const { return TypeCodec<RareField>::IsSet(Values()); }
  [[nodiscard]] const RareValues& Values() const;
  [[nodiscard]] RareValues& Values();
};

union RareFields {
  RareFields() : values() {}
  RareFields(RareFields&& other) noexcept : values(std::move(other.values)) {}
  ~RareFields() { values.~RareValues(); }

  RareValues values;  // The one that is ever active.
  RareField<RarePart::kTimers> timers;
  RareField<RarePart::kProps> props;
  RareField<RarePart::kName> name;
  RareField<RarePart::kRunuoType> runuo_type;
  RareField<RarePart::kRunuoFields> runuo;
  RareField<RarePart::kChildren> children;
};

template <RarePart Part>
const RareValues& RareField<Part>::Values() const {
  return reinterpret_cast<const RareFields*>(this)->values;
}
template <RarePart Part>
RareValues& RareField<Part>::Values() {
  return reinterpret_cast<RareFields*>(this)->values;
}

// The bytes of a std::optional<T>. `Find` and `Set` are methods of RareValues.
template <RarePart Part, class T, auto Find, auto Set>
struct OptionalRareCodec {
  static bool IsSet(const RareValues& values) { return (values.*Find)() != nullptr; }
  static void Write(GenericWriter& w, const RareField<Part>& field) {
    const T* const value = (field.Values().*Find)();
    if (w.Flag(value != nullptr)) w.Write(*value);
  }
  static void Read(GenericReader& r, RareField<Part>& field) {
    if (r.Flag()) {
      (field.Values().*Set)(r.Read<T>());
    } else {
      TypeCodec<RareField<Part>>::Clear(field.Values());
    }
  }
  static void Clear(RareValues& values) {
    if (values.HasRarest()) (values.*Set)({});
  }
  static TypeShape Shape() { return ShapeOf<std::optional<T>>(); }
};

// The bytes of a std::optional<std::vector<Timer>>.
template <>
struct TypeCodec<RareField<RarePart::kTimers>> {
  using Timers = RareField<RarePart::kTimers>;
  static bool IsSet(const RareValues& values) { return !values.Timers().empty(); }
  static void Clear(RareValues& values) {
    if (values.HasRarest()) values.SetTimers({});
  }
  static void Write(GenericWriter& w, const Timers& field) {
    Access::WithCopy(w, [&](GenericWriter& copy) { WriteOrLend(copy, field.Values().Timers()); });
  }
  static void WriteOrLend(GenericWriter& w, const TimerList& timers);
  static void Read(GenericReader& r, Timers& field);
  static TypeShape Shape() { return ShapeOf<std::optional<std::vector<Timer>>>(); }
};

template <>
struct TypeCodec<RareField<RarePart::kProps>> {
  using Props = RareField<RarePart::kProps>;
  static bool IsSet(const RareValues& values) { return values.HasProps(); }
  static void Clear(RareValues& values) {
    if (values.HasProps()) values.SetPropsAside();
  }
  static void Write(GenericWriter& w, const Props& field) {
    Access::WithCopy(w, [&](GenericWriter& copy) { WriteOrLend(copy, field.Values()); });
  }
  static void WriteOrLend(GenericWriter& w, const RareValues& values);
  static void Read(GenericReader& r, Props& field);
  static TypeShape Shape() { return MakeShape(TypeKind::kProp, 1); }
};

template <>
struct TypeCodec<RareField<RarePart::kRunuoType>>
    : OptionalRareCodec<RarePart::kRunuoType, std::string, &RareValues::RunuoType,
                        &RareValues::SetRunuoType> {};
template <>
struct TypeCodec<RareField<RarePart::kRunuoFields>>
    : OptionalRareCodec<RarePart::kRunuoFields, runuo::ItemFields, &RareValues::RunuoFields,
                        &RareValues::SetRunuoFields> {};

// The bytes of a std::optional<std::string>.
template <>
struct TypeCodec<RareField<RarePart::kName>> {
  using Name = RareField<RarePart::kName>;
  static void Clear(RareValues& values) { values.ClearName(); }
  static void Write(GenericWriter& w, const Name& field) {
    const std::optional<std::string_view> name = field.Values().Name();
    if (w.Flag(name.has_value())) Out(w).Text(*name);
  }
  static void Read(GenericReader& r, Name& field) {
    if (r.Flag()) {
      field.Values().SetName(In(r).Text());
    } else {
      field.Values().ClearName();
    }
  }
  static TypeShape Shape() { return ShapeOf<std::optional<std::string>>(); }
};

template <>
struct TypeCodec<RareField<RarePart::kChildren>> {
  using Children = RareField<RarePart::kChildren>;
  static bool IsSet(const RareValues& values) { return values.HasChildren(); }
  static void Clear(RareValues& values) { values.ClearChildren(); }
  static void Write(GenericWriter& w, const Children& field) {
    const ChildList* const children = field.Values().Children();
    TypeCodec<ChildList>::WriteOrLend(w, children != nullptr ? *children : NoChildren());
  }
  static void Read(GenericReader& r, Children& field) {
    TypeCodec<ChildList>::ReadOrTakeBack(r, field.Values().MakeChildren());
  }
  static TypeShape Shape() { return ShapeOf<ChildList>(); }
};

}  // namespace detail
}  // namespace shardkeep
