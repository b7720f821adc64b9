#pragma once

#include "store/block_format.h"
#include "store/catalog.h"

namespace shardkeep::detail {

// A file on its way into the store. If it is destroyed unlisted, it is removed.
class NewFile {
 public:
  NewFile(Catalog& catalog, FileKind kind, std::uint32_t timeline, SnapshotNumber first,
          FileKey key = NewFileKey(false), Format format = Format::kLatest)
      : NewFile(catalog, Blank(kind, timeline, first, key), std::max(format, Format::k2)) {
  }  // Format 1 is only read.

  // To stand in the place of another.
  NewFile(Catalog& catalog, const FileEntry& its_entry, Format format)
      : entry(its_entry), header(HeaderOf(catalog.Copy().world, entry)), catalog_(catalog) {
    header.format = format;
    try {
      file = catalog.Create(entry);
    } catch (...) {
      catalog.Release(entry);
      throw;
    }
  }
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() { catalog_.Release(entry); }

  // Notes that the file now ends at `size`, with the snapshot `info`.
  void EndsWith(const SnapshotInfo& info, std::uint64_t size) {
    entry.EndWith(info.number, info.time, size);
  }

  // Makes the contents and the name durable, as they must be before a manifest lists the file.
  void MakeDurable() const {
    file->Sync();
    catalog_.Files().SyncDirectory(catalog_.Directory());
  }

  // Lists the file, in one step with the rest of `change`.
  void Publish(const Catalog::Change& change) const {
    catalog_.Publish([&](Manifest& manifest) {
      change(manifest);
      manifest.files.push_back(entry);
    });
  }

  FileEntry entry;
  FileHeader header;
  std::unique_ptr<GuardedFile> file;

 private:
  static FileEntry Blank(FileKind kind, std::uint32_t timeline, SnapshotNumber first, FileKey key) {
    FileEntry blank;
    blank.kind = kind;
    blank.timeline = timeline;
    blank.key = key;
    blank.first = first;
    return blank;
  }

  Catalog& catalog_;
};

}  // namespace shardkeep::detail
