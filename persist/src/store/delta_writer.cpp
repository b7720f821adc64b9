#include "store/delta_writer.h"

#include <algorithm>

#include "base/concat.h"
#include "base/invariant.h"
#include "record/patch.h"
#include "store/frame_writer.h"

namespace shardkeep::detail {
namespace {

// Gives the records that turn one snapshot into another, in order of serial and in bounded memory.
class Differences {
 public:
  Differences(const SnapshotView& before, const SnapshotView& after,
              const std::function<bool()>& should_stop)
      : before_(before), after_(after), should_stop_(should_stop) {}

  // It is good until the next call. Nothing at the end, or once it has been told to stop.
  std::optional<Record> Next() {
    constexpr std::uint64_t kRecordsBetweenAsking = 4096;
    while (true) {
      if (steps_++ % kRecordsBetweenAsking == 0 && should_stop_()) has_stopped_ = true;
      if (takes_old_) old_ = before_.Next();
      if (takes_new_) new_ = after_.Next();
      takes_old_ = old_ != nullptr && (new_ == nullptr || old_->id.serial <= new_->id.serial);
      takes_new_ = new_ != nullptr && (old_ == nullptr || new_->id.serial <= old_->id.serial);
      if (has_stopped_ || (!takes_old_ && !takes_new_)) return std::nullopt;
      if (!takes_new_) return Record{{old_->id.serial, 0}, {}};
      if (!takes_old_ || old_->id != new_->id) return *new_;
      if (AsText(old_->bytes) != AsText(new_->bytes)) return PatchIfSmaller();
    }
  }

  [[nodiscard]] bool HasStopped() const { return has_stopped_; }

 private:
  Record PatchIfSmaller() {
    patch_.Clear();
    PatchWriter(patch_).Compare(old_->bytes, new_->bytes);
    if (patch_.Size() >= new_->bytes.size()) return *new_;
    return {{new_->id.serial, kPatchGeneration}, patch_.Bytes()};
  }

  RecordCursor before_;
  RecordCursor after_;
  const std::function<bool()>& should_stop_;
  std::uint64_t steps_ = 0;
  bool has_stopped_ = false;

  // Each cursor's record, and whether the latest step has used it up.
  const Record* old_ = nullptr;
  const Record* new_ = nullptr;
  bool takes_old_ = true;
  bool takes_new_ = true;
  OwningEncoder patch_;
};

bool KeepsLayoutsOf(const SnapshotView& parent, const SnapshotView& target) {
  const auto is_same = [](const LayoutPtr& a, const LayoutPtr& b) { return a->bytes == b->bytes; };
  const Layouts& earlier = parent.Schema();
  return earlier.size() <= target.Schema().size() &&
         std::equal(earlier.begin(), earlier.end(), target.Schema().begin(), is_same);
}

// `parent`, and then the delta as the disk has it.
SnapshotView ReadBackDelta(Catalog& catalog, const FileEntry& delta, const SnapshotView& parent) {
  FileScan scan =
      ScanFile(catalog.Files(), catalog.Directory(), parent.World(), delta, ScanDepth::kDisk);
  if (!scan.damage.empty())
    throw Error("a new delta does not read back as it was written: " + scan.damage);
  std::vector<Frame> frames = parent.Journal();
  frames.push_back(std::move(scan.frames.front()));
  return SnapshotView::Assemble(parent.World(), parent.Base(), std::move(frames));
}

}  // namespace

bool IsDeltaWorthWriting(const SnapshotView& parent, const SnapshotView& target,
                         std::uint64_t most_bytes, const std::function<bool()>& should_stop) {
  constexpr std::uint64_t kIndexBytesPerRecord = 2;
  if (target.Info().format < Format::k3 || !KeepsLayoutsOf(parent, target)) return false;
  std::uint64_t bytes = 0;
  Differences differences(parent, target, should_stop);
  while (const std::optional<Record> record = differences.Next()) {
    bytes += record->bytes.size() + kIndexBytesPerRecord;
    if (bytes > most_bytes) return false;
  }
  return !differences.HasStopped();
}

bool WriteDelta(Catalog& catalog, NewFile& delta, const SnapshotView& parent,
                const SnapshotView& target, const std::function<bool()>& should_stop) {
  SnapshotInfo info = target.Info();
  SHARDKEEP_CHECK(parent.Info().number < info.number && KeepsLayoutsOf(parent, target),
                  "a delta leads on from an earlier snapshot, and keeps its layouts");
  delta.entry.predecessor = info.predecessor = parent.Info().number;
  info.predecessor_token = parent.Info().token;
  LayoutTable layouts;
  layouts.Adopt(target.Schema());
  FrameWriter frame(*delta.file, delta.header, 0, info.number, layouts, parent.Schema().size());
  {
    Differences differences(parent, target, should_stop);
    while (const std::optional<Record> record = differences.Next()) {
      frame.Add(*record);
      frame.FlushIfFull();
    }
    if (differences.HasStopped()) return false;
  }
  frame.Finish(info);
  delta.EndsWith(info, frame.End());
  delta.MakeDurable();

  const SnapshotView result = ReadBackDelta(catalog, delta.entry, parent);
  Differences left(result, target, should_stop);
  if (const std::optional<Record> record = left.Next()) {
    throw Error(Concat("a new delta of snapshot ", info.number, " gives another record of ",
                       record->id.serial, " than that snapshot has"));
  }
  return !left.HasStopped();
}

}  // namespace shardkeep::detail
