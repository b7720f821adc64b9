#include "replica/bucket.h"

#include <pugixml.hpp>
#include <sstream>

#include "base/concat.h"

namespace shardkeep::detail {
namespace {

constexpr long kPartialContent = 206;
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

std::optional<S3Reply> Bucket::Get(const std::string& name) {
  S3Reply reply = connection_.Send({.method = "GET", .key = KeyOf(name), .tolerated = {kNotFound}});
  return reply.status == kNotFound ? std::nullopt : std::optional(std::move(reply));
}

std::optional<std::string> Bucket::GetRange(const std::string& name, std::uint64_t offset,
                                            std::uint64_t size) {
  S3Reply reply =
      connection_.Send({.method = "GET",
                        .key = KeyOf(name),
                        .headers = {Concat("Range: bytes=", offset, "-", offset + size - 1)},
                        .tolerated = {kNotFound, kRangeNotSatisfiable}});
  if (reply.status == kNotFound) return std::nullopt;
  if (reply.status == kRangeNotSatisfiable) return "";
  if (reply.status != kPartialContent) reply.body.erase(0, offset);  // HTTP lets it send the whole.
  reply.body.resize(std::min<std::size_t>(reply.body.size(), size));
  return std::move(reply.body);
}

std::string Bucket::EtagOf(const std::string& name) {
  const S3Reply reply = connection_.Send({.method = "GET",
                                          .key = KeyOf(name),
                                          .headers = {"Range: bytes=0-0"},
                                          .tolerated = {kNotFound}});
  return reply.status == kNotFound ? "" : reply.etag;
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
  std::string wanted = etag;
  if (wants_bare_etags_) std::erase(wanted, '"');
  const S3Reply reply =
      connection_.Send({.method = "PUT",
                        .key = KeyOf(name),
                        .headers = {etag.empty() ? "If-None-Match: *" : "If-Match: " + wanted},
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
    std::string key;
    for (const pugi::xml_node object : page.root.children("Contents")) {
      key = object.child_value("Key");
      if (key.starts_with(KeyOf(start)))
        sizes[key.substr(KeyOf("").size())] = object.child("Size").text().as_ullong();
    }
    if (!page.IsTruncated()) return sizes;
    // AWS's tokens hold '+', which libcurl 8.14 to 8.18 signs wrongly. So a token is used only
    // after a page that is empty, as one of nothing but deleted objects is.
    if (key.empty()) {
      TurnPage(request, {{"continuation-token", page.root.child_value("NextContinuationToken")}});
    } else {
      request.query.erase("continuation-token");
      TurnPage(request, {{"start-after", key}});
    }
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
