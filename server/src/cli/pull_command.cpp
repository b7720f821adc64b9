#include <csignal>
#include <iostream>

#include "cli/commands.h"
#include "text/concat.h"
#include "text/time_text.h"
#include "text/usage_error.h"
#include "text/words.h"

namespace shardkeep::detail {
namespace {

// From here on, SIGINT and SIGTERM end nothing; the result says whether one has come.
std::function<bool()> HoldStopSignals() {
  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, SIGINT);
  sigaddset(&held, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &held, nullptr);
  return [] {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
  };
}

}  // namespace

int RunPull(const PullArguments& arguments) {
  PullOptions options;
  ReplicaLocation& location = options.location;
  location = AsUsage("REPLICA: ", [&] { return ParseS3Url(arguments.url); });
  location.endpoint = AsUsage("--endpoint: ", [&] { return ParseEndpoint(arguments.endpoint); });
  location.region = AsUsage("--region: ", [&] { return ParseRegion(arguments.region); });
  location.addressing =
      AsUsage("--addressing: ", [&] { return ParseAddressing(arguments.addressing); });
  AsUsage("", CheckCanReplicate);
  options.directory = arguments.directory;
  options.at = arguments.at;
  options.follow = arguments.follow;
  options.report = [](const std::string& line) { std::cerr << line << '\n'; };
  if (options.follow) options.should_stop = HoldStopSignals();
  const Manifest pulled = Pull(options);
  if (pulled.tip == SnapshotNumber{}) throw Error("stopped before any snapshot was pulled");
  std::uint64_t bytes = 0;
  for (const FileEntry& file : pulled.files) bytes += file.size;
  std::cout << Concat("pulled snapshot ", pulled.tip, " of ", FormatTime(pulled.TipTime()), " to ",
                      options.directory, ": ", FormatBytes(bytes), ", verified\n");
  return 0;
}

}  // namespace shardkeep::detail
