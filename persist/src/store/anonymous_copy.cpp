#include "store/anonymous_copy.h"

#include "base/whole_file.h"
#include "ledger/ledger_view.h"
#include "record/patch.h"
#include "store/record_packer.h"
#include "store/snapshot.h"

namespace shardkeep::detail {
namespace {

// One pass over a file. With nothing to write to, it only looks for the first block that differs.
class FileCopier {
 public:
  FileCopier(Catalog& catalog, const Manifest& manifest, const FileEntry& entry,
             const StoreFile& file, const ErasedObjects& erased, BlockWriter* out)
      : catalog_(catalog),
        manifest_(manifest),
        entry_(entry),
        file_(file),
        erased_(erased),
        out_(out) {}

  // Returns whether any block differs.
  bool Run(const std::stop_token& stop) {
    std::uint64_t offset = kFileHeaderBytes;
    while (offset < entry_.size && (out_ != nullptr || !differs_)) {
      if (stop.stop_requested()) throw CopyingStopped();
      const std::optional<BlockPlace> block = file_.BlockAtOrPastGap(offset);
      if (!block) file_.Fail(offset, "cannot be read");
      Take(*block);
      offset = block->End();
    }
    return differs_;
  }

 private:
  // The object under one of the erased serials, as of the frame in hand.
  struct Occupant {
    ObjectId id;
    PatchedRecord record;
  };

  void Take(const BlockPlace& block) {
    switch (block.header.kind) {
      case BlockKind::kRecords:
        return TakeRecords(block);
      case BlockKind::kLedgerIndex:
        index_ = block;
        return;
      case BlockKind::kLedgerChunk:
        return TakeChunk(block, std::exchange(index_, std::nullopt));
      case BlockKind::kTrailer:
        return TakeTrailer(block);
      default:
        return Keep(block);
    }
  }

  void Keep(const BlockPlace& block) {
    if (out_ == nullptr) return;
    BlockHeader header = block.header;
    header.compressed = 0;
    out_->Add(header, file_.ReadPayload(block, buffer_));
  }

  void TakeTrailer(const BlockPlace& block) {
    if (out_ == nullptr) return;
    if (entry_.kind != FileKind::kJournal || file_.Header().format < Format::k3) return Keep(block);
    BlockHeader header{.kind = BlockKind::kTrailer, .snapshot = block.header.snapshot};
    header.SetEarlierTrailer(listed_trailer_);
    if (!file_.ReadTrailer(block).IsQuicksave()) listed_trailer_ = out_->End();
    out_->Add(header, file_.ReadPayload(block, buffer_));
  }

  void TakeChunk(const BlockPlace& block, const std::optional<BlockPlace>& index) {
    std::vector<LedgerEntry> entries;
    bool has_changed = false;
    if (!index || IndexMayHave(file_.ReadPayload(*index, buffer_), erased_.serials)) {
      const ByteSpan payload = file_.ReadPayload(block, buffer_);
      file_.Naming(block, [&] {
        ChunkReader reader(payload);
        for (LedgerEntry entry; reader.Next(entry); entries.push_back(std::exchange(entry, {})))
          has_changed = erased_.Anonymize(entry) || has_changed;
      });
    }
    differs_ = differs_ || has_changed;
    if (!has_changed && index) Keep(*index);
    if (!has_changed || out_ == nullptr) return Keep(block);

    ChunkWriter chunk;
    const auto write = [&] {
      const SnapshotNumber snapshot = block.header.snapshot;
      if (index)
        out_->Add({.kind = BlockKind::kLedgerIndex, .snapshot = snapshot}, AsBytes(chunk.Index()));
      out_->Add({.kind = BlockKind::kLedgerChunk, .snapshot = snapshot}, AsBytes(chunk.Finish()));
    };
    for (const LedgerEntry& entry : entries) {
      if (!chunk.CanTake(entry)) write();
      chunk.Add(entry);
    }
    write();
  }

  void TakeRecords(const BlockPlace& block) {
    const auto first = std::ranges::lower_bound(erased_.serials, Serial{block.header.first});
    if (first == erased_.serials.end() || *first > Serial{block.header.last}) return Keep(block);
    file_.ReadRecords(block, buffer_, records_);
    LayoutTable unused;
    RecordPacker packer(block.header.snapshot, unused, nullptr);
    for (const Record& record : records_) {
      const std::optional<std::pair<ObjectId, std::string>> other =
          Replacement(record, block.header.snapshot);
      differs_ = differs_ || other;
      packer.Add(other ? Record{other->first, AsBytes(other->second)} : record);
    }
    packer.EndBlock();
    if (out_ != nullptr) out_->Add(packer.output.blocks);
  }

  // Nothing if the record stays as it is. In a frame that no route leads through, neither a patch
  // nor a record can be understood, so one that may be an erased object's becomes an empty patch.
  std::optional<std::pair<ObjectId, std::string>> Replacement(const Record& record,
                                                              SnapshotNumber frame) {
    const Serial serial = record.id.serial;
    if (!std::ranges::binary_search(erased_.serials, serial)) return std::nullopt;
    const Occupant* const occupant = Follow(record, frame);
    if (record.IsDeletion() || (occupant != nullptr && !erased_.Has(occupant->id)))
      return std::nullopt;
    const Layouts* const layouts = occupant != nullptr ? LayoutsOfFile() : nullptr;
    std::pair<ObjectId, std::string> other{{serial, kPatchGeneration}, ""};
    if (layouts != nullptr)
      other = {occupant->id,
               erased_.anonymizer.Anonymous(Codec(*layouts), occupant->record.Bytes())};
    if (other.first == record.id && other.second == AsText(record.bytes)) return std::nullopt;
    return other;
  }

  // Null if there is none, or it cannot be known.
  const Occupant* Follow(const Record& record, SnapshotNumber frame) {
    const Serial serial = record.id.serial;
    const auto assign = [&](const Record& whole) {
      Occupant& occupant = occupants_[serial];
      occupant.id = whole.id;
      occupant.record.Assign(whole.bytes);
      return &occupant;
    };
    if (record.IsDeletion()) {
      occupants_.erase(serial);
      return nullptr;
    }
    if (!record.IsPatch()) return assign(record);
    if (const auto known = occupants_.find(serial); known != occupants_.end()) {
      known->second.record.Apply(record.bytes);
      return &known->second;
    }
    const std::optional<SnapshotView> view = Open(frame);
    if (!view) return nullptr;
    const Snapshot snapshot(*view);
    const std::optional<Record> patched = snapshot.Find({serial});
    if (!patched)
      throw DamageError(Concat(file_.Path(), " has a patch to ", serial, ", which is not there"));
    return assign(*patched);
  }

  const Layouts* LayoutsOfFile() {
    if (!layouts_) {
      if (const std::optional<SnapshotView> view = Open(entry_.last)) layouts_ = view->Schema();
    }
    return layouts_ ? &*layouts_ : nullptr;
  }

  [[nodiscard]] std::optional<SnapshotView> Open(SnapshotNumber number) const {
    std::optional<Route> route = FindRoute(manifest_, number);
    if (entry_.kind == FileKind::kBase) route = {entry_, {}, number};
    if (!route) return std::nullopt;
    return OpenRoute(catalog_.Files(), catalog_.Directory(), manifest_.world, *route);
  }

  Catalog& catalog_;
  const Manifest& manifest_;
  const FileEntry& entry_;
  const StoreFile& file_;
  const ErasedObjects& erased_;
  BlockWriter* const out_;

  bool differs_ = false;
  BlockBuffer buffer_;
  std::vector<Record> records_;
  std::optional<BlockPlace> index_;  // Of the chunk that comes next.
  std::uint64_t listed_trailer_ = 0;
  std::map<Serial, Occupant> occupants_;
  std::optional<Layouts> layouts_;
};

}  // namespace

std::vector<SnapshotNumber> NewestOfEachTimeline(const Manifest& manifest) {
  std::map<std::uint32_t, SnapshotNumber, std::greater<>> newest;
  for (const FileEntry& file : manifest.files) {
    if (file.kind != FileKind::kLedger && file.last > newest[file.timeline] &&
        FindRoute(manifest, file.last))
      newest[file.timeline] = file.last;
  }
  std::vector<SnapshotNumber> numbers;
  for (const auto& [timeline, number] : newest) {
    if (number != SnapshotNumber{}) numbers.push_back(number);
  }
  return numbers;
}

ErasedObjects::ErasedObjects(Catalog& catalog, const Erasure& all)
    : anonymizer(all.kept), ids_(all.objects) {
  for (const ObjectId id : ids_) serials.push_back(id.serial);
  std::ranges::sort(ids_);
  std::ranges::sort(serials);
  StoreReader store(catalog.Files(), catalog.Directory());
  for (const SnapshotNumber number : NewestOfEachTimeline(store.Contents())) {
    try {
      NoteLayoutsOfEntries(store, store.Open(number));
    } catch (const DamageError&) {
      // A timeline may have been left because it is damaged, and must not hold up the rest.
      if (number == store.Contents().tip) throw;
    }
  }
}

void ErasedObjects::NoteLayoutsOfEntries(StoreReader& store, const SnapshotView& view) {
  const auto layouts = std::make_shared<const Layouts>(view.Schema());
  LedgerView ledger(store, view.Info());
  ledger.ThinLargeEntries(LedgerView::DropCells);
  ledger.ForEach({.keys = serials}, [&](const LedgerEntry& entry) {
    if (std::ranges::any_of(entry.changes,
                            [&](const ObjectChange& change) { return Has(change.id); }))
      layouts_of_entries_.emplace(entry.id, layouts);
  });
}

// No snapshot leads to an entry whose layouts are not known, so nobody can miss its values.
bool ErasedObjects::Anonymize(LedgerEntry& entry) const {
  bool has_changed = false;
  for (ObjectChange& change : entry.changes) {
    if (!Has(change.id)) continue;
    const auto layouts = layouts_of_entries_.find(entry.id);
    has_changed = (layouts != layouts_of_entries_.end()
                       ? anonymizer.Anonymize(Codec(*layouts->second), change)
                       : !std::exchange(change.cells, {}).empty()) ||
                  has_changed;
  }
  return has_changed;
}

std::unique_ptr<NewFile> MakeAnonymousCopy(Catalog& catalog, const Manifest& manifest,
                                           const FileEntry& file, const ErasedObjects& erased,
                                           const std::stop_token& stop) {
  FileSystem& files = catalog.Files();
  const FileScan scan =
      ScanFile(files, catalog.Directory(), manifest.world, file, ScanDepth::kFileHeader);
  if (!scan.damage.empty()) throw DamageError(scan.damage);
  const StoreFile& source = *scan.file;
  // What a crash has left beyond its end goes only with the file.
  const bool has_leftovers =
      source.PastGap(file.size) < source.Size() ||
      files.Probe(Concat(source.Path(), kTornSuffix)) != FileSystem::Entry::kAbsent;
  if (!has_leftovers && !FileCopier(catalog, manifest, file, source, erased, nullptr).Run(stop))
    return nullptr;

  FileEntry entry = file;
  entry.key = NewFileKey(false);
  entry.revision = manifest.erasures.begun;
  auto copy = std::make_unique<NewFile>(catalog, entry, source.Header().format);
  BlockWriter blocks(*copy->file, copy->header, 0);
  FileCopier(catalog, manifest, file, source, erased, &blocks).Run(stop);
  blocks.Flush();
  copy->entry.size = blocks.End();
  copy->MakeDurable();
  const std::string path = PathIn(catalog.Directory(), entry.Name());
  std::unique_ptr<File> written = files.Open(path, FileSystem::Mode::kRead);
  written->DropCache();
  VerifyGrowth(std::make_shared<const StoreFile>(std::move(written), path), manifest.world, {},
               copy->entry);
  return copy;
}

}  // namespace shardkeep::detail
