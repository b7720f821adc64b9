// admin restore: reads the old snapshot off the game thread, and then has the world restore from
// it.
#include "admin/admin_commands.h"
#include "world/restore.h"

namespace shardkeep::detail {
namespace {

void RestoreFrom(HostCore& host, const AdminRequest& request, const OldTree& tree,
                 const Respond& respond) {
  RestoreOptions options;
  options.apply = request.Has("apply");
  options.stacks = request.Has("stacks");
  if (request.Has("to")) options.to = FindObject(host.world, request.Get("to"));
  options.services = host.options.services;
  options.on_restored = host.options.after_admin_edit;
  const std::string report = Restore(host.RequireWorld("admin restore"), tree, options);
  if (!options.apply) return respond({0, report});
  RespondWhenSaved(host, respond, report);
}

}  // namespace

void AdminRestore(HostCore& host, const AdminRequest& request, const Respond& respond) {
  host.RequireWorld("admin restore");
  const ObjectId root = ParseSerialArgument(request.Get("serial"));
  host.admin_worker.Submit(
      [&host, request, respond, root, directory = host.config.data]() -> Mailbox::Task {
        try {
          auto tree =
              std::make_shared<const OldTree>(ReadOldTree(directory, request.Get("from"), root));
          return [&host, request, respond, tree] {
            RunAdminCommand(host, request, respond,
                            [&] { RestoreFrom(host, request, *tree, respond); });
          };
        } catch (const std::exception& error) {
          return [respond, cause = std::string(error.what())] { respond({1, "", cause}); };
        }
      });
}

}  // namespace shardkeep::detail
