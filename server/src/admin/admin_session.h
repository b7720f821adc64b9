#pragma once

#include "admin/admin_protocol.h"
#include "host/server.h"
#include "world/title.h"

namespace shardkeep::detail {

// Answers one request, then closes.
std::shared_ptr<LineHandler> MakeAdminSession(Server& server, LineConnection& connection);

// Sends the reply, now or later, on the game thread.
using Respond = std::function<void(const AdminReply&)>;

// Runs `command`, and responds with any Error that it throws before changing the world.
void RunAdminCommand(Server& server, const Respond& respond, const std::function<void()>& command);

// The commands on single objects. Each returns its output, and throws before changing anything.
std::string AdminAdd(Server& server, const AdminRequest& request);
std::string AdminShow(Server& server, const AdminRequest& request);
std::string AdminSet(Server& server, const AdminRequest& request);
std::string AdminDelete(Server& server, const AdminRequest& request);

void AdminRestore(Server& server, const AdminRequest& request, const Respond& respond);

ObjectId ParseSerialArgument(const std::string& text);
Ref<Entity> FindObject(const World& world, const std::string& serial_text);

}  // namespace shardkeep::detail
