// Where worlds leave things for each other: a directory, or a bucket.
#pragma once

#include <shardkeep/persist/file_system.h>

#include <functional>
#include <map>
#include <optional>

#include "s3/errors.h"
#include "s3/location.h"

namespace shardkeep::detail {

// Named objects, which only an erasure changes. A name has folders, joined by '/'. Each call throws
// Error if it fails, and may then have taken effect or not. For one thread at a time.
class ExchangeStore {
 public:
  // `path` must exist, so that a share which is not mounted gets noticed.
  static std::unique_ptr<ExchangeStore> InDirectory(FileSystem& files, std::string path);

  // Throws unless this build has S3, and there are credentials. `should_stop` cuts a call short.
  static std::unique_ptr<ExchangeStore> InBucket(const ReplicaLocation& location,
                                                 const std::function<bool()>& should_stop);

  // No object is larger.
  static constexpr std::uint64_t kMostBytes = std::uint64_t{40} << 20U;

  virtual ~ExchangeStore() = default;

  // Stores it whole and durably, unless there is one of that name. Returns whether it did. That may
  // be false after its own earlier try has got through.
  virtual bool Create(const std::string& name, std::string_view bytes) = 0;

  // As one step, and durably. For one that has just been read.
  virtual void Replace(const std::string& name, std::string_view bytes) = 0;

  virtual std::optional<std::string> Get(const std::string& name) = 0;
  virtual void Remove(const std::string& name) = 0;

  // The names in a folder, without it.
  virtual std::vector<std::string> List(const std::string& folder) = 0;
};

}  // namespace shardkeep::detail
