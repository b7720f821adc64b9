#include "config/config_values.h"

#include <shardkeep/persist/error.h>

#include <cmath>

#include "base/concat.h"
#include "base/os/c_library.h"
#include "base/words.h"

namespace shardkeep::detail {

Address ParseAddress(std::string_view text) {
  text = Trim(text);
  const std::size_t colon = text.rfind(':');
  std::string host(text.substr(0, colon == std::string_view::npos ? 0 : colon));
  const bool bracketed = host.size() > 2 && host.front() == '[' && host.back() == ']';
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (Lowercase(host) == "localhost") host = "127.0.0.1";
  const auto port = ParseInteger<std::uint16_t>(text.substr(colon + 1));
  if (!port || !(bracketed ? IsIpv6Address(host) : IsIpv4Address(host))) {
    throw Error(
        Concat("\"", Printable(text),
               "\" is not a numeric address with a port up to 65535; write it as \"127.0.0.1:",
               port.value_or(2593), "\""));
  }
  return {host, *port};
}

std::uint64_t ParseByteSize(std::string_view text) {
  text = Trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const double count = ParseReal<double>(digits).value_or(0);
  const std::string unit = Lowercase(Trim(text.substr(digits.size())));
  const std::size_t power =
      unit.empty() ? std::string_view::npos : std::string_view("bkmgt").find(unit[0]);
  const std::string rest = unit.empty() ? "" : unit.substr(1);
  const bool known = power != std::string_view::npos &&
                     (rest.empty() || (power > 0 && (rest == "b" || rest == "ib")));
  const double bytes =
      known ? count * std::pow(rest == "ib" ? 1024 : 1000, static_cast<double>(power)) : 0;
  if (!(bytes >= 1 && bytes < 1e18)) {
    throw Error(
        Concat("\"", Printable(text),
               "\" is not a size above zero with a unit; write it as \"500MB\" or \"20 GiB\""));
  }
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace shardkeep::detail
