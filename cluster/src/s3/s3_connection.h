// Signed requests to an S3 store, with time-outs and back-off. The one file that knows libcurl.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "s3/credentials.h"
#include "s3/errors.h"
#include "s3/location.h"
#include "s3/signature.h"

namespace shardkeep::detail {

struct S3Access {
  ReplicaLocation location;
  Credentials credentials;
  std::function<bool()> should_stop = [] { return false; };  // Asked at least once a second.
  int attempts = 5;
  std::chrono::seconds patience{20};  // With a transfer that makes no progress.
};

struct S3Request {
  std::string method;
  std::string key;                             // Within the bucket; empty for the bucket itself.
  std::map<std::string, std::string> query{};  // Sorted, as a signature needs it.
  HttpHeaders headers{};
  std::string_view body{};
  bool is_slow = false;           // The store may work on it for minutes, sending next to nothing.
  std::vector<long> tolerated{};  // Statuses of failure that are returned, not thrown.
};

struct S3Reply {
  long status = 0;
  std::string etag;
  std::string body;
};

// Waits that long, or until `should_stop`. Returns whether it waited it out.
bool SleepUnless(const std::function<bool()>& should_stop, std::chrono::milliseconds duration);

// For one thread at a time.
class S3Connection {
 public:
  static constexpr std::size_t kLargestReply = 64'000'000;

  explicit S3Connection(S3Access access);

  S3Reply Send(const S3Request& request);

  [[nodiscard]] bool ShouldStop() const { return access_.should_stop(); }
  [[nodiscard]] const S3Access& Access() const { return access_; }
  [[nodiscard]] const ReplicaLocation& Location() const { return access_.location; }

 private:
  S3Reply SendOnce(const S3Request& request);
  void Judge(const S3Request& request, const S3Reply& reply) const;
  [[nodiscard]] std::string Failure(const S3Request& request, std::string cause) const;

  S3Access access_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace shardkeep::detail
