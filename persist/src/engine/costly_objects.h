// The objects that transactions spend the most on copying, for `admin status`. The game thread's.
#pragma once

#include <shardkeep/persist/database.h>

#include <map>

namespace shardkeep::detail {

struct CostlyObject {
  ObjectId id;
  std::string type;
  std::uint64_t latest_bytes = 0;  // Of one copy.
  std::uint64_t copies = 0;
  std::uint64_t total_bytes = 0;
};

class CostlyObjects {
 public:
  void NoteCopy(const Entity& entity, std::size_t bytes) {
    constexpr std::size_t kLeastWorthNaming = std::size_t{16} << 10U;
    if (bytes >= kLeastWorthNaming) [[unlikely]]
      NoteLargeCopy(entity, bytes);
  }

  // A few, the costliest first. They may have been deleted since.
  [[nodiscard]] std::vector<CostlyObject> Costliest() const;

 private:
  void NoteLargeCopy(const Entity& entity, std::size_t bytes);

  std::map<ObjectId, CostlyObject> by_id_;
};

std::vector<CostlyObject> CostliestIn(Database& database);

}  // namespace shardkeep::detail
