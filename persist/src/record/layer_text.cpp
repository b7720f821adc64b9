#include "record/layer_text.h"

#include <array>

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

std::string NumberText(std::uint64_t bits, Domain domain) {
  if (domain == Domain::kReal) return ShortestDecimal(std::bit_cast<double>(bits));
  return domain == Domain::kSigned ? Concat(static_cast<std::int64_t>(bits)) : Concat(bits);
}

std::string ConditionText(const Expression& e, bool nested = false) {
  const auto operand = [&](std::size_t i) { return ConditionText(e.operands[i], true); };
  switch (e.op) {
    case Operator::kConstant:
      return NumberText(e.value, e.domain);
    case Operator::kOperand:
      return Concat("$", e.value);
    case Operator::kFlag:
      return "flag";
    case Operator::kNot:
      return "!" + operand(0);
    case Operator::kNarrow:
      return Concat(e.domain == Domain::kSigned ? "i" : "u", e.value, "(",
                    ConditionText(e.operands[0]), ")");
    default:
      break;
  }
  constexpr std::array kSymbols = {
      "&&", "||", "==", "!=", "<", "<=", ">", ">=", "&", "|", "^", ">>"};
  const auto index = static_cast<std::size_t>(e.op) - static_cast<std::size_t>(Operator::kAnd);
  const std::string text = Concat(operand(0), " ", kSymbols.at(index), " ", operand(1));
  return nested ? "(" + text + ")" : text;
}

void CollectEnumerators(const TypeShape& type, int& enums_seen, LayerLine& line) {
  if (type.kind == TypeKind::kEnum) {
    const std::string prefix = ++enums_seen == 1 ? "" : Concat(enums_seen, ".");
    const Domain domain =
        type.elements[0].kind == TypeKind::kSigned ? Domain::kSigned : Domain::kUnsigned;
    for (const Enumerator& e : type.enumerators) {
      line.enumerators.emplace_back(prefix + e.name, NumberText(e.value, domain));
    }
  }
  for (const TypeShape& element : type.elements) CollectEnumerators(element, enums_seen, line);
}

LayerLine LineOf(const TypeShape& type) {
  LayerLine line{TypeText(type), {}, 0};
  int enums_seen = 0;
  CollectEnumerators(type, enums_seen, line);
  return line;
}

std::string UsualText(const TypeShape& type, const std::string& bytes) {
  const bool is_signed = type.kind == TypeKind::kSigned;
  if ((!is_signed && type.kind != TypeKind::kUnsigned) || type.size == 1)
    return "bytes " + Hex(bytes);
  const std::uint64_t bits = Decoder(AsBytes(bytes)).Varint();
  return is_signed ? Concat(UnZigZag(bits)) : Concat(bits);
}

void AppendLines(const std::vector<Step>& steps, const std::string& indent,
                 std::vector<LayerLine>& lines) {
  for (const Step& step : steps) {
    LayerLine line;
    if (step.kind == StepKind::kField) {
      line = LineOf(step.type);
      line.text = Concat(step.name, ": ", line.text,
                         step.usual ? " unless " + UsualText(step.type, *step.usual) : "");
    } else if (step.kind == StepKind::kIf) {
      line.text = "if " + ConditionText(step.condition);
    } else if (step.kind == StepKind::kLoop) {
      line.text = step.name + ": each";
    } else {
      constexpr std::array kWords = {"", "flag", "", "", "switch", "break", "continue", "return"};
      line.text = kWords.at(static_cast<std::size_t>(step.kind));
    }
    if (step.fixed_length != 0) line.text += Concat(" of ", step.fixed_length);
    if (step.operand != 0) line.text += Concat(" as $", step.operand);
    line.text.insert(0, indent);
    line.source_line = step.site.line;
    lines.push_back(std::move(line));
    AppendLines(step.body, indent + "  ", lines);
    if (!step.otherwise.empty()) lines.push_back({indent + "else", {}, step.site.line});
    AppendLines(step.otherwise, indent + "  ", lines);
  }
}

std::string WithCurrentNames(std::string text, const Registry& registry) {
  constexpr std::string_view kOpening = "struct<";
  for (std::size_t at = text.find(kOpening); at != std::string::npos;
       at = text.find(kOpening, at)) {
    at += kOpening.size();
    const std::string name = text.substr(at, text.find('>', at) - at);
    if (const TypeInfo* type = FindType(registry, name)) text.replace(at, name.size(), type->name);
  }
  return text;
}

std::string Quoted(const LayerLine& line) { return Concat("`", Printable(Trim(line.text)), "`"); }

std::optional<std::string> CompareLines(const LayerLine& saved, const LayerLine& ours,
                                        const Registry& registry) {
  if (WithCurrentNames(saved.text, registry) != ours.text) {
    return Trim(saved.text) == Trim(ours.text)
               ? Quoted(saved) + " has moved into or out of a condition or a loop"
               : Concat(Quoted(saved), " is now ", Quoted(ours));
  }
  for (const auto& [name, value] : saved.enumerators) {
    for (const auto& [our_name, our_value] : ours.enumerators) {
      if (our_name == name && our_value != value) {
        return Concat("in ", Quoted(saved), ", ", Printable(name), " was ", value, " and is now ",
                      our_value);
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::string TypeText(const TypeShape& type) {
  constexpr std::array kNames = {
      "bool",       "i",         "u",   "f",        "enum",    "string", "bytes",  "duration",
      "world_time", "wall_time", "ref", "optional", "variant", "tuple",  "array",  "bitset",
      "list",       "set",       "map", "struct",   "owned",   "record", "custom", "prop"};
  if (IsOwnProps(type)) return "props";
  const std::string name = kNames.at(static_cast<std::size_t>(type.kind));
  if (type.kind >= TypeKind::kSigned && type.kind <= TypeKind::kFloat)
    return Concat(name, type.size * 8);
  std::vector<std::string> parts;
  parts.reserve(type.elements.size() + 1);
  for (const TypeShape& element : type.elements) {
    parts.push_back((element.label.empty() ? "" : element.label + ": ") + TypeText(element));
  }
  if (type.kind == TypeKind::kStruct || type.kind == TypeKind::kCustom) parts.push_back(type.name);
  if (type.kind == TypeKind::kArray || type.kind == TypeKind::kBitset)
    parts.push_back(Concat(type.size));
  if (type.kind == TypeKind::kDuration) parts.push_back(Concat(type.size, "/", type.divisor));
  return parts.empty() ? name : Concat(name, "<", Join(parts, ", "), ">");
}

std::vector<LayerLine> LinesOf(const Layer& layer) {
  std::vector<LayerLine> lines;
  AppendLines(layer.steps, "  ", lines);
  return lines;
}

std::optional<LayerDifference> FindDifference(const std::vector<LayerLine>& saved,
                                              const std::vector<LayerLine>& ours,
                                              const Registry& registry) {
  // A condition has no name, so the message adds the first field that it guards.
  const auto with_field = [](const std::vector<LayerLine>& lines, std::size_t i) {
    for (std::size_t j = i; j < lines.size(); ++j) {
      if (lines[j].text.find(": ") == std::string::npos) continue;
      return j == i ? std::string() : ", before " + Quoted(lines[j]);
    }
    return std::string();
  };
  for (std::size_t i = 0; i < std::max(saved.size(), ours.size()); ++i) {
    if (i == ours.size()) {
      return LayerDifference{Quoted(saved[i]) + " is gone" + with_field(saved, i),
                             ours.empty() ? 0 : ours.back().source_line};
    }
    const auto change =
        i == saved.size() ? Quoted(ours[i]) + " is new" : CompareLines(saved[i], ours[i], registry);
    if (change) return LayerDifference{*change + with_field(ours, i), ours[i].source_line};
  }
  return std::nullopt;
}

bool SameType(const TypeShape& saved, const TypeShape& ours, const Registry& registry) {
  return !CompareLines(LineOf(saved), LineOf(ours), registry);
}

}  // namespace shardkeep::detail
