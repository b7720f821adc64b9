#include "schema/cells.h"

#include <shardkeep/persist/error.h>

#include <set>

#include "base/concat.h"
#include "schema/run_steps.h"
#include "schema/value_json.h"

namespace shardkeep::detail {
namespace {

bool IsFieldOrLoop(const Step& step) {
  return step.kind == StepKind::kField || step.kind == StepKind::kLoop;
}

void CollectSlotsRead(const Expression& condition, std::set<std::uint32_t>& slots) {
  if (condition.op == Operator::kSlot) slots.insert(static_cast<std::uint32_t>(condition.value));
  for (const Expression& operand : condition.operands) CollectSlotsRead(operand, slots);
}

std::vector<std::uint32_t> OuterSlotsOf(const Layer& layer, const Step& loop) {
  std::set<std::uint32_t> slots;
  ForEachStep(loop.body, [&](const Step& step) { CollectSlotsRead(step.condition, slots); });
  ForEachStep(loop.body, [&](const Step& step) { slots.erase(step.slot); });
  std::erase_if(slots, [&](std::uint32_t slot) { return slot > layer.slots; });
  return {slots.begin(), slots.end()};
}

// Whether `step` is `if (w.Flag(...)) w.Write(field);`, and nothing else writes that field.
bool GuardsOneField(const Layer& layer, const Step& step) {
  if (step.condition.op != Operator::kFlag || step.body.size() != 1 || !step.otherwise.empty() ||
      !IsFieldOrLoop(step.body[0]))
    return false;
  int writes = 0;
  ForEachStep(layer.steps, [&](const Step& other) {
    if (IsFieldOrLoop(other) && other.name == step.body[0].name) ++writes;
  });
  return writes == 1;
}

std::vector<std::uint64_t> SlotsFor(const Layer& layer) {
  return std::vector<std::uint64_t>(layer.slots == 0 ? 0 : layer.slots + 1);
}

// Adds the limit of each. Returns false if the type has anything else.
bool ListVarints(const TypeShape& type, std::vector<std::uint64_t>& limits) {
  switch (type.kind) {
    case TypeKind::kSigned:
    case TypeKind::kUnsigned:
      limits.push_back(~std::uint64_t{0} >> (64 - 8 * type.size));
      return type.size > 1;
    case TypeKind::kEnum:
    case TypeKind::kDuration:
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
    case TypeKind::kTuple:
    case TypeKind::kRecord:
      return !type.elements.empty() && std::ranges::all_of(type.elements, [&](const auto& element) {
        return ListVarints(element, limits);
      });
    default:
      return false;
  }
}

// Walks over a cell by itself. Returns the bits of a number, and otherwise 0.
std::uint64_t WalkCell(Walker& walker, Decoder& in, const CellMap::Cell& cell, Value* out) {
  if (cell.field->kind == StepKind::kField) return walker.ReadValue(cell.field->type, out);
  std::vector<std::uint64_t> slots = SlotsFor(*cell.layer);
  for (const std::uint32_t slot : cell.outer_slots) {
    slots[slot] = in.Varint();
    if (walker.listeners.copy != nullptr) walker.listeners.copy->Varint(slots[slot]);
  }
  walker.ReadLoop(*cell.field, slots, out);
  return 0;
}

}  // namespace

CellMap::CellMap(const Layout& layout) : layout_(layout) {
  std::vector<std::string> keys = FieldKeys(layout);
  for (const LayerPtr& layer : layout.layers) {
    for (const Step* field : layer->fields) {
      cells_.push_back({layer.get(), field, std::move(keys[cells_.size()])});
      Cell& cell = cells_.back();
      if (field->kind == StepKind::kLoop) {
        cell.outer_slots = OuterSlotsOf(*layer, *field);
      } else if (!ListVarints(field->type, cell.varints)) {
        cell.varints.clear();
      }
    }
  }
  std::size_t first_field = 0;
  for (const LayerPtr& layer : layout.layers) {
    MapFlags(*layer, first_field, layer->steps);
    first_field += layer->fields.size();
  }
}

void CellMap::MapFlags(const Layer& layer, std::size_t first_field,
                       const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    if (step.kind == StepKind::kLoop) continue;  // Its flags are inside its cell.
    if (step.kind == StepKind::kFlag) AddFlag(layer, &step);
    if (step.kind == StepKind::kIf && GuardsOneField(layer, step)) {
      flags_.emplace_back(&step.condition, first_field + step.body[0].position);
      cells_[flags_.back().second].is_guarded = true;
    } else if (step.kind == StepKind::kIf) {
      MapFlags(layer, step.condition);
    }
    MapFlags(layer, first_field, step.body);
    MapFlags(layer, first_field, step.otherwise);
  }
}

void CellMap::MapFlags(const Layer& layer, const Expression& condition) {
  if (condition.op == Operator::kFlag) AddFlag(layer, &condition);
  for (const Expression& operand : condition.operands) MapFlags(layer, operand);
}

void CellMap::AddFlag(const Layer& layer, const void* site) {
  flags_.emplace_back(site, cells_.size());
  cells_.push_back({&layer});
}

const CellMap::Cell& CellMap::At(std::size_t cell) const {
  if (cell >= cells_.size()) ThrowMalformed("a change of a field that its object lacks");
  return cells_[cell];
}

std::optional<std::size_t> CellMap::Find(std::string_view layer, std::string_view field) const {
  for (std::size_t i = 0; i < layout_.field_count; ++i) {
    if (cells_[i].field->name == field && cells_[i].layer->name == layer) return i;
  }
  return std::nullopt;
}

std::size_t CellMap::CellOfFlag(const void* site) const {
  return std::ranges::find(flags_, site, &std::pair<const void*, std::size_t>::first)->second;
}

// The actor that takes one layer apart. See run_steps.h.
class CellCodec::Splitter {
 public:
  Splitter(CellCodec& codec, const CellMap& map, Decoder& in, Cells& cells)
      : map_(map), in_(in), cells_(cells), copy_(codec.scratch_), walker_(codec.layouts_, in) {
    walker_.listeners.copy = &copy_;
    walker_.listeners.has_met_secret = &has_met_secret_;
  }

  void Run(const Layer& layer) {
    slots_ = SlotsFor(layer);
    has_secret_slot_ = false;
    RunSteps(layer.steps, slots_, *this);
    first_field_ += layer.fields.size();
  }

  bool Bit(const void* site) {
    const bool is_set = in_.Bit();
    cells_[map_.CellOfFlag(site)].is_present = is_set;
    return is_set;
  }

  std::uint64_t Field(const Step& step) {
    has_met_secret_ = step.role == FieldRole::kSecret;
    has_secret_slot_ = has_secret_slot_ || (has_met_secret_ && step.slot != 0);
    if (step.usual && !in_.Bit()) {
      Keep(step, AsBytes(*step.usual));
      if (step.slot == 0) return 0;
      Decoder usual(AsBytes(*step.usual));
      const Layouts none;
      return Walker(none, usual).ReadValue(step.type, nullptr);
    }
    // Most fields share no bits with others, and so are their own cells as they lie.
    const CellMap::Cell& cell = map_.All()[first_field_ + step.position];
    if (!cell.varints.empty() && cell.field == &step && step.slot == 0) {
      const std::byte* const start = in_.Position();
      for (const std::uint64_t most : cell.varints) in_.VarintUpTo(most);
      Keep(step, {start, in_.Position()});
      return 0;
    }
    copy_.Clear();
    const std::uint64_t bits = walker_.ReadValue(step.type, nullptr);
    Keep(step, copy_.Bytes());
    return bits;
  }

  template <class Turn>
  void Loop(const Step& step, const Turn& /*turn*/) {
    const CellMap::Cell& cell = map_.All()[first_field_ + step.position];
    copy_.Clear();
    has_met_secret_ = has_secret_slot_ && !cell.outer_slots.empty();
    for (const std::uint32_t slot : cell.outer_slots) copy_.Varint(slots_[slot]);
    walker_.ReadLoop(step, slots_, nullptr);
    Keep(step, copy_.Bytes());
  }

 private:
  void Keep(const Step& step, ByteSpan bytes) {
    CellValue& value = cells_[first_field_ + step.position];
    value.is_present = true;
    value.is_secret = has_met_secret_;
    value.bytes.clear();
    value.bytes.append(AsText(bytes));
  }

  const CellMap& map_;
  Decoder& in_;
  Cells& cells_;
  Encoder& copy_;
  Walker walker_;
  std::vector<std::uint64_t> slots_;
  std::size_t first_field_ = 0;
  bool has_met_secret_ = false;
  bool has_secret_slot_ = false;
};

// The actor that puts one together.
class CellCodec::Joiner {
 public:
  Joiner(CellCodec& codec, const CellMap& map, const Cells& cells)
      : codec_(codec), map_(map), cells_(cells), is_used_(cells.size()) {}

  void Run(const Layer& layer) {
    slots_ = SlotsFor(layer);
    RunSteps(layer.steps, slots_, *this);
    first_field_ += layer.fields.size();
  }

  void RequireAllUsed() const {
    for (std::size_t i = 0; i < map_.Of().field_count; ++i) {
      if (cells_[i].is_present && !is_used_[i])
        throw Error(Concat("its field ", map_.All()[i].key, " would no longer be saved"));
    }
  }

  bool Bit(const void* site) {
    const bool is_set = cells_[map_.CellOfFlag(site)].is_present;
    codec_.scratch_.Bit(is_set);
    return is_set;
  }

  std::uint64_t Field(const Step& step) {
    const std::string& bytes = Take(step);
    Decoder in(AsBytes(bytes));
    Walker walker(codec_.layouts_, in);
    if (step.usual) codec_.scratch_.Bit(bytes != *step.usual);
    if (bytes != step.usual) walker.listeners.copy = &codec_.scratch_;
    const std::uint64_t bits = walker.ReadValue(step.type, nullptr);
    in.ExpectEnd();
    return bits;
  }

  template <class Turn>
  void Loop(const Step& step, const Turn& /*turn*/) {
    const CellMap::Cell& cell = map_.All()[first_field_ + step.position];
    Decoder in(AsBytes(Take(step)));
    for (const std::uint32_t slot : cell.outer_slots) {
      if (in.Varint() != slots_[slot])
        throw Error(Concat("its field ", cell.key, " would not fit the fields before it"));
    }
    Walker walker(codec_.layouts_, in);
    walker.listeners.copy = &codec_.scratch_;
    walker.ReadLoop(step, slots_, nullptr);
    in.ExpectEnd();
  }

 private:
  const std::string& Take(const Step& step) {
    const std::size_t index = first_field_ + step.position;
    if (!cells_[index].is_present)
      throw Error(Concat("its field ", map_.All()[index].key, " would have no value"));
    is_used_[index] = true;
    return cells_[index].bytes;
  }

  CellCodec& codec_;
  const CellMap& map_;
  const Cells& cells_;
  std::vector<bool> is_used_;
  std::vector<std::uint64_t> slots_;
  std::size_t first_field_ = 0;
};

const CellMap& CellCodec::MapOf(std::uint32_t layout) {
  if (layout >= layouts_.size()) ThrowMalformed("an object names a layout that is not stored");
  if (layout >= maps_.size()) maps_.resize(layouts_.size());
  if (maps_[layout] == nullptr) maps_[layout] = std::make_unique<CellMap>(*layouts_[layout]);
  return *maps_[layout];
}

std::uint32_t CellCodec::Split(ByteSpan record, Cells& cells) {
  Decoder in(record);
  const std::uint32_t layout = ReadLayoutNumber(in, layouts_.size());
  const CellMap& map = MapOf(layout);
  cells.resize(map.All().size());
  for (CellValue& value : cells) {
    value.is_present = value.is_secret = false;
    value.bytes.clear();
  }
  Splitter splitter(*this, map, in, cells);
  for (const LayerPtr& layer : map.Of().layers) splitter.Run(*layer);
  in.ExpectEnd();
  return layout;
}

std::string CellCodec::Join(std::uint32_t layout, const Cells& cells) {
  const CellMap& map = MapOf(layout);
  scratch_.Clear();
  scratch_.Varint(layout);
  Joiner joiner(*this, map, cells);
  for (const LayerPtr& layer : map.Of().layers) joiner.Run(*layer);
  joiner.RequireAllUsed();
  return std::string(AsText(scratch_.Bytes()));
}

std::optional<std::vector<const CellMap::Cell*>> CellCodec::FieldsThatDiffer(ByteSpan one,
                                                                             ByteSpan other) {
  Cells of_one;
  Cells of_other;
  const std::uint32_t layout = Split(one, of_one);
  if (Split(other, of_other) != layout) return std::nullopt;
  const CellMap& map = MapOf(layout);
  std::vector<const CellMap::Cell*> fields;
  for (std::size_t i = 0; i < map.Of().field_count; ++i) {
    if (of_one[i] != of_other[i]) fields.push_back(&map.All()[i]);
  }
  return fields;
}

Value CellCodec::Decode(const CellMap::Cell& cell, const CellValue& value) const {
  Value decoded;
  MarkAbsent(*cell.field, decoded);
  if (!value.is_present) return decoded;
  Decoder in(AsBytes(value.bytes));
  Walker walker(layouts_, in);
  WalkCell(walker, in, cell, &decoded);
  in.ExpectEnd();
  return decoded;
}

CellValue CellCodec::Relinked(const CellMap::Cell& cell, const CellValue& value,
                              const Relink& relink) const {
  if (cell.field == nullptr || value.bytes.empty()) return value;
  Decoder in(AsBytes(value.bytes));
  Walker walker(layouts_, in);
  OwningEncoder out;  // Not the scratch, since `relink` may use this codec.
  walker.listeners.copy = &out;
  walker.listeners.relink = &relink;
  WalkCell(walker, in, cell, nullptr);
  return {true, value.is_secret, std::string(AsText(out.Bytes()))};
}

ObjectId LinkIn(const CellValue& value) {
  return value.bytes.empty() ? ObjectId() : Decoder(AsBytes(value.bytes)).Id();
}

std::vector<ObjectId> LinksIn(const CellValue& value) {
  if (value.bytes.empty()) return {};
  Decoder in(AsBytes(value.bytes));
  std::vector<ObjectId> links(in.VarintUpTo(value.bytes.size()));
  for (ObjectId& link : links) link = in.Id();
  return links;
}

CellValue CellOfLinks(const CellMap::Cell& cell, const std::vector<ObjectId>& links) {
  if (links.empty() && cell.is_guarded) return {};
  OwningEncoder out;
  out.Varint(links.size());
  for (const ObjectId link : links) out.Id(link);
  return {true, false, std::string(AsText(out.Bytes()))};
}

std::pair<std::int64_t, std::int64_t> XAndYIn(const CellValue& value) {
  Decoder in(AsBytes(value.bytes));
  const std::int64_t x = UnZigZag(in.Varint());
  return {x, UnZigZag(in.Varint())};
}

std::optional<std::int64_t> IntegerIn(const CellMap::Cell& cell, const CellValue& value) {
  if (cell.field == nullptr || cell.field->kind != StepKind::kField || value.bytes.empty())
    return std::nullopt;
  const TypeShape& type = cell.field->type;
  if (type.kind != TypeKind::kSigned && type.kind != TypeKind::kUnsigned) return std::nullopt;
  Decoder in(AsBytes(value.bytes));
  const Layouts none;
  return static_cast<std::int64_t>(Walker(none, in).ReadValue(type, nullptr));
}

}  // namespace shardkeep::detail
