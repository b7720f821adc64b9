// The snapshot thread's part of the ledger: it turns what LedgerRecorder has copied into entries,
// and writes them into the snapshot's own frame. So they are durable exactly if their changes are.
#pragma once

#include "engine/ledger_recorder.h"
#include "ledger/chunk.h"
#include "store/frame_writer.h"

namespace shardkeep::detail {

class LedgerScribe {
 public:
  LedgerScribe(LayoutTable& layouts, const LedgerTerms* terms) : layouts_(layouts), terms_(terms) {}

  // Before the sweep: has `frame` pass on the records that the batch still awaits.
  void Prepare(const LedgerBatch& batch, FrameWriter& frame);

  // After it. The batch is left as it is, so that it can go with another snapshot if this one
  // fails. `info` gives the names of the conserved quantities, and gets its place in the ledger.
  void Write(const LedgerBatch& batch, FrameWriter& frame, SnapshotInfo& info);

 private:
  // The cells that LedgerTerms names, in one layout.
  struct KnownCells {
    std::optional<std::size_t> children;
    std::optional<std::size_t> parent;
    std::optional<std::size_t> location;
    std::optional<std::size_t> map;
  };

  // Where the record that follows a touch is: in a page, or else among those of the sweep.
  struct Outcome {
    const std::byte* in_page = nullptr;
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  void Describe(const LedgerPage& page, std::size_t index, std::span<const Outcome> outcomes,
                const SnapshotInfo& info);
  void AddChange(ObjectId id, ObjectChange::Kind kind, ByteSpan before, ByteSpan after);
  void MarkAmounts(std::span<const Books::Shift> shifts);
  void AddPlace(const SplitRecord& record);
  const KnownCells& KnownIn(std::uint32_t layout);

  LayoutTable& layouts_;
  const LedgerTerms* terms_;
  Layouts known_layouts_;
  Codec codec_{known_layouts_};
  std::vector<std::optional<KnownCells>> known_;  // By layout.

  std::vector<Outcome> outcomes_;  // For each touch of the batch.
  std::vector<Serial> awaited_;
  std::vector<std::size_t> awaiting_;  // The touch that awaits each of those.
  std::vector<std::byte> swept_;

  LedgerEntry entry_;
  std::size_t entry_memory_ = 0;
  SplitRecord before_;
  SplitRecord after_;
};

}  // namespace shardkeep::detail
