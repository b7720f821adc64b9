#pragma once

#include <optional>

#include "s3/bucket.h"
#include "support/programs.h"

// Ends a test that needs SeaweedFS, where there is none.
#define NEEDS_S3_SERVER()                                     \
  if (!::shardkeep::test::S3Server::IsInstalled()) {          \
    MESSAGE("SKIPPED: there is no weed (SeaweedFS) on PATH"); \
    return;                                                   \
  }

#define NEEDS_MINIO()                                           \
  if (::shardkeep::test::MinioServer::Prefix().empty()) {       \
    MESSAGE("SKIPPED: scripts/install-minio has not been run"); \
    return;                                                     \
  }

namespace shardkeep::test {

inline constexpr const char* kAccessKey = "AKIDSHARDKEEPTEST";
inline constexpr const char* kSecretKey = "s3cret/of+the:test";

// Gives this process and its children the test's credentials, and no proxy.
void UseTestCredentials();

// Has the server save, and waits until its replica has that. Later snapshots of an idle world do
// not go up.
void SaveAndUpload(const RunningServer& server, const Words& save = {"save"});

// A SeaweedFS of its own on loopback, with the bucket "saves".
class S3Server {
 public:
  static bool IsInstalled();

  S3Server();
  S3Server(const S3Server&) = delete;
  S3Server& operator=(const S3Server&) = delete;
  ~S3Server();

  // Its data and its ports outlast these.
  void Stop();
  void Start();
  void Signal(int signal) const { ::kill(process_->Id(), signal); }

  [[nodiscard]] std::string Endpoint() const;
  [[nodiscard]] std::string TlsEndpoint() const;
  [[nodiscard]] std::string Certificate() const { return dir_ / "cert.pem"; }  // Self-signed.
  [[nodiscard]] detail::S3Access Access(const std::string& prefix) const;

  // Replaces an object, as rot or an accident would.
  void Overwrite(const std::string& key, std::string_view bytes) const;

 private:
  enum Port : std::uint8_t {
    kMaster,
    kMasterRpc,
    kVolume,
    kVolumeRpc,
    kFiler,
    kFilerRpc,
    kS3,
    kS3Rpc,
    kTls,
    kPorts
  };

  TempDir dir_;
  std::array<std::string, kPorts> ports_;
  std::optional<Process> process_;
};

// A MinIO of its own on loopback, with the bucket "saves".
class MinioServer {
 public:
  // Where scripts/install-minio has put it, with libcurl 8.14; empty if that has not been run.
  static std::string Prefix();

  MinioServer();
  [[nodiscard]] detail::S3Access Access() const;

 private:
  TempDir dir_;
  std::string address_;
  Process process_;
};

}  // namespace shardkeep::test
