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
  if (list == nullptr)
    list = std::make_unique<List>(List{.type = type, .is_listed = lists_new_classes_});
  ++count_;
  ++list->count;
  if (list->is_listed) Append(*list, entity.Id().serial);
}

void TypeIndex::Append(List& list, Serial serial) {
  PositionOf(serial) = static_cast<std::uint32_t>(list.serials.size());
  list.serials.push_back(serial);
}

void TypeIndex::Remove(const Entity& entity) {
  const TypeInfo* const type = KnownClassOf(entity);
  if (type == nullptr) return;
  List& list = *by_index_[type->index];
  --count_;
  --list.count;
  if (!list.is_listed) return;
  std::deque<Serial>& serials = list.serials;
  const std::uint32_t position = PositionOf(entity.Id().serial);
  SHARDKEEP_CHECK(position < serials.size() && serials[position] == entity.Id().serial,
                  "every object is listed under its class");
  serials[position] = serials.back();
  PositionOf(serials.back()) = position;
  serials.pop_back();
}

bool TypeIndex::IsFew(std::size_t count) const {
  constexpr std::size_t kVisitsPerSortedSerial = 8;
  return count * kVisitsPerSortedSerial <= count_;
}

bool TypeIndex::AreFew(const TypeInfo& type) const {
  std::size_t count = 0;
  for (const std::unique_ptr<List>& list : by_index_) {
    if (list != nullptr && list->type->IsA(type)) count += list->count;
  }
  return IsFew(count);
}

void TypeIndex::ListFewAnd(const TypeInfo* type) {
  std::vector<List*> to_fill(by_index_.size());
  for (const std::unique_ptr<List>& list : by_index_) {
    if (list == nullptr || list->is_listed) continue;
    if (!IsFew(list->count) && (type == nullptr || !list->type->IsA(*type))) continue;
    list->is_listed = true;
    to_fill[list->type->index] = list.get();
  }
  for (const EntityKind kind : {EntityKind::kMobile, EntityKind::kItem, EntityKind::kSection}) {
    table_.ForEach(kind, [&](const Entity& entity) {
      const TypeInfo* const known = KnownClassOf(entity);
      if (known != nullptr && to_fill[known->index] != nullptr)
        Append(*to_fill[known->index], entity.Id().serial);
    });
  }
}

std::optional<std::vector<Serial>> TypeIndex::IfListed(const TypeInfo& type) const {
  if (!AreFew(type)) return std::nullopt;
  std::vector<Serial> serials;
  for (const std::unique_ptr<List>& list : by_index_) {
    if (list == nullptr || list->count == 0 || !list->type->IsA(type)) continue;
    if (!list->is_listed) return std::nullopt;
    serials.insert(serials.end(), list->serials.begin(), list->serials.end());
  }
  return serials;
}

std::vector<Serial> TypeIndex::Sorted(const TypeInfo& type) {
  std::vector<Serial> serials;
  for (const std::unique_ptr<List>& list : by_index_) {
    if (list == nullptr || list->count == 0 || !list->type->IsA(type)) continue;
    if (!list->is_listed) ListFewAnd(&type);
    serials.insert(serials.end(), list->serials.begin(), list->serials.end());
  }
  std::sort(serials.begin(), serials.end());
  return serials;
}

}  // namespace shardkeep::detail
