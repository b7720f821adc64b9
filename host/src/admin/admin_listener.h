#pragma once

#include <thread>

#include "admin/admin_protocol.h"
#include "host/mailbox.h"

namespace shardkeep::detail {

// Waits for admin requests and for signals on a thread of its own, since the game's loop may not be
// able to, and posts them to the game thread. Its methods are the game thread's.
class AdminListener {
 public:
  using OnRequest = std::function<void(const AdminRequest&, const Respond&)>;
  using OnSignal = std::function<void(EventLoop::Signal)>;

  // With no `on_signal`, it leaves signals alone.
  AdminListener(Mailbox& game, OnRequest on_request, OnSignal on_signal);
  AdminListener(const AdminListener&) = delete;
  AdminListener& operator=(const AdminListener&) = delete;
  ~AdminListener();  // The replies that have been given go out first, unless they are large.

  // Takes the place of any socket that is there. Throws if it cannot listen.
  void Listen(const std::string& directory);

  // For a socket that has been deleted. It does not wait, and posts whether it has worked to
  // `done`.
  void ListenAgain(const std::string& directory, const std::function<void(bool)>& done);

  // Returns once the socket is gone. Requests that have come can still be answered.
  void StopListening();

  // --- For a deploy ---

  // Has new requests wait in the system's queue, until EndHold. If it has answered all others but
  // deploys, it returns the socket. Adopt, in another process, goes on with that.
  std::optional<int> HoldIfIdle();
  [[nodiscard]] bool IsIdle() const { return busy_.use_count() == 1; }
  void EndHold();
  void Adopt(const std::string& directory, int descriptor);

  bool HasRepliesToSend();
  [[nodiscard]] bool HasHadStopSignal() const { return has_stop_signal_; }
  [[nodiscard]] bool HasHadReloadSignal() const { return has_reload_signal_; }
  void ForgetReloadSignals() { has_reload_signal_ = false; }

 private:
  EventLoop::MakeHandler SessionMaker();
  void Bind(const std::string& directory, EventLoop::IfTaken if_taken);
  void RunAndWait(const std::function<void()>& work);

  Mailbox& game_;
  OnRequest on_request_;
  std::atomic<bool> has_stop_signal_ = false;
  std::atomic<bool> has_reload_signal_ = false;
  const std::shared_ptr<const void> busy_ = std::make_shared<bool>();  // Each request has a copy.
  EventLoop loop_;  // Only its Post is for the game thread.
  std::jthread thread_;
};

}  // namespace shardkeep::detail
