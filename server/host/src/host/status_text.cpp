#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "host/metrics.h"
#include "schema/value_json.h"

namespace shardkeep::detail {
namespace {

double Seconds(std::chrono::nanoseconds duration) {
  return std::chrono::duration<double>(duration).count();
}
double Seconds(std::chrono::milliseconds duration) {
  return std::chrono::duration<double>(duration).count();
}

std::uint64_t CountOf(const ServerStatus& status, EntityKind kind) {
  return status.objects.at(static_cast<std::size_t>(kind));
}

std::string JsonOrNull(const std::string& text) {
  std::string json = text.empty() ? "null" : "";
  if (!text.empty()) AppendJsonString(json, text);
  return json;
}

std::string JsonList(const std::vector<std::string>& texts) {
  std::vector<std::string> items(texts.size());
  std::ranges::transform(texts, items.begin(), JsonOrNull);
  return "[" + Join(items, ",") + "]";
}

std::string MetricHead(std::string_view name, std::string_view help,
                       std::string_view prefix = "shardkeep_") {
  const char* const type = name.ends_with("_total") ? "counter" : "gauge";
  return fmt::format("# HELP {0}{1} {2}\n# TYPE {0}{1} {3}\n", prefix, name, help, type);
}

template <class Number>
std::string Metric(std::string_view name, std::string_view help, Number value) {
  return MetricHead(name, help) + fmt::format("shardkeep_{} {}\n", name, value);
}

std::string_view NameOf(ReplicaStatus::State state) {
  constexpr std::array<std::string_view, 4> kNames = {"starting", "ok", "failing", "refused"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string ReplicaLine(const ReplicaStatus& replica) {
  const std::string_view cause =
      std::string_view(replica.error).substr(0, replica.error.find('\n'));
  const std::string stored = replica.snapshot == SnapshotNumber{}
                                 ? "no snapshot is known to be there"
                                 : fmt::format("snapshot {}, {} behind", ToNumber(replica.snapshot),
                                               FormatDuration(replica.lag));
  if (cause.empty()) return fmt::format("replica      {}; {}\n", NameOf(replica.state), stored);
  return fmt::format("replica      {}; {}: {}\n",
                     replica.state == ReplicaStatus::State::kRefused ? "REFUSED" : "FAILING",
                     stored, Printable(cause));
}

std::string ReplicaJson(const std::optional<ReplicaStatus>& replica) {
  if (!replica) return "null";
  return fmt::format(R"({{"state":"{}","snapshot":{},"lag_seconds":{},"error":{}}})",
                     NameOf(replica->state), ToNumber(replica->snapshot), Seconds(replica->lag),
                     JsonOrNull(replica->error));
}

std::string ReplicaMetrics(const std::optional<ReplicaStatus>& replica) {
  if (!replica) return "";
  return Metric("replica_lag_seconds", "Saved play that the replica lacks.",
                Seconds(replica->lag)) +
         Metric("replica_snapshot_number", "The newest snapshot in the replica.",
                ToNumber(replica->snapshot)) +
         Metric("replica_failing", "1 if replication is failing or has been refused.",
                replica->error.empty() ? 0 : 1);
}

std::string ExchangeText(const ExchangeStatus& exchange) {
  const std::string cause = Printable(exchange.error.substr(0, exchange.error.find('\n')));
  std::string text = fmt::format(
      "exchange     {}{}; as {}, with {}\ntransfers    {} in transit; since start {} left, {} "
      "returned, {} arrived, {} refused\n",
      cause.empty() ? "ok" : "FAILING: ", cause, exchange.name,
      exchange.worlds.empty() ? "no other world" : Join(exchange.worlds, ", "), exchange.in_transit,
      exchange.left, exchange.returned, exchange.arrived, exchange.refused);
  for (const auto& [title, peer, age, trouble] : exchange.oldest) {
    text +=
        fmt::format("               {} {} {}, for {}{}\n", title, trouble.empty() ? "to" : "from",
                    peer, FormatDuration(age), trouble.empty() ? "" : "; STUCK: " + trouble);
  }
  return text;
}

std::string ExchangeJson(const std::optional<ExchangeStatus>& exchange) {
  if (!exchange) return "null";
  std::vector<std::string> oldest;
  for (const auto& [title, peer, age, trouble] : exchange->oldest) {
    oldest.push_back(fmt::format(R"({{"title":{},"world":{},"age_seconds":{},"trouble":{}}})",
                                 JsonOrNull(title), JsonOrNull(peer), Seconds(age),
                                 JsonOrNull(trouble)));
  }
  return fmt::format(
      R"({{"name":{},"worlds":{},"error":{},"in_transit":{},"oldest":[{}],"left":{},"returned":{},"arrived":{},"refused":{}}})",
      JsonOrNull(exchange->name), JsonList(exchange->worlds), JsonOrNull(exchange->error),
      exchange->in_transit, Join(oldest, ","), exchange->left, exchange->returned,
      exchange->arrived, exchange->refused);
}

std::string ExchangeMetrics(const std::optional<ExchangeStatus>& exchange) {
  if (!exchange) return "";
  return Metric("exchange_failing", "1 if the exchange cannot be used.",
                exchange->error.empty() ? 0 : 1) +
         Metric("in_transit", "Parcels that have no receipt, or cannot be unpacked.",
                exchange->in_transit) +
         Metric("in_transit_oldest_seconds", "How long the oldest of those has been so.",
                exchange->oldest.empty() ? 0 : Seconds(exchange->oldest.front().age)) +
         Metric("parcels_left_total", "Parcels that another world has taken.", exchange->left) +
         Metric("parcels_returned_total", "Parcels that another world has refused.",
                exchange->returned) +
         Metric("parcels_arrived_total", "Parcels that this world has taken.", exchange->arrived) +
         Metric("parcels_refused_total", "Parcels that this world has refused.", exchange->refused);
}

std::string TotalsText(const std::vector<ConservedTotal>& totals) {
  std::string text;
  for (const ConservedTotal& total : totals) {
    text += fmt::format("conserved    {} {}\n", total.total, total.name);
    for (const auto& [action, flow] : total.by_action)
      text += fmt::format("               {}: minted {}, burned {}\n", Printable(action),
                          flow.minted, flow.burned);
  }
  return text;
}

std::string JsonKey(const std::string& name) { return JsonOrNull(name) + ":"; }

std::string TotalsJson(const std::vector<ConservedTotal>& totals) {
  std::vector<std::string> members;
  for (const ConservedTotal& total : totals) {
    std::vector<std::string> actions;
    actions.reserve(total.by_action.size());
    for (const auto& [action, flow] : total.by_action)
      actions.push_back(JsonKey(action) +
                        fmt::format(R"({{"minted":{},"burned":{}}})", flow.minted, flow.burned));
    members.push_back(JsonKey(total.name) + fmt::format(R"({{"total":{},"by_action":{{{}}}}})",
                                                        total.total, Join(actions, ",")));
  }
  return "{" + Join(members, ",") + "}";
}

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

std::string ReadingsJson(const std::vector<MetricReading>& readings) {
  std::vector<std::string> members;
  members.reserve(readings.size());
  for (const auto& [name, help, value] : readings)
    members.push_back(JsonKey(name) + (std::isfinite(value) ? ReadingText(value) : "null"));
  return "{" + Join(members, ",") + "}";
}

std::string ReadingsMetrics(const std::vector<MetricReading>& readings) {
  std::string text;
  for (const auto& [name, help, value] : readings)
    text += Concat(MetricHead(name, Escaped(help, "\\"), ""), name, " ", ReadingText(value), "\n");
  return text;
}

std::string TotalsMetrics(const std::vector<ConservedTotal>& totals) {
  if (totals.empty()) return "";
  std::string amounts = MetricHead("conserved", "The total of each conserved quantity.");
  std::string minted = MetricHead("minted_total", "What each action has minted.");
  std::string burned = MetricHead("burned_total", "What each action has burned.");
  for (const ConservedTotal& total : totals) {
    const std::string quantity = Label("quantity", total.name);
    amounts += fmt::format("shardkeep_conserved{{{}}} {}\n", quantity, total.total);
    for (const auto& [action, flow] : total.by_action) {
      const std::string labels = quantity + "," + Label("action", action);
      minted += fmt::format("shardkeep_minted_total{{{}}} {}\n", labels, flow.minted);
      burned += fmt::format("shardkeep_burned_total{{{}}} {}\n", labels, flow.burned);
    }
  }
  return amounts + minted + burned;
}

}  // namespace

double TickHistogram::UpperBound(std::size_t bucket) {
  return 1e-5 * std::exp2(static_cast<double>(bucket) / 4);
}

void TickHistogram::Add(std::chrono::nanoseconds duration) {
  const double seconds = Seconds(duration);
  const auto bucket =
      static_cast<std::size_t>(std::ceil(4 * std::log2(std::max(seconds / UpperBound(0), 1.0))));
  if (bucket < kBuckets) ++counts.at(bucket);
  ++ticks;
  total_seconds += seconds;
  longest_seconds = std::max(longest_seconds, seconds);
}

double TickHistogram::Percentile(double fraction) const {
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    seen += counts.at(bucket);
    if (static_cast<double>(seen) >= fraction * static_cast<double>(ticks))
      return std::min(UpperBound(bucket), longest_seconds);
  }
  return longest_seconds;
}

std::string StatusText(const ServerStatus& status) {
  const SnapshotStatus& saves = status.snapshots;
  const TickHistogram& ticks = status.ticks;
  const std::string trouble = status.SaveTrouble();
  std::string text = fmt::format("snapshot     {}; the last good save is {} old\nsaving       {}\n",
                                 ToNumber(saves.durable), FormatDuration(status.SaveAge()),
                                 trouble.empty() ? "ok" : "FAILING: " + Printable(trouble));
  if (!saves.maintenance_error.empty())
    text += fmt::format("compaction   FAILING: {}\n", Printable(saves.maintenance_error));
  for (const std::string& damage : saves.damage)
    text += fmt::format("DAMAGED      {}\n", Printable(damage));
  if (!status.backup_error.empty())
    text += fmt::format("backup       FAILING: {}\n", Printable(status.backup_error));
  if (status.replica) text += ReplicaLine(*status.replica);
  if (status.exchange) text += ExchangeText(*status.exchange);
  if (status.maintenance) text += "maintenance  on: no timers, systems or players\n";
  text += fmt::format("items        {}\nmobiles      {}\nsections     {}\n",
                      CountOf(status, EntityKind::kItem), CountOf(status, EntityKind::kMobile),
                      CountOf(status, EntityKind::kSection));
  if (status.players)
    text += fmt::format("players      {}, on {} connections\n", status.players->logged_in,
                        status.players->connections);
  text += fmt::format(
      "since start  {} snapshots ({} objects, {}), {} failed; {} compactions; {} audits, {} missed "
      "changes\n",
      saves.snapshots, saves.objects_written, FormatBytes(saves.bytes_written), saves.failures,
      saves.compactions, saves.audits, saves.missed_changes);
  text += fmt::format("undone       {} actions; {} timers are held\n", status.undone,
                      status.held_timers);
  text += TotalsText(status.totals);
  for (const MetricReading& reading : status.game)
    text += fmt::format("game         {} {}\n", reading.name, ReadingText(reading.value));
  return text + fmt::format("tick         median {:.3f} ms, 99% {:.3f} ms, longest {:.3f} ms\n",
                            ticks.Percentile(0.5) * 1000, ticks.Percentile(0.99) * 1000,
                            ticks.longest_seconds * 1000);
}

std::string StatusJson(const ServerStatus& status) {
  const SnapshotStatus& saves = status.snapshots;
  const TickHistogram& ticks = status.ticks;
  return fmt::format(
             R"({{"snapshot":{},"snapshot_age_seconds":{},"save_error":{},"compaction_error":{},"items":{},"mobiles":{},"sections":{},)",
             ToNumber(saves.durable), Seconds(status.SaveAge()), JsonOrNull(status.SaveTrouble()),
             JsonOrNull(saves.maintenance_error), CountOf(status, EntityKind::kItem),
             CountOf(status, EntityKind::kMobile), CountOf(status, EntityKind::kSection)) +
         fmt::format(
             R"("players":{},"connections":{},"dirty":{},"snapshots":{},"failures":{},"objects_written":{},"bytes_written":{},)",
             status.players ? Concat(status.players->logged_in) : "null",
             status.players ? Concat(status.players->connections) : "null", saves.dirty_objects,
             saves.snapshots, saves.failures, saves.objects_written, saves.bytes_written) +
         fmt::format(R"("damage":{},"backup_error":{},"exchange":{},)", JsonList(saves.damage),
                     JsonOrNull(status.backup_error), ExchangeJson(status.exchange)) +
         fmt::format(R"("undone":{},"held_timers":{},"maintenance":{},"conserved":{},"game":{},)",
                     status.undone, status.held_timers, status.maintenance,
                     TotalsJson(status.totals), ReadingsJson(status.game)) +
         fmt::format(
             R"("replica":{},"compactions":{},"audits":{},"missed_changes":{},"ticks":{},"tick_ms":{{"p50":{:.3f},"p99":{:.3f},"p999":{:.3f},"max":{:.3f}}}}})"
             "\n",
             ReplicaJson(status.replica), saves.compactions, saves.audits, saves.missed_changes,
             ticks.ticks, ticks.Percentile(0.5) * 1000, ticks.Percentile(0.99) * 1000,
             ticks.Percentile(0.999) * 1000, ticks.longest_seconds * 1000);
}

std::string PrometheusText(const ServerStatus& status) {
  std::string text =
      "# HELP shardkeep_tick_seconds From when a tick was due until it was done.\n# TYPE "
      "shardkeep_tick_seconds histogram\n";
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < TickHistogram::kBuckets; ++bucket) {
    seen += status.ticks.counts.at(bucket);
    if (bucket % 4 == 0)
      text += fmt::format("shardkeep_tick_seconds_bucket{{le=\"{:.6g}\"}} {}\n",
                          TickHistogram::UpperBound(bucket), seen);
  }
  text += fmt::format(
      "shardkeep_tick_seconds_bucket{{le=\"+Inf\"}} {0}\nshardkeep_tick_seconds_sum "
      "{1}\nshardkeep_tick_seconds_count {0}\n",
      status.ticks.ticks, status.ticks.total_seconds);
  const SnapshotStatus& saves = status.snapshots;
  return text + Metric("cut_seconds_total", "Game thread time in cuts.", Seconds(saves.cut_time)) +
         Metric("barrier_seconds_total", "Game thread time in the write barrier, sampled.",
                Seconds(saves.barrier_time)) +
         Metric("barrier_copies_total", "Objects that the game thread serialized.",
                saves.barrier_copies) +
         Metric("dirty_objects", "Objects changed since the last cut.", saves.dirty_objects) +
         Metric("snapshot_number", "The last durable snapshot.", ToNumber(saves.durable)) +
         Metric("snapshot_age_seconds", "Since the last durable snapshot was cut.",
                Seconds(status.SaveAge())) +
         Metric("snapshots_total", "Snapshots made durable.", saves.snapshots) +
         Metric("snapshot_failures_total", "Snapshots that failed.", saves.failures) +
         Metric("written_objects_total", "Records written by snapshots.", saves.objects_written) +
         Metric("written_bytes_total", "Bytes written by snapshots.", saves.bytes_written) +
         Metric("compactions_total", "Bases made by compaction.", saves.compactions) +
         Metric("compaction_failing", "1 if the latest compaction or pruning failed.",
                saves.maintenance_error.empty() ? 0 : 1) +
         Metric("damaged_files", "Files that are known to be missing or damaged.",
                saves.damage.size()) +
         Metric("scrubbed_bytes_total", "Bytes read back in the background.",
                saves.bytes_scrubbed) +
         Metric("backup_failing", "1 if a schedule's latest backup failed.",
                status.backup_error.empty() ? 0 : 1) +
         Metric("missed_changes_total", "Changes that audits found to have gone round Edit().",
                saves.missed_changes) +
         Metric("items", "Items in the world.", CountOf(status, EntityKind::kItem)) +
         Metric("mobiles", "Mobiles in the world.", CountOf(status, EntityKind::kMobile)) +
         (status.players ? Metric("players", "Players logged in.", status.players->logged_in)
                         : "") +
         Metric("undone_total", "Actions that threw, and were undone.", status.undone) +
         Metric("held_timers", "Timers that wait for admin timers --retry or --drop.",
                status.held_timers) +
         TotalsMetrics(status.totals) + ReplicaMetrics(status.replica) +
         ExchangeMetrics(status.exchange) + ReadingsMetrics(status.game);
}

}  // namespace shardkeep::detail
