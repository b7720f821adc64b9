// One synced WriteBatch for each save, from one thread. That is RocksDB's group commit without the
// cost of its writers' waking each other.
#include <rocksdb/db.h>

#include "row_store.h"

namespace shardkeep::bench {
namespace {

class RocksDb final : public RowStore {
 public:
  explicit RocksDb(const std::string& directory) {
    rocksdb::Options options;
    options.create_if_missing = true;
    rocksdb::DB* opened = nullptr;
    Check(rocksdb::DB::Open(options, directory, &opened));
    database_.reset(opened);
  }

  // An empty memtable is the quickest to insert into.
  void Tidy() override { Check(database_->Flush({})); }

 private:
  void Begin() override { batch_.Clear(); }

  void Put(Serial serial, std::span<const std::byte> record) override {
    const Key key = KeyOf(serial);
    Check(batch_.Put({key.data(), key.size()}, detail::AsText(record)));
  }

  void Commit() override {
    rocksdb::WriteOptions options;
    options.sync = true;
    Check(database_->Write(options, &batch_));
  }

  static void Check(const rocksdb::Status& status) {
    if (!status.ok()) throw Error("RocksDB: " + status.ToString());
  }

  std::unique_ptr<rocksdb::DB> database_;
  rocksdb::WriteBatch batch_;
};

}  // namespace

std::unique_ptr<RowStore> OpenRocksDb(const std::string& directory) {
  return std::make_unique<RocksDb>(directory);
}

}  // namespace shardkeep::bench
