// What the output of shardkeep-codegen calls. Nothing else should include this.
#pragma once

#include <shardkeep/persist/detail/condition.h>
#include <shardkeep/persist/detail/enum_names.h>
#include <shardkeep/persist/persist.h>

#include <functional>
#include <initializer_list>

namespace shardkeep::detail {

// --- Registration ---

void* ShardkeepBaseOf(const void*, const void*);

// The nearest persistent base of `T`, or void. An error here means that `T` has two.
template <class T>
using BaseOf =
    std::remove_pointer_t<decltype(ShardkeepBaseOf(std::declval<T*>(), std::declval<T*>()))>;

// The class whose Serialize a body of `T` has to call first.
template <class T>
using SerializingBaseOf = std::conditional_t<std::is_void_v<BaseOf<T>>, Entity, BaseOf<T>>;

template <class T>
inline constexpr bool kNeedsBaseCall = Access::kHasSerialize<SerializingBaseOf<T>> &&
                                       !Access::kSameSerialize<SerializingBaseOf<T>, Entity>;

template <class T, class Called>
inline constexpr bool kIsRightBaseCall = Access::kSameSerialize<SerializingBaseOf<T>, Called>;

// For a class with no Serialize of its own: is the one that it inherits accounted for?
template <class T>
inline constexpr bool kInheritsKnownSerialize = !Access::kHasSerialize<T> || kIsRightBaseCall<T, T>;

struct Declares {
  bool serialize = false;
  bool upgrade = false;
  bool after_load = false;
};

template <class T, Declares Has, bool InlinesBases>
constexpr TypeInfo MakeTypeInfo(std::string_view name, std::string_view former_names,
                                std::string_view file, int line) {
  TypeInfo type;
  type.name = name;
  type.former_names = former_names;
  type.file = file;
  type.line = line;
  type.cpp_type = &typeid(T);
  type.size = sizeof(T);
  type.alignment = alignof(T);
  constexpr bool kHasOwnCode = Has.serialize || std::is_void_v<BaseOf<T>>;
  if constexpr (kHasOwnCode && InlinesBases) {
    type.serialize = &Access::SerializeInlined<T>;
  } else if constexpr (kHasOwnCode) {
    type.serialize = &Access::Serialize<T>;
  } else {  // Most classes add no fields, and share their base's code.
    type.serialize = [](const void* self, GenericWriter& w) {
      const BaseOf<T>* const base = static_cast<const T*>(self);
      Access::Type<BaseOf<T>>().serialize(base, w);
    };
  }
  if constexpr (Access::kConstructible<T>) {
    type.construct = &Access::Construct<T>;
    type.destruct = &Access::Destruct<T>;
  }
  if constexpr (!std::is_void_v<BaseOf<T>>) {
    type.base = &Access::Type<BaseOf<T>>();
    type.to_base = [](void* self) -> void* {
      return static_cast<BaseOf<T>*>(static_cast<T*>(self));
    };
  }
  if constexpr (std::is_base_of_v<Entity, T>) {
    type.kind = T::kKind;
    type.to_entity = [](void* self) -> Entity* { return static_cast<T*>(self); };
    type.from_entity = [](const Entity* self) -> void* {
      return const_cast<T*>(static_cast<const T*>(self));
    };
    if constexpr (Access::kHasOwnAfterUndo<T, BaseOf<T>>) type.after_undo = &Access::AfterUndo<T>;
  }
  if constexpr (Has.serialize) {
    type.deserialize = &Access::Deserialize<T>;
    type.describe = &Access::Describe<T>;
    type.bind = &Access::Bind<T>;
  }
  if constexpr (Has.upgrade) type.upgrade = &Access::Upgrade<T>;
  if constexpr (Has.after_load) type.after_load = &Access::AfterLoad<T>;
  return type;
}

// --- Checks that need types ---

template <class T>
using Plain = std::remove_cvref_t<T>;

template <class T>
inline constexpr bool kIsRef = false;
template <class T>
inline constexpr bool kIsRef<Ref<T>> = true;

// Whether a member that equals `constant` would come back right as `T{}`.
template <class T>
constexpr bool IsZero(const T& constant) {
  if constexpr (std::is_convertible_v<T, std::string_view> && !std::is_null_pointer_v<T>) {
    return std::string_view(constant).empty();
  } else if constexpr (requires { constant == T{}; }) {
    return constant == T{};
  } else {
    return true;
  }
}

// --- Deserialize ---

inline int SavedVersion(GenericReader& r) { return Access::State(r).version; }

template <class T>
void Reset(T& member) {
  if constexpr (std::is_array_v<T>) {
    for (auto& element : member) Reset(element);
  } else {
    member = T{};
  }
}

// Prepares a member that a condition may skip. One that the saved version lacks is left alone.
template <class T>
void ResetIfSaved(GenericReader& r, std::size_t slot, T& member) {
  if (Access::State(r).has_member[slot] != 0) Reset(member);
}

template <class T>
void ReadUnless(GenericReader& r, T& member, std::type_identity_t<T> usual) {
  if (r.Flag()) {
    r.Read(member);
  } else {
    member = std::move(usual);
  }
}

template <class C, class ReadElement>
void ReadEach(GenericReader& r, C& container, const ReadElement& read_element) {
  Refill(container, In(r).LoopCount(), read_element);
}

// Steps over a retired field, noting where Upgrade can find it. Returns its bits, for conditions.
std::uint64_t SkipRetired(GenericReader& r, std::uint32_t slot);

template <class T>
T RetiredValue(GenericReader& r, std::uint32_t slot) {
  static_assert(kTestable<T>, "only a number, an enum or a bool can be kept for a condition");
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(std::bit_cast<double>(SkipRetired(r, slot)));
  } else {
    return static_cast<T>(SkipRetired(r, slot));
  }
}

template <class SkipElement>
void SkipRetiredLoop(GenericReader& r, const SkipElement& skip_element) {
  for (std::size_t count = In(r).LoopCount(); count > 0; --count) skip_element();
}

// --- Describe ---

struct Program;
struct Step;

// Where a statement stands, and the generator's number for the member or local that it reads.
struct Site {
  int line = 0;
  std::uint32_t slot = 0;
};

enum class FieldRole : std::uint8_t { kPlain, kSecret, kRetired };

// Collects the statements of one Serialize body. Each Begin and If is closed by End.
class LayerBuilder {
 public:
  explicit LayerBuilder(Program& program);

  void Source(const char* file);
  void Version(int version);
  void RetiredBase(const char* name);

  template <class T>
  void Field(Site site, const char* name, FieldRole role) {
    AddField(site, name, role, ShapeOf<T>(), nullptr);
  }

  template <class T>
  void FieldUnless(Site site, const char* name, FieldRole role, const std::remove_cv_t<T>& usual) {
    static_assert(!Persistent<std::remove_cv_t<T>>,
                  "a struct's usual value would change with its version: use w.Flag and w.Write");
    OwningWriter w;
    w.Write(usual);
    AddField(site, name, role, ShapeOf<T>(), &Out(w));
  }

  void NamedFlag(Site site);
  void BeginLoop(Site site, const char* name, FieldRole role, std::size_t fixed_length);

  template <class Condition>
  void If(int line, const Condition& condition) {
    BeginIf(line, Convert<bool>(condition));
  }
  void Else();
  void BeginBlock();
  void End();
  void Break();
  void Continue();
  void Return();

 private:
  void AddField(Site site, const char* name, FieldRole role, TypeShape type, const Encoder* usual);
  void BeginIf(int line, Expression condition);

  Program& program_;
  std::vector<std::vector<Step>*> open_;
};

// --- Bind ---

// Collects an object's members by saved name, whatever conditions they are written under. It
// serves to set a field by name, and to read a layer that a newer build saved.
class FieldBinder {
 public:
  using VisitElement = std::function<void(const FieldBinder&)>;

  struct Member {
    std::uint32_t slot = 0;
    void* address = nullptr;
    void (*read)(GenericReader&, void*) = nullptr;  // Null for a loop.
    void (*reset)(void*) = nullptr;
    std::function<void(std::size_t count, const VisitElement&)> refill;  // For a loop.
  };

  template <class T>
  void Field(std::uint32_t slot, T& member) {
    members_.push_back({slot, &member, kValueReader<T>.read, &ResetErased<T>, nullptr});
  }

  template <class C, class BindElement>
  void Loop(std::uint32_t slot, C& container, BindElement bind_element) {
    const auto refill = [&container, bind_element](std::size_t count, const VisitElement& visit) {
      Refill(container, count, [&](ElementOf<C>& element) {
        FieldBinder binder;
        bind_element(binder, element);
        visit(binder);
      });
    };
    members_.push_back({slot, &container, nullptr, &ResetErased<C>, refill});
  }

  [[nodiscard]] const Member* Find(std::uint32_t slot) const;

 private:
  template <class T>
  static void ResetErased(void* member) {
    Reset(*static_cast<T*>(member));
  }

  std::vector<Member> members_;
};

}  // namespace shardkeep::detail
