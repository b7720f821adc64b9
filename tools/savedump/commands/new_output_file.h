#pragma once

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/at_scope_exit.h"
#include "base/os/process.h"
#include "options.h"
#include "terminal.h"

namespace shardkeep::savedump {

// The file that -o names. It must not exist, so no command can overwrite its input; and unless Keep
// is called it is removed again, so a failure leaves no half of it. It tells of a private world, so
// only its owner can read it.
class NewOutputFile {
 public:
  explicit NewOutputFile(const Options& options) : path_(options.output) {
    if (!detail::CreatePrivateFile(path_)) throw Error(path_ + ": it exists, and is left as it is");
  }
  NewOutputFile(const NewOutputFile&) = delete;
  NewOutputFile& operator=(const NewOutputFile&) = delete;
  ~NewOutputFile() {
    if (!kept_) std::remove(path_.c_str());
  }

  void Keep() { kept_ = true; }

 private:
  std::string path_;
  bool kept_ = false;
};

// Runs `print`, whose output goes to the file that -o names, or else stays on stdout.
template <class PrintAll>
void PrintTo(const Options& options, const PrintAll& print) {
  const std::string& path = options.output;
  if (path.empty() || path == "-") return print();
  NewOutputFile file(options);
  if (std::freopen(path.c_str(), "wb", stdout) == nullptr)
    throw Error(path + ": " + std::generic_category().message(errno));
  const detail::AtScopeExit close(detail::DiscardStandardOutput);  // Windows removes no open file.
  print();
  FlushStandardOutput();
  file.Keep();
}

}  // namespace shardkeep::savedump
