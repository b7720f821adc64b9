// What an Index holds. The engine, which does not know the type of its keys, sees a KeyIndex.
#pragma once

#include <shardkeep/persist/detail/prop_as.h>
#include <shardkeep/persist/error.h>
#include <shardkeep/persist/ref.h>

#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace shardkeep::detail {

template <class Key>
inline constexpr bool kOwnsItsValue =
    !std::is_pointer_v<Key> && !std::is_reference_v<Key> && !std::is_same_v<Key, std::string_view>;
template <class... Parts>
inline constexpr bool kOwnsItsValue<std::tuple<Parts...>> = (kOwnsItsValue<Parts> && ...);
template <class First, class Second>
inline constexpr bool kOwnsItsValue<std::pair<First, Second>> =
    kOwnsItsValue<std::tuple<First, Second>>;

class KeyIndex {
 public:
  // An object that has taken a key, and another that has it too.
  struct Clash {
    ObjectId taker;
    ObjectId holder;
  };

  virtual ~KeyIndex() = default;

  // Files what has that serial now, which is null if it is nothing of `type`. If the game's
  // function throws, or gives a NaN, the object is left out and this throws.
  virtual void Refile(Serial serial, const Entity* entity) = 0;

  // These are about the keys that objects have taken since ForgetChanges.
  [[nodiscard]] virtual std::optional<Clash> FindClash() const = 0;
  virtual void ForgetChanges() = 0;

  // Those that have the key of an object with a lower ID.
  [[nodiscard]] virtual std::vector<Ref<Entity>> Duplicates() const = 0;

  // As Index's queries, for scripts. The first throws if a Prop is no key.
  enum class End : bool { kLowest, kHighest };
  [[nodiscard]] virtual std::vector<Ref<Entity>> Between(const Prop& low, const Prop& high,
                                                         std::size_t limit) const = 0;
  [[nodiscard]] virtual std::vector<Ref<Entity>> From(End end, std::size_t limit) const = 0;

  virtual void Clear() = 0;

  const TypeInfo* type = nullptr;
  std::string name;
  bool is_unique = false;
  Database* world = nullptr;  // Null once that is destroyed.

  // Objects whose keys have failed outside any transaction, and why. No query is answered
  // meanwhile.
  std::map<Serial, std::string> failures;
};

void AddIndex(Database& world, std::shared_ptr<KeyIndex> index);

// Before a query. Throws if `index` is null, has outlived its world, or lacks an object.
void BringUpToDate(const KeyIndex* index);

// Both of its tables are trees, which grow without a pause to rehash.
template <class Key>
class KeyedObjects final : public KeyIndex {
 public:
  struct Entry {
    Key key;
    Ref<Entity> object;
  };
  struct Order {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    bool operator()(const Entry& a, const Entry& b) const {
      if (a.key < b.key) return true;
      return !(b.key < a.key) && a.object.Id() < b.object.Id();
    }
    bool operator()(const Entry& entry, const Key& key) const { return entry.key < key; }
    bool operator()(const Key& key, const Entry& entry) const { return key < entry.key; }
  };
  using Entries = std::set<Entry, Order>;
  using KeyOf = std::function<std::optional<Key>(const Entity&)>;

  explicit KeyedObjects(KeyOf key_of) : key_of_(std::move(key_of)) {}

  [[nodiscard]] const Entries& InOrder() const { return entries_; }

  template <class T>
  [[nodiscard]] std::vector<Ref<T>> InRange(const Key& low, const Key& high,
                                            std::size_t limit) const {
    if (!(low <= high)) return {};
    return First<T>(entries_.lower_bound(low), entries_.upper_bound(high), limit);
  }

  template <class T>
  [[nodiscard]] std::vector<Ref<T>> AtEnd(End end, std::size_t limit) const {
    return end == End::kLowest ? First<T>(entries_.begin(), entries_.end(), limit)
                               : First<T>(entries_.rbegin(), entries_.rend(), limit);
  }

  [[nodiscard]] std::vector<Ref<Entity>> Between(
      [[maybe_unused]] const Prop& low, [[maybe_unused]] const Prop& high,
      [[maybe_unused]] std::size_t limit) const override {
    if constexpr (IsMadeOfProp<Key>) {
      return InRange<Entity>(PropAs<Key>::From(low), PropAs<Key>::From(high), limit);
    } else {
      throw Error("the keys of the index " + name + " are of a type that only C++ can give");
    }
  }

  [[nodiscard]] std::vector<Ref<Entity>> From(End end, std::size_t limit) const override {
    return AtEnd<Entity>(end, limit);
  }

  void Refile(Serial serial, const Entity* entity) override {
    std::optional<Entry> entry;
    try {
      if (entity != nullptr) entry = EntryOf(*entity);
    } catch (...) {
      Put(serial, std::nullopt);
      throw;
    }
    Put(serial, std::move(entry));
  }

  [[nodiscard]] std::optional<Clash> FindClash() const override {
    for (const auto& [serial, before] : before_changes_) {
      const Entry* const now = EntryAt(serial);
      if (now == nullptr || IsSame(now, before)) continue;
      auto other = entries_.lower_bound(now->key);
      if (&*other == now) ++other;
      if (other != entries_.end() && IsSameKey(other->key, now->key))
        return Clash{now->object.Id(), other->object.Id()};
    }
    return std::nullopt;
  }

  void ForgetChanges() override { before_changes_.clear(); }

  [[nodiscard]] std::vector<Ref<Entity>> Duplicates() const override {
    std::vector<Ref<Entity>> duplicates;
    const Key* previous = nullptr;
    for (const Entry& entry : entries_) {
      if (previous != nullptr && IsSameKey(*previous, entry.key))
        duplicates.push_back(entry.object);
      previous = &entry.key;
    }
    return duplicates;
  }

  void Clear() override {
    by_serial_.clear();
    entries_.clear();
    before_changes_.clear();
  }

 private:
  template <class T, class Iterator>
  static std::vector<Ref<T>> First(Iterator next, const Iterator& end, std::size_t limit) {
    std::vector<Ref<T>> objects;
    for (; next != end && objects.size() < limit; ++next)
      objects.push_back(next->object.template As<T>());
    return objects;
  }

  [[nodiscard]] std::optional<Entry> EntryOf(const Entity& entity) const {
    std::optional<Key> key = key_of_(entity);
    if (!key) return std::nullopt;
    if (!std::equal_to<>()(*key, *key)) throw Error("it is a NaN, which has no place in an order");
    return Entry{std::move(*key), RefTo(entity)};
  }

  [[nodiscard]] const Entry* EntryAt(Serial serial) const {
    const auto found = by_serial_.find(serial);
    return found == by_serial_.end() ? nullptr : &*found->second;
  }

  // Not ==, by which a Ref whose target is gone equals an empty one.
  static bool IsSameKey(const Key& a, const Key& b) { return !(a < b) && !(b < a); }

  static bool IsSame(const Entry* a, const std::optional<Entry>& b) {
    if (a == nullptr || !b) return a == nullptr && !b;
    return a->object == b->object && IsSameKey(a->key, b->key);
  }

  void Put(Serial serial, std::optional<Entry> entry) {
    if (IsSame(EntryAt(serial), entry)) return;
    std::optional<Entry> before;
    if (const auto place = by_serial_.extract(serial))
      before = std::move(entries_.extract(place.mapped()).value());
    if (is_unique) before_changes_.try_emplace(serial, std::move(before));
    if (entry) by_serial_.emplace(serial, entries_.insert(std::move(*entry)).first);
  }

  KeyOf key_of_;
  Entries entries_;
  std::map<Serial, typename Entries::const_iterator> by_serial_;
  std::map<Serial, std::optional<Entry>> before_changes_;
};

}  // namespace shardkeep::detail
