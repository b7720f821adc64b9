#include "record/layout.h"

#include <algorithm>
#include <unordered_map>

#include "base/concat.h"

namespace shardkeep::detail {
namespace {

using Positions = std::unordered_map<std::string_view, std::size_t>;

// Returns false if the type has anything else in it.
bool ListIntegerSizes(const TypeShape& type, std::vector<std::uint8_t>& sizes) {
  switch (type.kind) {
    case TypeKind::kBool:
    case TypeKind::kSigned:
    case TypeKind::kUnsigned:
      sizes.push_back(type.kind == TypeKind::kBool ? 0 : static_cast<std::uint8_t>(type.size));
      return true;
    case TypeKind::kEnum:
    case TypeKind::kDuration:
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
    case TypeKind::kTuple:
    case TypeKind::kRecord:
      return !type.elements.empty() && std::ranges::all_of(type.elements, [&](const auto& element) {
        return ListIntegerSizes(element, sizes);
      });
    default:
      return false;
  }
}

void IndexFields(std::vector<Step>& steps, std::vector<const Step*>& fields, Positions& positions) {
  for (Step& step : steps) {
    step.guards_one_field = step.kind == StepKind::kIf && step.condition.op == Operator::kFlag &&
                            step.otherwise.empty() && step.body.size() == 1 &&
                            step.body[0].IsFieldOrLoop();
    step.integer_sizes.clear();
    if (step.kind == StepKind::kField && !ListIntegerSizes(step.type, step.integer_sizes))
      step.integer_sizes.clear();
    if (step.IsFieldOrLoop()) {
      const auto [entry, is_new] = positions.try_emplace(step.name, fields.size());
      step.position = entry->second;
      if (is_new) fields.push_back(&step);
    }
    if (step.kind == StepKind::kLoop) {
      Positions of_element;
      IndexFields(step.body, step.fields, of_element);
    } else {
      IndexFields(step.body, fields, positions);
      IndexFields(step.otherwise, fields, positions);
    }
  }
}

int Nesting(const std::vector<Step>& steps) {
  int deepest = 0;
  for (const Step& step : steps) {
    deepest = std::max({deepest, 1 + Nesting(step.body), 1 + Nesting(step.otherwise)});
  }
  return deepest;
}

}  // namespace

TypeShape MakeShape(TypeKind kind, std::uint64_t size, std::vector<TypeShape> elements) {
  TypeShape shape;
  shape.kind = kind;
  shape.size = size;
  shape.elements = std::move(elements);
  return shape;
}

TypeShape NamedShape(TypeKind kind, std::string_view name) {
  TypeShape shape = MakeShape(kind);
  shape.name = name;
  return shape;
}

bool GoesOnFrom(const Layouts& later, const Layouts& earlier) {
  const auto is_same = [](const LayoutPtr& a, const LayoutPtr& b) { return a->bytes == b->bytes; };
  return std::ranges::mismatch(earlier, later, is_same).in1 == earlier.end();
}

bool IsMadeOfElements(TypeKind kind) {
  switch (kind) {
    case TypeKind::kDuration:
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
    case TypeKind::kOptional:
    case TypeKind::kTuple:
    case TypeKind::kArray:
    case TypeKind::kList:
    case TypeKind::kSet:
    case TypeKind::kMap:
      return true;
    default:
      return false;
  }
}

void ThrowNestedTooDeep() {
  throw Error(Concat("sub-objects nest deeper than the limit of ", kMaxNesting,
                     "; link entities with Ref for longer chains"));
}

LayerPtr SealLayer(std::string name, int version, std::vector<Step> steps) {
  auto layer = std::make_shared<Layer>();
  layer->name = std::move(name);
  layer->version = version;
  layer->steps = std::move(steps);
  ForEachStep(layer->steps, [&](const Step& step) {
    layer->last_operand = std::max(layer->last_operand, step.operand);
  });
  layer->nesting = Nesting(layer->steps);
  Positions positions;
  IndexFields(layer->steps, layer->fields, positions);
  layer->bytes = StoredFormOf(*layer);
  return layer;
}

const Step* FindField(const std::vector<const Step*>& fields, std::string_view name) {
  const auto found = std::find_if(fields.begin(), fields.end(),
                                  [&](const Step* step) { return step->name == name; });
  return found == fields.end() ? nullptr : *found;
}

}  // namespace shardkeep::detail
