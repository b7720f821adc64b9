// What passes over the admin socket: a line of JSON each way, and perhaps lines of progress before
// the reply. It is private to one release, whose
// `admin` command is the interface.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/os/process.h"
#include "base/progress.h"
#include "ledger/entry.h"
#include "net/event_loop.h"

namespace shardkeep::detail {

inline constexpr LineLimits kAdminLimits{std::size_t{1} << 20U, std::size_t{256} << 20U,
                                         std::chrono::minutes(5)};

// Its words are the game's to parse.
inline constexpr const char* kRunCommand = "run";

inline constexpr const char* kDeployCommand = "deploy";
inline constexpr const char* kEraseCommand = "erase";

struct AdminRequest {
  std::string command;
  std::map<std::string, std::string> arguments;  // A flag that was given has an empty value.
  std::vector<std::string> words{};  // For `run`: the game's command, and its arguments.
  std::string claimed_user{};        // SUDO_USER, which anyone can set.
  StaffMember staff{};

  // Sets `staff`. The claim counts only where the kernel knows of no login, and is marked so.
  void Identify(const UserOfProcess& sender);

  [[nodiscard]] bool Has(const std::string& name) const { return arguments.contains(name); }
  [[nodiscard]] std::string Get(const std::string& name) const {
    return Has(name) ? arguments.at(name) : "";
  }
  [[nodiscard]] std::vector<std::string> GetEach(const std::string& name) const;
};

struct AdminReply {
  int status = 0;  // The client's exit status.
  std::string output{};
  std::string error{};
  bool is_progress = false;  // The client shows it, and waits for more.
  std::uint64_t done = 0;    // For a bar, if `total` is not 0.
  std::uint64_t total = 0;
};

// How a client does that.
void ShowProgress(const AdminReply& reply, Progress& bar);

// Sends the reply, now or later, from the game thread.
using Respond = std::function<void(const AdminReply&)>;

std::string FormatAdminRequest(const AdminRequest& request);
std::string FormatAdminReply(const AdminReply& reply);

// These throw Error.
AdminRequest ParseAdminRequest(std::string_view line);
AdminReply ParseAdminReply(std::string_view line);

// Sends one request to the server of a data directory, and waits for its reply.
AdminReply CallAdmin(const std::string& directory, const AdminRequest& request,
                     std::optional<std::chrono::seconds> patience = std::nullopt);

// The newest snapshot that the server has synced.
SnapshotNumber AskForDurableSnapshot(const std::string& directory);

// Whether a server answers on that directory's socket.
bool IsServed(const std::string& directory);

}  // namespace shardkeep::detail
