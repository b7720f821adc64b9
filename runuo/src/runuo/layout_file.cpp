#include "runuo/layout_file.h"

#include "base/toml_reader.h"
#include "runuo/records.h"

namespace shardkeep::runuo {
namespace {

using detail::Concat;
using detail::TableReader;

// C#'s names, and the short ones that descriptions of the format use.
constexpr std::array<std::pair<std::string_view, FieldType>, 36> kTypeNames = {{
    {"bool", FieldType::kBool},
    {"byte", FieldType::kByte},
    {"u8", FieldType::kByte},
    {"sbyte", FieldType::kSByte},
    {"i8", FieldType::kSByte},
    {"short", FieldType::kShort},
    {"i16", FieldType::kShort},
    {"ushort", FieldType::kUShort},
    {"u16", FieldType::kUShort},
    {"int", FieldType::kInt},
    {"i32", FieldType::kInt},
    {"uint", FieldType::kUInt},
    {"u32", FieldType::kUInt},
    {"long", FieldType::kLong},
    {"i64", FieldType::kLong},
    {"ulong", FieldType::kULong},
    {"u64", FieldType::kULong},
    {"float", FieldType::kFloat},
    {"f32", FieldType::kFloat},
    {"double", FieldType::kDouble},
    {"f64", FieldType::kDouble},
    {"vint", FieldType::kEncodedInt},
    {"encodedint", FieldType::kEncodedInt},
    {"string", FieldType::kString},
    {"str", FieldType::kString},
    {"ref", FieldType::kSerial},
    {"item", FieldType::kSerial},
    {"mobile", FieldType::kSerial},
    {"datetime", FieldType::kLong},
    {"timespan", FieldType::kLong},
    {"deltatime", FieldType::kDeltaTime},
    {"map", FieldType::kByte},
    {"point2d", FieldType::kPoint2D},
    {"p2", FieldType::kPoint2D},
    {"point3d", FieldType::kPoint3D},
    {"p3", FieldType::kPoint3D},
}};

std::string NoSuch(std::string_view what, std::string_view typed,
                   const std::vector<std::string>& known) {
  const std::string suggestion = detail::Suggestion(typed, known);
  return Concat(what, " \"", detail::Printable(typed), "\"",
                suggestion.empty() ? "; there are " + detail::Join(known, ", ") : suggestion);
}

void ReadType(const toml::node& node, AddedField& field) {
  constexpr std::string_view kList = "list of ";
  const std::string text = detail::Lowercase(detail::Trim(detail::TextOf(node)));
  field.is_list = text.starts_with(kList);
  const std::string name = text.substr(field.is_list ? kList.size() : 0);
  std::vector<std::string> names;
  for (const auto& [known, type] : kTypeNames) {
    field.type = type;
    if (known == name) return;
    names.emplace_back(known);
  }
  throw Error(NoSuch("there is no type", name, names));
}

// One value, or a list of them.
template <class Read>
void ForEachIn(const toml::node& node, const Read& read) {
  if (!node.is_array()) return read(node);
  for (const toml::node& element : *node.as_array()) read(element);
}

template <class Read>
void ForEachTableIn(const toml::node& node, const std::string& title, detail::Faults& faults,
                    const Read& read) {
  ForEachIn(node, [&](const toml::node& element) {
    if (!element.is_table()) throw Error("must be written as " + title);
    TableReader table(*element.as_table(), title, faults);
    read(table);
    table.RefuseUnknownKeys();
  });
}

// Reads one [item] or [mobile].
class RecordReader {
 public:
  explicit RecordReader(EntityKind kind)
      : kind_(kind), versions_(kind == EntityKind::kItem ? kItemVersions : kMobileVersions) {}

  void Read(TableReader& table, ForkRecords& records) {
    std::optional<std::int32_t> version;
    table.Require("version", "the number that the fork's records begin with");
    table.Key("version", [&](const toml::node& node) {
      version = VersionIn(node);
      if (records.contains(*version))
        throw Error(Concat("version ", *version, " is described twice"));
    });
    if (version && versions_.Has(*version)) record_.like = *version;
    if (version && !versions_.Has(*version))
      table.Require("like",
                    Concat("a known version, from ", versions_.least, " to ", versions_.most));
    table.Key("like", [&](const toml::node& node) {
      if (!versions_.Has(VersionIn(node)))
        throw Error(Concat("the known versions are ", versions_.least, " to ", versions_.most));
      record_.like = VersionIn(node);
    });
    if (record_.like != 0) fields_ = FieldsOfVersion(kind_, record_.like);

    table.Key("drop", [&](const toml::node& node) {
      if (!fields_.empty()) ForEachIn(node, [&](const toml::node& name) { Drop(name); });
    });
    table.Key("add", [&](const toml::node& node) {
      if (fields_.empty()) return;
      ForEachTableIn(node, R"({ name = "…", type = "…", after = "…" })", table.AllFaults(),
                     [&](TableReader& field) { Add(field); });
    });
    if (version) records.emplace(*version, std::move(record_));
  }

 private:
  static std::int32_t VersionIn(const toml::node& node) {
    const std::optional<std::int32_t> version = detail::WholeNumberOf<std::int32_t>(node);
    if (!version) throw Error("must be a whole number");
    return *version;
  }

  [[nodiscard]] std::vector<FieldName>::const_iterator Find(const std::string& name) const {
    const auto found = std::ranges::find(fields_, name, &FieldName::name);
    if (found != fields_.end()) return found;
    std::vector<std::string> names;
    names.reserve(fields_.size());
    for (const FieldName& field : fields_) names.push_back(field.name);
    for (const AddedField& field : record_.added) names.push_back(field.name);
    throw Error(NoSuch(Concat("version ", record_.like, " has no field"), name, names));
  }

  void Drop(const toml::node& node) {
    const FieldName& field = *Find(detail::TextOf(node));
    if (!field.can_be_dropped) throw Error(field.name + " cannot be dropped");
    record_.dropped.insert(field.name);
  }

  // Sets `field.after`, and returns where it goes in the list. One that follows an added field is
  // listed behind that, and behind all that follows it already. A known field's name comes first.
  std::vector<AddedField>::const_iterator PlaceAfter(const std::string& name, AddedField& field) {
    auto place = std::ranges::find(std::as_const(record_.added), name, &AddedField::name);
    if (place == record_.added.cend() || std::ranges::count(fields_, name, &FieldName::name) > 0) {
      field.after = Find(name)->name;
      return record_.added.cend();
    }
    field.after = place->after;
    const int depth = depths_[name];
    depths_[field.name] = depth + 1;
    return std::find_if(std::next(place), record_.added.cend(),
                        [&](const AddedField& later) { return depths_[later.name] <= depth; });
  }

  void Add(TableReader& table) {
    AddedField field;
    table.Require("name", R"("rarity")");
    table.Require("type", R"("vint")");
    table.Require("after", R"("version")");
    table.Key("name", [&](const toml::node& node) {
      field.name = detail::TextOf(node);
      if (field.name == "version" ||
          std::ranges::count(record_.added, field.name, &AddedField::name) > 0)
        throw Error(Concat("\"", detail::Printable(field.name), "\" is taken"));
    });
    table.Key("type", [&](const toml::node& node) { ReadType(node, field); });
    auto place = record_.added.cend();
    table.Key("after",
              [&](const toml::node& node) { place = PlaceAfter(detail::TextOf(node), field); });
    table.Key("flag", [&](const toml::node& node) {
      field.flag = detail::ParseDecimalOrHex<std::uint32_t>(detail::TextOf(node)).value_or(0);
      if (!std::has_single_bit(field.flag)) throw Error("must be one bit, such as 0x10000000");
      if (kind_ != EntityKind::kItem) throw Error("only an item has flags");
      if (!field.after.empty() && Find(field.after) < Find("flags"))
        throw Error("a field that has a flag must come after the flags");
    });
    record_.added.insert(place, std::move(field));
  }

  EntityKind kind_;
  VersionRange versions_;
  ForkRecord record_;
  std::vector<FieldName> fields_;  // Empty while the known version is not known.
  std::map<std::string, int>
      depths_;  // Of each added field: the steps from it to a known one, less 1.
};

}  // namespace

ForkLayout ParseLayoutFile(std::string_view text, const std::string& path) {
  ForkLayout layout{.items = {}, .mobiles = {}, .source = std::string(text)};
  detail::ReadToml(
      text, path, R"(Text goes in straight quotes, as in drop = ["race"].)",
      [&](TableReader& root) {
        for (const EntityKind kind : {EntityKind::kItem, EntityKind::kMobile}) {
          const std::string key(ToString(kind));
          root.Key(key, [&](const toml::node& node) {
            ForEachTableIn(node, "[" + key + "]", root.AllFaults(), [&](TableReader& table) {
              RecordReader(kind).Read(table,
                                      kind == EntityKind::kItem ? layout.items : layout.mobiles);
            });
          });
        }
      });
  if (layout.items.empty() && layout.mobiles.empty())
    throw detail::UsageError(path + " has no [item] and no [mobile], and so describes nothing");
  return layout;
}

ForkLayout LoadLayoutFile(const std::string& path) {
  return path.empty() ? ForkLayout() : ParseLayoutFile(detail::ReadTomlFile(path), path);
}

}  // namespace shardkeep::runuo
