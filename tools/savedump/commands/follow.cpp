// export --follow: a SaveFeed as JSON Lines.
#include <shardkeep/persist/save_reader.h>

#include <thread>

#include "base/concat.h"
#include "context.h"
#include "options.h"
#include "terminal.h"

namespace shardkeep::savedump {

int Follow(const Options& options, Context& context) {
  constexpr std::chrono::milliseconds kPause{50};
  if (!options.output.empty())
    throw UsageError("--follow prints JSON Lines to standard output; -o is for --format sqlite");
  if (options.resume && options.resume->empty())
    throw UsageError(
        "--resume has an empty position; to start afresh, empty your copy and leave it out");
  SaveFeed feed(options.path,
                {.resume = options.resume.value_or(""), .show_secrets = options.show_secrets});
  const auto print_change = [&](Serial serial, const SavedObject* object) {
    context.Print(object != nullptr
                      ? object->ToJson() + "\n"
                      : detail::Concat(R"({"serial":)", ToNumber(serial), ",\"deleted\":true}\n"));
  };
  for (;;) {
    while (const std::optional<SaveFeed::Batch> batch = feed.Next(print_change)) {
      context.Print(detail::FactsJson({{"snapshot", Cell::Count(ToNumber(batch->snapshot))},
                                       {"time", Cell::Of(batch->saved_at)},
                                       {"position", Cell::Text(batch->position)}}) +
                    "\n");
      FlushStandardOutput();
    }
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace shardkeep::savedump
