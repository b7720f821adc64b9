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
  AdminSession(EventLoop& loop, LineConnection& connection, AdminListener::OnRequest hand_over)
      : loop_(loop), connection_(&connection), hand_over_(std::move(hand_over)) {}

  void OnLine(std::string_view line) override {
    connection_->Pause();
    const Respond respond = [&loop = loop_, self = shared_from_this()](const AdminReply& reply) {
      loop.Post([self, reply] { self->Finish(reply); });
    };
    try {
      AdminRequest request = ParseAdminRequest(line);
      request.Identify(connection_->PeerUser());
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
    if (connection_ == nullptr) return;
    connection_->Send(FormatAdminReply(reply));
    connection_->Close();
  }

  EventLoop& loop_;
  LineConnection* connection_;  // Null once closed.
  AdminListener::OnRequest hand_over_;
};

}  // namespace

AdminListener::AdminListener(Mailbox& game, OnRequest on_request, OnSignal on_signal)
    : game_(game), on_request_(std::move(on_request)) {
  if (on_signal) {
    loop_.OnSignals([this, on_signal = std::move(on_signal)](EventLoop::Signal signal) {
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

void AdminListener::Bind(const std::string& directory, EventLoop::IfTaken if_taken) {
  const OnRequest hand_over = [this](const AdminRequest& request, const Respond& respond) {
    game_.Post([this, request, respond] { on_request_(request, respond); });
  };
  loop_.ListenLocal(directory, std::string(kSocketName), if_taken, kAdminLimits,
                    [this, hand_over](LineConnection& connection) {
                      return std::make_shared<AdminSession>(loop_, connection, hand_over);
                    });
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

void AdminListener::StopListening() {
  RunAndWait([this] { loop_.StopListening(); });
}

}  // namespace shardkeep::detail
