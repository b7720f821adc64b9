// The databases that we are compared with. Each keeps one row for an object, keyed by its serial,
// with the record that our own serializer makes.
#pragma once

#include <bit>

#include "bench.h"

namespace shardkeep::bench {

class RowStore {
 public:
  virtual ~RowStore() = default;

  // Writes these objects as one atomic, synced step.
  void Save(std::vector<Ref<WorldObject>> objects);

  // Upkeep that is left out of the times, as our compaction is.
  virtual void Tidy() {}

 protected:
  // A serial as bytes that sort as it does.
  using Key = std::array<char, 4>;
  static Key KeyOf(Serial serial) {
    return std::bit_cast<Key>(__builtin_bswap32(ToNumber(serial)));
  }

  // Between Begin and Commit, rows come in rising order of serial.
  virtual void Begin() = 0;
  virtual void Put(Serial serial, std::span<const std::byte> record) = 0;
  virtual void Commit() = 0;

 private:
  Freezer freezer_;
};

// Each makes an empty store in `directory`. The last two exist only if their libraries were found.
std::unique_ptr<RowStore> OpenSqlite(const std::string& directory);
std::unique_ptr<RowStore> OpenRocksDb(const std::string& directory);
std::unique_ptr<RowStore> OpenLmdb(const std::string& directory);

}  // namespace shardkeep::bench
