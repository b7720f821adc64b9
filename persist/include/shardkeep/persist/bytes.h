#pragma once

#include <shardkeep/persist/detail/container_codec.h>
#include <shardkeep/persist/upgrade.h>

#include <span>
#include <vector>

namespace shardkeep {

class Registry;

struct FromBytesOptions {
  // References are attached to it, if it is the world that they led into. Otherwise they are null.
  Database* world = nullptr;
  const Services* services = nullptr;  // For Upgrade hooks.
  const Registry* registry = nullptr;  // The world's, or else Registry::Linked(), if null.
};

namespace detail {

std::vector<std::byte> ObjectToBytes(const TypeInfo& type, const void* object);
std::vector<std::byte> ValueToBytes(const TypeShape& shape, const void* value,
                                    void (*write)(GenericWriter&, const void*));
void ObjectFromBytes(ByteSpan bytes, const FromBytesOptions& options, const TypeInfo& type,
                     void* object);
void ValueFromBytes(ByteSpan bytes, const FromBytesOptions& options, const ValueReader& reader,
                    void* value);

}  // namespace detail

// A self-contained, checksummed copy of `value`, with its schema. `T` is a persistent class, or
// anything else that w.Write takes. Equal values give equal bytes.
template <class T>
std::vector<std::byte> ToBytes(const T& value) {
  if constexpr (detail::Persistent<T> && std::is_polymorphic_v<T>) {
    const detail::TypeInfo* type = nullptr;
    if constexpr (std::is_base_of_v<Entity, T>)
      type = detail::Access::State<const Entity>(value).type;
    return detail::ObjectToBytes(type != nullptr ? *type : detail::FindLinkedType(typeid(value)),
                                 dynamic_cast<const void*>(&value));
  } else if constexpr (detail::Persistent<T>) {
    return detail::ObjectToBytes(detail::Access::Type<T>(), &value);
  } else {
    return detail::ValueToBytes(detail::ShapeOf<T>(), &value, [](GenericWriter& w, const void* v) {
      w.Write(*static_cast<const T*>(v));
    });
  }
}

// Reads what ToBytes made, upgrading it as a save is upgraded. Throws DamageError or SchemaError.
template <class T>
T FromBytes(std::span<const std::byte> bytes, const FromBytesOptions& options = {}) {
  static_assert(std::is_move_constructible_v<T>,
                "FromBytes returns a T, so it needs T(T&&) = default;");
  T value{};
  if constexpr (detail::Persistent<T>) {
    detail::ObjectFromBytes(bytes, options, detail::Access::Type<T>(), &value);
  } else {
    detail::ValueFromBytes(bytes, options, detail::kValueReader<T>, &value);
  }
  return value;
}

template <class T>
T FromBytes(std::span<const std::byte> bytes, Database& world) {
  FromBytesOptions options;
  options.world = &world;
  return FromBytes<T>(bytes, options);
}

// What ToBytes made, as JSON, from its own schema. Secret fields are hidden.
std::string ToJson(std::span<const std::byte> bytes);

}  // namespace shardkeep
