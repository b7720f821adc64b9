#include "cluster/replica/mock_store.h"

#include <httplib.h>

#include "base/concat.h"

namespace shardkeep::test {
namespace {

std::string BareEtag(const std::string& bytes) {
  return std::to_string(std::hash<std::string>()(bytes));
}
std::string QuotedEtag(const std::string& bytes) { return '"' + BareEtag(bytes) + '"'; }

int Fail(int status, const std::string& code, httplib::Response& response) {
  response.body = "<Error><Code>" + code + "</Code></Error>";
  return status;
}

}  // namespace

MockStore::MockStore(Habit habit) : habit_(habit), http_(std::make_unique<httplib::Server>()) {
  UseTestCredentials();
  constexpr std::size_t kMostConnections = 48;
  http_->new_task_queue = [] { return new httplib::ThreadPool(kMostConnections); };
  http_->set_tcp_nodelay(true).set_keep_alive_max_count(SIZE_MAX).set_keep_alive_timeout(1);
  const auto handle = [this](const httplib::Request& request, httplib::Response& response) {
    Handle(request, response);
  };
  const std::string pattern = "/saves/(.*)";
  http_->Get(pattern, handle).Put(pattern, handle).Delete(pattern, handle);
  // httplib's own backlog of 5 would have most of a pull's connections wait for a second.
  int listener = -1;
  http_->set_socket_options([&listener](int socket) { listener = socket; });
  endpoint_ = "http://127.0.0.1:" + std::to_string(http_->bind_to_any_port("127.0.0.1"));
  http_->set_socket_options(nullptr);
  REQUIRE(::listen(listener, kMostConnections) == 0);
  thread_ = std::thread([this] { http_->listen_after_bind(); });
  WaitFor("the mock store", [&] { return http_->is_running(); });
}

MockStore::~MockStore() {
  http_->stop();
  thread_.join();
}

detail::S3Access MockStore::Access() const {
  return {{.endpoint = endpoint_, .bucket = "saves", .prefix = ""}, detail::Credentials::Find()};
}

std::string MockStore::Section() const {
  return "[replica]\nbucket = 'saves'\nendpoint = '" + endpoint_ + "'\n";
}

std::string MockStore::LatestAuthorization() {
  const std::lock_guard lock(mutex_);
  return authorization_;
}

void MockStore::LoseEverything() {
  const std::lock_guard lock(mutex_);
  objects_.clear();
}

void MockStore::Handle(const httplib::Request& request, httplib::Response& response) {
  const int round_trip = round_trips + 1;
  std::this_thread::sleep_for(delay.load());
  const std::lock_guard lock(mutex_);
  ++requests;
  round_trips = std::max(round_trips.load(), round_trip);
  authorization_ = request.get_header_value("Authorization");
  const std::string key = request.matches[1];
  if (outage != 0) {
    response.status = outage;
  } else if (request.method == "PUT") {
    response.status = Put(key, request, response);
  } else if (request.method == "DELETE") {
    objects_.erase(key);
    response.status = 204;
  } else {
    response.status = key.empty() ? List(request, response) : Get(key, request, response);
  }
}

int MockStore::Put(const std::string& key, const httplib::Request& request,
                   httplib::Response& response) {
  ++puts;
  const auto found = objects_.find(key);
  const bool wants_absent = request.has_header("If-None-Match");
  const bool wants_version = request.has_header("If-Match");
  if (habit_ == Habit::kNeedsContentMd5 && !request.has_header("Content-MD5")) return 400;
  if (habit_ == Habit::kHasNoConditions && (wants_absent || wants_version)) return 501;
  if (habit_ == Habit::kManifestKeepsChanging && key == "manifest") return 412;
  if (wants_absent && habit_ != Habit::kIgnoresIfNoneMatch && found != objects_.end()) return 412;
  if (wants_version && habit_ != Habit::kIgnoresIfMatch) {
    if (found == objects_.end()) return Fail(404, "NoSuchKey", response);
    const std::string etag = habit_ == Habit::kMatchesBareEtagsOnly ? BareEtag(found->second)
                                                                    : QuotedEtag(found->second);
    if (request.get_header_value("If-Match") != etag) return 412;
  }
  if (habit_ == Habit::kTestsAndThenWrites) {
    mutex_.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    mutex_.lock();
  }
  objects_[key] = request.body;
  response.set_header("ETag", QuotedEtag(request.body));
  return 200;
}

int MockStore::Get(const std::string& key, const httplib::Request& request,
                   httplib::Response& response) {
  const auto found = objects_.find(key);
  if (found == objects_.end() && habit_ == Habit::kDeniesMissingKeys)
    return Fail(403, "AccessDenied", response);
  if (found == objects_.end()) return Fail(404, "NoSuchKey", response);
  response.set_header("ETag", QuotedEtag(found->second));
  response.body = found->second;  // httplib cuts out the range.
  return request.ranges.empty() ? 200 : 206;
}

int MockStore::List(const httplib::Request& request, httplib::Response& response) {
  if (!can_list) return 403;
  if (request.has_param("uploads")) {
    response.body = "<ListMultipartUploadsResult/>";
    return 200;
  }
  const std::string prefix = request.get_param_value("prefix");
  const std::string token = request.get_param_value("continuation-token");
  std::string last = token.empty() ? "" : token.substr(1);
  int room = std::stoi(request.get_param_value("max-keys"));
  if (habit_ == Habit::kStartsWithEmptyPage && token.empty()) room = 0;
  response.body = "<ListBucketResult>";
  for (const auto& [key, bytes] : objects_) {
    if (key <= last || !key.starts_with(prefix)) continue;
    if (room-- == 0) {
      response.body += "<IsTruncated>true</IsTruncated><NextContinuationToken>+" + last +
                       "</NextContinuationToken>";
      break;
    }
    response.body +=
        detail::Concat("<Contents><Key>", key, "</Key><Size>", bytes.size(), "</Size></Contents>");
    last = key;
  }
  response.body += "</ListBucketResult>";
  return 200;
}

}  // namespace shardkeep::test
