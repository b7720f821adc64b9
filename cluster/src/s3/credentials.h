#pragma once

#include <string>

namespace shardkeep::detail {

// The keys to a store. No error's text holds any of them.
struct Credentials {
  // From the environment, or else from the shared credentials file of AWS's tools. Throws, saying
  // where it looked, if there are none.
  static Credentials Find();

  // Reads the file again, if they came from one. While it is missing or half written, they stay.
  void Refresh();

  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::string ca_bundle;

  std::string file;  // Empty if they came from the environment.
  std::string profile;
};

}  // namespace shardkeep::detail
