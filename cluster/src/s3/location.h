// Where a world's replica lives. Each check throws Error with the cause and a way to write it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shardkeep::detail {

enum class Addressing : std::uint8_t { kAuto, kPath, kVirtualHost };

struct ReplicaLocation {
  std::string endpoint;  // "https://host[:port]"
  std::string region = "us-east-1";
  std::string bucket;
  std::string prefix;  // With no '/' at either end. May be empty.
  Addressing addressing = Addressing::kAuto;

  [[nodiscard]] std::string Text() const;       // "s3://bucket/prefix"
  [[nodiscard]] std::string BucketUrl() const;  // Ends in '/'.

  friend bool operator==(const ReplicaLocation&, const ReplicaLocation&) = default;
};

std::string ParseEndpoint(std::string_view text);
std::string ParseRegion(std::string_view text);
std::string ParseBucket(std::string_view text);
std::string ParsePrefix(std::string_view text);
Addressing ParseAddressing(std::string_view text);
std::string_view ToString(Addressing addressing);

// The bucket and the prefix of "s3://bucket/prefix".
ReplicaLocation ParseS3Url(std::string_view text);

}  // namespace shardkeep::detail
