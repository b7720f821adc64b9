#include "savedump/explorer/running_explorer.h"

#include <httplib.h>

namespace shardkeep::test {
namespace {

Words ServeCommand(const std::string& path, Words more) {
  more.insert(more.begin(), {"savedump", "serve", path, "--port", "0"});
  return more;
}

}  // namespace

RunningExplorer::RunningExplorer(const std::string& path, const Words& more)
    : Process(ServeCommand(path, more)) {
  WaitFor("the explorer",
          [&] { return Log().find("listening on") != std::string::npos || !IsRunning(); });
  REQUIRE_MESSAGE(IsRunning(), Log());
  port = PortAfter("listening on 127.0.0.1:");
  WaitForLog("in a browser");
  const std::string log = Log();
  if (const std::size_t at = log.find("#token="); at != std::string::npos)
    token = log.substr(at + 7, 32);
}

RunningExplorer::~RunningExplorer() {
  CHECK(Stop().status == 0);
}  // NOLINT(bugprone-exception-escape)

HttpAnswer RunningExplorer::Get(const std::string& target,
                                const std::map<std::string, std::string>& headers) const {
  httplib::Client client("127.0.0.1", port);
  client.set_url_encode(false);
  client.set_read_timeout(std::chrono::minutes(1));
  httplib::Headers all(headers.begin(), headers.end());
  if (!token.empty() && !headers.contains("Authorization"))
    all.emplace("Authorization", "Bearer " + token);
  const httplib::Result result = client.Get(target, all);
  REQUIRE_MESSAGE(static_cast<bool>(result), target, " got no answer");
  return {result->status, result->body, {result->headers.begin(), result->headers.end()}};
}

std::string RunningExplorer::Ask(const std::string& request) const {
  HttpAnswer answer = Get("/api/" + request);
  REQUIRE_MESSAGE(answer.status == 200, request, ": ", answer.body);
  return std::move(answer.body);
}

std::string RunningExplorer::Url(const std::string& view) const {
  return "http://127.0.0.1:" + std::to_string(port) + "/#/" + view;
}

}  // namespace shardkeep::test
