#include "base/wrapping.h"
#include "saves/saved_ledger.h"

namespace shardkeep::savedump {
namespace {

using namespace std::chrono_literals;
using detail::Concat;

struct Sums {
  void Add(const detail::QuantityFlow& flow) {
    minted = detail::WrappingPlus(minted, flow.minted);
    burned = detail::WrappingPlus(burned, flow.burned);
    moved = detail::WrappingPlus(moved, flow.moved);
    total = flow.total;
  }

  // What changes the total comes before what only moves it about.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> Weight() const {
    return {detail::WrappingPlus(minted, burned), moved};
  }
  void AppendTo(std::vector<Cell>& row) const {
    row.insert(row.end(), {Cell::Integer(minted), Cell::Integer(burned), Cell::Integer(moved)});
  }

  std::int64_t minted = 0;
  std::int64_t burned = 0;
  std::int64_t moved = 0;
  std::int64_t total = 0;  // After the latest.
};

// A character, or else a member of staff, or else nobody.
using Doer = std::pair<ObjectId, std::string>;

struct Quantity {
  std::optional<std::int64_t> total;  // At the end of the time, unless it is no longer conserved.
  std::optional<std::int64_t> total_before;  // Before the first entry that matches.
  std::map<WallTime, Sums> by_period;
  std::map<std::string, Sums> by_action;
  std::map<Doer, Sums> by_doer;
  std::map<ObjectId, EntryId> last_deeds;
};

std::int64_t TotalBefore(const detail::QuantityFlow& flow) {
  return detail::WrappingPlus(detail::WrappingMinus(flow.total, flow.minted), flow.burned);
}

// The shortest that gives a screenful of rows at most.
std::chrono::milliseconds PeriodFor(std::chrono::milliseconds span) {
  constexpr int kMostRows = 48;
  for (const std::chrono::milliseconds period :
       {1000ms, 10'000ms, 60'000ms, 600'000ms, 3'600'000ms}) {
    if (span < kMostRows * period) return period;
  }
  return 24h;
}

template <class Key>
std::vector<std::pair<Key, Sums>> Largest(const std::map<Key, Sums>& groups, std::uint64_t limit) {
  std::vector<std::pair<Key, Sums>> sorted(groups.begin(), groups.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& group) { return group.second.Weight(); });
  sorted.resize(std::min<std::size_t>(sorted.size(), limit));
  return sorted;
}

Table PeriodsTable(const Quantity& quantity) {
  Table table{{"time", "minted", "burned", "moved", "total"}};
  for (const auto& [start, sums] : quantity.by_period) {
    std::vector<Cell>& row = table.rows.emplace_back(std::vector{Cell::Of(start)});
    sums.AppendTo(row);
    row.push_back(Cell::Integer(sums.total));
  }
  return table;
}

Table ActionsTable(const Quantity& quantity, std::uint64_t limit) {
  Table table{{"action", "minted", "burned", "moved"}};
  for (const auto& [action, sums] : Largest(quantity.by_action, limit))
    sums.AppendTo(table.rows.emplace_back(std::vector{Cell::Text(action)}));
  return table;
}

Table DoersTable(SavedLedger& ledger, const Quantity& quantity, std::uint64_t limit) {
  Table table{{"actor", "type", "name", "staff", "minted", "burned", "moved"}};
  for (const auto& [doer, sums] : Largest(quantity.by_doer, limit)) {
    const auto& [actor, staff] = doer;
    const std::optional<Identity> object = ledger.Known(actor, quantity.last_deeds.at(actor));
    sums.AppendTo(table.rows.emplace_back(
        std::vector{Cell::Of(actor), object ? Cell::Text(object->type) : Cell::Null(),
                    object ? Cell::Text(object->name) : Cell::Null(),
                    staff.empty() ? Cell::Null() : Cell::Text(staff)}));
  }
  return table;
}

std::map<std::string, Quantity> SumUp(SavedLedger& ledger, std::chrono::milliseconds period) {
  std::map<std::string, Quantity> quantities;
  for (const auto& [name, total] : ledger.save.view.Info().totals) quantities[name].total = total;
  ledger.view.ThinLargeEntries(detail::LedgerView::DropCells);
  if (const auto later = ledger.query.AfterItsEnd()) {
    ledger.view.ForEachNewestFirst(*later, [&](const detail::LedgerEntry& entry) {
      for (const detail::QuantityFlow& flow : entry.flows)
        quantities[flow.quantity].total = TotalBefore(flow);
      return true;
    });
  }
  ledger.query.ForEach(ledger.view, [&](const detail::LedgerEntry& entry) {
    for (const detail::QuantityFlow& flow : entry.flows) {
      Quantity& quantity = quantities[flow.quantity];
      if (!quantity.total_before) quantity.total_before = TotalBefore(flow);
      quantity.last_deeds[entry.actor] = entry.id;
      quantity.by_period[entry.time - entry.time.time_since_epoch() % period].Add(flow);
      ledger.save.context.CheckRows(quantity.by_period.size());
      quantity.by_action[entry.action].Add(flow);
      quantity.by_doer[{entry.actor, entry.staff ? StaffText(*entry.staff) : ""}].Add(flow);
    }
  });
  return quantities;
}

}  // namespace

int Economy(const Options& options, Context& context) {
  constexpr std::uint64_t kUsualRows = 15;
  SavedLedger ledger(options, context);
  const std::chrono::milliseconds period =
      options.every.empty()
          ? PeriodFor(ledger.query.SpanIn(ledger.view))
          : detail::AsUsage("--every: ", [&] { return detail::ParseDuration(options.every); });
  const std::uint64_t limit = options.limit.value_or(options.json ? UINT64_MAX : kUsualRows);
  Table all{{"quantity", "total", "every_ms", "periods", "by_action", "by_actor", "total_before"}};
  const std::string when = options.ledger.until
                               ? " at " + detail::Printable(*options.ledger.until)
                               : Concat(" in snapshot ", ledger.save.view.Info().number);
  std::vector<std::string> sections;
  for (const auto& [name, quantity] : SumUp(ledger, period)) {
    const Cell total =
        quantity.total ? Cell::Integer(*quantity.total) : Cell::Null("no longer conserved");
    const Cell before =
        quantity.total_before ? Cell::Integer(*quantity.total_before) : Cell::Null();
    Table periods = PeriodsTable(quantity);
    Table actions = ActionsTable(quantity, limit);
    Table doers = DoersTable(ledger, quantity, limit);
    for (Table* table : {&periods, &actions, &doers}) {
      if (options.as_text) table->MakeText();
    }
    all.rows.push_back({Cell::Text(name), options.as_text ? total.AsText() : total,
                        Cell::Integer(period.count()), Cell::Json(periods.Json()),
                        Cell::Json(actions.Json()), Cell::Json(doers.Json()),
                        options.as_text ? before.AsText() : before});
    sections.push_back(Concat(detail::Printable(name), ": ", total.text, when, "\n"));
    if (periods.rows.empty()) {
      sections.back() += "No entry that matches has minted, burned or moved any.\n";
    } else {
      sections.push_back(Concat("Every ", detail::FormatDuration(period), ":\n", periods.Text()));
      sections.insert(sections.end(), {actions.Text(), doers.Text()});
    }
  }
  context.Print(options.json ? all.Json() + "\n" : detail::Join(sections, "\n"));
  if (all.rows.empty() && !options.json)
    context.Note("note: this save has no conserved quantity; a game declares one with Conserve");
  return ReportDamage(ledger.view, ledger.save.context);
}

}  // namespace shardkeep::savedump
