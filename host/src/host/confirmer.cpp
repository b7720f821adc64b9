#include "host/confirmer.h"

#include "engine/transactions.h"

namespace shardkeep::detail {

Confirmer::Confirmer(Database& world, Mailbox& mailbox, Replication& replication)
    : world_(world), mailbox_(mailbox), replication_(replication) {
  CallbacksOf(world_).on_quicksave_wanted = [this] { QuicksaveSoon(); };
}

Confirmer::~Confirmer() { CallbacksOf(world_).on_quicksave_wanted = nullptr; }

Confirmer::Ticket Confirmer::Issue(Confirmation level) {
  if (level == Confirmation::kNone) return {};
  open_level_ = std::max(open_level_, level);
  QuicksaveSoon();
  return {level, open_batch_};
}

bool Confirmer::IsConfirmed(Ticket ticket) const {
  if (ticket.level != Confirmation::kNone && replication_.IsReplaced()) return false;
  return ticket.batch <= (ticket.level == Confirmation::kReplica ? in_replica_ : on_disk_);
}

bool Confirmer::IsFailing(Confirmation level) const {
  return !world_.Status().last_error.empty() || replication_.IsReplaced() ||
         (level == Confirmation::kReplica && replication_.IsFailing());
}

void Confirmer::QuicksaveSoon() {
  if (std::exchange(is_posted_, true)) return;
  mailbox_.Post([this] {
    if (is_stopped_) return;
    // While saving fails, one waiting batch is enough. The open one follows when that is through.
    const bool has_one_waiting = on_disk_ + 1 < open_batch_;
    if (!has_one_waiting || !IsFailing(Confirmation::kDisk)) CloseBatch();
    is_posted_ = false;
    world_.Poll();
  });
}

void Confirmer::Stop() {
  CloseBatch();
  is_stopped_ = true;
}

void Confirmer::CloseBatch() {
  if (open_level_ == Confirmation::kNone) return;
  world_.WhenDurable([this, batch = open_batch_, level = open_level_](SnapshotNumber snapshot) {
    NoteOnDisk(batch, level, snapshot);
  });
  ++open_batch_;
  open_level_ = Confirmation::kNone;
}

void Confirmer::NoteOnDisk(std::uint64_t batch, Confirmation level, SnapshotNumber snapshot) {
  constexpr std::size_t kMostOnTheirWay = 10'000;
  on_disk_ = batch;
  if (level == Confirmation::kReplica) {
    // In a long outage the newest entry stands for the one before, which then waits a little
    // longer.
    if (on_their_way_up_.size() == kMostOnTheirWay) on_their_way_up_.pop_back();
    on_their_way_up_.push_back({batch, snapshot});
    replication_.UploadChanges(world_.Status());
    CheckReplica();
  }
  TellListeners();
  if (open_level_ != Confirmation::kNone) QuicksaveSoon();
}

void Confirmer::CheckReplica() {
  const SnapshotNumber stored = replication_.ConfirmedSnapshot();
  const std::uint64_t before = in_replica_;
  while (!on_their_way_up_.empty() && on_their_way_up_.front().snapshot <= stored) {
    in_replica_ = on_their_way_up_.front().batch;
    on_their_way_up_.pop_front();
  }
  if (in_replica_ != before) TellListeners();
}

void Confirmer::TellListeners() {
  for (auto next = listeners_.begin(); next != listeners_.end();) {
    Listener& listener = **next;
    ++next;
    listener.OnConfirmed();
  }
}

}  // namespace shardkeep::detail
