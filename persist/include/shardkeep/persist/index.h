// Finding objects by a key. See docs/game-state.md.
#pragma once

#include <shardkeep/persist/database.h>
#include <shardkeep/persist/detail/keyed_objects.h>

namespace shardkeep {

struct IndexOptions {
  std::string name;  // For errors and scripts: "character name".

  // A transaction that leaves an object with a key that another has is undone. Duplicates that come
  // from a save, or from changes outside any transaction, are kept: see Duplicates().
  bool unique = false;
};

// A world's objects of the class `T` and its subclasses, in order of key and then of ID. It is not
// saved. It follows every load, edit, deletion and undo, and a query sees the changes of the open
// transaction too. A query takes logarithmic time, plus that of its result.
//
// This is a handle, which may be copied. The index itself lasts as long as its world.
template <class T, std::totally_ordered Key>
class Index {
  static_assert(std::is_base_of_v<Entity, T>, "only entities can be indexed");
  static_assert(detail::kOwnsItsValue<Key>,
                "a key must not point into its object: use std::string for text");

 public:
  static constexpr std::size_t kAll = SIZE_MAX;

  Index() = default;  // Its queries throw until another is assigned to it.

  // `key_of(const T&)` returns a key, or a std::optional that is empty to leave the object out. It
  // may read only that object. Declare an index once, at start-up, before or after the load; that
  // takes time in proportion to the number of `T`s, and throws if the key of any does.
  template <class KeyOf>
  Index(Database& world, IndexOptions options, KeyOf key_of)
      : objects_(std::make_shared<Objects>([key_of](const Entity& entity) {
          return std::optional<Key>(key_of(static_cast<const T&>(entity)));
        })) {
    objects_->type = &detail::Access::Type<T>();
    objects_->name = std::move(options.name);
    objects_->is_unique = options.unique;
    detail::AddIndex(world, objects_);
  }

  // Null if none has that key. Of several, the one with the lowest ID.
  [[nodiscard]] Ref<T> Find(const Key& key) const {
    const std::vector<Ref<T>> found = Between(key, key, 1);
    return found.empty() ? nullptr : found.front();
  }

  // Those from `low` to `high`, both included, the lowest first.
  [[nodiscard]] std::vector<Ref<T>> Between(const Key& low, const Key& high,
                                            std::size_t limit = kAll) const {
    return Current().template InRange<T>(low, high, limit);
  }

  [[nodiscard]] std::vector<Ref<T>> Lowest(std::size_t limit = kAll) const {
    return Current().template AtEnd<T>(Objects::End::kLowest, limit);
  }
  [[nodiscard]] std::vector<Ref<T>> Highest(std::size_t limit = kAll) const {
    return Current().template AtEnd<T>(Objects::End::kHighest, limit);
  }

  [[nodiscard]] std::size_t Size() const { return Current().InOrder().size(); }

  // Those that Find does not give for their own key. It looks at the whole index.
  [[nodiscard]] std::vector<Ref<T>> Duplicates() const {
    detail::BringUpToDate(objects_.get());
    std::vector<Ref<T>> duplicates;
    for (const Ref<Entity>& object : objects_->Duplicates()) duplicates.push_back(object.As<T>());
    return duplicates;
  }

 private:
  using Objects = detail::KeyedObjects<Key>;

  [[nodiscard]] const Objects& Current() const {
    detail::BringUpToDate(objects_.get());
    return *objects_;
  }

  std::shared_ptr<Objects> objects_;
};

}  // namespace shardkeep
