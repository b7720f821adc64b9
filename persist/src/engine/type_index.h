// The serials of a world's objects, by class, so that ForEach need not visit the others. The game
// thread's alone. A class is only counted until its list is first needed, since a list takes up to
// eight bytes for each object.
#pragma once

#include <shardkeep/persist/entity.h>

#include <deque>
#include <memory>
#include <optional>
#include <vector>

namespace shardkeep::detail {

class TypeIndex {
 public:
  explicit TypeIndex(const ReferenceTable& table) : table_(table) {}

  // A dormant object counts as its nearest known base. Each takes constant time.
  void Add(const Entity& entity);
  void Remove(const Entity& entity);

  // From now on, a class that has had no object is listed from its first, which spares it the pass.
  void ListNewClasses() { lists_new_classes_ = true; }

  // These take in the subclasses of `type`.
  // Few means that sorting them is quicker than visiting all.
  [[nodiscard]] bool AreFew(const TypeInfo& type) const;

  // If any of them has no list yet, one pass over the world lists it, and every class of which
  // there are few.
  [[nodiscard]] std::vector<Serial> Sorted(const TypeInfo& type);

  // In no order. Nothing unless they are few, and are listed already.
  [[nodiscard]] std::optional<std::vector<Serial>> IfListed(const TypeInfo& type) const;

  // Makes that pass now, if there is time for it now and will be none later.
  void ListFew() { ListFewAnd(nullptr); }

 private:
  // In no order. A deque, since it grows without a pause to copy.
  struct List {
    const TypeInfo* type;
    std::size_t count = 0;
    bool is_listed = false;
    std::deque<Serial> serials{};
  };
  using Positions = std::array<std::uint32_t, kPageSlots>;

  [[nodiscard]] bool IsFew(std::size_t count) const;
  void ListFewAnd(const TypeInfo* type);
  void Append(List& list, Serial serial);

  // Where the object with that serial stands in its list.
  std::uint32_t& PositionOf(Serial serial);

  const ReferenceTable& table_;
  std::size_t count_ = 0;
  bool lists_new_classes_ = false;
  std::vector<std::unique_ptr<List>> by_index_;  // By TypeInfo::index; null until it has an object.
  std::array<std::vector<std::unique_ptr<Positions>>, kEntityKinds> positions_;  // By page.
};

}  // namespace shardkeep::detail
