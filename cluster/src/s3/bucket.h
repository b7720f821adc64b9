#pragma once

#include <shardkeep/persist/file_system.h>

#include <atomic>
#include <future>
#include <optional>

#include "s3/s3_connection.h"

namespace shardkeep::detail {

// The objects below one prefix. Names are relative to it. For one thread at a time.
class Bucket {
 public:
  // No transfer holds more than this in memory, unless a file needs over 10,000 parts.
  static constexpr std::uint64_t kPartBytes = std::uint64_t{8} << 20U;

  struct Unfinished {
    std::string name;
    std::string upload_id;
  };

  explicit Bucket(S3Access access) : connection_(std::move(access)) {}
  Bucket(const Bucket&) = delete;
  Bucket& operator=(const Bucket&) = delete;
  ~Bucket();

  // These give nothing if there is no such object. A range is cut short where the object ends.
  std::optional<S3Reply> Get(const std::string& name);
  std::optional<std::string> GetRange(const std::string& name, std::uint64_t offset,
                                      std::uint64_t size);

  // Empty if there is no such object.
  std::string EtagOf(const std::string& name);

  // Tries conditions that hold, and some that do not, on an object `scratch_name` that it makes and
  // deletes. Throws RefusedError unless the store obeys them all. Once it has passed, it does
  // nothing.
  void RequireConditionalWrites(const std::string& scratch_name);

  // After that. Some stores test a condition and then write, with nothing to keep another PUT out
  // in between, so this races several. Others keep the losers waiting for seconds. Then the race
  // goes on in the background, and if the store fails it, PutIf throws from then on.
  void RequireAtomicConditions();

  // Writes only if the object has that ETag, or with an empty one, only if it is absent. Returns
  // the new ETag, or nothing if it was not so; which may be because an earlier attempt got through.
  std::optional<std::string> PutIf(const std::string& name, std::string_view bytes,
                                   const std::string& etag);

  // Stores the bytes of `file` from `begin` to `end`, in parts if they are many.
  void Upload(const std::string& name, const File& file, std::uint64_t begin, std::uint64_t end);

  void Delete(const std::string& name);

  // The size of each object whose name starts with `start`.
  std::map<std::string, std::uint64_t> List(const std::string& start, int page_size = 1000);

  std::vector<Unfinished> ListUnfinished(const std::string& start, int page_size = 1000);
  void Abort(const Unfinished& upload);

  [[nodiscard]] bool ShouldStop() const { return connection_.ShouldStop(); }
  [[nodiscard]] const S3Access& Access() const { return connection_.Access(); }
  [[nodiscard]] const ReplicaLocation& Location() const { return connection_.Location(); }

 private:
  [[nodiscard]] std::string KeyOf(const std::string& name) const;
  void UploadParts(const Unfinished& upload, const File& file, std::uint64_t begin,
                   std::uint64_t end);

  std::optional<S3Reply> GetIfThere(const std::string& name, const HttpHeaders& headers);
  void TryConditions(const std::string& name);
  static bool HasSeveralWinners(const S3Access& access, bool wants_bare_etags);
  void RefuseIfRaceIsLost() const;
  void Discard(const std::string& name);

  S3Connection connection_;
  bool obeys_conditions_ = false;
  bool wants_bare_etags_ = false;  // Older Ceph never matches one that is in quotes.
  std::atomic<bool> ends_race_ = false;
  std::shared_future<bool> race_;  // Its destructor waits for the racers.
};

}  // namespace shardkeep::detail
