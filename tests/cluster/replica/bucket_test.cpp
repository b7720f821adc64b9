// The S3 protocol: against a real store where that can show it, and otherwise against a script.
#include "cluster/replica/scripted_server.h"
#include "persist/store/raw_store.h"

namespace shardkeep::test {
namespace {

using detail::Bucket;

std::string ErrorXml(const std::string& code, const std::string& message = "") {
  return "<?xml version=\"1.0\"?>\n  <Error><Code>" + code + "</Code><Message>" + message +
         "</Message></Error>";
}

struct LargeFile {
  LargeFile() { WriteFile(dir / "large", bytes); }
  [[nodiscard]] std::unique_ptr<File> Open() const {
    return FileSystem::Real().Open(dir / "large", FileSystem::Mode::kRead);
  }

  TempDir dir;
  std::string bytes = Noise(Bucket::kPartBytes + 1000, 1);
};

TEST_CASE("a real store takes our signatures, pages, parts, conditions and both kinds of address") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  const std::string prefix = "a b+c/Zoë&=~%41";
  Bucket bucket(s3.Access(prefix));

  CHECK_FALSE(bucket.Get("one").has_value());
  const std::string first = bucket.PutIf("one", "1", "").value();
  CHECK_FALSE(bucket.PutIf("one", "again", "").has_value());
  CHECK(bucket.PutIf("one", "22", first).has_value());
  CHECK_FALSE(bucket.PutIf("one", "stale", first).has_value());
  CHECK(bucket.Get("one").value().body == "22");

  const LargeFile large;
  bucket.Upload("many/large", *large.Open(), 7, large.bytes.size());
  CHECK(bucket.GetRange("many/large", Bucket::kPartBytes - 10, 5000).value() ==
        large.bytes.substr(Bucket::kPartBytes - 3));
  std::map<std::string, std::uint64_t> expected = {{"many/large", large.bytes.size() - 7}};
  for (std::uint64_t i = 1; i <= 6; ++i) {
    bucket.Upload("many/" + std::to_string(i), *large.Open(), 0, i);
    expected["many/" + std::to_string(i)] = i;
  }
  CHECK((bucket.List("many/", 2) == expected));

  for (const char* name : {"/many/x", "/many/y", "/many/z"})
    detail::S3Connection(s3.Access("")).Send({"POST", prefix + name, {{"uploads", ""}}});
  CHECK(bucket.ListUnfinished("many/", 2).size() == 3);
  for (const Bucket::Unfinished& upload : bucket.ListUnfinished("many/")) bucket.Abort(upload);
  CHECK(bucket.ListUnfinished("many/").empty());

  detail::S3Access other = s3.Access(prefix);
  other.location.endpoint.replace(other.location.endpoint.find("127.0.0.1"), 9, "localhost");
  other.location.addressing = detail::Addressing::kVirtualHost;
  CHECK(other.location.BucketUrl().starts_with("http://saves.localhost:"));
  CHECK(Bucket(other).Get("one").value().body == "22");
  CHECK((Bucket(other).List("many/", 3) == expected));

  other = s3.Access(prefix);
  other.location.endpoint = s3.TlsEndpoint();
  CHECK_ERROR(Bucket(other).Get("one"), "certificate");
  other.credentials.ca_bundle = s3.Certificate();
  CHECK(Bucket(other).Get("one").value().body == "22");
  other.location.bucket = "absent";
  CHECK_ERROR(Bucket(other).Get("one"), "NoSuchBucket");
  other.credentials.secret_key = "wrong";
  CHECK_ERROR(Bucket(other).Get("one"), "status 403, SignatureDoesNotMatch");
}

TEST_CASE("a busy, failing or silent store is tried again, and a refusal is not") {
  ScriptedServer busy({{503, ErrorXml("SlowDown")},
                       {500, ""},
                       {409, ErrorXml("ConditionalRequestConflict")},
                       {0},
                       {200}});
  busy.access.patience = std::chrono::seconds(1);
  CHECK(Bucket(busy.access).PutIf("key", "bytes", "") == "\"e\"");
  CHECK(busy.Finish().size() == 5);

  ScriptedServer down({{503}, {503}, {200}});
  down.access.attempts = 2;
  CHECK_THROWS_AS(Bucket(down.access).Get("key"), detail::UnavailableError);

  ScriptedServer refusing(
      {{403, ErrorXml("Denied", std::string("\x1b[2J") + kAccessKey + kSecretKey + " t0ken")},
       {200}});
  refusing.access.credentials.session_token = "t0ken";
  CHECK_ERROR(Bucket(refusing.access).Get("key"), "[2J****** ***");
  REQUIRE(refusing.Finish().size() == 1);
  CHECK_CONTAINS(refusing.Finish()[0], ";x-amz-security-token, Signature=");
}

TEST_CASE(
    "an error inside a 200, or half a reply, does not pass for a stored object or an empty "
    "listing") {
  const LargeFile large;
  const auto upload = [&](const std::vector<ScriptedServer::Reply>& completions) {
    std::vector<ScriptedServer::Reply> script = {
        {200,
         "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>"},
        {},
        {}};
    script.insert(script.end(), completions.begin(), completions.end());
    script.push_back({204});  // For the abort.
    ScriptedServer server(script);
    return ErrorOf(
        [&] { Bucket(server.access).Upload("key", *large.Open(), 0, large.bytes.size()); });
  };
  CHECK(upload({{200, ErrorXml("InternalError")}, {200, "<CompleteMultipartUploadResult/>"}}) ==
        "");
  CHECK_CONTAINS(upload({{200, ErrorXml("InvalidPart")}}), "status 200, InvalidPart");
  CHECK_CONTAINS(upload({{200, "   "}}), "not a whole CompleteMultipartUploadResult");

  ScriptedServer listings(
      {{200, "<ListBucketResult><Contents>"},
       {200, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"}});
  CHECK_ERROR(Bucket(listings.access).List(""), "not a whole ListBucketResult");
  CHECK_ERROR(Bucket(listings.access).List(""), "does not advance");
}

TEST_CASE("a replica's address is read as people write it") {
  detail::ReplicaLocation location = detail::ParseS3Url("s3://saves//eu/one/");
  location.endpoint = detail::ParseEndpoint(" HTTPS://s3.eu-west-1.amazonaws.com/ ");
  CHECK(location.prefix == "eu/one");
  CHECK(location.BucketUrl() == "https://saves.s3.eu-west-1.amazonaws.com/");
  location.bucket = "my.saves";
  CHECK(location.BucketUrl() == "https://s3.eu-west-1.amazonaws.com/my.saves/");
  CHECK_ERROR(detail::ParseEndpoint("s3.example.com"), "must be a URL");
  CHECK_ERROR(detail::ParseEndpoint("https://host/saves"), "with no path");
  CHECK(ErrorOf([] {
          detail::ParseEndpoint("https://me:hunter2@host");
        }).starts_with("must hold no credentials"));
  CHECK_ERROR(detail::ParseS3Url("s3://saves/a/../b"), "cannot be part of a prefix");
}

// The example of "Signature Calculations for the Authorization Header" in Amazon's S3 reference.
TEST_CASE("a request is signed as Amazon's own example is") {
  detail::Credentials credentials;
  credentials.access_key = "AKIAIOSFODNN7EXAMPLE";
  credentials.secret_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY";
  detail::HttpHeaders headers;
  const WallTime time = std::chrono::sys_days(std::chrono::year(2013) / 5 / 24);
  SignRequest("GET", "https://examplebucket.s3.amazonaws.com:443/?max-keys=2&prefix=J", "",
              credentials, "us-east-1", time, headers);
  CHECK_CONTAINS(headers.at("authorization"),
                 "Signature=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
}

}  // namespace
}  // namespace shardkeep::test
