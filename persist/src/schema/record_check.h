#pragma once

#include <optional>

#include "schema/skimmer.h"

namespace shardkeep::detail {

// Steps through records by their stored schema, to show that they decode. For one thread.
class RecordChecker {
 public:
  explicit RecordChecker(const Layouts& layouts) : layouts_(layouts), skimmers_(layouts.size()) {}

  // Throws DamageError, naming the object and the field.
  void Check(Serial serial, ByteSpan record);

 private:
  const Layouts& layouts_;
  std::vector<std::optional<Skimmer>> skimmers_;  // By layout number, made when first needed.
  Value scratch_;
};

// The field of `record` that a reader was in when it gave up at `position`. With no position, the
// field that does not decode. Empty if there is none.
std::string FieldAtFault(const Layouts& layouts, ByteSpan record,
                         const std::byte* position = nullptr);

}  // namespace shardkeep::detail
