// What the admin commands do, on the game thread.
#pragma once

#include "admin/admin_protocol.h"
#include "host/host_core.h"
#include "world/title.h"

namespace shardkeep::detail {

void HandleAdminRequest(HostCore& host, const AdminRequest& request, const Respond& respond);

// Runs `command` as one transaction, and responds with the cause if it throws.
void RunAdminCommand(HostCore& host, const AdminRequest& request, const Respond& respond,
                     const std::function<void()>& command);

// Responds with `output` once the change that has just been made is on disk.
void RespondWhenSaved(HostCore& host, const Respond& respond, const std::string& output);

// Runs `work` on a worker's thread, and then what it returns on the game thread. If it throws,
// responds with the cause.
void RunOffTheGameThread(HostCore& host, const Respond& respond, BackgroundWorker::Job work);

// The commands on single objects. Each returns its output.
std::string AdminAdd(HostCore& host, const AdminRequest& request);
std::string AdminShow(HostCore& host, const AdminRequest& request);
std::string AdminSet(HostCore& host, const AdminRequest& request);
std::string AdminMove(HostCore& host, const AdminRequest& request);
std::string AdminDelete(HostCore& host, const AdminRequest& request);

void AdminRestore(HostCore& host, const AdminRequest& request, const Respond& respond);
void AdminRevert(HostCore& host, const AdminRequest& request, const Respond& respond);

void AdminInsert(HostCore& host, const AdminRequest& request, const Respond& respond);
void AdminTransfer(HostCore& host, const AdminRequest& request, const Respond& respond);

// The first takes a bare serial too. The second is for an object that is to be changed, or linked
// to, and needs the whole ID.
Ref<Entity> LookUpObject(const Database& world, const std::string& serial_text);
Ref<Entity> FindObject(const Database& world, const std::string& id_text);

// Throws UsageError, with the ID to copy, unless `given` has its generation.
void RequireWholeId(ObjectId given, ObjectId found, const std::string& title);

// Runs `change`, and refuses it if it has made a conflict among the accounts.
void RefuseNewConflicts(HostCore& host, const std::function<void()>& change);

// Into the container that is named, or the backpack of the mobile that is. Throws if it cannot.
void PutInto(World& world, Ref<WorldObject> object, const std::string& serial_text);

// `in Bag 0x40000002:1, held by Player 0x00000004:1 "ann"`, or "at 10,20 on map 0".
std::string WhereaboutsOf(const World& world, Ref<WorldObject> object);

// Runs `command`, and in a dry run undoes it.
std::string RunOrTry(HostCore& host, bool is_dry,
                     const std::function<std::string(bool is_dry)>& command);

}  // namespace shardkeep::detail
