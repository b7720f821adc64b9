#pragma once

#include <shardkeep/persist/detail/type_info.h>

#include <memory>
#include <utility>

namespace shardkeep {
namespace detail {

// Owns an object of any persistent class, with the TypeInfo of its real class.
class AnyObject {
 public:
  AnyObject() = default;

  // Allocates room for a `type`, which the caller constructs and hands to Adopt.
  explicit AnyObject(const TypeInfo& type);
  void Adopt(void* object) { object_ = object; }

  AnyObject(AnyObject&& other) noexcept { Swap(other); }
  AnyObject& operator=(AnyObject&& other) noexcept {
    AnyObject(std::move(other)).Swap(*this);
    return *this;
  }
  ~AnyObject();

  [[nodiscard]] const TypeInfo* Type() const { return type_; }
  [[nodiscard]] void* Memory() const { return memory_; }
  [[nodiscard]] void* Object() const { return object_; }

  // Its sub-object of the class `base`, or null if it has none.
  [[nodiscard]] void* As(const TypeInfo& base) const;

  // Takes ownership of `type`, which carries the layers that this build cannot read.
  void MakeDormant(const TypeInfo* type) { type_ = type; }

 private:
  void Swap(AnyObject& other) noexcept {
    std::swap(type_, other.type_);
    std::swap(memory_, other.memory_);
    std::swap(object_, other.object_);
  }

  const TypeInfo* type_ = nullptr;
  void* memory_ = nullptr;
  void* object_ = nullptr;
};

std::string_view SavedNameOf(const TypeInfo* type);

}  // namespace detail

// A polymorphic sub-object, saved inside its owner's record and loaded as its real class. `T` and
// the real class are persistent and not entities. It propagates const, so changing the sub-object
// needs the owner's Edit().
template <class T>
class Owned {
 public:
  Owned() = default;
  Owned(std::nullptr_t) {}

  template <class U>
    requires(!std::is_same_v<U, T> && std::is_convertible_v<U*, T*>)
  Owned(Owned<U>&& other) : state_(std::move(detail::Access::State(other))) {}

  // Null if empty, and if dormant with no base in this build that can stand in.
  [[nodiscard]] const T* Get() const { return Find<T>(); }
  [[nodiscard]] T* Get() { return Find<T>(); }

  // Null unless the value is a `U`.
  template <class U>
  [[nodiscard]] const U* As() const {
    return Find<U>();
  }
  template <class U>
  [[nodiscard]] U* As() {
    return Find<U>();
  }

  const T* operator->() const { return Get(); }
  T* operator->() { return Get(); }
  const T& operator*() const { return *Get(); }
  T& operator*() { return *Get(); }
  explicit operator bool() const { return Get() != nullptr; }

  // Whether it keeps a value of a class that this build lacks. Assigning to it drops that value.
  [[nodiscard]] bool IsDormant() const {
    return state_.Type() != nullptr && state_.Type()->dormant != nullptr;
  }

  // The saved name of the real class; empty if there is no value.
  [[nodiscard]] std::string_view TypeName() const { return detail::SavedNameOf(state_.Type()); }

 private:
  friend struct detail::Access;

  template <class U>
  [[nodiscard]] U* Find() const {
    return static_cast<U*>(state_.As(detail::Access::Type<U>()));
  }

  detail::AnyObject state_;
};

template <class T, class... Args>
Owned<T> MakeOwned(Args&&... args) {
  static_assert(!std::is_base_of_v<Entity, T>, "an entity cannot be Owned: hold a Ref to it");
  static_assert(detail::Access::kConstructible<T>, "a saved class needs a default constructor");
  Owned<T> owned;
  detail::AnyObject& value = detail::Access::State(owned);
  value = detail::AnyObject(detail::Access::Type<T>());
  value.Adopt(::new (value.Memory()) T(std::forward<Args>(args)...));
  return owned;
}

}  // namespace shardkeep
