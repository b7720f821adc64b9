// The serials of a world's objects, by class, so that ForEach need not visit the others. The game
// thread's alone. It takes eight bytes for each object.
#pragma once

#include <shardkeep/persist/entity.h>

#include <deque>
#include <memory>
#include <vector>

namespace shardkeep::detail {

class TypeIndex {
 public:
  // A dormant object counts as its nearest known base. Each takes constant time.
  void Add(const Entity& entity);
  void Remove(const Entity& entity);

  // These take in the subclasses of `type`.
  [[nodiscard]] std::size_t Count(const TypeInfo& type) const;
  [[nodiscard]] std::vector<Serial> Sorted(const TypeInfo& type) const;

 private:
  // In no order. A deque, since it grows without a pause to copy.
  struct List {
    const TypeInfo* type;
    std::deque<Serial> serials;
  };
  using Positions = std::array<std::uint32_t, kPageSlots>;

  // Where the object with that serial stands in its list.
  std::uint32_t& PositionOf(Serial serial);

  std::vector<std::unique_ptr<List>> by_index_;  // By TypeInfo::index; null until it has an object.
  std::array<std::vector<std::unique_ptr<Positions>>, kEntityKinds> positions_;  // By page.
};

}  // namespace shardkeep::detail
