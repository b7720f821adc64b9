// show, tree, locate and refs.
#include "base/concat.h"
#include "base/os/threads.h"
#include "base/serial_set.h"
#include "base/words.h"
#include "commands/world_map.h"
#include "record/value_json.h"
#include "record/value_text.h"
#include "saves/scan.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

bool HoldsSecret(const detail::Value& value) {
  if (!value.present) return false;
  return IsSecret(value) || std::any_of(value.items.begin(), value.items.end(), HoldsSecret);
}

// A byte of flags stands where its first flag was written, and also serves the next seven.
Table AnnotateBytes(const detail::Record& record, const detail::Value& object, bool show_secrets) {
  constexpr std::size_t kBytesPerRow = 16;
  Table table{{"offset", "bytes", "field"}};
  const std::byte* at = record.bytes.data();
  const auto add = [&](const std::byte* end, const std::string& label, bool hidden) {
    for (bool first = true; at < end; first = false) {
      const detail::ByteSpan row(at, std::min(kBytesPerRow, static_cast<std::size_t>(end - at)));
      std::string hex;
      for (const std::byte& byte : row)
        hex += (hex.empty() ? "" : " ") + (hidden ? "??" : detail::Hex(detail::AsText({&byte, 1})));
      table.rows.push_back({Cell::Count(static_cast<std::uint64_t>(at - record.bytes.data())),
                            Cell::Text(hex), Cell::Text(first ? label : "")});
      at += row.size();
    }
  };
  detail::Decoder header(record.bytes);
  const std::uint64_t layout = header.Varint();
  add(header.Position(), Concat("(layout ", layout, ")"), false);
  std::vector<const detail::Value*> fields;
  for (const detail::Value& field : object.items) {
    if (field.present && field.start.Position() != field.end) fields.push_back(&field);
  }
  std::sort(fields.begin(), fields.end(),
            [](const auto* a, const auto* b) { return a->start.Position() < b->start.Position(); });
  for (const detail::Value* field : fields) {
    add(field->start.Position(), "(flags)", false);
    add(field->end, field->field->name, !show_secrets && HoldsSecret(*field));
  }
  add(record.bytes.data() + record.bytes.size(), "(flags)", false);
  return table;
}

Table LayersOf(const detail::Value& object, const detail::TextOptions& options) {
  Table layers{{"layer", "version", "fields"}};
  auto field = object.items.begin();
  for (const detail::LayerPtr& layer : object.layout->layers) {
    Table fields{{"field", "value"}};
    for (const auto end = field + std::ssize(layer->fields); field != end; ++field) {
      if (detail::IsOmitted(*field)) continue;
      fields.rows.push_back(
          {Cell::Text(field->field->name), Cell::Text(detail::ValueText(*field, options))});
    }
    layers.rows.push_back(
        {Cell::Text(layer->name), Cell::Integer(layer->version), Cell::Json(fields.Json())});
  }
  return layers;
}

}  // namespace

int Show(const Options& options, Context& context) {
  const Save save(options, context);
  const detail::Record record = save.Require(options.serial);
  const bool has_world = save.kind != SaveKind::kValue && save.kind != SaveKind::kParcel;
  const detail::Value object = detail::Codec(save.Layouts()).Decode(record.bytes);
  const int status = IsUndecoded(*object.layout) ? 1 : 0;
  const Table bytes = options.hex ? AnnotateBytes(record, object, options.show_secrets) : Table();
  const auto describe = [&](ObjectId id) -> std::string {
    const std::optional<Identity> target = save.Identify(id);
    if (!target || target->id != id) return Concat(":", id.generation, has_world ? " (gone)" : "");
    return Concat(":", id.generation, NameBeside(*target));
  };
  if (options.json) {
    std::string text = save.reader.Find(record.id).value().ToJson();
    if (options.hex) text.insert(text.size() - 1, ",\"bytes\":" + bytes.Json());
    if (options.as_text) {
      text.insert(text.size() - 1,
                  ",\"layers\":" + LayersOf(object, {options.show_secrets, describe}).Json());
    }
    context.Print(text + "\n");
    return status;
  }
  const Identity identity = Identity::Of(save.Layouts(), record);
  context.Print(Concat(has_world ? Concat(identity.Title(), ", generation ", record.id.generation)
                                 : detail::Printable(identity.type),
                       ", ", record.bytes.size(), " bytes\n",
                       detail::ObjectText(object, {options.show_secrets, describe}),
                       options.hex ? "\n" + bytes.Text() : ""));
  return status;
}

int Tree(const Options& options, Context& context) {
  constexpr std::uint64_t kDeepestIndent = 30;
  const Save save(options, context);
  detail::SerialSet seen;
  struct Pending {
    ObjectId id;
    Serial holder;
    std::uint64_t depth;
  };
  std::vector<Pending> stack = {{save.Require(options.serial).id, {}, 0}};
  if (options.json) context.Print("[");
  for (std::uint64_t row = 0; !stack.empty() && row < options.EndOfPage(); ++row) {
    context.CheckTime();
    const auto [id, holder, depth] = stack.back();
    stack.pop_back();
    const std::optional<Identity> record = save.Identify(id);
    const Identity object = record.value_or(Identity());
    std::optional<std::string_view> note;
    if (!record || !seen.Insert(id.serial)) note = record ? "listed above already" : "gone";
    if (options.IsOnPage(row) && options.json) {
      context.Print((row > options.offset ? ",\n" : "") +
                    detail::FactsJson({{"serial", Cell::Of(id.serial)},
                                       {"generation", Cell::Count(id.generation)},
                                       {"depth", Cell::Count(depth)},
                                       {"parent", Cell::Of(holder)},
                                       {"type", record ? Cell::Text(object.type) : Cell::Null()},
                                       {"name", Cell::Text(object.name)},
                                       {"amount", AmountCell(object)},
                                       {"note", Cell::Text(note)},
                                       {"children", Cell::Count(object.children.size())}}));
    } else if (options.IsOnPage(row)) {
      context.Print(Concat(std::string(2 * std::min(depth, kDeepestIndent), ' '),
                           depth > kDeepestIndent ? Concat("[", depth, "] ") : "",
                           record ? object.TitleAndAmount() : Concat(id),
                           note ? Concat(" (", *note, ")") : "", "\n"));
    }
    if (note || depth == options.depth) continue;
    for (auto child = object.children.rbegin(); child != object.children.rend(); ++child)
      stack.push_back({*child, id.serial, depth + 1});
  }
  if (options.json) context.Print("]\n");
  return 0;
}

int Locate(const Options& options, Context& context) {
  const Save save(options, context);
  Table table{{"serial", "generation", "type", "name", "amount", "map", "map_name", "x", "y"}};
  detail::SerialSet seen;
  for (ObjectId next = save.IdOf(options.serial); seen.Insert(next.serial);) {
    const std::optional<Identity> found = save.Identify(next);
    if (!found) break;
    context.CheckRows(table.rows.size());
    const Identity& object = *found;
    std::vector<Cell>& row = table.rows.emplace_back(
        std::vector{Cell::Of(object.id), Cell::Count(object.id.generation), Cell::Text(object.type),
                    Cell::Text(object.name), AmountCell(object)});
    if (const std::optional<Identity::Position>& at = object.position) {
      row.insert(row.end(), {Cell::Integer(at->map), Cell::Text(NameOfMap(save, at->map)),
                             Cell::Integer(at->x), Cell::Integer(at->y)});
    }
    row.resize(table.columns.size(), Cell::Null());
    next = object.parent;
  }
  if (options.json || !table.rows.empty()) context.Print(table.Render(options.json));
  if (table.rows.empty() && !options.json)
    context.Note(
        Concat("note: ", save.Title(), " has no object ", detail::Printable(options.serial)));
  return table.rows.empty() ? 1 : 0;
}

int Refs(const Options& options, Context& context) {
  const Save save(options, context);
  ObjectId target = save.IdOf(options.serial);
  // With no generation given, a live object means that one; a serial that is free, any it has had.
  if (const auto live = save.Records().Find(target)) target = live->id;
  Table table{{"serial", "type", "name", "field"}};
  if (options.json) table.columns.emplace_back("generation");
  detail::SerialSet targets;
  targets.Insert(target.serial);
  for (const Serial holder : save.Records().LinkingTo(targets, detail::UsableCores())) {
    if (table.rows.size() >= options.EndOfPage()) break;
    const Identity source = save.Identify({holder}).value();
    std::vector<detail::Link> links;
    detail::Codec(save.Layouts()).AppendLinks(save.Records().Find({holder}).value().Start(), links);
    for (const auto& [field, id] : links) {
      if (id.serial != target.serial || (target.generation != 0 && id != target)) continue;
      if (field->role == detail::FieldRole::kSecret && !options.show_secrets) continue;
      table.rows.push_back({Cell::Of(source.id), Cell::Text(source.type), Cell::Text(source.name),
                            Cell::Text(field->name)});
      if (options.json) table.rows.back().push_back(Cell::Count(source.id.generation));
    }
    context.CheckRows(table.rows.size());
  }
  table.Keep(options.offset, options.EndOfPage());
  context.Print(table.Render(options.json));
  return 0;
}

}  // namespace shardkeep::savedump
