#pragma once

#include <shardkeep/persist/entity.h>

#include <compare>
#include <functional>
#include <type_traits>

namespace shardkeep {

template <class T>
class Editor;

namespace detail {

struct RefState {
  ObjectId id;
  ReferenceTable* table = nullptr;
};

template <class From, class To>
concept UpcastsTo = !std::is_same_v<From, To> && std::is_convertible_v<From*, To*>;

}  // namespace detail

// A link to an entity. It reads as null, for ever and across restarts, once its target is deleted,
// and while the target is not a `T`. Only the ID is saved, ordered and hashed. `T` may be
// incomplete. It is followed on the game thread. Following it inside Serialize throws, and so does
// a transaction that leaves a saved one pointing into another Database.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(std::nullptr_t) {}

  template <detail::UpcastsTo<T> U>
  Ref(const Ref<U>& other) : state_(detail::Access::State(other)) {}

  // The target, or null. The pointer is good until the end of the tick.
  [[nodiscard]] const T* Get() const {
    return state_.table == nullptr ? nullptr : shardkeep::As<T>(state_.table->Resolve(state_.id));
  }

  // These three throw if Get() is null.
  const T* operator->() const {
    const T* const target = Get();
    if (target == nullptr) [[unlikely]]
      detail::ThrowNullRef(state_.id);
    return target;
  }
  const T& operator*() const { return *operator->(); }
  [[nodiscard]] Editor<T> Edit() const { return Editor<T>(**this, state_.table); }

  explicit operator bool() const { return Get() != nullptr; }
  bool operator==(std::nullptr_t) const { return Get() == nullptr; }

  // Whether it holds an ID, even a deleted object's. Follows nothing, so Serialize may ask.
  [[nodiscard]] bool IsSet() const { return state_.id.serial != Serial{}; }
  [[nodiscard]] ObjectId Id() const { return state_.id; }

  // The same link with another type. It reads as null if the target is not a `U`.
  template <class U>
  [[nodiscard]] Ref<U> As() const {
    Ref<U> other;
    detail::Access::State(other) = state_;
    return other;
  }

  // By ID, except that an empty Ref is as nullptr is: equal to any that reads as null. Where no Ref
  // may be followed, as in Serialize, it is by ID alone.
  template <class U>
  bool operator==(const Ref<U>& other) const {
    if (Id() == other.Id()) return true;
    return IsSet() != other.IsSet() && detail::serializing_type == nullptr && !*this && !other;
  }
  template <class U>
  std::strong_ordering operator<=>(const Ref<U>& other) const {
    return Id() <=> other.Id();
  }

 private:
  friend struct detail::Access;
  detail::RefState state_;
};

template <class T>
Ref<T> RefTo(const T& entity) {
  const detail::EntityState& state = detail::Access::State<const Entity>(entity);
  Ref<T> ref;
  detail::Access::State(ref) = {state.id, state.table};
  return ref;
}

// Write access to one entity, and the write barrier: making one lets a snapshot in flight keep the
// old state, lets a transaction undo the change, and marks the entity for the next snapshot. It
// must be gone before the tick ends, as must every mutable pointer or reference taken from it.
template <class T>
class Editor {
 public:
  explicit Editor(const T& entity)
      : Editor(entity, detail::Access::State<const Entity>(entity).table) {}
  Editor(const Editor&) = delete;             // To keep the object, keep a Ref.
  Editor& operator=(const Editor&) = delete;  // To keep the object, keep a Ref.
  ~Editor() {
    if (table_->newest_editor == &live_) [[likely]] {
      table_->newest_editor = live_.older;
    } else {
      table_->ForgetOlderEditor(&live_);
    }
  }

  T* operator->() const { return static_cast<T*>(live_.entity); }
  T& operator*() const { return *operator->(); }

  template <class U>
    requires std::is_convertible_v<T*, U*>
  operator Ref<U>() const {
    return RefTo<U>(**this);
  }

 private:
  friend class Ref<T>;

  // A Ref passes its own table, so that counting the edit need not wait for the entity to be
  // fetched.
  Editor(const T& entity, detail::ReferenceTable* table)
      : live_{const_cast<T*>(&entity), nullptr}, table_(table) {
    if (table_ == nullptr) [[unlikely]]
      detail::ThrowNullRef({});
    if (detail::Access::State<const Entity>(entity).edit_mark != table_->edit_mark)
      table_->FirstChange(const_cast<T&>(entity));
    table_->edited = true;
    live_.older = table_->newest_editor;
// g++ does not see that the destructor takes this pointer back.
#pragma GCC diagnostic push
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#endif
    table_->newest_editor = &live_;
#pragma GCC diagnostic pop
  }

  detail::LiveEditor live_;
  detail::ReferenceTable* table_;
};

// The ID, as "0x40000001:3".
template <class T>
std::string ToString(const Ref<T>& ref) {
  return ToString(ref.Id());
}

// As RefTo(entity).Edit(). A const member function changes its own object with Edit(*this).
template <class T>
[[nodiscard]] Editor<T> Edit(const T& entity) {
  return Editor<T>(entity);
}

}  // namespace shardkeep

template <class T>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): a specialization for our own type.
struct std::hash<shardkeep::Ref<T>> {
  std::size_t operator()(const shardkeep::Ref<T>& ref) const noexcept {
    return std::size_t{ref.Id().generation} << 32U | shardkeep::ToNumber(ref.Id().serial);
  }
};

// A key must stay the same key when its target is deleted.
template <class T>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): a specialization for our own type.
struct std::equal_to<shardkeep::Ref<T>> {
  bool operator()(const shardkeep::Ref<T>& a, const shardkeep::Ref<T>& b) const noexcept {
    return a.Id() == b.Id();
  }
};
