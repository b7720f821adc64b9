// What the compiler can tell of a persistent class: its bases, whose Serialize it runs, and its
// hooks. It sees through the macros, aliases and overloads that the generator cannot.
#pragma once

#include <shardkeep/persist/ref.h>

namespace shardkeep::detail {

// With the overloads that SHARDKEEP_PERSISTENT declares, this one makes BaseOf void for a root.
void* ShardkeepBaseOf(const void*, const void*);

// Never called. Deduction picks from a set of overloads the one with these parameters, and gives
// the class that declares it. It fails if the set has a template.
template <class... Parameters>
struct Taking {
  template <class Result, class Class>
  static Class* DeclarerOf(Result (Class::*)(Parameters...));
  template <class Result, class Class>
  static Class* DeclarerOf(Result (Class::*)(Parameters...) const);
  template <class Result, class Class>
  static Class* DeclarerOf(Result (Class::*)(Parameters...) const&);
};

struct Access::Lineage {
  template <class T>
  static constexpr bool kHasOneBaseAtMost = requires(T* self) { ShardkeepBaseOf(self, self); };

  template <class T>
  static auto* FindBase() {
    if constexpr (kHasOneBaseAtMost<T>) {
      return decltype(ShardkeepBaseOf(std::declval<T*>(), std::declval<T*>())){};
    } else {
      return static_cast<void*>(nullptr);
    }
  }

  // The nearest persistent base, or void.
  template <class T>
  using BaseOf = std::remove_pointer_t<decltype(FindBase<T>())>;

  // The same, but Entity for a root class of entities.
  template <class T>
  using SerializingBaseOf =
      std::conditional_t<std::is_void_v<BaseOf<T>> && std::is_base_of_v<Entity, T> &&
                             !std::is_same_v<T, Entity>,
                         Entity, BaseOf<T>>;

  template <class T>
  static void* ToBase(void* object) {
    return static_cast<BaseOf<T>*>(static_cast<T*>(object));
  }

  // Never called.
  template <class Class, class Other>
  static Class* DeclarerOfTest(bool (Class::*)(Other) const);

  template <class T>
  static constexpr bool kSaysWhatStacks =
      requires { requires std::is_same_v<decltype(DeclarerOfTest(&T::CanStackWith)), T*>; };

  // Never called. A pointer to a member converts only towards derived classes.
  template <class Class>
  static void TakeSerializeOf(void (Class::*)(GenericWriter&) const);

  template <class T>
  static auto* FindSerializer() {
    using Writing = Taking<GenericWriter&>;
    if constexpr (std::is_void_v<T>) {
      return static_cast<void*>(nullptr);
    } else if constexpr (requires { Writing::DeclarerOf(&T::Serialize); }) {
      return decltype(Writing::DeclarerOf(&T::Serialize)){};
    } else if constexpr (
        // Beside a template. Braces keep the template out of the call.
        requires(const T& self, GenericWriter& w) { self.T::Serialize({w}); } &&
        !requires { TakeSerializeOf<SerializingBaseOf<T>>(&T::Serialize); }) {
      return static_cast<T*>(nullptr);
    } else {  // It has none, or hides its base's behind another function of that name.
      return FindSerializer<SerializingBaseOf<T>>();
    }
  }

  // The class that declares the Serialize(GenericWriter&) which saves a `T`, or void.
  template <class T>
  using SerializerOf = std::remove_pointer_t<decltype(FindSerializer<T>())>;
};

template <class T>
using BaseOf = Access::Lineage::BaseOf<T>;
template <class T>
using SerializerOf = Access::Lineage::SerializerOf<T>;
template <class T>
using BaseSerializerOf = SerializerOf<Access::Lineage::SerializingBaseOf<T>>;

template <class T>
inline constexpr bool kHasOneBaseAtMost = Access::Lineage::kHasOneBaseAtMost<T>;

template <class T>
inline constexpr bool kIsPlainlyAnEntity =
    requires(const Entity* entity) { static_cast<const T*>(entity); };

// If this is false, it is the one error that the class gets.
template <class T>
inline constexpr bool kHasSoundBases =
    kHasOneBaseAtMost<T> && (!std::is_base_of_v<Entity, T> || kIsPlainlyAnEntity<T>);

// Entity's own Serialize writes nothing.
template <class Serializer>
inline constexpr bool kWrites = !std::is_void_v<Serializer> && !std::is_same_v<Serializer, Entity>;

template <class T>
inline constexpr bool kNeedsBaseCall = kHasSoundBases<T> && kWrites<BaseSerializerOf<T>>;

template <class T, class Called>
inline constexpr bool kIsRightBaseCall =
    !kHasSoundBases<T> || std::is_same_v<BaseSerializerOf<T>, SerializerOf<Called>>;

// For a class in which the generator saw no Serialize.
template <class T>
inline constexpr bool kDeclaresSerialize = std::is_same_v<SerializerOf<T>, T>;
template <class T>
inline constexpr bool kInheritsKnownSerialize = kDeclaresSerialize<T> || kIsRightBaseCall<T, T>;

template <class Class>
constexpr bool IsInterface() {
  return std::is_abstract_v<Class> && sizeof(Class) == sizeof(void*);
}

// Whether `Base`, a direct base of `T`, has a Serialize that saving a `T` does not run.
template <class T, class Base>
constexpr bool SkipsSerializeOf() {
  using Serializer = SerializerOf<Base>;
  if constexpr (kWrites<Serializer> && !std::is_same_v<Serializer, BaseSerializerOf<T>>) {
    return !IsInterface<Serializer>();
  } else {
    return false;
  }
}

// --- Hooks ---
//
// For each, FindDeclarer<T> points at the class that declares the hook which a `T` sees, or is a
// void*. Run<Owner> calls that of `Owner`, and never an override, which is another layer's.
// kHasTheName sees even a private member, since that makes its name ambiguous beside a namesake.

struct Access::AfterLoadHook {
  struct Namesake {
    void AfterLoad();
  };
  template <class Base>
  struct BesideNamesake : Base, Namesake {};
  template <class Base>
  static constexpr bool kHasTheName = !requires { &BesideNamesake<Base>::AfterLoad; };

  template <class T>
  static auto* FindDeclarer() {
    if constexpr (requires { Taking<>::DeclarerOf(&T::AfterLoad); }) {
      return decltype(Taking<>::DeclarerOf(&T::AfterLoad)){};
    } else {
      return static_cast<void*>(nullptr);
    }
  }
  template <class Owner, class T>
  static void Run(const T& entity) {
    if constexpr (requires { static_cast<const Owner&>(entity).Owner::AfterLoad(); }) {
      static_cast<void>(static_cast<const Owner&>(entity).Owner::AfterLoad());
    } else {
      static_cast<void>(static_cast<Owner&>(*Edit(entity)).Owner::AfterLoad());
    }
  }
};

struct Access::AfterUndoHook {
  struct Namesake {
    void AfterUndo();
  };
  template <class Base>
  struct BesideNamesake : Base, Namesake {};
  template <class Base>
  static constexpr bool kHasTheName = !requires { &BesideNamesake<Base>::AfterUndo; };

  template <class T>
  static auto* FindDeclarer() {
    if constexpr (requires { Taking<>::DeclarerOf(&T::AfterUndo); }) {
      return decltype(Taking<>::DeclarerOf(&T::AfterUndo)){};
    } else {
      return static_cast<void*>(nullptr);
    }
  }
  template <class Owner, class T>
  static void Run(const T& entity) {
    if constexpr (requires { static_cast<const Owner&>(entity).Owner::AfterUndo(); }) {
      static_cast<void>(static_cast<const Owner&>(entity).Owner::AfterUndo());
    } else {
      static_cast<void>(static_cast<Owner&>(*Edit(entity)).Owner::AfterUndo());
    }
  }
};

struct Access::UpgradeHook {
  struct Namesake {
    void Upgrade();
  };
  template <class Base>
  struct BesideNamesake : Base, Namesake {};

  // One public function of that name, such as Upgrade(int levels), is the game's own.
  template <class Base>
  static constexpr bool kHasTheName =
      !requires { &BesideNamesake<Base>::Upgrade; } && !requires { &Base::Upgrade; };

  template <class T>
  static auto* FindDeclarer() {
    if constexpr (requires { Taking<UpgradeContext&>::DeclarerOf(&T::Upgrade); }) {
      return decltype(Taking<UpgradeContext&>::DeclarerOf(&T::Upgrade)){};
    } else if constexpr (requires { Taking<const UpgradeContext&>::DeclarerOf(&T::Upgrade); }) {
      return decltype(Taking<const UpgradeContext&>::DeclarerOf(&T::Upgrade)){};
    } else if constexpr (requires { Taking<UpgradeContext>::DeclarerOf(&T::Upgrade); }) {
      return decltype(Taking<UpgradeContext>::DeclarerOf(&T::Upgrade)){};
    } else {
      return static_cast<void*>(nullptr);
    }
  }
  template <class Owner, class T>
  static void Run(T& object, UpgradeContext& old) {
    static_cast<void>(static_cast<Owner&>(object).Owner::Upgrade(old));
  }
};

template <class Hook, class T>
using DeclarerOf = std::remove_pointer_t<decltype(Hook::template FindDeclarer<T>())>;

// Whether the hook that `T` sees comes from an abstract base that is not persistent. It may then be
// pure, which C++ gives no way to ask, and a call of it would not link.
template <class Hook, class T>
constexpr bool MayBePure() {
  using Declarer = DeclarerOf<Hook, T>;
  return std::is_abstract_v<T> && std::is_abstract_v<Declarer> && !Persistent<Declarer>;
}

// Whether `Owner`, which is `T` or a direct base of it, has a hook that no layer below `T` runs.
template <class Hook, class T, class Owner>
constexpr bool BringsHook() {
  using Declarer = DeclarerOf<Hook, Owner>;
  if constexpr (std::is_void_v<Declarer> || std::is_base_of_v<Declarer, BaseOf<T>>) {
    return false;
  } else {
    return !(std::is_abstract_v<T> && MayBePure<Hook, Owner>());
  }
}

// Whether `Base` adds a function of the hook's name that is private, or has other parameters.
template <class Hook, class Base>
constexpr bool HasUnusableHook() {
  if constexpr (Persistent<Base> || !std::is_void_v<DeclarerOf<Hook, Base>>) {
    return false;
  } else if constexpr (std::is_void_v<BaseOf<Base>>) {
    return Hook::template kHasTheName<Base>;
  } else {
    return Hook::template kHasTheName<Base> && !Hook::template kHasTheName<BaseOf<Base>>;
  }
}

// The hook of the layer `T`. A hook of its own stands for those of its bases that are not
// persistent. If it has none, because they are ambiguous or hidden, each of theirs runs in turn.
template <class Hook, class T, bool SeenByGenerator, class... Bases>
struct LayerHookOf {
  static constexpr bool kIsOwn = SeenByGenerator || BringsHook<Hook, T, T>();
  static constexpr bool kExists = kIsOwn || (BringsHook<Hook, T, Bases>() || ...);

  // A concrete class that still sees a hook which may have been pure shows that it was not.
  static constexpr bool kWasPassedOver =
      !kExists && !std::is_abstract_v<T> && MayBePure<Hook, BaseOf<T>>() &&
      std::is_same_v<DeclarerOf<Hook, T>, DeclarerOf<Hook, BaseOf<T>>>;

  // Whether it inherits a hook that never runs.
  static constexpr bool IsIdle() {
    return kWasPassedOver || (!kIsOwn && (HasUnusableHook<Hook, Bases>() || ...));
  }

  template <class Object, class... Arguments>
  static void Run(Object* object, Arguments&... arguments) {
    auto& self = *static_cast<std::conditional_t<std::is_const_v<Object>, const T, T>*>(object);
    if constexpr (kIsOwn) {
      Hook::template Run<T>(self, arguments...);
    } else {
      (RunThatOf<Bases>(self, arguments...), ...);
    }
  }

 private:
  template <class Base, class Self, class... Arguments>
  static void RunThatOf(Self& self, Arguments&... arguments) {
    if constexpr (BringsHook<Hook, T, Base>()) Hook::template Run<Base>(self, arguments...);
  }
};

}  // namespace shardkeep::detail
