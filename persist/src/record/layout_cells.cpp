// Numbers a layout's cells, as docs/format.md says. The ledger stores those numbers.
#include <map>
#include <set>

#include "base/concat.h"
#include "record/layout.h"

namespace shardkeep::detail {
namespace {

void CollectOperands(const Expression& condition, std::set<std::uint32_t>& operands) {
  if (condition.op == Operator::kOperand)
    operands.insert(static_cast<std::uint32_t>(condition.value));
  for (const Expression& operand : condition.operands) CollectOperands(operand, operands);
}

std::vector<std::uint32_t> OuterOperandsOf(const Layer& layer, const Step& loop) {
  std::set<std::uint32_t> read;
  ForEachStep(loop.body, [&](const Step& step) { CollectOperands(step.condition, read); });
  ForEachStep(loop.body, [&](const Step& step) { read.erase(step.operand); });
  std::erase_if(read, [&](std::uint32_t operand) { return operand > layer.last_operand; });
  return {read.begin(), read.end()};
}

// Adds the cells of one layer's flags.
class FlagMapper {
 public:
  FlagMapper(Layout& layout, const Layer& layer, std::size_t first_field)
      : layout_(layout), layer_(layer), first_field_(first_field) {
    ForEachStep(layer.steps, [&](const Step& step) {
      if (step.IsFieldOrLoop()) ++writes_[step.name];
    });
  }

  void Map(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (step.kind == StepKind::kLoop) continue;  // Its flags are inside its cell.
      if (step.kind == StepKind::kFlag) Add(&step);
      if (step.guards_one_field && writes_.at(step.body[0].name) == 1) {
        const std::size_t field = first_field_ + step.body[0].position;
        layout_.flags.emplace_back(&step.condition, field);
        layout_.cells[field].is_guarded = true;
      } else if (step.kind == StepKind::kIf) {
        Map(step.condition);
      }
      Map(step.body);
      Map(step.otherwise);
    }
  }

 private:
  void Map(const Expression& condition) {
    if (condition.op == Operator::kFlag) Add(&condition);
    for (const Expression& operand : condition.operands) Map(operand);
  }

  void Add(const void* site) {
    layout_.flags.emplace_back(site, layout_.cells.size());
    layout_.cells.push_back({&layer_});
  }

  Layout& layout_;
  const Layer& layer_;
  std::size_t first_field_;
  std::map<std::string_view, int> writes_;
};

}  // namespace

void Layout::NumberCells() {
  std::set<std::string_view> names;
  for (const LayerPtr& layer : layers) {
    bool tests_secret = false;
    for (const Step* field : layer->fields) {
      // A game's own field keeps its name before the library's props, which came later.
      const bool gives_way =
          IsOwnProps(field->type) && std::ranges::any_of(layers, [&](const LayerPtr& other) {
            return other != layer && FindField(other->fields, field->name) != nullptr;
          });
      const bool is_first_of_name = !gives_way && names.insert(field->name).second;
      Cell& cell = cells.emplace_back(Cell{layer.get(), field, field->name});
      if (!is_first_of_name) cell.key = Concat(layer->name, ".", field->name);
      if (field->kind == StepKind::kLoop) cell.outer_operands = OuterOperandsOf(*layer, *field);
      cell.follows_secret = tests_secret && !cell.outer_operands.empty();
      tests_secret = tests_secret || (field->role == FieldRole::kSecret && field->operand != 0);
    }
  }
  field_count = cells.size();
  std::size_t first_field = 0;
  for (const LayerPtr& layer : layers) {
    FlagMapper(*this, *layer, first_field).Map(layer->steps);
    first_field += layer->fields.size();
  }
}

const Layout::Cell& Layout::At(std::size_t cell) const {
  if (cell >= cells.size()) ThrowMalformed("a change of a field that its object lacks");
  return cells[cell];
}

std::optional<std::size_t> Layout::Find(const SavedField& field) const {
  for (std::size_t i = 0; i < field_count; ++i) {
    if (cells[i].Is(field)) return i;
  }
  return std::nullopt;
}

std::optional<std::size_t> Layout::FindKey(std::string_view key) const {
  for (std::size_t i = 0; i < field_count; ++i) {
    if (cells[i].key == key) return i;
  }
  return std::nullopt;
}

}  // namespace shardkeep::detail
