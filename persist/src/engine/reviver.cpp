#include "engine/reviver.h"

#include "engine/database_parts.h"
#include "schema/walker.h"

namespace shardkeep::detail {

Reviver::Reviver(Database& database, Layouts layouts, const Services& services)
    : database_(database),
      plans_(std::move(layouts), database.Types(), services, false),
      scratch_(&database.state_->table.layouts) {}

const TypeInfo& Reviver::TypeIn(ByteSpan record) const {
  Decoder in(record);
  const ReadPlan& plan = plans_.Next(in);
  if (!plan.kept.empty() || plan.type == nullptr || plan.type->to_entity == nullptr)
    throw SchemaError("this build lacks its type");
  return *plan.type;
}

void Reviver::Read(ByteSpan record, void* object) const {
  GenericReader r;
  ReaderState& state = Access::State(r);
  state.in = Decoder(record);
  state.plans = &plans_;
  state.table = &database_.state_->table;
  state.new_ids = this;
  ReadObjectInto(r, TypeIn(record), object);
  state.in.ExpectEnd();
}

void Reviver::Check(ByteSpan record) const {
  AnyObject trial(TypeIn(record));
  trial.Adopt(trial.Type()->construct(trial.Memory()));
  const ForbidFollowingRefs forbidden(kReadingOnTrial);
  Read(record, trial.Object());
}

Ref<Entity> Reviver::Create(ObjectId old_id, ByteSpan record) {
  const TypeInfo& type = TypeIn(record);
  Entity& entity = database_.Construct(type);
  database_.Attach(entity, type, Serial{}, false);
  Redirect(old_id, entity.Id());
  return RefTo(entity);
}

void Reviver::Fill(Ref<Entity> entity, ByteSpan record, const std::function<void(Entity&)>& mend) {
  const Editor<Entity> edit = entity.Edit();
  database_.OnDetaching(*edit);
  Read(record, TypeOf(*edit).from_entity(&*edit));
  mend(*edit);
  database_.OnAttached(*edit);
}

void Reviver::ReadOver(const Entity& entity, ByteSpan record) {
  const Editor<Entity> edit(entity);
  database_.OnDetaching(*edit);
  database_.state_->transactions.Overwrite(*edit, record, this);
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
  return found == new_ids_.end() ? old : found->second;
}

}  // namespace shardkeep::detail
