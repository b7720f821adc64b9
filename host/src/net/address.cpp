#include "net/address.h"

#include <arpa/inet.h>

namespace shardkeep::detail {

bool IsIpv4Address(const std::string& text) {
  in_addr parsed{};
  return ::inet_pton(AF_INET, text.c_str(), &parsed) == 1;
}

bool IsIpv6Address(const std::string& text) {
  in6_addr parsed{};
  return ::inet_pton(AF_INET6, text.c_str(), &parsed) == 1;
}

}  // namespace shardkeep::detail
