#include "exchange/courier.h"

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/words.h"
#include "store/parcel.h"

namespace shardkeep::detail {
namespace {

std::string NameInMail(std::string_view world, const MailName& name) {
  return Concat("mail/", world, "/", name.Text());
}

// One that fails, as for a folder's permissions, must not hold up the others.
void TryOneOfMany(Findings& found, const std::function<void()>& errand) {
  try {
    errand();
  } catch (const UnavailableError&) {
    throw;
  } catch (const Error& error) {
    found.error = error.what();
  }
}

IdNumbers NumbersOf(const std::set<ObjectId>& ids) {
  IdNumbers numbers;
  std::ranges::transform(ids, std::back_inserter(numbers), NumberOfId);
  return numbers;
}

}  // namespace

Findings Courier::Run(const Errands& errands) noexcept {
  Findings found;
  try {
    for (const auto& [id, objects] : errands.outgoing) {
      outgoing_.erase(id);
      if (!objects.empty()) outgoing_.emplace(id, objects);
    }
    if (!has_joined_) Join(found);
    if (has_whole_log_ && errands.checks_log) has_whole_log_ = !log_.Has(errands.log_length + 1);
    if (has_whole_log_) ExtendLog(errands);
    if (!has_whole_log_) ReadLog(errands, found);
    if (has_whole_log_) {
      Post(errands, found);
      if (errands.fetches_mail) FetchMail(errands, found);
      Prune(errands, found);
      if (errands.erasure) TryOneOfMany(found, [&] { Erase(*errands.erasure, found); });
    }
  } catch (...) {
    found.error = CurrentExceptionText();
  }
  found.has_whole_log = has_whole_log_;
  if (has_whole_log_) {
    found.log = std::exchange(entries_, {});
    found.skipped = std::exchange(skipped_, std::nullopt);
  }
  return found;
}

// The others hear of it by mail, so an idle world need list nothing but its own.
void Courier::Join(Findings& found) {
  const std::string claim = "worlds/" + name_;
  const std::string id = ToString(world_);
  found.has_taken_name = store_.Create(claim, id);
  if (!found.has_taken_name && Trim(store_.Get(claim).value_or("")) != id) {
    throw RefusedError(Concat("the name ", name_,
                              " belongs to another world\n  Choose another, or if that world is "
                              "gone for good, remove ",
                              claim, " from the exchange."));
  }
  for (const std::string& world : store_.List("worlds")) {
    if (world == name_ || !IsWorldName(world)) continue;
    found.worlds.insert(world);
    TryOneOfMany(
        found, [&] { store_.Create(NameInMail(world, {MailName::Kind::kHello, {}, name_}), ""); });
  }
  has_joined_ = true;
}

// Before the log is changed. An entry that went under an empty mount point would leave a gap.
void Courier::RequireOwnName() {
  if (store_.Get("worlds/" + name_)) return;
  throw UnavailableError(Concat("worlds/", name_,
                                " has gone from the exchange\n  Mount it again, or if it has "
                                "been emptied on purpose, restart."));
}

void Courier::ExtendLog(const Errands& errands) {
  if (!errands.to_log.empty()) RequireOwnName();
  for (Letter letter : errands.to_log) {
    const std::uint64_t number = errands.log_length + entries_.size() + 1;
    if (letter.stage == TransferStage::kLeaving) {
      letter.postmark.series = log_.Series();
      letter.postmark.number = number;
    }
    has_whole_log_ = log_.Append(number, letter);
    if (!has_whole_log_) return;
    entries_.push_back(std::move(letter));
  }
}

void Courier::ReadLog(const Errands& errands, Findings& found) {
  const std::uint64_t length =
      (skipped_ ? skipped_->through : errands.log_length) + entries_.size();
  ExchangeLog::Page page = log_.ReadAfter(length);
  if (page.pruned_through > length) {
    found.needs_pruned = !errands.may_skip_pruned;
    if (found.needs_pruned) {
      throw RefusedError(Concat(
          "this world is older than what the exchange keeps: it has its log up to entry ", length,
          ", and the entries up to ", page.pruned_through,
          " have been pruned for their age\n  Whoever left in between would be here too, and "
          "whoever came would be lost. Start from a later backup, or add "
          "--accept-dupes-and-losses."));
    }
    skipped_ = log_.ReadPruned();
    entries_.clear();
    return;
  }
  std::ranges::move(page.entries, std::back_inserter(entries_));
  if (!page.is_last) return;
  log_.RefuseGapAfter(length + page.entries.size());
  AddReferrersToLog();
  has_whole_log_ = true;
}

void Courier::AddReferrersToLog() {
  std::vector<std::vector<Homecomer>> parties;
  parties.reserve(entries_.size());
  for (const Letter& entry : entries_) parties.push_back(HomecomersIn(entry));
  ReferrersByTarget referrers = ReferrersOfAll(parties);
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    Letter& entry = entries_[i];
    std::set<ObjectId> all;
    for (const auto& [place, former] : parties[i]) {
      const auto own = referrers.find(former);
      if (own == referrers.end()) continue;
      all.insert(own->second.begin(), own->second.end());
      // Their links then lead to its new ID, under which it may leave and come home again.
      if (place < entry.objects.size())
        referrers.emplace(IdOfNumber(entry.objects[place]), own->second);
    }
    entry.referrers = NumbersOf(all);
  }
}

void Courier::Post(const Errands& errands, Findings& found) {
  const auto remove = [&](const MailName& name) {
    store_.Remove(NameInMail(name_, name));
    found.removed.push_back(name);
  };
  for (const Errands::Posting& posting : errands.to_post) {
    TryOneOfMany(found, [&] {
      const Letter& letter = posting.letter;
      const MailName name{posting.answers ? MailName::Kind::kReceipt : MailName::Kind::kParcel,
                          letter.id, name_};
      store_.Create(NameInMail(letter.peer, name), FormatMail(letter));
      found.posted.push_back(letter.id);
      if (posting.answers) remove(*posting.answers);
    });
  }
  for (const MailName& name : errands.to_remove) TryOneOfMany(found, [&] { remove(name); });
}

// One listing serves for as many rounds as it takes to fetch what it names.
void Courier::FetchMail(const Errands& errands, Findings& found) {
  if (unfetched_.empty()) {
    std::vector<MailName> names;
    for (const std::string& text : store_.List("mail/" + name_)) {
      if (std::optional<MailName> name = MailName::Parse(text)) names.push_back(std::move(*name));
    }
    // Parcels last: one who comes straight back must not find their name still kept for them.
    std::ranges::stable_sort(names, std::greater(), &MailName::kind);
    unfetched_.assign(names.begin(), names.end());
  }
  // If this round fails, the next lists them again, so that no parcel overtakes a receipt.
  std::deque<MailName> names = std::exchange(unfetched_, {});
  std::vector<Findings::Mail> fetched;
  std::size_t size = 0;
  for (; !names.empty() && fetched.size() < kMostLettersInARound && size < kMostBytesInARound;
       names.pop_front()) {
    if (errands.in_hand.contains(names.front())) continue;
    TryOneOfMany(found, [&] {
      std::optional<Findings::Mail> mail = Fetch(names.front());
      if (!mail) return;
      size += mail->letter.parcel.size();
      fetched.push_back(std::move(*mail));
    });
  }
  AddReferrers(fetched);
  found.mail = std::move(fetched);
  unfetched_ = std::move(names);
}

std::optional<Findings::Mail> Courier::Fetch(const MailName& name) {
  Findings::Mail mail{name};
  if (name.kind == MailName::Kind::kHello) return mail;
  const bool is_parcel = name.kind == MailName::Kind::kParcel;
  const std::string subject = is_parcel ? "the parcel" : "the receipt";
  std::optional<std::string> bytes;
  try {
    bytes = store_.Get(NameInMail(name_, name));
    if (!bytes) return std::nullopt;
    Letter letter = ParseMail(*bytes, subject);
    const bool is_of_its_kind = is_parcel ? letter.stage == TransferStage::kLeaving
                                          : letter.stage >= TransferStage::kArrived ||
                                                name.kind == MailName::Kind::kErasure;
    if (letter.id != name.id || letter.author != name.author || letter.peer != name_ ||
        !is_of_its_kind)
      throw DamageError(subject + " is not the one that its name says");
    if (is_parcel) {
      Parcel parcel = ParseParcel(letter.parcel);
      if (letter.postmark.number != 0) {
        letter.postmark.route =
            Concat(letter.author, ".", ToString(parcel.world), ".",
                   static_cast<std::uint32_t>(letter.postmark.series), ".", name_);
      }
      // Two worlds that began as copies of one have its ID, but the same serial means different
      // things in them by now.
      if (std::exchange(parcel.world, {}) == world_) letter.parcel = FormatParcel(parcel);
    }
    mail.letter = std::move(letter);
  } catch (const DamageError& error) {
    mail.fault = error.what();
  } catch (const Error& error) {
    if (!bytes) throw;
    mail.fault = error.what();  // It is in a later format.
  }
  return mail;
}

void Courier::AddReferrers(std::vector<Findings::Mail>& fetched) const {
  std::vector<std::vector<Homecomer>> parties;
  for (const Findings::Mail& mail : fetched) {
    std::vector<Homecomer>& party = parties.emplace_back();
    const auto outgoing = outgoing_.find(mail.name.id);
    if (mail.name.kind == MailName::Kind::kParcel) {
      party = HomecomersIn(mail.letter);
    } else if (mail.letter.stage == TransferStage::kRefused && outgoing != outgoing_.end()) {
      for (const std::uint64_t number : outgoing->second)
        party.push_back({party.size(), IdOfNumber(number)});
    }
  }
  ReferrersByTarget referrers = ReferrersOfAll(parties);
  for (std::size_t i = 0; i < fetched.size(); ++i) {
    std::set<ObjectId> all;
    for (const Homecomer& homecomer : parties[i]) {
      const auto own = referrers.find(homecomer.former);
      if (own != referrers.end()) all.insert(own->second.begin(), own->second.end());
    }
    fetched[i].letter.referrers = NumbersOf(all);
  }
}

// For a parcel in the mail, or an entry of the log.
std::vector<Courier::Homecomer> Courier::HomecomersIn(const Letter& letter) const {
  std::vector<Homecomer> party;
  if (letter.stage == TransferStage::kReturned) {
    for (const Parcel::Object& object : ParseParcel(letter.parcel).objects)
      party.push_back({party.size(), object.id});
    return party;
  }
  for (const Stamp& stamp : letter.stamps) {
    if (stamp.world == name_) party.push_back({stamp.place, IdOfNumber(stamp.number)});
  }
  return party;
}

// It takes a pass over the world, so one serves for all.
ReferrersByTarget Courier::ReferrersOfAll(
    const std::vector<std::vector<Homecomer>>& parties) const {
  std::set<ObjectId> targets;
  for (const std::vector<Homecomer>& party : parties) {
    for (const Homecomer& homecomer : party) targets.insert(homecomer.former);
  }
  return targets.empty() ? ReferrersByTarget() : find_referrers_(targets);
}

void Courier::Erase(const ErasureErrand& errand, Findings& found) {
  RequireOwnName();
  if (!eraser_.Step(errand)) return;
  for (const Letter& request : errand.requests) {
    const std::string name =
        NameInMail(request.peer, {MailName::Kind::kErasure, request.id, name_});
    const std::string mail = FormatMail(request);
    // One about another member of the same parcel must be taken first.
    if (!store_.Create(name, mail) && store_.Get(name) != mail) return;
  }
  found.erased = errand.token;
}

// Travel goes on if this fails.
void Courier::Prune(const Errands& errands, Findings& found) {
  const bool has_entries_to_prune = !log_.IsPrunedThrough(errands.horizon);
  if (!errands.asks_for_need && !has_entries_to_prune) return;
  try {
    if (errands.asks_for_need) found.need = find_need_();
    if (has_entries_to_prune) {
      RequireOwnName();
      log_.PruneSome(errands.horizon, errands.settled);
    }
    found.pruning_error = "";
  } catch (const UnavailableError&) {
    throw;
  } catch (const Error& error) {
    found.pruning_error = error.what();
  }
}

}  // namespace shardkeep::detail
