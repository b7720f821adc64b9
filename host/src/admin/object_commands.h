// How the admin commands find objects, and say where they are.
#pragma once

#include "admin/admin_call.h"
#include "world/field_editor.h"
#include "world/title.h"

namespace shardkeep::detail {

// The first takes a bare serial too. The second is for an object that is to be changed, or linked
// to, and needs the whole ID.
Ref<Entity> LookUpObject(const Database& world, const std::string& serial_text);
Ref<Entity> FindObject(const Database& world, const std::string& id_text);

// The host's own, and the game's. They keep a copy of the call.
EditHooks EditHooksOf(const AdminCall& call);

// Into the container that is named, or the backpack of the mobile that is. Throws if it cannot.
void PutInto(World& world, Ref<WorldObject> object, const std::string& serial_text);

// `in Bag 0x40000002:1, held by Player 0x00000004:1 "ann"`, or "at 10,20 on map 0".
std::string WhereaboutsOf(const World& world, Ref<WorldObject> object);

}  // namespace shardkeep::detail
