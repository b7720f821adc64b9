#include "faults.h"

#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <string>

namespace {

struct Fault {
  std::string home;
  std::string kind;
  bool is_new_build = false;
  std::atomic<bool> is_counting_saves = false;  // The old build's ordinary commits are no steps.
  std::atomic<int> steps_left = -1;
};

Fault& TheFault() {
  static auto* const kFault = new Fault;
  return *kFault;
}

// Returns whether it is to fail.
bool Step(const char* name) {
  Fault& fault = TheFault();
  if (fault.steps_left-- != 0) return false;
  std::ofstream(fault.home + "/reached") << name;
  if (fault.kind == "kill") ::kill(::getpid(), SIGKILL);
  while (fault.kind != "fail") ::pause();
  return true;
}

bool StepInSaving(const char* name) {
  if (!TheFault().is_counting_saves || !Step(name)) return false;
  errno = EIO;
  return true;
}

// How often the new build says that it has caught up depends on timing, which must not shift the
// later steps. A message starts with a head of 16 bytes, and that with its word.
bool RepeatsLastWord(const msghdr& message) {
  static std::atomic<int> last_word = -1;
  static std::atomic<bool> is_repeating = false;
  if (message.msg_iov->iov_len == 16) {
    const int word = *static_cast<const unsigned char*>(message.msg_iov->iov_base);
    is_repeating = last_word.exchange(word) == word;
  }
  return is_repeating;
}

}  // namespace

void ReadFault() {
  Fault& fault = TheFault();
  // NOLINTBEGIN(concurrency-mt-unsafe): there is no other thread yet.
  fault.home = std::getenv("MARKET_HOME");
  fault.is_new_build = std::getenv("SHARDKEEP_DEPLOYED_BY") != nullptr;
  // NOLINTEND(concurrency-mt-unsafe)
  fault.is_counting_saves = fault.is_new_build;
  std::ofstream(fault.home + "/processes", std::ios::app) << ::getpid() << '\n';

  std::string who;
  int step = -1;
  std::ifstream(fault.home + "/fault") >> who >> fault.kind >> step;
  if (who == (fault.is_new_build ? "new" : "old")) fault.steps_left = step;
}

void StepInHook(const char* name) {
  if (name == std::string_view("on_hand_over")) TheFault().is_counting_saves = true;
  if (TheFault().is_counting_saves && Step(name)) throw std::runtime_error("a bug in a hook");
}

// The linker's --wrap gives these their names.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" {

ssize_t __real_sendmsg(int socket, const msghdr* message, int flags);
int __real_flock(int file, int operation);
int __real_renameat(int from_folder, const char* from, int to_folder, const char* to);
int __real_fdatasync(int file);

ssize_t __wrap_sendmsg(int socket, const msghdr* message, int flags) {
  if (RepeatsLastWord(*message) || !Step("sendmsg")) return __real_sendmsg(socket, message, flags);
  errno = ENOBUFS;
  return -1;
}
int __wrap_flock(int file, int operation) {
  return StepInSaving("flock") ? -1 : __real_flock(file, operation);
}
int __wrap_renameat(int from_folder, const char* from, int to_folder, const char* to) {
  return StepInSaving("renameat") ? -1 : __real_renameat(from_folder, from, to_folder, to);
}
int __wrap_fdatasync(int file) { return StepInSaving("fdatasync") ? -1 : __real_fdatasync(file); }
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
