// What a world keeps of its dealings with others. cluster/src/exchange/ has the protocol. These
// are here because a restore and a revert must not bring back what has left.
#pragma once

#include <shardkeep/world/world.h>

#include <set>

namespace shardkeep::detail {

// Random. It names one journey of one parcel, in both worlds.
enum class TransferId : std::uint64_t {};

enum class TransferStage : std::uint8_t {
  kLeaving = 0,   // In the sender's outbox.
  kLeft = 1,      // The sender has the receipt.
  kReturned = 2,  // The sender has the refusal.
  kArrived = 3,
  kRefused = 4,
};

// IDs as plain numbers, so that nothing takes them for links, which are pointed elsewhere when
// their targets come back.
using IdNumbers = std::vector<std::uint64_t>;

// Random, for one run of a server. After a restore from a backup, two timelines give out the same
// IDs. An ID together with the run that made it is one object on all of them.
enum class RunToken : std::uint64_t {};

inline std::uint64_t NumberOfId(ObjectId id) {
  return std::uint64_t{id.generation} << 32U | ToNumber(id.serial);
}
inline ObjectId IdOfNumber(std::uint64_t number) {
  return {Serial{static_cast<std::uint32_t>(number)}, static_cast<std::uint32_t>(number >> 32U)};
}

// Whether that one of a parcel's objects is its root or a companion, so that none of them holds it.
inline bool IsTopOfParcel(const IdNumbers& objects, std::size_t place) {
  return place == 0 ||
         (objects[place] != 0 && KindOf(IdOfNumber(objects[place]).serial) == EntityKind::kMobile);
}

// What one of a parcel's objects was in a world that it has left. If it comes back there, it takes
// that place again.
struct Stamp {
  SHARDKEEP_PERSISTENT(Stamp, "ShardkeepStamp");

  void Serialize(GenericWriter& w) const {
    w.Write(place);
    w.Write(world);
    w.Write(number);
    w.Write(run);
  }

  std::uint32_t place = 0;  // Among the parcel's objects.
  std::string world;
  std::uint64_t number = 0;
  RunToken run{};
};

inline Stamp MakeStamp(std::size_t place, std::string world, std::uint64_t number, RunToken run) {
  Stamp stamp;
  stamp.place = static_cast<std::uint32_t>(place);
  stamp.world = std::move(world);
  stamp.number = number;
  stamp.run = run;
  return stamp;
}

// Random, for one world's log in one exchange. If that is emptied or replaced, a world that goes
// back gives out the same numbers again, but in another series.
enum class LogSeries : std::uint32_t {};
inline constexpr std::uint32_t kHighestLogSeries = 0x3FFF'FFFF;  // Mail has room for no more.

// Where a parcel stands among all that one world has sent to another. Release 1.1 gave it none.
struct Postmark {
  SHARDKEEP_PERSISTENT(Postmark, "ShardkeepPostmark");

  void Serialize(GenericWriter& w) const {
    const int version = w.Version(1);
    w.Write(route);
    w.Write(number);
    w.Write(settled);
    if (version >= 1) w.Write(series);
  }

  std::string route;  // "SENDER.WORLD.SERIES.RECEIVER". Only the receiver has it, and `settled`.

  // Of the log that gave out the number. It never changes, so that a parcel which is posted again
  // in another exchange is still known for a copy.
  LogSeries series{};
  std::uint64_t number = 0;  // Of the departure's entry in the sender's log. 0 if there is none.

  // When it was posted, the sender had logged the outcome of each parcel of this route whose number
  // is no higher than this. It will never ask about those again.
  std::uint64_t settled = 0;
};

// For each route, a number that takes in all those below it.
using RouteNumbers = std::map<std::string, std::uint64_t>;

inline bool Covers(const RouteNumbers& numbers, const Postmark& postmark) {
  const auto highest = numbers.find(postmark.route);
  return postmark.number != 0 && highest != numbers.end() && postmark.number <= highest->second;
}

inline void Raise(RouteNumbers& numbers, const std::string& route, std::uint64_t number) {
  if (!route.empty()) numbers[route] = std::max(numbers[route], number);
}

// At "exchange/ID", until the world forgets it: see cluster/src/exchange/horizon.h. It is what
// keeps a parcel that comes twice from arriving twice.
struct TransferRecord : Section {
  SHARDKEEP_PERSISTENT(TransferRecord, "ShardkeepTransfer");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    const int version = w.Version(2);
    w.Write(id);
    w.Write(stage);
    w.Write(peer);
    w.Write(title);
    w.Write(since);
    w.Write(objects);
    w.Write(aliases);
    w.Write(runs_of_aliases);
    w.Write(reason);
    w.Write(turn);
    w.Write(trouble);
    w.Write(paths);
    w.Write(map);
    w.Write(holder);
    w.Write(referrers);
    w.WriteSecret(parcel);
    if (version >= 1) {
      w.Write(stamps);
      w.Write(maps_of_companions);
    }
    if (version >= 2) {
      w.Write(postmark);
      w.Write(first_entry);
      w.Write(last_entry);
      w.Write(predecessors);
    }
  }

  TransferId id{};
  TransferStage stage = TransferStage::kLeaving;
  std::string peer;  // The other world.
  std::string title;
  WallTime since;

  // In the parcel's order: what left this world, or else what the parcel has become in it.
  IdNumbers objects;
  IdNumbers aliases;  // The same objects' IDs on other timelines, a whole list after another.
  std::vector<RunToken> runs_of_aliases;
  std::string reason;
  std::vector<Stamp> stamps;  // In order of place. They are dropped once the objects have left.
  IdNumbers predecessors;     // What those that have come home were before they left.

  Postmark postmark;
  std::uint64_t first_entry = 0;  // Of the log's entries about it that this timeline has taken in.
  std::uint64_t last_entry = 0;   // Neither counts release 1.1's. A change of name resets this one.

  std::uint64_t turn = 0;  // Unless it is 0, this has yet to go into the log, in that order.
  std::string trouble;     // Unless it is empty, the parcel is due here and cannot be unpacked.

  // These are kept only while there is more to do.
  std::vector<std::string> paths;         // Of the parcel's sections.
  MapId map = kOffWorld;                  // Where its root was,
  std::uint64_t holder = 0;               // or in what.
  std::vector<MapId> maps_of_companions;  // For each mobile but the root, in order.
  IdNumbers referrers;                    // What has links to it, if it has been here before.
  std::vector<std::byte> parcel;
};

// The places in its parcel of those objects, under their IDs on any timeline.
inline std::set<std::uint32_t> PlacesAmong(const TransferRecord& record,
                                           const std::set<ObjectId>& ids) {
  std::set<std::uint32_t> places;
  for (const IdNumbers* numbers : {&record.objects, &record.aliases}) {
    for (std::size_t i = 0; i < numbers->size() && !record.objects.empty(); ++i) {
      if (ids.contains(IdOfNumber((*numbers)[i])))
        places.insert(static_cast<std::uint32_t>(i % record.objects.size()));
    }
  }
  return places;
}

inline bool IsInTransit(const TransferRecord& record) {
  return record.stage == TransferStage::kLeaving || !record.trouble.empty();
}

// Whether it has had its outcome, and that is in the log.
inline bool IsFinal(const TransferRecord& record) {
  return record.turn == 0 && !IsInTransit(record);
}

// What ExchangeRecord had when the world gave up a name.
struct FormerName {
  SHARDKEEP_PERSISTENT(FormerName, "ShardkeepFormerName");

  void Serialize(GenericWriter& w) const {
    w.Write(has_joined);
    w.Write(log_length);
    w.Write(served_at_length);
    w.Write(horizon);
  }

  bool has_joined = false;
  std::uint64_t log_length = 0;
  std::map<std::uint64_t, std::chrono::milliseconds> served_at_length;
  std::uint64_t horizon = 0;
};

inline constexpr std::string_view kExchangePath = "exchange";

// At kExchangePath.
struct ExchangeRecord : Section {
  SHARDKEEP_PERSISTENT(ExchangeRecord, "ShardkeepExchange");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    const int version = w.Version(2);
    w.Write(name);
    w.Write(has_joined);
    w.Write(log_length);
    w.Write(last_turn);
    w.Write(runs);
    if (version >= 1) {
      w.Write(served);
      w.Write(served_at_length);
      w.Write(horizon);
      w.Write(forgotten_parcels);
      w.Write(forgotten_until);
    }
    if (version >= 2) w.Write(former_names);
  }

  std::string name;
  bool has_joined = false;  // Under that name.

  std::uint64_t log_length = 0;  // How much of its log this world has taken in.
  std::uint64_t last_turn = 0;

  // For each start of this timeline, by the first generation that it gave out.
  std::map<std::uint32_t, RunToken> runs;

  // A clock that runs only while the world is served, and what it showed at some lengths of the
  // log.
  std::chrono::milliseconds served{};
  std::map<std::uint64_t, std::chrono::milliseconds> served_at_length;

  std::uint64_t horizon = 0;       // The log's entries up to this one need not be kept.
  RouteNumbers forgotten_parcels;  // The highest that has come here, and has no record any more.
  WallTime forgotten_until;        // The latest `since` of any record that has been forgotten.

  std::map<std::string, FormerName> former_names;
};

inline constexpr std::chrono::days kMostThatAClockIsOff{30};

// Whether DepartedSince may lack some, for their age.
inline bool MayHaveForgottenSince(const World& world, WallTime time) {
  const Ref<ExchangeRecord> own = world.FindSection<ExchangeRecord>(kExchangePath);
  return own && own->forgotten_until != WallTime() &&
         own->forgotten_until >= time - kMostThatAClockIsOff;
}

// At least the objects that have left since then, each with the world that it went to.
inline std::map<ObjectId, std::string> DepartedSince(const World& world, WallTime time) {
  std::map<ObjectId, std::string> departed;
  world.ForEach<TransferRecord>([&](const TransferRecord& record) {
    const bool has_left = record.stage <= TransferStage::kLeft || !record.trouble.empty();
    if (record.since < time - kMostThatAClockIsOff || !has_left) return;
    for (const IdNumbers* numbers : {&record.objects, &record.aliases}) {
      for (const std::uint64_t number : *numbers) departed.emplace(IdOfNumber(number), record.peer);
    }
  });
  return departed;
}

}  // namespace shardkeep::detail
