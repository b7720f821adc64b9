#pragma once

#include <shardkeep/server/shard.h>

#include "host/host_core.h"
#include "players/account.h"

namespace shardkeep::detail {

// Adds admin kick, attach and broadcast, and has admin delete disconnect the player that it hits.
void AddPlayerAdmin(Shard& shard, HostExtras& extras);

// Adds admin accounts, reset-password, ban, unban, erase and registration.
void AddAccountAdmin(Shard& shard, HostExtras& extras);

// For reset-password, in the admin command's own process, so that the server neither waits for a
// hash nor sees a password. Returns the password.
std::string AddNewPassword(AdminRequest& request);

// Throws if there is none.
Ref<Account> FindAccount(const World& world, const std::string& name);

// Disconnects whoever plays those characters or accounts. A logout is not part of the command's
// transaction: it must stand if that fails, and must not share its leave to change totals. So if
// there is anyone, this throws DoFirst, and the command runs again once they have gone.
void DismissPlayers(Shard& shard, const std::vector<Ref<Entity>>& characters_or_accounts,
                    const std::string& reason);

}  // namespace shardkeep::detail
