// What the output of shardkeep-codegen calls. Nothing else should include this.
#pragma once

#include <shardkeep/persist/detail/bit_field.h>
#include <shardkeep/persist/detail/condition.h>
#include <shardkeep/persist/detail/enum_names.h>
#include <shardkeep/persist/detail/lineage.h>
#include <shardkeep/persist/persist.h>

#include <functional>
#include <initializer_list>
#include <memory>

namespace shardkeep::detail {

// --- Registration ---

// What the generator has seen in the class itself.
struct Declares {
  bool serialize = false;
  bool upgrade = false;
  bool after_load = false;
};

// Those direct bases that the generator can name.
template <class... Bases>
struct BaseList {};

template <class T, Declares Has, bool InlinesBases>
constexpr void AddSerializing(TypeInfo& type) {
  if constexpr (Has.serialize) {
    if constexpr (InlinesBases) {
      type.serialize = &Access::SerializeInlined<T>;
    } else {
      type.serialize = &Access::Serialize<T>;
    }
    type.deserialize = &Access::Deserialize<T>;
    type.describe = &Access::Describe<T>;
    type.bind = &Access::Bind<T>;
  } else if constexpr (std::is_void_v<BaseOf<T>>) {
    type.serialize = [](const void*, GenericWriter&) {};
  } else {  // Most classes add no fields, and share their base's code.
    type.serialize = [](const void* self, GenericWriter& w) {
      Access::Type<BaseOf<T>>().serialize(Access::Lineage::ToBase<T>(const_cast<void*>(self)), w);
    };
  }
}

template <class T, Declares Has, class... Bases>
constexpr void AddHooks(TypeInfo& type) {
  using Upgrade = LayerHookOf<Access::UpgradeHook, T, Has.upgrade, Bases...>;
  using AfterLoad = LayerHookOf<Access::AfterLoadHook, T, Has.after_load, Bases...>;
  using AfterUndo = LayerHookOf<Access::AfterUndoHook, T, false, Bases...>;
  if constexpr (Upgrade::kExists) type.upgrade = &Upgrade::template Run<void, UpgradeContext>;
  if constexpr (std::is_base_of_v<Entity, T>) {
    if constexpr (AfterLoad::kExists) type.after_load = &AfterLoad::template Run<const void>;
    if constexpr (AfterUndo::kExists) type.after_undo = &AfterUndo::template Run<const void>;
    if (AfterLoad::IsIdle()) type.idle_hook = "AfterLoad";
    if (AfterUndo::IsIdle()) type.idle_hook = "AfterUndo";
  } else if (AfterLoad::kExists) {
    type.idle_hook = "AfterLoad";
  }
  if (Upgrade::IsIdle()) type.idle_hook = "Upgrade";
}

// Completes `type`, in which the generator has put what it knows. `base_names` matches `Bases`.
template <class T, Declares Has, bool InlinesBases, class... Bases>
constexpr TypeInfo MakeTypeInfo(TypeInfo type, BaseList<Bases...> /*direct_bases*/,
                                std::initializer_list<std::string_view> base_names) {
  if constexpr (kHasSoundBases<T>) {
    type.cpp_type = &typeid(T);
    type.size = sizeof(T);
    type.alignment = alignof(T);
    if constexpr (Access::kConstructible<T>) {
      type.construct = &Access::Construct<T>;
      type.destruct = &Access::Destruct<T>;
    }
    if constexpr (!std::is_void_v<BaseOf<T>>) {
      type.base = &Access::Type<BaseOf<T>>();
      type.to_base = &Access::Lineage::ToBase<T>;
    }
    if constexpr (std::is_base_of_v<Entity, T>) {
      type.kind = T::kKind;
      type.is_leaf = Access::kIsLeaf<T>;
      type.says_what_stacks = Access::Lineage::kSaysWhatStacks<T>;
      type.to_entity = [](void* self) -> Entity* { return static_cast<T*>(self); };
      type.from_entity = [](const Entity* self) -> void* {
        return const_cast<T*>(static_cast<const T*>(self));
      };
    }
    AddSerializing<T, Has, InlinesBases>(type);
    AddHooks<T, Has, Bases...>(type);
    const std::array<bool, sizeof...(Bases)> skipped = {SkipsSerializeOf<T, Bases>()...};
    for (std::size_t i = 0; i < base_names.size(); ++i) {
      if (skipped[i]) type.skipped_base = std::data(base_names)[i];
    }
  }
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
  } else if constexpr (requires { member = T{}; }) {
    member = T{};
  } else {  // It is an atomic, or holds one. A throw must not leave it destroyed.
    [&]() noexcept {
      member.~T();
      ::new (static_cast<void*>(std::addressof(member))) T{};
    }();
  }
}
template <class Owner, class Value>
void Reset(BitField<Owner, Value>& member) {
  member.Assign(Value{});
}

bool WritesAlike(void (*write)(GenericWriter&, const void*), const void* one, const void* other);

// In these, `member` is the member itself, or the BitField that stands for it.

template <class Member>
void ReadMember(GenericReader& r, Member&& member) {
  r.Read(member);
}

// Whether a reset would leave `member` as it is.
template <class T>
bool IsAsIfReset(const T& member) {
  if constexpr (std::is_array_v<T>) {
    return std::ranges::all_of(member, [](const auto& element) { return IsAsIfReset(element); });
  } else if constexpr (!Persistent<T> && requires { member.IsSet(); }) {
    return !member.IsSet();
  } else {
    const auto zero = std::make_unique<T>();
    const auto write = [](GenericWriter& w, const void* value) {
      w.Write(*static_cast<const T*>(value));
    };
    return WritesAlike(write, std::addressof(member), zero.get());
  }
}
template <class Owner, class Value>
bool IsAsIfReset(const BitField<Owner, Value>& member) {
  return member.get(*member.owner) == Value{};
}

template <class Member>
[[gnu::cold, gnu::noinline]] bool IsSparedOnTrial(const ReaderState& state, std::size_t tag,
                                                  const Member& member) {
  return !IsAsIfReset(member) && state.reset_trial->Spares(state.has_member, tag);
}

// Prepares a member that a condition may skip. One that the saved version lacks is left alone.
template <class Member>
void ResetIfSaved(GenericReader& r, std::size_t tag, Member&& member) {
  const ReaderState& state = Access::State(r);
  if (state.has_member[tag] == 0) return;
  if (state.reset_trial == nullptr || !IsSparedOnTrial(state, tag, member)) Reset(member);
}

// The same for the container of a loop, whose elements need not be of a type that can be written.
template <class C>
void ResetLoopIfSaved(GenericReader& r, std::size_t tag, C& container) {
  const ReaderState& state = Access::State(r);
  if (state.has_member[tag] == 0) return;
  const bool is_spared = state.reset_trial != nullptr && kFixedLength<C> == 0 &&
                         !std::empty(container) && state.reset_trial->Spares(state.has_member, tag);
  if (!is_spared) Reset(container);
}

template <class T>
void ReadUnless(GenericReader& r, T& member, std::type_identity_t<T> usual) {
  if (r.Flag()) {
    r.Read(member);
  } else if constexpr (requires { member.store(usual.load()); }) {
    member.store(usual.load());
  } else {
    member = std::move(usual);
  }
}
template <class Owner, class Value>
void ReadUnless(GenericReader& r, BitField<Owner, Value> member,
                std::type_identity_t<Value> usual) {
  member.Assign(r.Flag() ? r.Read<Value>() : usual);
}

template <class C, class ReadElement>
void ReadEach(GenericReader& r, C& container, const ReadElement& read_element) {
  if constexpr (DoesItsOwnLoop<C>) {
    container.ReadTurns(In(r), In(r).LoopCount());
  } else {
    Refill(r, container, In(r).LoopCount(), read_element);
  }
}

// Steps over a retired field, noting where Upgrade can find it. Returns its bits, for conditions.
std::uint64_t SkipRetired(GenericReader& r, std::uint32_t tag);

template <class T>
T RetiredValue(GenericReader& r, std::uint32_t tag) {
  static_assert(kTestable<T>, "only a number, an enum or a bool can be kept for a condition");
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(std::bit_cast<double>(SkipRetired(r, tag)));
  } else {
    return static_cast<T>(SkipRetired(r, tag));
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
  std::uint32_t tag = 0;
};

enum class FieldRole : std::uint8_t { kPlain, kSecret, kRetired };

// Collects the statements of one Serialize body. Each Begin and If is closed by End.
class LayerBuilder {
 public:
  explicit LayerBuilder(Program& program);

  // `members` names each member that the body writes all or part of, separated by spaces.
  void Source(const char* file, const char* members);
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

  // For a name in the test of a w.Flag. `Use` is the type of that name as an expression.
  template <class Use>
  void FlagReads(int line, const char* name) {
    if (std::is_lvalue_reference_v<Use> && !std::is_const_v<std::remove_reference_t<Use>>)
      AddFlagVariable(line, name);
  }
  void FlagReadsUnseen();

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
  void AddFlagVariable(int line, const char* name);

  Program& program_;
  std::vector<std::vector<Step>*> open_;
};

// --- Bind ---

// Collects an object's members by saved name, whatever conditions they are written under. It
// serves to get or set a field by name, and to read a layer that a newer build saved.
class FieldBinder {
 public:
  using VisitElement = std::function<void(const FieldBinder&)>;

  struct Member {
    std::uint32_t tag = 0;
    void* address = nullptr;
    void (*read)(GenericReader&, void*) = nullptr;  // Null for a loop.
    void (*write)(GenericWriter&, const void*) = nullptr;
    void (*reset)(void*) = nullptr;

    // For a loop.
    std::function<void(GenericReader&, std::size_t count, const VisitElement&)> refill;
    std::shared_ptr<void> bit_field{};  // If there is one, `address` points at it.
  };

  FieldBinder() = default;
  explicit FieldBinder(std::uint32_t only_tag) : only_tag_(only_tag) {}  // It is quicker so.

  template <class T>
  void Field(std::uint32_t tag, T& member) {
    Add(tag, &member, kValueReader<T>.read, &WriteErased<T>, &ResetErased<T>);
  }

  template <class Owner, class Value>
  void Field(std::uint32_t tag, BitField<Owner, Value> member) {
    using Kept = BitField<Owner, Value>;
    const auto kept = std::make_shared<Kept>(member);
    members_.push_back({tag, kept.get(), kValueReader<Kept>.read, &WriteErased<Kept>,
                        &ResetErased<Kept>, nullptr, kept});
  }

  template <class C, class BindElement>
  void Loop(std::uint32_t tag, C& container, BindElement bind_element) {
    const auto refill = [&container, bind_element](GenericReader& r, std::size_t count,
                                                   const VisitElement& visit) {
      Refill(r, container, count, [&](ElementOf<C>& element) {
        FieldBinder binder;
        bind_element(binder, element);
        visit(binder);
      });
    };
    members_.push_back({tag, &container, nullptr, nullptr, &ResetErased<C>, refill});
  }

  [[nodiscard]] const Member* Find(std::uint32_t tag) const;

 private:
  void Add(std::uint32_t tag, void* address, decltype(Member::read) read,
           decltype(Member::write) write, decltype(Member::reset) reset);

  template <class T>
  static void WriteErased(GenericWriter& w, const void* member) {
    w.Write(*static_cast<const T*>(member));
  }
  template <class T>
  static void ResetErased(void* member) {
    Reset(*static_cast<T*>(member));
  }

  std::optional<std::uint32_t> only_tag_;
  std::vector<Member> members_;
};

}  // namespace shardkeep::detail
