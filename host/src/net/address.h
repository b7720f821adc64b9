#pragma once

#include <cstdint>
#include <string>

namespace shardkeep::detail {

struct Address {
  std::string host = "127.0.0.1";  // Numeric, IPv4 or IPv6.
  std::uint16_t port = 0;

  [[nodiscard]] std::string Text() const {
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" +
           std::to_string(port);
  }
  [[nodiscard]] bool IsLoopback() const { return host.starts_with("127.") || host == "::1"; }
  friend bool operator==(const Address&, const Address&) = default;
};

bool IsIpv4Address(const std::string& text);
bool IsIpv6Address(const std::string& text);

}  // namespace shardkeep::detail
