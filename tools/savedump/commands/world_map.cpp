#include "commands/world_map.h"

#include "base/concat.h"
#include "commands/find.h"
#include "saves/density.h"
#include "saves/scan.h"

namespace shardkeep::savedump {
namespace {

using detail::Area;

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

using CountsByMap = std::map<std::int64_t, std::uint64_t>;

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

Table ObjectsTable(const Save& save, const std::vector<Spot>& spots, const Area& area) {
  Table table{{"serial", "generation", "kind", "type", "name", "amount", "x", "y"}};
  for (const auto& [serial, at] : spots) {
    if (!area.Contains(at.x, at.y)) continue;
    save.context.CheckRows(table.rows.size());
    const Identity object = save.Identify({serial}).value();
    table.rows.push_back({Cell::Of(object.id), Cell::Count(object.id.generation),
                          Cell::Text(ToString(KindOf(serial))), Cell::Text(object.type),
                          Cell::Text(object.name), AmountCell(object), Cell::Integer(at.x),
                          Cell::Integer(at.y)});
  }
  return table;
}

// A query throws if the type is mistyped, and not just absent from every map.
void RequireKnownType(const Save& save, const std::string& type) {
  Options query;
  query.type = type;
  query.count = true;
  RunQuery(save, query);
}

std::int64_t BusiestOf(const CountsByMap& maps) {
  const auto busiest = std::ranges::max_element(maps, {}, &CountsByMap::value_type::second);
  return busiest != maps.end() ? busiest->first : 0;
}

}  // namespace

std::optional<std::string_view> NameOfMap(const Save& save, std::int64_t map) {
  constexpr std::array kRunuoMaps = {"Felucca", "Trammel", "Ilshenar", "Malas", "Tokuno", "TerMur"};
  if (!saved::IsARealMap(map))
    return map == saved::kOffWorldMap ? detail::kOffWorldPlace : "no map";
  if (map < 0 || map >= std::ssize(kRunuoMaps) ||
      !(save.runuo || detail::HasRunuoObjects(save.Layouts())))
    return std::nullopt;
  return kRunuoMaps.at(static_cast<std::size_t>(map));
}

int Map(const Options& options, Context& context) {
  constexpr std::uint64_t kUsualLimit = 50;
  const Save save(options, context);
  const std::shared_ptr<const SpotIndex> index = save.Spots();
  const detail::TypeFilter type(save.Layouts(), options.type);
  const CountsByMap maps = index->CountSpots(type);
  if (maps.empty() && !options.type.empty()) RequireKnownType(save, options.type);
  const Table listed = MapsTable(save, maps);
  const std::int64_t map = options.map.value_or(BusiestOf(maps));
  const std::vector<Spot> spots = index->Spots(map, type);
  Area area{0, 0, 0, 0};
  if (!options.area.empty()) {
    area = WithinCoordinates(Area::Parse(options.area));
  } else if (!spots.empty()) {
    area = AreaThatFits(spots);
  }
  const Density density(spots, area, options.squares);
  const bool lists = density.count <= options.limit.value_or(kUsualLimit);
  const Table objects = lists ? ObjectsTable(save, spots, density.area) : Table();
  Facts facts = {{"map", Cell::Integer(map)},
                 {"name", Cell::Text(NameOfMap(save, map))},
                 {"area", AreaCell(density.area)},
                 {"count", Cell::Count(density.count)}};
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
