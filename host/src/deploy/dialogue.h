// What two builds say to each other in a deploy. engine/succession.h has the world's side of it.
//
//    the new build                          the old build
//    kHello                          ->
//                                    <-     kOffer
//    loads; kProgress                ->     plays on, and audits the world
//    follows the log; kCaughtUp      ->     finishes what cannot go along
//    kCaughtUp, with each snapshot   ->     waits until those have all of that
//                                           PAUSES, commits, and seals the store
//                                    <-     kBequest
//    AfterLoad and set-up; kReady    ->     releases the store
//                                    <-     kGo
//    takes the store, saves, serves         stops its uploads
//                                    <-     kReplicaIsFree
//    kServing                        ->     answers the admin, and exits
//
// The new build may say kFailed at any time. kGo is the point of no return. Until then the new
// build has written to no file and no socket, and it ends if the old one goes or cuts it off; and
// the old one has only shown its sockets, and so can play on. From then on the old one touches
// neither.
#pragma once

#include <shardkeep/host/host.h>

#include <set>

#include "net/channel.h"

namespace shardkeep::detail {

enum class Word : std::uint8_t {
  kEnd = Channel::Message::kEnd,
  kHello,  // These two keep their numbers and their form in every release.
  kFailed,
  kOffer,
  kProgress,
  kCaughtUp,
  kBequest,
  kReady,
  kGo,
  kReplicaIsFree,
  kServing,
};

// Raise it with any change to what is passed on, the engine's and the server's parts included.
inline constexpr std::string_view kDialogueVersion = "1";

inline Channel::Message Saying(Word word, std::string bytes = "") {
  return {static_cast<std::uint8_t>(word), std::move(bytes)};
}
inline Word WordOf(const Channel::Message& message) { return Word{message.kind}; }

// What the new build needs before its load.
struct Offer {
  static Offer Parse(const Channel::Message& message);
  [[nodiscard]] Channel::Message Format() const;

  std::string directory;  // Its whole path.

  // As the old build's config has them; empty if it has no such port.
  std::string players_address;
  std::string metrics_address;

  std::set<std::string> flags;  // Of `admin deploy`, without their dashes.
  int standard_error = -1;
};

// What it needs at the end.
struct Bequest {
  static Bequest Parse(const Channel::Message& message);
  [[nodiscard]] Channel::Message Format() const;

  struct Timer {
    ObjectId owner;
    std::string name;
    std::string cause;
  };

  std::string legacy;                 // The engine's.
  std::uint32_t last_generation = 0;  // No ID is beyond it.
  std::vector<Timer> held_timers;
  std::set<std::string> destinations;  // In the exchange.
  bool has_reloaded = false;           // The config, since the offer.
  int admin_socket = -1;
  int metrics_socket = -1;
  std::vector<HandedOver> of_players;
  std::vector<HandedOver> of_game;
};

}  // namespace shardkeep::detail
