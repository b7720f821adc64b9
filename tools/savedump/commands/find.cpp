#include "commands/find.h"

#include <mutex>
#include <set>

#include "base/concat.h"
#include "base/words.h"
#include "commands/overview.h"
#include "record/value_text.h"
#include "saves/graph.h"
#include "saves/groups.h"
#include "saves/type_filter.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

// "object.owner" is what every object has, whatever fields a game may have of that name.
std::string HeadingOf(const std::string& name) {
  constexpr std::string_view kOfEveryObject = "object.";
  return name.starts_with(kOfEveryObject) ? name.substr(kOfEveryObject.size()) : name;
}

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
  std::set<std::string, std::less<>> runuo_types;
  bool type_seen = false;
};

class Query {
 public:
  enum class Wanted : bool { kTable, kSerials };

  Query(const Save& save, const Options& options, Wanted wanted)
      : save_(save), options_(options), type_(save.Layouts(), options.type) {
    for (const std::string& text : options.where) where_.emplace_back(text);
    if (!options.name.empty()) where_.emplace_back("name~" + options.name);
    for (const Comparison& comparison : where_) where_fields_.push_back(Need(comparison.Field()));
    if (!options.sum.empty()) sum_ = Need(options.sum);
    if (!options.group_by.empty()) group_ = Need(options.group_by);
    lists_ = !options.count && !sum_ && !group_;
    if (!options.sort.empty()) sort_ = Need(options.sort);
    if (lists_ && wanted != Wanted::kSerials) {
      if (options.limit) limit_ = options.EndOfPage();
      std::vector<std::string> columns = {"object.serial", "object.type"};
      if (options.json && std::ranges::count(options.fields, "generation") == 0)
        columns.emplace_back("object.generation");
      const std::vector<std::string_view> usual = {
          saved::kName.name, saved::kAmount.name, saved::kParent.name, "object.owner",
          saved::kMap.name,  saved::kLocationX,   saved::kLocationY};
      columns.insert(columns.end(), options.fields.begin(), options.fields.end());
      if (options.fields.empty()) columns.insert(columns.end(), usual.begin(), usual.end());
      for (const std::string& column : columns) {
        table_.columns.push_back(HeadingOf(column));
        listed_.push_back(Need(column, !options.fields.empty()));
      }
      const bool is_shown = std::ranges::count(table_.columns, HeadingOf(options.sort)) > 0;
      if (sort_ && !is_shown && options.fields.empty()) {
        table_.columns.push_back(HeadingOf(options.sort));
        listed_.push_back(*sort_);
      }
    }
    if (HasRunuoObjects(save.Layouts()))
      runuo_type_ = Need(std::string(saved::kRunuoType.name), false);
    if (!options.owner.empty()) owner_ = save.Require(options.owner).id.serial;
    if (needs_owners_ || owner_ || !options.area.empty() || options.map) FindOwners();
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
    const auto skips = [&](std::uint32_t layout) {
      return !type_.TakesLayout(layout) && !runuo_type_;
    };
    for (Partial& part : Scan<Partial>(
             save_, {paths_.begin(), paths_.end()},
             [&](const Object& object, Partial& partial) { Visit(object, partial); }, false,
             skips)) {
      all.groups.Absorb(part.groups);
      std::move(part.rows.begin(), part.rows.end(), std::back_inserter(all.rows));
      all.runuo_types.merge(part.runuo_types);
      all.type_seen = all.type_seen || part.type_seen;
    }
    if (!all.type_seen) type_.RequireKnown(all.runuo_types);
    return all;
  }

 private:
  // A field, or one of the things that every object has.
  struct Source {
    enum class Kind : std::uint8_t {
      kSerial,
      kType,
      kKind,
      kOwner,
      kBytes,
      kGeneration,
      kField
    } kind;
    std::size_t path = 0;
  };

  // A game's field comes before what every object has under the same name, if every type that is
  // asked for has that field. If only some have, the name is refused when one of those is met.
  Source Need(const std::string& name, bool must_exist = true) {
    constexpr std::array<std::string_view, 6> kBuiltIn = {"serial", "type",  "kind",
                                                          "owner",  "bytes", "generation"};
    const auto* const built_in = std::ranges::find(kBuiltIn, HeadingOf(name));
    if (built_in != kBuiltIn.end() && (name != *built_in || !IsFieldOfAllTypes(name))) {
      const auto kind = static_cast<Source::Kind>(built_in - kBuiltIn.begin());
      needs_owners_ = needs_owners_ || kind == Source::Kind::kOwner;
      return {kind};
    }
    // "fields.owner" is a game's own field of that name.
    const std::string path = name.starts_with("fields.") ? name.substr(7) : name;
    if (must_exist) FieldPaths::Check(save_.Layouts(), path);
    paths_.push_back(path);
    return {Source::Kind::kField, paths_.size() - 1};
  }

  bool IsFieldOfAllTypes(const std::string& name) {
    std::vector<std::uint32_t> with_it;
    bool lacks_it = false;
    for (std::uint32_t number = 0; number < save_.Layouts().size(); ++number) {
      if (!type_.TakesLayout(number)) continue;
      if (save_.Layouts()[number]->FindKey(name)) {
        with_it.push_back(number);
      } else {
        lacks_it = true;
      }
    }
    if (!lacks_it) return !with_it.empty();
    for (const std::uint32_t number : with_it) ambiguous_names_[number] = name;
    return false;
  }

  void RefuseAmbiguousName(const Object& object) const {
    const auto found = ambiguous_names_.find(object.layout_number);
    if (found == ambiguous_names_.end()) return;
    const std::string& name = found->second;
    throw UsageError(Concat(detail::Printable(object.layout->Name()), " has a field named ", name,
                            " of its own; write fields.", name, " for that, or object.", name,
                            " for what every object has"));
  }

  // On any thread. A query that has no use for owners pays for this only if it meets a link.
  [[nodiscard]] bool IsAlive(ObjectId id) const {
    if (has_tree_) return tree_.IsAlive(id);
    std::call_once(has_read_ids_, [&] { save_.opened.ListGenerations(); });
    return save_.opened.source->IsAlive(id);
  }

  void FindOwners() {
    has_tree_ = true;
    const auto area = options_.area.empty() ? detail::Area() : detail::Area::Parse(options_.area);
    by_place_ = !options_.area.empty() || options_.map;
    std::vector<std::string_view> fields = {saved::kParent.name, saved::kLocationX,
                                            saved::kLocationY, saved::kMap.name};
    fields.resize(by_place_ ? 4 : 1);
    Scan<char>(save_, fields, [&](const Object& object, char&) {
      tree_.Add(object.record.id, object.Link(0));
      if (!by_place_ || object.Field(1) == nullptr || object.Link(0).serial != Serial{}) return;
      const std::int64_t x = IntegerOf(object.Field(1));
      const std::int64_t y = IntegerOf(object.Field(2));
      const std::int64_t map = IntegerOf(object.Field(3));
      const bool on_map = options_.map ? map == *options_.map : saved::IsARealMap(map);
      in_area_[object.record.id.serial] = on_map && area.Contains(x, y);
    });
    tree_.FindOwners();
  }

  [[nodiscard]] const detail::Value* RunuoType(const Object& object) const {
    return runuo_type_ ? object.Field(runuo_type_->path) : nullptr;
  }

  [[nodiscard]] Scalar Read(const Object& object, Source source) const {
    const Serial serial = object.record.id.serial;
    switch (source.kind) {
      case Source::Kind::kSerial:
        return Scalar::Of(serial);
      case Source::Kind::kType:
        return Scalar::Of(TypeShown(*object.layout, RunuoType(object)));
      case Source::Kind::kKind:
        return Scalar::Of(ToString(KindOf(serial)));
      case Source::Kind::kOwner:
        return Scalar::Of(tree_.OwnerOf(serial));
      case Source::Kind::kBytes:
        return {Scalar::Kind::kNumber, static_cast<long double>(object.record.bytes.size())};
      case Source::Kind::kGeneration:
        return {Scalar::Kind::kNumber, static_cast<long double>(object.record.id.generation)};
      default:
        break;
    }
    const Scalar value = Scalar::Of(object.Field(source.path), options_.show_secrets);
    const bool is_dead = value.kind == Scalar::Kind::kSerial && !IsAlive(object.Link(source.path));
    return is_dead ? Scalar::Of(Serial{}) : value;
  }

  [[nodiscard]] Cell Show(const Object& object, Source source) const {
    if (source.kind == Source::Kind::kSerial) return Cell::Of(object.record.id);
    const Scalar value = Read(object, source);
    if (value.kind != Scalar::Kind::kSerial) return value.ToCell();
    if (source.kind == Source::Kind::kOwner) {
      const Serial owner = tree_.OwnerOf(object.record.id.serial);
      return Cell::Of(ObjectId{owner, tree_.nodes.Get(owner).generation});
    }
    return Cell::Of(object.Link(source.path));
  }

  bool Matches(const Object& object, Partial& partial) const {
    if (!type_.TakesLayout(object.layout_number)) {
      const std::string_view imported_as = detail::TextOf(RunuoType(object)).value_or("");
      if (!partial.type_seen && !partial.runuo_types.contains(imported_as))
        partial.runuo_types.emplace(imported_as);
      if (!type_.TakesClass(imported_as)) return false;
    }
    partial.type_seen = true;
    RefuseAmbiguousName(object);
    const Serial serial = object.record.id.serial;
    if (by_place_ && !in_area_.Get(tree_.OwnerOf(serial))) return false;
    if (owner_ && (tree_.OwnerOf(serial) != *owner_ || serial == *owner_)) return false;
    for (std::size_t i = 0; i < where_.size(); ++i) {
      if (!where_[i].Holds(Read(object, where_fields_[i]))) return false;
    }
    return true;
  }

  void Visit(const Object& object, Partial& partial) const {
    if (!Matches(object, partial)) return;
    if (!lists_) {
      partial.groups.Add(group_ ? Read(object, *group_) : Scalar(),
                         sum_ ? Read(object, *sum_).number : 0);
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
    if (group_) table_.columns.push_back(HeadingOf(options_.group_by));
    if (by_object) table_.columns.insert(table_.columns.end(), {"type", "name", "place"});
    table_.columns.emplace_back("count");
    if (sum_) table_.columns.emplace_back("sum");
    for (const auto& [key, total] : groups) {
      std::vector<Cell>& row = table_.rows.emplace_back();
      if (group_) row.push_back(key.ToCell());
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
  TypeFilter type_;
  std::vector<std::string> paths_;
  std::vector<Comparison> where_;
  std::vector<Source> where_fields_;
  std::vector<Source> listed_;
  std::optional<Source> sum_;
  std::optional<Source> group_;
  std::optional<Source> sort_;
  std::optional<std::uint64_t> limit_;
  std::optional<Source> runuo_type_;
  std::optional<Serial> owner_;
  bool lists_ = false;
  bool needs_owners_ = false;
  bool by_place_ = false;
  std::map<std::uint32_t, std::string> ambiguous_names_;  // By layout.
  bool has_tree_ = false;
  Containment tree_;
  mutable std::once_flag has_read_ids_;
  detail::SerialTable<bool> in_area_;
  Table table_;
};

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

int Find(const Options& options, Context& context) {
  const Save save(options, context);
  Table table = RunQuery(save, options);
  table.Keep(options.offset, options.EndOfPage());
  if (options.as_text) table.MakeText();
  context.Print(table.Render(options.json));
  if (!options.name.empty() && options.type.empty() &&
      (save.runuo || HasRunuoObjects(save.Layouts())))
    NoteTypesNamed(save, options.name);
  return 0;
}

}  // namespace shardkeep::savedump
