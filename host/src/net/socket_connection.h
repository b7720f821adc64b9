// LineConnection over an Asio stream socket. For event_loop.cpp only.
#pragma once

#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <tuple>

#include "net/event_loop.h"

namespace shardkeep::detail {

// It keeps itself alive through whichever operation is pending; while paused, that is its timer.
class SocketConnection final : public LineConnection,
                               public std::enable_shared_from_this<SocketConnection> {
 public:
  using Socket = boost::asio::generic::stream_protocol::socket;

  SocketConnection(Socket socket, std::string peer_host, LineLimits limits)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor()),
        peer_host_(std::move(peer_host)),
        limits_(limits) {}

  void Start(const EventLoop::MakeHandler& make_handler) {
    handler_ = make_handler(*this);
    Read();
  }

  void Send(std::string_view bytes) override {
    if (closing_) return;
    const bool fits = queued_.size() + sending_.size() + bytes.size() <= limits_.send_queue;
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
    if (reading_ || *peer_done_ || !socket_.is_open()) return;
    reading_ = true;
    socket_.async_read_some(boost::asio::buffer(chunk_), [self = shared_from_this()](
                                                             boost::system::error_code error,
                                                             std::size_t size) {
      self->reading_ = false;
      *self->peer_done_ = error.failed();
      if (self->closing_) {
        self->Write();
        return self->Read();
      }
      self->input_.append(self->chunk_.data(), size);
      if (error == boost::asio::error::eof && !self->input_.empty() && self->input_.back() != '\n')
        self->input_ += '\n';
      self->HandleLines();
      self->ReadAhead();
    });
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

  void Write() {
    if (!sending_.empty() || !socket_.is_open()) return;
    if (queued_.empty()) {
      boost::system::error_code ignored;
      if (closing_) std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
      if (closing_ && *peer_done_) Drop();
      return;
    }
    sending_.swap(queued_);
    boost::asio::async_write(
        socket_, boost::asio::buffer(sending_),
        [self = shared_from_this()](boost::system::error_code error, std::size_t) {
          self->sending_.clear();
          if (!error) return self->Write();
          self->Close();
          self->Drop();
        });
  }

  Socket socket_;
  boost::asio::steady_timer timer_;
  std::string peer_host_;
  LineLimits limits_;
  std::shared_ptr<LineHandler> handler_;
  std::array<char, 4096> chunk_{};
  std::string input_;
  std::size_t searched_ = 0;  // That much of `input_` has no line break.
  std::string queued_;
  std::string sending_;
  bool reading_ = false;
  bool paused_ = false;
  bool discarding_ = false;
  std::shared_ptr<std::atomic<bool>> peer_done_ = std::make_shared<std::atomic<bool>>(false);
  bool closing_ = false;
};

}  // namespace shardkeep::detail
