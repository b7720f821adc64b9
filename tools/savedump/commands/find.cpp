#include "commands/find.h"

#include <mutex>

#include "base/concat.h"
#include "base/words.h"
#include "commands/overview.h"
#include "record/value_text.h"
#include "saves/groups.h"
#include "world/filter_terms.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::ObjectFilter;
using Source = ObjectFilter::Source;

struct Row {
  Serial serial;
  Scalar sort_key{};
  std::vector<Cell> cells{};

  [[nodiscard]] std::size_t Bytes() const {
    std::size_t bytes = sort_key.text.size();
    for (const Cell& cell : cells) bytes += sizeof cell + cell.text.size() + cell.json.size();
    return bytes;
  }
};

// One thread's share of the answer.
struct Partial {
  Groups groups;
  std::vector<Row> rows;
  std::size_t bytes_of_rows = 0;
  std::optional<Row> last_that_counts;  // With a limit: no row that comes after it can be listed.
  ObjectFilter::Seen seen;
  bool has_summed = false;
  std::string_view sort_not_summed;  // Of a value that cannot be.
};

detail::ObjectFilters FiltersOf(const Save& save, const Options& options) {
  detail::ObjectFilters filters{options.type, options.name, options.where, options.area,
                                options.map};
  if (!options.owner.empty()) filters.owner = save.Require(options.owner).id.serial;
  filters.show_secrets = options.show_secrets;
  return filters;
}

class Query {
 public:
  enum class Wanted : std::uint8_t { kTable, kSerials, kOwners };

  Query(const Save& save, const Options& options, Wanted wanted)
      : save_(save),
        options_(options),
        filter_(save.Layouts(), detail::kFilterTermsOfWorld, FiltersOf(save, options)) {
    if (!options.sum.empty()) sum_ = filter_.Need(options.sum);
    if (!options.group_by.empty()) group_ = filter_.Need(options.group_by);
    lists_ = !options.count && !sum_ && !group_;
    if (!options.sort.empty()) sort_ = filter_.Need(options.sort);
    if (wanted == Wanted::kOwners) filter_.Need("object.owner");
    if (lists_ && wanted == Wanted::kTable) {
      if (options.limit) limit_ = options.EndOfPage();
      std::vector<std::string> columns = {"object.serial", "object.type"};
      if (options.json && std::ranges::count(options.fields, "generation") == 0)
        columns.emplace_back("object.generation");
      const std::vector<std::string_view> usual = {
          saved::kName.name, saved::kAmount.name, saved::kParent.name, "object.owner",
          saved::kMap.name,  saved::kLocationX,   saved::kLocationY};
      for (const std::string& field : options.fields) {
        if (!detail::Trim(field).empty()) columns.emplace_back(detail::Trim(field));
      }
      if (options.fields.empty()) columns.insert(columns.end(), usual.begin(), usual.end());
      for (const std::string& column : columns) {
        table_.columns.push_back(detail::WithoutObjectPrefix(column));
        listed_.push_back(filter_.Need(column, !options.fields.empty()));
      }
      const bool is_shown =
          std::ranges::count(table_.columns, detail::WithoutObjectPrefix(options.sort)) > 0;
      if (sort_ && !is_shown && options.fields.empty()) {
        table_.columns.push_back(detail::WithoutObjectPrefix(options.sort));
        listed_.push_back(*sort_);
      }
    }
  }

  Table Run() {
    Partial all = Gather();
    if (!lists_) return Totals(all);
    SortAndTrim(all.rows);
    for (Row& row : all.rows) table_.rows.push_back(std::move(row.cells));
    return std::move(table_);
  }

  Partial Gather() {
    Partial all;
    const detail::Scanner scanner = ScannerOf(save_, filter_.NeedsOwners() ? 2 : 1);
    whereabouts_.emplace(filter_, scanner, std::bind_front(&Query::IsAlive, this));
    for (Partial& part : scanner.Scan<Partial>(
             filter_.Paths(),
             [&](const Object& object, Partial& partial) { Visit(object, partial); }, false,
             [&](std::uint32_t layout) { return filter_.Skips(layout); })) {
      all.groups.Absorb(part.groups);
      std::move(part.rows.begin(), part.rows.end(), std::back_inserter(all.rows));
      all.seen.Absorb(part.seen);
      all.has_summed = all.has_summed || part.has_summed;
      if (!part.sort_not_summed.empty()) all.sort_not_summed = part.sort_not_summed;
    }
    filter_.RefuseMistyped(all.seen);
    if (!all.has_summed && !all.sort_not_summed.empty()) {
      throw UsageError(Concat(detail::Printable(options_.sum), " is ", all.sort_not_summed,
                              ", so it has no sum"));
    }
    return all;
  }

  // After Gather, if it was asked for owners.
  [[nodiscard]] Serial OwnerOf(Serial serial) const { return whereabouts_->OwnerOf(serial).serial; }

 private:
  // On any thread. A query pays for this only if it meets a link.
  [[nodiscard]] bool IsAlive(ObjectId id) const {
    std::call_once(has_read_ids_, [&] { save_.opened.ListGenerations(); });
    return save_.opened.source->IsAlive(id);
  }

  [[nodiscard]] Scalar Read(const Object& object, Source source) const {
    return filter_.Read(object, source, *whereabouts_);
  }

  [[nodiscard]] Cell Show(const Object& object, Source source) const {
    if (source.kind == Source::Kind::kSerial) return Cell::Of(object.record.id);
    const Scalar value = Read(object, source);
    if (value.kind != Scalar::Kind::kSerial) return CellOfScalar(value);
    if (source.kind == Source::Kind::kOwner)
      return Cell::Of(whereabouts_->OwnerOf(object.record.id.serial));
    return Cell::Of(object.Link(source.path));
  }

  static long double Summand(const Scalar& value, Partial& partial) {
    if (value.kind == Scalar::Kind::kNumber || value.kind == Scalar::Kind::kDuration) {
      partial.has_summed = true;
      return value.number;
    }
    if (value.kind > Scalar::Kind::kNull) partial.sort_not_summed = value.Sort();
    return 0;
  }

  void Visit(const Object& object, Partial& partial) const {
    if (!filter_.Matches(object, *whereabouts_, partial.seen)) return;
    if (!lists_) {
      partial.groups.Add(group_ ? Read(object, *group_) : Scalar(),
                         sum_ ? Summand(Read(object, *sum_), partial) : 0);
      return;
    }
    // A thread's parts come in order of serial, so its first rows are its lowest.
    if (!sort_ && partial.rows.size() == limit_) return;
    Row row{object.record.id.serial, sort_ ? Read(object, *sort_) : Scalar()};
    if (partial.last_that_counts && !ComesBefore(row, *partial.last_that_counts)) return;
    for (const Source source : listed_) row.cells.push_back(Show(object, source));
    save_.context.CheckBytes(partial.bytes_of_rows += row.Bytes());
    partial.rows.push_back(std::move(row));
    if (!listed_.empty()) save_.context.CheckRows(std::min(partial.rows.size(), MostRows()));
    if (!limit_ || partial.rows.size() / 2 <= *limit_) return;
    SortAndTrim(partial.rows);
    partial.bytes_of_rows = 0;
    for (const Row& kept : partial.rows) partial.bytes_of_rows += kept.Bytes();
    if (!partial.rows.empty()) partial.last_that_counts = partial.rows.back();
  }

  // An object that lacks the field comes last, in either direction.
  [[nodiscard]] bool ComesBefore(const Row& a, const Row& b) const {
    const auto is_lacking = [](const Row& row) { return row.sort_key.kind <= Scalar::Kind::kNull; };
    if (is_lacking(a) != is_lacking(b)) return is_lacking(b);
    if (a.sort_key < b.sort_key) return !options_.descending;
    if (b.sort_key < a.sort_key) return options_.descending;
    return a.serial < b.serial;
  }

  void SortAndTrim(std::vector<Row>& rows) const {
    std::ranges::sort(rows, [&](const Row& a, const Row& b) { return ComesBefore(a, b); });
    rows.resize(std::min(rows.size(), MostRows()));
  }

  [[nodiscard]] std::size_t MostRows() const { return limit_.value_or(SIZE_MAX); }

  Table Totals(Partial& all) {
    auto groups = all.groups.Largest(sum_ ? Groups::Order::kBySum : Groups::Order::kByCount,
                                     options_.EndOfPage());
    save_.context.CheckRows(groups.size());
    if (!group_ && groups.empty() && options_.limit != 0U) groups.emplace_back();
    const bool by_object = std::any_of(groups.begin(), groups.end(), [](const auto& group) {
      return group.first.kind == Scalar::Kind::kSerial;
    });
    if (group_) table_.columns.push_back(detail::WithoutObjectPrefix(options_.group_by));
    if (by_object) table_.columns.insert(table_.columns.end(), {"type", "name", "place"});
    table_.columns.emplace_back("count");
    if (sum_) table_.columns.emplace_back("sum");
    for (const auto& [key, total] : groups) {
      std::vector<Cell>& row = table_.rows.emplace_back();
      if (group_) row.push_back(CellOfScalar(key));
      if (by_object) {
        const auto record = key.kind == Scalar::Kind::kSerial
                                ? save_.Identify({Serial{static_cast<std::uint32_t>(key.number)}})
                                : std::nullopt;
        const Identity object = record.value_or(Identity());
        if (record) row.back() = Cell::Of(record->id);
        row.insert(row.end(), {record ? Cell::Text(object.type) : Cell::Null(),
                               Cell::Text(object.name), Cell::Text(object.Place())});
      }
      row.push_back(Cell::Count(total.count));
      if (sum_) row.push_back(Cell::Number(total.sum));
    }
    return std::move(table_);
  }

  const Save& save_;
  const Options& options_;
  ObjectFilter filter_;
  std::optional<detail::StoredWhereabouts> whereabouts_;
  std::vector<Source> listed_;
  std::optional<Source> sum_;
  std::optional<Source> group_;
  std::optional<Source> sort_;
  std::optional<std::uint64_t> limit_;
  bool lists_ = false;
  mutable std::once_flag has_read_ids_;
  Table table_;
};

// After each column of links, but for the objects' own, it puts one with their targets' names.
void AddNamesOfLinks(const Save& save, Table& table) {
  const auto link_in = [](const Cell& cell) {
    return cell.json.starts_with('"') || cell.is_number ? std::nullopt : ParseObjectId(cell.text);
  };
  std::map<ObjectId, Cell> names;
  for (std::size_t column = table.columns.size(); column-- > 1;) {
    if (std::ranges::none_of(table.rows,
                             [&](const auto& row) { return link_in(row[column]).has_value(); }))
      continue;
    const auto next = static_cast<std::ptrdiff_t>(column) + 1;
    table.columns.insert(table.columns.begin() + next, table.columns[column] + "_name");
    for (std::vector<Cell>& row : table.rows) {
      const ObjectId link = link_in(row[column]).value_or(ObjectId());
      const auto [name, is_new] = names.try_emplace(link, Cell::Null());
      if (const auto target = is_new && link != ObjectId() ? save.Identify(link) : std::nullopt)
        name->second = Cell::Text(target->name.value_or(target->type));
      row.insert(row.begin() + next, name->second);
    }
  }
}

// RunUO's client names an item by its class, so a katana seldom has a name of its own.
void NoteTypesNamed(const Save& save, const std::string& name) {
  constexpr std::size_t kMostNamed = 5;
  std::string wanted = detail::Lowercase(name);
  std::erase(wanted, ' ');
  std::vector<std::string> options;
  for (const auto& [type, stats] : StatsByType(save)) {
    const std::string own_name = type.substr(type.rfind('.') + 1);
    if (options.size() < kMostNamed &&
        detail::Lowercase(own_name).find(wanted) != std::string::npos)
      options.push_back(Concat("--type ", detail::ShellWord(detail::Printable(own_name)), " (",
                               stats.count, ")"));
  }
  if (!options.empty())
    save.context.Note("note: most of RunUO's items have no name of their own; try " +
                      detail::Join(options, ", "));
}

}  // namespace

Table RunQuery(const Save& save, const Options& options) {
  return Query(save, options, Query::Wanted::kTable).Run();
}

detail::SerialSet SerialsThatMatch(const Save& save, const Options& options) {
  detail::SerialSet serials;
  for (const Row& row : Query(save, options, Query::Wanted::kSerials).Gather().rows)
    serials.Insert(row.serial);
  return serials;
}

std::vector<std::pair<Serial, Serial>> MatchesWithOwners(const Save& save, const Options& options) {
  Query query(save, options, Query::Wanted::kOwners);
  std::vector<std::pair<Serial, Serial>> matches;
  for (const Row& row : query.Gather().rows)
    matches.emplace_back(row.serial, query.OwnerOf(row.serial));
  return matches;
}

int Find(const Options& options, Context& context) {
  const Save save(options, context);
  Table table = RunQuery(save, options);
  table.Keep(options.offset, options.EndOfPage());
  if (options.as_text) {
    AddNamesOfLinks(save, table);
    table.MakeText();
  }
  context.Print(table.Render(options.json));
  if (!options.name.empty() && options.type.empty() &&
      (save.runuo || detail::HasRunuoObjects(save.Layouts())))
    NoteTypesNamed(save, options.name);
  return 0;
}

}  // namespace shardkeep::savedump
