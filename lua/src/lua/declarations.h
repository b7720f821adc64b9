// The indexes and conserved totals that scripts declare, each on a field or a prop of one class.
#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep::detail {

struct Declaration {
  enum class Kind : bool { kIndex, kTotal };

  // Throws Error if the world refuses it. It takes time in proportion to the objects of its class,
  // and cannot be taken back.
  void MakeIn(World& world) const;

  [[nodiscard]] std::string Title() const;  // "the index "fame""
  friend bool operator==(const Declaration&, const Declaration&) = default;

  Kind kind;
  std::string name;
  const TypeInfo* type;
  std::string path;
  bool is_unique = false;
};

}  // namespace shardkeep::detail
