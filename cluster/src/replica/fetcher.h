#pragma once

#include <atomic>
#include <deque>
#include <future>
#include <mutex>

#include "s3/bucket.h"

namespace shardkeep::detail {

// Reads ranges of objects for one thread. Those that it is told to expect are fetched ahead, many
// at once, since a history is thousands of small objects and each costs a round trip.
class Fetcher {
 public:
  struct Range {
    std::string name;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    friend bool operator==(const Range&, const Range&) = default;
  };

  explicit Fetcher(Bucket& bucket);
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  ~Fetcher() { GiveUp(); }

  // Replaces what is expected. The ranges come in the order in which Get will ask for them.
  void Expect(const std::vector<Range>& ranges);

  // As Bucket::GetRange. Any expected range that comes before this one is dropped.
  std::optional<std::string> Get(const Range& range);

 private:
  struct Request {
    Range range;
    std::future<std::optional<std::string>> reply;  // Valid once it has been started.
  };

  void StartSome();
  std::optional<std::string> FetchOnSpareConnection(const Range& range);
  void GiveUp();

  Bucket& bucket_;
  S3Access access_;  // For the spare connections.
  std::atomic<bool> is_giving_up_ = false;
  std::mutex mutex_;  // For `spare_`.
  std::vector<std::unique_ptr<Bucket>> spare_;
  std::deque<Request> expected_;
};

}  // namespace shardkeep::detail
