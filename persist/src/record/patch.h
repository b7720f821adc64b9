// A *patch* turns one record into the next, in about as many bytes as differ. It knows no schema.
//
// It is a run of *splices*, from front to back. Each keeps some bytes, and then puts new ones in
// the place of old ones. What follows the last is kept, so equal records have an empty patch. See
// docs/format.md.
#pragma once

#include <shardkeep/persist/detail/wire.h>

#include <vector>

namespace shardkeep::detail {

// Give it the two records in matching stretches, from front to back.
class PatchWriter {
 public:
  explicit PatchWriter(Encoder& out) : out_(out) {}

  void Keep(std::size_t bytes) { kept_ += bytes; }  // For a stretch that is known to be the same.

  // In time linear in their sizes.
  void Compare(ByteSpan before, ByteSpan after);

 private:
  void Replace(ByteSpan before, ByteSpan after);
  void Splice(std::size_t removed, ByteSpan inserted);

  Encoder& out_;
  std::size_t kept_ = 0;  // Since the last splice.
};

// A record that patches are applied to.
class PatchedRecord {
 public:
  void Assign(ByteSpan record) {
    bytes_.assign(record.begin(), record.end());
    bytes_.resize(record.size() + kWord);
  }

  // Throws DamageError unless it fits. One that moves no bytes costs only its own size. `slack` is
  // as for a Decoder.
  void Apply(ByteSpan patch, std::size_t slack = 0);

  [[nodiscard]] ByteSpan Bytes() const { return ByteSpan(bytes_).first(bytes_.size() - kWord); }

 private:
  static constexpr std::size_t kWord = sizeof(std::uint64_t);

  std::vector<std::byte> bytes_ = std::vector<std::byte>(kWord);  // With a word to spare.
  std::vector<std::byte> rebuilt_;
};

}  // namespace shardkeep::detail
