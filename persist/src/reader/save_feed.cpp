// A feed goes from snapshot to snapshot by their journal frames. Where no frames lead on from its
// position, as after a full snapshot, a --from or a long pause, it reads the newest snapshot
// whole, and compares that with the last. Either way a batch ends on a snapshot that the store has
// had.
#include <shardkeep/persist/save_reader.h>

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "reader/feed_position.h"
#include "reader/open_snapshot.h"
#include "store/store_reader.h"

namespace shardkeep {
namespace detail {
namespace {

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

// That is more than those whose records differ. A link reads as null while its target is not in the
// save, so when an object comes or goes, all that link to its serial look different too.
SerialSet SerialsSeenDifferently(const Snapshot& earlier, const Snapshot& later) {
  SerialSet changed;
  SerialSet come_or_gone;
  later.CompareWith(earlier, [&](Serial serial, ObjectId was, ObjectId is) {
    changed.Insert(serial);
    if (was != is) come_or_gone.Insert(serial);
  });
  if (earlier.Info().number == SnapshotNumber{}) return changed;  // It has them all.
  for (const Serial holder : later.LinkingTo(come_or_gone, 1)) changed.Insert(holder);
  return changed;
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
    if (!undelivered_) undelivered_ = Advance();
    if (!undelivered_) return std::nullopt;
    const detail::Snapshot& next = *undelivered_;
    const auto source = std::make_shared<const detail::ObjectSource>(next, show_secrets_);
    detail::ObjectDecoder decoder;
    detail::SerialsSeenDifferently(at_, next).ForEach([&](Serial serial) {
      const std::optional<detail::Record> record = next.Find({serial});
      if (!record) return visit(serial, nullptr);
      const SavedObject object = decoder.Decode(source, *record);
      visit(serial, &object);
    });
    at_ = *std::exchange(undelivered_, std::nullopt);
    return Batch{at_.Info().number, at_.Info().time, detail::PositionOf(at_.Info())};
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
    at_ = detail::Snapshot(*view).InMemory();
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

  // A later snapshot, if there is one. A feed that is far behind takes all that it lacks at once.
  std::optional<detail::Snapshot> Advance() {
    constexpr std::size_t kMostBatchesBehind = 1000;
    if (next_frame_ == ahead_.size() && MayHaveNews()) {
      if (std::optional<detail::Snapshot> newest = LookAtStore()) return newest;
    }
    const std::span<const detail::Frame> rest = std::span(ahead_).subspan(next_frame_);
    if (rest.empty()) return std::nullopt;
    const std::size_t count = rest.size() > kMostBatchesBehind ? rest.size() : 1;
    detail::Snapshot next = at_.Then(rest.first(count));
    next_frame_ += count;
    if (next_frame_ == ahead_.size()) SetAhead({});  // Its frames hold their files open.
    return next;
  }

  void SetAhead(std::vector<detail::Frame> frames) {
    ahead_ = std::move(frames);
    next_frame_ = 0;
  }

  // Lists the frames that are ahead; or if none lead on from here, returns the newest snapshot.
  std::optional<detail::Snapshot> LookAtStore() {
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
    const bool is_at_start = at_.Info().number == SnapshotNumber{};
    std::optional<detail::Snapshot> newest;
    if (auto frames = is_at_start ? std::nullopt : detail::FramesAfter(at_.Info(), store)) {
      SetAhead(std::move(*frames));
    } else {
      try {
        newest = detail::Snapshot(store.Open(tip)).InMemory();
      } catch (const Error&) {
        if (HasManifestChanged(glance.manifest)) return std::nullopt;  // It has just been pruned.
        throw;
      }
    }
    seen_ = std::move(glance);
    return newest;
  }

  FileSystem& files_ = FileSystem::Real();
  std::string directory_;
  bool show_secrets_;
  detail::WorldId world_{};
  detail::Snapshot at_;  // What the batches so far have led to.
  std::optional<detail::Snapshot> undelivered_;
  std::vector<detail::Frame> ahead_;
  std::size_t next_frame_ = 0;
  std::optional<Glance> seen_;
};

SaveFeed::SaveFeed(const std::string& directory, const FeedOptions& options)
    : parts_(std::make_unique<Parts>(directory, options)) {}
SaveFeed::~SaveFeed() = default;

std::optional<SaveFeed::Batch> SaveFeed::Next(const Visit& visit) { return parts_->Next(visit); }

}  // namespace shardkeep
