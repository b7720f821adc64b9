#include "engine/costly_objects.h"

#include "engine/transactions.h"

namespace shardkeep::detail {

void CostlyObjects::NoteLargeCopy(const Entity& entity, std::size_t bytes) {
  constexpr std::size_t kMostKept = 256;
  if (by_id_.size() == kMostKept && !by_id_.contains(entity.Id())) {
    by_id_.erase(std::ranges::min_element(
        by_id_, {}, [](const auto& entry) { return entry.second.total_bytes; }));
  }
  CostlyObject& object = by_id_[entity.Id()];
  object.id = entity.Id();
  object.type = entity.TypeName();
  object.latest_bytes = bytes;
  ++object.copies;
  object.total_bytes += bytes;
}

std::vector<CostlyObject> CostlyObjects::Costliest() const {
  constexpr std::size_t kMostNamed = 3;
  std::vector<CostlyObject> objects;
  objects.reserve(by_id_.size());
  for (const auto& [id, object] : by_id_) objects.push_back(object);
  std::ranges::sort(objects, std::greater(), &CostlyObject::total_bytes);
  objects.resize(std::min(objects.size(), kMostNamed));
  return objects;
}

std::vector<CostlyObject> CostliestIn(Database& database) {
  return TransactionsOf(database).costly.Costliest();
}

}  // namespace shardkeep::detail
