// What a command-line program needs of its process: signals, its terminal, and new files.
#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace shardkeep::detail {

// What `main` was given, the program's name included. Windows gives it in a local code page.
std::vector<std::string> ArgumentsAsUtf8(int argc, char** argv);

// Has the standard streams pass bytes on unchanged, and a terminal show them as UTF-8.
void UseUtf8Output();

// By default, a write beyond the limit on a file's size ends the process, and so does one to a
// closed pipe. After these calls such a write fails instead, and so can be reported.
void SurviveFileSizeLimit();
void SurviveClosedPipe();

// Has a closed pipe end the process quietly, even if its parent had chosen to survive one.
void EndOnClosedPipe();

// From here on, an interrupt or a request to terminate ends nothing. The result says whether one
// has come. Call it before any thread is started.
std::function<bool()> HoldStopSignals();

// Writes to standard error. While that is a full pipe it waits, but drops the rest of `text` once
// `should_give_up` says so.
void WriteToStandardError(std::string_view text, const std::function<bool()>& should_give_up);

// Closes the file that standard output goes to. What is printed from here on is lost.
void DiscardStandardOutput();

bool IsTerminal(std::FILE* stream);

// `text` in the quotes of this system's shell.
std::string QuotedForShell(std::string_view text);

// Who runs a process, as the kernel knows it. Each is a name, or a number if it has none.
struct UserOfProcess {
  std::string user;
  std::string login_user;  // Who logged in, whatever sudo has done since. Empty if nobody did.
};

// These two are only for where a server can run. The second is for a connected Unix socket.
UserOfProcess OwnUser();
UserOfProcess UserOfPeer(int socket);

// Makes an empty file that only its owner can read. Returns false if the name is taken, and throws
// IoError for any other cause.
bool CreatePrivateFile(const std::string& path);

}  // namespace shardkeep::detail
