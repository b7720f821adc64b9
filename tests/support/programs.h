// Runs the real programs, as a user would, and talks to them over loopback.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "support/testing.h"

namespace shardkeep::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

inline Words Joined(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

struct Ran {
  int status = 0;  // 128 and the signal, if one ended it.
  std::string out;
  std::string err;
};

// A child with no standard input. If it is still running at the end, it is killed.
class Process {
 public:
  // The first word is one of our programs, or else is looked for on PATH.
  explicit Process(Words words);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  Ran Wait();
  Ran Stop(int signal = SIGTERM);
  [[nodiscard]] bool IsRunning();
  [[nodiscard]] std::string Log() const { return ReadFile(dir_ / "err"); }
  [[nodiscard]] std::string OutputSoFar() const { return ReadFile(dir_ / "out"); }
  void WaitForLog(std::string_view text) const;
  [[nodiscard]] int PortAfter(std::string_view log_text) const;
  void LimitFileSize(std::optional<std::uint64_t> bytes) const;  // Or lifts the limit.
  [[nodiscard]] pid_t Id() const { return id_; }

 private:
  TempDir dir_;
  pid_t id_ = 0;
  int status_ = -1;
};

inline Ran Run(Words words) { return Process(std::move(words)).Wait(); }

// Its output. The test fails unless it succeeds.
std::string Output(Words words);
inline Json JsonOutput(Words words) {
  words.emplace_back("--json");
  return Json::parse(Output(std::move(words)));
}

std::string ProgramPath(const std::string& name);

class RunningServer : public Process {
 public:
  // `more` follows "serve --data DIRECTORY --port 0". It returns once the server listens.
  explicit RunningServer(const std::string& directory, const Words& more = {},
                         const std::string& program = "shardkeep");

  [[nodiscard]] Ran TryAdmin(const Words& words) const;
  std::string Admin(const Words& words) const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] Json Status() const { return Json::parse(Admin({"status", "--json"})); }
  [[nodiscard]] Process Bots(int count, int seconds, int pause_ms = 25) const;

  std::string data;
  int port = 0;

 private:
  std::string program_;
};

class Client {
 public:
  explicit Client(int port);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  bool Send(std::string_view bytes) const;  // NOLINT(modernize-use-nodiscard)
  void EndInput() const;

  // Up to and including the next "ok" or "error" line, or to the end. Events go to `events`.
  std::string Reply();
  std::string Ask(const std::string& line);

  // For a binary protocol. The test fails unless that many bytes come.
  [[nodiscard]] std::string Read(std::size_t size) const;

  std::string events;

 private:
  int socket_;
  std::string input_;
};

// The whole ID on the first line of `text` that has `mark`.
std::string IdOn(const std::string& text, std::string_view mark);

// The same for an object in savedump's JSON.
inline std::string IdOfRow(const Json& row) {
  return row.at("serial").dump() + ":" + row.at("generation").dump();
}

std::int64_t GoldIn(const std::string& path, const Words& more = {});
Json Fields(const std::string& path, const std::string& serial);

}  // namespace shardkeep::test
