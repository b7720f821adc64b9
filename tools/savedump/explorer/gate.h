// Who may ask the explorer.
//
// Other users of this machine can reach loopback too, so there is always a token. One that the
// explorer makes for itself is for loopback alone, by address and by the name in a request's Host.
// With a token from a file, any address and any name will do.
#pragma once

#include "command/http_server.h"
#include "options.h"

namespace shardkeep::savedump {

using detail::HttpRequest;

class Gate {
 public:
  struct Refusal {
    int status;
    std::string cause;
  };

  // Throws UsageError if the address needs a token file and has none, or the token will not do.
  explicit Gate(const Options& options);

  // The page's own files say nothing of the save, and a browser needs them to ask for the token.
  enum class Wanted : bool { kPage, kData };
  [[nodiscard]] std::optional<Refusal> Check(const HttpRequest& request, Wanted wanted) const;

  // What to put after the explorer's address, so that a browser is let in. It keeps a file's
  // secret.
  [[nodiscard]] std::string Fragment() const { return has_token_file_ ? "" : "#token=" + token_; }

 private:
  bool has_token_file_;
  std::string token_;
};

}  // namespace shardkeep::savedump
