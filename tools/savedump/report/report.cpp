#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "commands/find.h"
#include "commands/new_output_file.h"
#include "commands/overview.h"
#include "commands/world_map.h"
#include "report/html.h"
#include "saves/integrity.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

constexpr std::size_t kRows = 12;

std::string Section(std::string_view title, const std::string& body) {
  return Concat("<section><h2>", title, "</h2>\n", body, "</section>\n");
}

std::string Maps(const Save& save) {
  constexpr std::size_t kMostMaps = 6;
  const std::shared_ptr<const SpotIndex> index = save.Spots();
  CountsByMap all = index->CountSpots();
  const std::size_t left_out = all.size() - std::min(all.size(), kMostMaps);
  while (all.size() > kMostMaps)
    all.erase(std::min_element(all.begin(), all.end(),
                               [](const auto& a, const auto& b) { return a.second < b.second; }));
  std::string html;
  for (const auto& [map, count] : all) {
    const std::optional<std::string_view> name = NameOfMap(save, map);
    html += DensityFigure(name ? Concat(*name, " (map ", map, ")") : Concat("Map ", map),
                          index->Spots(map));
  }
  if (html.empty()) return "<p>Nothing lies on any map.</p>";
  return Concat("<div class=maps>", html, "</div>",
                left_out > 0 ? Concat("<p>", left_out, " emptier maps are not drawn.</p>") : "");
}

std::string Types(const Save& save) {
  const auto types = StatsByType(save);
  Table table{{"type", "count", "size"}};
  for (const auto& [name, stats] : std::span(types).first(std::min(types.size(), kRows))) {
    table.rows.push_back({Cell::Text(name), Cell::Count(stats.count), Cell::Bytes(stats.bytes)});
  }
  return HtmlTable(table, 2) +
         Concat("<p>The largest of ", Grouped(types.size()), " types, before compression.</p>");
}

std::string Richest(const Save& save, const Options& options) {
  Options query;
  query.type = options.type.empty() ? "Gold" : options.type;
  query.sum = saved::kAmount.name;
  query.group_by = "object.owner";
  query.limit = SIZE_MAX;
  Table table;
  try {
    table = RunQuery(save, query);
  } catch (const UsageError&) {
    if (!options.type.empty()) throw;
  }
  if (table.rows.empty())
    return "<p>This save has no " + Escape(detail::Printable(query.type)) +
           ". Name the currency with --currency.</p>";
  // A treasury would dwarf every bar. A logged-out RunUO character is off-world too, but is an
  // owner.
  long double reserves = 0;
  std::erase_if(table.rows, [&](const std::vector<Cell>& row) {
    const bool is_reserve =
        row[3].text == "off-world" && row[0].text >= ToString(FirstSerial(EntityKind::kItem));
    if (is_reserve) reserves += std::strtold(row.back().json.c_str(), nullptr);
    return is_reserve;
  });
  table.rows.resize(std::min(table.rows.size(), kRows));
  table.columns = {"owner", "type", "name", "amount"};
  for (std::vector<Cell>& row : table.rows) {
    row[1].text.erase(0, row[1].text.rfind('.') + 1);  // A .NET namespace would crowd out the name.
    row = {row[0], row[1], row[2], row.back()};
  }
  return HtmlTable(table, 3) + Concat("<p>", Escape(detail::Printable(query.type)),
                                      " at any depth. Off-world items hold ",
                                      Grouped(Cell::Number(reserves)), " more.</p>");
}

std::string Timeline(Save& save) {
  const std::vector<detail::SnapshotInfo> all =
      save.store ? save.store->ListSnapshots() : std::vector<detail::SnapshotInfo>();
  if (all.size() < 2) return "<p>This save holds one snapshot only.</p>";
  std::vector<std::uint64_t> objects;
  std::vector<std::uint64_t> changed;
  for (const detail::SnapshotInfo& info : all) {
    objects.push_back(info.alive[0] + info.alive[1] + info.alive[2]);
    changed.push_back(info.records == objects.back() ? 0 : info.records + info.deletions);
  }
  const auto label = [](const detail::SnapshotInfo& info) {
    return Concat("snapshot ", info.number, ", ", detail::FormatTime(info.time));
  };
  return SeriesFigure("Objects", objects, label(all.front()), label(all.back())) +
         SeriesFigure("Objects written, full snapshots aside", changed, label(all.front()),
                      label(all.back()));
}

bool IsWhole(const Save& save) {
  return !save.runuo || (save.runuo->damage.empty() && save.UndecodedCount() == 0);
}

std::string Findings(Save& save, std::vector<std::string> problems) {
  if (save.store) {
    for (const auto& [name, state] : save.store->SurveyFiles().files) {
      if (!state.damage.empty()) problems.push_back(state.damage);
    }
  }
  const Integrity integrity(save);
  const std::uint64_t count = problems.size() + integrity.problem_count;
  problems.insert(problems.end(), integrity.problems.begin(), integrity.problems.end());
  std::string html = count == 0 ? "<p class=good><b>No problems found.</b></p>"
                                : Concat("<p class=bad><b>", Grouped(count),
                                         " problems.</b> savedump verify lists them.</p><ul>");
  for (const std::string& problem : std::span(problems).first(std::min(problems.size(), kRows)))
    html += "<li>" + Escape(detail::Printable(problem));
  return Concat(
      html, count == 0 ? "" : "</ul>",
      IsWhole(save)
          ? "<p>Every record was decoded, and every parent checked against its children. Of "
          : "<p>Only what was decoded has been checked. Of ",
      Grouped(integrity.references), " references, ", Grouped(integrity.references_to_deleted),
      " lead to deleted objects, which is normal.</p>");
}

}  // namespace

int Report(const Options& options, Context& context) {
  std::vector<std::string> faults;
  Save save(options, context, RunuoDepth::kFields, &faults);
  const detail::SnapshotInfo& info = save.view.Info();
  std::string page = PageHead("Report on " + detail::Printable(options.path));
  page += Concat("<p>", save.store ? Concat("Snapshot ", info.number, ", saved ") : "Saved ",
                 detail::FormatTime(info.time), ": ", Grouped(info.alive[1]), " items, ",
                 Grouped(info.alive[0]), " mobiles, ", Grouped(info.alive[2]),
                 save.runuo ? " guilds" : " sections", ".</p>\n");
  if (save.UndecodedCount() > 0) {
    page += Concat(
        "<p class=bad><b>", Escape(save.runuo->undecodable->Summary()),
        " could not be decoded.</b> They are counted by type, and left out of all else.</p>\n");
  }
  page += Section("Where things are", Maps(save)) + "<div class=grid>";
  page += Section("Size by type", Types(save));
  page += Section("Richest owners", Richest(save, options));
  page += Section("Snapshots over time", Timeline(save));
  page += Section("Integrity", Findings(save, faults)) + "</div></main></html>\n";
  PrintTo(options, [&] { context.Print(page); });
  if (IsWhole(save)) return 0;
  context.Note("error: the report is of a part of the save only\n  " +
               detail::Join(faults, "\n  "));
  return 1;
}

}  // namespace shardkeep::savedump
