#include "commands/world_map.h"

#include "base/concat.h"
#include "commands/find.h"
#include "saves/density.h"
#include "saves/saved_ledger.h"

namespace shardkeep::savedump {
namespace {

using detail::Area;

constexpr std::array kRunuoMaps = {"Felucca", "Trammel", "Ilshenar", "Malas", "Tokuno", "TerMur"};
constexpr std::string_view kNoMap = "no map";

Area WithinCoordinates(const Area& area) {
  const auto clamp = [](std::int64_t number) {
    return std::clamp<std::int64_t>(number, INT32_MIN, INT32_MAX);
  };
  return {clamp(area.least_x), clamp(area.least_y), clamp(area.most_x), clamp(area.most_y)};
}

Cell AreaCell(const Area& area) {
  const std::string corners =
      detail::Join(std::array{area.least_x, area.least_y, area.most_x, area.most_y}, ",");
  return {corners, "[" + corners + "]"};
}

Table MapsTable(const Save& save, const CountsByMap& maps) {
  Table table{{"map", "name", "count"}};
  for (const auto& [map, count] : maps)
    table.rows.push_back(
        {Cell::Integer(map), Cell::Text(NameOfMap(save, map)), Cell::Count(count)});
  return table;
}

Table ShadesTable(const Density& density) {
  Table table{{"least", "colour", "path"}};
  for (const auto& [least, colour, path] : density.shades)  // A path needs no escapes.
    table.rows.push_back({Cell::Count(least), Cell::Text(colour), {"", "\"" + path + "\""}});
  return table;
}

std::optional<Identity> OutermostHolderOf(const Save& save, const Identity& object) {
  std::optional<Identity> owner;
  for (ObjectId next = object.parent; next != ObjectId(); next = owner->parent) {
    owner = save.Identify(next).value();  // It is on a map, so the chain is whole.
  }
  return owner;
}

Table ObjectsTable(const Save& save, const std::vector<Spot>& spots, const Area& area) {
  Table table;
  std::map<ObjectId, Facts> owners;  // By parent, which may have very many children to decode.
  for (const auto& [serial, at] : spots) {
    if (!area.Contains(at.x, at.y)) continue;
    save.context.CheckRows(table.rows.size());
    const Identity object = save.Identify({serial}).value();
    Facts row = {{"serial", Cell::Of(object.id)},
                 {"generation", Cell::Count(object.id.generation)},
                 {"kind", Cell::Text(ToString(KindOf(serial)))},
                 {"type", Cell::Text(object.type)},
                 {"name", Cell::Text(object.name)},
                 {"amount", AmountCell(object)},
                 {"x", Cell::Integer(at.x)},
                 {"y", Cell::Integer(at.y)}};
    const auto [owner, is_new] = owners.try_emplace(object.parent);
    if (is_new) owner->second = NamedFacts("owner", OutermostHolderOf(save, object));
    row.insert(row.end(), owner->second.begin(), owner->second.end());
    table.Add(row);
  }
  return table;
}

// Null if no filter is given. The map and the area only say where to look.
std::shared_ptr<const FoundSpots> SpotsOfSearch(const Save& save, const Options& options) {
  if (options.type.empty() && options.name.empty() && options.where.empty() &&
      options.owner.empty())
    return nullptr;
  Options query;
  std::string key = save.cache_key;
  for (const auto filter : {&Options::type, &Options::name, &Options::owner})
    key += Cell::Text(query.*filter = options.*filter).json;
  key += Cell::List(query.where = options.where).json;
  const auto search = [&] { return save.Spots()->Place(MatchesWithOwners(save, query)); };
  return save.Cache() != nullptr ? save.Cache()->Found(key, search)
                                 : std::make_shared<const FoundSpots>(search());
}

std::int64_t BusiestOf(const CountsByMap& maps) {
  const auto busiest = std::ranges::max_element(maps, {}, &CountsByMap::value_type::second);
  return busiest != maps.end() ? busiest->first : 0;
}

}  // namespace

std::optional<std::string_view> NameOfMap(const Save& save, std::int64_t map) {
  if (!saved::IsARealMap(map)) return map == saved::kOffWorldMap ? detail::kOffWorldPlace : kNoMap;
  if (map < 0 || map >= std::ssize(kRunuoMaps) ||
      !(save.runuo || detail::HasRunuoObjects(save.Layouts())))
    return std::nullopt;
  return kRunuoMaps.at(static_cast<std::size_t>(map));
}

std::int64_t ParseMap(std::string_view typed) {
  const std::string text = detail::Lowercase(detail::Trim(typed));
  const std::size_t digits = text.starts_with("map ") ? 4 : 0;
  if (const auto number = detail::ParseInteger<std::int64_t>(text.substr(digits))) return *number;
  if (text == detail::kOffWorldPlace) return saved::kOffWorldMap;
  if (text == kNoMap) return saved::kNoMapAtAll;
  const auto* const named = std::ranges::find(kRunuoMaps, text, detail::Lowercase);
  if (named != kRunuoMaps.end()) return named - kRunuoMaps.begin();
  throw UsageError(detail::Concat(
      "--map takes a map's number or its name in RunUO, and not \"", detail::Printable(typed), "\"",
      detail::Suggestion(typed, {kRunuoMaps.begin(), kRunuoMaps.end()})));
}

int Map(const Options& options, Context& context) {
  constexpr std::uint64_t kUsualLimit = 50;
  const Save save(options, context);
  const std::shared_ptr<const FoundSpots> found = SpotsOfSearch(save, options);
  const std::shared_ptr<const SpotIndex> ground = found ? nullptr : save.Spots();
  CountsByMap maps = found ? CountsByMap() : ground->CountSpots();
  if (found) {
    for (const auto& [number, its_spots] : found->by_map) maps[number] = its_spots.size();
  }
  const Table listed = MapsTable(save, maps);
  const std::int64_t map = options.map.value_or(BusiestOf(maps));
  std::vector<Spot> spots;
  if (maps.contains(map)) spots = found ? found->by_map.at(map) : ground->Spots(map);
  Area area{0, 0, 0, 0};
  if (!options.area.empty()) {
    area = WithinCoordinates(Area::Parse(options.area));
  } else if (!spots.empty()) {
    area = AreaThatFits(spots, found ? Fit::kAll : Fit::kMost);
  }
  const Density density(spots, area, options.squares);
  const bool lists = density.count <= options.limit.value_or(kUsualLimit);
  const Table objects = lists ? ObjectsTable(save, spots, density.area) : Table();
  Facts facts = {{"map", Cell::Integer(map)},
                 {"name", Cell::Text(NameOfMap(save, map))},
                 {"area", AreaCell(density.area)},
                 {"count", Cell::Count(density.count)}};
  if (found) facts.emplace_back("on_no_map", Cell::Count(found->on_no_map));
  if (!options.json) {
    context.Print(listed.Text() + "\n" + FactsText(facts) +
                  (objects.rows.empty() ? "" : "\n" + objects.Text()));
    return 0;
  }
  facts.insert(facts.end(), {{"maps", Cell::Json(listed.Json())},
                             {"square", Cell::Integer(density.square)},
                             {"shades", Cell::Json(ShadesTable(density).Json())},
                             {"objects", lists ? Cell::Json(objects.Json()) : Cell::Null()}});
  context.Print(FactsJson(facts) + "\n");
  return 0;
}

}  // namespace shardkeep::savedump
