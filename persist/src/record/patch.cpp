#include "record/patch.h"

#include <algorithm>
#include <utility>

namespace shardkeep::detail {
namespace {

constexpr std::size_t kBytesComparedAtOnce = 64;

std::size_t CommonStart(ByteSpan one, ByteSpan other) {
  const std::size_t most = std::min(one.size(), other.size());
  std::size_t same = 0;
  while (most - same >= kBytesComparedAtOnce &&
         std::memcmp(&one[same], &other[same], kBytesComparedAtOnce) == 0)
    same += kBytesComparedAtOnce;
  while (same < most && one[same] == other[same]) ++same;
  return same;
}

std::size_t CommonEnd(ByteSpan one, ByteSpan other) {
  const std::size_t most = std::min(one.size(), other.size());
  std::size_t same = 0;
  while (most - same >= sizeof(std::uint64_t) &&
         std::memcmp(one.last(same + sizeof(std::uint64_t)).data(),
                     other.last(same + sizeof(std::uint64_t)).data(), sizeof(std::uint64_t)) == 0)
    same += sizeof(std::uint64_t);
  while (same < most && one[one.size() - 1 - same] == other[other.size() - 1 - same]) ++same;
  return same;
}

struct Distances {
  std::size_t in_before;
  std::size_t in_after;
};

// How reach it is to a place from which the two agree again. It looks for a piece of each in the
// other, ever further on, so it takes time in proportion to its answer.
Distances ToNextMatch(std::string_view before, std::string_view after) {
  constexpr std::size_t kPiece = 32;
  const auto find_piece = [](std::string_view of, std::size_t at, std::string_view in) {
    if (at + kPiece > of.size()) return std::string_view::npos;
    const std::string_view piece = of.substr(at, kPiece);
    if (at < in.size() && in.substr(at).starts_with(piece)) return at;
    return in.substr(0, 2 * at + kPiece).find(piece);
  };
  for (std::size_t reach = 8; reach + kPiece <= std::max(before.size(), after.size()); reach *= 2) {
    if (const auto at = find_piece(after, reach, before); at != std::string_view::npos)
      return {at, reach};
    if (const auto at = find_piece(before, reach, after); at != std::string_view::npos)
      return {reach, at};
  }
  return {before.size(), after.size()};
}

struct SpliceRead {
  std::size_t kept;
  std::size_t removed;
  ByteSpan inserted;
};

// `left` is how much of the old record lies ahead.
[[gnu::always_inline]] inline SpliceRead ReadSplice(Decoder& in, std::size_t left) {
  const std::uint64_t kept_and_more = in.Varint();
  const std::uint64_t inserted = in.Varint();
  const std::uint64_t removed = (kept_and_more & 1U) != 0 ? in.Varint() : inserted;
  const std::uint64_t kept = kept_and_more >> 1U;
  if (kept > left || removed > left - kept) ThrowMalformed("a patch that does not fit its record");
  return {kept, removed, in.Raw(inserted)};
}

// For fewer bytes than a word, where a whole word can be loaded from both. Their number is all but
// random, so a branch on it would be most of the time that a start spends on patches.
void OverwriteFew(std::byte* place, ByteSpan few) {
  std::uint64_t old_word = 0;
  std::uint64_t new_word = 0;
  std::memcpy(&old_word, place, sizeof old_word);
  std::memcpy(&new_word, few.data(), sizeof new_word);
  const std::uint64_t kept = ~std::uint64_t{0} << 8 * few.size();
  const std::uint64_t word = (old_word & kept) | (new_word & ~kept);
  std::memcpy(place, &word, sizeof word);
}

}  // namespace

void PatchWriter::Compare(ByteSpan before, ByteSpan after) {
  const auto keep_common_start = [&] {
    const std::size_t same = CommonStart(before, after);
    Keep(same);
    before = before.subspan(same);
    after = after.subspan(same);
  };
  keep_common_start();
  const std::size_t common_end = CommonEnd(before, after);
  before = before.first(before.size() - common_end);
  after = after.first(after.size() - common_end);

  while (!before.empty() || !after.empty()) {
    const auto [in_before, in_after] = ToNextMatch(AsText(before), AsText(after));
    const std::size_t same = CommonEnd(before.first(in_before), after.first(in_after));
    Replace(before.first(in_before - same), after.first(in_after - same));
    before = before.subspan(in_before - same);
    after = after.subspan(in_after - same);
    keep_common_start();
  }
  Keep(common_end);
}

// Stretches of one size have mostly changed in place, and short runs of them are still the same.
void PatchWriter::Replace(ByteSpan before, ByteSpan after) {
  constexpr std::size_t kLeastWorthKeeping = 3;  // A splice costs two bytes.
  if (before.size() != after.size()) return Splice(before.size(), after);

  for (std::size_t begin = 0; begin < after.size();) {
    std::size_t end = begin + 1;
    for (std::size_t at = end; at < after.size() && at < end + kLeastWorthKeeping; ++at) {
      if (before[at] != after[at]) end = at + 1;
    }
    Splice(end - begin, after.subspan(begin, end - begin));
    const std::size_t same = CommonStart(before.subspan(end), after.subspan(end));
    Keep(same);
    begin = end + same;
  }
}

void PatchWriter::Splice(std::size_t removed, ByteSpan inserted) {
  const bool changes_size = removed != inserted.size();
  out_.Varint(std::exchange(kept_, 0) << 1U | (changes_size ? 1U : 0U));
  out_.Varint(inserted.size());
  if (changes_size) out_.Varint(removed);
  out_.Raw(inserted);
}

// It writes in place until a splice changes the size, and from there on makes a new record.
void PatchedRecord::Apply(ByteSpan patch, std::size_t slack) {
  Decoder in(patch, slack);
  std::size_t at = 0;
  std::size_t copied_to = 0;
  bool is_rebuilding = false;
  const auto append = [&](ByteSpan bytes) {
    rebuilt_.insert(rebuilt_.end(), bytes.begin(), bytes.end());
  };
  while (in.Remaining() > 0) {
    const SpliceRead splice = ReadSplice(in, Bytes().size() - at);
    at += splice.kept;
    if (splice.removed == splice.inserted.size()) [[likely]] {
      if (splice.removed < kWord && slack >= kWord) [[likely]] {
        OverwriteFew(&bytes_[at], splice.inserted);
      } else {
        std::ranges::copy(splice.inserted, &bytes_[at]);
      }
      at += splice.removed;
      continue;
    }
    if (!std::exchange(is_rebuilding, true)) rebuilt_.clear();
    append(Bytes().subspan(copied_to, at - copied_to));
    append(splice.inserted);
    copied_to = at += splice.removed;
  }
  if (!is_rebuilding) return;

  append(Bytes().subspan(copied_to));
  if (rebuilt_.size() > kMaxRecordBytes) ThrowMalformed("a patch that makes a record too large");
  rebuilt_.resize(rebuilt_.size() + kWord);
  bytes_.swap(rebuilt_);
}

}  // namespace shardkeep::detail
