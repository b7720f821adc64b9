// The I/O of one world's exchange. letter.h has the protocol.
#pragma once

#include <deque>
#include <set>

#include "exchange/exchange_log.h"
#include "exchange/log_eraser.h"
#include "exchange/log_needs.h"
#include "history/referrers.h"
#include "store/manifest.h"

namespace shardkeep::detail {

// What the game thread wants done in one round. Any of it may safely be done twice.
struct Errands {
  // For the other world, and then the mail that it answers, which is removed.
  struct Posting {
    Letter letter;
    std::optional<MailName> answers{};
  };

  std::uint64_t log_length = 0;
  bool checks_log = false;  // For entries of a primary that this world has taken over from.
  bool fetches_mail = true;
  std::vector<Letter> to_log;  // The world must be durable before these are.
  std::vector<Posting> to_post;
  std::vector<MailName> to_remove;
  std::set<MailName> in_hand;  // Mail that need not be fetched again.

  // What has changed since the last round: the objects of each parcel that may now be refused, and
  // none for one that no longer may.
  std::map<TransferId, IdNumbers> outgoing;

  bool asks_for_need = false;  // How much of the log the restore points need.
  std::uint64_t horizon = 0;   // The log may be pruned up to here,
  RouteNumbers settled;        // and the senders will not ask about these parcels again.

  bool may_skip_pruned = false;  // Otherwise it is an error if the world needs what is pruned.

  std::shared_ptr<const ErasureErrand> erasure;
};

// What the round has found.
struct Findings {
  struct Mail {
    MailName name;
    Letter letter{};
    std::string fault{};  // Why it cannot be read, if it cannot.
  };

  // All that follows Errands::log_length, whoever wrote it, once the end has been found. If some of
  // that has been pruned, it is what follows `skipped`.
  std::vector<Letter> log;
  std::optional<PrunedLog> skipped;
  bool has_whole_log = false;
  bool needs_pruned = false;    // That is the error.
  bool has_taken_name = false;  // The exchange did not know this world until now.
  std::vector<TransferId> posted;
  std::vector<MailName> removed;
  std::vector<Mail> mail;
  std::set<std::string> worlds;  // Some that have joined.
  std::string error;             // The rest holds all the same.

  std::optional<LogNeed> need;
  std::optional<std::string> pruning_error;  // If it has tried; empty if that worked.

  std::uint64_t erased = 0;  // The token of the erasure, once that is done.
};

// For one thread at a time. It never touches the world.
class Courier {
 public:
  // These read the world's files. The first is FindReferrersOfEach in the newest snapshot.
  using FindReferrers = std::function<ReferrersByTarget(const std::set<ObjectId>&)>;
  using FindNeed = std::function<LogNeed()>;

  Courier(ExchangeStore& store, std::string name, const WorldId& world,
          FindReferrers find_referrers, FindNeed find_need = nullptr)
      : store_(store),
        name_(std::move(name)),
        world_(world),
        log_(store, name_ + "." + ToString(world)),
        eraser_(store, world),
        find_referrers_(std::move(find_referrers)),
        find_need_(std::move(find_need)) {}

  // The office must be given what each round finds, or else get a new courier.
  Findings Run(const Errands& errands) noexcept;

 private:
  // One of a letter's objects that has been in this world before, and what it was then.
  struct Homecomer {
    std::size_t place = 0;
    ObjectId former;
  };

  void Join(Findings& found);
  void RequireOwnName();
  void ExtendLog(const Errands& errands);
  void ReadLog(const Errands& errands, Findings& found);
  void AddReferrersToLog();
  void Post(const Errands& errands, Findings& found);
  void FetchMail(const Errands& errands, Findings& found);
  std::optional<Findings::Mail> Fetch(const MailName& name);
  void AddReferrers(std::vector<Findings::Mail>& fetched) const;
  void Erase(const ErasureErrand& errand, Findings& found);
  void Prune(const Errands& errands, Findings& found);
  [[nodiscard]] std::vector<Homecomer> HomecomersIn(const Letter& letter) const;
  [[nodiscard]] ReferrersByTarget ReferrersOfAll(
      const std::vector<std::vector<Homecomer>>& parties) const;

  ExchangeStore& store_;
  std::string name_;
  WorldId world_;
  ExchangeLog log_;
  LogEraser eraser_;
  FindReferrers find_referrers_;
  FindNeed find_need_;
  bool has_joined_ = false;
  bool has_whole_log_ = false;  // As far as it knows. If not, its next append finds out.

  // As in Findings, until the end of the log has been found.
  std::vector<Letter> entries_;
  std::optional<PrunedLog> skipped_;

  std::map<TransferId, IdNumbers> outgoing_;
  std::deque<MailName> unfetched_;  // What is left of the last listing.
};

}  // namespace shardkeep::detail
