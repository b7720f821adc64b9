// info, snapshots, schema and stats.
#include "commands/overview.h"

#include <set>

#include "base/concat.h"
#include "base/envelope.h"
#include "base/time_text.h"
#include "base/words.h"
#include "record/layer_text.h"
#include "saves/runuo_backups.h"
#include "saves/timelines.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

Cell Signed(std::int64_t change, bool is_bytes) {
  const auto size = static_cast<std::uint64_t>(std::abs(change));
  return {Concat(change < 0 ? "-" : "+", is_bytes ? detail::FormatBytes(size) : Concat(size)),
          Concat(change), true};
}

Facts StoreFacts(const Save& save, const detail::Manifest& manifest) {
  const detail::SnapshotInfo& info = save.view.Info();
  std::uint64_t on_disk = 0;
  std::uint64_t ledger = 0;
  bool open = false;
  for (const detail::FileEntry& file : manifest.files) {
    on_disk += file.size;
    if (file.kind == detail::FileKind::kLedger) ledger += file.size;
    open = open || file.open;
  }
  std::uint64_t journal = 0;
  for (const detail::Frame& frame : save.view.Journal()) journal += frame.end - frame.begin;
  return {{"format", Cell::Count(static_cast<std::uint32_t>(manifest.format))},
          {"world", Cell::Text(detail::ToString(manifest.world))},
          {"timeline", Cell::Count(info.timeline)},
          {"snapshot", Cell::Count(ToNumber(info.number))},
          {"abandoned", Cell::Bool(save.is_abandoned)},
          {"newest_snapshot", Cell::Count(ToNumber(manifest.tip))},
          {"saved_at", Cell::Of(info.time)},
          {"world_time",
           {detail::FormatDuration(info.world_time.time_since_epoch()),
            Concat(info.world_time.time_since_epoch().count())}},
          {"closed_cleanly", Cell::Bool(!open)},
          {"files", Cell::Count(manifest.files.size())},
          {"bytes_on_disk", Cell::Bytes(on_disk)},
          {"base_bytes", Cell::Bytes(save.view.Base().end)},
          {"journal_bytes", Cell::Bytes(journal)},
          {"ledger_file_bytes", Cell::Bytes(ledger)},
          {"newest_entry", Cell::Count(info.ledger.newest)},
          {"restore_points", Cell::Count(manifest.points.size())}};
}

std::vector<std::string> KeptAs(const detail::Manifest& manifest, SnapshotNumber number) {
  constexpr std::array kPeriods = {"", "", "hourly", "daily", "monthly"};
  std::vector<std::string> names;
  for (const RestorePoint& point : manifest.points) {
    if (point.number == number)
      names.push_back(point.name + kPeriods.at(static_cast<std::size_t>(point.kind)));
  }
  return names;
}

// For a person: the points that have names, then the other kept ones, and a line for the rest.
// `all` has a row for each snapshot, oldest first.
std::string SummaryOf(const Table& all, const std::vector<SnapshotNumber>& numbers,
                      const detail::Manifest& manifest) {
  Table named{all.columns};
  std::vector<std::vector<Cell>> periodic;
  std::vector<const std::vector<Cell>*> others;
  for (std::size_t i = 0; i < all.rows.size(); ++i) {
    const bool has_name = std::ranges::any_of(manifest.points, [&](const RestorePoint& point) {
      return point.number == numbers[i] && !point.name.empty();
    });
    if (has_name) {
      named.rows.push_back(all.rows[i]);
    } else if (!KeptAs(manifest, numbers[i]).empty()) {
      periodic.push_back(all.rows[i]);
    } else {
      others.push_back(&all.rows[i]);
    }
  }
  named.rows.insert(named.rows.end(), periodic.begin(), periodic.end());
  std::string text = named.rows.empty() ? "" : named.Text();
  if (others.empty()) return text;
  const auto label = [](const std::vector<Cell>& row) {
    return Concat(row[0].text, " (", row[1].text, ")");
  };
  if (others.size() == 1)
    return Concat(text, "Recent history has snapshot ", label(*others.front()), ".\n");
  return Concat(text, "Recent history has ", others.size(), " snapshots, from ",
                label(*others.front()), " to ", label(*others.back()), "; --all lists them.\n");
}

Table RunuoBackups(const std::string& path, Context& context) {
  Table table{{"path", "time", "items", "mobiles", "snapshot", "rotated"}};
  for (const std::string& folder : RunuoSavesInOrder(path)) {
    context.CheckTime();
    const runuo::SavesFolder saves(FileSystem::Real(), folder);
    const std::string cause = saves.WhyIncomplete();
    if (!cause.empty()) context.Note("warning: a backup is incomplete: " + cause);
    const auto count = [&](const runuo::Table& its) {
      return cause.empty() ? Cell::Count(its.entries.size()) : Cell::Null();
    };
    const RunuoTimes times = TimesOfRunuoSave(folder);
    table.rows.push_back({Cell::Text(folder), Cell::Of(times.saved), count(saves.items),
                          count(saves.mobiles), Cell::Count(table.rows.size() + 1),
                          times.rotated ? Cell::Of(*times.rotated) : Cell::Null()});
  }
  return table;
}

}  // namespace

std::vector<std::pair<std::string, TypeStats>> StatsByType(const Save& save) {
  struct Totals {
    std::vector<TypeStats> by_layout;
    std::map<std::string, TypeStats, std::less<>> imported;
  };
  const auto is_imported = [](const detail::LayoutPtr& layout) {
    return layout->Name() == "RunuoItem" || layout->Name() == "RunuoMobile";
  };
  const bool has_imported = std::any_of(save.Layouts().begin(), save.Layouts().end(), is_imported);
  const auto visit = [&](const Object& object, Totals& totals) {
    totals.by_layout.resize(save.Layouts().size());
    TypeStats& stats =
        has_imported && is_imported(save.Layouts()[object.layout_number])
            ? totals.imported[std::string(TypeShown(*object.layout, object.Field(0)))]
            : totals.by_layout[object.layout_number];
    ++stats.count;
    detail::Decoder in(object.record.bytes);
    const bool is_raw = IsUndecoded(*object.layout);
    if (is_raw) in.Varint();
    stats.bytes += is_raw ? in.Varint() : object.record.bytes.size();
  };
  std::map<std::string, TypeStats> by_name;
  const auto add = [&](const std::string& name, const TypeStats& stats) {
    if (stats.count > 0)
      by_name[name] = {by_name[name].count + stats.count, by_name[name].bytes + stats.bytes};
  };
  for (const Totals& totals : ScannerOf(save).Scan<Totals>(
           has_imported ? std::vector<std::string_view>{saved::kRunuoType.name}
                        : std::vector<std::string_view>(),
           visit)) {
    for (std::size_t i = 0; i < totals.by_layout.size(); ++i)
      add(save.Layouts()[i]->Name(), totals.by_layout[i]);
    for (const auto& [name, stats] : totals.imported) add(name, stats);
  }
  std::vector<std::pair<std::string, TypeStats>> sorted(by_name.begin(), by_name.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second.bytes > b.second.bytes; });
  return sorted;
}

int Info(const Options& options, Context& context) {
  const Save save(options, context, RunuoDepth::kIndex);
  Facts facts = {{"kind", Cell::Text(ToText(save.kind))}};
  const auto append = [&](const Facts& more) {
    facts.insert(facts.end(), more.begin(), more.end());
  };
  const auto& alive = save.view.Info().alive;
  if (save.store) append(StoreFacts(save, save.store->Contents()));
  if (save.runuo) {
    append({{"folder", Cell::Text(save.runuo->folder)},
            {"saved_at", Cell::Of(save.view.Info().time)},
            {"empty_records",
             Cell::Count(save.runuo->items.empty_records + save.runuo->mobiles.empty_records)},
            {"other_files", Cell::List(save.runuo->other_files)}});
  }
  if (save.parcel) {
    append({{"world", Cell::Text(detail::ToString(save.parcel->world))},
            {"saved_at", Cell::Of(save.parcel->time)},
            {"root", Cell::Of(save.parcel->objects.front().id)}});
  }
  if (save.kind == SaveKind::kValue) {
    append({{"type", Cell::Text(Identity::Of(save.Layouts(), save.Require("")).type)}});
  } else {
    append({{"items", Cell::Count(alive[1])},
            {"mobiles", Cell::Count(alive[0])},
            {save.runuo ? "guilds" : "sections", Cell::Count(alive[2])}});
  }
  append({{"layouts", Cell::Count(save.Layouts().size())}});
  context.Print(options.json ? FactsJson(facts) + "\n" : FactsText(facts));
  return 0;
}

int Snapshots(const Options& options, Context& context) {
  const SaveKind kind = KindOfSave(options.path);
  if (kind == SaveKind::kValue)
    throw UsageError(options.path + " is one value, and has no snapshots");
  if (kind == SaveKind::kParcel)
    throw UsageError(options.path + " is a parcel, and has no snapshots");
  if (kind == SaveKind::kRunuo) {
    Table backups = RunuoBackups(options.path, context);
    backups.Keep(options.offset, options.EndOfPage());
    context.Print(backups.Render(options.json));
    return 0;
  }
  detail::StoreReader reader = OpenStore(options.path, context);
  const detail::Manifest& manifest = reader.Contents();
  Table table{{"snapshot", "time", "timeline", "objects", "written", "deleted", "kept_as"}};
  if (options.json) table.columns.emplace_back("abandoned");
  const Timelines timelines(reader);
  std::vector<SnapshotNumber> numbers;
  std::uint64_t row = 0;
  using Quicksaves = detail::StoreReader::Quicksaves;
  const WallTime start_of_history = manifest.TipTime() - manifest.history;
  for (const detail::SnapshotInfo& info :
       reader.ListSnapshots(options.all ? Quicksaves::kListed : Quicksaves::kLeftOut)) {
    const std::vector<std::string> names = KeptAs(manifest, info.number);
    const bool is_in_history = info.time >= start_of_history && !info.IsQuicksave();
    if (!options.all && !is_in_history && names.empty() && info.number != manifest.tip) continue;
    if (!options.IsOnPage(row++)) continue;
    context.CheckRows(table.rows.size());
    const bool is_abandoned = timelines.IsAbandoned(info.number);
    Cell timeline = Cell::Count(info.timeline);
    if (is_abandoned) timeline.text += " (abandoned)";
    table.rows.push_back({Cell::Count(ToNumber(info.number)), Cell::Of(info.time), timeline,
                          Cell::Count(info.alive[0] + info.alive[1] + info.alive[2]),
                          Cell::Count(info.records), Cell::Count(info.deletions),
                          Cell::List(names)});
    if (options.json) table.rows.back().push_back(Cell::Bool(is_abandoned));
    numbers.push_back(info.number);
  }
  if (options.json || options.all) {
    context.Print(table.Render(options.json));
  } else {
    context.Print(SummaryOf(table, numbers, manifest));
  }
  return 0;
}

int Schema(const Options& options, Context& context) {
  const Save save(options, context);
  std::map<std::tuple<std::string, int, std::string>, std::pair<const detail::Layer*, std::string>>
      layers;
  std::vector<std::string> names;
  for (const detail::LayoutPtr& layout : save.Layouts()) {
    const bool wanted =
        options.type.empty() || std::any_of(layout->layers.begin(), layout->layers.end(),
                                            [&](const auto& l) { return l->name == options.type; });
    std::string base;
    for (const detail::LayerPtr& layer : layout->layers) {
      names.push_back(layer->name);
      if (wanted) layers[{layer->name, layer->version, base}] = {layer.get(), base};
      base = layer->name;
      if (layer->name == options.type) break;
    }
  }
  if (layers.empty() && !options.type.empty())
    throw UsageError(
        Concat("this save has no type ", options.type, detail::Suggestion(options.type, names)));
  Table table{{"type", "version", "base", "fields", "layout"}};
  std::string text;
  for (const auto& [key, entry] : layers) {
    const auto& [layer, base] = entry;
    text += detail::Printable(Concat(layer->name, ", version ", layer->version,
                                     base.empty() ? "" : ", on ", base)) +
            "\n";
    std::vector<std::string> lines;
    for (const detail::LayerLine& line : detail::LinesOf(*layer)) {
      std::vector<std::string> enumerators;
      enumerators.reserve(line.enumerators.size());
      for (const auto& [name, value] : line.enumerators)
        enumerators.push_back(Concat(name, " = ", value));
      lines.push_back(line.text +
                      (enumerators.empty() ? "" : " {" + detail::Join(enumerators, ", ") + "}"));
      text += detail::Printable(lines.back()) + "\n";
    }
    Table fields{{"name", "type", "secret"}};
    for (const detail::Step* field : layer->fields) {
      fields.rows.push_back(
          {Cell::Text(field->name),
           Cell::Text(field->kind == detail::StepKind::kLoop ? "each" : TypeText(field->type)),
           Cell::Bool(field->role == detail::FieldRole::kSecret)});
    }
    table.rows.push_back({Cell::Text(layer->name), Cell::Number(layer->version),
                          base.empty() ? Cell::Null() : Cell::Text(base), Cell::Json(fields.Json()),
                          Cell::List(lines)});
  }
  context.Print(options.json ? table.Json() + "\n" : text);
  return 0;
}

int Stats(const Options& options, Context& context) {
  auto now = StatsByType(Save(options, context, RunuoDepth::kIndex));
  Table table{{"type", "count", "bytes"}};
  std::map<std::string, TypeStats> before;
  if (!options.since.empty()) {
    const bool is_path = context.IsCommandLine() &&
                         FileSystem::Real().Probe(options.since) != FileSystem::Entry::kAbsent;
    const Options earlier =
        is_path ? options.On(options.since, "") : options.On(options.path, options.since);
    for (const auto& entry : StatsByType(Save(earlier, context, RunuoDepth::kIndex)))
      before.insert(entry);
    const std::map<std::string, TypeStats> present(now.begin(), now.end());
    for (const auto& [name, stats] : before) {
      if (!present.contains(name)) now.emplace_back(name, TypeStats());
    }
    const auto growth = [&](const auto& entry) {
      return static_cast<std::int64_t>(entry.second.bytes - before[entry.first].bytes);
    };
    std::stable_sort(now.begin(), now.end(),
                     [&](const auto& a, const auto& b) { return growth(a) > growth(b); });
    table.columns.insert(table.columns.end(), {"count_change", "bytes_change"});
  }
  const auto add_row = [&](const std::string& name, const TypeStats& stats, const TypeStats& old) {
    auto& row = table.rows.emplace_back(
        std::vector{Cell::Text(name), Cell::Count(stats.count), Cell::Bytes(stats.bytes)});
    if (options.since.empty()) return;
    row.insert(row.end(), {Signed(static_cast<std::int64_t>(stats.count - old.count), false),
                           Signed(static_cast<std::int64_t>(stats.bytes - old.bytes), true)});
  };
  TypeStats total;
  TypeStats old_total;
  for (const auto& [name, stats] : now) {
    add_row(name, stats, before[name]);
    total = {total.count + stats.count, total.bytes + stats.bytes};
    old_total = {old_total.count + before[name].count, old_total.bytes + before[name].bytes};
  }
  table.Keep(options.offset, options.EndOfPage());
  if (!options.json) add_row("(all)", total, old_total);
  context.Print(table.Render(options.json));
  return 0;
}

}  // namespace shardkeep::savedump
