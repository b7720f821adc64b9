#include "net/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/concat.h"
#include "base/os/process.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

// The variable has the parent's process ID, since the child's own children inherit it too.
constexpr std::string_view kParentVariable = "SHARDKEEP_DEPLOYED_BY";
constexpr int kEndOfChild = 3;

std::vector<char*> AsArray(std::vector<std::string>& texts) {
  std::vector<char*> array;
  array.reserve(texts.size() + 1);
  for (std::string& text : texts) array.push_back(text.data());
  array.push_back(nullptr);
  return array;
}

// Returns 0, or an error's number.
int Spawn(Launch launch, int channel_end, int its_errors, pid_t& process) {
  const std::string ours = Concat(kParentVariable, "=");
  std::vector<std::string> variables = {Concat(ours, ::getpid())};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with(ours)) variables.emplace_back(*variable);
  }

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, its_errors, STDERR_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, channel_end, kEndOfChild);
  ::posix_spawn_file_actions_addclosefrom_np(&actions, kEndOfChild + 1);
  ::posix_spawn_file_actions_addchdir_np(&actions, launch.directory.c_str());
  const int error = ::posix_spawnp(&process, launch.words.front().c_str(), &actions, nullptr,
                                   AsArray(launch.words).data(), AsArray(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  return error;
}

std::string DescribeStatus(int status) {
  if (!WIFSIGNALED(status)) return Concat("exited with ", WEXITSTATUS(status));
  const char* const name = ::sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? Concat("was killed by SIG", name) : "was killed by a signal";
}

}  // namespace

ChildProcess::ChildProcess(Launch launch, int channel_end)
    : thread_([this, launch = std::move(launch), channel_end] { Run(launch, channel_end); }) {}

ChildProcess::~ChildProcess() { KillAfter({}); }

void ChildProcess::KillAfter(std::chrono::milliseconds grace) {
  kill_at_ = std::min(kill_at_.load(), std::chrono::steady_clock::now() + grace);
}

std::optional<std::string> ChildProcess::Ending() const {
  const std::lock_guard lock(mutex_);
  return ending_;
}

void ChildProcess::End(std::string ending) {
  const std::lock_guard lock(mutex_);
  ending_ = std::move(ending);
}

void ChildProcess::Run(const Launch& launch, int channel_end) {
  std::array<int, 2> errors{-1, -1};
  pid_t process = 0;
  const int error = ::pipe2(errors.data(), O_CLOEXEC) == 0
                        ? Spawn(launch, channel_end, errors[1], process)
                        : errno;
  ::close(channel_end);
  ::close(errors[1]);
  if (error == 0) Watch(process, errors[0]);
  if (error != 0) End("could not be started: " + std::system_category().message(error));
  ::close(errors[0]);
}

void ChildProcess::Watch(int process, int its_errors) {
  constexpr std::size_t kMostKept = 2000;
  constexpr int kMillisecondsBetweenLooks = 10;
  const auto is_doomed = [this] { return std::chrono::steady_clock::now() >= kill_at_.load(); };
  std::string last_words;
  pollfd readable{its_errors, POLLIN, 0};
  const auto pass_on = [&](int patience) {
    std::array<char, 65536> chunk;  // NOLINT(cppcoreguidelines-pro-type-member-init): a whole pipe.
    if (::poll(&readable, 1, patience) <= 0) return;
    const ssize_t size = ::read(its_errors, chunk.data(), chunk.size());
    if (size == 0) readable.fd = -1;
    if (size <= 0) return;
    const std::string_view text(chunk.data(), static_cast<std::size_t>(size));
    WriteToStandardError(text, is_doomed);
    last_words += text;
    last_words.erase(0, last_words.size() - std::min(last_words.size(), kMostKept));
  };

  int status = 0;
  while (::waitpid(process, &status, WNOHANG) == 0) {
    if (is_doomed()) ::kill(process, SIGKILL);
    pass_on(kMillisecondsBetweenLooks);
  }
  pass_on(0);
  std::string ending = DescribeStatus(status);
  if (!Trim(last_words).empty()) ending += ", and its last lines were:";
  for (const std::string_view line : Split(last_words, "\n")) ending += "\n    " + Printable(line);
  End(std::move(ending));
}

std::optional<int> TakeEndFromParent() {
  static std::atomic<bool> has_asked = false;
  const char* const parent = std::getenv(kParentVariable.data());  // NOLINT: it ends in a zero.
  if (parent == nullptr || has_asked.exchange(true)) return std::nullopt;
  ucred maker{};
  socklen_t size = sizeof maker;
  if (::getsockopt(kEndOfChild, SOL_SOCKET, SO_PEERCRED, &maker, &size) != 0 ||
      Concat(maker.pid) != parent)
    return std::nullopt;
  ::fcntl(kEndOfChild, F_SETFD, FD_CLOEXEC);
  return kEndOfChild;
}

}  // namespace shardkeep::detail
