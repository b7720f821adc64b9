#pragma once

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/os/process.h"
#include "options.h"
#include "output.h"

namespace shardkeep::savedump {

// The file that -o names. It must not exist, so no command can overwrite its input; and unless Keep
// is called it is removed again, so a failure leaves no half of it.
class NewOutputFile {
 public:
  explicit NewOutputFile(std::string path) : path_(std::move(path)) {
    if (!detail::CreateFileIfAbsent(path_))
      throw Error(path_ + ": it exists, and is left as it is");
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

// Runs `print`, whose output goes to the new file `path`, or stays on stdout if that is empty.
template <class PrintAll>
void PrintTo(const std::string& path, const PrintAll& print) {
  if (path.empty() || path == "-") return print();
  NewOutputFile file(path);
  if (std::freopen(path.c_str(), "w", stdout) == nullptr)
    throw Error(path + ": " + std::generic_category().message(errno));
  print();
  FlushOutput();
  file.Keep();
}

}  // namespace shardkeep::savedump
