#include "net/service_manager.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/datagram_protocol.hpp>
#include <cstdlib>

namespace shardkeep::detail {

void TellServiceManager(std::string_view state) {
  using Datagrams = boost::asio::local::datagram_protocol;
  const char* const variable = std::getenv("NOTIFY_SOCKET");
  std::string address = variable == nullptr ? "" : variable;
  if (address.empty()) return;
  if (address.starts_with('@')) address[0] = '\0';  // The abstract namespace.
  try {
    boost::asio::io_context context;
    Datagrams::socket socket(context, Datagrams());
    socket.non_blocking(true);
    socket.send_to(boost::asio::buffer(state), Datagrams::endpoint(address));
  } catch (const boost::system::system_error&) {
    return;  // The manager then times the start out, and says so.
  }
}

}  // namespace shardkeep::detail
