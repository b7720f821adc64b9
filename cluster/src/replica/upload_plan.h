// What to upload, and what to list. These are pure functions of the local manifest and of what is
// stored. Like the local store, the replica lets go of nothing until what replaces it is there.
#pragma once

#include "replica/remote_manifest.h"
#include "store/route.h"

namespace shardkeep::detail {

using StoredFiles = std::map<FileKey, RemoteFile>;

// How many of the file's bytes are stored.
std::uint64_t StoredSize(const StoredFiles& stored, const FileEntry& file);

// An erasure replaces files by others that must not be mixed with them: see store/eraser.h. So the
// replica keeps those that it lists, and shows no newer one from before the erasure, until it has
// all that the directory does. Then it swaps them at once.
struct ListableFiles {
  ListableFiles(const Manifest& listed, const Manifest& local, const StoredFiles& stored);

  [[nodiscard]] bool Has(const FileEntry& file) const;

  bool keeps_unerased = false;

 private:
  // Then a listed file that the directory lacks has not been replaced: it may never have been
  // pulled.
  [[nodiscard]] bool AreErasedAlike() const;

  // A standby that has missed an erasure has taken over.
  [[nodiscard]] bool IsLocalBehind() const {
    return local_.erasures.begun < listed_.erasures.begun;
  }

  const Manifest& listed_;
  const Manifest& local_;
};

// The quickest way to get the local tip into the store: from a base that is there already, even one
// that compaction has since replaced, and otherwise from the tip's own.
std::optional<Route> RouteToUpload(const Manifest& listed, const Manifest& local,
                                   const StoredFiles& stored);

// All local files, in the order in which to catch up on them: those that restore points need, the
// ledger, and then the rest of history. The ledger goes oldest first, so that it has no gaps. The
// others go newest first, but a point's files go from its base on, so that each is of use at once.
std::vector<FileEntry> InUploadOrder(const Manifest& local);

// What the replica should list next, in the same term. It is `current` if that would be a step
// back.
RemoteManifest NextManifest(const RemoteManifest& current, const Manifest& local,
                            const StoredFiles& stored);

}  // namespace shardkeep::detail
