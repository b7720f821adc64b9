#include "engine/own_records.h"

#include "base/invariant.h"
#include "record/read_object.h"

namespace shardkeep::detail {

const ReadPlans& OwnRecords::Plans() {
  if (!plans_) plans_.emplace(Layouts(), registry_, Services(), Rollback::kNothing);
  plans_->Append(layouts_.From(plans_->Stored().size()));
  return *plans_;
}

void OwnRecords::ReadOver(const TypeInfo& type, void* object, ByteSpan record, Changes changes) {
  GenericReader r;
  ReaderState& state = Access::State(r);
  state.in = Decoder(record);
  state.plans = &Plans();
  state.table = &table_;
  state.new_ids = changes.new_ids;
  state.lender = changes.lender;
  state.overwrites = true;
  const ReadPlan& plan = plans_->Next(state.in);
  SHARDKEEP_CHECK(plan.type == nullptr || plan.type == type.lineage[type.depth],
                  "a record is read over an object of its own class");
  // A dormant object's unknown layers never change, so it keeps those that it has.
  ReadLayers(r, plan, object, changes.layers);
  if (changes.layers >= plan.layers.size()) state.in.ExpectEnd();
}

std::string OwnRecords::RecordOf(const Entity& entity) {
  OwningWriter w(&layouts_);
  WriteEntity(w, entity);
  return std::string(AsText(Out(w).Bytes()));
}

std::optional<std::vector<const Layout::Cell*>> OwnRecords::FieldsThatDiffer(ByteSpan one,
                                                                             ByteSpan other) {
  return Codec(Plans().Stored()).FieldsThatDiffer(one, other);
}

}  // namespace shardkeep::detail
