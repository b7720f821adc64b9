// What the engine knows of a persistent class. Generated code fills it in.
#pragma once

#include <shardkeep/persist/id.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>
#include <type_traits>
#include <typeinfo>

namespace shardkeep {

class Entity;
class GenericReader;
class GenericWriter;
class UpgradeContext;

namespace detail {

class FieldBinder;
class LayerBuilder;
struct Dormant;

inline constexpr std::size_t kMaxLayers = 24;

// Every `void*` below points at an object of exactly this class, or at its sub-object of it.
struct TypeInfo {
  std::string_view name;
  std::string_view former_names;  // Separated by spaces.
  std::string_view file;
  int line = 0;
  const TypeInfo* base = nullptr;
  const std::type_info* cpp_type = nullptr;
  std::size_t size = 0;
  std::size_t alignment = 0;
  EntityKind kind = EntityKind::kSection;
  bool is_leaf = false;           // Its root class says that nothing is ever put in it.
  bool says_what_stacks = false;  // This very layer declares a CanStackWith.

  void* (*construct)(void* memory) = nullptr;  // Null if abstract.
  void (*destruct)(void*) = nullptr;
  void* (*to_base)(void*) = nullptr;
  Entity* (*to_entity)(void*) = nullptr;  // Null unless an entity.
  void* (*from_entity)(const Entity*) = nullptr;
  void (*serialize)(const void*, GenericWriter&) = nullptr;  // All layers.

  // This layer alone. Each is null if the layer does not bring in the function behind it.
  void (*deserialize)(void*, GenericReader&) = nullptr;
  void (*describe)(LayerBuilder&) = nullptr;
  void (*bind)(void*, FieldBinder&) = nullptr;
  void (*upgrade)(void*, UpgradeContext&) = nullptr;
  void (*after_load)(const void*) = nullptr;
  void (*after_undo)(const void*) = nullptr;

  // For the check after linking.
  bool is_strict = false;         // It is an error if it cannot be round-tripped.
  std::string_view data_members;  // Those not marked as unsaved: "name line name line".
  std::string_view skipped_base;  // A direct base whose Serialize never runs.
  std::string_view idle_hook;     // A hook that it inherits, and that cannot be run.

  // Set by Registrar before main, and constant from then on.
  std::size_t index = 0;
  std::size_t depth = 0;
  std::array<const TypeInfo*, kMaxLayers> lineage{};  // The root first; `this` at `depth`.
  const TypeInfo* next = nullptr;

  // A dormant object has a TypeInfo of its own: a copy of its nearest known base's, with this set.
  const Dormant* dormant = nullptr;

  [[nodiscard]] bool IsA(const TypeInfo& other) const { return lineage[other.depth] == &other; }
};

struct Registrar {
  explicit Registrar(TypeInfo& type) noexcept;
};

// Throws if the class is not persistent.
const TypeInfo& FindLinkedType(const std::type_info& cpp_type);

// The one friend of every persistent class, and of the classes that the engine's templates open.
struct Access {
  template <class T>
  static constexpr bool kOptedIn =
      requires { requires std::is_same_v<typename T::ShardkeepSelf, T>; };
  template <class T>
  static constexpr bool kConstructible = requires { ::new (static_cast<void*>(nullptr)) T(); };

  template <class T>
  static constexpr bool kIsLeaf = requires { requires T::template kShardkeepIsLeaf<T>; };

  // These share the friendship. They are in detail/lineage.h, which only generated code needs.
  struct Lineage;
  struct AfterLoadHook;
  struct AfterUndoHook;
  struct UpgradeHook;

  template <class T>
  static constexpr const TypeInfo& Type() {
    static_assert(kOptedIn<T>, "this class needs SHARDKEEP_PERSISTENT(Class, \"SavedName\");");
    return T::list_its_file_in_the_target_and_call_shardkeep_generate;
  }

  template <class T>
  static void* Construct(void* memory) {
    return ::new (memory) T();
  }
  template <class T>
  static void Destruct(void* object) {
    static_cast<T*>(object)->T::~T();
  }
  template <class Write>
  static void WithCopy(GenericWriter& w, const Write& write);

  template <class T>
  static void Serialize(const void* object, GenericWriter& w) {
    static_cast<const T*>(object)->T::Serialize(w);
  }
  // All layers whose bodies the compiler can see become one function.
  template <class T>
  [[gnu::flatten]] static void SerializeInlined(const void* object, GenericWriter& w) {
    WithCopy(w, [&](GenericWriter& copy) { Serialize<T>(object, copy); });
  }
  template <class T>
  static void Deserialize(void* object, GenericReader& r) {
    static_cast<T*>(object)->ShardkeepDeserialize(r);
  }
  template <class T>
  static void Describe(LayerBuilder& builder) {
    T::ShardkeepDescribe(builder);
  }
  template <class T>
  static void Bind(void* object, FieldBinder& binder) {
    static_cast<T*>(object)->ShardkeepBind(binder);
  }

  // The private state of a writer, a reader, an entity, a Ref or an Owned.
  template <class T>
  static constexpr auto& State(T& object) {
    return object.state_;
  }
};

template <class T>
concept Persistent = Access::kOptedIn<T>;

}  // namespace detail
}  // namespace shardkeep
