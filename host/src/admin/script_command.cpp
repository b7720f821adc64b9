// admin script: one file, as one transaction.
#include <filesystem>

#include "admin/change_report.h"
#include "admin/game_commands.h"
#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "config/script_files.h"
#include "engine/ledger_notes.h"
#include "engine/transactions.h"

namespace shardkeep::detail {
namespace {

// The server's user may not be able to read the operator's file.
AdminReply SendSource(AdminRequest request, const AdminClient& client) {
  constexpr std::uint64_t kMostBytes = kAdminLimits.line / 8;  // JSON can take six for one.
  const std::string path = request.Get("file");
  request.arguments["source"] = AsUsage("", [&] { return ReadScript(path, kMostBytes); });
  std::string name = Printable(std::filesystem::path(path).filename().string());
  if (!Lowercase(name).ends_with(".lua")) name += ".lua";
  request.arguments["file"] = name;
  return client.send(request);
}

std::string DescribeFlows(Database& world) {
  std::string lines;
  for (const Books::Movement& flow : TransactionsOf(world).RehearseCommit()) {
    if (flow.minted == 0 && flow.burned == 0) continue;
    lines += Concat(Printable(BooksOf(world).Totals()[flow.quantity].name), ": ", flow.minted,
                    " minted, ", flow.burned, " burned\n");
  }
  return lines;
}

std::string AdminScript(const AdminCall& call) {
  if (call.options.scripts == nullptr) throw UsageError(std::string(kHasNoScripts));
  const std::set<ObjectId> belongings = call.players.Belongings().value_or(std::set<ObjectId>());
  return call.RunOrTry([&] {
    NoteForLedger(call.world);
    std::string output =
        SafeLines(call.options.scripts->RunOnce(call.Get("file"), call.Get("source")));
    const std::string flows = DescribeFlows(call.world);
    const ChangeReport report = ReportChanges(call.world, call.IsDryRun());
    if (report.text.empty()) return output + "It has changed nothing.\n";
    output += report.text + flows;
    const auto lost =
        std::ranges::count_if(report.deleted, [&](ObjectId id) { return belongings.contains(id); });
    if (lost > 0 && !call.Has("delete-characters")) {
      const std::string warning =
          Concat("It would delete ", lost,
                 " characters or accounts. If that is meant, add --delete-characters.");
      if (!call.IsDryRun()) throw Error(warning + "\n  Nothing was changed.");
      output += warning + "\n";
    }
    return output + (call.IsDryRun()
                         ? "Dry run: nothing was changed. To do it, add --apply.\n"
                         : "It is done. The ledger has it under the action \"admin script\".\n");
  });
}

}  // namespace

void AddScriptCommand(AdminCommands& commands) {
  commands.push_back({{"script",
                       "Run a Lua file as one transaction",
                       "fix.lua --apply",
                       {{"file", "It sees the globals of the game's scripts"},
                        {"--delete-characters", "Allow it to delete characters or accounts"},
                        ApplyParameter(),
                        DefaultDryRunParameter()}},
                      AdminScript,
                      AdminCommand::kKeepsTotals,
                      SendSource});
}

}  // namespace shardkeep::detail
