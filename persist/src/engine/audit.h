#pragma once

#include "record/codec.h"
#include "record/layout_table.h"
#include "store/snapshot_view.h"

namespace shardkeep::detail {

// Compares clean objects with the store, to find changes that went round Edit().
class Audit {
 public:
  // An audit that is spread over many snapshots gives the serials that have changed since it began,
  // which it cannot judge. It reads the whole journal now, so that no later call takes long.
  Audit(SnapshotView stored, const LayoutTable& layouts, const SerialSet* changed_since)
      : stored_(std::move(stored)),
        cursor_(changed_since == nullptr ? RecordCursor(stored_) : RecordCursor(stored_, SIZE_MAX)),
        next_(cursor_.Next()),
        layouts_(layouts),
        changed_since_(changed_since) {}

  // Whether the store holds just this record; if not, adds a finding. Ask in order of serial.
  bool Matches(const Record& live);

  // Those since the last call. A whole audit gives at most 100.
  std::vector<std::string> TakeFindings() { return std::exchange(findings_, {}); }

 private:
  [[nodiscard]] std::string Describe(const Record& live, const Record* stored) const;

  SnapshotView stored_;
  RecordCursor cursor_;
  const Record* next_;
  const LayoutTable& layouts_;
  const SerialSet* changed_since_;
  std::vector<std::string> findings_;
  std::size_t found_ = 0;
};

}  // namespace shardkeep::detail
