#include "schema/skimmer.h"

#include <algorithm>

namespace shardkeep::detail {

Skimmer::Skimmer(const Layouts& layouts, const Layout& layout, std::vector<char> wanted)
    : layouts_(layouts), layout_(layout), wanted_(std::move(wanted)) {
  std::size_t first = 0;
  for (const LayerPtr& layer : layout.layers) {
    for (std::size_t i = 0; i < layer->fields.size(); ++i) {
      if (wanted_[first + i] != 0) wanted_fields_.emplace_back(first + i, layer->fields[i]);
    }
    if (IsSimple(layer->steps, first, true)) {
      CompileSteps(layer->steps, first, nullptr);
    } else {
      ops_.push_back({Op::Code::kWalkLayer, first, nullptr, nullptr, layer.get()});
    }
    first += layer->fields.size();
  }
}

// Whether the steps are only fields, tests of a flag, and loops that are not wanted.
bool Skimmer::IsSimple(const std::vector<Step>& steps, std::size_t first_field,
                       bool outermost) const {
  return std::all_of(steps.begin(), steps.end(), [&](const Step& step) {
    if (step.kind == StepKind::kLoop) {
      return !(outermost && wanted_[first_field + step.position] != 0) &&
             IsSimple(step.body, first_field, false);
    }
    if (step.kind != StepKind::kIf) return step.kind == StepKind::kField;
    return step.condition.op == Operator::kFlag && IsSimple(step.body, first_field, outermost) &&
           IsSimple(step.otherwise, first_field, outermost);
  });
}

template <class Compile>
void Skimmer::CompileUnder(Op::Code code, const Compile& compile) {
  const std::size_t head = ops_.size();
  ops_.push_back({code});
  compile();
  ops_[head].number = ops_.size() - head - 1;
}

// `loop` is the outermost one around the steps, if any.
void Skimmer::CompileSteps(const std::vector<Step>& steps, std::size_t first_field,
                           const Step* loop) {
  for (const Step& step : steps) {
    const Step& outermost = loop != nullptr ? *loop : step;
    if (step.kind == StepKind::kLoop) {
      CompileUnder(Op::Code::kLoop, [&] { CompileSteps(step.body, first_field, &outermost); });
    } else if (step.kind == StepKind::kIf) {
      const std::size_t test = ops_.size();
      CompileUnder(Op::Code::kIfBit, [&] { CompileSteps(step.body, first_field, loop); });
      if (step.otherwise.empty()) continue;
      ++ops_[test].number;
      CompileUnder(Op::Code::kSkip, [&] { CompileSteps(step.otherwise, first_field, loop); });
    } else if (loop == nullptr && wanted_[first_field + step.position] != 0) {
      ops_.push_back({Op::Code::kWalkField, first_field + step.position, &step});
    } else if (step.usual) {
      CompileUnder(Op::Code::kIfBit, [&] { CompileValue(step.type, outermost); });
    } else {
      CompileValue(step.type, outermost);
    }
  }
}

void Skimmer::CompileValue(const TypeShape& type, const Step& field) {
  const auto compile_elements = [&] {
    for (const TypeShape& element : type.elements) CompileValue(element, field);
  };
  switch (type.kind) {
    case TypeKind::kBool:
      return ops_.push_back({Op::Code::kBit});
    case TypeKind::kSigned:
    case TypeKind::kUnsigned:
    case TypeKind::kFloat:
      if (type.size == 1 || type.kind == TypeKind::kFloat)
        return ops_.push_back({Op::Code::kBytes, type.size});
      return ops_.push_back({Op::Code::kVarint, ~std::uint64_t{0} >> (64 - 8 * type.size)});
    case TypeKind::kString:
    case TypeKind::kBytes:
    case TypeKind::kCustom:
      return ops_.push_back({Op::Code::kText});
    case TypeKind::kRef:
      return ops_.push_back({Op::Code::kRef, 0, &field});
    case TypeKind::kEnum:
    case TypeKind::kDuration:
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
    case TypeKind::kTuple:
    case TypeKind::kRecord:
      return type.elements.empty() ? ops_.push_back({Op::Code::kBit}) : compile_elements();
    case TypeKind::kOptional:
      return CompileUnder(Op::Code::kIfBit, compile_elements);
    case TypeKind::kList:
    case TypeKind::kSet:
    case TypeKind::kMap:
      return CompileUnder(Op::Code::kList, compile_elements);
    default:
      return ops_.push_back({Op::Code::kWalkValue, 0, &field, &type});
  }
}

void Skimmer::Read(Decoder& in, Value& object, std::vector<Walker::Reference>* references) const {
  object.layout = &layout_;
  object.present = true;
  object.items.resize(layout_.field_count);
  for (const auto& [item, field] : wanted_fields_) MarkAbsent(*field, object.items[item]);
  Run(ops_.data(), ops_.data() + ops_.size(), in, {object, references});
}

void Skimmer::Run(const Op* op, const Op* end, Decoder& in, const Target& target) const {
  for (; op != end; ++op) {
    // The two that make up most of a record come first, where they cost no indirect jump.
    if (op->code == Op::Code::kVarint) {
      in.VarintUpTo(op->number);
      continue;
    }
    if (op->code == Op::Code::kIfBit) {
      if (!in.Bit()) op += op->number;
      continue;
    }
    switch (op->code) {
      case Op::Code::kBit:
        in.Bit();
        break;
      case Op::Code::kBytes:
        in.Raw(op->number);
        break;
      case Op::Code::kText:
        in.Sized();
        break;
      case Op::Code::kRef:
        if (const ObjectId id = in.Id(); target.references != nullptr && id.serial != Serial{})
          target.references->push_back({op->field, id});
        break;
      case Op::Code::kList:
      case Op::Code::kLoop:
        for (std::size_t n = op->code == Op::Code::kList ? in.Count() : in.LoopCount(); n > 0; --n)
          Run(op + 1, op + 1 + op->number, in, target);
        [[fallthrough]];
      case Op::Code::kSkip:
        op += op->number;
        break;
      default:
        Walk(*op, in, target);
    }
  }
}

void Skimmer::Walk(const Op& op, Decoder& in, const Target& target) const {
  Walker walker(layouts_, in);
  walker.listeners.references = target.references;
  Value* const items = target.object.items.data() + op.number;
  if (op.code == Op::Code::kWalkLayer)
    return walker.ReadLayer(*op.layer, items, wanted_.data() + op.number);
  walker.SetOutermostField(*op.field);
  if (op.code == Op::Code::kWalkField) {
    walker.ReadField(*op.field, items);
  } else {
    walker.ReadValue(*op.type, nullptr);
  }
}

}  // namespace shardkeep::detail
