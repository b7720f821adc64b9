#include "admin/admin_protocol.h"

#include <shardkeep/persist/error.h>

#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "command/command.h"
#include "store/manifest.h"

namespace shardkeep::detail {
namespace {

using Json = nlohmann::json;

template <class Read>
auto Parse(std::string_view line, const Read& read) {
  try {
    return read(Json::parse(line));
  } catch (const Json::exception&) {
    throw Error(
        "that is not the admin protocol; use the admin command of the server's own release");
  }
}

class Caller final : public LineHandler {
 public:
  Caller(EventLoop& loop, std::optional<AdminReply>& reply) : loop_(loop), reply_(reply) {}
  void OnLine(std::string_view line) override {
    AdminReply reply = ParseAdminReply(line);
    if (reply.is_progress) return ShowProgress(reply, bar_);
    bar_.Hide();
    reply_ = std::move(reply);
    loop_.Stop();
  }
  void OnLineTooLong() override { loop_.Stop(); }
  void OnClosed() override { loop_.Stop(); }

 private:
  EventLoop& loop_;
  std::optional<AdminReply>& reply_;
  Progress bar_;
};

}  // namespace

void ShowProgress(const AdminReply& reply, Progress& bar) {
  if (!reply.output.empty()) bar.Hide();
  std::cout << reply.output << std::flush;
  if (reply.total != 0) bar.Show(reply.done, reply.total);
}

std::vector<std::string> AdminRequest::GetEach(const std::string& name) const {
  if (!Has(name)) return {};
  const std::vector<std::string_view> values = Split(arguments.at(name), kBetweenValues);
  if (values.empty()) throw UsageError(Concat("--", name, " is given no value"));
  return {values.begin(), values.end()};
}

void AdminRequest::Identify(const UserOfProcess& sender) {
  staff = {Printable(sender.user), Printable(sender.login_user)};
  if (sender.login_user.empty() && !claimed_user.empty() && claimed_user != staff.user)
    staff.sudo_user = Concat(StaffMember::kClaimed, claimed_user);
  if (staff.sudo_user == staff.user) staff.sudo_user.clear();
}

std::string FormatAdminRequest(const AdminRequest& request) {
  try {
    return Json{{"command", request.command},
                {"arguments", request.arguments},
                {"words", request.words},
                {"sudo_user", request.claimed_user}}
               .dump() +
           "\n";
  } catch (const Json::exception&) {
    throw UsageError("an argument is not valid UTF-8");
  }
}

std::string FormatAdminReply(const AdminReply& reply) {
  return Json{{"status", reply.status},           {"output", reply.output}, {"error", reply.error},
              {"is_progress", reply.is_progress}, {"done", reply.done},     {"total", reply.total}}
             .dump(-1, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

AdminRequest ParseAdminRequest(std::string_view line) {
  return Parse(line, [](const Json& object) {
    return AdminRequest{object.at("command"), object.at("arguments"),
                        object.value("words", std::vector<std::string>()),
                        Printable(object.value("sudo_user", ""))};
  });
}

AdminReply ParseAdminReply(std::string_view line) {
  if (line.starts_with('{') && !line.ends_with('}'))
    throw Error(
        "the server's reply was cut off, so the command may have been carried out; see its log");
  return Parse(line, [](const Json& object) {
    return AdminReply{object.at("status"),
                      object.at("output"),
                      object.at("error"),
                      object.value("is_progress", false),
                      object.value("done", std::uint64_t{0}),
                      object.value("total", std::uint64_t{0})};
  });
}

AdminReply CallAdmin(const std::string& directory, const AdminRequest& request,
                     std::optional<std::chrono::seconds> patience) {
  std::optional<AdminReply> reply;
  EventLoop loop;
  try {
    loop.ConnectLocal(directory, std::string(kSocketName),
                      {kAdminLimits.send_queue, kAdminLimits.send_queue},
                      [&](LineConnection& connection) {
                        connection.Send(FormatAdminRequest(request));
                        return std::make_shared<Caller>(loop, reply);
                      });
  } catch (const IoError& error) {
    if (error.ErrorNumber() == EACCES)
      throw Error(std::string(error.what()) +
                  "\n  Only the user who runs the server can administer it.");
    throw Error("no server is running on " + directory + ", or it is still loading (" +
                error.what() + ")\n  To change a stopped world, add --offline.");
  }
  if (patience) loop.At(EventLoop::Clock::now() + *patience, [&] { loop.Stop(); });
  loop.Run();
  if (!reply) throw Error("the server stopped before it answered; see its log");
  return *reply;
}

SnapshotNumber AskForDurableSnapshot(const std::string& directory) {
  const AdminReply reply = CallAdmin(directory, {"status", {{"json", ""}}});
  if (reply.status != 0) throw Error(reply.error);
  return Parse(reply.output,
               [](const Json& status) { return status.at("snapshot").get<SnapshotNumber>(); });
}

bool IsServed(const std::string& directory) {
  try {
    return CallAdmin(directory, {"status", {}}, std::chrono::seconds(2)).status == 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace shardkeep::detail
