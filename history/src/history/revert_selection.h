// Which transactions a revert takes back.
//
// It tries the chosen ones in a draft, newest first. What blocks one is found in the later entries
// of the objects at fault, and those are read from the ledger only when they are needed. So the
// trial is repeated until it has needed nothing new and, with a cascade, has added no transaction.
#pragma once

#include "history/revert.h"
#include "history/take_back_entry.h"
#include "ledger/ledger_query.h"

namespace shardkeep::detail {

// The most that one revert takes on, since the game waits while it is carried out.
inline constexpr std::size_t kMostObjectsReverted = 250'000;

struct Verdict {
  enum class Kind : std::uint8_t { kReverted, kBlocked, kRevertedBefore, kChangedNothing };
  static constexpr std::size_t kMostShown = 5;  // Of its reasons, and of each one's blockers.

  struct Reason {
    std::string text;

    // Newest first. None if no transaction in the ledger is to blame. It may end with one more than
    // are shown, unless a cascade is to take them.
    std::vector<EntryId> blockers;
  };

  const LedgerEntry* entry = nullptr;
  Kind kind = Kind::kReverted;
  bool is_by_cascade = false;
  EntryId reverted_by = 0;
  std::vector<Reason> reasons{};
  std::size_t objects_left = 0;  // If it is reverted only in part.
};

class RevertSelection {
 public:
  RevertSelection(LedgerView& ledger, DraftWorld& draft, const Registry& types,
                  const Reviver& reviver, TakeBackRules rules);

  // Returns a verdict on each, newest first, and leaves the draft as they leave the world. The
  // verdicts point into this. Their entries may lack the cells of what they add and remove, as may
  // all that the ledger gives while this lives.
  std::vector<Verdict> Run(const LedgerQuery& query, WhenBlocked when_blocked);

  // After Run: whether an entry's changes are still in the world.
  [[nodiscard]] bool Stands(EntryId id) const { return !taken_back_by_.contains(id); }

 private:
  // The changes that could cause one kind of obstacle, newest first. A trial goes from the newest
  // entry to the oldest, so whether one of them stands is settled once the trial has passed it.
  struct Suspects {
    struct One {
      EntryId entry;
      std::int64_t fall;  // Of the field.
    };
    std::vector<One> all;
    std::size_t passed = 0;
    std::vector<One> standing{};  // Of those that are passed.
  };

  void Choose(const LedgerQuery& query);
  const LedgerEntry& Keep(LedgerEntry& entry);
  std::vector<Verdict> TryUntilAllIsKnown();
  std::vector<Verdict> Try();
  void Judge(Verdict& verdict);
  bool ReadWantedHistories();
  Verdict::Reason Explain(const LedgerEntry& entry, const Obstacle& obstacle);
  std::vector<EntryId> Blockers(const LedgerEntry& entry, const Obstacle& obstacle,
                                std::size_t most);
  std::vector<Suspects::One> FindSuspects(const Obstacle& obstacle);
  bool Cascade(const std::vector<Verdict>& verdicts);
  bool DropNeedlessCascade(const std::vector<Verdict>& verdicts);

  LedgerView& ledger_;
  DraftWorld& draft_;
  PackedCells packed_;  // Of `entries_`.
  EntryReverter reverter_;
  WhenBlocked when_blocked_ = WhenBlocked::kLeave;

  std::map<EntryId, LedgerEntry, std::greater<>> entries_;
  std::size_t changes_kept_ = 0;
  std::set<EntryId> chosen_;
  std::set<EntryId> cascaded_;
  std::set<std::pair<EntryId, EntryId>> blocks_;  // What was blocked, and by what.
  std::map<EntryId, EntryId> taken_back_by_;      // In the trial; by 0 for this revert.

  // The changes of each object that follow the first chosen entry, oldest first.
  std::map<ObjectId, std::vector<std::pair<EntryId, const ObjectChange*>>> histories_;
  std::set<ObjectId> wanted_histories_;

  // Of the trial in hand, by an obstacle's object, cause and field. They hold only while the draft
  // knows as many successions as it did.
  std::map<std::tuple<ObjectId, Obstacle::Cause, std::string>, Suspects> suspects_;
  std::size_t successions_known_ = 0;
};

}  // namespace shardkeep::detail
