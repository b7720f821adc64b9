#pragma once

#include <shardkeep/persist/detail/reference_table.h>
#include <shardkeep/persist/id.h>
#include <shardkeep/persist/persistent.h>

#include <string_view>

namespace shardkeep {
namespace detail {

struct EntityState {
  ReferenceTable* table = nullptr;
  ObjectId id;

  // Edit() reads these two, so they lie together.
  const TypeInfo* type = nullptr;
  std::uint32_t edit_mark = 0;  // When it was last changed: see engine/edit_mark.h.
};

}  // namespace detail

// An object with an identity, saved as one record. A Database creates and owns it.
//
// A constructor may run on any thread, before the object has an ID or a database, and must touch
// only its own object.
class Entity {
 public:
  // Which range of serials a class and its subclasses draw from. A root class may hide this.
  static constexpr EntityKind kKind = EntityKind::kSection;

  Entity() = default;
  Entity(Entity&& /*other*/) noexcept {}  // For FromBytes. An identity never moves.
  Entity(const Entity&) = delete;
  Entity& operator=(const Entity&) = delete;
  Entity& operator=(Entity&&) = delete;
  virtual ~Entity() = default;

  // May run on the snapshot thread, so it must read only this object's own saved members.
  virtual void Serialize(GenericWriter& /*w*/) const {}

  [[nodiscard]] ObjectId Id() const { return state_.id; }

  // The saved name of its real class; for a dormant object, of the class that this build lacks.
  [[nodiscard]] std::string_view TypeName() const;

  // Whether it stands in for a class that this build lacks. Its hooks and timers do not run.
  [[nodiscard]] bool IsDormant() const {
    return state_.type != nullptr && state_.type->dormant != nullptr;
  }

  // Whether it came from Database::CreateUnsaved, and has not been kept since. Not for Serialize.
  [[nodiscard]] bool IsUnsaved() const;

  // Throws if it belongs to none.
  [[nodiscard]] Database& GetDatabase() const;

 private:
  friend struct detail::Access;
  [[no_unique_address]] detail::EntityState state_;  // Lets subclasses use its tail padding.
};

// `entity` as a `T`, or null if it is not one. Takes constant time.
template <class T>
const T* As(const Entity* entity) {
  if constexpr (!std::is_same_v<T, Entity>) {
    const detail::TypeInfo* type =
        entity == nullptr ? nullptr : detail::Access::State(*entity).type;
    if (type == nullptr || !type->IsA(detail::Access::Type<T>())) return nullptr;
  }
  return static_cast<const T*>(entity);
}

}  // namespace shardkeep
