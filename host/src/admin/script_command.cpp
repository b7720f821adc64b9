// admin script: one file, as one transaction.
#include <filesystem>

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

std::string AdminScript(const AdminCall& call) {
  if (call.options.scripts == nullptr) throw UsageError(std::string(kHasNoScripts));
  Transactions& transactions = TransactionsOf(call.world);
  const std::uint64_t changes = call.world.ChangeCount();
  const std::string output = call.RunOrTry([&] {
    NoteForLedger(call.world);
    std::string lines =
        SafeLines(call.options.scripts->RunOnce(call.Get("file"), call.Get("source")));
    for (const Books::Movement& flow : transactions.RehearseCommit()) {
      if (flow.minted == 0 && flow.burned == 0) continue;
      lines += Concat(Printable(BooksOf(call.world).Totals()[flow.quantity].name), ": ",
                      flow.minted, " minted, ", flow.burned, " burned\n");
    }
    return lines;
  });
  if (call.world.ChangeCount() == changes) return output + "It has changed nothing.\n";
  if (!call.IsDryRun()) return output + "It is done.\n";
  const std::string& touched = transactions.LastUndone();
  return Concat(output, touched.empty() ? "" : Concat("It would change ", touched, ".\n"),
                "That was a dry run, and has been undone. To do it, add --apply.\n");
}

}  // namespace

void AddScriptCommand(AdminCommands& commands) {
  commands.push_back({{"script",
                       "Run a Lua file as one transaction",
                       "fix.lua --apply",
                       {{"file", "It sees the globals of the game's scripts"},
                        ApplyParameter(),
                        DefaultDryRunParameter()}},
                      AdminScript,
                      AdminCommand::kKeepsTotals,
                      SendSource});
}

}  // namespace shardkeep::detail
