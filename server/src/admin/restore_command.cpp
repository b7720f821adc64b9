// admin restore: reads the old snapshot off the game thread, and then has the world restore from
// it.
#include "admin/admin_session.h"
#include "world/restore.h"

namespace shardkeep::detail {
namespace {

void RestoreFrom(Server& server, const AdminRequest& request, const OldTree& tree,
                 const Respond& respond) {
  RestoreOptions options;
  options.apply = request.Has("apply");
  options.stacks = request.Has("stacks");
  if (request.Has("to")) options.to = FindObject(server.shard, request.Get("to"));
  options.services = server.game.services;
  if (server.game.after_admin_edit) {
    options.on_restored = [&](const Entity& item) {
      server.game.after_admin_edit(server.shard, item);
    };
  }
  const std::string report = Restore(server.shard, tree, options);
  if (!options.apply) return respond({0, report});
  RespondWhenSaved(server, respond, report);
}

}  // namespace

void AdminRestore(Server& server, const AdminRequest& request, const Respond& respond) {
  const ObjectId root = ParseSerialArgument(request.Get("serial"));
  server.admin_worker.Submit(
      [&server, request, respond, root, directory = server.config.data]() -> EventLoop::Task {
        try {
          auto tree =
              std::make_shared<const OldTree>(ReadOldTree(directory, request.Get("from"), root));
          return [&server, request, respond, tree] {
            RunAdminCommand(server, request, respond,
                            [&] { RestoreFrom(server, request, *tree, respond); });
          };
        } catch (const std::exception& error) {
          return [respond, cause = std::string(error.what())] { respond({1, "", cause}); };
        }
      });
}

}  // namespace shardkeep::detail
