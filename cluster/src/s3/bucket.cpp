#include "s3/bucket.h"

#include <list>
#include <pugixml.hpp>
#include <sstream>

#include "base/concat.h"
#include "base/envelope.h"

namespace shardkeep::detail {
namespace {

constexpr long kPartialContent = 206;
constexpr long kForbidden = 403;
constexpr long kNotFound = 404;
constexpr long kPreconditionFailed = 412;
constexpr long kRangeNotSatisfiable = 416;
constexpr long kNotImplemented = 501;

[[noreturn]] void RefuseStore(const ReplicaLocation& location, std::string_view fault) {
  throw RefusedError(Concat(location.endpoint, " ", fault,
                            ", so it cannot keep two servers from writing one replica"));
}

// A reply that is cut short or is of another kind must not pass for an empty listing or a success.
class XmlReply {
 public:
  XmlReply(const S3Reply& reply, const char* root_name) {
    if (document_.load_buffer(reply.body.data(), reply.body.size()))
      root = document_.child(root_name);
    if (!root) throw UnavailableError(Concat("the store's reply is not a whole ", root_name));
  }

  [[nodiscard]] bool IsTruncated() const { return root.child("IsTruncated").text().as_bool(); }

  pugi::xml_node root;

 private:
  pugi::xml_document document_;
};

void TurnPage(S3Request& request, const std::map<std::string, std::string>& markers) {
  const std::map<std::string, std::string> before = request.query;
  for (const auto& [name, value] : markers) {
    if (!value.empty()) request.query[name] = value;
  }
  if (request.query == before) throw Error("the store's listing does not advance to its next page");
}

std::string ReadRange(const File& file, std::uint64_t begin, std::uint64_t end) {
  std::string bytes(end - begin, '\0');
  if (file.Read(begin, std::as_writable_bytes(std::span(bytes))) != bytes.size())
    throw DamageError("a file was cut short while it was being uploaded");
  return bytes;
}

}  // namespace

std::string Bucket::KeyOf(const std::string& name) const {
  return Location().prefix.empty() ? name : Concat(Location().prefix, "/", name);
}

// Older Ceph denies a missing key to whoever may list only a prefix. A listing tells that from a
// real denial.
std::optional<S3Reply> Bucket::GetIfThere(const std::string& name, const HttpHeaders& headers) {
  S3Request request{.method = "GET",
                    .key = KeyOf(name),
                    .headers = headers,
                    .tolerated = {kNotFound, kRangeNotSatisfiable, kForbidden}};
  S3Reply reply = connection_.Send(request);
  if (reply.status == kForbidden) {
    if (!List(name).contains(name)) return std::nullopt;
    std::erase(request.tolerated, kForbidden);
    reply = connection_.Send(request);
  }
  return reply.status == kNotFound ? std::nullopt : std::optional(std::move(reply));
}

std::optional<S3Reply> Bucket::Get(const std::string& name) { return GetIfThere(name, {}); }

std::optional<std::string> Bucket::GetRange(const std::string& name, std::uint64_t offset,
                                            std::uint64_t size) {
  std::optional<S3Reply> reply =
      GetIfThere(name, {{"range", Concat("bytes=", offset, "-", offset + size - 1)}});
  if (!reply) return std::nullopt;
  if (reply->status == kRangeNotSatisfiable) return "";
  if (reply->status != kPartialContent)
    reply->body.erase(0, offset);  // HTTP lets it send the whole.
  reply->body.resize(std::min<std::size_t>(reply->body.size(), size));
  return std::move(reply->body);
}

std::string Bucket::EtagOf(const std::string& name) {
  return GetIfThere(name, {{"range", "bytes=0-0"}}).value_or(S3Reply()).etag;
}

void Bucket::RequireConditionalWrites(const std::string& scratch_name) {
  if (obeys_conditions_) return;
  try {
    TryConditions(scratch_name);
  } catch (const RefusedError&) {
    Discard(scratch_name);
    throw;
  }
  obeys_conditions_ = true;
  Discard(scratch_name);
}

Bucket::~Bucket() { ends_race_ = true; }

void Bucket::RequireAtomicConditions() {
  if (!race_.valid()) {
    S3Access access = Access();
    access.attempts = 1;
    access.should_stop = [this, outer = access.should_stop] { return ends_race_ || outer(); };
    race_ = std::async(std::launch::async, HasSeveralWinners, std::move(access), wants_bare_etags_);
    race_.wait_for(std::chrono::milliseconds(500));
  }
  RefuseIfRaceIsLost();
}

void Bucket::RefuseIfRaceIsLost() const {
  if (race_.valid() && race_.wait_for(std::chrono::seconds(0)) == std::future_status::ready &&
      race_.get())
    RefuseStore(Location(), "lets several PUTs pass one condition if they come at once");
}

// The racers keep their connections, so the later rounds are the closer ones. No contents come
// twice, so another server's race on the same object can only lower the count of winners.
bool Bucket::HasSeveralWinners(const S3Access& access, bool wants_bare_etags) {
  constexpr int kRacers = 4;
  constexpr int kRounds = 3;
  const std::string name = "race-of-conditions";
  std::list<Bucket> racers;
  for (int i = 0; i < kRacers; ++i)
    racers.emplace_back(access).wants_bare_etags_ = wants_bare_etags;
  const auto wins = [&name](Bucket& racer, const std::string& etag) {
    try {
      return racer.PutIf(name, Concat(RandomToken()), etag).has_value();
    } catch (const Error&) {
      return false;  // A store may tell the losers to come back later.
    }
  };
  bool has_several = false;
  for (int round = 0; round < kRounds && !has_several; ++round) {
    std::string etag;
    try {
      etag = racers.front().Get(name).value_or(S3Reply()).etag;
    } catch (const Error&) {
      break;
    }
    std::vector<std::future<bool>> outcomes;
    for (Bucket& racer : racers)
      outcomes.push_back(std::async(std::launch::async, wins, std::ref(racer), etag));
    // An object that is absent may be deleted again between two PUTs, so that round cannot count.
    const auto winners =
        std::ranges::count_if(outcomes, [](std::future<bool>& won) { return won.get(); });
    has_several = winners > 1 && !etag.empty();
  }
  racers.front().Discard(name);
  return has_several;
}

// Keys may lack the right to delete, and that must not stop the uploads.
void Bucket::Discard(const std::string& name) {
  try {
    Delete(name);
  } catch (const Error&) {
    return;
  }
}

// On an object that exists, since older MinIO ignores If-Match on one that does not.
void Bucket::TryConditions(const std::string& name) {
  // A condition also fails if an earlier attempt got through, and its reply was lost.
  const auto put_if = [&](std::string_view bytes, const std::string& etag) {
    if (std::optional<std::string> stored = PutIf(name, bytes, etag)) return stored;
    const std::optional<S3Reply> found = Get(name);
    if (!found) throw Error(Location().endpoint + " has neither stored an object nor said why not");
    return found->body == bytes ? std::optional(found->etag) : std::nullopt;
  };
  const std::optional<std::string> first = put_if("first", "");
  if (!first) RefuseStore(Location(), "refuses If-None-Match for a new object");
  wants_bare_etags_ = false;
  if (!put_if("second", *first)) {
    wants_bare_etags_ = true;
    if (!put_if("second", *first)) RefuseStore(Location(), "refuses an If-Match that is right");
  }
  if (PutIf(name, "stale", *first)) RefuseStore(Location(), "ignores If-Match");
  if (PutIf(name, "again", "")) RefuseStore(Location(), "ignores If-None-Match");
}

std::optional<std::string> Bucket::PutIf(const std::string& name, std::string_view bytes,
                                         const std::string& etag) {
  RefuseIfRaceIsLost();
  std::string wanted = etag;
  if (wants_bare_etags_) std::erase(wanted, '"');
  const S3Reply reply =
      connection_.Send({.method = "PUT",
                        .key = KeyOf(name),
                        .headers = etag.empty() ? HttpHeaders{{"if-none-match", "*"}}
                                                : HttpHeaders{{"if-match", wanted}},
                        .body = bytes,
                        .tolerated = {kNotFound, kPreconditionFailed, kNotImplemented}});
  if (reply.status == kNotImplemented) RefuseStore(Location(), "has no conditional writes");
  if (reply.status == kNotFound || reply.status == kPreconditionFailed) return std::nullopt;
  if (reply.etag.empty())
    throw Error(Location().endpoint + " gives no ETag, so it is not an S3 store");
  return reply.etag;
}

void Bucket::Upload(const std::string& name, const File& file, std::uint64_t begin,
                    std::uint64_t end) {
  if (end - begin <= kPartBytes) {
    connection_.Send({.method = "PUT", .key = KeyOf(name), .body = ReadRange(file, begin, end)});
    return;
  }
  const XmlReply started(connection_.Send({"POST", KeyOf(name), {{"uploads", ""}}}),
                         "InitiateMultipartUploadResult");
  const Unfinished upload{name, started.root.child_value("UploadId")};
  try {
    UploadParts(upload, file, begin, end);
  } catch (const Error&) {
    const std::exception_ptr cause = std::current_exception();
    try {
      Abort(upload);
    } catch (const Error&) {
      std::rethrow_exception(cause);  // The parts stay until ListUnfinished finds them.
    }
    throw;
  }
}

void Bucket::UploadParts(const Unfinished& upload, const File& file, std::uint64_t begin,
                         std::uint64_t end) {
  constexpr std::uint64_t kMostParts = 10'000;
  const std::uint64_t part_bytes = std::max(kPartBytes, (end - begin) / kMostParts + 1);
  const std::string key = KeyOf(upload.name);
  pugi::xml_document parts;
  pugi::xml_node list = parts.append_child("CompleteMultipartUpload");
  list.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
  for (int number = 1; begin < end; ++number, begin += part_bytes) {
    const S3Reply stored =
        connection_.Send({.method = "PUT",
                          .key = key,
                          .query = {{"partNumber", Concat(number)}, {"uploadId", upload.upload_id}},
                          .body = ReadRange(file, begin, std::min(end, begin + part_bytes))});
    pugi::xml_node part = list.append_child("Part");
    part.append_child("ETag").text() = stored.etag.c_str();
    part.append_child("PartNumber").text() = number;
  }
  std::ostringstream body;
  parts.save(body, "", pugi::format_raw);
  const XmlReply completed(connection_.Send({.method = "POST",
                                             .key = key,
                                             .query = {{"uploadId", upload.upload_id}},
                                             .body = body.view(),
                                             .is_slow = true}),
                           "CompleteMultipartUploadResult");
}

void Bucket::Delete(const std::string& name) {
  connection_.Send({.method = "DELETE", .key = KeyOf(name), .tolerated = {kNotFound}});
}

std::map<std::string, std::uint64_t> Bucket::List(const std::string& start, int page_size) {
  S3Request request{
      "GET", "", {{"list-type", "2"}, {"max-keys", Concat(page_size)}, {"prefix", KeyOf(start)}}};
  for (std::map<std::string, std::uint64_t> sizes;;) {
    const XmlReply page(connection_.Send(request), "ListBucketResult");
    for (const pugi::xml_node object : page.root.children("Contents")) {
      const std::string key = object.child_value("Key");
      if (key.starts_with(KeyOf(start)))
        sizes[key.substr(KeyOf("").size())] = object.child("Size").text().as_ullong();
    }
    if (!page.IsTruncated()) return sizes;
    TurnPage(request, {{"continuation-token", page.root.child_value("NextContinuationToken")}});
  }
}

std::vector<Bucket::Unfinished> Bucket::ListUnfinished(const std::string& start, int page_size) {
  S3Request request{
      "GET", "", {{"max-uploads", Concat(page_size)}, {"prefix", KeyOf(start)}, {"uploads", ""}}};
  for (std::vector<Unfinished> uploads;;) {
    const XmlReply page(connection_.Send(request), "ListMultipartUploadsResult");
    for (const pugi::xml_node upload : page.root.children("Upload")) {
      const std::string key = upload.child_value("Key");
      if (key.starts_with(KeyOf(start)))
        uploads.push_back({key.substr(KeyOf("").size()), upload.child_value("UploadId")});
    }
    if (!page.IsTruncated()) return uploads;
    TurnPage(request, {{"key-marker", page.root.child_value("NextKeyMarker")},
                       {"upload-id-marker", page.root.child_value("NextUploadIdMarker")}});
  }
}

void Bucket::Abort(const Unfinished& upload) {
  connection_.Send({.method = "DELETE",
                    .key = KeyOf(upload.name),
                    .query = {{"uploadId", upload.upload_id}},
                    .tolerated = {kNotFound}});
}

}  // namespace shardkeep::detail
