#pragma once

#include <memory>
#include <string_view>

namespace shardkeep::detail {

// The server's log, on stderr. A thread of its own does the writing, and drops the oldest lines
// rather than make the game wait for a reader that has stopped. Control characters are escaped.
class Log {
 public:
  Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();  // Waits for what is queued, for two seconds at most.

  void Info(std::string_view text) const;
  void Warning(std::string_view text) const;
  void Failure(std::string_view text) const;

  // Waits as the destructor does, for a process that ends without running that.
  void Flush() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shardkeep::detail
