// A feed goes from snapshot to snapshot by their journal frames. Where no frames lead on from its
// position, as after a full snapshot, a --from or a long pause, it compares its copy of the world
// with the newest snapshot instead. Either way a batch ends on a snapshot that the store has had.
#include <shardkeep/persist/save_reader.h>

#include <deque>

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "reader/object_decoder.h"
#include "reader/world_copy.h"
#include "store/store_reader.h"

namespace shardkeep {
namespace detail {
namespace {

// A number alone would also fit another world, or a snapshot that a crash has replaced.
std::string PositionOf(const SnapshotInfo& info) { return Concat(info.number, "-", info.token); }

SnapshotNumber NumberInPosition(std::string_view position) {
  const std::vector<std::string_view> parts = Split(position, "-");
  const auto number = parts.size() == 2 && ParseInteger<std::uint64_t>(parts[1])
                          ? ParseInteger<std::uint64_t>(parts[0])
                          : std::nullopt;
  if (!number)
    throw UsageError(Concat("\"", Printable(position),
                            "\" is not a position; give one that the feed has printed"));
  return SnapshotNumber{*number};
}

// The frames that lead from `start` to the newest snapshot. Nothing if the store has no such run.
std::optional<std::deque<Frame>> FramesAfter(const SnapshotInfo& start, const StoreReader& store) {
  const Manifest& manifest = store.Contents();
  if (manifest.tip < start.number) return std::nullopt;
  std::deque<Frame> frames;
  for (SnapshotNumber needed = manifest.tip; needed > start.number;) {
    const auto journal = std::ranges::find_if(manifest.files, [&](const FileEntry& file) {
      return file.kind == FileKind::kJournal && file.Holds(needed);
    });
    if (journal == manifest.files.end()) return std::nullopt;
    const FileScan scan =
        journal->open ? store.OpenJournal().value() : store.Scan(*journal, ScanDepth::kHeaders);
    const SnapshotNumber last = needed;
    for (auto frame = scan.frames.rbegin(); frame != scan.frames.rend(); ++frame) {
      if (frame->info.number != needed || needed <= start.number) continue;
      frames.push_front(*frame);
      needed = frame->info.predecessor;
    }
    if (needed >= last) return std::nullopt;  // It has just been pruned, or is damaged.
  }
  const SnapshotInfo* previous = &start;
  for (const Frame& frame : frames) {
    if (frame.info.predecessor != previous->number ||
        frame.info.predecessor_token != previous->token)
      return std::nullopt;
    previous = &frame.info;
  }
  return frames;
}

}  // namespace
}  // namespace detail

class SaveFeed::Parts {
 public:
  Parts(std::string directory, const FeedOptions& options)
      : directory_(std::move(directory)), show_secrets_(options.show_secrets) {
    if (files_.Probe(directory_) == FileSystem::Entry::kFile)
      throw Error(directory_ + " is a file; only a data directory can be followed");
    detail::StoreReader store(files_, directory_);
    world_ = store.Contents().world;
    if (!options.resume.empty()) Resume(store, std::string(detail::Trim(options.resume)));
  }

  std::optional<Batch> Next(const Visit& visit) {
    if (!is_undelivered_ && !Advance()) return std::nullopt;
    is_undelivered_ = true;
    detail::ObjectDecoder& decoder = DecoderForCopy();
    copy_->changed.ForEach([&](Serial serial) {
      const std::optional<detail::Record> record = copy_->Find(serial);
      if (!record) return visit(serial, nullptr);
      const SavedObject object = decoder.Decode(*record);
      visit(serial, &object);
    });
    copy_->changed.Clear();
    is_undelivered_ = false;
    return Batch{at_.number, at_.time, detail::PositionOf(at_)};
  }

 private:
  // Enough of a store's state to tell, with little work, that it has no new snapshot.
  struct Glance {
    std::string manifest;
    std::string open_journal;
    std::uint64_t journal_size = 0;
    bool is_half_written = false;  // A frame may yet become whole, with no change of size.
  };

  void Resume(detail::StoreReader& store, const std::string& position) {
    const SnapshotNumber number = detail::NumberInPosition(position);
    std::optional<detail::SnapshotView> view;
    try {
      view = store.Open(number);
    } catch (const Error&) {
      if (detail::FindRoute(store.Contents(), number)) throw;
    }
    if (!view || detail::PositionOf(view->Info()) != position) {
      const bool is_pruned = !view && number < store.Contents().tip;
      throw FellBehindError(
          detail::Concat("the feed cannot go on from snapshot ", number, ": ",
                         is_pruned ? "it has fallen behind the retention of "
                                   : "that snapshot is not in the history of ",
                         directory_, "\n  Empty your copy, and follow again with no position."));
    }
    copy_->Become(*view);
    copy_->changed.Clear();
    at_ = view->Info();
  }

  [[nodiscard]] bool HasManifestChanged(const std::string& bytes) const {
    return detail::ReadWholeFile(files_, detail::PathIn(directory_, detail::kManifestName)) !=
           bytes;
  }

  [[nodiscard]] bool MayHaveNews() const {
    if (!seen_ || seen_->is_half_written || HasManifestChanged(seen_->manifest)) return true;
    if (seen_->open_journal.empty()) return false;
    try {
      return detail::StoreFile(files_, seen_->open_journal).Size() != seen_->journal_size;
    } catch (const Error&) {
      return true;
    }
  }

  // Moves the copy on to a later snapshot, if there is one.
  bool Advance() {
    if (ahead_.empty() && MayHaveNews() && LookAtStore()) return true;
    if (ahead_.empty()) return false;
    copy_->Apply(ahead_.front());
    at_ = ahead_.front().info;
    ahead_.pop_front();
    return true;
  }

  // Fills `ahead_`; or else moves the copy to the newest snapshot, and returns true.
  bool LookAtStore() {
    detail::StoreReader store(files_, directory_);
    if (store.Contents().world != world_)
      throw FellBehindError(
          directory_ +
          " holds another world now\n  Empty your copy, and follow again with no position.");
    const SnapshotNumber tip = store.Select("");
    Glance glance{store.ManifestBytes().value(), "", 0};
    if (const std::optional<detail::FileScan>& journal = store.OpenJournal()) {
      glance.open_journal = journal->file->Path();
      glance.journal_size = journal->file->Size();
      glance.is_half_written = glance.journal_size != journal->End() &&
                               (!seen_ || seen_->journal_size != glance.journal_size);
      // The server may not have synced its last frame yet, and a power cut must not take it back.
      detail::IfPossible(
          [&] { files_.Open(glance.open_journal, FileSystem::Mode::kRead)->Sync(); });
    }
    auto frames = at_.number == SnapshotNumber{} ? std::nullopt : detail::FramesAfter(at_, store);
    if (frames) {
      ahead_ = std::move(*frames);
    } else if (!JumpTo(tip, store, glance)) {
      return false;
    }
    seen_ = std::move(glance);
    return !frames;
  }

  // Returns false if that snapshot has been pruned meanwhile.
  bool JumpTo(SnapshotNumber number, detail::StoreReader& store, const Glance& glance) {
    std::optional<detail::SnapshotView> view;
    try {
      view = store.Open(number);
    } catch (const Error&) {
      if (HasManifestChanged(glance.manifest)) return false;
      throw;
    }
    at_ = {};  // No frame applies to a copy that is half way there.
    copy_->Become(*view);
    at_ = view->Info();
    return true;
  }

  detail::ObjectDecoder& DecoderForCopy() {
    if (decoder_ && decoded_layouts_ == copy_->Schema()) return *decoder_;
    decoded_layouts_ = copy_->Schema();
    const auto is_alive = [copy = copy_](ObjectId id) {
      const std::optional<detail::Record> target = copy->Find(id.serial);
      return target && target->id == id;
    };
    return decoder_.emplace(decoded_layouts_, detail::JsonOptions{show_secrets_, is_alive});
  }

  FileSystem& files_ = FileSystem::Real();
  std::string directory_;
  bool show_secrets_;
  detail::WorldId world_{};
  std::shared_ptr<detail::WorldCopy> copy_ = std::make_shared<detail::WorldCopy>();
  detail::SnapshotInfo at_;  // What the copy is of. Its number is 0 if it is of none.
  bool is_undelivered_ = false;
  std::deque<detail::Frame> ahead_;
  std::optional<Glance> seen_;
  detail::Layouts decoded_layouts_;
  std::optional<detail::ObjectDecoder> decoder_;
};

SaveFeed::SaveFeed(const std::string& directory, const FeedOptions& options)
    : parts_(std::make_unique<Parts>(directory, options)) {}
SaveFeed::~SaveFeed() = default;

std::optional<SaveFeed::Batch> SaveFeed::Next(const Visit& visit) { return parts_->Next(visit); }

}  // namespace shardkeep
