// Copies one of a store's files, block by block, with some erased objects made anonymous.
//
// In the copy, each of those has only whole records, and no patches. So it reads rightly whether or
// not the files before it have been copied too.
#pragma once

#include <stop_token>

#include "store/anonymizer.h"
#include "store/new_file.h"
#include "store/store_reader.h"

namespace shardkeep::detail {

// What one round of erasing is about.
class ErasedObjects {
 public:
  // It reads the ledger of each timeline.
  ErasedObjects(Catalog& catalog, const Erasure& all);

  [[nodiscard]] bool Has(ObjectId id) const { return std::ranges::binary_search(ids_, id); }

  // Returns whether it has changed anything.
  bool Anonymize(LedgerEntry& entry) const;

  const Anonymizer anonymizer;
  std::vector<Serial> serials;  // In rising order.

 private:
  void NoteLayoutsOfEntries(StoreReader& store, const SnapshotView& view);

  std::vector<ObjectId> ids_;

  // An entry has no schema of its own, and each timeline numbers its layouts in its own way.
  std::map<EntryId, std::shared_ptr<const Layouts>> layouts_of_entries_;
};

// The newest snapshot of each timeline that has any, the newest first.
std::vector<SnapshotNumber> NewestOfEachTimeline(const Manifest& manifest);

// Thrown when it is asked to stop.
struct CopyingStopped {};

// Null if the file has nothing to take out. Otherwise it is durable, and has been read back, but is
// left for the caller to list. Throws DamageError if the file cannot be read whole.
std::unique_ptr<NewFile> MakeAnonymousCopy(Catalog& catalog, const Manifest& manifest,
                                           const FileEntry& file, const ErasedObjects& erased,
                                           const std::stop_token& stop);

}  // namespace shardkeep::detail
