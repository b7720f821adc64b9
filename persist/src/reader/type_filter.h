#pragma once

#include <set>

#include "record/layout.h"

namespace shardkeep::detail {

// What --type asks for: a type with its subclasses, or the .NET class of an imported object, which
// needs no namespace. An empty name takes everything. It points into `layouts`.
class TypeFilter {
 public:
  using Names = std::set<std::string, std::less<>>;

  TypeFilter(const Layouts& layouts, std::string name);

  [[nodiscard]] bool TakesLayout(std::uint32_t number) const { return takes_layout_[number]; }
  [[nodiscard]] bool TakesClass(std::string_view name) const;

  // For when no object has passed. Throws UsageError, with the nearest spelling, unless a layout
  // has the type. `classes` are those of the imported objects.
  void RequireKnown(Names classes) const;

 private:
  const Layouts& layouts_;
  std::string name_;
  std::vector<bool> takes_layout_;
};

}  // namespace shardkeep::detail
