// admin restore: reads the old snapshot off the game thread, and then has the world restore from
// it, a step at a time.
#include "admin/admin_commands.h"
#include "base/usage_error.h"
#include "world/restore.h"

namespace shardkeep::detail {
namespace {

// Each step is a transaction, and the game goes on between two.
void TakeRestoreStep(HostCore& host, const AdminRequest& request, const Respond& respond,
                     const std::shared_ptr<Restoration>& restoration) {
  if (const std::optional<std::string> report = restoration->Step()) {
    if (!request.Has("apply")) return respond({0, *report});
    return RespondWhenSaved(host, respond, *report);
  }
  host.world.AfterCommit([&host, request, respond, restoration] {
    host.mailbox->Post([&host, request, respond, restoration] {
      RunAdminCommand(host, request, respond,
                      [&] { TakeRestoreStep(host, request, respond, restoration); });
    });
  });
}

void RestoreFrom(HostCore& host, const AdminRequest& request, const Respond& respond,
                 const std::shared_ptr<const OldTree>& tree) {
  RestoreOptions options;
  options.apply = request.Has("apply");
  options.mints = request.Has("mint");
  options.stacks = request.Has("stacks");
  if (request.Has("to")) options.to = FindObject(host.world, request.Get("to"));
  options.services = host.options.services;
  options.on_restored = host.options.after_admin_edit;
  World& world = host.RequireWorld("admin restore");
  TakeRestoreStep(host, request, respond, std::make_shared<Restoration>(world, tree, options));
}

}  // namespace

void AdminRestore(HostCore& host, const AdminRequest& request, const Respond& respond) {
  host.RequireWorld("admin restore");
  const ObjectId root = RequireObjectId(request.Get("serial"));
  RunOffTheGameThread(host, respond, [&host, request, respond, root, directory = host.config.data] {
    auto tree = std::make_shared<const OldTree>(ReadOldTree(directory, request.Get("from"), root));
    RequireWholeId(root, tree->objects.front().id, tree->objects.front().Title());
    return [&host, request, respond, tree] {
      RunAdminCommand(host, request, respond, [&] { RestoreFrom(host, request, respond, tree); });
    };
  });
}

}  // namespace shardkeep::detail
