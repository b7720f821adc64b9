// LineConnection over an Asio stream socket. For event_loop.cpp only.
//
// It only waits through Asio, and reads and writes by itself. So between any two handlers, each
// byte is either in the socket or in a buffer here, and the connection can be passed on.
#pragma once

#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <set>
#include <tuple>

#include "net/event_loop.h"

namespace shardkeep::detail {

// It keeps itself alive through whichever operation is pending; while paused, that is its timer.
class SocketConnection final : public LineConnection,
                               public std::enable_shared_from_this<SocketConnection> {
 public:
  using Socket = boost::asio::generic::stream_protocol::socket;

  // It is among `all` for as long as it lives.
  SocketConnection(Socket socket, std::string peer_host, LineLimits limits,
                   std::set<SocketConnection*>& all)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        peer_host_(std::move(peer_host)),
        limits_(limits),
        all_(all) {
    boost::system::error_code ignored;
    std::ignore = socket_.non_blocking(true, ignored);
    all_.insert(this);
  }
  SocketConnection(const SocketConnection&) = delete;
  SocketConnection& operator=(const SocketConnection&) = delete;
  ~SocketConnection() override { all_.erase(this); }

  void Start(const EventLoop::MakeHandler& make_handler) {
    handler_ = make_handler(*this);
    Read();
  }

  // Nothing if it has been closed.
  std::optional<ConnectionState> State() {
    if (!socket_.is_open()) return std::nullopt;
    return ConnectionState{socket_.native_handle(),
                           peer_host_,
                           closing_ ? LineHandler::State() : handler_->StateToPassOn(),
                           input_,
                           queued_.substr(sent_),
                           discarding_,
                           closing_};
  }

  // In the place of Start. It leaves the socket alone until GoOn.
  void Adopt(const ConnectionState& state, const EventLoop::MakeHandler& make_handler) {
    const std::string& again = state.handler.unanswered_line;
    is_held_ = true;
    input_ = again.empty() ? state.input : again + "\r\n" + state.input;
    queued_ = state.output;
    discarding_ = state.is_discarding;
    if (state.is_closing) return Close();
    handler_ = make_handler(*this);
  }

  void GoOn() {
    is_held_ = false;
    Write();
    closing_ ? Read() : Resume();
  }

  void Send(std::string_view bytes) override {
    if (closing_) return;
    const bool fits = queued_.size() - sent_ + bytes.size() <= limits_.send_queue;
    queued_ +=
        fits ? bytes : "error you are not reading your replies, so the connection is closed\n";
    if (!fits) Close();
    Write();
  }

  // It goes on reading for a while: closing with input unread would reset the connection, and could
  // take the last reply with it.
  void Close() override {
    if (std::exchange(closing_, true)) return;
    timer_.expires_after(limits_.linger);
    timer_.async_wait([self = shared_from_this()](boost::system::error_code) { self->Drop(); });
    boost::asio::post(socket_.get_executor(), [self = shared_from_this()] {
      if (const auto handler = std::exchange(self->handler_, nullptr)) handler->OnClosed();
      self->Write();
      self->Read();
    });
  }

  [[nodiscard]] bool IsClosing() const override { return closing_; }

  void Pause() override {
    paused_ = true;
    if (closing_) return;
    timer_.expires_at(EventLoop::Clock::time_point::max());
    timer_.async_wait([self = shared_from_this()](boost::system::error_code) {});
    ReadAhead();
  }

  void Resume() override {
    paused_ = false;
    boost::asio::post(socket_.get_executor(), [self = shared_from_this()] { self->HandleLines(); });
  }

  [[nodiscard]] std::shared_ptr<const std::atomic<bool>> InputHasEnded() const override {
    return peer_done_;
  }

  [[nodiscard]] const std::string& PeerHost() const override { return peer_host_; }
  UserOfProcess PeerUser() override { return UserOfPeer(socket_.native_handle()); }

 private:
  static constexpr int kLinesPerTurn = 16;  // Then other connections, and the tick, get theirs.

  void Drop() {
    boost::system::error_code ignored;
    std::ignore = socket_.close(ignored);
    timer_.cancel();
  }

  void Read() {
    if (reading_ || is_held_ || *peer_done_ || !socket_.is_open()) return;
    reading_ = true;
    socket_.async_wait(Socket::wait_read,
                       [self = shared_from_this()](boost::system::error_code error) {
                         self->reading_ = false;
                         self->Receive(error);
                       });
  }

  void Receive(boost::system::error_code error) {
    const std::size_t size = error ? 0 : socket_.read_some(boost::asio::buffer(chunk_), error);
    if (error == boost::asio::error::would_block) return Read();
    *peer_done_ = error.failed();
    if (closing_) {
      Write();
      return Read();
    }
    input_.append(chunk_.data(), size);
    if (error == boost::asio::error::eof && !input_.empty() && input_.back() != '\n')
      input_ += '\n';
    HandleLines();
    ReadAhead();
  }

  // Only by reading can a pause find out that the peer has left.
  void ReadAhead() {
    if (paused_ && input_.size() < chunk_.size()) Read();
  }

  void AwaitInput() {
    if (!*peer_done_) return Read();
    if (closing_ || handler_->OnInputEnded()) Close();
  }

  void HandleLines() {
    for (int turn = 0; !paused_ && !closing_; ++turn) {
      if (turn == kLinesPerTurn) return Resume();
      const std::size_t end = input_.find('\n', searched_);
      const bool complete = end != std::string::npos;
      std::string_view so_far = std::string_view(input_).substr(0, end);
      if (so_far.ends_with('\r')) so_far.remove_suffix(1);
      const bool too_long = so_far.size() > limits_.line;
      searched_ = input_.size();
      if (!complete && !too_long && !discarding_) return AwaitInput();
      const std::string line(so_far);
      searched_ = 0;
      input_.erase(0, complete ? end + 1 : std::string::npos);
      const bool was_discarding = std::exchange(discarding_, !complete);
      if (!was_discarding && too_long) handler_->OnLineTooLong();
      if (!was_discarding && !too_long) handler_->OnLine(line);
      if (!complete) return AwaitInput();
    }
  }

  // What is sent during the rest of this turn goes out together, in the next.
  void Write() {
    if (is_writing_ || is_held_ || !socket_.is_open()) return;
    if (sent_ >= queued_.size() / 2) queued_.erase(0, std::exchange(sent_, 0));
    boost::system::error_code error;
    if (queued_.empty()) {
      if (closing_) std::ignore = socket_.shutdown(Socket::shutdown_send, error);
      if (closing_ && *peer_done_) Drop();
      return;
    }

    is_writing_ = true;
    sent_ += socket_.write_some(boost::asio::buffer(queued_) + sent_, error);
    const auto go_on = [self = shared_from_this()](boost::system::error_code failure) {
      self->is_writing_ = false;
      if (!failure) return self->Write();
      self->Close();
      self->Drop();
    };
    if (error == boost::asio::error::would_block)
      return socket_.async_wait(Socket::wait_write, go_on);
    boost::asio::post(socket_.get_executor(), [go_on, error] { go_on(error); });
  }

  Socket socket_;
  boost::asio::steady_timer timer_;
  std::string peer_host_;
  LineLimits limits_;
  std::set<SocketConnection*>& all_;
  std::shared_ptr<LineHandler> handler_;
  std::array<char, 4096> chunk_{};
  std::string input_;
  std::size_t searched_ = 0;  // That much of `input_` has no line break.
  std::string queued_;
  std::size_t sent_ = 0;  // Of `queued_`.
  bool is_writing_ = false;
  bool is_held_ = false;
  bool reading_ = false;
  bool paused_ = false;
  bool discarding_ = false;
  std::shared_ptr<std::atomic<bool>> peer_done_ = std::make_shared<std::atomic<bool>>(false);
  bool closing_ = false;
};

}  // namespace shardkeep::detail
