#include "s3/signature.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <shardkeep/persist/error.h>

#include <array>
#include <vector>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

const unsigned char* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

std::string Digest(const EVP_MD* algorithm, std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, algorithm, nullptr) != 1)
    throw Error(Concat("OpenSSL cannot compute ", EVP_MD_name(algorithm)));
  return {digest.begin(), digest.begin() + size};
}

std::string Sha256InHex(std::string_view bytes) {
  return Lowercase(Hex(Digest(EVP_sha256(), bytes)));
}

std::string Hmac(std::string_view key, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> code{};
  unsigned size = 0;
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), Unsigned(text), text.size(),
           code.data(), &size) == nullptr)
    throw Error("OpenSSL cannot compute an HMAC");
  return {code.begin(), code.begin() + size};
}

// As clients send it, and so as a proxy passes it on: with no port if that is the usual one.
std::string_view HostOf(std::string_view scheme, std::string_view authority) {
  const std::string_view usual_port = scheme == "https" ? ":443" : ":80";
  if (authority.ends_with(usual_port)) authority.remove_suffix(usual_port.size());
  return authority;
}

}  // namespace

void SignRequest(std::string_view method, std::string_view url, std::string_view body,
                 const Credentials& credentials, std::string_view region, WallTime now,
                 HttpHeaders& headers) {
  constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";
  const std::size_t host = url.find("://") + 3;
  const std::size_t path = url.find('/', host);
  const std::size_t mark = std::min(url.find('?'), url.size());
  std::string time = FormatTime(now).substr(0, 19) + "Z";
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });
  const std::string body_hash = Sha256InHex(body);
  headers["host"] = HostOf(url.substr(0, host - 3), url.substr(host, path - host));
  headers["x-amz-date"] = time;
  headers["x-amz-content-sha256"] = body_hash;
  if (!credentials.session_token.empty())
    headers["x-amz-security-token"] = credentials.session_token;

  std::string request = Concat(method, "\n", url.substr(path, mark - path), "\n",
                               url.substr(std::min(mark + 1, url.size())), "\n");
  std::vector<std::string> names;
  for (const auto& [name, value] : headers) {
    request += Concat(name, ":", value, "\n");
    names.push_back(name);
  }
  request += Concat("\n", Join(names, ";"), "\n", body_hash);

  const std::string scope = Concat(time.substr(0, 8), "/", region, "/s3/aws4_request");
  std::string key = "AWS4" + credentials.secret_key;
  for (const std::string_view part : Split(scope, "/")) key = Hmac(key, part);
  const std::string signature =
      Hmac(key, Concat(kAlgorithm, "\n", time, "\n", scope, "\n", Sha256InHex(request)));
  headers["authorization"] =
      Concat(kAlgorithm, " Credential=", credentials.access_key, "/", scope,
             ", SignedHeaders=", Join(names, ";"), ", Signature=", Lowercase(Hex(signature)));
}

std::string Md5InBase64(std::string_view bytes) {
  const std::string digest = Digest(EVP_md5(), bytes);
  std::array<unsigned char, std::size_t{2} * EVP_MAX_MD_SIZE> text{};
  const int size = EVP_EncodeBlock(text.data(), Unsigned(digest), static_cast<int>(digest.size()));
  return {text.begin(), text.begin() + size};
}

}  // namespace shardkeep::detail
