// Learns when output may be sent.
//
// Output that needs confirming joins the open *batch*. Once the event loop has handled all that is
// ready, the batch is closed and the world is asked to become durable. So one quicksave serves
// every line of that moment, and any that come while it is on its way share the next. Batches are
// confirmed in order: on disk by WhenDurable, and in the replica once that has the same snapshot or
// a later one.
#pragma once

#include <deque>
#include <set>

#include "host/mailbox.h"
#include "host/replication.h"

namespace shardkeep::detail {

// The game thread's.
class Confirmer {
 public:
  // What some output waits for. The default waits for nothing.
  struct Ticket {
    friend bool operator==(Ticket, Ticket) = default;

    Confirmation level = Confirmation::kNone;
    std::uint64_t batch = 0;
  };

  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void OnConfirmed() = 0;  // Some ticket may have been. It may stop listening.
  };

  Confirmer(Database& world, Mailbox& mailbox, Replication& replication);
  Confirmer(const Confirmer&) = delete;
  Confirmer& operator=(const Confirmer&) = delete;
  ~Confirmer();

  // For output that shows the world as it is now.
  Ticket Issue(Confirmation level);
  [[nodiscard]] bool IsConfirmed(Ticket ticket) const;

  // Whether that level cannot be reached at present. Even the lowest needs saving to work.
  [[nodiscard]] bool IsFailing(Confirmation level) const;

  [[nodiscard]] bool AwaitsReplica() const { return !on_their_way_up_.empty(); }
  [[nodiscard]] bool HasConfirmedAll() const {
    return open_level_ == Confirmation::kNone && on_disk_ + 1 == open_batch_ && !AwaitsReplica();
  }

  void Listen(Listener& listener) { listeners_.insert(&listener); }
  void StopListening(Listener& listener) { listeners_.erase(&listener); }

  // Before the last snapshot. No output that comes later is ever confirmed.
  void Stop();

  // When the replica may have gained a snapshot.
  void CheckReplica();

 private:
  struct OnItsWayUp {
    std::uint64_t batch;
    SnapshotNumber snapshot;
  };

  // Starts any quicksave that is wanted, by a ticket or by WhenDurable, as soon as the loop is
  // free.
  void QuicksaveSoon();
  void CloseBatch();
  void NoteOnDisk(std::uint64_t batch, Confirmation level, SnapshotNumber snapshot);
  void TellListeners();

  Database& world_;
  Mailbox& mailbox_;
  Replication& replication_;
  std::uint64_t open_batch_ = 1;
  Confirmation open_level_ = Confirmation::kNone;  // The most that any of its output needs.
  std::uint64_t on_disk_ = 0;
  std::uint64_t in_replica_ = 0;
  std::deque<OnItsWayUp> on_their_way_up_;
  bool is_posted_ = false;
  bool is_stopped_ = false;
  std::set<Listener*> listeners_;
};

}  // namespace shardkeep::detail
