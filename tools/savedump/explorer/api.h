// GET /api/COMMAND: the commands themselves, within limits. See docs/explorer.md.
#pragma once

#include <atomic>

#include "command/http_server.h"
#include "options.h"
#include "saves/save_cache.h"

namespace shardkeep::savedump {

using detail::HttpRequest;
using detail::HttpResponse;

HttpResponse JsonResponse(int status, std::string json);
HttpResponse ErrorResponse(int status, const std::string& cause);

// Safe on many threads.
class Api {
 public:
  explicit Api(Options served) : served_(std::move(served)) {}

  HttpResponse Answer(const std::string& command, const HttpRequest& request);

  // Call it now and then, always from one thread.
  void DropUnused();

  // Has the commands that are running end soon.
  void Stop() { is_stopping_ = true; }

 private:
  class RequestContext;

  Options served_;
  SaveCache cache_;
  std::atomic<bool> is_stopping_ = false;
  std::chrono::steady_clock::time_point next_drop_;
};

}  // namespace shardkeep::savedump
