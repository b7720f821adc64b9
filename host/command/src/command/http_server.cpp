#include "command/http_server.h"

#include <boost/predef/os/windows.h>
#include <shardkeep/persist/error.h>

#include <atomic>
#include <boost/algorithm/hex.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <charconv>
#include <optional>
#include <sstream>

#include "base/concat.h"
#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using namespace std::chrono_literals;

// docs/explorer.md gives these too.
constexpr std::size_t kLargestRequest = 16'384;
constexpr auto kTimeToArrive = 5s;
constexpr auto kTimeToLeave = 20s;
constexpr std::size_t kMostSlowRequests = 16;
constexpr std::size_t kQuickThreads = 16;  // Several may be waiting for one index.
constexpr std::size_t kSlowThreads = 4;

// On Linux this lets a restart take its port back. On Windows, two servers would share one.
constexpr bool kReusesAddress = BOOST_OS_WINDOWS == 0;

std::optional<asio::ip::address> ParseAddress(const std::string& host) {
  if (boost::beast::iequals(host, "localhost")) return asio::ip::address_v4::loopback();
  ErrorCode error;
  const asio::ip::address address = asio::ip::make_address(host, error);
  return error ? std::nullopt : std::optional(address);
}

// As browsers read a form: a percent sign that no two hex digits follow stands for itself. The
// libraries that do this are not packaged for all of our platforms.
std::string FormDecoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape = text.size() >= 3 && text[0] == '%' &&
                           std::from_chars(&text[1], &text[2] + 1, byte, 16).ptr == &text[2] + 1;
    if (is_escape) {
      decoded += static_cast<char>(byte);
    } else {
      decoded += text[0] == '+' ? ' ' : text[0];
    }
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

NamedTexts ParseQuery(std::string_view text) {
  NamedTexts query;
  while (!text.empty()) {
    const std::string_view pair = text.substr(0, text.find('&'));
    const std::size_t sign = pair.find('=');
    if (!pair.empty())
      query.emplace_back(FormDecoded(pair.substr(0, sign)),
                         sign == std::string_view::npos ? "" : FormDecoded(pair.substr(sign + 1)));
    text.remove_prefix(std::min(text.size(), pair.size() + 1));
  }
  return query;
}

HttpRequest RequestOf(const http::request<http::empty_body>& message) {
  const std::string target(message.target());
  const std::size_t mark = target.find('?');
  HttpRequest request{target.substr(0, mark), {}, {}, std::chrono::steady_clock::now()};
  if (mark != std::string::npos)
    request.query = ParseQuery(std::string_view(target).substr(mark + 1));
  for (const auto& field : message)
    request.headers.emplace_back(field.name_string(), field.value());
  return request;
}

}  // namespace

// What the connections share.
struct Serving {
  HttpSite* site = nullptr;
  std::atomic<std::size_t> connections = 0;
  std::size_t slow_requests = 0;  // Only the thread in Run touches this and the pools.
  std::optional<asio::thread_pool> quick;
  std::optional<asio::thread_pool> slow;
};

namespace {

// Takes one request, and gives one answer. Its pending handlers keep it alive. Each time limit is
// for the whole of its step, however many reads or writes that takes.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Serving& serving) : stream_(std::move(socket)), serving_(serving) {
    ++serving_.connections;
    parser_.header_limit(kLargestRequest);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { --serving_.connections; }

  void Start() {
    stream_.expires_after(kTimeToArrive);
    http::async_read_header(stream_, input_, parser_, Then(&Connection::Dispatch));
  }

 private:
  using Handler = std::function<void(const ErrorCode&, std::size_t)>;

  Handler Then(void (Connection::*next)(const ErrorCode&)) {
    return [self = shared_from_this(), next](const ErrorCode& error, std::size_t bytes) {
      self->bytes_of_step_ = bytes;
      std::invoke(next, *self, error);
    };
  }

  void Dispatch(const ErrorCode& error) {
    HttpSite& site = *serving_.site;
    if (error == http::error::header_limit || error == http::error::buffer_overflow ||
        bytes_of_step_ > kLargestRequest)
      return Send(site.Refusal(
          431, "the request is longer than " + std::to_string(kLargestRequest) + " bytes"));
    const bool has_left = error.category() != make_error_code(http::error::bad_method).category() ||
                          error == http::error::end_of_stream;
    if (error && has_left) return;
    if (error) return Send(site.Refusal(400, "this is not an HTTP request: " + error.message()));
    const http::verb method = parser_.get().method();
    if (method != http::verb::get && method != http::verb::head)
      return Send(site.Refusal(405, "this server changes nothing, and so takes only GET"));

    HttpRequest request = RequestOf(parser_.get());
    const HttpSite::Pace pace = site.PaceOf(request);
    if (pace == HttpSite::Pace::kInstant) return Send(site.Answer(request));
    const bool is_slow = pace == HttpSite::Pace::kSlow;
    if (is_slow && serving_.slow_requests == kMostSlowRequests)
      return Send(site.Refusal(503, "too many long requests are waiting; try again shortly"));
    if (is_slow) ++serving_.slow_requests;
    std::optional<asio::thread_pool>& pool = is_slow ? serving_.slow : serving_.quick;
    if (!pool) pool.emplace(is_slow ? kSlowThreads : kQuickThreads);
    asio::post(*pool, [self = shared_from_this(), home = stream_.get_executor(),
                       request = std::move(request), is_slow]() mutable {
      HttpResponse response = self->serving_.site->Answer(request);
      asio::post(home, [self = std::move(self), response = std::move(response), is_slow]() mutable {
        if (is_slow) --self->serving_.slow_requests;
        self->Send(std::move(response));
      });
    });
  }

  void Send(HttpResponse response) {
    output_.result(static_cast<unsigned>(response.status));
    output_.keep_alive(false);
    output_.set(http::field::content_type, response.content_type);
    output_.content_length(response.body.size());
    for (const auto& [name, value] : response.headers) output_.set(name, value);
    if (response.status == 405) output_.set(http::field::allow, "GET, HEAD");
    if (parser_.get().method() != http::verb::head) output_.body() = std::move(response.body);
    stream_.expires_after(kTimeToLeave);
    http::async_write(stream_, output_, Then(&Connection::Finish));
  }

  void Finish(const ErrorCode& error) {
    output_.body() = std::string();
    ErrorCode ignored;  // NOLINTNEXTLINE(bugprone-unused-return-value)
    stream_.socket().shutdown(tcp::socket::shutdown_send, ignored);
    stream_.expires_after(kTimeToArrive);
    ReadToEnd(error);
  }

  // To close with input unread would reset the connection, and could take the answer with it.
  void ReadToEnd(const ErrorCode& error) {
    input_.clear();
    if (!error)
      stream_.async_read_some(input_.prepare(kLargestRequest), Then(&Connection::ReadToEnd));
  }

  boost::beast::tcp_stream stream_;
  Serving& serving_;
  std::size_t bytes_of_step_ = 0;
  boost::beast::flat_static_buffer<kLargestRequest> input_;
  http::request_parser<http::empty_body> parser_;
  http::response<http::string_body> output_;
};

}  // namespace

std::string HttpRequest::Header(std::string_view name) const {
  for (const auto& [its_name, value] : headers) {
    if (boost::beast::iequals(its_name, name)) return value;
  }
  return "";
}

struct HttpServer::Parts {
  // It pauses while there are too many connections, and after a failure. Meanwhile new ones wait in
  // the system's queue.
  void Accept() {
    is_accepting = serving.connections < most_connections;
    if (!is_accepting) return;
    acceptor.async_accept([this](const ErrorCode& error, tcp::socket socket) {
      is_accepting = false;
      if (error) return;
      std::make_shared<Connection>(std::move(socket), serving)->Start();
      Accept();
    });
  }

  std::size_t most_connections = 0;
  Serving serving;  // Before `io`, whose handlers hold the connections.
  asio::io_context io;
  tcp::acceptor acceptor{io};
  bool is_accepting = false;
};

HttpServer::HttpServer(const std::string& host, std::uint16_t port, std::size_t most_connections,
                       std::string_view advice, std::optional<int> listening)
    : parts_(std::make_unique<Parts>()) {
  const std::optional<asio::ip::address> address = ParseAddress(host);
  if (!address) throw Error("\"" + host + "\" is not an IP address, such as 127.0.0.1 or 0.0.0.0");
  parts_->most_connections = most_connections;
  try {
    const tcp::endpoint endpoint(*address, port);
    if (listening) {
      parts_->acceptor.assign(
          endpoint.protocol(),
          tcp::acceptor::native_handle_type(static_cast<asio::detail::socket_type>(*listening)));
    } else {
      parts_->acceptor = tcp::acceptor(parts_->io, endpoint, kReusesAddress);
    }
  } catch (const boost::system::system_error& error) {
    throw Error(Concat("cannot listen on ", host, ", port ", port, ": ", error.code().message(),
                       "\n  ", advice));
  }
}

HttpServer::~HttpServer() = default;

std::string HttpServer::Address() const {
  return (std::ostringstream() << parts_->acceptor.local_endpoint()).str();
}

std::uint16_t HttpServer::Port() const { return parts_->acceptor.local_endpoint().port(); }

int HttpServer::Descriptor() const { return static_cast<int>(parts_->acceptor.native_handle()); }

void HttpServer::Run(HttpSite& site, const std::function<bool()>& should_stop) {
  SHARDKEEP_CHECK(parts_->serving.site == nullptr, "a server runs once");
  parts_->serving.site = &site;
  const auto is_never_idle = asio::make_work_guard(parts_->io);
  while (!should_stop()) {
    if (!parts_->is_accepting) parts_->Accept();
    parts_->io.run_for(100ms);
  }
  parts_->serving.quick.reset();
  parts_->serving.slow.reset();
}

void HttpServer::Linger(std::chrono::milliseconds patience) {
  parts_->most_connections = 0;
  parts_->acceptor.cancel();
  parts_->io.restart();
  parts_->io.run_for(patience);
}

bool IsLoopback(const std::string& host) {
  const std::optional<asio::ip::address> address = ParseAddress(host);
  return address && address->is_loopback();
}

std::string PercentEncoded(const std::string& text) {
  constexpr std::string_view kUnreserved =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
  std::string encoded;
  for (const char character : text) {
    const std::string one(1, character);
    const bool is_unreserved = kUnreserved.find(character) != std::string_view::npos;
    encoded += is_unreserved ? one : "%" + boost::algorithm::hex(one);
  }
  return encoded;
}

}  // namespace shardkeep::detail
