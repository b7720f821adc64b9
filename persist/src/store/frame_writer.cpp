#include "store/frame_writer.h"

#include <condition_variable>
#include <deque>
#include <mutex>

#include "base/in_parallel.h"

namespace shardkeep::detail {

// Lets one part at a time, in order, use the file. The earliest unfinished part never waits.
class FrameWriter::Turns {
 public:
  // What Await throws once another part has failed.
  struct GivenUp {};

  void Await(std::size_t part) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return current_ == part || has_failed_; });
    if (has_failed_) throw GivenUp();
  }

  void Pass() {
    const std::lock_guard lock(mutex_);
    ++current_;
    changed_.notify_all();
  }

  void Fail() {
    const std::lock_guard lock(mutex_);
    has_failed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t current_ = 0;
  bool has_failed_ = false;
};

FrameWriter::FrameWriter(File& file, const FileHeader& header, std::uint64_t offset,
                         SnapshotNumber number, LayoutTable& layouts, std::size_t layouts_stored)
    : blocks_(file, header, offset),
      kind_(header.kind),
      format_(header.format),
      number_(number),
      layouts_(layouts),
      layouts_stored_(layouts_stored),
      packer_(number, layouts, [this] { WriteRecords(packer_.output); }) {}

void FrameWriter::AddParts(std::size_t parts, unsigned workers, const FillPart& fill) {
  if (workers > 1 && parts > 1) return AddPartsInParallel(parts, workers, fill);
  for (std::size_t part = 0; part < parts; ++part) fill(part, packer_);
}

void FrameWriter::AddPartsInParallel(std::size_t parts, unsigned workers, const FillPart& fill) {
  struct alignas(64) Hand {
    std::size_t part = 0;
    std::optional<RecordPacker> packer;
  };
  EndRecords();
  Turns turns;
  const auto write_in_turn = [&](Hand& hand) {
    turns.Await(hand.part);
    WriteRecords(hand.packer->output);
  };
  std::deque<Hand> hands(workers);
  for (Hand& hand : hands)
    hand.packer.emplace(number_, layouts_, [&write_in_turn, &hand] { write_in_turn(hand); });
  ForEachPart(parts, workers, [&](std::size_t part, unsigned worker) {
    Hand& hand = hands[worker];
    hand.part = part;
    try {
      fill(part, *hand.packer);
      hand.packer->EndBlock();
      write_in_turn(hand);
      turns.Pass();
    } catch (const Turns::GivenUp&) {
      return;  // The part that failed says why.
    } catch (...) {
      turns.Fail();
      throw;
    }
  });
}

void FrameWriter::EndRecords() {
  packer_.EndBlock();
  WriteRecords(packer_.output);
}

void FrameWriter::WriteRecords(RecordPacker::Output& packed) {
  if (packed.blocks.IsEmpty()) return;
  if (packed.first_serial <= last_serial_)
    RecordPacker::RefuseOutOfOrder(Serial{packed.first_serial});
  last_serial_ = packed.last_serial;
  records_ += std::exchange(packed.records, 0);
  deletions_ += std::exchange(packed.deletions, 0);
  WriteLayouts(layouts_stored_);  // First, so that a file that is cut short still decodes.
  blocks_.Add(packed.blocks);
}

void FrameWriter::WriteLayouts(std::size_t first) {
  const Layouts layouts = layouts_.From(first);
  if (layouts.empty()) return;
  OwningEncoder payload;
  for (const LayoutPtr& layout : layouts) payload.Text(layout->bytes);
  BlockHeader header;
  header.kind = BlockKind::kLayouts;
  header.count = static_cast<std::uint32_t>(layouts.size());
  header.first = static_cast<std::uint32_t>(first);
  WriteBlock(header, payload.Bytes());
  layouts_stored_ = first + layouts.size();
}

void FrameWriter::WriteBlock(BlockHeader header, ByteSpan payload) {
  header.snapshot = number_;
  blocks_.Add(header, payload);
}

std::uint64_t FrameWriter::Finish(SnapshotInfo& info, std::uint64_t earlier_trailer) {
  EndRecords();
  // Nothing decodes without the layouts, so a base has a second copy for salvage to fall back on.
  WriteLayouts(kind_ == FileKind::kBase ? 0 : layouts_stored_);
  info.format = format_;
  info.number = number_;
  info.records = records_;
  info.deletions = deletions_;
  OwningEncoder payload;
  PutSnapshotInfo(payload, info);
  BlockHeader header;
  header.kind = BlockKind::kTrailer;
  header.SetEarlierTrailer(earlier_trailer);
  const std::uint64_t offset = blocks_.End();
  WriteBlock(header, payload.Bytes());
  blocks_.Flush();
  return offset;
}

}  // namespace shardkeep::detail
