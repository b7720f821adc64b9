#include <fcntl.h>
#include <shardkeep/persist/error.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <exception>
#include <system_error>
#include <utility>

#include "base/os/run_apart.h"

namespace shardkeep::detail {
namespace {

using Job = std::function<std::string(std::size_t)>;

// The exit status of a child that has sent the result of the job that ended it.
constexpr int kAnsweredLast = 93;

// The child's, since a terminate handler takes no arguments.
std::FILE* to_parent = nullptr;
std::string (*last_words)() = nullptr;

// The parent reads each result up to its zero byte.
void SendResult(const std::string& result) {
  std::fputs(result.c_str(), to_parent);
  std::fputc('\0', to_parent);
  std::fflush(to_parent);
}

// It never returns into the parent's code: an exception that leaves a job ends at the handler.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void WorkAsChild(std::size_t first, std::size_t count, const Job& job,
                              std::chrono::seconds limit) noexcept {
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  std::signal(SIGALRM, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  std::set_terminate([] {
    if (std::current_exception() == nullptr) _exit(1);
    SendResult(last_words());
    _exit(kAnsweredLast);
  });
  for (std::size_t i = first; i < count; ++i) {
    alarm(static_cast<unsigned>(limit.count()));
    SendResult(job(i));
  }
  _exit(0);
}

[[noreturn]] void FailToStart() {
  throw IoError("cannot start a process: " + std::generic_category().message(errno), errno);
}

}  // namespace

std::vector<std::optional<std::string>> RunApart(std::size_t count, const Job& job,
                                                 std::string (*on_terminate)(),
                                                 std::chrono::seconds limit) {
  std::vector<std::optional<std::string>> results;
  while (results.size() < count) {
    const std::size_t first = results.size();
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) FailToStart();
    const pid_t child = fork();
    if (child < 0) FailToStart();
    if (child == 0) {
      to_parent = fdopen(ends[1], "w");
      last_words = on_terminate;
      WorkAsChild(first, count, job, limit);
    }
    close(ends[1]);
    std::FILE* const from_child = fdopen(ends[0], "r");
    if (from_child == nullptr) FailToStart();
    std::string result;
    for (int byte = std::fgetc(from_child); byte != EOF; byte = std::fgetc(from_child)) {
      if (byte != '\0') {
        result += static_cast<char>(byte);
      } else {
        results.emplace_back(std::exchange(result, ""));
      }
    }
    std::fclose(from_child);
    int status = 0;
    waitpid(child, &status, 0);
    const bool has_answered = WIFEXITED(status) && WEXITSTATUS(status) == kAnsweredLast;
    const bool has_progressed = has_answered && results.size() > first;
    if (!has_progressed && results.size() < count) results.emplace_back();
  }
  return results;
}

}  // namespace shardkeep::detail
