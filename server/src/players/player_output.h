#pragma once

#include "host/confirmer.h"
#include "net/event_loop.h"

namespace shardkeep::detail {

// What is sent to one player, in order. Output waits here until it is confirmed, and whatever comes
// after it waits behind it. If too much waits, or for too long, the player is told that its fate is
// unknown, and the connection is closed.
class PlayerOutput final : private Confirmer::Listener {
 public:
  enum class Kind : bool { kReply, kEvent };

  PlayerOutput(LineConnection& connection, Confirmer& confirmer, std::size_t most_bytes)
      : connection_(connection), confirmer_(confirmer), most_bytes_(most_bytes) {}
  PlayerOutput(const PlayerOutput&) = delete;
  PlayerOutput& operator=(const PlayerOutput&) = delete;
  ~PlayerOutput() override { Forget(); }

  void Send(std::string bytes, Kind kind, Confirmation level);

  // For a reply that says that saving is failing. Events are likely to be stuck then, so it goes
  // ahead of those, but never ahead of another reply.
  void SendAheadOfEvents(std::string bytes);

  // Takes no more lines, and closes once nothing waits.
  void Close();

  // When the connection has closed.
  void Forget();

  // A few times a second.
  void CheckPatience(EventLoop::Clock::time_point now);

  // Drops whatever waits, says so, and closes. Does nothing if nothing waits.
  void GiveUp();

 private:
  struct Held {
    std::string bytes;
    Kind kind;
    Confirmer::Ticket ticket;
    EventLoop::Clock::time_point since;
  };

  void OnConfirmed() override;

  LineConnection& connection_;
  Confirmer& confirmer_;
  std::size_t most_bytes_;
  std::deque<Held> held_;  // It listens to the Confirmer exactly while this is not empty.
  std::size_t held_bytes_ = 0;
  bool is_closing_ = false;
  bool has_warned_ = false;
};

}  // namespace shardkeep::detail
