// The I/O of one world's exchange. letter.h has the protocol.
#pragma once

#include <set>

#include "exchange/exchange_store.h"
#include "exchange/letter.h"
#include "store/manifest.h"

namespace shardkeep::detail {

// The game thread copies a round's letters, or takes them in, at one go.
inline constexpr std::size_t kMostLettersInARound = 32;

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
  std::set<MailName> in_hand;                // Mail that need not be fetched again.
  std::map<TransferId, IdNumbers> outgoing;  // The objects of each parcel that may be refused.
};

// What the round has found.
struct Findings {
  struct Mail {
    MailName name;
    Letter letter{};
    std::string fault{};  // Why it cannot be read, if it cannot.
  };

  std::vector<Letter> log;  // What follows Errands::log_length, whoever wrote it.
  bool has_whole_log = false;
  bool has_taken_name = false;  // The exchange did not know this world until now.
  std::vector<TransferId> posted;
  std::vector<MailName> removed;
  std::vector<Mail> mail;
  std::set<std::string> worlds;  // Some that have joined.
  std::string error;             // The rest holds all the same.
};

// For one thread at a time. It never touches the world.
class Courier {
 public:
  // The objects of the newest snapshot that have links to those.
  using FindReferrers = std::function<std::vector<ObjectId>(const std::set<ObjectId>&)>;

  Courier(ExchangeStore& store, std::string name, const WorldId& world,
          FindReferrers find_referrers)
      : store_(store),
        name_(std::move(name)),
        world_(world),
        log_folder_("log/" + name_ + "." + ToString(world)),
        find_referrers_(std::move(find_referrers)) {}

  Findings Run(const Errands& errands) noexcept;

 private:
  void Join(Findings& found);
  void ExtendLog(const Errands& errands, Findings& found);
  void ReadLog(std::uint64_t length, Findings& found);
  void RefuseGapAfter(std::uint64_t length);
  void Post(const Errands& errands, Findings& found);
  void FetchMail(const Errands& errands, Findings& found);
  std::optional<Findings::Mail> Fetch(const MailName& name);
  void AddReferrers(const Errands& errands, std::vector<Findings::Mail>& fetched) const;
  [[nodiscard]] IdNumbers HomecomersIn(const Letter& letter) const;
  [[nodiscard]] IdNumbers ReferrersOf(const IdNumbers& objects) const;
  [[nodiscard]] std::string NameInLog(std::uint64_t number) const;

  ExchangeStore& store_;
  std::string name_;
  WorldId world_;
  std::string log_folder_;
  FindReferrers find_referrers_;
  bool has_joined_ = false;
  bool has_whole_log_ = false;  // As far as it knows. If not, its next append finds out.
};

}  // namespace shardkeep::detail
