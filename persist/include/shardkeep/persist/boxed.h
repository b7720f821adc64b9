#pragma once

#include <memory>
#include <optional>
#include <utility>

namespace shardkeep {

// An optional that costs one pointer while empty, for members that few objects have. It is saved
// exactly as std::optional<T> is, and propagates const.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  Boxed(std::nullopt_t /*empty*/) {}
  Boxed(T value) : value_(std::make_unique<T>(std::move(value))) {}

  // NOLINTBEGIN(readability-identifier-naming): spelled as std::optional spells them.
  using value_type = T;
  [[nodiscard]] bool has_value() const { return value_ != nullptr; }
  void reset() { value_.reset(); }
  T& emplace() { return *(value_ = std::make_unique<T>()); }
  // NOLINTEND(readability-identifier-naming)

  explicit operator bool() const { return has_value(); }
  const T& operator*() const { return *value_; }
  T& operator*() { return *value_; }
  const T* operator->() const { return value_.get(); }
  T* operator->() { return value_.get(); }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace shardkeep
