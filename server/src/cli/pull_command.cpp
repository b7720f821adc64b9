#include <iostream>

#include "base/concat.h"
#include "base/os/process.h"
#include "base/progress.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "cli/commands.h"
#include "net/service_manager.h"

namespace shardkeep::detail {
namespace {

PullOptions Resolve(const PullArguments& arguments) {
  PullOptions options;
  ReplicaLocation& location = options.location;
  std::string region = arguments.region;
  if (!arguments.config_path.empty()) {
    const Config config = LoadConfig(arguments.config_path);
    if (!config.replica) throw UsageError(arguments.config_path + " has no [replica] section");
    location = *config.replica;
    options.directory = config.data;
  } else if (const char* const usual = std::getenv("AWS_REGION");
             region.empty() && usual != nullptr) {
    region = usual;
  }
  const auto take = [](const char* name, const std::string& text, auto& setting,
                       const auto& parse) {
    if (!text.empty()) setting = AsUsage(Concat(name, ": "), [&] { return parse(text); });
  };
  ReplicaLocation named = location;
  take("REPLICA", arguments.url, named, ParseS3Url);
  location.bucket = named.bucket;
  location.prefix = named.prefix;
  take("--endpoint", arguments.endpoint, location.endpoint, ParseEndpoint);
  take("--region", region, location.region, ParseRegion);
  take("--addressing", arguments.addressing, location.addressing, ParseAddressing);
  if (!arguments.directory.empty()) options.directory = arguments.directory;
  if (location.bucket.empty() || location.endpoint.empty() || options.directory.empty())
    throw UsageError("pull needs s3://BUCKET/PREFIX, --endpoint and --data; or else --config");
  return options;
}

}  // namespace

int RunPull(const PullArguments& arguments) {
  PullOptions options = Resolve(arguments);
  AsUsage("", CheckCanReplicate);
  options.at = arguments.at;
  options.follow = arguments.follow;
  Progress progress(0, ProgressBar{!options.follow});
  options.on_progress = std::bind_front(&Progress::Show, &progress);
  options.report = [&](const std::string& line) {
    progress.Hide();
    std::cerr << line << '\n';
  };
  options.on_locked = [] { TellServiceManager("READY=1"); };
  if (options.follow) options.should_stop = HoldStopSignals();
  const Manifest pulled = Pull(options);
  progress.Hide();
  if (pulled.tip == SnapshotNumber{}) throw Error("stopped before any snapshot was pulled");
  std::uint64_t bytes = 0;
  for (const FileEntry& file : pulled.files) bytes += file.size;
  std::cout << Concat("pulled snapshot ", pulled.tip, " of ", FormatTime(pulled.TipTime()), " to ",
                      options.directory, ": ", FormatBytes(bytes),
                      options.follow ? "\n" : ", verified\n");
  return 0;
}

}  // namespace shardkeep::detail
