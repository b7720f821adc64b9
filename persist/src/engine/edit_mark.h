// An entity's edit mark, which is all that Edit() looks at. If it equals the table's, the edit
// needs no further work. It is one of:
//
//   an epoch                  The entity was last changed then; 0 if not since the load.
//   an epoch | kWatched       The same, but the next Edit() must be seen all the same.
//   kInTransaction | depth    It is dirty in this epoch, and that transaction can undo it.
//   kOnlyMoved | number       The same, but the undo log has only its location, under that number.
//
// Any of them may also have kFiled: the indexes have its keys, and must hear of the next Edit().
// The second may also have kAwaited: the ledger must see the entity before its next change.
//
// The table's mark is its epoch, or else that of the innermost transaction. Marks of the last two
// kinds exist only while their transaction does, so a cut never meets one.
#pragma once

#include <cstddef>
#include <cstdint>

namespace shardkeep::detail {

inline constexpr std::uint32_t kAwaited = 1U << 28U;
inline constexpr std::uint32_t kFiled = 1U << 29U;
inline constexpr std::uint32_t kWatched = 1U << 30U;
inline constexpr std::uint32_t kInTransaction = 1U << 31U;
inline constexpr std::uint32_t kOnlyMoved = kInTransaction | kWatched;
inline constexpr std::uint32_t kLastEpoch = kAwaited - 1;

// As the table's mark, it has every Edit() take the slow path.
inline constexpr std::uint32_t kMarkOfNoEntity = ~0U;

constexpr bool IsInTransaction(std::uint32_t mark) { return (mark & kInTransaction) != 0; }
constexpr bool HasOnlyMoved(std::uint32_t mark) { return (mark & kOnlyMoved) == kOnlyMoved; }
constexpr std::uint32_t EpochOf(std::uint32_t mark) { return mark & kLastEpoch; }
constexpr std::uint32_t MarkOfDepth(std::size_t depth) {
  return kInTransaction | static_cast<std::uint32_t>(depth);
}

}  // namespace shardkeep::detail
