#include "net/event_loop.h"

#include <fcntl.h>
#include <shardkeep/persist/error.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <optional>
#include <tuple>

#include "net/socket_connection.h"

namespace shardkeep::detail {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Local = asio::local::stream_protocol;
using Tcp = asio::ip::tcp;

// A socket's path is limited to 108 bytes, so a deep directory is reached through a descriptor.
class ShortPath {
 public:
  ShortPath(const std::string& directory, const std::string& name) : path_(directory + "/" + name) {
    if (path_.size() < sizeof(sockaddr_un::sun_path)) return;
    descriptor_ = ::open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    path_ = "/proc/self/fd/" + std::to_string(descriptor_) + "/" + name;
  }
  ShortPath(const ShortPath&) = delete;
  ShortPath& operator=(const ShortPath&) = delete;
  ~ShortPath() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  [[nodiscard]] Local::endpoint Endpoint() const { return {path_}; }

 private:
  std::string path_;
  int descriptor_ = -1;
};

using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> IdentityOf(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileIdentity(status.st_dev, status.st_ino);
}

Tcp::endpoint EndpointOf(const Address& address) {
  return {asio::ip::make_address(address.host), address.port};
}

template <class Action>
void Naming(const std::string& what, const Action& action) {
  try {
    action();
  } catch (const boost::system::system_error& error) {
    throw IoError(what + ": " + error.code().message(), error.code().value());
  }
}

std::string SetUpAndNamePeer(Tcp::socket& socket) {
  error_code ignored;
  std::ignore = socket.set_option(Tcp::no_delay(true), ignored);
  return socket.remote_endpoint(ignored).address().to_string();
}

std::string SetUpAndNamePeer(Local::socket& /*socket*/) { return "local"; }

// The lowest free descriptor is always taken. So if no player keeps one of the highest, even while
// being refused, those stay free for saving and for the admin.
bool IsReserved(int descriptor) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(descriptor) >=
         limit.rlim_cur - std::min<rlim_t>(128, limit.rlim_cur / 4);
}

}  // namespace

struct EventLoop::Parts {
  template <class Socket>
  void Start(Socket socket, LineLimits limits, const MakeHandler& make_handler) {
    std::string peer = SetUpAndNamePeer(socket);
    std::make_shared<SocketConnection>(std::move(socket), std::move(peer), limits, connections)
        ->Start(make_handler);
  }

  // It only waits through Asio, for the reason that a connection does.
  template <class Acceptor>
  void Accept(EventLoop& loop, Acceptor& acceptor, LineLimits limits,
              const MakeHandler& make_handler) {
    constexpr bool kIsLocal = std::is_same_v<Acceptor, Local::acceptor>;
    if (!acceptor.is_open()) return;
    acceptor.async_wait(Acceptor::wait_read, [=, this, &loop, &acceptor](error_code error) {
      const auto again = [=, this, &loop, &acceptor] {
        Accept(loop, acceptor, limits, make_handler);
      };
      if (!acceptor.is_open() || error == asio::error::operation_aborted) return;
      if (kIsLocal && holds_local) {
        resume_local = again;
        return;
      }
      auto socket = acceptor.accept(error);
      if (error == asio::error::would_block) return again();
      // Out of descriptors, most likely. Trying again at once would spin.
      if (error) return loop.At(Clock::now() + std::chrono::milliseconds(100), again);
      if (!kIsLocal && IsReserved(socket.native_handle())) {
        socket.send(asio::buffer(std::string_view("error the server is full; try again later\n")),
                    MSG_DONTWAIT, error);
      } else {
        Start(std::move(socket), limits, make_handler);
      }
      again();
    });
  }

  void AcceptLocal(EventLoop& loop, const std::string& path, LineLimits limits,
                   const MakeHandler& make_handler) {
    local.non_blocking(true);
    local_path = path;
    local_file = IdentityOf(path);
    resume_local = nullptr;
    Accept(loop, local, limits, make_handler);
  }

  void AwaitSignal() {
    signals.async_wait([this](error_code error, int signal) {
      if (error) return;
      AwaitSignal();
      on_signal(signal == SIGHUP ? Signal::kReload : Signal::kStop);
    });
  }

  std::set<SocketConnection*> connections;  // Before `context`, whose handlers own them.
  asio::io_context context{1};
  std::vector<std::shared_ptr<SocketConnection>> adopted;
  asio::signal_set signals{context};
  std::function<void(Signal)> on_signal;
  Tcp::acceptor tcp{context};
  Local::acceptor local{context};
  std::string local_path;
  std::optional<FileIdentity> local_file;
  bool holds_local = false;
  Task resume_local;
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::Post(Task task) { asio::post(parts_->context, std::move(task)); }

void EventLoop::At(Clock::time_point time, Task task) {
  auto timer = std::make_shared<asio::steady_timer>(parts_->context, time);
  timer->async_wait([timer, task = std::move(task)](error_code) { task(); });
}

void EventLoop::OnSignals(std::function<void(Signal)> handle) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) parts_->signals.add(signal);
  parts_->on_signal = std::move(handle);
  parts_->AwaitSignal();
}

Address EventLoop::Bind(const Address& address) {
  Naming("cannot listen on " + address.Text(), [&] {
    parts_->tcp.open(EndpointOf(address).protocol());
    parts_->tcp.set_option(Tcp::acceptor::reuse_address(true));
    parts_->tcp.bind(EndpointOf(address));
  });
  return {address.host, parts_->tcp.local_endpoint().port()};
}

void EventLoop::Listen(LineLimits limits, const MakeHandler& make_handler) {
  Naming("cannot listen on port " + std::to_string(parts_->tcp.local_endpoint().port()),
         [&] { parts_->tcp.listen(); });
  parts_->tcp.non_blocking(true);
  parts_->Accept(*this, parts_->tcp, limits, make_handler);
  for (const auto& connection : std::exchange(parts_->adopted, {})) connection->GoOn();
}

void EventLoop::ListenLocal(const std::string& directory, const std::string& name, IfTaken if_taken,
                            LineLimits limits, const MakeHandler& make_handler) {
  const std::string path = directory + "/" + name;
  Naming("cannot listen on " + path, [&] {
    if (if_taken == IfTaken::kReplace) ::unlink(path.c_str());
    parts_->local.close();
    parts_->local.open();
    parts_->local.bind(ShortPath(directory, name).Endpoint());
    // Nobody can connect before the listen, so there is no moment at which others could.
    if (::chmod(path.c_str(), S_IRUSR | S_IWUSR) != 0)
      throw boost::system::system_error(errno, boost::system::system_category());
    parts_->local.listen();
  });
  parts_->AcceptLocal(*this, path, limits, make_handler);
}

void EventLoop::HoldLocalConnections(bool are_held) {
  parts_->holds_local = are_held;
  if (!are_held && parts_->resume_local) std::exchange(parts_->resume_local, nullptr)();
}

int EventLoop::ListeningDescriptor() const { return parts_->tcp.native_handle(); }
int EventLoop::LocalDescriptor() const { return parts_->local.native_handle(); }

std::vector<ConnectionState> EventLoop::Connections() const {
  std::vector<ConnectionState> states;
  for (SocketConnection* const connection : parts_->connections) {
    if (std::optional<ConnectionState> state = connection->State())
      states.push_back(std::move(*state));
  }
  return states;
}

Address EventLoop::AdoptPort(const Address& address, int descriptor) {
  parts_->tcp.assign(EndpointOf(address).protocol(), descriptor);
  return {address.host, parts_->tcp.local_endpoint().port()};
}

void EventLoop::AdoptLocal(const std::string& path, int descriptor, LineLimits limits,
                           const MakeHandler& make_handler) {
  parts_->local.assign(Local(), descriptor);
  parts_->AcceptLocal(*this, path, limits, make_handler);
}

void EventLoop::AdoptConnection(const ConnectionState& state, LineLimits limits,
                                const MakeHandler& make_handler) {
  SocketConnection::Socket socket(parts_->context, asio::generic::stream_protocol(AF_UNSPEC, 0),
                                  state.descriptor);
  parts_->adopted
      .emplace_back(std::make_shared<SocketConnection>(std::move(socket), state.peer_host, limits,
                                                       parts_->connections))
      ->Adopt(state, make_handler);
}

void EventLoop::StopListening() {
  error_code ignored;
  std::ignore = parts_->tcp.close(ignored);
  // While the socket is open, no other file can have its inode.
  const std::optional<FileIdentity> ours = std::exchange(parts_->local_file, std::nullopt);
  if (ours && IdentityOf(parts_->local_path) == ours) ::unlink(parts_->local_path.c_str());
  std::ignore = parts_->local.close(ignored);
}

void EventLoop::Connect(const Address& address, LineLimits limits,
                        const MakeHandler& make_handler) {
  Tcp::socket socket(parts_->context);
  Naming("cannot connect to " + address.Text(), [&] { socket.connect(EndpointOf(address)); });
  parts_->Start(std::move(socket), limits, make_handler);
}

void EventLoop::ConnectLocal(const std::string& directory, const std::string& name,
                             LineLimits limits, const MakeHandler& make_handler) {
  Local::socket socket(parts_->context);
  Naming("cannot connect to " + directory + "/" + name,
         [&] { socket.connect(ShortPath(directory, name).Endpoint()); });
  parts_->Start(std::move(socket), limits, make_handler);
}

void EventLoop::Run() {
  parts_->context.restart();
  parts_->context.run();
}

void EventLoop::Stop() { parts_->context.stop(); }

std::size_t RaiseFileLimit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace shardkeep::detail
