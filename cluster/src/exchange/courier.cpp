#include "exchange/courier.h"

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/words.h"
#include "store/parcel.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kMostBytesInARound = std::size_t{4} << 20U;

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

}  // namespace

Findings Courier::Run(const Errands& errands) noexcept {
  Findings found;
  try {
    if (!has_joined_) Join(found);
    if (has_whole_log_ && errands.checks_log)
      has_whole_log_ = !store_.Get(NameInLog(errands.log_length + 1));
    if (has_whole_log_) ExtendLog(errands, found);
    if (!has_whole_log_) ReadLog(errands.log_length, found);
    if (has_whole_log_) {
      Post(errands, found);
      if (errands.fetches_mail) FetchMail(errands, found);
    }
  } catch (...) {
    found.error = CurrentExceptionText();
  }
  found.has_whole_log = has_whole_log_;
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

std::string Courier::NameInLog(std::uint64_t number) const {
  return Concat(log_folder_, "/", number);
}

void Courier::ExtendLog(const Errands& errands, Findings& found) {
  // An entry that went under an empty mount point would leave a gap.
  if (!errands.to_log.empty() && !store_.Get("worlds/" + name_)) {
    throw UnavailableError(Concat("worlds/", name_,
                                  " has gone from the exchange\n  Mount it again, or if it has "
                                  "been emptied on purpose, restart."));
  }
  for (const Letter& letter : errands.to_log) {
    const std::string name = NameInLog(errands.log_length + found.log.size() + 1);
    has_whole_log_ = store_.Create(name, FormatLetter(letter));
    if (!has_whole_log_) return;
    found.log.push_back(letter);
  }
}

void Courier::ReadLog(std::uint64_t length, Findings& found) {
  for (std::size_t size = 0;
       found.log.size() < kMostLettersInARound && size < kMostBytesInARound;) {
    const std::string name = NameInLog(length + found.log.size() + 1);
    const std::optional<std::string> bytes = store_.Get(name);
    if (!bytes) {
      RefuseGapAfter(length + found.log.size());
      has_whole_log_ = true;
      return;
    }
    size += bytes->size();
    Letter letter{.stage = TransferStage::kLeft};  // Which asks for nothing.
    try {
      if (!bytes->empty()) letter = ParseLetter(*bytes, name);
    } catch (const DamageError& error) {
      throw DamageError(
          Concat(error.what(),
                 "\n  Put a good copy there. To pass over it, at the risk of a lost or "
                 "doubled traveller, make it empty."));
    }
    if (letter.stage == TransferStage::kReturned) {
      IdNumbers departed;
      for (const Parcel::Object& object : ParseParcel(letter.parcel, name).objects)
        departed.push_back(NumberOfId(object.id));
      letter.referrers = ReferrersOf(departed);
    } else if (letter.stage == TransferStage::kArrived) {
      letter.referrers = ReferrersOf(HomecomersIn(letter));
    }
    found.log.push_back(std::move(letter));
  }
}

// An operator prunes a log from its start. So if the entry before is there, this is its end, and
// the whole of it need not be listed.
void Courier::RefuseGapAfter(std::uint64_t length) {
  if (length > 0 && store_.Get(NameInLog(length))) return;
  std::uint64_t next = UINT64_MAX;
  for (const std::string& name : store_.List(log_folder_)) {
    const std::uint64_t number = ParseInteger<std::uint64_t>(name).value_or(0);
    if (number > length) next = std::min(next, number);
  }
  if (next == UINT64_MAX) return;
  throw DamageError(Concat(log_folder_, " lacks the entries from ", length + 1, " to ", next - 1,
                           ", which this world needs\n  Put them back. To pass over them, at the "
                           "risk of lost or doubled travellers, make empty ones."));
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
      store_.Create(NameInMail(letter.peer, name), FormatLetter(letter));
      found.posted.push_back(letter.id);
      if (posting.answers) remove(*posting.answers);
    });
  }
  for (const MailName& name : errands.to_remove) TryOneOfMany(found, [&] { remove(name); });
}

void Courier::FetchMail(const Errands& errands, Findings& found) {
  std::vector<MailName> names;
  for (const std::string& text : store_.List("mail/" + name_)) {
    const std::optional<MailName> name = MailName::Parse(text);
    if (name && !errands.in_hand.contains(*name)) names.push_back(*name);
  }
  // Parcels last: one who comes straight back must not find their name still kept for them.
  std::ranges::stable_sort(names, std::greater(), &MailName::kind);
  std::vector<Findings::Mail> fetched;
  std::size_t size = 0;
  for (const MailName& name : names) {
    if (fetched.size() == kMostLettersInARound || size >= kMostBytesInARound) break;
    TryOneOfMany(found, [&] {
      std::optional<Findings::Mail> mail = Fetch(name);
      if (!mail) return;
      size += mail->letter.parcel.size();
      fetched.push_back(std::move(*mail));
    });
  }
  AddReferrers(errands, fetched);
  found.mail = std::move(fetched);
}

// The IDs that they had in this world.
IdNumbers Courier::HomecomersIn(const Letter& letter) const {
  IdNumbers numbers;
  for (const Stamp& stamp : letter.stamps) {
    if (stamp.world == name_) numbers.push_back(stamp.number);
  }
  return numbers;
}

// It takes a pass over the world, so one serves all that come back in this round.
void Courier::AddReferrers(const Errands& errands, std::vector<Findings::Mail>& fetched) const {
  std::vector<Letter*> letters;
  IdNumbers returning;
  for (Findings::Mail& mail : fetched) {
    const auto outgoing = errands.outgoing.find(mail.name.id);
    const bool is_refusal =
        mail.letter.stage == TransferStage::kRefused && outgoing != errands.outgoing.end();
    const IdNumbers numbers = is_refusal ? outgoing->second : HomecomersIn(mail.letter);
    if (!numbers.empty()) letters.push_back(&mail.letter);
    returning.insert(returning.end(), numbers.begin(), numbers.end());
  }
  const IdNumbers referrers = ReferrersOf(returning);
  for (Letter* letter : letters) letter->referrers = referrers;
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
    Letter letter = ParseLetter(*bytes, subject);
    const bool is_of_its_kind = is_parcel ? letter.stage == TransferStage::kLeaving
                                          : letter.stage >= TransferStage::kArrived;
    if (letter.id != name.id || letter.author != name.author || letter.peer != name_ ||
        !is_of_its_kind)
      throw DamageError(subject + " is not the one that its name says");
    if (is_parcel) {
      // Two worlds that began as copies of one have its ID, but the same serial means different
      // things in them by now.
      Parcel parcel = ParseParcel(letter.parcel);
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

IdNumbers Courier::ReferrersOf(const IdNumbers& objects) const {
  if (objects.empty()) return {};
  std::set<ObjectId> targets;
  for (const std::uint64_t number : objects) targets.insert(IdOfNumber(number));
  IdNumbers referrers;
  for (const ObjectId id : find_referrers_(targets)) referrers.push_back(NumberOfId(id));
  return referrers;
}

}  // namespace shardkeep::detail
