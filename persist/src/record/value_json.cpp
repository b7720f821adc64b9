#include "record/value_json.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/concat.h"
#include "base/words.h"
#include "record/walk.h"

namespace shardkeep::detail {
namespace {

template <class T>
void AppendInteger(std::string& json, T number) {
  std::array<char, 24> digits;
  json.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void AppendNumber(std::string& json, const TypeShape& type, std::uint64_t bits) {
  if (type.kind == TypeKind::kBool) {
    json += bits != 0 ? "true" : "false";
  } else if (type.kind == TypeKind::kSigned) {
    AppendInteger(json, static_cast<std::int64_t>(bits));
  } else if (type.kind == TypeKind::kUnsigned) {
    AppendInteger(json, bits);
  } else if (const auto real = std::bit_cast<double>(bits); std::isnan(real)) {
    json += "\"NaN\"";
  } else if (std::isinf(real)) {
    json += real > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  } else {
    const std::string digits =
        type.size == 4 ? ShortestDecimal(static_cast<float>(real)) : ShortestDecimal(real);
    // Only its text can show that a prop is no integer.
    const bool is_whole_prop =
        &type == &ShapeOfTag(PropTag::kReal) && digits.find_first_of(".e") == std::string::npos;
    json += is_whole_prop ? digits + ".0" : digits;
  }
}

void AppendKey(std::string& json, std::string_view key) {
  if (!json.empty() && json.back() != '{') json += ',';
  AppendJsonString(json, key);
  json += ':';
}

template <class AppendOne>
void AppendArray(std::string& json, std::size_t count, const AppendOne& append_one) {
  json += '[';
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0) json += ',';
    append_one(i);
  }
  json += ']';
}

void AppendLoop(std::string& json, const Value& loop, const JsonOptions& options) {
  AppendArray(json, loop.present ? loop.items.size() : 0, [&](std::size_t i) {
    const Value& element = ElementAt(loop, i);
    if (element.field != nullptr) return AppendJson(json, element, options);
    json += '{';
    AppendJsonFields(json, loop.items[i], options);
    json += '}';
  });
}

void AppendObject(std::string& json, const Value& value, const JsonOptions& options) {
  if (value.layout == nullptr) {
    json += "null";
    return;
  }
  json += '{';
  if (value.type->kind == TypeKind::kOwned) {
    AppendKey(json, "$type");
    AppendJsonString(json, value.layout->Name());
  }
  AppendJsonFields(json, value, options);
  json += '}';
}

void AppendProps(std::string& json, const Value& map, const JsonOptions& options) {
  json += '{';
  for (std::size_t key = 0; key < map.items.size(); key += 2) {
    AppendKey(json, map.items[key].text);
    AppendJson(json, map.items[key + 1], options);
  }
  json += '}';
}

}  // namespace

void AppendJsonString(std::string& json, std::string_view text) {
  json += '"';
  while (!text.empty()) {
    const auto plain = [](char c) { return c >= ' ' && c < 0x7F && c != '"' && c != '\\'; };
    const auto run =
        static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), plain) - text.begin());
    json += text.substr(0, run);
    text.remove_prefix(run);
    if (text.empty()) break;
    char32_t code_point = 0;
    const std::size_t size = DecodeUtf8(text, code_point);
    if (size == 0) {
      json += "\\ufffd";
    } else if (IsControl(code_point)) {
      const std::array bytes = {static_cast<char>(code_point >> 8U), static_cast<char>(code_point)};
      json += "\\u" + Hex({bytes.data(), bytes.size()});
    } else {
      if (size == 1) json += '\\';
      json += text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  json += '"';
}

void AppendJson(std::string& json, const Value& value, const JsonOptions& options) {
  if (IsSecret(value) && !options.show_secrets) {
    json += "\"<secret>\"";
    return;
  }
  if (value.type == nullptr) return AppendLoop(json, value, options);
  const TypeShape& type = *value.type;
  if (!value.present) return AppendJson(json, ZeroOf(type), options);
  const auto item = [&](std::size_t i) { AppendJson(json, value.items[i], options); };
  switch (type.kind) {
    case TypeKind::kString:
      return AppendJsonString(json, value.text);
    case TypeKind::kBytes:
    case TypeKind::kCustom:
      return AppendJsonString(json, Hex(value.text));
    case TypeKind::kRef:
      if (value.id.serial == Serial{} || (options.is_alive && !options.is_alive(value.id))) break;
      return AppendInteger(json, ToNumber(value.id.serial));
    case TypeKind::kOptional:
    case TypeKind::kVariant:
      if (value.items.empty()) break;
      return item(0);
    case TypeKind::kBitset:
      return AppendArray(json, value.items.size(),
                         [&](std::size_t i) { json += value.items[i].bits != 0 ? '1' : '0'; });
    case TypeKind::kTuple:
    case TypeKind::kArray:
    case TypeKind::kList:
    case TypeKind::kSet:
      return AppendArray(json, value.items.size(), item);
    case TypeKind::kMap:
      if (IsMapOfProps(type)) return AppendProps(json, value, options);
      return AppendArray(json, value.items.size() / 2, [&](std::size_t pair) {
        AppendArray(json, 2, [&](std::size_t i) { item(pair * 2 + i); });
      });
    case TypeKind::kRecord:
      json += '{';
      for (const Value& part : value.items) {
        AppendKey(json, part.type->label);
        AppendJson(json, part, options);
      }
      json += '}';
      return;
    case TypeKind::kStruct:
    case TypeKind::kOwned:
      return AppendObject(json, value, options);
    default:
      if (const std::string* name = EnumeratorName(type, value.bits))
        return AppendJsonString(json, *name);
      return AppendNumber(json, NumberShape(type), value.bits);
  }
  json += "null";
}

void AppendJsonFields(std::string& json, const Value& object, const JsonOptions& options) {
  for (std::size_t i = 0; i < object.items.size(); ++i) {
    if (IsOmitted(object.items[i])) continue;
    AppendKey(json, KeyOfField(object, i));
    AppendJson(json, object.items[i], options);
  }
}

Value ZeroOf(const TypeShape& type) {
  if (type.kind == TypeKind::kProp) return ZeroOf(ShapeOfTag(PropTag::kMap));
  Value zero;
  zero.type = &type;
  zero.present = true;
  if (type.kind == TypeKind::kTuple || type.kind == TypeKind::kRecord ||
      type.kind == TypeKind::kVariant) {
    for (const TypeShape& element : type.elements) zero.items.push_back(ZeroOf(element));
  }
  return zero;
}

bool IsOmitted(const Value& field) {
  return !field.present && field.type != nullptr &&
         (field.type->kind == TypeKind::kOptional || field.type->kind == TypeKind::kProp);
}

const TypeShape& NumberShape(const TypeShape& type) {
  const TypeShape* innermost = &type;
  while (!innermost->elements.empty()) innermost = innermost->elements.data();
  return *innermost;
}

std::optional<std::chrono::milliseconds> ToMilliseconds(const Value& value) {
  const TypeShape& duration =
      value.type->kind == TypeKind::kDuration ? *value.type : value.type->elements[0];
  const TypeKind kind = NumberShape(duration).kind;
  auto ticks = static_cast<long double>(value.bits);
  if (kind == TypeKind::kSigned)
    ticks = static_cast<long double>(static_cast<std::int64_t>(value.bits));
  if (kind == TypeKind::kFloat) ticks = static_cast<long double>(std::bit_cast<double>(value.bits));
  const long double count = ticks * static_cast<long double>(duration.size) * 1000 /
                            static_cast<long double>(duration.divisor);
  if (!(std::abs(count) < 1e15L)) return std::nullopt;
  return std::chrono::milliseconds(static_cast<std::int64_t>(count));
}

const std::string* EnumeratorName(const TypeShape& type, std::uint64_t bits) {
  for (const Enumerator& enumerator : type.enumerators) {
    if (enumerator.value == bits) return &enumerator.name;
  }
  return nullptr;
}

}  // namespace shardkeep::detail
