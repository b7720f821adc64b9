// What the exchange and `admin insert` do to a world's objects.
#pragma once

#include "history/transfer_record.h"

namespace shardkeep::detail {

// Takes an object out of the world with all that it holds, and burns their conserved amounts. They
// are not being destroyed, so no OnDeleting runs. An item or a mobile must be off-world.
void TakeAway(Ref<Entity> entity);

// The root and the companions among a parcel's objects, if they are here, with all that they hold.
std::vector<Ref<WorldObject>> HeldByTops(const World& world, const IdNumbers& numbers);

// Puts an object that is off-world on or into `holder`, or with none, on `map` at its own location.
// It stays off-world if the holder will not have it.
void PutBack(Ref<WorldObject> object, Ref<WorldObject> holder, MapId map);

}  // namespace shardkeep::detail
