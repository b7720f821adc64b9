#pragma once

#include "object/layout_table.h"
#include "store/snapshot_view.h"

namespace shardkeep::detail {

// Compares clean objects with the store, to find changes that went round Edit().
class Audit {
 public:
  Audit(SnapshotView stored, const LayoutTable& layouts, std::vector<std::string>& findings)
      : stored_(std::move(stored)),
        cursor_(stored_),
        next_(cursor_.Next()),
        layouts_(layouts),
        findings_(findings) {}

  // Whether the store holds just this record; if not, adds a finding. Ask in order of serial.
  bool Matches(const Record& live);

 private:
  [[nodiscard]] std::string Describe(const Record& live, const Record* stored) const;

  SnapshotView stored_;
  RecordCursor cursor_;
  const Record* next_;
  const LayoutTable& layouts_;
  std::vector<std::string>& findings_;
};

}  // namespace shardkeep::detail
