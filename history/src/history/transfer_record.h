// What a world keeps of its dealings with others. server/host/src/exchange/ has the protocol. These
// are here because a restore and a revert must not bring back what has left.
#pragma once

#include <shardkeep/world/world.h>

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

// At "exchange/ID", for good: it is what keeps a parcel that comes twice from arriving twice.
struct TransferRecord : Section {
  SHARDKEEP_PERSISTENT(TransferRecord, "ShardkeepTransfer");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    const int version = w.Version(1);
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

// At "exchange".
struct ExchangeRecord : Section {
  SHARDKEEP_PERSISTENT(ExchangeRecord, "ShardkeepExchange");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(name);
    w.Write(has_joined);
    w.Write(log_length);
    w.Write(last_turn);
    w.Write(runs);
  }

  std::string name;
  bool has_joined = false;  // Under that name.

  std::uint64_t log_length = 0;  // How much of its log this world has taken in.
  std::uint64_t last_turn = 0;

  // For each start of this timeline, by the first generation that it gave out.
  std::map<std::uint32_t, RunToken> runs;
};

// At least the objects that have left since then, each with the world that it went to.
inline std::map<ObjectId, std::string> DepartedSince(const World& world, WallTime time) {
  constexpr std::chrono::days kMostThatAClockIsOff{30};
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
