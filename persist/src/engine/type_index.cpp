#include "engine/type_index.h"

#include <algorithm>

#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

// Null for a dormant object of which this build knows no layer.
const TypeInfo* KnownClassOf(const Entity& entity) {
  const TypeInfo& type = *Access::State(entity).type;
  return type.lineage[type.depth];
}

}  // namespace

std::uint32_t& TypeIndex::PositionOf(Serial serial) {
  const EntityKind kind = KindOf(serial);
  auto& pages = positions_[static_cast<std::size_t>(kind)];
  const std::uint32_t offset = ToNumber(serial) - ToNumber(FirstSerial(kind));
  const std::size_t page = offset / kPageSlots;
  if (page >= pages.size()) pages.resize(page + 1);
  if (pages[page] == nullptr) pages[page] = std::make_unique<Positions>();
  return (*pages[page])[offset % kPageSlots];
}

void TypeIndex::Add(const Entity& entity) {
  const TypeInfo* const type = KnownClassOf(entity);
  if (type == nullptr) return;
  if (type->index >= by_index_.size()) by_index_.resize(type->index + 1);
  std::unique_ptr<List>& list = by_index_[type->index];
  if (list == nullptr) list = std::make_unique<List>(List{type, {}});
  PositionOf(entity.Id().serial) = static_cast<std::uint32_t>(list->serials.size());
  list->serials.push_back(entity.Id().serial);
}

void TypeIndex::Remove(const Entity& entity) {
  const TypeInfo* const type = KnownClassOf(entity);
  if (type == nullptr) return;
  std::deque<Serial>& serials = by_index_[type->index]->serials;
  const std::uint32_t position = PositionOf(entity.Id().serial);
  SHARDKEEP_CHECK(position < serials.size() && serials[position] == entity.Id().serial,
                  "every object is listed under its class");
  serials[position] = serials.back();
  PositionOf(serials.back()) = position;
  serials.pop_back();
}

std::size_t TypeIndex::Count(const TypeInfo& type) const {
  std::size_t count = 0;
  for (const std::unique_ptr<List>& list : by_index_) {
    if (list != nullptr && list->type->IsA(type)) count += list->serials.size();
  }
  return count;
}

std::vector<Serial> TypeIndex::Sorted(const TypeInfo& type) const {
  std::vector<Serial> serials;
  for (const std::unique_ptr<List>& list : by_index_) {
    if (list != nullptr && list->type->IsA(type))
      serials.insert(serials.end(), list->serials.begin(), list->serials.end());
  }
  std::sort(serials.begin(), serials.end());
  return serials;
}

}  // namespace shardkeep::detail
