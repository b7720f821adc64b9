// Takes what is personal out of an erased object: its text and its secrets. Its numbers and links
// stay, so that what it held can still be traced, and totals still add up.
#pragma once

#include "ledger/entry.h"
#include "store/manifest.h"

namespace shardkeep::detail {

class Anonymizer {
 public:
  // As Erasure::kept. "Class.field" keeps that field in every object that has a layer of that
  // class.
  explicit Anonymizer(std::vector<std::string> kept) : kept_(std::move(kept)) {}

  // Doing either twice is the same as once. The second returns whether it has changed anything.
  [[nodiscard]] std::string Anonymous(Codec codec, ByteSpan record) const;
  bool Anonymize(Codec codec, ObjectChange& change) const;

  [[nodiscard]] CellValue Anonymous(Codec codec, const Layout& layout, std::size_t cell,
                                    const CellValue& value) const;
  [[nodiscard]] bool Keeps(const Layout& layout, const Layout::Cell& cell) const;

 private:
  std::vector<std::string> kept_;
};

}  // namespace shardkeep::detail
