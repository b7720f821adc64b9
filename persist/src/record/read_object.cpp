#include "record/read_object.h"

#include <algorithm>

#include "base/concat.h"
#include "base/words.h"
#include "record/layer_text.h"

namespace shardkeep::detail {

// Where each retired field of one object lies in its record. Upgrade reads them from there.
class RetiredValues {
 public:
  struct Entry {
    const TypeInfo* owner;  // The layer whose Upgrade may ask for it.
    std::string name;
    const Step* step;
    Decoder at;
  };

  explicit RetiredValues(const GenericReader& r) : reader(r) {}

  [[nodiscard]] std::vector<const Entry*> Named(std::string_view name) const {
    std::vector<const Entry*> found;
    for (const Entry& entry : entries) {
      if (entry.owner == layer->type && entry.name == name) found.push_back(&entry);
    }
    return found;
  }

  const GenericReader& reader;
  const LayerPlan* layer = nullptr;
  std::vector<Entry> entries;
};

namespace {

// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as the loops that have been decoded.
void NoteRetired(const LayerPlan& base, const std::vector<Value>& fields, RetiredValues& retired) {
  for (const Value& field : fields) {
    if (!field.present) continue;
    if (field.type != nullptr) {
      retired.entries.push_back(
          {base.type, Concat(base.saved->name, ".", field.field->name), field.field, field.start});
      continue;
    }
    for (const Value& element : field.items) NoteRetired(base, element.items, retired);
  }
}

bool RetiresField(const Program& program, std::string_view name) {
  bool found = std::any_of(program.retired_bases.begin(), program.retired_bases.end(),
                           [&](const std::string& base) { return name.starts_with(base + "."); });
  ForEachStep(program.steps, [&](const Step& step) {
    found = found || (step.role == FieldRole::kRetired && step.name == name);
  });
  return found;
}

void ReadOutdatedLayer(GenericReader& r, const LayerPlan& plan, void* object,
                       RetiredValues& retired) {
  ReaderState& state = Access::State(r);
  retired.layer = &plan;
  state.reshaped = state.reshaped || plan.run_upgrade || plan.action != LayerPlan::Action::kRead;
  switch (plan.action) {
    case LayerPlan::Action::kRead:
      if (plan.type->deserialize != nullptr) plan.type->deserialize(object, r);
      if (plan.run_upgrade) {
        UpgradeContext old(plan.saved->version, retired, state.plans->HostServices());
        try {
          plan.type->upgrade(object, old);
        } catch (...) {
          state.in = Decoder();  // So that the field which was read last does not get the blame.
          throw;
        }
      }
      break;
    case LayerPlan::Action::kReadNewer:
      ReadNewerLayer(r, plan, object);
      break;
    default:
      NoteRetired(plan,
                  Codec(state.plans->Stored()).DecodeLayer(*plan.saved, state.in, state.depth - 1),
                  retired);
  }
}

void ReadOutdatedLayers(GenericReader& r, const ReadPlan& plan, void* object, std::size_t count) {
  ReaderState& state = Access::State(r);
  RetiredValues retired(r);
  RetiredValues* const outer_retired = std::exchange(state.retired, &retired);
  state.outdated = true;
  for (const LayerPlan& layer : std::span(plan.layers).first(count)) {
    state.version = layer.saved->version;
    state.has_member = layer.has_member.data();
    ReadOutdatedLayer(r, layer,
                      layer.type == nullptr ? nullptr : LayerOf(*plan.type, object, *layer.type),
                      retired);
  }
  state.retired = outer_retired;
}

// The usual case: the saved layers are the class's own, from its root on.
void ReadCurrentLayers(GenericReader& r, const ReadPlan& plan, void* object, std::size_t count) {
  ReaderState& state = Access::State(r);
  std::array<void*, kMaxLayers> parts;
  for (std::size_t depth = plan.current.size(); depth-- > 0;) {
    parts[depth] = object;
    if (depth > 0) object = plan.current[depth].to_base(object);
  }
  for (std::size_t depth = 0; depth < count; ++depth) {
    const ReadPlan::CurrentLayer& layer = plan.current[depth];
    if (layer.deserialize == nullptr) continue;
    state.version = layer.version;
    state.has_member = layer.has_member;
    layer.deserialize(parts[depth], r);
  }
}

std::unique_ptr<Dormant> KeepUnknownLayers(ReaderState& state, const ReadPlan& plan) {
  auto dormant = std::make_unique<Dormant>(plan.type != nullptr ? *plan.type : TypeInfo());
  dormant->layout = plan.dormant_layout;
  dormant->kept_layers = plan.kept.size();
  Rewrite rewrite;
  rewrite.layout_number = [&](std::uint32_t stored) {
    dormant->parts.push_back(state.plans->Stored()[stored]);
    return static_cast<std::uint32_t>(dormant->parts.size() - 1);
  };
  if (state.new_ids != nullptr) rewrite.link = [&](ObjectId id) { return state.new_ids->Find(id); };
  OwningEncoder values;
  for (const Layer* layer : plan.kept)
    Codec(state.plans->Stored()).CopyLayer(*layer, state.in, state.depth - 1, rewrite, values);
  dormant->values = AsText(values.Bytes());
  return dormant;
}

const ReadPlan& NextPlan(GenericReader& r) {
  ReaderState& state = Access::State(r);
  if (state.plans == nullptr)
    throw Error("a persistent class cannot be read by a Converter's Read hook");
  return state.plans->Next(state.in);
}

}  // namespace

std::unique_ptr<Dormant> ReadLayers(GenericReader& r, const ReadPlan& plan, void* object,
                                    std::size_t most_layers) {
  ReaderState& state = Access::State(r);
  if (!plan.problems.empty()) [[unlikely]]
    throw SchemaError(plan.problems.front());
  if (state.depth > kMaxNesting) [[unlikely]]
    ThrowMalformed("sub-objects nest too deep");
  const int outer_version = state.version;
  const char* const outer_members = state.has_member;
  ++state.depth;
  const std::size_t count = std::min(most_layers, plan.layers.size());
  if (plan.outdated) {
    ReadOutdatedLayers(r, plan, object, count);
  } else {
    ReadCurrentLayers(r, plan, object, count);
  }
  const bool keeps_more = !plan.kept.empty() && count == plan.layers.size();
  std::unique_ptr<Dormant> dormant = keeps_more ? KeepUnknownLayers(state, plan) : nullptr;
  --state.depth;
  state.version = outer_version;
  state.has_member = outer_members;
  return dormant;
}

void ReadObjectInto(GenericReader& r, const TypeInfo& type, void* object) {
  const ReadPlan& plan = NextPlan(r);
  if (plan.type != &type || !plan.kept.empty()) {
    throw SchemaError(
        Concat("the saved value is a ",
               plan.kept.empty() ? plan.type->name : Printable(plan.kept.back()->name), ", not a ",
               type.name));
  }
  ReadLayers(r, plan, object);
}

AnyObject ReadOwned(GenericReader& r) {
  const ReadPlan& plan = NextPlan(r);
  AnyObject value;
  if (plan.type != nullptr) {
    if (plan.type->to_entity != nullptr) {
      throw SchemaError(
          Concat(plan.type->name, " was saved as an Owned value, but is an entity in this build"));
    }
    value = MakeDefault(*plan.type);
  }
  if (auto dormant = ReadLayers(r, plan, value.Object()))
    value.MakeDormant(&dormant.release()->type);
  return value;
}

void ThrowBitFieldTooNarrow() {
  throw BitFieldTooNarrow("the value does not fit its bit-field; widen that");
}

std::uint64_t SkipRetired(GenericReader& r, std::uint32_t tag) {
  ReaderState& state = Access::State(r);
  const LayerPlan& layer = *state.retired->layer;
  const Step& step = *layer.step_of_member[tag];
  state.retired->entries.push_back({layer.type, step.name, &step, state.in});
  return Codec(state.plans->Stored()).SkipField(step, state.in, state.depth - 1);
}

std::size_t CountRetired(const RetiredValues& values, std::string_view name) {
  if (!RetiresField(*values.layer->program, name)) {
    throw SchemaError(Concat(values.layer->type->name, "::Upgrade asks for ", name,
                             ", but its Serialize retires no such field"));
  }
  return values.Named(name).size();
}

void ReadRetired(const RetiredValues& values, std::string_view name, std::size_t index,
                 const ValueReader& reader, void* value) {
  const RetiredValues::Entry& entry = *values.Named(name).at(index);
  GenericReader r = values.reader;
  const TypeShape asked = reader.shape();
  const TypeShape& saved = entry.step->type;
  // An enum that has been renumbered or removed is asked for as its number.
  const bool as_number = saved.kind == TypeKind::kEnum && asked.kind != TypeKind::kEnum;
  if (!SameType(as_number ? saved.elements[0] : saved, asked, Access::State(r).plans->Types())) {
    throw SchemaError(Concat(entry.owner->name, "::Upgrade asks for ", name, " as ",
                             TypeText(asked), ", but it was saved as ", TypeText(saved)));
  }
  In(r) = Codec::AtValue(*entry.step, entry.at);
  reader.read(r, value);
}

}  // namespace shardkeep::detail

const void* shardkeep::Services::Find(const std::type_info& type) const {
  for (const auto& [provided, service] : services_) {
    if (*provided == type) return service;
  }
  throw Error(detail::Concat("an Upgrade hook needs the service ", type.name(),
                             ", which the host did not provide"));
}
