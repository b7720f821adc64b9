#pragma once

#include <shardkeep/server/shard.h>

#include "admin/object_commands.h"
#include "players/account.h"

namespace shardkeep::detail {

// The host's admin commands, and those on players and accounts.
AdminCommands CommandsOfServer();
void AddAccountCommands(AdminCommands& commands);

// For those commands, which only the stock server has.
inline Shard& ShardOf(const AdminCall& call) { return dynamic_cast<Shard&>(call.world); }
inline Parameter AccountParameter() { return {"account", "The account's name"}; }

// The one that the call names. Throws if there is none.
Ref<Account> FindAccount(const AdminCall& call);

}  // namespace shardkeep::detail
