#include <map>

#include "base/concat.h"
#include "base/words.h"
#include "commands/find.h"
#include "history/character_names.h"
#include "record/value_json.h"
#include "record/value_text.h"
#include "saves/runuo_changes.h"
#include "saves/saved_ledger.h"
#include "saves/scan.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::Record;

struct Side {
  std::string path;
  std::string selector;
};

bool Exists(const std::string& path) {
  return FileSystem::Real().Probe(path) != FileSystem::Entry::kAbsent;
}

Side ParseSide(const std::string& text) {
  const std::size_t at = text.rfind('@');
  return at == std::string::npos || Exists(text) ? Side{text, ""}
                                                 : Side{text.substr(0, at), text.substr(at + 1)};
}

// "A B", where each is PATH or PATH@SNAPSHOT; "PATH SNAPSHOT [SNAPSHOT]"; or "PATH --since
// SNAPSHOT".
std::pair<Side, Side> ParseSides(const Options& options) {
  const std::vector<std::string>& rest = options.others;
  if (rest.empty() == options.since.empty())
    throw UsageError("say what to compare with: either another save, or --since SNAPSHOT");
  if (rest.empty()) return {{options.path, options.since}, {options.path, options.at}};
  if (rest.size() == 2) return {{options.path, rest[0]}, {options.path, rest[1]}};
  const Side other = ParseSide(rest[0]);
  if (!Exists(other.path) && other.path.find('/') == std::string::npos)
    return {{options.path, rest[0]}, {options.path, options.at}};
  return {ParseSide(options.path),
          {other.path, other.selector.empty() ? options.at : other.selector}};
}

struct FieldState {
  std::string exact;  // With secrets and generations, for comparing.
  Cell shown = Cell::Null("(none)");
};

std::map<std::string, FieldState> FieldsOf(const Save& save, const Record& record,
                                           bool show_secrets, bool names_links) {
  const DescribeLink describe = [&](ObjectId id) {
    const std::optional<Identity> target = save.Identify(id);
    return target ? NameBeside(*target) : "";
  };
  const detail::Value object = detail::Codec(save.Layouts()).Decode(record.bytes);
  std::map<std::string, FieldState> fields = {
      {"(type)", {object.layout->Name(), Cell::Text(object.layout->Name())}}};
  for (std::size_t i = 0; i < object.items.size(); ++i) {
    const detail::Value& value = object.items[i];
    if (detail::IsOmitted(value) || object.layout->cells[i].Is(saved::kProps)) continue;
    FieldState& field = fields[object.layout->cells[i].key];
    field.shown = CellOfValue(value, show_secrets, names_links ? describe : nullptr);
    std::string generations;
    detail::AppendJson(field.exact, value, {true, [&](ObjectId id) {
                                              generations += Concat(":", id.generation);
                                              return true;
                                            }});
    field.exact += generations;
  }
  return fields;
}

void AddPropsThatDiffer(const Save& before, const Record& old, const Save& after, const Record& now,
                        Table& fields) {
  const detail::Layout::Cell* cell = nullptr;
  const auto props_of = [&](const Save& save, const Record& record) -> detail::CellValue {
    const detail::Codec codec(save.Layouts());
    const detail::Layout& layout = codec.LayoutOf(record.bytes);
    const std::optional<std::size_t> props = layout.Find(saved::kProps);
    if (!props) return {};
    cell = &layout.At(*props);
    return codec.Split(record.bytes).cells[*props];
  };
  const detail::CellChange change{0, props_of(before, old), props_of(after, now)};
  if (change.before != change.after) AddChangedProps(*cell, change, fields);
}

// The objects that pass find's filters on one side. An owner counts among its own things.
class Selection {
 public:
  Selection(const Save& save, const Options& options)
      : takes_all_(options.type.empty() && options.area.empty() && options.owner.empty() &&
                   !options.map) {
    if (takes_all_) return;
    try {
      serials_ = SerialsThatMatch(save, options);
      if (!options.owner.empty() && options.type.empty())
        serials_.Insert(detail::RequireObjectId(options.owner).serial);
    } catch (const DamageError&) {
      throw;
    } catch (const Error&) {
      refusal = std::current_exception();
    }
  }

  [[nodiscard]] bool Has(const Record& record) const {
    return takes_all_ || serials_.Contains(record.id.serial);
  }

  std::exception_ptr refusal;  // This side may lack the type or the owner that the other has.

 private:
  bool takes_all_;
  detail::SerialSet serials_;
};

class Differ {
 public:
  Differ(const Save& before, const Save& after, const Options& options)
      : before_(before),
        after_(after),
        options_(options),
        context_(after.context),
        were_(before, options),
        are_(after, options) {
    if (were_.refusal && are_.refusal) std::rethrow_exception(are_.refusal);
    if (before.runuo && after.runuo) runuo_changes_.emplace(before, after);
    layouts_agree_ = GoesOnFrom(after.Layouts(), before.Layouts()) ||
                     GoesOnFrom(before.Layouts(), after.Layouts());
  }

  bool Run() {
    if (options_.json) context_.Print("{\"objects\":[");
    detail::RecordCursor old_cursor(before_.view);
    detail::RecordCursor new_cursor(after_.view);
    const Record* old = old_cursor.Next();
    const Record* now = new_cursor.Next();
    for (std::uint64_t step = 0; old != nullptr || now != nullptr; ++step) {
      if (step % kStepsBetweenChecks == 0) context_.CheckTime();
      const bool takes_old = old != nullptr && (now == nullptr || old->id.serial <= now->id.serial);
      const bool takes_new = now != nullptr && (old == nullptr || now->id.serial <= old->id.serial);
      if (takes_old && takes_new && old->id == now->id) {
        if (were_.Has(*old) || are_.Has(*now)) Compare(*old, *now);
      } else {
        if (takes_old && were_.Has(*old)) Emit("removed", before_, *old, {}, removed_);
        if (takes_new && are_.Has(*now)) Emit("added", after_, *now, {}, added_);
      }
      if (takes_old) old = old_cursor.Next();
      if (takes_new) now = new_cursor.Next();
    }
    context_.Print(
        options_.json ? Concat("],\"added\":", added_, ",\"removed\":", removed_,
                               ",\"changed\":", changed_, "}\n")
                      : Concat(added_, " added, ", removed_, " removed, ", changed_, " changed\n"));
    return added_ + removed_ + changed_ > 0;
  }

 private:
  static constexpr std::uint64_t kStepsBetweenChecks = 1024;

  [[nodiscard]] bool IsNextOnPage() const {
    return options_.IsOnPage(added_ + removed_ + changed_);
  }

  [[nodiscard]] Table ChangedFields(const Record& old, const Record& now) const {
    const bool names_links = (options_.as_text || !options_.json) && IsNextOnPage();
    auto before = FieldsOf(before_, old, options_.show_secrets, names_links);
    auto after = FieldsOf(after_, now, options_.show_secrets, names_links);
    for (const auto& [key, state] : before) after.try_emplace(key);
    Table fields{{"field", "before", "after"}};
    for (const auto& [key, state] : after) {
      if (before[key].exact != state.exact)
        fields.rows.push_back({Cell::Text(key), before[key].shown, state.shown});
    }
    AddPropsThatDiffer(before_, old, after_, now, fields);
    return fields;
  }

  void Compare(const Record& old, const Record& now) {
    if (layouts_agree_ && detail::AsText(old.bytes) == detail::AsText(now.bytes)) return;
    Table fields = runuo_changes_ ? runuo_changes_->Between(old, now) : ChangedFields(old, now);
    if (options_.as_text) fields.MakeText();
    if (!fields.rows.empty()) Emit("changed", after_, now, fields, changed_);
  }

  void Emit(std::string_view change, const Save& save, const Record& record, const Table& fields,
            std::uint64_t& count) {
    const std::uint64_t earlier = added_ + removed_ + changed_;
    ++count;
    if (!options_.IsOnPage(earlier)) return;
    const Identity object = Identity::Of(save.Layouts(), record);
    if (options_.json) {
      return context_.Print((earlier > options_.offset ? ",\n" : "") +
                            detail::FactsJson({{"change", Cell::Text(change)},
                                               {"serial", Cell::Of(object.id.serial)},
                                               {"generation", Cell::Count(object.id.generation)},
                                               {"type", Cell::Text(object.type)},
                                               {"name", Cell::Text(object.name)},
                                               {"amount", AmountCell(object)},
                                               {"fields", Cell::Json(fields.Json())}}));
    }
    context_.Print(
        Concat(change, change == "added" ? "    " : "  ", object.TitleAndAmount(), "\n"));
    for (const std::vector<Cell>& row : fields.rows)
      context_.Print(
          Concat("           ", row[0].text, ": ", row[1].text, " -> ", row[2].text, "\n"));
  }

  const Save& before_;
  const Save& after_;
  const Options& options_;
  Context& context_;
  Selection were_;
  Selection are_;
  std::optional<RunuoChanges> runuo_changes_;
  bool layouts_agree_;  // Then equal bytes mean equal objects.
  std::uint64_t added_ = 0;
  std::uint64_t removed_ = 0;
  std::uint64_t changed_ = 0;
};

}  // namespace

int Diff(const Options& options, Context& context) {
  const auto [a, b] = ParseSides(options);
  const Save before(options.On(a.path, a.selector), context);
  const Save after(options.On(b.path, b.selector), context);
  Options filters = options;  // A name must mean one character on both sides.
  if (detail::IsName(options.owner)) filters.owner = Concat(after.IdOf(options.owner));
  return Differ(before, after, filters).Run() ? 1 : 0;
}

}  // namespace shardkeep::savedump
