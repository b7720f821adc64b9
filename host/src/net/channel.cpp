// A message is its head, then a byte for each batch of its descriptors, and then its bytes.
#include "net/channel.h"

#include <poll.h>
#include <shardkeep/persist/error.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <span>

namespace shardkeep::detail {
namespace {

constexpr std::size_t kDescriptorsAtOnce = 250;  // Linux takes 253.

struct MessageHead {
  std::uint32_t kind;
  std::uint32_t descriptors;
  std::uint64_t size;
};

struct alignas(cmsghdr) RoomForDescriptors {
  std::array<char, CMSG_SPACE(kDescriptorsAtOnce * sizeof(int))> bytes{};
};

}  // namespace

std::pair<int, int> Channel::MakeEnds() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw IoError("cannot make a socket: " + std::system_category().message(errno), errno);
  return {ends[0], ends[1]};
}

Channel::Channel(int socket, std::function<void(std::uint8_t)> watch)
    : socket_(socket),
      watch_(std::move(watch)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

Channel::~Channel() {
  thread_.request_stop();
  Cut();
  thread_.join();
  ::close(socket_);
}

void Channel::Cut() const { ::shutdown(socket_, SHUT_RDWR); }

bool Channel::SendBytes(std::string_view bytes, std::vector<int> descriptors,
                        Instant deadline) const {
  while (!bytes.empty()) {
    iovec part{const_cast<char*>(bytes.data()), bytes.size()};
    msghdr header{};
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    RoomForDescriptors room;
    if (const std::size_t size = descriptors.size() * sizeof(int); size > 0) {
      header.msg_control = room.bytes.data();
      header.msg_controllen = CMSG_SPACE(size);
      cmsghdr* const rights = CMSG_FIRSTHDR(&header);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = CMSG_LEN(size);
      std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
    }

    const ssize_t sent = ::sendmsg(socket_, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(sent));
      descriptors.clear();
      continue;
    }
    // With too many descriptors on their way, it must wait for the receiver too.
    const bool is_full = errno == EAGAIN;
    if ((!is_full && errno != ETOOMANYREFS) || std::chrono::steady_clock::now() >= deadline)
      return false;
    pollfd writable{socket_, POLLOUT, 0};
    ::poll(&writable, is_full ? 1 : 0, 1);
  }
  return true;
}

bool Channel::Send(const Message& message, Instant deadline) {
  const MessageHead head{message.kind, static_cast<std::uint32_t>(message.descriptors.size()),
                         message.bytes.size()};
  if (!SendBytes({reinterpret_cast<const char*>(&head), sizeof head}, {}, deadline)) return false;
  for (std::span<const int> rest = message.descriptors; !rest.empty();) {
    const std::span<const int> batch = rest.first(std::min(rest.size(), kDescriptorsAtOnce));
    if (!SendBytes("-", {batch.begin(), batch.end()}, deadline)) return false;
    rest = rest.subspan(batch.size());
  }
  return SendBytes(message.bytes, {}, deadline);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the system writes there.
bool Channel::ReceiveBytes(char* into, std::size_t size, std::vector<int>& descriptors) const {
  for (std::size_t done = 0; done < size;) {
    iovec part{into + done, size - done};
    RoomForDescriptors room;
    msghdr header{};
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = room.bytes.data();
    header.msg_controllen = room.bytes.size();
    const ssize_t received = ::recvmsg(socket_, &header, MSG_CMSG_CLOEXEC);
    if (received < 0 && errno == EINTR) continue;
    if (received <= 0 || (header.msg_flags & MSG_CTRUNC) != 0) return false;

    done += static_cast<std::size_t>(received);
    if (cmsghdr* const rights = CMSG_FIRSTHDR(&header)) {
      const std::size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
      descriptors.resize(descriptors.size() + count);
      std::memcpy(&descriptors[descriptors.size() - count], CMSG_DATA(rights), count * sizeof(int));
    }
  }
  return true;
}

Channel::Message Channel::ReceiveWhole() const {
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 34U;  // More is no message of ours.
  MessageHead head{};
  Message message;
  if (!ReceiveBytes(reinterpret_cast<char*>(&head), sizeof head, message.descriptors) ||
      head.kind > UINT8_MAX || head.size > kMostBytes)
    return {};
  for (char batch = 0; message.descriptors.size() < head.descriptors;) {
    if (!ReceiveBytes(&batch, 1, message.descriptors)) return {};
  }
  message.kind = static_cast<std::uint8_t>(head.kind);
  message.bytes.resize(head.size);
  if (!ReceiveBytes(message.bytes.data(), head.size, message.descriptors)) return {};
  return message;
}

void Channel::Run(const std::stop_token& stop) {
  for (bool has_ended = false; !has_ended;) {
    Message message = ReceiveWhole();
    has_ended = message.kind == Message::kEnd;
    if (watch_ && !stop.stop_requested()) watch_(message.kind);
    const std::lock_guard lock(mutex_);
    received_.push_back(std::move(message));
    has_come_.notify_one();
  }
}

std::optional<Channel::Message> Channel::Receive(Instant deadline) {
  std::unique_lock lock(mutex_);
  if (!has_come_.wait_until(lock, deadline, [&] { return !received_.empty(); }))
    return std::nullopt;
  if (received_.front().kind == Message::kEnd) return Message();
  Message first = std::move(received_.front());
  received_.pop_front();
  return first;
}

}  // namespace shardkeep::detail
