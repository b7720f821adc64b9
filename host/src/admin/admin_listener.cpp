#include "admin/admin_listener.h"

#include <future>

#include "base/concat.h"
#include "base/os/threads.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "store/manifest.h"

namespace shardkeep::detail {
namespace {

// Answers one request, then closes. The listener's thread's.
class AdminSession final : public LineHandler, public std::enable_shared_from_this<AdminSession> {
 public:
  AdminSession(EventLoop& loop, LineConnection& connection, AdminListener::OnRequest hand_over,
               std::shared_ptr<const void> busy)
      : loop_(loop),
        connection_(&connection),
        hand_over_(std::move(hand_over)),
        busy_(std::move(busy)) {}

  void OnLine(std::string_view line) override {
    connection_->Pause();
    const Respond respond = [&loop = loop_, self = shared_from_this()](const AdminReply& reply) {
      loop.Post([self, reply] { self->Finish(reply); });
    };
    try {
      AdminRequest request = ParseAdminRequest(line);
      request.Identify(connection_->PeerUser());
      if (request.command == kDeployCommand) busy_.reset();
      hand_over_(request, respond);
    } catch (const Error& error) {
      Finish({1, "", error.what()});
    }
  }
  void OnLineTooLong() override {
    Finish({2, "", Concat("an admin command may be at most ", FormatBytes(kAdminLimits.line))});
  }
  void OnClosed() override { connection_ = nullptr; }

 private:
  void Finish(const AdminReply& reply) {
    if (connection_ != nullptr) connection_->Send(FormatAdminReply(reply));
    if (reply.is_progress) return;
    if (connection_ != nullptr) connection_->Close();
    busy_.reset();
  }

  EventLoop& loop_;
  LineConnection* connection_;  // Null once closed.
  AdminListener::OnRequest hand_over_;
  std::shared_ptr<const void> busy_;  // Until it has answered. A deploy waits for that.
};

}  // namespace

AdminListener::AdminListener(Mailbox& game, OnRequest on_request, OnSignal on_signal)
    : game_(game), on_request_(std::move(on_request)) {
  if (on_signal) {
    loop_.OnSignals([this, on_signal = std::move(on_signal)](EventLoop::Signal signal) {
      (signal == EventLoop::Signal::kStop ? has_stop_signal_ : has_reload_signal_) = true;
      game_.Post([on_signal, signal] { on_signal(signal); });
    });
  }
  loop_.At(EventLoop::Clock::time_point::max(), [] {});  // So that it runs until it is stopped.
  thread_ = std::jthread([this] {
    SetUpThread("sk-admin", ThreadRole::kBesideTheGame);
    loop_.Run();
  });
}

// NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory, which nothing here could mend.
AdminListener::~AdminListener() {
  loop_.Post([this] {
    loop_.StopListening();
    loop_.Stop();
  });
}

EventLoop::MakeHandler AdminListener::SessionMaker() {
  const OnRequest hand_over = [this](const AdminRequest& request, const Respond& respond) {
    game_.Post([this, request, respond] { on_request_(request, respond); });
  };
  return [this, hand_over](LineConnection& connection) {
    return std::make_shared<AdminSession>(loop_, connection, hand_over, busy_);
  };
}

void AdminListener::Bind(const std::string& directory, EventLoop::IfTaken if_taken) {
  loop_.ListenLocal(directory, std::string(kSocketName), if_taken, kAdminLimits, SessionMaker());
}

void AdminListener::RunAndWait(const std::function<void()>& work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(work);
  std::future<void> done = task->get_future();
  loop_.Post([task] { (*task)(); });
  done.get();
}

void AdminListener::Listen(const std::string& directory) {
  RunAndWait([&] { Bind(directory, EventLoop::IfTaken::kReplace); });
}

void AdminListener::ListenAgain(const std::string& directory,
                                const std::function<void(bool)>& done) {
  loop_.Post([this, directory, done] {
    bool has_worked = false;
    IfPossible([&] {
      Bind(directory, EventLoop::IfTaken::kFail);
      has_worked = true;
    });
    game_.Post([done, has_worked] { done(has_worked); });
  });
}

void AdminListener::Adopt(const std::string& directory, int descriptor) {
  RunAndWait([&] {
    loop_.AdoptLocal(PathIn(directory, kSocketName), descriptor, kAdminLimits, SessionMaker());
  });
}

std::optional<int> AdminListener::HoldIfIdle() {
  std::optional<int> descriptor;
  RunAndWait([&] {
    loop_.HoldLocalConnections(true);
    if (IsIdle()) descriptor = loop_.LocalDescriptor();
  });
  return descriptor;
}

void AdminListener::EndHold() {
  loop_.Post([this] { loop_.HoldLocalConnections(false); });
}

bool AdminListener::HasRepliesToSend() {
  bool has_some = false;
  RunAndWait([&] {
    for (const ConnectionState& connection : loop_.Connections())
      has_some = has_some || !connection.output.empty();
  });
  return has_some;
}

void AdminListener::StopListening() {
  RunAndWait([this] { loop_.StopListening(); });
}

}  // namespace shardkeep::detail
