// Sockets, timers and signals on one thread. This is the only door to Boost.Asio, whose headers are
// slow to compile. An exception from any callback ends Run.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/os/process.h"
#include "net/address.h"

namespace shardkeep::detail {

class LineConnection;

// Owned by its connection. OnClosed is its last call, and never comes from within a call of ours.
class LineHandler {
 public:
  virtual ~LineHandler() = default;
  virtual void OnLine(std::string_view line) = 0;  // Without its LF or CRLF.
  virtual void OnLineTooLong() = 0;                // Once; the rest of that line is discarded.
  virtual void OnClosed() = 0;

  // After the peer's last line. Returns whether to close now; if not, the handler closes later.
  virtual bool OnInputEnded() { return true; }

  // For another process, which is to go on with this connection.
  struct State {
    std::string session;
    std::string unanswered_line;  // It has had no effect yet, and is handled again there.
  };
  [[nodiscard]] virtual State StateToPassOn() const { return {}; }
};

struct LineLimits {
  std::size_t line = 0;
  std::size_t send_queue = 0;
  std::chrono::seconds linger{3};  // How long the queue may take to go out after Close.
};

// When the peer stops sending, the lines that it has sent are still handled and answered.
class LineConnection {
 public:
  virtual ~LineConnection() = default;

  // If this would overfill the queue, it sends a refusal instead, and closes.
  virtual void Send(std::string_view bytes) = 0;

  // Handles no more lines, and closes once the queue is sent or it has lingered long enough.
  virtual void Close() = 0;
  [[nodiscard]] virtual bool IsClosing() const = 0;  // It may have begun that by itself.

  // Holds back further lines, while the answer to this one is worked out elsewhere.
  virtual void Pause() = 0;
  virtual void Resume() = 0;

  // Becomes true, even during a pause, once the peer has stopped sending. Any thread may read it.
  [[nodiscard]] virtual std::shared_ptr<const std::atomic<bool>> InputHasEnded() const = 0;

  [[nodiscard]] virtual const std::string& PeerHost() const = 0;
  virtual UserOfProcess PeerUser() = 0;  // For a Unix socket.
};

// All that there is to one connection.
struct ConnectionState {
  int descriptor = -1;
  std::string peer_host;
  LineHandler::State handler;
  std::string input;
  std::string output;
  bool is_discarding = false;
  bool is_closing = false;
};

class EventLoop {
 public:
  using Clock = std::chrono::steady_clock;
  using Task = std::function<void()>;
  using MakeHandler = std::function<std::shared_ptr<LineHandler>(LineConnection&)>;

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  void Post(Task task);  // The one method that any thread may call.
  void At(Clock::time_point time, Task task);

  // From here until the loop is destroyed, SIGINT, SIGTERM and SIGHUP no longer end the process.
  enum class Signal : bool { kStop, kReload };
  void OnSignals(std::function<void(Signal)> handle);

  // Takes the port, and returns the address with a port of 0 filled in. Listen then opens it.
  Address Bind(const Address& address);
  void Listen(LineLimits limits, const MakeHandler& make_handler);

  // A Unix socket that only this user can connect to, in the place of any earlier one of this loop.
  // StopListening removes it, unless its path has come to mean another file.
  enum class IfTaken : bool { kFail, kReplace };
  void ListenLocal(const std::string& directory, const std::string& name, IfTaken if_taken,
                   LineLimits limits, const MakeHandler& make_handler);
  void StopListening();

  // While they are held, local connections wait in the system's queue.
  void HoldLocalConnections(bool are_held);

  // --- Passing sockets to another process. Looking at them changes nothing here. ---

  [[nodiscard]] int ListeningDescriptor() const;  // These two are -1 if there is none.
  [[nodiscard]] int LocalDescriptor() const;
  [[nodiscard]] std::vector<ConnectionState> Connections() const;

  // In the place of Bind, and of ListenLocal. They own the descriptor.
  Address AdoptPort(const Address& address, int descriptor);
  void AdoptLocal(const std::string& path, int descriptor, LineLimits limits,
                  const MakeHandler& make_handler);

  // Nothing is read from it or written to it until Listen.
  void AdoptConnection(const ConnectionState& state, LineLimits limits,
                       const MakeHandler& make_handler);

  // These throw IoError if nobody answers.
  void Connect(const Address& address, LineLimits limits, const MakeHandler& make_handler);
  void ConnectLocal(const std::string& directory, const std::string& name, LineLimits limits,
                    const MakeHandler& make_handler);

  // Returns after Stop, or when nothing is left to wait for.
  void Run();
  void Stop();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Raises this process's limit on open files as far as it may go, and returns it.
std::size_t RaiseFileLimit();

}  // namespace shardkeep::detail
