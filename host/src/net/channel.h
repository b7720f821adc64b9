// Messages, with descriptors, between two processes of one machine. A thread of its own receives
// them, so a sender never waits for a receiver that is merely busy.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace shardkeep::detail {

class Channel {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  struct Message {
    static constexpr std::uint8_t kEnd = 0;  // The kind that stands for the other side's going.

    std::uint8_t kind = kEnd;
    std::string bytes{};
    std::vector<int> descriptors{};  // The sender keeps its own, and the receiver owns these.
  };

  // Two connected sockets. Throws IoError.
  static std::pair<int, int> MakeEnds();

  // It owns `socket`. `watch` sees the kind of each message on the receiving thread, first of all.
  explicit Channel(int socket, std::function<void(std::uint8_t)> watch = nullptr);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // Returns false if the other side has gone, or has not taken all of it in time.
  bool Send(const Message& message, Instant deadline = Instant::max());

  // Nothing if none has come by then. Once the other side has gone, each gives kEnd.
  std::optional<Message> Receive(Instant deadline = Instant::max());

  // To both sides, it is as if the other had gone.
  void Cut() const;

 private:
  bool SendBytes(std::string_view bytes, std::vector<int> descriptors, Instant deadline) const;
  bool ReceiveBytes(char* into, std::size_t size, std::vector<int>& descriptors) const;
  [[nodiscard]] Message ReceiveWhole() const;
  void Run(const std::stop_token& stop);

  int socket_;
  std::function<void(std::uint8_t)> watch_;
  std::mutex mutex_;
  std::condition_variable has_come_;
  std::deque<Message> received_;
  std::jthread thread_;
};

}  // namespace shardkeep::detail
