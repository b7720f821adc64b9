#pragma once

#include "admin/admin_protocol.h"
#include "host/server.h"
#include "world/title.h"

namespace shardkeep::detail {

// Answers one request, then closes.
std::shared_ptr<LineHandler> MakeAdminSession(Server& server, LineConnection& connection);

// Sends the reply, now or later, on the game thread.
using Respond = std::function<void(const AdminReply&)>;

// Runs `command` as one transaction, and responds with the cause if it throws.
void RunAdminCommand(Server& server, const AdminRequest& request, const Respond& respond,
                     const std::function<void()>& command);

// Responds with `output` once the change that has just been made is on disk.
void RespondWhenSaved(Server& server, const Respond& respond, const std::string& output);

// The commands on single objects. Each returns its output.
std::string AdminAdd(Server& server, const AdminRequest& request);
std::string AdminShow(Server& server, const AdminRequest& request);
std::string AdminSet(Server& server, const AdminRequest& request);
std::string AdminDelete(Server& server, const AdminRequest& request);

void AdminRestore(Server& server, const AdminRequest& request, const Respond& respond);

// Disconnects whoever plays `character`, and returns whether anyone did. The logout is not part of
// the command's transaction: it must stand if that fails, and must not share its leave to change
// totals.
bool DismissPlayer(Shard& shard, Ref<Mobile> character, std::string_view reason);

ObjectId ParseSerialArgument(const std::string& text);
Ref<Entity> FindObject(const World& world, const std::string& serial_text);

}  // namespace shardkeep::detail
