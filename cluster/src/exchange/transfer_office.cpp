#include "exchange/transfer_office.h"

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/words.h"
#include "engine/transactions.h"

namespace shardkeep::detail {
namespace {

// Under a name that it has had before, it goes on where it was in that log. It cannot read that
// from the start, which may be pruned, or be of transfers that it has forgotten and would repeat.
void ChangeName(ExchangeRecord& own, const std::string& name) {
  FormerName next = std::move(own.former_names[name]);
  own.former_names.erase(name);
  FormerName last;
  last.has_joined = std::exchange(own.has_joined, next.has_joined);
  last.log_length = std::exchange(own.log_length, next.log_length);
  last.served_at_length = std::exchange(own.served_at_length, std::move(next.served_at_length));
  last.horizon = std::exchange(own.horizon, next.horizon);
  if (!own.name.empty()) own.former_names[own.name] = std::move(last);
  own.name = name;
}

// One log's horizon says nothing of another's entries. So each record counts as being of this log's
// next entry, and none is forgotten early.
void AgeTransfersAnew(World& world, std::uint64_t log_length) {
  std::vector<Ref<TransferRecord>> records;
  world.ForEach<TransferRecord>(
      [&](const TransferRecord& record) { records.push_back(RefTo(record)); });
  for (const Ref<TransferRecord>& record : records) record.Edit()->last_entry = log_length + 1;
}

}  // namespace

std::string NameInExchange(const World& world) {
  const Ref<ExchangeRecord> own = world.FindSection<ExchangeRecord>(kExchangePath);
  return own ? own->name : "";
}

// Under a new name it has a new log. So a copy of a world can be a world of its own.
std::string NoteStartForExchange(World& world, const std::string& name,
                                 std::uint32_t first_new_generation) {
  const Ref<Section> present = world.FindSection(kExchangePath);
  if (name.empty() && !present.As<ExchangeRecord>()) return "";
  if (present && !present.As<ExchangeRecord>()) {
    throw Error(Concat("an [exchange] needs the section path \"", kExchangePath,
                       "\", and this world has a ", present->TypeName(), " there"));
  }
  const Editor<ExchangeRecord> own = world.SectionAt<ExchangeRecord>(kExchangePath).Edit();
  own->runs[first_new_generation] = RunToken{RandomToken()};
  if (name == own->name) return "";
  if (name.empty()) {
    return Concat("this world has been in an exchange as ", own->name,
                  ", but is started without one; its parcels wait, and after going back it may "
                  "have travellers who have left");
  }
  world.ForEach<TransferRecord>([&](const TransferRecord& record) {
    if (IsFinal(record)) return;
    throw Error(Concat("this world cannot become ", name, " while it has unfinished transfers as ",
                       own->name, "\n  Serve it as ", own->name,
                       " until admin status has shown none in transit for a few seconds."));
  });
  const std::string former = own->name;
  const bool is_return = own->former_names.contains(name);
  ChangeName(*own, name);
  AgeTransfersAnew(world, own->log_length);
  if (former.empty()) return "";
  if (is_return)
    return Concat("this world was ", former, " in the exchange, and is now ", name, " again");
  return Concat("this world was ", former, " in the exchange, and is now another one, ", name,
                "\nIf that is a mistake, mend exchange.name and remove worlds/", name,
                " from the exchange.");
}

TransferOffice::TransferOffice(World& world, OfficeHooks hooks, std::chrono::milliseconds keep)
    : world_(world),
      own_(world.FindSection<ExchangeRecord>(kExchangePath)),
      name_(own_->name),
      hooks_(std::move(hooks)),
      open_(world),
      horizon_(world, own_, keep) {
  world.ForEach<TransferRecord>([&](const TransferRecord& record) {
    if (!IsFinal(record)) open_.Touch(record.id);
    if (record.stage == TransferStage::kLeaving) unposted_.insert(record.id);
    horizon_.Note(record);
    NoteStamps(record);
    NoteAliases(record, 0);
  });
}

// Every change that bears on whether a record is open, or how, goes through this.
Editor<TransferRecord> TransferOffice::Edit(Ref<TransferRecord> record) {
  open_.Touch(record->id);
  return record.Edit();
}

// Before its record is deleted.
void TransferOffice::Unlist(const TransferRecord& record) {
  open_.Touch(record.id);
  for (const std::uint64_t number : record.objects) {
    const auto landing = landings_.find(number);
    if (landing != landings_.end() && landing->second.first == record.id) landings_.erase(landing);
  }
  for (std::size_t i = 0; i < record.aliases.size(); ++i)
    aliases_.erase({record.aliases[i], record.runs_of_aliases.at(i)});
}

// Makes the record say what the letter does.
Ref<TransferRecord> TransferOffice::Open(const Letter& letter) {
  open_.Touch(letter.id);
  horizon_.NoteSettled(letter.postmark);
  const Editor<TransferRecord> record =
      world_.SectionAt<TransferRecord>(PathOfTransfer(letter.id)).Edit();
  record->id = letter.id;
  record->stage = letter.stage;
  record->peer = letter.peer;
  record->title = letter.title;
  record->since = world_.WallNow();
  record->reason = letter.reason;
  record->objects = letter.objects;
  record->paths = letter.paths;
  record->map = letter.map;
  record->holder = letter.holder;
  record->maps_of_companions = letter.maps_of_companions;
  record->referrers = letter.referrers;
  record->parcel = letter.parcel;
  record->stamps = letter.stamps;
  record->postmark = letter.postmark;
  record->turn = 0;
  record->trouble.clear();
  return record;
}

void TransferOffice::AwaitLog(Ref<TransferRecord> record) {
  Edit(record)->turn = ++own_.Edit()->last_turn;
}

Letter TransferOffice::LetterOf(const TransferRecord& record) const {
  Letter letter{record.id,    record.stage,  name_,          record.peer,
                record.title, record.reason, record.objects, record.paths,
                record.map,   record.holder, record.parcel};
  for (const std::uint64_t number : letter.objects) letter.runs.push_back(RunThatMade(number));
  letter.run_of_holder = RunThatMade(letter.holder);
  letter.stamps = record.stamps;
  letter.maps_of_companions = record.maps_of_companions;
  letter.postmark = record.postmark;
  letter.is_repeat = !record.aliases.empty();
  return letter;
}

bool TransferOffice::HasErrands() const {
  if (!error_.empty()) return false;
  return has_news_ || !has_whole_log_ || !open_.NextToLog(1).empty();
}

Errands TransferOffice::Plan(bool is_insistent) {
  if (is_insistent) Insist();
  Errands errands;
  errands.log_length = own_->log_length;
  errands.checks_log = is_insistent;
  errands.outgoing = open_.TakeOutgoing();
  // An earlier try may be in the log already, and another timeline's may cancel these.
  if (has_whole_log_) {
    for (const Ref<TransferRecord>& record : open_.NextToLog(kMostLettersInARound))
      errands.to_log.push_back(LetterOf(*record));
    PlanParcels(errands);
    horizon_.ForgetSome([this](const TransferRecord& record) { Unlist(record); });
    horizon_.Plan(errands);
  }
  PlanAnswers(errands);
  return errands;
}

void TransferOffice::Insist() {
  for (const Ref<TransferRecord>& record : open_.OldestInTransit(SIZE_MAX)) {
    if (record->stage == TransferStage::kLeaving) {
      unposted_.insert(record->id);
    } else if (has_whole_log_) {
      LandOrHold(record, record->stage == TransferStage::kReturned ? Arrival::Kind::kReturned
                                                                   : Arrival::Kind::kRepeated);
      open_.Refresh();
    }
  }
}

void TransferOffice::PlanParcels(Errands& errands) {
  for (auto next = unposted_.begin();
       next != unposted_.end() && errands.to_post.size() < kMostLettersInARound;) {
    const Ref<TransferRecord> record = Find(*next);
    if (!record || record->stage != TransferStage::kLeaving || record->turn != 0) {
      next = unposted_.erase(next);
      continue;
    }
    Letter letter = LetterOf(*record);
    if (letter.postmark.number != 0) letter.postmark.settled = open_.SettledWith(letter.peer);
    errands.to_post.push_back({std::move(letter)});
    ++next;
  }
}

void TransferOffice::PlanAnswers(Errands& errands) const {
  constexpr std::size_t kMostAwaitingLog = 4 * kMostLettersInARound;
  std::size_t awaiting_log = 0;
  for (const MailName& name : in_hand_) {
    const Ref<TransferRecord> record = Find(name.id);
    if (name.kind != MailName::Kind::kParcel || !record ||
        record->stage < TransferStage::kArrived) {
      errands.to_remove.push_back(name);
    } else if (record->turn == 0) {
      errands.to_post.push_back(
          {{record->id, record->stage, name_, record->peer, record->title, record->reason}, name});
    } else {
      ++awaiting_log;
    }
  }
  errands.in_hand = in_hand_;
  errands.fetches_mail = awaiting_log < kMostAwaitingLog;  // Or each round would have more in hand.
}

void TransferOffice::Take(Findings found) {
  error_ = std::move(found.error);
  std::erase_if(found.mail, [&](const Findings::Mail& mail) { return MustWait(mail); });
  has_news_ = !found.log.empty() || !found.mail.empty() || !found.posted.empty();
  worlds_.merge(found.worlds);
  if (found.has_taken_name && own_->has_joined) {
    hooks_.warn(
        "this world has been in an exchange before, but this one does not know it\nIt has been "
        "emptied, or is not mounted, or is another. After going back, travellers may be doubled "
        "or lost.");
  }
  has_whole_log_ = found.has_whole_log;
  is_handed_over_ = false;
  for (const TransferId id : found.posted) unposted_.erase(id);
  if (has_whole_log_) TakeLog(found.log, found.skipped);
  for (const MailName& name : found.removed) in_hand_.erase(name);
  for (const Findings::Mail& mail : found.mail) {
    if (mail.name.kind == MailName::Kind::kParcel) TakeParcel(mail);
    if (mail.name.kind == MailName::Kind::kReceipt) TakeReceipt(mail);
    if (mail.name.author != name_) worlds_.insert(mail.name.author);
    in_hand_.insert(mail.name);
    open_.Refresh();
  }
  TakePruning(found);
}

// Such mail stays where it is, and is fetched again.
bool TransferOffice::MustWait(const Findings::Mail& mail) const {
  const Ref<TransferRecord> record =
      mail.name.kind == MailName::Kind::kErasure ? Find(mail.name.id) : nullptr;
  if (!record || record->peer != mail.name.author || !mail.fault.empty()) return false;
  return !IsFinal(*record) || !hooks_.erase(ObjectsToErase(*record, mail.letter));
}

// Each obstacle and each failure is told once.
void TransferOffice::TakePruning(const Findings& found) {
  if (found.need && has_whole_log_) {
    const std::string obstacle = horizon_.Advance(*found.need, open_.All());
    if (std::exchange(told_obstacle_, obstacle) != obstacle && !obstacle.empty())
      hooks_.tell("the exchange's log is kept for longer than exchange.keep, for " + obstacle);
  }
  if (!found.pruning_error) return;
  const bool is_failing = !found.pruning_error->empty();
  if (!std::exchange(is_pruning_failing_, is_failing) && is_failing) {
    hooks_.warn(Concat("the exchange's log cannot be pruned: ", *found.pruning_error,
                       "\nTravel goes on, and it is tried again."));
  }
}

// Runs `body` as a transaction. Returns the cause if that was undone, and otherwise nothing.
std::string TransferOffice::Try(std::string_view action, const std::function<void()>& body) {
  try {
    world_.Transact({.action = action}, body);
  } catch (const CallbackError& error) {
    hooks_.warn(error.what());
  } catch (...) {
    if (TransactionsOf(world_).HasFailedToUndo()) throw;
    const std::string cause = CurrentExceptionText();
    return cause.empty() ? "no reason was given" : Printable(cause.substr(0, cause.find('\n')));
  }
  return "";
}

ExchangeStatus TransferOffice::Status() const {
  constexpr std::size_t kMostTransfersListed = 10;
  const auto count = [&](TransferStage stage) {
    return counts_.contains(stage) ? counts_.at(stage) : 0;
  };
  ExchangeStatus status{.name = name_,
                        .worlds = {worlds_.begin(), worlds_.end()},
                        .error = error_,
                        .in_transit = open_.CountInTransit(),
                        .oldest = {},
                        .left = count(TransferStage::kLeft),
                        .returned = count(TransferStage::kReturned),
                        .arrived = count(TransferStage::kArrived),
                        .refused = count(TransferStage::kRefused)};
  for (const Ref<TransferRecord>& record : open_.OldestInTransit(kMostTransfersListed)) {
    status.oldest.push_back(
        {record->title, record->peer,
         std::max(world_.WallNow() - record->since, std::chrono::milliseconds(0)),
         record->trouble});
  }
  return status;
}

}  // namespace shardkeep::detail
