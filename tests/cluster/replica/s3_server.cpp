#include "cluster/replica/s3_server.h"

#include <arpa/inet.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <random>

namespace shardkeep::test {
namespace {

// Keeps the other tests that run meanwhile from choosing `port`, until this process ends.
bool ClaimAmongTests(std::uint16_t port) {
  sockaddr_un name{AF_UNIX, {}};  // Its first byte is 0, so it is no file.
  ("shardkeep-test-port-" + std::to_string(port)).copy(&name.sun_path[1], sizeof name.sun_path - 1);
  const int claim = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (::bind(claim, reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0) return true;
  ::close(claim);
  return false;
}

// Below the range that the kernel gives out, so that none is taken while the server is stopped.
std::string FreePort() {
  for (std::random_device random;;) {
    const auto port = static_cast<std::uint16_t>(10'000 + random() % 20'000);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    const int probe = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool is_free =
        ::bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    ::close(probe);
    if (is_free && ClaimAmongTests(port)) return std::to_string(port);
  }
}

void MakeBucketOnceStarted(Process& server, detail::S3Access access) {
  access.attempts = 1;
  detail::S3Connection connection(access);
  WaitFor("the S3 server", [&] {
    REQUIRE_MESSAGE(server.IsRunning(), server.Log());
    return ErrorOf([&] {
             connection.Send({.method = "PUT", .key = "", .tolerated = {409}});
             connection.Send({.method = "PUT", .key = "ready", .body = "yes"});
           })
        .empty();
  });
}

}  // namespace

void UseTestCredentials() {
  ::setenv("AWS_ACCESS_KEY_ID", kAccessKey, 1);
  ::setenv("AWS_SECRET_ACCESS_KEY", kSecretKey, 1);
  ::setenv("no_proxy", "*", 1);
  for (const char* name : {"AWS_SESSION_TOKEN", "AWS_CA_BUNDLE", "AWS_REGION", "AWS_PROFILE"})
    ::unsetenv(name);
}

void SaveAndUpload(const RunningServer& server, const Words& save) {
  const std::uint64_t saved =
      std::stoull(server.Admin(save).substr(std::strlen("saved snapshot ")));
  WaitFor("the upload", [&] { return server.Status().at("replica").at("snapshot") >= saved; });
}

bool S3Server::IsInstalled() { return Run({"sh", "-c", "command -v weed"}).status == 0; }

S3Server::S3Server() {
  UseTestCredentials();
  for (std::string& port : ports_) port = FreePort();
  const Json identity = {
      {"name", "test"},
      {"credentials", Json::array({{{"accessKey", kAccessKey}, {"secretKey", kSecretKey}}})},
      {"actions", {"Admin", "Read", "Write", "List"}}};
  WriteFile(dir_ / "s3.json", Json{{"identities", Json::array({identity})}}.dump());
  Output({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
          "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
          dir_ / "key.pem", "-out", Certificate()});
  Start();
}

S3Server::~S3Server() {
  process_.reset();
  for (const auto& [role, port] : {std::pair("master", kMasterRpc),
                                   {"volume", kVolumeRpc},
                                   {"filer", kFilerRpc},
                                   {"s3", kS3Rpc}})
    ::unlink(
        (std::string("/tmp/seaweedfs-") + role + "-grpc-" + ports_.at(port) + ".sock").c_str());
}

void S3Server::Stop() { process_->Stop(SIGKILL); }

void S3Server::Start() {
  process_.emplace(Words{"weed",
                         "server",
                         "-dir=" + dir_ / "",
                         "-ip=127.0.0.1",
                         "-ip.bind=127.0.0.1",
                         "-master.telemetry=false",
                         "-master.peers=none",
                         "-master.volumeSizeLimitMB=1000",
                         "-master.port=" + ports_[kMaster],
                         "-master.port.grpc=" + ports_[kMasterRpc],
                         "-volume.max=40",
                         "-volume.minFreeSpace=0",
                         "-volume.port=" + ports_[kVolume],
                         "-volume.port.grpc=" + ports_[kVolumeRpc],
                         "-filer.port=" + ports_[kFiler],
                         "-filer.port.grpc=" + ports_[kFilerRpc],
                         "-filer.localSocket=" + dir_ / "filer.sock",
                         "-s3",
                         "-s3.config=" + dir_ / "s3.json",
                         "-s3.domainName=localhost",
                         "-s3.port=" + ports_[kS3],
                         "-s3.port.grpc=" + ports_[kS3Rpc],
                         "-s3.port.https=" + ports_[kTls],
                         "-s3.cert.file=" + Certificate(),
                         "-s3.key.file=" + dir_ / "key.pem",
                         "-s3.port.iceberg=0",
                         "-s3.localSocket=" + dir_ / "s3.sock"});
  MakeBucketOnceStarted(process_.value(), Access(""));
}

std::string S3Server::Endpoint() const { return "http://127.0.0.1:" + ports_[kS3]; }
std::string S3Server::TlsEndpoint() const { return "https://127.0.0.1:" + ports_[kTls]; }

detail::S3Access S3Server::Access(const std::string& prefix) const {
  return {{.endpoint = Endpoint(), .bucket = "saves", .prefix = prefix},
          detail::Credentials::Find()};
}

void S3Server::Overwrite(const std::string& key, std::string_view bytes) const {
  detail::S3Connection(Access("")).Send({.method = "PUT", .key = key, .body = bytes});
}

std::string MinioServer::Prefix() {
  const std::string prefix = SHARDKEEP_SOURCE "/build/minio";
  return std::filesystem::exists(prefix + "/bin/minio") ? prefix : "";
}

MinioServer::MinioServer()
    : address_("127.0.0.1:" + FreePort()),
      process_({"env", "-i", "HOME=" + dir_ / "", "MINIO_UPDATE=off", "MINIO_BROWSER=off",
                std::string("MINIO_ROOT_USER=") + kAccessKey,
                std::string("MINIO_ROOT_PASSWORD=") + kSecretKey, Prefix() + "/bin/minio", "server",
                "--address", address_, dir_ / "data"}) {
  UseTestCredentials();
  MakeBucketOnceStarted(process_, Access());
}

detail::S3Access MinioServer::Access() const {
  return {{.endpoint = "http://" + address_, .bucket = "saves", .prefix = "one"},
          detail::Credentials::Find()};
}

}  // namespace shardkeep::test
