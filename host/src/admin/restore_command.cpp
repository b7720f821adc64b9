// admin restore: reads the old snapshot off the game thread, and then has the world restore from
// it, a step at a time.
#include "admin/object_commands.h"
#include "base/os/mapping.h"
#include "base/usage_error.h"
#include "history/restore.h"

namespace shardkeep::detail {
namespace {

// What the steps of one restore share.
struct RunningRestore {
  std::size_t resident_bytes = ResidentBytes();  // From before it began.
  std::unique_ptr<Restoration> restoration;
};

// Each step is a transaction, and the game goes on between two.
void TakeRestoreStep(const AdminCall& call, const std::shared_ptr<RunningRestore>& running) {
  const std::optional<std::string> report = running->restoration->Step();
  if (!report) return call.RunLater([=] { TakeRestoreStep(call, running); });
  call.FreeOffTheGameThread(std::move(running->restoration), running->resident_bytes);
  call.IsDryRun() ? call.respond({0, *report}) : call.RespondWhenSaved(*report);
}

void RestoreFrom(const AdminCall& call, std::shared_ptr<const OldTree> tree,
                 const std::shared_ptr<RunningRestore>& running) {
  RestoreOptions options;
  options.apply = call.Has("apply");
  options.mints = call.Has("mint");
  options.stacks = call.Has("stacks");
  if (call.Has("to")) options.to = FindObject(call.world, call.Get("to"));
  options.services = call.options.services;
  options.on_restored = call.options.after_admin_edit;
  World& world = call.RequireWorld();
  running->restoration = std::make_unique<Restoration>(world, std::move(tree), options);
  TakeRestoreStep(call, running);
}

AdminOutput AdminRestore(const AdminCall& call) {
  call.RequireWorld();
  call.RunOffTheGameThread([call, root = RequireObjectId(call.Get("serial"))] {
    auto running = std::make_shared<RunningRestore>();
    auto tree =
        std::make_shared<const OldTree>(ReadOldTree(call.directory, call.Get("from"), root));
    RequireWholeId(root, tree->objects.front().id, tree->objects.front().Title());
    return [call, tree, running]() mutable {
      call.Run([&] { RestoreFrom(call, std::move(tree), running); });
    };
  });
  return kRespondsItself;
}

}  // namespace

void AddRestoreCommand(AdminCommands& commands) {
  commands.push_back(
      {{"restore",
        "Give back what a character or container held then, and has since been destroyed",
        "0x4:1 --from \"1h ago\" --apply",
        {IdParameter(),
         {.spelling = "--from=SNAPSHOT", .help = kSnapshotHelp, .is_required = true},
         ApplyParameter(),
         {"--stacks", "Also restore stacks, which may have been merged into others"},
         {"--mint",
          "Also restore other things that hold a conserved amount, such as mail with gold"},
         {"--to=ID", "Give the things to another"}}},
       AdminRestore});
}

}  // namespace shardkeep::detail
