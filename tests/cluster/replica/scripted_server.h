#pragma once

#include <arpa/inet.h>
#include <unistd.h>

#include <thread>

#include "cluster/replica/s3_server.h"

namespace shardkeep::test {

// Gives fixed replies in turn, for those that a real store cannot be made to give.
class ScriptedServer {
 public:
  struct Reply {
    int status = 200;  // 0 to say nothing until the client gives up.
    std::string body{};
  };

  explicit ScriptedServer(std::vector<Reply> script)
      : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    UseTestCredentials();
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    REQUIRE(::bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
    REQUIRE(::listen(listener_, 8) == 0);
    ::getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    access = {{.endpoint = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)),
               .bucket = "saves",
               .prefix = ""},
              detail::Credentials::Find()};
    thread_ = std::thread([this, script = std::move(script)] {
      for (const Reply& reply : script) Serve(reply);
    });
  }
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer() {
    Finish();
    ::close(listener_);
  }

  // Stops, and returns the head of each request.
  const Words& Finish() {
    ::shutdown(listener_, SHUT_RDWR);
    if (thread_.joinable()) thread_.join();
    return requests_;
  }

  detail::S3Access access;

 private:
  void Serve(const Reply& reply) {
    const int client = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    if (client < 0) return;
    const auto send = [&](const std::string& text) {
      ::send(client, text.data(), text.size(), MSG_NOSIGNAL);
    };
    std::string head;
    for (char c = 0; !head.ends_with("\r\n\r\n") && ::recv(client, &c, 1, 0) == 1;) head += c;
    requests_.push_back(head);
    if (head.find("100-continue") != std::string::npos) send("HTTP/1.1 100 Continue\r\n\r\n");
    const std::size_t length = head.find("Content-Length: ");
    std::string body(length == std::string::npos ? 0 : std::stoul(head.substr(length + 16)), '\0');
    if (reply.status == 0) body += ' ';  // A byte that never comes.
    if (!body.empty()) ::recv(client, body.data(), body.size(), MSG_WAITALL);
    send("HTTP/1.1 " + std::to_string(reply.status) +
         " X\r\nConnection: close\r\nETag: \"e\"\r\nContent-Length: " +
         std::to_string(reply.body.size()) + "\r\n\r\n" + reply.body);
    ::close(client);
  }

  int listener_;
  Words requests_;
  std::thread thread_;
};

}  // namespace shardkeep::test
