// The snapshot thread's part of the ledger: it turns what LedgerRecorder has copied into entries,
// and writes them into the snapshot's own frame. So they are durable exactly if their changes are.
#pragma once

#include <deque>

#include "engine/ledger_recorder.h"
#include "ledger/chunk.h"
#include "store/frame_writer.h"

namespace shardkeep::detail {

class LedgerScribe {
 public:
  LedgerScribe(LayoutTable& layouts, const LedgerTerms* terms) : layouts_(layouts), terms_(terms) {}

  // Before the sweep: the serials whose objects the batch still awaits, in rising order. The sweep
  // shows each by its place in that list.
  std::span<const Serial> Prepare(const LedgerBatch& batch);
  void Show(std::size_t place, const Sketch& sketch);

  // After it. The batch is left as it is, so that it can go with another snapshot if this one
  // fails. `info` gives the names of the conserved quantities, and gets its place in the ledger.
  void Write(const LedgerBatch& batch, FrameWriter& frame, SnapshotInfo& info);

 private:
  // The cells that LedgerTerms names, in one layout.
  struct KnownCells {
    std::optional<std::size_t> children;
    std::optional<std::size_t> parent;
    std::vector<std::size_t> of_place{};  // Its map and its location, if it has both.
  };

  // How an object was next found, after a touch. The page is null if it never was.
  struct Outcome {
    const LedgerPage* page = nullptr;
    std::size_t touch = 0;
  };

  void Describe(const LedgerPage& page, std::size_t index, std::span<const Outcome> outcomes,
                const SnapshotInfo& info);
  void AddChange(ObjectId id, ObjectChange::Kind kind, const SketchComparer::Abridged& records);
  std::uint32_t SplitAndAddPlaces(ByteSpan before, ByteSpan after);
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
  std::deque<LedgerPage> swept_;       // What the sweep has shown.

  LedgerEntry entry_;
  std::size_t entry_memory_ = 0;
  SketchComparer comparer_;
  SplitRecord before_;
  SplitRecord after_;
};

}  // namespace shardkeep::detail
