#include "s3/credentials.h"

#include <boost/property_tree/ini_parser.hpp>
#include <cstdlib>
#include <sstream>

#include "base/whole_file.h"

namespace shardkeep::detail {
namespace {

std::string EnvironmentVariable(const char* name) {
  const char* const value = std::getenv(name);
  const std::string_view text = Trim(value == nullptr ? "" : value);
  if (text.find_first_of("\r\n") != std::string_view::npos)
    throw Error(Concat(name, " holds a line break"));
  return std::string(text);
}

boost::property_tree::iptree ReadIni(const std::string& path) {
  constexpr std::uint64_t kLargestFile = 1'000'000;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = ReadWholeFile(FileSystem::Real(), path, kLargestFile);
  if (text.find('\0') != std::string::npos) throw Error(path + " is UTF-16; save it as UTF-8");
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::istringstream stream(text);
  boost::property_tree::iptree sections;
  try {
    boost::property_tree::read_ini(stream, sections);
  } catch (const boost::property_tree::ini_parser_error& error) {
    throw Error(Concat(path, ":", error.line(), ": ", error.message()));
  }
  return sections;
}

Credentials WithKeysFromFile(Credentials credentials) {
  const boost::property_tree::iptree sections = ReadIni(credentials.file);
  const std::string title = Concat("[", Printable(credentials.profile), "]");
  const auto section = sections.find(credentials.profile);
  if (section == sections.not_found())
    throw Error(Concat(credentials.file, " has no section ", title));
  const auto value_of = [&](const char* key) {
    std::string value = section->second.get(key, "");
    if (value.find_first_of("\"' \t\r") != std::string::npos) {
      throw Error(Concat(credentials.file, ": ", key, " in ", title,
                         " must stand alone on its line, with no quotes or comment"));
    }
    return value;
  };
  credentials.access_key = value_of("aws_access_key_id");
  credentials.secret_key = value_of("aws_secret_access_key");
  credentials.session_token = value_of("aws_session_token");
  if (credentials.access_key.empty() || credentials.secret_key.empty()) {
    throw Error(Concat(credentials.file, ": ", title,
                       " needs aws_access_key_id and aws_secret_access_key"));
  }
  return credentials;
}

}  // namespace

Credentials Credentials::Find() {
  Credentials found;
  found.access_key = EnvironmentVariable("AWS_ACCESS_KEY_ID");
  found.secret_key = EnvironmentVariable("AWS_SECRET_ACCESS_KEY");
  found.session_token = EnvironmentVariable("AWS_SESSION_TOKEN");
  found.ca_bundle = EnvironmentVariable("AWS_CA_BUNDLE");
  if (!found.access_key.empty() && !found.secret_key.empty()) return found;
  const std::string needs =
      "the replica needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment";
  if (!found.access_key.empty() || !found.secret_key.empty())
    throw Error(needs + ", and only one of them is set");
  found.file = EnvironmentVariable("AWS_SHARED_CREDENTIALS_FILE");
  if (found.file.empty()) found.file = EnvironmentVariable("HOME") + "/.aws/credentials";
  found.profile = EnvironmentVariable("AWS_PROFILE");
  if (found.profile.empty()) found.profile = "default";
  try {
    return WithKeysFromFile(found);
  } catch (const Error& error) {
    throw Error(Concat(needs, ", or else a credentials file\n  ", error.what()));
  }
}

void Credentials::Refresh() {
  try {
    if (!file.empty()) *this = WithKeysFromFile(*this);
  } catch (const Error&) {
    return;  // If the old keys have expired, the store says so.
  }
}

}  // namespace shardkeep::detail
