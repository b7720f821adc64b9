// For the programs that are built on CLI11. The library itself does not include this.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>

#include "base/usage_error.h"
#include "base/words.h"

namespace shardkeep::detail {

// Returns an exit status if --help or --version has dealt with it. Throws UsageError, with the
// nearest command for a mistyped one.
inline std::optional<int> ParseCommandLine(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const CLI::App* level = app.get_subcommands().empty() ? &app : app.get_subcommands().front();
    std::vector<std::string> names;
    for (const CLI::App* command : level->get_subcommands(nullptr))
      names.push_back(command->get_name());
    const std::vector<std::string> strays = level->remaining();
    if (strays.empty() || names.empty() || strays[0].starts_with('-'))
      throw UsageError(std::string(error.what()) + "; see --help");
    const std::string suggestion = Suggestion(strays[0], names);
    throw UsageError("there is no command " + Printable(strays[0]) +
                     (suggestion.empty() ? "; see --help" : suggestion));
  }
}

}  // namespace shardkeep::detail
