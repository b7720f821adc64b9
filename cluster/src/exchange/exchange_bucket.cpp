#include "base/concat.h"
#include "base/envelope.h"
#include "exchange/exchange_store.h"
#include "s3/bucket.h"

namespace shardkeep::detail {
namespace {

class ExchangeBucket final : public ExchangeStore {
 public:
  explicit ExchangeBucket(S3Access access) : bucket_(std::move(access)) {}

  bool Create(const std::string& name, std::string_view bytes) override {
    bucket_.RequireConditionalWrites(Concat("trial-", RandomToken()));
    bucket_.RequireAtomicConditions();
    return bucket_.PutIf(name, bytes, "").has_value();
  }

  void Replace(const std::string& name, std::string_view bytes) override {
    const std::string etag = bucket_.EtagOf(name);
    if (!etag.empty() && !bucket_.PutIf(name, bytes, etag))
      throw Error(name + " has just changed; another server may be running as this world");
  }

  std::optional<std::string> Get(const std::string& name) override {
    std::optional<S3Reply> reply = bucket_.Get(name);
    return reply ? std::optional(std::move(reply->body)) : std::nullopt;
  }

  void Remove(const std::string& name) override { bucket_.Delete(name); }

  std::vector<std::string> List(const std::string& folder) override {
    std::vector<std::string> names;
    for (const auto& [name, size] : bucket_.List(folder + "/"))
      names.push_back(name.substr(folder.size() + 1));
    return names;
  }

 private:
  Bucket bucket_;
};

}  // namespace

// With little patience, since a start waits for it, and the caller tries again anyway.
std::unique_ptr<ExchangeStore> ExchangeStore::InBucket(const ReplicaLocation& location,
                                                       const std::function<bool()>& should_stop) {
  return std::make_unique<ExchangeBucket>(S3Access{.location = location,
                                                   .credentials = Credentials::Find(),
                                                   .should_stop = should_stop,
                                                   .attempts = 2,
                                                   .patience = std::chrono::seconds(5)});
}

}  // namespace shardkeep::detail
