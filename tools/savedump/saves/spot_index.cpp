#include "saves/spot_index.h"

#include "saves/scan.h"

namespace shardkeep::savedump {

struct SpotIndex::PageSpots {
  // Spots that no filter by map or by type can tell apart.
  struct Class {
    [[nodiscard]] bool Passes(const TypeFilter& type) const {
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
      for (const detail::Record& record : page->Records()) {
        objects[worker].Decode(fields, record, false);
        made.Add(objects[worker]);
      }
      spots = std::make_shared<const PageSpots>(made);  // A copy has no spare capacity.
    }
    const std::lock_guard lock(mutex);
    pages_.emplace(first, std::move(spots));
  };
  snapshot.ForEachPage(static_cast<unsigned>(objects.size()), index);
}

std::map<std::int64_t, std::uint64_t> SpotIndex::CountSpots(const TypeFilter& type) const {
  std::map<std::int64_t, std::uint64_t> counts;
  for (const auto& [first, page] : pages_) {
    for (const PageSpots::Class& its : page->classes) {
      if (its.Passes(type)) counts[its.map] += its.count;
    }
  }
  return counts;
}

std::vector<Spot> SpotIndex::Spots(std::int64_t map, const TypeFilter& type) const {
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
