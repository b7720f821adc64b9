#include "replica/fetcher.h"

#include <algorithm>

namespace shardkeep::detail {

Fetcher::Fetcher(Bucket& bucket) : bucket_(bucket), access_(bucket.Access()) {
  access_.should_stop = [this, is_told_to = access_.should_stop] {
    return is_giving_up_ || is_told_to();
  };
}

void Fetcher::GiveUp() {
  is_giving_up_ = true;
  expected_.clear();  // Waits for those that were started.
  is_giving_up_ = false;
}

void Fetcher::Expect(const std::vector<Range>& ranges) {
  GiveUp();
  if (ranges.size() < 2) return;  // A follower's usual one needs no thread.
  for (const Range& range : ranges) expected_.push_back({range, {}});
}

std::optional<std::string> Fetcher::Get(const Range& range) {
  const auto found = std::ranges::find(expected_, range, &Request::range);
  if (found == expected_.end()) return bucket_.GetRange(range.name, range.offset, range.size);
  expected_.erase(expected_.begin(), found);
  StartSome();
  std::future<std::optional<std::string>> reply = std::move(expected_.front().reply);
  expected_.pop_front();
  return reply.get();
}

void Fetcher::StartSome() {
  constexpr std::size_t kMostRequests = 32;
  constexpr std::uint64_t kMostBytes = 4 * Bucket::kPartBytes;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < std::min(expected_.size(), kMostRequests) && bytes < kMostBytes;
       ++i) {
    Request& request = expected_[i];
    bytes += request.range.size;
    if (request.reply.valid()) continue;
    request.reply =
        std::async(std::launch::async, &Fetcher::FetchOnSpareConnection, this, request.range);
  }
}

std::optional<std::string> Fetcher::FetchOnSpareConnection(const Range& range) {
  std::unique_ptr<Bucket> connection;
  {
    const std::lock_guard lock(mutex_);
    if (!spare_.empty()) {
      connection = std::move(spare_.back());
      spare_.pop_back();
    }
  }
  if (connection == nullptr) connection = std::make_unique<Bucket>(access_);
  std::optional<std::string> bytes = connection->GetRange(range.name, range.offset, range.size);
  const std::lock_guard lock(mutex_);
  spare_.push_back(std::move(connection));
  return bytes;
}

}  // namespace shardkeep::detail
