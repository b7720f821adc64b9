#pragma once

#include <shardkeep/persist/detail/type_codec.h>

#include <memory>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

namespace shardkeep {

// Objects that the host lends to Upgrade hooks, by type. Hooks run on several threads at once, so
// each must be safe to read concurrently, and must outlive the load.
class Services {
 public:
  template <class T>
  void Provide(const T& service) {
    services_.emplace_back(&typeid(T), &service);
  }
  template <class T>
  void Provide(const T&&) = delete;

  // Throws if none was provided.
  template <class T>
  [[nodiscard]] const T& Get() const {
    return *static_cast<const T*>(Find(typeid(T)));
  }

 private:
  [[nodiscard]] const void* Find(const std::type_info& type) const;

  std::vector<std::pair<const std::type_info*, const void*>> services_;
};

namespace detail {

// A typed read, with its type erased.
struct ValueReader {
  TypeShape (*shape)();
  void (*read)(GenericReader&, void* value);
};

template <class T>
inline constexpr ValueReader kValueReader{
    &TypeCodec<T>::Shape, [](GenericReader& r, void* value) { r.Read(*static_cast<T*>(value)); }};

// How many values of that field the save held. Throws if the layer declares no such field.
std::size_t CountRetired(const RetiredValues& values, std::string_view name);
void ReadRetired(const RetiredValues& values, std::string_view name, std::size_t index,
                 const ValueReader& reader, void* value);

}  // namespace detail

// What `void Upgrade(UpgradeContext& old)` is given. That hook runs just after its own layer has
// been read, if the layer was saved at an older version or with a retired base. It may run on any
// thread, before the other objects exist, so following a Ref there throws.
class UpgradeContext {
 public:
  UpgradeContext(int version, const detail::RetiredValues& retired, const Services& services)
      : version_(version), retired_(retired), services_(services) {}

  // The version at which this layer was saved.
  [[nodiscard]] int Version() const { return version_; }

  // The value of a retired field, or `T{}` if this save skipped or lacks it. Throws if Serialize
  // retires no such field, or one of another type.
  template <class T>
  [[nodiscard]] T Retired(std::string_view saved_name) const {
    T value{};
    if (detail::CountRetired(retired_, saved_name) > 0) {
      detail::ReadRetired(retired_, saved_name, 0, detail::kValueReader<T>, &value);
    }
    return value;
  }

  // Every value, in order, of a retired field that stood inside a loop.
  template <class T>
  [[nodiscard]] std::vector<T> RetiredEach(std::string_view saved_name) const {
    std::vector<T> values;
    const std::size_t count = detail::CountRetired(retired_, saved_name);
    for (std::size_t i = 0; i < count; ++i) {
      T value{};
      detail::ReadRetired(retired_, saved_name, i, detail::kValueReader<T>, &value);
      values.push_back(std::move(value));
    }
    return values;
  }

  template <class T>
  [[nodiscard]] const T& Service() const {
    return services_.Get<T>();
  }

 private:
  int version_;
  const detail::RetiredValues& retired_;
  const Services& services_;
};

}  // namespace shardkeep
