#include "store/group_changes.h"

#include <shardkeep/persist/detail/compiler.h>
#include <shardkeep/persist/error.h>

#include "base/concat.h"

namespace shardkeep::detail {

void GroupChanges::Start(std::uint32_t group) {
  group_ = group;
  changed_ = {};
  histories_.resize(kGroupSerials);
  patches_.clear();
}

std::span<const Record> GroupChanges::Outcome(std::span<const Record> older, SerialRange range,
                                              Orphans orphans) {
  outcome_.clear();
  patched_bytes_.clear();
  patched_places_.clear();
  if (range.begin >= std::uint64_t{group_} + kGroupSerials) return {};
  for (std::uint32_t word = 0; word < changed_.size(); ++word) {
    for (std::uint64_t bits = changed_[word]; bits != 0; bits &= bits - 1) {
      const std::uint32_t place = 64 * word + static_cast<std::uint32_t>(std::countr_zero(bits));
      const Serial serial{group_ + place};
      if (!range.Contains(serial)) continue;

      const History& history = histories_[place];
      Record start{{serial, history.generation}, {history.start, history.start_size}};
      if (!history.has_start) {
        while (!older.empty() && older.front().id.serial < serial) older = older.subspan(1);
        if (!older.empty() && older.front().id.serial == serial) start = older.front();
      }

      if (history.oldest_patch == 0) {
        outcome_.push_back(start);
      } else if (!start.IsDeletion()) {
        AddPatched(start, history.oldest_patch);
      } else if (orphans == Orphans::kAreDamage) {
        throw DamageError(Concat("a journal changes ", serial, ", which is not there"));
      }
    }
  }

  // Only now do those bytes stay where they are.
  patched_bytes_.resize(patched_bytes_.size() + kRecordSlack);
  const std::byte* next = patched_bytes_.data();
  for (const std::size_t place : patched_places_) {
    ByteSpan& bytes = outcome_[place].bytes;
    bytes = {next, bytes.size()};
    next += bytes.size();
  }
  return outcome_;
}

void GroupChanges::AddPatched(const Record& start, std::uint32_t oldest_patch) {
  patched_.Assign(start.bytes);
  try {
    for (std::uint32_t number = oldest_patch; number != 0; number = patches_[number - 1].next) {
      const Patch& patch = patches_[number - 1];
      // One object's patches lie far apart, but each is just before one of the next object's.
      PrefetchLine(&patches_[std::min(std::size_t{number} + 4, patches_.size() - 1)]);
      PrefetchLine(patch.bytes + kRecordSlack);
      patched_.Apply({patch.bytes, patch.size}, kRecordSlack);
    }
  } catch (const DamageError& error) {
    throw DamageError(Concat("a journal's change to ", start.id, " holds ", error.what()));
  }
  patched_bytes_.insert(patched_bytes_.end(), patched_.Bytes().begin(), patched_.Bytes().end());
  patched_places_.push_back(outcome_.size());
  outcome_.push_back({start.id, patched_.Bytes()});
}

}  // namespace shardkeep::detail
