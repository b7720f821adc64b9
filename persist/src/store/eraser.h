// Takes the text and the secrets of erased objects out of every file of a store.
//
// An erasure is listed in the manifest before the snapshot that deletes its objects is written. A
// *round* begins once a base of that snapshot or a later one lacks them, and takes in all that are
// waiting. It then replaces each earlier file that has anything of theirs by an anonymous copy.
// These hold, wherever a kill comes:
//
//   - A manifest swaps each copy for its file, so every snapshot stays readable throughout.
//   - A patch is never applied to a record that has been changed. So all journals and deltas are
//     swapped at once, and only then any base.
//   - No snapshot from that base on is changed, so the writer's patches and audits still fit.
//   - The round has ended only once each file that it may concern has been looked at, including
//     those that compaction and archiving have made meanwhile.
#pragma once

#include "ledger/ledger_archive.h"
#include "store/anonymous_copy.h"

namespace shardkeep::detail {

// The maintenance thread's.
class Eraser {
 public:
  Eraser(Catalog& catalog, LedgerArchive& archive) : catalog_(catalog), archive_(archive) {}

  // Does a little, if there is anything that it can do. Returns whether there may be more. If a
  // file cannot be copied, it does all else that it can, and then throws.
  bool Step(const std::stop_token& stop);

 private:
  bool BeginRound(const Manifest& manifest);
  [[nodiscard]] std::vector<FileEntry> NextFiles(const Manifest& manifest) const;
  void RequireRoomFor(const Manifest& manifest, const FileEntry& file) const;
  void Replace(const Manifest& manifest, const std::vector<FileEntry>& files,
               const std::stop_token& stop);
  void EndRound();

  Catalog& catalog_;
  LedgerArchive& archive_;
  FileKey base_tried_{};  // It has been found to have the objects of each erasure that is waiting.

  // Of the round in hand.
  std::optional<ErasedObjects> erased_;
  FileSet clean_;
  FileSet failed_;
  std::exception_ptr failure_;
};

}  // namespace shardkeep::detail
