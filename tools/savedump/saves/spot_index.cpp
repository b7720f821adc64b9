#include "saves/spot_index.h"

#include "saves/scan.h"

namespace shardkeep::savedump {

struct SpotIndex::PageSpots {
  struct OnMap {
    Spot spot;
    std::int32_t map;
  };

  enum Field : std::uint8_t { kParent, kX, kY, kMap };  // Of the object that Add gets.

  void Add(const Object& object) {
    const auto number = [&](Field field) {
      return static_cast<std::int32_t>(IntegerOf(object.Field(field)));
    };
    if (object.Field(kX) != nullptr && object.Link(kParent).serial == Serial{} &&
        saved::IsARealMap(number(kMap)))
      spots.push_back({{object.record.id.serial, {number(kX), number(kY)}}, number(kMap)});
  }

  // A record that both pages share the very bytes of lies where it did.
  void AddAll(std::span<const detail::Record> records, const PageSpots* earlier,
              const FieldPaths& fields, Object& object) {
    const detail::Snapshot::PagePtr old_page = earlier != nullptr ? earlier->page.lock() : nullptr;
    std::span<const detail::Record> old_records;
    std::span<const OnMap> old_spots;
    if (old_page != nullptr) {
      old_records = old_page->Records();
      old_spots = earlier->spots;
    }
    for (const detail::Record& record : records) {
      const Serial serial = record.id.serial;
      while (!old_records.empty() && old_records[0].id.serial < serial)
        old_records = old_records.subspan(1);
      while (!old_spots.empty() && old_spots[0].spot.serial < serial)
        old_spots = old_spots.subspan(1);
      if (old_records.empty() || old_records[0].bytes.data() != record.bytes.data()) {
        object.Decode(fields, record, false);
        Add(object);
      } else if (!old_spots.empty() && old_spots[0].spot.serial == serial) {
        spots.push_back(old_spots[0]);
      }
    }
    for (const OnMap& each : spots) ++counts[each.map];
  }

  std::weak_ptr<const detail::Snapshot::Page> page;
  CountsByMap counts;
  std::vector<OnMap> spots;  // In order of serial.
};

SpotIndex::SpotIndex(const detail::Snapshot& snapshot, const SpotIndex* earlier,
                     const Context& context) {
  const FieldPaths fields(snapshot.Schema(), {saved::kParent.name, saved::kLocationX,
                                              saved::kLocationY, saved::kMap.name});
  std::vector<Object> objects(detail::UsableCores());
  std::mutex mutex;
  const auto index = [&](const detail::Snapshot::PagePtr& page, unsigned worker) {
    context.CheckTime();
    const Serial first = page->Records().front().id.serial;
    std::shared_ptr<const PageSpots> spots;
    if (earlier != nullptr && earlier->pages_.contains(first)) spots = earlier->pages_.at(first);
    if (spots == nullptr || spots->page.lock() != page) {
      PageSpots made{page, {}, {}};
      made.AddAll(page->Records(), spots.get(), fields, objects[worker]);
      spots = std::make_shared<const PageSpots>(made);  // A copy has no spare capacity.
    }
    const std::lock_guard lock(mutex);
    pages_.emplace(first, std::move(spots));
  };
  snapshot.ForEachPage(static_cast<unsigned>(objects.size()), index);
}

CountsByMap SpotIndex::CountSpots() const {
  CountsByMap counts;
  for (const auto& [first, page] : pages_) {
    for (const auto& [map, count] : page->counts) counts[map] += count;
  }
  return counts;
}

std::vector<Spot> SpotIndex::Spots(std::int64_t map) const {
  std::vector<Spot> spots;
  spots.reserve(CountSpots()[map]);
  for (const auto& [first, page] : pages_) {
    for (const PageSpots::OnMap& each : page->spots) {
      if (each.map == map) spots.push_back(each.spot);
    }
  }
  return spots;
}

FoundSpots SpotIndex::Place(std::vector<std::pair<Serial, Serial>> matches) const {
  const auto find = [&](Serial owner) -> const PageSpots::OnMap* {
    const auto next_page = pages_.upper_bound(owner);
    if (next_page == pages_.begin()) return nullptr;
    const std::vector<PageSpots::OnMap>& spots = std::prev(next_page)->second->spots;
    const auto found = std::ranges::lower_bound(
        spots, owner, {}, [](const PageSpots::OnMap& each) { return each.spot.serial; });
    return found != spots.end() && found->spot.serial == owner ? &*found : nullptr;
  };
  std::ranges::sort(matches);
  FoundSpots found;
  for (const auto& [serial, owner] : matches) {
    if (const PageSpots::OnMap* const its = find(owner)) {
      found.by_map[its->map].push_back({serial, its->spot.at});
    } else {
      ++found.on_no_map;
    }
  }
  return found;
}

}  // namespace shardkeep::savedump
