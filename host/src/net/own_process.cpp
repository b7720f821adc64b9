#include "net/own_process.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/concat.h"
#include "base/os/control_groups.h"

namespace shardkeep::detail {
namespace {

std::filesystem::path CurrentDirectory() noexcept {
  std::error_code has_none;
  return std::filesystem::current_path(has_none);
}

// A game may change it later.
const std::filesystem::path kFirstDirectory = CurrentDirectory();
const pid_t kFirstParent = ::getppid();

// Each of these ends its container as soon as its one child has ended.
bool IsChildOfSmallInit() {
  std::string name;
  std::ifstream("/proc/1/comm") >> name;
  return kFirstParent == 1 &&
         (name == "docker-init" || name == "tini" || name == "dumb-init" || name == "catatonit");
}

}  // namespace

Launch OwnLaunch() {
  Launch launch{{}, kFirstDirectory.string()};
  std::ifstream words("/proc/self/cmdline");
  for (std::string word; std::getline(words, word, '\0');) launch.words.push_back(word);
  if (launch.words.empty()) launch.words.emplace_back();
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* const program = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
  launch.words.front() = (kFirstDirectory / program).string();
  return launch;
}

int OwnProcessId() { return ::getpid(); }

std::string WhyNoProcessOutlivesUs() {
  if (::getpid() == 1 || IsChildOfSmallInit()) {
    return "its container ends with this process, and would take the new build with it\n  Start "
           "the server from a script that stays, as docs/deploying.md shows.";
  }
  const char* const main_process = std::getenv("SYSTEMD_EXEC_PID");
  if (main_process != nullptr && main_process == Concat(::getpid()) &&
      std::getenv("NOTIFY_SOCKET") == nullptr)
    return "systemd would stop the new build when this process ends\n  Give the unit Type=notify.";
  return "";
}

std::optional<std::uint64_t> AvailableMemory() {
  const auto of_groups = MemoryLeftOfQuota("/proc/self/cgroup", "/sys/fs/cgroup");
  const auto kibibytes = NumberAfter("/proc/meminfo", "MemAvailable:");
  if (!kibibytes) return of_groups;
  return std::min(*kibibytes * 1024, of_groups.value_or(UINT64_MAX));
}

void ReplaceStandardError(int descriptor) {
  ::dup2(descriptor, STDERR_FILENO);
  ::close(descriptor);
}

void CloseDescriptor(int descriptor) { ::close(descriptor); }
void AskToReload(int process) { ::kill(process, SIGHUP); }
void AskToStop(int process) { ::kill(process, SIGTERM); }

}  // namespace shardkeep::detail
