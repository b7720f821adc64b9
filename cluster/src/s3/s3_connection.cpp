#include "s3/s3_connection.h"

#include <curl/curl.h>

#include <algorithm>
#include <pugixml.hpp>
#include <thread>

#include "base/concat.h"
#include "base/envelope.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

using namespace std::chrono_literals;

constexpr long kTooManyRequests = 429;

// Signature Version 4 leaves only the unreserved characters of RFC 3986, as libcurl does.
std::string Escape(CURL* curl, std::string_view text) {
  if (text.empty()) return "";
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(curl, text.data(), static_cast<int>(text.size())), curl_free);
  if (escaped == nullptr) throw std::bad_alloc();
  return escaped.get();
}

std::string UrlOf(CURL* curl, const ReplicaLocation& location, const S3Request& request) {
  std::vector<std::string> names;
  for (const std::string_view name : Split(request.key, "/")) names.push_back(Escape(curl, name));
  std::vector<std::string> pairs;
  pairs.reserve(request.query.size());
  for (const auto& [name, value] : request.query) pairs.push_back(name + "=" + Escape(curl, value));
  return Concat(location.BucketUrl(), Join(names, "/"), pairs.empty() ? "" : "?", Join(pairs, "&"));
}

std::size_t Receive(char* bytes, std::size_t /*one*/, std::size_t size, void* body) noexcept {
  auto& text = *static_cast<std::string*>(body);
  if (text.size() + size > S3Connection::kLargestReply) return 0;
  text.append(bytes, size);
  return size;
}

int AskToStop(void* access, curl_off_t, curl_off_t, curl_off_t, curl_off_t) noexcept {
  return static_cast<const S3Access*>(access)->should_stop() ? 1 : 0;
}

bool WillNotPass(CURLcode code) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
         code == CURLE_URL_MALFORMAT || code == CURLE_WRITE_ERROR;
}

CURL* NewHandle() {
  static const bool kReady = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
  CURL* const curl = kReady ? curl_easy_init() : nullptr;
  if (curl == nullptr) throw Error("libcurl cannot be started");
  return curl;
}

}  // namespace

bool SleepUnless(const std::function<bool()>& should_stop, std::chrono::milliseconds duration) {
  constexpr auto kStep = 25ms;
  for (; duration > 0ms && !should_stop(); duration -= kStep)
    std::this_thread::sleep_for(std::min(duration, kStep));
  return !should_stop();
}

S3Connection::S3Connection(S3Access access)
    : access_(std::move(access)), curl_(NewHandle(), curl_easy_cleanup) {}

S3Reply S3Connection::Send(const S3Request& request) {
  std::chrono::milliseconds pause = 100ms;
  for (int attempt = 1;; ++attempt, pause *= 2) {
    try {
      access_.credentials.Refresh();
      S3Reply reply = SendOnce(request);
      // Some stores take one write a second to a key, and answer any more with this.
      if (reply.status == kTooManyRequests) pause = std::max<std::chrono::milliseconds>(pause, 2s);
      Judge(request, reply);
      return reply;
    } catch (const UnavailableError&) {
      // The random half keeps many shards from coming back in step.
      const auto jitter = pause * static_cast<int>(RandomToken() % 100) / 200;
      if (attempt >= access_.attempts || !SleepUnless(access_.should_stop, pause / 2 + jitter))
        throw;
    }
  }
}

S3Reply S3Connection::SendOnce(const S3Request& request) {
  if (access_.should_stop()) throw UnavailableError(Failure(request, "it was told to stop"));
  CURL* const curl = curl_.get();
  const Credentials& credentials = access_.credentials;
  const std::string url = UrlOf(curl, access_.location, request);
  HttpHeaders all_headers = request.headers;
  // A bucket with Object Lock takes no object without this.
  if (request.method == "PUT") all_headers["content-md5"] = Md5InBase64(request.body);
  const bool has_body = request.method == "PUT" || request.method == "POST";
  if (has_body) all_headers["content-type"] = "application/octet-stream";
  SignRequest(request.method, url, request.body, credentials, access_.location.region, WallNow(),
              all_headers);
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  for (const auto& [name, value] : all_headers) {
    curl_slist* const longer = curl_slist_append(headers.get(), Concat(name, ": ", value).c_str());
    if (longer == nullptr) throw std::bad_alloc();
    if (headers == nullptr) headers.reset(longer);
  }

  S3Reply reply;
  std::array<char, CURL_ERROR_SIZE> cause{};
  const auto set = [&](CURLoption option, auto value) {
    if (const CURLcode code = curl_easy_setopt(curl, option, value); code != CURLE_OK)
      throw Error(Failure(request, curl_easy_strerror(code)));
  };
  // After the reset, certificates and host names are verified, and redirects are not followed.
  const std::unique_ptr<void, void (*)(void*)> reset_at_end(curl, curl_easy_reset);
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (!credentials.ca_bundle.empty()) {
    set(CURLOPT_CAINFO, credentials.ca_bundle.c_str());
    // Or the system's roots would be trusted too. A TLS library that fails this has no such folder.
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  set(CURLOPT_HTTPHEADER, headers.get());
  if (has_body) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
  set(CURLOPT_WRITEFUNCTION, &Receive);
  set(CURLOPT_WRITEDATA, &reply.body);
  set(CURLOPT_XFERINFOFUNCTION, &AskToStop);
  set(CURLOPT_XFERINFODATA, &access_);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Or giving up would wait for a slow name server.
  // That includes looking the name up, and glibc waits 5 s for each of up to three name servers.
  set(CURLOPT_CONNECTTIMEOUT, 20L);
  set(CURLOPT_LOW_SPEED_LIMIT, 100L);
  set(CURLOPT_LOW_SPEED_TIME,
      static_cast<long>(access_.patience.count() * (request.is_slow ? 30 : 1)));
  set(CURLOPT_ERRORBUFFER, cause.data());

  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    const std::string text = Failure(request, code == CURLE_WRITE_ERROR ? "the reply is over 64 MB"
                                              : cause[0] != '\0'        ? cause.data()
                                                                        : curl_easy_strerror(code));
    if (WillNotPass(code)) throw Error(text);
    throw UnavailableError(text);
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  curl_header* etag = nullptr;
  if (curl_easy_header(curl, "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK)
    reply.etag = etag->value;
  return reply;
}

void S3Connection::Judge(const S3Request& request, const S3Reply& reply) const {
  const bool is_success = reply.status / 100 == 2;
  if (is_success && request.method != "POST") return;
  // Completing a multipart upload can fail after its status of 200 has gone out.
  pugi::xml_document document;
  document.load_buffer(reply.body.data(), reply.body.size());
  const pugi::xml_node error = document.child("Error");
  if (is_success && !error) return;
  const std::string_view code = error.child_value("Code");
  const auto& tolerated = request.tolerated;
  // A proxy answers 404 too, when the store behind it is down.
  const bool is_from_a_proxy = reply.status == 404 && code.empty();
  const bool is_about_the_key = reply.status == 404   ? code != "NoSuchBucket" && !is_from_a_proxy
                                : reply.status == 403 ? code == "AccessDenied"
                                                      : true;
  if (is_about_the_key && std::ranges::count(tolerated, reply.status) > 0) return;
  const std::string_view message = error.child_value("Message");
  const std::string text =
      Failure(request, Concat("status ", reply.status, code.empty() ? "" : ", ", code,
                              message.empty() ? "" : ": ", message));
  const bool may_pass = is_from_a_proxy || (reply.status >= 500 && reply.status != 501) ||
                        reply.status == 408 || reply.status == 409 ||
                        reply.status == kTooManyRequests || code == "RequestTimeout" ||
                        code == "SlowDown" || code == "InternalError";
  if (may_pass) throw UnavailableError(text);
  throw Error(text);
}

std::string S3Connection::Failure(const S3Request& request, std::string cause) const {
  constexpr std::size_t kLongestCause = 400;
  const Credentials& credentials = access_.credentials;
  for (const std::string* secret :
       {&credentials.session_token, &credentials.secret_key, &credentials.access_key}) {
    if (secret->empty()) continue;
    for (std::size_t at = cause.find(*secret); at < kLongestCause; at = cause.find(*secret, at + 3))
      cause.replace(at, secret->size(), "***");
  }
  return Concat(request.method, " s3://", access_.location.bucket, "/", Printable(request.key),
                " at ", access_.location.endpoint,
                " failed: ", Printable(cause.substr(0, kLongestCause)));
}

}  // namespace shardkeep::detail
