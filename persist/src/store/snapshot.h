// One moment's records, for the questions that must not cost a pass over its files: what has this
// ID, what links to it, and what has changed since that other moment?
//
// It is a list of *pages*, each with the records of one run of serials. These hold:
//
//   - A page never changes. A later snapshot shares each one that its frames leave alone.
//   - A page is read from the files when it is first asked for, and is then kept. So a snapshot
//     takes little more memory than the records that it has been asked for.
//   - A record that it gives out lives as long as the snapshot does, or any copy of that.
//
// Its const methods are safe on many threads. They throw DamageError for a damaged block that the
// answer needs.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "record/codec.h"
#include "store/snapshot_view.h"

namespace shardkeep::detail {

class Snapshot {
 public:
  class Page {
   public:
    // The second is `old`, which may be null, with `changes` laid over it. All are in order of
    // serial.
    explicit Page(std::span<const Record> records) { Fill(nullptr, records); }
    Page(const Page* old, std::span<const Record> changes, Codec codec);

    [[nodiscard]] const std::vector<Record>& Records() const { return records_; }  // By serial.

    // Each link's target and its holder. They are worked out at the first call, and from then
    // on each later page takes them over for the records that it shares.
    const std::vector<std::pair<Serial, Serial>>& Links(Codec codec) const;

   private:
    void Fill(const Page* old, std::span<const Record> changes);
    void CopyBytesOf(std::span<Record> records);
    void FindLinks(const Page* old, std::span<const Record> changes, Codec codec) const;

    std::vector<Record> records_;
    std::vector<std::shared_ptr<const std::vector<std::byte>>> buffers_;  // What they point into.
    mutable std::once_flag finds_links_;
    mutable std::atomic<bool> has_links_ = false;
    mutable std::vector<std::pair<Serial, Serial>> links_;
  };
  using PagePtr = std::shared_ptr<const Page>;
  using VisitPage = std::function<void(const PagePtr&, unsigned worker)>;

  Snapshot() = default;  // Of nothing, and in memory.

  // As of the files' last frame, or else of their base and their first `frames` frames.
  explicit Snapshot(const SnapshotView& files) : Snapshot(files, files.Journal().size()) {}
  Snapshot(const SnapshotView& files, std::size_t frames);

  [[nodiscard]] const SnapshotInfo& Info() const { return info_; }
  [[nodiscard]] const Layouts& Schema() const { return *layouts_; }

  // With a generation of 0, whatever is stored under that serial.
  [[nodiscard]] std::optional<Record> Find(ObjectId id) const;

  // Visits the pages that have records, on that many threads and in no order. Any that it must read
  // for this are not kept.
  void ForEachPage(unsigned workers, const VisitPage& visit) const;

  // In rising order: the objects with a link to one of those serials, of any generation.
  [[nodiscard]] std::vector<Serial> LinkingTo(const SerialSet& targets, unsigned workers) const;

  // The same with every page read, and no file held open. `meanwhile` is called now and then.
  [[nodiscard]] Snapshot InMemory(const std::function<void()>& meanwhile = nullptr) const;

  // The frames of `later` that follow this snapshot. Nothing if it is not on their route.
  [[nodiscard]] std::optional<std::span<const Frame>> FramesLeadingTo(
      const SnapshotView& later) const;

  // The snapshot that `frames` lead to. Unless this is in memory, they are its own files' next.
  [[nodiscard]] Snapshot Then(std::span<const Frame> frames) const;

  // For two that are in memory: calls `visit` with both sides of each serial that differs.
  void CompareWith(const Snapshot& earlier,
                   const std::function<void(Serial, ObjectId was, ObjectId is)>& visit) const;

  // --- A draft: the same with changes laid over it. Those are by whole ID, so that an object can
  // be back beside the one that has taken its serial. Only Find sees them. ---

  using Changes = std::map<ObjectId, std::string>;  // An empty record stands for one that is gone.
  [[nodiscard]] const Changes& LaidOver() const { return laid_over_; }

  // It changes this copy alone, and ends the life of the record that it had laid over that ID.
  void Lay(ObjectId id, std::string record) { laid_over_[id] = std::move(record); }

 private:
  using PageList = std::vector<std::pair<std::uint32_t, PagePtr>>;  // By GroupOf a serial.

  // What copies of one snapshot share. A null page is one that is known to be empty.
  struct Pages {
    std::mutex mutex;  // Guards the rest, while there are files to read from.
    PageList list;
    std::map<Serial, PagePtr>
        asked_for;  // Each with a page that is right for that serial at least.
    int reads = 0;
    std::optional<Overlay> whole_journal;
  };

  [[nodiscard]] const Page* PageOf(Serial serial) const;
  [[nodiscard]] PagePtr ReadOne(Serial serial) const;
  void FollowThoseAskedOf(const Snapshot& earlier, std::span<const Frame> frames);
  void ReadRun(std::uint32_t group) const;
  [[nodiscard]] std::span<const Frame> Journal() const;

  std::shared_ptr<const SnapshotView> files_;  // Null if it is in memory.
  std::size_t frames_ = 0;
  WorldId world_{};
  SnapshotInfo info_;
  std::shared_ptr<const Layouts> layouts_ = std::make_shared<const Layouts>();
  std::shared_ptr<Pages> pages_ = std::make_shared<Pages>();
  Changes laid_over_;
};

}  // namespace shardkeep::detail
