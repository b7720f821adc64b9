// What it takes to call a snapshot verified. Checksums show that the bytes are those that were
// written; these show that they are records, by decoding each from the stored schema.
#pragma once

#include <set>

#include "base/progress.h"
#include "store/store_reader.h"

namespace shardkeep::detail {

// Throws DamageError, naming the object and the field, unless every record decodes and none is
// missing. It uses that many threads, and gives `progress` a count of objects.
void DecodeSnapshot(const SnapshotView& view, unsigned workers = 1, Progress* progress = nullptr);

// SurveyFiles, in which a snapshot is intact only if all its records decode.
Survey SurveyAndDecode(StoreReader& reader, ProgressBar bar = ProgressBar::kNone);

// The newest snapshot that is intact and on which `try_load` throws no Error. It tries only a few.
std::optional<SnapshotNumber> NewestThatLoads(
    StoreReader& reader, const Survey& survey,
    const std::function<void(const SnapshotView&)>& try_load);

struct Backup {
  std::uint64_t size = 0;
  std::vector<std::string> ledger_gaps;  // Damage to the ledger does not stop the world's backup.
  bool is_on_zfs = false;

  // "35.1 MB, verified", with what it lacks.
  [[nodiscard]] std::string Describe() const;
};

// Decodes a snapshot of `source`, and then does WriteStore.
Backup WriteBackup(FileSystem& files, const std::string& directory, StoreReader& source,
                   const SnapshotView& view, ProgressBar bar = ProgressBar::kNone);

// The same with WriteCensoredStore. The copy has no secrets, nor any object of the types
// `left_out`.
Backup WriteScrubbedCopy(FileSystem& files, const std::string& directory, const SnapshotView& view,
                         const std::set<std::string_view>& left_out, ProgressBar bar);

}  // namespace shardkeep::detail
