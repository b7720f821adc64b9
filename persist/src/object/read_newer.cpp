// Rolling back a deploy: follows a newer build's stored steps, and reads each field that this build
// also has straight into its member.
#include "base/concat.h"
#include "object/convert_value.h"
#include "object/read_object.h"
#include "schema/layer_text.h"
#include "schema/run_steps.h"

namespace shardkeep::detail {
namespace {

class NewerActor {
 public:
  // Known members start as T{}, which is what they stay if a condition skips them.
  NewerActor(GenericReader& r, Rollback rollback, const std::vector<const Step*>& saved,
             const std::vector<const Step*>& ours, const FieldBinder& members)
      : r_(r), state_(Access::State(r)), rollback_(rollback), ours_(ours), members_(members) {
    for (const Step* field : saved) {
      if (const FieldBinder::Member* member = MemberFor(*field)) member->reset(member->address);
    }
  }

  bool Bit(const void* /*site*/) { return r_.Flag(); }

  std::uint64_t Field(const Step& step) {
    const Decoder before = state_.in;
    const std::uint64_t bits =
        Walker(state_.plans->Stored(), state_.in, state_.depth - 1).ReadField(step, nullptr);
    if (const FieldBinder::Member* member = MemberFor(step)) {
      GenericReader again = r_;
      In(again) = before;
      if (step.usual && !again.Flag()) In(again) = Decoder(AsBytes(*step.usual));
      OwningEncoder converted;
      if (Convert(step, In(again), converted)) {
        In(again) = Decoder(converted.Bytes());
        member->read(again, member->address);
      }
    }
    return bits;
  }

  template <class Turn>
  void Loop(const Step& step, const Turn& turn) {
    const std::size_t count = state_.in.LoopCount();
    const Step* match = MatchField(step, ours_, state_.plans->Types());
    const std::vector<const Step*> none;
    const auto read_element = [&](const FieldBinder& element) {
      NewerActor actor(r_, rollback_, step.fields, match == nullptr ? none : match->fields,
                       element);
      turn(actor);
    };
    if (match != nullptr) return members_.Find(match->site.slot)->refill(r_, count, read_element);
    for (std::size_t i = 0; i < count; ++i) read_element(FieldBinder());
  }

 private:
  // Returns false if the value is given up.
  bool Convert(const Step& saved, Decoder& in, Encoder& out) const {
    const TypeShape& type = MatchField(saved, ours_, state_.plans->Types())->type;
    if (ConvertValue(saved.type, type, state_.plans->Stored(), state_.depth - 1, in, out))
      return true;
    if (rollback_ == Rollback::kLostFieldsToo) return false;
    throw SchemaError(Concat("a newer build has saved a value of ", saved.name,
                             " that does not fit this build's ", TypeText(type),
                             "\n  Nothing was changed. To make each such value zero or empty, pass "
                             "--reset-lost-fields."));
  }

  [[nodiscard]] const FieldBinder::Member* MemberFor(const Step& saved) const {
    const Step* match = MatchField(saved, ours_, state_.plans->Types());
    return match == nullptr ? nullptr : members_.Find(match->site.slot);
  }

  GenericReader& r_;
  ReaderState& state_;
  Rollback rollback_;
  const std::vector<const Step*>& ours_;
  const FieldBinder& members_;
};

}  // namespace

void ReadNewerLayer(GenericReader& r, const LayerPlan& plan, void* object) {
  FieldBinder members;
  if (plan.type->bind != nullptr) plan.type->bind(object, members);
  NewerActor actor(r, plan.rollback, plan.saved->fields, plan.ours->fields, members);
  RunLayer(*plan.saved, actor);
}

}  // namespace shardkeep::detail
