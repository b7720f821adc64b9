#include "engine/live_fields.h"

#include "engine/database_parts.h"

namespace shardkeep::detail {
namespace {

const TypeInfo& WriterOfCell(const TypeInfo& type, const Layout& layout, std::size_t cell) {
  const auto layer = std::ranges::find(layout.layers, layout.At(cell).layer, &LayerPtr::get);
  return *type.lineage.at(static_cast<std::size_t>(layer - layout.layers.begin()));
}

// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as this build's own type.
bool MayHoldObjects(const TypeShape& type) {
  return type.kind == TypeKind::kStruct || type.kind == TypeKind::kOwned ||
         std::ranges::any_of(type.elements, MayHoldObjects);
}

}  // namespace

SavedMember::SavedMember(const TypeInfo& its_type, LayoutPtr its_layout, std::size_t its_cell)
    : type(its_type),
      layout(std::move(its_layout)),
      cell(its_cell),
      step(*layout->At(cell).field),
      layer(WriterOfCell(type, *layout, cell)) {}

LiveFields::LiveFields(Database& database)
    : database_(database), scratch_(&Access::State(database)->table.layouts) {}

void LiveFields::CatchUp() {
  const Layouts more = Access::State(database_)->table.layouts.From(layouts_.size());
  layouts_.insert(layouts_.end(), more.begin(), more.end());
  if (plans_ && !more.empty()) plans_->Append(more);
}

Record LiveFields::RecordOf(const Entity& entity) {
  Out(scratch_).Clear();
  WriteEntity(scratch_, entity);
  Out(scratch_).Room(kRecordSlack);
  CatchUp();
  return {entity.Id(), Out(scratch_).Bytes()};
}

CellValue LiveFields::SavedValueOf(const SavedMember& member, const Entity& entity) {
  const Record record = RecordOf(entity);
  Codec(layouts_).Split(record.bytes, split_);
  return split_.cells.at(member.cell);
}

CellValue LiveFields::ValueOf(const SavedMember& member, const Entity& entity) {
  if (member.step.kind == StepKind::kLoop) return SavedValueOf(member, entity);
  FieldBinder members(member.step.site.tag);
  member.layer.bind(LayerOf(member.type, member.type.from_entity(&entity), member.layer), members);
  const FieldBinder::Member& bound = *members.Find(member.step.site.tag);
  WriterState& state = Access::State<GenericWriter>(scratch_);
  state.out.Clear();
  state.home = Access::State(entity).table;
  const SerializeScope scope(state, member.type);
  bound.write(scratch_, bound.address);
  if (MayHoldObjects(member.step.type)) CatchUp();
  return {true, false, std::string(AsText(state.out.Bytes()))};
}

void LiveFields::Write(const SavedMember& member, void* object, const Layout::Cell& saved,
                       const CellValue& value, const NewIds& links) {
  if (!plans_ && (member.step.kind == StepKind::kLoop || MayHoldObjects(member.step.type)))
    plans_.emplace(layouts_, database_.Types(), Services(), Rollback::kNothing);
  GenericReader r;
  ReaderState& state = Access::State(r);
  state.plans = plans_ ? &*plans_ : nullptr;
  state.table = &Access::State(database_)->table;
  state.new_ids = &links;
  state.depth = 1;
  state.overwrites = true;
  FieldBinder members(member.step.site.tag);
  member.layer.bind(LayerOf(member.type, object, member.layer), members);
  ReadCell(r, saved, value, member.step, members);
}

}  // namespace shardkeep::detail
