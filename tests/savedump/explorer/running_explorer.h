#pragma once

#include <map>

#include "support/programs.h"

namespace shardkeep::test {

struct HttpAnswer {
  int status = 0;
  std::string body;
  std::map<std::string, std::string> headers;
};

// savedump serve, on a port of its own. It must stop cleanly at the end.
class RunningExplorer : public Process {
 public:
  explicit RunningExplorer(const std::string& path, const Words& more = {});
  ~RunningExplorer();  // NOLINT(bugprone-exception-escape)

  // `target` is sent as it is.
  [[nodiscard]] HttpAnswer Get(const std::string& target,
                               const std::map<std::string, std::string>& headers = {}) const;

  // The body of /api/REQUEST. The test fails unless its status is 200.
  [[nodiscard]] std::string Ask(const std::string& request) const;

  [[nodiscard]] std::string Url(const std::string& view) const;

  // The address that it has printed. A browser must go there first.
  [[nodiscard]] std::string Entrance() const {
    return "http://127.0.0.1:" + std::to_string(port) + "/#token=" + token;
  }

  int port = 0;
  std::string token;  // The one that it has made, if any.
};

}  // namespace shardkeep::test
