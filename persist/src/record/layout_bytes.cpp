// The stored form of a layout, in both directions. See docs/format.md.
#include <limits>

#include "record/layout.h"

namespace shardkeep::detail {
namespace {

template <class T, class PutOne>
void PutList(Encoder& out, const std::vector<T>& list, const PutOne& put_one) {
  out.Varint(list.size());
  for (const T& element : list) put_one(out, element);
}

void PutShape(Encoder& out, const TypeShape& shape) {
  out.Fixed(shape.kind);
  out.Varint(shape.size);
  out.Varint(shape.divisor);
  out.Text(shape.name);
  out.Text(shape.label);
  PutList(out, shape.elements, PutShape);
  PutList(out, shape.enumerators, [](Encoder& to, const Enumerator& enumerator) {
    to.Text(enumerator.name);
    to.Varint(enumerator.value);
  });
}

void PutExpression(Encoder& out, const Expression& expression) {
  out.Fixed(expression.op);
  out.Fixed(expression.domain);
  out.Varint(expression.value);
  for (const Expression& operand : expression.operands) PutExpression(out, operand);
}

constexpr std::uint8_t kSecretBit = 1;
constexpr std::uint8_t kUsualBit = 2;

void PutStep(Encoder& out, const Step& step) {
  out.Fixed(step.kind);
  switch (step.kind) {
    case StepKind::kField:
      out.Text(step.name);
      out.Varint(step.operand);
      out.Fixed(static_cast<std::uint8_t>((step.role == FieldRole::kSecret ? kSecretBit : 0) |
                                          (step.usual ? kUsualBit : 0)));
      PutShape(out, step.type);
      if (step.usual) out.Text(*step.usual);
      break;
    case StepKind::kFlag:
      out.Varint(step.operand);
      break;
    case StepKind::kIf:
      PutExpression(out, step.condition);
      PutList(out, step.body, PutStep);
      PutList(out, step.otherwise, PutStep);
      break;
    case StepKind::kLoop:
      out.Text(step.name);
      out.Varint(step.fixed_length);
      [[fallthrough]];
    case StepKind::kBlock:
      PutList(out, step.body, PutStep);
      break;
    default:
      break;
  }
}

bool IsInteger(const TypeShape& shape) {
  return shape.kind == TypeKind::kSigned || shape.kind == TypeKind::kUnsigned;
}

// Whatever passes can be walked without a further check of the schema.
bool IsWellFormed(const TypeShape& shape) {
  const std::size_t count = shape.elements.size();
  const TypeKind first = count == 1 ? shape.elements[0].kind : TypeKind::kCustom;
  switch (shape.kind) {
    case TypeKind::kSigned:
    case TypeKind::kUnsigned:
      return count == 0 && std::has_single_bit(shape.size) && shape.size <= 8;
    case TypeKind::kFloat:
      return count == 0 && (shape.size == 4 || shape.size == 8);
    case TypeKind::kEnum:
      return count == 1 && (IsInteger(shape.elements[0]) || first == TypeKind::kBool);
    case TypeKind::kDuration:
      return count == 1 && (IsInteger(shape.elements[0]) || first == TypeKind::kFloat) &&
             shape.size > 0 && shape.divisor > 0;
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
      return first == TypeKind::kDuration;
    case TypeKind::kArray:
      return count == 1 && shape.size > 0;
    case TypeKind::kBitset:
      return count == 0 && shape.size > 0;
    case TypeKind::kOptional:
    case TypeKind::kList:
    case TypeKind::kSet:
      return count == 1;
    case TypeKind::kMap:
      return count == 2;
    case TypeKind::kVariant:
    case TypeKind::kRecord:
      return count > 0;
    case TypeKind::kTuple:
      return true;
    default:
      return count == 0;
  }
}

class StepParser {
 public:
  explicit StepParser(Decoder& in) : in_(in) {}

  std::vector<Step> OfLayer() { return Steps(0); }

 private:
  template <class Enum>
  Enum Code(Enum last, int depth) {
    if (depth > kMaxSchemaDepth) ThrowMalformed("a layout nests too deep");
    const auto code = in_.Fixed<std::uint8_t>();
    if (code > static_cast<std::uint8_t>(last)) ThrowMalformed("a layout has an unknown code");
    return static_cast<Enum>(code);
  }

  TypeShape Shape(int depth) {
    TypeShape shape;
    shape.kind = Code(TypeKind::kProp, depth);
    shape.size = in_.Varint();
    shape.divisor = in_.Varint();
    shape.name = in_.Text();
    shape.label = in_.Text();
    for (std::size_t n = in_.Count(); n > 0; --n) shape.elements.push_back(Shape(depth + 1));
    for (std::size_t n = in_.Count(); n > 0; --n) {
      shape.enumerators.push_back({std::string(in_.Text()), in_.Varint()});
    }
    if (!IsWellFormed(shape)) ThrowMalformed("a layout has an impossible type");
    return shape;
  }

  Expression Condition(int depth) {
    Expression expression;
    expression.op = Code(Operator::kNarrow, depth);
    expression.domain = Code(Domain::kReal, depth);
    expression.value = in_.Varint();
    if (expression.op == Operator::kNarrow && (expression.value == 0 || expression.value > 64)) {
      ThrowMalformed("a condition has an impossible width");
    }
    if (expression.op <= Operator::kFlag) return expression;
    expression.operands.push_back(Condition(depth + 1));
    if (expression.op != Operator::kNot && expression.op != Operator::kNarrow) {
      expression.operands.push_back(Condition(depth + 1));
    }
    return expression;
  }

  std::uint32_t OperandNumber() { return static_cast<std::uint32_t>(in_.VarintUpTo(kMaxOperands)); }

  void Field(Step& step, int depth) {
    step.name = in_.Text();
    step.operand = OperandNumber();
    const auto bits = Code(std::uint8_t{kSecretBit | kUsualBit}, depth);
    if ((bits & kSecretBit) != 0) step.role = FieldRole::kSecret;
    step.type = Shape(depth + 1);
    if ((bits & kUsualBit) != 0) step.usual = in_.Text();
  }

  std::vector<Step> Steps(int depth) {
    std::vector<Step> steps;
    for (std::size_t n = in_.Count(); n > 0; --n) {
      Step& step = steps.emplace_back();
      step.kind = Code(StepKind::kReturn, depth);
      if (step.kind == StepKind::kField) Field(step, depth);
      if (step.kind == StepKind::kFlag) step.operand = OperandNumber();
      if (step.kind == StepKind::kIf) step.condition = Condition(depth + 1);
      if (step.kind == StepKind::kLoop) {
        step.name = in_.Text();
        step.fixed_length = in_.Varint();
      }
      if (step.kind >= StepKind::kIf && step.kind <= StepKind::kBlock) step.body = Steps(depth + 1);
      if (step.kind == StepKind::kIf) step.otherwise = Steps(depth + 1);
    }
    return steps;
  }

  Decoder& in_;
};

}  // namespace

std::string StoredFormOf(const Layer& layer) {
  OwningEncoder out;
  out.Text(layer.name);
  out.Varint(static_cast<std::uint64_t>(layer.version));
  PutList(out, layer.steps, PutStep);
  return std::string(AsText(out.Bytes()));
}

LayoutPtr MakeLayout(std::vector<LayerPtr> layers) {
  auto layout = std::make_shared<Layout>();
  layout->layers = std::move(layers);
  OwningEncoder out;
  PutList(out, layout->layers,
          [](Encoder& to, const LayerPtr& layer) { to.Raw(AsBytes(layer->bytes)); });
  layout->bytes = AsText(out.Bytes());
  layout->NumberCells();
  return layout;
}

LayoutPtr LayoutReader::Parse(ByteSpan bytes) {
  Decoder in(bytes);
  const std::size_t count = in.VarintUpTo(kMaxLayers);
  if (count == 0) ThrowMalformed("a layout has no layers");
  std::vector<LayerPtr> layers;
  while (layers.size() < count) {
    const ByteSpan ahead = bytes.last(in.Remaining());
    const std::string name(in.Text());
    const auto version = static_cast<int>(in.VarintUpTo(std::numeric_limits<int>::max()));
    LayerPtr& latest = latest_[{name, version}];
    // A cell is known by its step, so no layout has one layer twice.
    if (latest != nullptr && AsText(ahead).starts_with(latest->bytes) &&
        std::ranges::find(layers, latest) == layers.end()) {
      in = Decoder(ahead.subspan(latest->bytes.size()));
    } else {
      latest = SealLayer(name, version, StepParser(in).OfLayer());
    }
    layers.push_back(latest);
  }
  in.ExpectEnd();
  return MakeLayout(std::move(layers));
}

}  // namespace shardkeep::detail
