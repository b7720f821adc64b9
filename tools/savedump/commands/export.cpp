#include "sql/export.h"

#include "base/os/process.h"
#include "commands/new_output_file.h"
#include "saves/scan.h"

namespace shardkeep::savedump {
namespace {

void ExportJsonLines(const Save& save, Context& context) {
  constexpr std::size_t kChunk = std::size_t{64} << 10U;
  Progress progress(save.ObjectCount(), detail::ProgressBar{!detail::IsTerminal(stdout)});
  std::string lines;
  std::uint64_t count = 0;
  save.reader.ForEach([&](const SavedObject& object) {
    lines.append(object.ToJson()) += '\n';
    ++count;
    if (lines.size() < kChunk) return;
    context.Print(lines);
    lines.clear();
    progress.Add(std::exchange(count, 0));
  });
  context.Print(lines);
}

}  // namespace

int Export(const Options& options, Context& context) {
  const bool is_sqlite = options.format == "sqlite";
  if (is_sqlite && options.output.empty())
    throw UsageError("--format sqlite needs a new file: -o world.sqlite");
  if (options.follow && KindOfSave(options.path) != SaveKind::kDirectory)
    throw UsageError(options.path + " is not a data directory, and so cannot be followed");
  if (options.follow)
    return is_sqlite ? FollowIntoSqlite(options, context) : Follow(options, context);
  if (is_sqlite) return ExportSqlite(options, context);
  const Save save(options, context);
  PrintTo(options, [&] { ExportJsonLines(save, context); });
  return save.UndecodedCount() > 0 ? 1 : 0;
}

}  // namespace shardkeep::savedump
