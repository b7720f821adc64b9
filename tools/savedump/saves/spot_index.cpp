#include "saves/spot_index.h"

#include "saves/scan.h"

namespace shardkeep::savedump {

struct SpotIndex::PageSpots {
  // Spots that no filter by map or by type can tell apart.
  struct Class {
    [[nodiscard]] bool Passes(const detail::TypeFilter& type) const {
      return type.TakesLayout(layout) || type.TakesClass(runuo_type);
    }

    std::int64_t map;
    std::uint32_t layout;
    std::string runuo_type;
    std::uint64_t count = 0;
  };

  enum Field : std::uint8_t { kParent, kX, kY, kMap, kRunuoType };  // Of the object that Add gets.

  void Add(const Object& object) {
    const std::int64_t map = IntegerOf(object.Field(kMap));
    if (object.Field(kX) == nullptr || object.Link(kParent).serial != Serial{} ||
        !saved::IsARealMap(map))
      return;
    const std::string_view runuo_type = TextOf(object.Field(kRunuoType)).value_or("");
    auto its = std::ranges::find_if(classes, [&](const Class& other) {
      return other.map == map && other.layout == object.layout_number &&
             other.runuo_type == runuo_type;
    });
    if (its == classes.end())
      its = classes.insert(its, {map, object.layout_number, std::string(runuo_type)});
    ++its->count;
    const Point2D at{static_cast<std::int32_t>(IntegerOf(object.Field(kX))),
                     static_cast<std::int32_t>(IntegerOf(object.Field(kY)))};
    spots.emplace_back(Spot{object.record.id.serial, at}, its - classes.begin());
  }

  // A record that both pages share the very bytes of lies where it did.
  void AddAll(std::span<const detail::Record> records, const PageSpots* earlier,
              const FieldPaths& fields, Object& object) {
    const detail::Snapshot::PagePtr old_page = earlier != nullptr ? earlier->page.lock() : nullptr;
    std::span<const detail::Record> old_records;
    std::span<const std::pair<Spot, std::uint32_t>> old_spots;
    if (old_page != nullptr) {
      old_records = old_page->Records();
      old_spots = earlier->spots;
      classes = earlier->classes;
      for (Class& its : classes) its.count = 0;
    }
    for (const detail::Record& record : records) {
      const Serial serial = record.id.serial;
      while (!old_records.empty() && old_records[0].id.serial < serial)
        old_records = old_records.subspan(1);
      while (!old_spots.empty() && old_spots[0].first.serial < serial)
        old_spots = old_spots.subspan(1);
      if (old_records.empty() || old_records[0].bytes.data() != record.bytes.data()) {
        object.Decode(fields, record, false);
        Add(object);
      } else if (!old_spots.empty() && old_spots[0].first.serial == serial) {
        ++classes[spots.emplace_back(old_spots[0]).second].count;
      }
    }
  }

  std::weak_ptr<const detail::Snapshot::Page> page;
  std::vector<Class> classes;
  std::vector<std::pair<Spot, std::uint32_t>> spots;  // Each with its place in `classes`.
};

SpotIndex::SpotIndex(const detail::Snapshot& snapshot, const SpotIndex* earlier,
                     const Context& context) {
  const FieldPaths fields(snapshot.Schema(),
                          {saved::kParent.name, saved::kLocationX, saved::kLocationY,
                           saved::kMap.name, saved::kRunuoType.name});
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

std::map<std::int64_t, std::uint64_t> SpotIndex::CountSpots(const detail::TypeFilter& type) const {
  std::map<std::int64_t, std::uint64_t> counts;
  for (const auto& [first, page] : pages_) {
    for (const PageSpots::Class& its : page->classes) {
      if (its.count > 0 && its.Passes(type)) counts[its.map] += its.count;
    }
  }
  return counts;
}

std::vector<Spot> SpotIndex::Spots(std::int64_t map, const detail::TypeFilter& type) const {
  std::vector<Spot> spots;
  spots.reserve(CountSpots(type)[map]);
  std::vector<bool> is_wanted;
  for (const auto& [first, page] : pages_) {
    is_wanted.clear();
    for (const PageSpots::Class& its : page->classes)
      is_wanted.push_back(its.map == map && its.Passes(type));
    for (const auto& [spot, its_class] : page->spots) {
      if (is_wanted[its_class]) spots.push_back(spot);
    }
  }
  return spots;
}

}  // namespace shardkeep::savedump
