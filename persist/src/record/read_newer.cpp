// Reads decoded fields into this build's members, by name: a layer that a newer build has saved, or
// one field that an operator gives.
#include "base/concat.h"
#include "record/layer_text.h"
#include "record/read_object.h"

namespace shardkeep::detail {
namespace {

void ReadConverted(GenericReader r, const Value& saved, const Step& ours,
                   const FieldBinder::Member& member, Rollback rollback) {
  const ReaderState& state = Access::State(r);
  Decoder in = Codec::AtValue(*saved.field, saved.start);
  OwningEncoder converted;
  if (Codec(state.plans->Stored())
          .Convert(*saved.type, ours.type, in, state.depth - 1, converted)) {
    In(r) = Decoder(converted.Bytes());
    member.read(r, member.address);
  } else if (rollback != Rollback::kLostFieldsToo) {
    throw SchemaError(Concat("a newer build has saved a value of ", saved.field->name,
                             " that does not fit this build's ", TypeText(ours.type),
                             "\n  Nothing was changed. To make each such value zero or empty, pass "
                             "--reset-lost-fields."));
  }
}

// A member whose field was skipped, or is given up, is left as T{}.
// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as this build's own loops.
void ReadMatching(GenericReader& r, const std::vector<Value>& saved,
                  const std::vector<const Step*>& ours, const FieldBinder& members,
                  Rollback rollback) {
  for (const Value& field : saved) {
    const Step* const match = MatchField(*field.field, ours, Access::State(r).plans->Types());
    const FieldBinder::Member* const member =
        match != nullptr ? members.Find(match->site.tag) : nullptr;
    if (member == nullptr) continue;
    member->reset(member->address);
    if (!field.present) continue;
    if (field.type != nullptr) {
      ReadConverted(r, field, *match, *member, rollback);
      continue;
    }
    auto element = field.items.begin();
    member->refill(r, field.items.size(), [&](const FieldBinder& its_members) {
      ReadMatching(r, (element++)->items, match->fields, its_members, rollback);
    });
  }
}

}  // namespace

void ReadCell(GenericReader& r, const Layout::Cell& saved, const CellValue& value, const Step& ours,
              const FieldBinder& members) {
  const FieldBinder::Member& member = *members.Find(ours.site.tag);
  if (!value.is_present) return member.reset(member.address);
  if (ours.kind == StepKind::kLoop) {
    const Value loop = Codec(Access::State(r).plans->Stored()).Decode(saved, value);
    return ReadMatching(r, {loop}, {&ours}, members, Rollback::kNothing);
  }
  In(r) = Decoder(AsBytes(value.bytes));
  member.read(r, member.address);
}

void ReadNewerLayer(GenericReader& r, const LayerPlan& plan, void* object) {
  ReaderState& state = Access::State(r);
  FieldBinder members;
  if (plan.type->bind != nullptr) plan.type->bind(object, members);
  ReadMatching(r, Codec(state.plans->Stored()).DecodeLayer(*plan.saved, state.in, state.depth - 1),
               plan.ours->fields, members, plan.rollback);
}

}  // namespace shardkeep::detail
