// The headers of this folder, for Linux. Files are in posix_file_system.cpp.
#include <fcntl.h>
#include <linux/futex.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <sched.h>
#include <shardkeep/persist/error.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <clocale>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cwctype>
#include <filesystem>
#include <fstream>
#include <new>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "base/os/c_library.h"
#include "base/os/control_groups.h"
#include "base/os/doorbell.h"
#include "base/os/mapping.h"
#include "base/os/paths.h"
#include "base/os/process.h"
#include "base/os/threads.h"

namespace shardkeep::detail {

// --- threads.h ---

void SetUpThread(const char* name, ThreadRole role) {
  pthread_setname_np(pthread_self(), name);
  SetThreadRole(role);
}

std::string NameOfThread() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

void SetThreadRole(ThreadRole role) {
  constexpr int kBackgroundNiceness = 10;
  const sched_param no_priority{};
  pthread_setschedparam(pthread_self(), role == ThreadRole::kPrompt ? SCHED_OTHER : SCHED_BATCH,
                        &no_priority);
  if (role == ThreadRole::kBackground)  // On Linux, each thread has a niceness of its own.
    setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kBackgroundNiceness);
}

unsigned UsableCores() {
  cpu_set_t cores;
  const unsigned allowed = sched_getaffinity(0, sizeof cores, &cores) == 0
                               ? static_cast<unsigned>(CPU_COUNT(&cores))
                               : std::max(1U, std::thread::hardware_concurrency());
  return std::min(allowed, CoresOfQuota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(allowed));
}

// --- doorbell.h ---

void Doorbell::Ring() {
  if (state_.exchange(kRung, std::memory_order_release) == kAwaited)
    ::syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
}

void Doorbell::Wait(std::chrono::seconds at_most) {
  const timespec patience{at_most.count(), 0};
  if (std::uint32_t seen = kQuiet; state_.compare_exchange_strong(seen, kAwaited))
    ::syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, kAwaited, &patience);
  state_.exchange(kQuiet, std::memory_order_acquire);
}

// --- c_library.h ---

std::tm UtcFields(std::time_t time) {
  std::tm fields{};
  gmtime_r(&time, &fields);
  return fields;
}

template <class Real>
std::optional<Real> ParseReal(std::string_view text) {
  static const locale_t kPlainLocale = ::newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  Real value = 0;
  errno = 0;
  if constexpr (std::is_same_v<Real, float>) {
    value = ::strtof_l(terminated.c_str(), &end, kPlainLocale);
  } else {
    value = ::strtod_l(terminated.c_str(), &end, kPlainLocale);
  }
  const bool is_out_of_range = errno == ERANGE && (value == 0 || std::isinf(value));
  if (text.empty() || end != terminated.c_str() + text.size() || is_out_of_range)
    return std::nullopt;
  return value;
}
template std::optional<float> ParseReal(std::string_view);
template std::optional<double> ParseReal(std::string_view);

char32_t ToLowercase(char32_t character) {
  static const locale_t kUnicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return kUnicode != nullptr ? ::towlower_l(character, kUnicode) : std::towlower(character);
}

// --- mapping.h ---

Mapping::Mapping(std::size_t size) {
  void* const start =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping::Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

Mapping::~Mapping() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

void PreferHugePages(std::span<std::byte> bytes) {
  ::madvise(bytes.data(), bytes.size(), MADV_HUGEPAGE);
}

void PreferOneHeap() {
#ifdef __GLIBC__
  ::mallopt(M_ARENA_MAX, 1);
#endif
}

void GiveBackFreeHeap() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

std::size_t ResidentBytes() {
  std::size_t resident_pages = 0;
#ifdef __GLIBC__
  std::size_t all_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
#endif
  return resident_pages * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

void GiveBack(std::span<std::byte> end) {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::span<std::byte> pages = end.last(end.size() / page * page);
  if (pages.empty()) return;
  ::madvise(pages.data(), pages.size(), MADV_NOHUGEPAGE);
  ::madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

// --- paths.h ---

std::string FullPath(const std::string& path) {
  return std::filesystem::absolute(path).lexically_normal().string();
}

std::size_t SizeOfShare(std::string_view /*path*/) { return 0; }

// --- process.h ---

std::string QuotedForShell(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

void DiscardStandardOutput() { std::ignore = std::freopen("/dev/null", "w", stdout); }

std::vector<std::string> ArgumentsAsUtf8(int argc, char** argv) { return {argv, argv + argc}; }

void UseUtf8Output() {}

void SurviveFileSizeLimit() { static_cast<void>(std::signal(SIGXFSZ, SIG_IGN)); }
void SurviveClosedPipe() { static_cast<void>(std::signal(SIGPIPE, SIG_IGN)); }
void EndOnClosedPipe() { static_cast<void>(std::signal(SIGPIPE, SIG_DFL)); }

std::function<bool()> HoldStopSignals() {
  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, SIGINT);
  sigaddset(&held, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &held, nullptr);
  return [] {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
  };
}

void WriteToStandardError(std::string_view text, const std::function<bool()>& should_give_up) {
  constexpr int kMillisecondsBetweenLooks = 100;
  while (!text.empty()) {
    const bool is_last_look = should_give_up();
    pollfd stream{STDERR_FILENO, POLLOUT, 0};
    if (::poll(&stream, 1, is_last_look ? 0 : kMillisecondsBetweenLooks) <= 0) {
      if (is_last_look) return;
      continue;
    }
    // A pipe that is ready takes this much without blocking.
    const ssize_t written =
        ::write(STDERR_FILENO, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
    if (written < 0 && errno != EINTR && errno != EAGAIN) return;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
}

namespace {

std::string NameOfUser(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings{};
  ::getpwuid_r(user, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(user);
}

// A process in another namespace has the ID 0 here, and so has no such file.
UserOfProcess UsersOf(uid_t user, pid_t process) {
  constexpr auto kNobodyLoggedIn = static_cast<uid_t>(-1);
  uid_t login_user = 0;
  const bool is_known = static_cast<bool>(
      std::ifstream("/proc/" + std::to_string(process) + "/loginuid") >> login_user);
  return {NameOfUser(user),
          is_known && login_user != kNobodyLoggedIn ? NameOfUser(login_user) : ""};
}

}  // namespace

UserOfProcess OwnUser() { return UsersOf(::geteuid(), ::getpid()); }

UserOfProcess UserOfPeer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return {"(unknown)", ""};
  return UsersOf(peer.uid, peer.pid);
}

bool IsTerminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0; }

bool CreatePrivateFile(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor >= 0) {
    ::close(descriptor);
    return true;
  }
  const int cause = errno;
  if (cause == EEXIST) return false;
  throw IoError(path + ": " + std::generic_category().message(cause), cause);
}

}  // namespace shardkeep::detail
