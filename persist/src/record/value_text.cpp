#include "record/value_text.h"

#include "base/concat.h"
#include "base/os/c_library.h"
#include "base/time_text.h"
#include "base/words.h"
#include "record/layer_text.h"
#include "record/value_json.h"

namespace shardkeep::detail {
namespace {

template <class TextOfOne>
std::string List(char open, std::size_t count, char close, const TextOfOne& text_of) {
  std::string text(1, open);
  for (std::size_t i = 0; i < count; ++i) text += (i > 0 ? ", " : "") + text_of(i);
  return text + close;
}

std::string FieldsText(const std::vector<Value>& fields, const TextOptions& options) {
  std::vector<std::string> parts;
  for (const Value& field : fields) {
    if (!IsOmitted(field))
      parts.push_back(Printable(field.field->name) + ": " + ValueText(field, options));
  }
  return "{" + Join(parts, ", ") + "}";
}

std::string TimeText(const Value& value) {
  const std::optional<std::chrono::milliseconds> length = ToMilliseconds(value);
  if (!length) return "";
  if (value.type->kind == TypeKind::kWallTime) return FormatTime(WallTime(*length));
  if (value.type->kind == TypeKind::kWorldTime) return "world time " + FormatDuration(*length);
  // A duration finer than we print is shown as its count of ticks.
  return value.type->divisor > 1000 && length->count() == 0 && value.bits != 0
             ? ""
             : FormatDuration(*length);
}

[[noreturn]] void ThrowNotA(std::string_view text, const TypeShape& type,
                            const std::string& hint = "") {
  throw Error(
      Concat("\"", Printable(text), "\" is not a value of the type ", TypeText(type), hint));
}

void EncodeNumber(std::string_view text, const TypeShape& type, Encoder& out) {
  if (type.kind == TypeKind::kBool) {
    if (text != "true" && text != "false" && text != "1" && text != "0")
      ThrowNotA(text, type, "; write true or false");
    return out.Bit(text == "true" || text == "1");
  }
  std::optional<long double> number;
  if (type.kind == TypeKind::kFloat && type.size == 4) {
    number = ParseReal<float>(text);
  } else if (type.kind == TypeKind::kFloat) {
    number = ParseReal<double>(text);
  } else if (text.starts_with('-')) {
    number = ParseDecimalOrHex<std::int64_t>(text);
  } else {
    number = ParseDecimalOrHex<std::uint64_t>(text);
  }
  if (!number || !Codec::Encode(type, *number, out)) ThrowNotA(text, type);
}

void EncodeEnum(std::string_view text, const TypeShape& type, Encoder& out) {
  std::vector<std::string> names;
  for (const Enumerator& enumerator : type.enumerators) {
    names.push_back(enumerator.name);
    if (enumerator.name != text) continue;
    const bool is_signed = type.elements[0].kind == TypeKind::kSigned;
    return EncodeNumber(
        is_signed ? Concat(static_cast<std::int64_t>(enumerator.value)) : Concat(enumerator.value),
        type.elements[0], out);
  }
  if (!ParseDecimalOrHex<std::int64_t>(text)) ThrowNotA(text, type, Suggestion(text, names));
  EncodeNumber(text, type.elements[0], out);
}

void EncodeTypedTime(std::string_view text, const TypeShape& type, Encoder& out) {
  std::chrono::milliseconds length{};
  if (type.kind == TypeKind::kWallTime) {
    const std::optional<WallTime> time = ParseTime(text, WallNow());
    if (!time) ThrowNotA(text, type, "; write it as \"2026-03-01 14:05\"");
    length = time->time_since_epoch();
  } else if (text != "0" && text != "0s") {
    length = ParseDuration(text);
  }
  EncodeTime(length, type, out);
}

}  // namespace

void EncodeTime(std::chrono::milliseconds length, const TypeShape& type, Encoder& out) {
  const TypeShape& unit = type.kind == TypeKind::kDuration ? type : type.elements[0];
  const long double ticks = static_cast<long double>(length.count()) *
                            static_cast<long double>(unit.divisor) /
                            static_cast<long double>(unit.size) / 1000;
  if (ticks > 9e18L || ticks < -9e18L) ThrowNotA(FormatDuration(length), type);
  const bool is_real = NumberShape(unit).kind == TypeKind::kFloat;
  EncodeNumber(is_real ? ShortestDecimal(static_cast<double>(ticks))
                       : Concat(static_cast<std::int64_t>(ticks)),
               NumberShape(unit), out);
}

std::string ValueText(const Value& value, const TextOptions& options) {
  if (IsSecret(value) && !options.show_secrets) return "<secret>";
  const std::size_t count = value.items.size();
  const auto item = [&](std::size_t i) { return ValueText(value.items[i], options); };
  if (value.present && value.type == nullptr) {
    return List('[', count, ']',
                [&](std::size_t i) { return FieldsText(value.items[i].items, options); });
  }
  switch (value.present ? value.type->kind : TypeKind::kBool) {
    case TypeKind::kRef:
      if (value.id.serial == Serial{}) return "null";
      return ToString(value.id.serial) +
             (options.describe_target ? options.describe_target(value.id) : "");
    case TypeKind::kOptional:
    case TypeKind::kVariant:
      return count == 0 ? "null" : item(0);
    case TypeKind::kTuple:
    case TypeKind::kArray:
    case TypeKind::kList:
    case TypeKind::kSet:
      return List('[', count, ']', item);
    case TypeKind::kMap:
      return List('{', count / 2, '}',
                  [&](std::size_t i) { return item(2 * i) + ": " + item(2 * i + 1); });
    case TypeKind::kRecord:
      return List('{', count, '}', [&](std::size_t i) {
        return Printable(value.items[i].type->label) + ": " + item(i);
      });
    case TypeKind::kStruct:
    case TypeKind::kOwned:
      return value.layout == nullptr
                 ? "null"
                 : Printable(value.layout->Name()) + FieldsText(value.items, options);
    case TypeKind::kEnum:
      if (const std::string* name = EnumeratorName(*value.type, value.bits))
        return Printable(*name);
      break;
    case TypeKind::kDuration:
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
      if (std::string text = TimeText(value); !text.empty()) return text;
      break;
    default:
      break;
  }
  std::string json;
  AppendJson(json, value, {options.show_secrets, nullptr});
  return json;
}

std::string ObjectText(const Value& object, const TextOptions& options) {
  std::size_t width = 0;
  for (const Value& field : object.items)
    width = std::max(width, Printable(field.field->name).size());
  std::string text;
  const Value* field = object.items.data();
  for (const LayerPtr& layer : object.layout->layers) {
    text += Concat("  ", Printable(layer->name), ", version ", layer->version, "\n");
    for (const Value* const end = field + layer->fields.size(); field != end; ++field) {
      if (IsOmitted(*field)) continue;
      const std::string name = Printable(field->field->name);
      text += Concat("    ", name, std::string(width - name.size() + 2, ' '),
                     ValueText(*field, options), "\n");
    }
  }
  return text;
}

std::string NameOfKey(const Value& key) {
  if (key.type->kind == TypeKind::kString) return std::string(key.text);
  return ValueText(key, {false, GenerationSuffix});
}

void EncodeKey(std::string_view name, const TypeShape& type, Encoder& out) {
  const auto resolve = [&](ObjectId id) {
    if (id.generation == 0) ThrowNotA(name, type, "; give the whole ID");
    return id;
  };
  EncodeText(name, type, resolve, out);
}

void EncodeText(std::string_view text, const TypeShape& type,
                const std::function<ObjectId(ObjectId)>& resolve, Encoder& out) {
  switch (type.kind) {
    case TypeKind::kString:
      return out.Text(text);
    case TypeKind::kEnum:
      return EncodeEnum(Trim(text), type, out);
    case TypeKind::kDuration:
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
      return EncodeTypedTime(text, type, out);
    case TypeKind::kRef: {
      const std::optional<ObjectId> id = ParseObjectId(Trim(text));
      if (!id && text != "null") ThrowNotA(text, type, "; write a serial, or null");
      return out.Id(id ? resolve(*id) : ObjectId());
    }
    case TypeKind::kOptional:
      out.Bit(text != "null");
      if (text != "null") EncodeText(text, type.elements[0], resolve, out);
      return;
    case TypeKind::kRecord: {
      const std::vector<std::string_view> parts = Split(text, ",");
      if (parts.size() != type.elements.size())
        ThrowNotA(text, type, "; give each part, with commas between");
      for (std::size_t i = 0; i < parts.size(); ++i)
        EncodeText(parts[i], type.elements[i], resolve, out);
      return;
    }
    default:
      if (type.kind > TypeKind::kFloat)
        throw Error(Concat("a value of the type ", TypeText(type), " cannot be given as text"));
      return EncodeNumber(Trim(text), type, out);
  }
}

}  // namespace shardkeep::detail
