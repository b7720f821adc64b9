// One write transaction for each save, with LMDB's default syncing.
#include <lmdb.h>

#include "row_store.h"

namespace shardkeep::bench {
namespace {

class Lmdb final : public RowStore {
 public:
  explicit Lmdb(const std::string& directory) {
    constexpr std::size_t kMostBytes = std::size_t{16} << 30U;
    MDB_env* created = nullptr;
    Check(mdb_env_create(&created));
    environment_.reset(created);
    Check(mdb_env_set_mapsize(created, kMostBytes));
    Check(mdb_env_open(created, directory.c_str(), 0, 0600));
  }

 private:
  void Begin() override {
    MDB_txn* begun = nullptr;
    Check(mdb_txn_begin(environment_.get(), nullptr, 0, &begun));
    transaction_.reset(begun);
    Check(mdb_dbi_open(begun, nullptr, 0, &table_));
  }

  void Put(Serial serial, std::span<const std::byte> record) override {
    Key key_bytes = KeyOf(serial);
    MDB_val key{key_bytes.size(), key_bytes.data()};
    MDB_val value{record.size(), const_cast<std::byte*>(record.data())};
    Check(mdb_put(transaction_.get(), table_, &key, &value, 0));
  }

  void Commit() override { Check(mdb_txn_commit(transaction_.release())); }

  static void Check(int status) {
    if (status != MDB_SUCCESS) throw Error(std::string("LMDB: ") + mdb_strerror(status));
  }

  std::unique_ptr<MDB_env, decltype(&mdb_env_close)> environment_{nullptr, mdb_env_close};
  std::unique_ptr<MDB_txn, decltype(&mdb_txn_abort)> transaction_{nullptr, mdb_txn_abort};
  MDB_dbi table_ = 0;
};

}  // namespace

std::unique_ptr<RowStore> OpenLmdb(const std::string& directory) {
  return std::make_unique<Lmdb>(directory);
}

}  // namespace shardkeep::bench
