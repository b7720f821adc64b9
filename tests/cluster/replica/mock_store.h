#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "cluster/replica/s3_server.h"

namespace httplib {
class Server;
struct Request;
struct Response;
}  // namespace httplib

namespace shardkeep::test {

// The bucket "saves", in memory and on loopback. It stands in for the stores that cannot be run
// here, by the habits that their documents and their source describe. It checks no signature, and
// takes no upload in parts.
class MockStore {
 public:
  enum class Habit : std::uint8_t {
    kNone,
    kIgnoresIfMatch,
    kIgnoresIfNoneMatch,
    kHasNoConditions,
    kMatchesBareEtagsOnly,  // Older Ceph.
    kNeedsContentMd5,       // Object Lock.
    kStartsWithEmptyPage,   // AWS, after many deletions.
    kDeniesMissingKeys,     // Ceph, if only a prefix may be listed.
    kTestsAndThenWrites,    // SeaweedFS 4.16: PUTs that come at once all pass their condition.
    kManifestKeepsChanging,
  };

  explicit MockStore(Habit habit = Habit::kNone);
  MockStore(const MockStore&) = delete;
  MockStore& operator=(const MockStore&) = delete;
  ~MockStore();

  [[nodiscard]] detail::S3Access Access() const;
  [[nodiscard]] std::string Section() const;  // The [replica] of a config, which can be added to.
  [[nodiscard]] std::string LatestAuthorization();
  void LoseEverything();

  std::atomic<int> outage = 0;  // Unless it is 0, the status of every reply.
  std::atomic<bool> can_list = true;
  std::atomic<std::chrono::milliseconds> delay{};  // Of each request.

  std::atomic<int> puts = 0;
  std::atomic<int> requests = 0;
  std::atomic<int> round_trips =
      0;  // The longest chain of requests, each sent after the last ended.

 private:
  void Handle(const httplib::Request& request, httplib::Response& response);
  int Put(const std::string& key, const httplib::Request& request, httplib::Response& response);
  int Get(const std::string& key, const httplib::Request& request, httplib::Response& response);
  int List(const httplib::Request& request, httplib::Response& response);

  const Habit habit_;
  std::mutex mutex_;  // For these two.
  std::map<std::string, std::string> objects_;
  std::string authorization_;
  std::unique_ptr<httplib::Server> http_;
  std::string endpoint_;
  std::thread thread_;
};

}  // namespace shardkeep::test
