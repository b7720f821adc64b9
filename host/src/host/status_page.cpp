#include <fmt/format.h>

#include <cmath>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "host/status.h"

namespace shardkeep::detail {
namespace {

// Printable leaves no line break and no invalid UTF-8, so only `special` needs an escape.
std::string Escaped(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : Printable(text)) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string Label(std::string_view name, std::string_view value) {
  return Concat(name, "=\"", Escaped(value, "\\\""), "\"");
}

std::string ReadingText(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return fmt::format("{}", value);
}

std::string MetricHead(std::string_view name, std::string_view help) {
  const char* const type = name.ends_with("_total") ? "counter" : "gauge";
  return Concat("# HELP ", name, " ", help, "\n# TYPE ", name, " ", type, "\n");
}

std::string FirstLineOf(const std::string& error) {
  return Printable(error.substr(0, error.find('\n')));
}

class StatusWriter {
 public:
  explicit StatusWriter(const ServerStatus& status) {
    AddSaving(status);
    facts.emplace_back("replica", status.replica ? Replica(*status.replica) : Cell::Null());
    facts.emplace_back("exchange", status.exchange ? Transfers(*status.exchange) : Cell::Null());
    AddWorld(status);
    AddWork(status);
    AddCostly(status.costly);
    AddTotals(status.totals);
    AddReadings(status.game);
    AddTicks(status.ticks);
    AddActions(status.actions);
  }

  std::string text;
  Facts facts;
  std::string metrics;

 private:
  void Line(std::string_view label, const auto&... words) {
    text += fmt::format("{:13}{}\n", label, Concat(words...));
  }

  // Each of these three adds a metric, and returns the same figure for the document.
  Cell Metric(std::string_view name, std::string_view help, Cell number) {
    const std::string whole_name = Concat("shardkeep_", name);
    metrics += Concat(MetricHead(whole_name, help), whole_name, " ", number.json, "\n");
    return number;
  }
  Cell Metric(std::string_view name, std::string_view help, std::uint64_t count) {
    return Metric(name, help, Cell::Count(count));
  }
  Cell Failing(std::string_view name, std::string_view help, const std::string& error) {
    Metric(name, help, error.empty() ? 0 : 1);
    return Cell::TextOrNull(error);
  }

  void Add(const Facts& more) { facts.insert(facts.end(), more.begin(), more.end()); }

  void AddSaving(const ServerStatus& status) {
    const SnapshotStatus& saves = status.snapshots;
    const std::string trouble = status.SaveTrouble();
    Line("snapshot", saves.durable, "; the last good save is ", FormatDuration(status.SaveAge()),
         " old");
    Line("saving", trouble.empty() ? "ok" : "FAILING: " + Printable(trouble));
    if (!saves.maintenance_error.empty())
      Line("compaction", "FAILING: ", Printable(saves.maintenance_error));
    for (const std::string& damage : saves.damage) Line("DAMAGED", Printable(damage));
    if (!status.backup_error.empty()) Line("backup", "FAILING: ", Printable(status.backup_error));
    for (const std::string& update : status.unfinished_updates) Line("unfinished", update);
    if (!status.erasure.empty()) Line("erasure", Printable(status.erasure));
    Metric("erasing", "1 while an erasure is not done.",
           std::uint64_t{status.erasure.empty() ? 0U : 1U});
    Metric("damaged_files", "Files that are known to be missing or damaged.", saves.damage.size());
    Add({{"snapshot",
          Metric("snapshot_number", "The last durable snapshot.", ToNumber(saves.durable))},
         {"snapshot_age_seconds",
          Metric("snapshot_age_seconds", "Since the last durable snapshot was cut.",
                 Cell::Seconds(status.SaveAge()))},
         {"save_error", Cell::TextOrNull(trouble)},
         {"compaction_error",
          Failing("compaction_failing", "1 if the latest compaction or pruning failed.",
                  saves.maintenance_error)},
         {"damage", Cell::List(saves.damage)},
         {"erasure", Cell::TextOrNull(status.erasure)},
         {"backup_error", Failing("backup_failing", "1 if a schedule's latest backup failed.",
                                  status.backup_error)}});
  }

  Cell Replica(const ReplicaStatus& replica) {
    constexpr std::array kStates = {"starting", "ok", "failing", "refused"};
    const char* const state = kStates.at(static_cast<std::size_t>(replica.state));
    const std::string stored =
        replica.snapshot == SnapshotNumber{}
            ? "no snapshot is known to be there"
            : Concat("snapshot ", replica.snapshot, ", ", FormatDuration(replica.lag), " behind");
    if (replica.error.empty()) {
      Line("replica", state, "; ", stored);
    } else {
      Line("replica", replica.state == ReplicaStatus::State::kRefused ? "REFUSED; " : "FAILING; ",
           stored, ": ", FirstLineOf(replica.error));
    }
    return Cell::Json(FactsJson(
        {{"state", Cell::Text(state)},
         {"snapshot", Metric("replica_snapshot_number", "The newest snapshot in the replica.",
                             ToNumber(replica.snapshot))},
         {"lag_seconds", Metric("replica_lag_seconds", "Saved play that the replica lacks.",
                                Cell::Seconds(replica.lag))},
         {"error", Failing("replica_failing", "1 if replication is failing or has been refused.",
                           replica.error)}}));
  }

  Cell Transfers(const ExchangeStatus& exchange) {
    Line("exchange", exchange.error.empty() ? "ok" : "FAILING: " + FirstLineOf(exchange.error),
         "; as ", exchange.name, ", with ",
         exchange.worlds.empty() ? "no other world" : Join(exchange.worlds, ", "));
    Line("transfers", exchange.in_transit, " in transit; since start ", exchange.left, " left, ",
         exchange.returned, " returned, ", exchange.arrived, " arrived, ", exchange.refused,
         " refused");
    Table oldest{{"title", "world", "age_seconds", "trouble"}};
    for (const auto& [title, peer, age, trouble] : exchange.oldest) {
      Line("", "  ", title, trouble.empty() ? " to " : " from ", peer, ", for ",
           FormatDuration(age), trouble.empty() ? "" : "; STUCK: " + trouble);
      oldest.rows.push_back(
          {Cell::Text(title), Cell::Text(peer), Cell::Seconds(age), Cell::TextOrNull(trouble)});
    }
    Metric("in_transit_oldest_seconds", "How long the oldest parcel in transit has been so.",
           oldest.rows.empty() ? Cell::Count(0) : oldest.rows[0][2]);
    return Cell::Json(FactsJson(
        {{"name", Cell::Text(exchange.name)},
         {"worlds", Cell::List(exchange.worlds)},
         {"error",
          Failing("exchange_failing", "1 if the exchange cannot be used.", exchange.error)},
         {"in_transit", Metric("in_transit", "Parcels that have no receipt, or cannot be unpacked.",
                               exchange.in_transit)},
         {"oldest", Cell::Json(oldest.Json())},
         {"left",
          Metric("parcels_left_total", "Parcels that another world has taken.", exchange.left)},
         {"returned", Metric("parcels_returned_total", "Parcels that another world has refused.",
                             exchange.returned)},
         {"arrived",
          Metric("parcels_arrived_total", "Parcels that this world has taken.", exchange.arrived)},
         {"refused", Metric("parcels_refused_total", "Parcels that this world has refused.",
                            exchange.refused)}}));
  }

  void AddWorld(const ServerStatus& status) {
    const auto [mobiles, items, sections] = status.objects;
    const std::optional<PlayerCounts>& players = status.players;
    if (status.maintenance) Line("maintenance", "on: no timers, systems or players");
    Line("items", items);
    Line("mobiles", mobiles);
    Line("sections", sections);
    if (players) Line("players", players->logged_in, ", on ", players->connections, " connections");
    Add({{"maintenance", Cell::Bool(status.maintenance)},
         {"items", Metric("items", "Items in the world.", items)},
         {"mobiles", Metric("mobiles", "Mobiles in the world.", mobiles)},
         {"sections", Cell::Count(sections)},
         {"players",
          players ? Metric("players", "Players logged in.", players->logged_in) : Cell::Null()},
         {"connections", players ? Cell::Count(players->connections) : Cell::Null()}});
  }

  void AddWork(const ServerStatus& status) {
    const SnapshotStatus& saves = status.snapshots;
    Line("since start", saves.snapshots, " snapshots (", saves.objects_written, " objects, ",
         FormatBytes(saves.bytes_written), "), ", saves.failures, " failed; ", saves.compactions,
         " compactions; ", saves.audits, " audits, ", saves.missed_changes, " missed changes");
    Line("undone", status.undone, " actions; ", status.held_timers, " timers are held");
    Metric("cut_seconds_total", "Game thread time in cuts.", Cell::Seconds(saves.cut_time));
    Metric("barrier_seconds_total", "Game thread time in the write barrier, sampled.",
           Cell::Seconds(saves.barrier_time));
    Metric("barrier_copies_total", "Objects that the game thread serialized.",
           saves.barrier_copies);
    Metric("scrubbed_bytes_total", "Bytes read back in the background.", saves.bytes_scrubbed);
    Add({{"dirty",
          Metric("dirty_objects", "Objects changed since the last cut.", saves.dirty_objects)},
         {"snapshots", Metric("snapshots_total", "Snapshots made durable.", saves.snapshots)},
         {"failures", Metric("snapshot_failures_total", "Snapshots that failed.", saves.failures)},
         {"objects_written",
          Metric("written_objects_total", "Records written by snapshots.", saves.objects_written)},
         {"bytes_written",
          Metric("written_bytes_total", "Bytes written by snapshots.", saves.bytes_written)},
         {"compactions",
          Metric("compactions_total", "Bases made by compaction.", saves.compactions)},
         {"audits", Cell::Count(saves.audits)},
         {"missed_changes",
          Metric("missed_changes_total", "Changes that audits found to have gone round Edit().",
                 saves.missed_changes)},
         {"undone", Metric("undone_total", "Actions that threw, and were undone.", status.undone)},
         {"held_timers",
          Metric("held_timers", "Timers that wait for admin timers --retry or --drop.",
                 status.held_timers)}});
  }

  void AddCostly(const std::vector<CostlyObject>& objects) {
    Table costly{{"id", "type", "bytes", "copies"}};
    for (const CostlyObject& object : objects) {
      Line("costly", Printable(object.type), " ", object.id, ": ", FormatBytes(object.latest_bytes),
           " is copied for each change, ", object.copies, " times since start");
      costly.rows.push_back({Cell::Text(Concat(object.id)), Cell::Text(object.type),
                             Cell::Count(object.latest_bytes), Cell::Count(object.copies)});
    }
    facts.emplace_back("costly", Cell::Json(costly.Json()));
  }

  void AddTotals(const std::vector<ConservedTotal>& totals) {
    std::string amounts =
        MetricHead("shardkeep_conserved", "The total of each conserved quantity.");
    std::string minted = MetricHead("shardkeep_minted_total", "What each action has minted.");
    std::string burned = MetricHead("shardkeep_burned_total", "What each action has burned.");
    Facts conserved;
    for (const ConservedTotal& total : totals) {
      const std::string quantity = Label("quantity", total.name);
      Line("conserved", total.total, " ", total.name);
      amounts += Concat("shardkeep_conserved{", quantity, "} ", total.total, "\n");
      Facts by_action;
      for (const auto& [action, flow] : total.by_action) {
        const std::string labels = quantity + "," + Label("action", action);
        Line("", "  ", Printable(action), ": minted ", flow.minted, ", burned ", flow.burned);
        minted += Concat("shardkeep_minted_total{", labels, "} ", flow.minted, "\n");
        burned += Concat("shardkeep_burned_total{", labels, "} ", flow.burned, "\n");
        by_action.emplace_back(action,
                               Cell::Json(FactsJson({{"minted", Cell::Integer(flow.minted)},
                                                     {"burned", Cell::Integer(flow.burned)}})));
      }
      conserved.emplace_back(
          total.name, Cell::Json(FactsJson({{"total", Cell::Integer(total.total)},
                                            {"by_action", Cell::Json(FactsJson(by_action))}})));
    }
    if (!totals.empty()) metrics += amounts + minted + burned;
    facts.emplace_back("conserved", Cell::Json(FactsJson(conserved)));
  }

  void AddReadings(const std::vector<MetricReading>& readings) {
    Facts game;
    for (const auto& [name, help, value] : readings) {
      Line("game", name, " ", ReadingText(value));
      metrics += Concat(MetricHead(name, Escaped(help, "\\")), name, " ", ReadingText(value), "\n");
      game.emplace_back(name, std::isfinite(value) ? Cell::Number(value) : Cell::Null());
    }
    facts.emplace_back("game", Cell::Json(FactsJson(game)));
  }

  // The text has only those that have taken the most time.
  void AddActions(const TimesByAction& actions) {
    constexpr std::size_t kMostLines = 8;
    std::vector<std::pair<std::string, ActionTime>> sorted(actions.begin(), actions.end());
    std::ranges::stable_sort(sorted, std::greater(),
                             [](const auto& one) { return one.second.total; });
    const auto seconds = [](std::chrono::nanoseconds time) {
      return fmt::format("{:.6f}", std::chrono::duration<double>(time).count());
    };
    const auto ms = [](std::chrono::nanoseconds time) {
      return fmt::format("{:.3f} ms", std::chrono::duration<double, std::milli>(time).count());
    };
    std::string counts = MetricHead("shardkeep_actions_total", "How often each action has run.");
    std::string totals =
        MetricHead("shardkeep_action_seconds_total", "Its time on the game thread.");
    std::string longest = MetricHead("shardkeep_action_longest_seconds", "Its longest run.");
    Table table{{"action", "count", "seconds", "longest_seconds"}};
    for (const auto& [action, time] : sorted) {
      if (table.rows.size() < kMostLines) {
        Line(table.rows.empty() ? "actions" : "", Printable(action), ": ", time.count, " in ",
             ms(time.total), ", longest ", ms(time.longest));
      }
      const std::string label = "{" + Label("action", action) + "} ";
      counts += Concat("shardkeep_actions_total", label, time.count, "\n");
      totals += Concat("shardkeep_action_seconds_total", label, seconds(time.total), "\n");
      longest += Concat("shardkeep_action_longest_seconds", label, seconds(time.longest), "\n");
      table.rows.push_back({Cell::Text(action), Cell::Count(time.count),
                            Cell::Json(seconds(time.total)), Cell::Json(seconds(time.longest))});
    }
    metrics += counts + totals + longest;
    facts.emplace_back("actions", Cell::Json(table.Json()));
  }

  void AddTicks(const TickHistogram& ticks) {
    const auto ms = [&](double fraction) {
      return Cell::Json(fmt::format("{:.3f}", ticks.Percentile(fraction) * 1000));
    };
    Line("tick", "median ", ms(0.5).json, " ms, 99% ", ms(0.99).json, " ms, longest ", ms(1).json,
         " ms");
    Add({{"ticks", Cell::Count(ticks.ticks)},
         {"tick_ms",
          Cell::Json(FactsJson(
              {{"p50", ms(0.5)}, {"p99", ms(0.99)}, {"p999", ms(0.999)}, {"max", ms(1)}}))}});
    constexpr std::string_view kName = "shardkeep_tick_seconds";
    metrics += Concat("# HELP ", kName, " From when a tick was due until it was done.\n# TYPE ",
                      kName, " histogram\n");
    std::uint64_t seen = 0;
    for (std::size_t bucket = 0; bucket < TickHistogram::kBuckets; ++bucket) {
      seen += ticks.counts.at(bucket);
      if (bucket % 4 != 0) continue;
      metrics += fmt::format("{}_bucket{{le=\"{:.6g}\"}} {}\n", kName,
                             TickHistogram::UpperBound(bucket), seen);
    }
    metrics += fmt::format("{0}_bucket{{le=\"+Inf\"}} {1}\n{0}_sum {2}\n{0}_count {1}\n", kName,
                           ticks.ticks, ticks.total_seconds);
  }
};

}  // namespace

StatusPage::StatusPage(const ServerStatus& status) {
  StatusWriter written(status);
  document = {std::move(written.text), FactsJson(written.facts)};
  metrics = std::move(written.metrics);
}

}  // namespace shardkeep::detail
