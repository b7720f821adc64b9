// Registry::SelfTest. It invents records from the schema, so it needs nothing of a class but its
// Serialize, and it exercises the generated reader and the schema decoder against each other.
#include "record/self_test.h"

#include <random>
#include <set>

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/malformed_error.h"
#include "record/prop_parts.h"
#include "record/read_object.h"
#include "record/value_json.h"
#include "record/walk.h"
#include "record/write_object.h"

namespace shardkeep {
namespace detail {
namespace {

constexpr int kRounds = 20;
constexpr int kFirstRoundOfBits = 8;  // From here on numbers are 0 or 1, which fit a bit-field.
// From here on a tested one is beside a condition's constant.
constexpr int kFirstRoundOfEdges = 10;
constexpr int kDeepestSample = 3;  // Ends recursive types.

void AddEdges(const Expression& condition, std::vector<std::uint64_t>& edges) {
  for (const Expression& operand : condition.operands) AddEdges(operand, edges);
  if (condition.op == Operator::kConstant)
    edges.insert(edges.end(), {condition.value, condition.value + 1});
}

// Writes values that fit a schema. Round 0 takes every flag; later rounds toss for them.
class Sampler {
 public:
  Sampler(const Registry& registry, LayoutTable& layouts, Encoder& out, int round)
      : registry_(registry),
        layouts_(layouts),
        out_(out),
        round_(round),
        random_(static_cast<unsigned>(round)) {}

  void Object(const TypeInfo& type) {
    const std::uint32_t number = layouts_.NumberOf(type);
    const LayoutPtr layout = layouts_.From(number).front();
    out_.Varint(number);
    ++depth_;
    for (const LayerPtr& layer : layout->layers) {
      ForEachStep(layer->steps, [&](const Step& step) {
        if (step.kind == StepKind::kIf) AddEdges(step.condition, edges_);
      });
      Operands operands = OperandsFor(*layer);
      Operands* const outer = std::exchange(operands_, &operands);
      RunSteps(layer->steps, operands, *this);
      operands_ = outer;
    }
    --depth_;
  }

  bool Flag(const void* /*site*/) { return Bit(); }

  bool Bit() {
    const bool bit = depth_ <= kDeepestSample && (round_ == 0 || random_() % 3 != 0);
    out_.Bit(bit);
    return bit;
  }

  std::uint64_t Field(const Step& step) {
    if (step.kind == StepKind::kLoop) return Loop(step);
    if (step.usual) out_.Bit(true);
    const bool is_integer =
        step.type.kind == TypeKind::kSigned || step.type.kind == TypeKind::kUnsigned;
    if (round_ >= kFirstRoundOfEdges && step.operand != 0 && is_integer && !edges_.empty()) {
      const std::uint64_t edge =
          edges_[(static_cast<std::size_t>(round_) + step.operand) % edges_.size()];
      if (edge >> (8 * step.type.size - 1) == 0) return Number(step.type, edge);
    }
    return Sample(step.type);
  }

 private:
  std::uint64_t Loop(const Step& step) {
    const std::size_t count = step.fixed_length != 0 ? step.fixed_length : Length();
    out_.LoopCount(count);
    for (std::size_t i = 0; i < count; ++i) RunSteps(step.body, *operands_, *this);
    return 0;
  }

  Operands* operands_ = nullptr;  // Of the layer in hand.

  // It takes two elements to run a comparator.
  [[nodiscard]] std::size_t Length() const {
    if (depth_ > kDeepestSample) return 0;
    return round_ % 2 == 0 ? 1 : 2;
  }

  std::uint64_t Number(const TypeShape& type, std::uint64_t bits) {
    if (type.kind == TypeKind::kBool) return Bit() ? 1 : 0;
    if (type.kind == TypeKind::kFloat) {
      const float real = static_cast<float>(bits) + 0.5F;
      type.size == 4 ? out_.Fixed(real) : out_.Fixed(static_cast<double>(real));
      return BitsOf(real);
    }
    if (type.size == 1) {
      out_.Fixed(static_cast<std::uint8_t>(bits));
    } else {
      out_.Varint(type.kind == TypeKind::kSigned ? ZigZag(static_cast<std::int64_t>(bits)) : bits);
    }
    return bits;
  }

  void Elements(const TypeShape& type, std::uint64_t count) {
    for (; count > 0; --count) {
      for (const TypeShape& element : type.elements) Sample(element);
    }
  }

  void Named(const TypeShape& type) {
    const TypeInfo* named = FindType(registry_, type.name);
    if (type.kind == TypeKind::kStruct && named != nullptr) return Object(*named);
    if (type.sample.empty()) throw Error(Concat("no sample of ", type.name, " can be made"));
    out_.Raw(AsBytes(type.sample));
  }

  std::uint64_t Sample(const TypeShape& type) {
    const std::uint64_t small = 1 + random_() % 100;
    switch (type.kind) {
      case TypeKind::kEnum:
        return Number(
            NumberShape(type),
            type.enumerators.empty() ? 1 : type.enumerators[small % type.enumerators.size()].value);
      case TypeKind::kString:
      case TypeKind::kBytes:
        out_.Text(Concat("sample ", small));
        break;
      case TypeKind::kRef:
        out_.Id({Serial{static_cast<std::uint32_t>(small)}, 1});
        break;
      case TypeKind::kOptional:
        Elements(type, Bit() ? 1 : 0);
        break;
      case TypeKind::kVariant: {
        const std::uint64_t index = depth_ <= kDeepestSample ? small % type.elements.size() : 0;
        out_.Varint(index);
        Sample(type.elements[index]);
        break;
      }
      case TypeKind::kTuple:
      case TypeKind::kRecord:
      case TypeKind::kArray:
        if (type.elements.empty()) out_.Bit(false);
        Elements(type, type.kind == TypeKind::kArray ? type.size : 1);
        break;
      case TypeKind::kBitset:
        for (std::uint64_t i = 0; i < type.size; ++i) Bit();
        break;
      case TypeKind::kList:
      case TypeKind::kSet:
      case TypeKind::kMap:
        out_.Varint(Length());
        Elements(type, Length());
        break;
      case TypeKind::kProp:
        out_.Raw(AsBytes(EncodeProp(Prop::Map({{"sample", small}}))));
        break;
      case TypeKind::kOwned:  // Each class that it could hold has a test of its own.
        out_.Bit(false);
        break;
      case TypeKind::kStruct:
      case TypeKind::kCustom:
        Named(type);
        break;
      default:
        return Number(NumberShape(type), round_ < kFirstRoundOfBits ? small : small % 2);
    }
    return 0;
  }

  const Registry& registry_;
  LayoutTable& layouts_;
  Encoder& out_;
  int round_;
  std::mt19937 random_;
  std::vector<std::uint64_t> edges_;
  int depth_ = 0;
};

std::string Save(LayoutTable& layouts, const AnyObject& object) {
  OwningWriter w(&layouts);
  WriteObject(w, *object.Type(), object.Object());
  return std::string(AsText(Out(w).Bytes()));
}

// A member that a condition may skip, and whose initializer is not what it then loads as.
struct Initialized {
  std::size_t layer;
  std::size_t tag;

  friend auto operator<=>(const Initialized&, const Initialized&) = default;
};

// Lists those of one class, and has one of them keep its initializer.
class InitializerTrial final : public ResetTrial {
 public:
  bool Spares(const char* has_member, std::size_t tag) override {
    for (std::size_t layer = 0; layer < plan->layers.size(); ++layer) {
      if (plan->layers[layer].has_member.data() != has_member) continue;
      met.insert({layer, tag});
      return spared == Initialized{layer, tag};
    }
    return false;  // It is a sub-object's, whose class has a test of its own.
  }

  const ReadPlan* plan = nullptr;
  std::optional<Initialized> spared;
  std::set<Initialized> met;
};

// Its step, if a condition has skipped it among these fields or in one of their loops.
const Step* FindSkipped(std::span<const Value> fields, std::size_t tag) {
  for (const Value& field : fields) {
    if (!field.present && field.field->site.tag == tag) return field.field;
    if (!field.present || field.field->kind != StepKind::kLoop) continue;
    for (const Value& element : field.items) {
      if (const Step* const skipped = FindSkipped(element.items, tag)) return skipped;
    }
  }
  return nullptr;
}

const Step* FindSkipped(const Value& object, Initialized member) {
  std::span<const Value> fields = object.items;
  for (const LayerPtr& layer : std::span(object.layout->layers).first(member.layer))
    fields = fields.subspan(layer->fields.size());
  return FindSkipped(fields.first(object.layout->layers[member.layer]->fields.size()), member.tag);
}

class RoundTripper {
 public:
  RoundTripper(const Registry& registry, const TypeInfo& type) : registry_(registry), type_(type) {}

  RoundTrip Run() {
    Try([&] { return Save(layouts_, MakeDefault(type_)); });
    // A sample's flags need not agree with its values, so the check starts from a real save of it.
    for (int round = 0; round < kRounds; ++round) Try([&] { return SaveSample(round); });
    return worst_;
  }

 private:
  using Result = RoundTrip::Result;

  void Note(Result result, std::string cause) {
    if (result > worst_.result) worst_ = {result, std::move(cause)};
  }

  std::string SaveSample(int round) {
    OwningEncoder sample;
    Sampler(registry_, layouts_, sample, round).Object(type_);
    return LoadAndSave(AsText(sample.Bytes()));
  }

  std::string LoadAndSave(std::string_view record, InitializerTrial* trial = nullptr) {
    const ReadPlans plans(layouts_.From(0), registry_, {}, Rollback::kNothing);
    static_cast<void>(Codec(plans.Stored()).Decode(AsBytes(record)));
    const AnyObject object = MakeDefault(type_);
    GenericReader r;
    In(r) = Decoder(AsBytes(record));
    Access::State(r).plans = &plans;
    Access::State(r).table = &no_world_;
    Access::State(r).keys_may_repeat = true;
    Access::State(r).reset_trial = trial;
    if (trial != nullptr) trial->plan = &plans.All().at(layouts_.NumberOf(type_));
    {
      const ForbidFollowingRefs forbidden(kReadingOnTrial);
      ReadObjectInto(r, type_, object.Object());
    }
    In(r).ExpectEnd();
    return Save(layouts_, object);
  }

  // If an object that has kept such an initializer saves the same bytes, no load can tell it from
  // one that has not. A flag that tests the member itself makes them differ.
  void CheckInitializers(const std::string& saved, const std::set<Initialized>& members) {
    const Layouts layouts = layouts_.From(0);
    const Value object = Codec(layouts).Decode(AsBytes(saved));
    for (const Initialized member : members) {
      const Step* const skipped = FindSkipped(object, member);
      InitializerTrial trial;
      trial.spared = member;
      if (skipped == nullptr || LoadAndSave(saved, &trial) != saved) continue;
      Note(Result::kUnstable,
           Concat("when a condition skips ", skipped->name,
                  ", it loads as zero or empty, and not as its initializer\n  Make that its "
                  "initializer, or write it always, as with w.WriteUnless."));
    }
  }

  void CheckLoads(const std::string& saved) {
    try {
      InitializerTrial trial;
      if (LoadAndSave(saved, &trial) == saved) return CheckInitializers(saved, trial.met);
      Note(Result::kUnstable,
           "saving, loading and saving again gives other bytes; does a w.Flag test something that "
           "is not saved?");
    } catch (const MalformedError& error) {
      Note(Result::kUnreadable, Concat("what it saves cannot be loaded: ", error.what()));
    }
  }

  template <class SaveOne>
  void Try(const SaveOne& save_one) {
    try {
      CheckLoads(save_one());
    } catch (const BitFieldTooNarrow&) {
      return;  // The fault is the sample's, and a later round has smaller numbers.
    } catch (const FollowedWhileReading& error) {
      Note(Result::kFollowsRef, error.what());
    } catch (...) {
      Note(Result::kUntested, CurrentExceptionText());
    }
  }

  const Registry& registry_;
  const TypeInfo& type_;
  LayoutTable layouts_;
  ReferenceTable no_world_;  // Never asked, since following a Ref throws first.
  RoundTrip worst_;
};

}  // namespace

bool WritesAlike(void (*write)(GenericWriter&, const void*), const void* one, const void* other) {
  LayoutTable layouts;
  const auto bytes_of = [&](const void* value) {
    OwningWriter w(&layouts);
    write(w, value);
    return std::string(AsText(Out(w).Bytes()));
  };
  return bytes_of(one) == bytes_of(other);
}

RoundTrip TryRoundTrips(const Registry& registry, const TypeInfo& type) {
  return RoundTripper(registry, type).Run();
}

}  // namespace detail

std::vector<std::string> Registry::SelfTest() const {
  std::vector<std::string> failures;
  for (const std::string_view name : Names()) {
    const detail::TypeInfo& type = *detail::FindType(*this, name);
    if (type.construct == nullptr) continue;
    const detail::RoundTrip trip = detail::TryRoundTrips(*this, type);
    if (trip.result != detail::RoundTrip::Result::kSame)
      failures.push_back(detail::Concat(name, ": ", trip.cause));
  }
  return failures;
}

}  // namespace shardkeep
