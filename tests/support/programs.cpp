#include "support/programs.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>

namespace shardkeep::test {
namespace {}  // namespace

std::string ProgramPath(const std::string& name) {
  const std::string ours = SHARDKEEP_PROGRAMS "/" + name;
  return std::filesystem::exists(ours) ? ours : name;
}

Process::Process(Words words) {
  words[0] = ProgramPath(words[0]);
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (dir_ / "out").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (dir_ / "err").c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  const int error = posix_spawnp(&id_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot run " + words[0]);
}

Process::~Process() {
  if (status_ < 0 && ::kill(id_, SIGKILL) == 0) ::waitpid(id_, nullptr, 0);
}

bool Process::IsRunning() {
  int status = 0;
  if (status_ < 0 && ::waitpid(id_, &status, WNOHANG) == id_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return status_ < 0;
}

Ran Process::Wait() {
  siginfo_t ignored{};
  if (status_ < 0) ::waitid(P_PID, static_cast<id_t>(id_), &ignored, WEXITED | WNOWAIT);
  static_cast<void>(IsRunning());
  Ran ran{status_, ReadFile(dir_ / "out"), Log()};
  // A sanitizer's exit status is 1, which could pass for a refusal.
  REQUIRE_MESSAGE((ran.err.find("Sanitizer") == std::string::npos &&
                   ran.err.find("runtime error:") == std::string::npos),
                  ran.err);
  return ran;
}

Ran Process::Stop(int signal) {
  if (IsRunning()) ::kill(id_, signal);
  return Wait();
}

void Process::WaitForLog(std::string_view text) const {
  WaitFor(text, [&] { return Log().find(text) != std::string::npos; });
}

void Process::LimitFileSize(std::optional<std::uint64_t> bytes) const {
  const rlimit limit{bytes.value_or(RLIM_INFINITY), RLIM_INFINITY};
  REQUIRE(::prlimit(id_, RLIMIT_FSIZE, &limit, nullptr) == 0);
}

std::string Output(Words words) {
  const std::string command = words[0] + " " + words.at(1);
  Ran ran = Run(std::move(words));
  REQUIRE_MESSAGE(ran.status == 0, command, ": ", ran.out, ran.err);
  return std::move(ran.out);
}

RunningServer::RunningServer(const std::string& directory, const Words& more,
                             const std::string& program)
    : Process(Joined({program, "serve", "--data", directory, "--port", "0"}, more)),
      data(directory),
      program_(program) {
  WaitFor("the server",
          [&] { return Log().find("listening on") != std::string::npos || !IsRunning(); });
  REQUIRE_MESSAGE(IsRunning(), Log());
  port = PortAfter("listening on 127.0.0.1:");
}

int Process::PortAfter(std::string_view log_text) const {
  return std::stoi(Log().substr(Log().find(log_text) + log_text.size()));
}
Ran RunningServer::TryAdmin(const Words& words) const {
  return Run(Joined({program_, "admin", "--data", data}, words));
}
std::string RunningServer::Admin(const Words& words) const {
  return Output(Joined({program_, "admin", "--data", data}, words));
}

Process RunningServer::Bots(int count, int seconds, int pause_ms) const {
  return Process({program_, "bots", "--port", std::to_string(port), "--count",
                  std::to_string(count), "--seconds", std::to_string(seconds), "--pause-ms",
                  std::to_string(pause_ms)});
}

Client::Client(int port) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  const timeval patience{30, 0};
  ::setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  REQUIRE(::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
}

Client::~Client() { ::close(socket_); }

std::string Client::Read(std::size_t size) const {
  std::string bytes(size, '\0');
  REQUIRE(::recv(socket_, bytes.data(), size, MSG_WAITALL) == std::ssize(bytes));
  return bytes;
}

bool Client::Send(std::string_view bytes) const {
  return ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

void Client::EndInput() const { ::shutdown(socket_, SHUT_WR); }

std::string Client::Reply() {
  std::string reply;
  for (;;) {
    const std::size_t end = input_.find('\n');
    if (end == std::string::npos) {
      std::array<char, 4096> chunk{};
      const ssize_t size = ::recv(socket_, chunk.data(), chunk.size(), 0);
      if (size < 0 && errno == EINTR) continue;  // With a timeout, even SIGCHLD can do that.
      if (size <= 0) return reply + std::exchange(input_, "");
      input_.append(chunk.data(), static_cast<std::size_t>(size));
      continue;
    }
    const std::string line = input_.substr(0, end + 1);
    input_.erase(0, end + 1);
    (line.starts_with('*') ? events : reply) += line;
    if (line.starts_with("ok") || line.starts_with("error")) return reply;
  }
}

std::string Client::Ask(const std::string& line) {
  Send(line + "\n");
  return Reply();
}

std::string IdOn(const std::string& text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  REQUIRE_MESSAGE(at != std::string::npos, "no ", mark, " in ", text);
  const std::size_t start = text.find("0x", text.rfind('\n', at) + 1);
  return text.substr(start, text.find_first_not_of("0123456789", start + 11) - start);
}

std::int64_t GoldIn(const std::string& path, const Words& more) {
  return JsonOutput(Joined({"savedump", "find", path, "--type", "Gold", "--sum", "amount"}, more))
      .at(0)
      .at("sum");
}

Json Fields(const std::string& path, const std::string& serial) {
  return JsonOutput({"savedump", "show", path, serial}).at("fields");
}

}  // namespace shardkeep::test
