// The commands and their options, as they are typed and as the explorer's API takes them.
#pragma once

#include "options.h"

namespace shardkeep::savedump {

// These return the command's exit status, and throw UsageError for wrong usage.
int RunCommandLine(int argc, char** argv, Context& context);

using Parameters = std::vector<std::pair<std::string, std::string>>;

// Whether the command may take a pass over the world, or over its history.
bool IsSlowRequest(const std::string& command, const Parameters& parameters);

// Runs `command` with --json on the save that `served` names. Each parameter is an option, without
// its dashes. No request can name a path, write a file or show a secret: those commands and options
// are not in its grammar.
int RunRequest(const Options& served, const std::string& command, const Parameters& parameters,
               Context& context);

}  // namespace shardkeep::savedump
