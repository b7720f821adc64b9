#include "engine/reviver.h"

#include "base/concat.h"
#include "base/words.h"
#include "engine/database_parts.h"
#include "object/read_object.h"
#include "schema/walker.h"

namespace shardkeep::detail {

Reviver::Reviver(Database& database, Layouts layouts, const Services& services,
                 ReviverOptions options)
    : database_(database),
      options_(options),
      plans_(std::move(layouts), database.Types(), services, Rollback::kNothing),
      scratch_(&database.state_->table.layouts) {
  if (!options.keeps_dormant) return;
  for (const ReadPlan& plan : plans_.All()) RefuseDormantConverters(plan);
}

const TypeInfo& Reviver::TypeIn(ByteSpan record) const {
  Decoder in(record);
  const ReadPlan& plan = plans_.Next(in);
  if (!plan.problems.empty()) throw SchemaError(plan.problems.front());
  if ((!plan.kept.empty() && !options_.keeps_dormant) || plan.type == nullptr ||
      plan.type->to_entity == nullptr)
    throw SchemaError("this build lacks its type");
  return *plan.type;
}

// Only a Converter's own Read hook can find the links and times in its bytes.
void Reviver::RefuseDormantConverters(const ReadPlan& plan) {
  const auto refuse = [&](const auto& self, const TypeShape& type) -> void {
    for (const TypeShape& element : type.elements) self(self, element);
    if (type.kind != TypeKind::kCustom) return;
    throw SchemaError(Concat("this build lacks the type ", Printable(plan.kept.back()->name),
                             ", and so cannot bring the links and times of its ",
                             Printable(type.name), " into this world"));
  };
  for (const Layer* layer : plan.kept)
    ForEachStep(layer->steps, [&](const Step& step) { refuse(refuse, step.type); });
}

std::unique_ptr<Dormant> Reviver::Read(ByteSpan record, void* object) const {
  GenericReader r;
  ReaderState& state = Access::State(r);
  state.in = Decoder(record);
  state.plans = &plans_;
  state.table = &database_.state_->table;
  state.new_ids = this;
  state.converter_time_shift = options_.converter_time_shift;
  std::unique_ptr<Dormant> dormant = ReadLayers(r, plans_.Next(state.in), object);
  state.in.ExpectEnd();
  return dormant;
}

AnyObject Reviver::ReadOnTrial(ByteSpan record) const {
  AnyObject trial = MakeDefault(TypeIn(record));
  const ForbidFollowingRefs forbidden(kReadingOnTrial);
  Read(record, trial.Object());
  return trial;
}

void Reviver::Check(ByteSpan record) const { static_cast<void>(ReadOnTrial(record)); }

std::vector<std::string> Reviver::ConservedIn(ByteSpan record) const {
  const AnyObject trial = ReadOnTrial(record);
  const TypeInfo& type = *trial.Type();
  return database_.state_->transactions.Accounts().DescribeAmountsOf(
      type, *type.to_entity(trial.Object()));
}

Ref<Entity> Reviver::Create(ObjectId old_id, ByteSpan record) {
  const TypeInfo& type = TypeIn(record);
  if (type.kind != KindOf(old_id.serial)) {
    throw SchemaError(Concat(type.name, " ", old_id, " was saved as ",
                             ToString(KindOf(old_id.serial)), ", which it is not in this build"));
  }
  Entity& entity = database_.Construct(type);
  database_.Attach(entity, type, Serial{}, false);
  Redirect(old_id, entity.Id());
  return RefTo(entity);
}

void Reviver::Fill(Ref<Entity> entity, ByteSpan record, const std::function<void(Entity&)>& mend) {
  const Editor<Entity> edit = entity.Edit();
  database_.OnDetaching(*edit);
  if (std::unique_ptr<Dormant> dormant = Read(record, TypeOf(*edit).from_entity(&*edit)))
    Access::State(*edit).type = &dormant.release()->type;
  mend(*edit);
  database_.OnAttached(*edit);
}

void Reviver::ReadOver(const Entity& entity, ByteSpan record) {
  const Editor<Entity> edit(entity);
  database_.OnDetaching(*edit);
  const TypeInfo& type = TypeOf(entity);
  database_.state_->records.ReadOver(type, type.from_entity(&entity), record, {.new_ids = this});
  database_.OnAttached(*edit);
}

void Reviver::Relink(Ref<Entity> entity) { ReadOver(*entity, RecordOf(*entity)); }

void Reviver::Overwrite(Ref<Entity> entity, ByteSpan record) {
  const std::string& name = plans_.Stored()[LayoutNumberOf(plans_.Stored(), record)]->Name();
  if (name != entity->TypeName() && &TypeIn(record) != &TypeOf(*entity))
    database_.ReplaceWith(*entity, TypeIn(record));
  ReadOver(*entity, record);
}

ByteSpan Reviver::RecordOf(const Entity& entity) {
  Out(scratch_).Clear();
  WriteEntity(scratch_, entity);
  return Out(scratch_).Bytes();
}

std::size_t Reviver::LayoutsOfWorld() const {
  return database_.state_->table.layouts.From(0).size();
}

ObjectId Reviver::Find(ObjectId old) const {
  const auto found = new_ids_.find(old);
  if (found != new_ids_.end()) return found->second;
  const bool is_cut = options_.cuts_other_links && old.serial != Serial{};
  return is_cut ? ObjectId{old.serial, kDeadGeneration} : old;
}

}  // namespace shardkeep::detail
