#include "s3/location.h"

#include <shardkeep/persist/error.h>

#include <algorithm>

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           punctuation.find(c) != std::string_view::npos;
  });
}

}  // namespace

std::string ReplicaLocation::Text() const {
  return Concat("s3://", bucket, prefix.empty() ? "" : "/", prefix);
}

std::string ReplicaLocation::BucketUrl() const {
  // Amazon's certificates cover one label, so a bucket with a dot in it has to go in the path.
  const bool in_host = addressing == Addressing::kAuto ? endpoint.ends_with(".amazonaws.com") &&
                                                             bucket.find('.') == std::string::npos
                                                       : addressing == Addressing::kVirtualHost;
  const std::size_t host = endpoint.find("://") + 3;
  return in_host ? Concat(endpoint.substr(0, host), bucket, ".", endpoint.substr(host), "/")
                 : Concat(endpoint, "/", bucket, "/");
}

// The text is never echoed, since a password may have been put in it.
std::string ParseEndpoint(std::string_view text) {
  std::string url = Lowercase(Trim(text));
  while (url.ends_with('/')) url.pop_back();
  if (url.find('@') != std::string::npos)
    throw Error(
        "must hold no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead");
  const bool has_scheme = url.starts_with("https://") || url.starts_with("http://");
  if (!has_scheme || !IsMadeOf(url.substr(url.find("://") + 3), ".-_:[]")) {
    throw Error(
        "must be a URL with no path, such as \"https://s3.example.com\" or "
        "\"http://127.0.0.1:8333\"");
  }
  return url;
}

std::string ParseRegion(std::string_view text) {
  if (!IsMadeOf(Trim(text), "-_") || text.size() > 60)
    throw Error("must be a name such as \"eu-central-1\"");
  return std::string(Trim(text));
}

std::string ParseBucket(std::string_view text) {
  text = Trim(text);
  if (!IsMadeOf(text, ".-_") || text.size() < 3 || text.size() > 63) {
    throw Error(Concat(
        "\"", Printable(text.substr(0, 80)),
        "\" is not a bucket's name: give it alone, as 3 to 63 letters, digits, '.' and '-'"));
  }
  return std::string(text);
}

std::string ParsePrefix(std::string_view text) {
  constexpr std::size_t kLongest = 800;  // S3 allows 1,024 bytes in a key.
  if (text.size() > kLongest) throw Error(Concat("a prefix may be at most ", kLongest, " bytes"));
  const std::vector<std::string_view> names = Split(Trim(text), "/");
  for (const std::string_view name : names) {
    if (name == "." || name == ".." || !IsPrintable(name))
      throw Error(Concat("\"", Printable(name), "\" cannot be part of a prefix"));
  }
  return Join(names, "/");
}

std::string_view ToString(Addressing addressing) {
  if (addressing == Addressing::kAuto) return "auto";
  return addressing == Addressing::kPath ? "path" : "virtual";
}

Addressing ParseAddressing(std::string_view text) {
  for (const Addressing style : {Addressing::kAuto, Addressing::kPath, Addressing::kVirtualHost}) {
    if (Lowercase(Trim(text)) == ToString(style)) return style;
  }
  throw Error(R"(must be "auto", "path" or "virtual")");
}

ReplicaLocation ParseS3Url(std::string_view text) {
  constexpr std::string_view kScheme = "s3://";
  if (!text.starts_with(kScheme) ||
      text.substr(0, text.find('/', kScheme.size())).find('@') != std::string_view::npos)
    throw Error("must be written s3://BUCKET/PREFIX");
  text.remove_prefix(kScheme.size());
  const std::size_t slash = std::min(text.find('/'), text.size());
  ReplicaLocation location;
  location.bucket = ParseBucket(text.substr(0, slash));
  location.prefix = ParsePrefix(text.substr(slash));
  return location;
}

}  // namespace shardkeep::detail
