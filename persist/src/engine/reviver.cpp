#include "engine/reviver.h"

#include "base/concat.h"
#include "base/invariant.h"
#include "base/words.h"
#include "engine/database_parts.h"
#include "engine/ledger_notes.h"
#include "record/codec.h"
#include "record/read_object.h"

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
  return database_.state_->books.DescribeAmountsOf(type, *type.to_entity(trial.Object()));
}

// An object of the record's class, with its defaults.
Ref<Entity> Reviver::Create(const Change::Step& revival) {
  SHARDKEEP_CHECK(revival.before.empty(), "what comes back was not there");
  const ObjectId old_id = revival.id;
  const TypeInfo& type = TypeIn(AsBytes(revival.after));
  if (type.kind != KindOf(old_id.serial)) {
    throw SchemaError(Concat(type.name, " ", old_id, " was saved as ",
                             ToString(KindOf(old_id.serial)), ", which it is not in this build"));
  }
  Entity& entity = database_.Construct(type);
  database_.Attach(entity, type, Serial{}, false);
  Redirect(old_id, entity.Id());
  return RefTo(entity);
}

// The record's layouts are the world's own.
void Reviver::Overwrite(Ref<Entity> entity, ByteSpan record) {
  const Editor<Entity> edit = entity.Edit();
  database_.OnDetaching(*edit);
  const TypeInfo& type = TypeOf(*edit);
  database_.state_->records.ReadOver(type, type.from_entity(&*edit), record, {.new_ids = this});
  database_.OnAttached(*edit);
}

Reviver::Applied Reviver::Apply(const Change& change, const Mend& mend) {
  SHARDKEEP_CHECK(TransactionsOf(database_).IsOpen(), "a change is applied whole or not at all");
  Applied applied;
  for (const Change::Step& step : change.removals) {
    SHARDKEEP_CHECK(step.after.empty(), "nothing is left of what is removed");
    database_.Database::Delete(database_.Find(step.id));
  }
  // All are made before any is read, so that the links among them have somewhere to lead.
  for (const Change::Step& step : change.revivals) applied.revived.push_back(Create(step));
  for (std::size_t i = 0; i < change.revivals.size(); ++i) {
    const Editor<Entity> edit = applied.revived[i].Edit();
    database_.OnDetaching(*edit);
    if (auto dormant = Read(AsBytes(change.revivals[i].after), TypeOf(*edit).from_entity(&*edit)))
      Access::State(*edit).type = &dormant.release()->type;
    if (mend) mend(i, *edit);
    database_.OnAttached(*edit);
  }
  for (const Change::Step& step : change.alterations) {
    const Ref<Entity> entity = applied.altered.emplace_back(database_.Find(step.id));
    SHARDKEEP_CHECK(entity, "what is altered is there");
    const ByteSpan record = AsBytes(step.after);
    if (Codec(plans_.Stored()).LayoutOf(record).Name() != entity->TypeName() &&
        &TypeIn(record) != &TypeOf(*entity))
      database_.ReplaceWith(*entity, TypeIn(record));
    Overwrite(entity, record);
  }
  for (const ObjectId id : change.referrers) {
    if (const Ref<Entity> referrer = database_.Find(Find(id)))
      Overwrite(applied.altered.emplace_back(referrer), RecordOf(*referrer));
  }
  for (const ConservedTotal& total :
       change.flows.empty() ? std::vector<ConservedTotal>() : database_.Totals()) {
    const auto flow = change.flows.find(total.name);
    if (flow == change.flows.end()) continue;
    database_.Mint(total.name, flow->second.minted);
    database_.Burn(total.name, flow->second.burned);
  }
  if (!change.reverts.empty()) NoteReverted(database_, change.reverts);
  return applied;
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
