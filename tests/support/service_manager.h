#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "support/testing.h"

namespace shardkeep::test {

// While it lives, the programs that are started tell it what they would tell systemd.
class ServiceManager {
 public:
  ServiceManager() : socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{AF_UNIX, {}};
    (dir_ / "notify").copy(address.sun_path, sizeof address.sun_path - 1);
    REQUIRE(::bind(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
    ::setenv("NOTIFY_SOCKET", address.sun_path, 1);
  }
  ServiceManager(const ServiceManager&) = delete;
  ServiceManager& operator=(const ServiceManager&) = delete;
  ~ServiceManager() {
    ::unsetenv("NOTIFY_SOCKET");
    ::close(socket_);
  }

  // The next message, or nothing if none has come.
  [[nodiscard]] std::string News() const {
    std::string text(100, '\0');
    const ssize_t size = ::recv(socket_, text.data(), text.size(), 0);
    return text.substr(0, static_cast<std::size_t>(std::max<ssize_t>(0, size)));
  }

 private:
  TempDir dir_;
  int socket_;
};

}  // namespace shardkeep::test
