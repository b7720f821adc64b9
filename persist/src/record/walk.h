// The Codec's one pass over encoded values. Outside it, only what makes layouts or samples of them
// includes this.
//
// RunSteps follows a layer's conditions and loops, and Walk the types of its fields. What becomes
// of each value is up to an *output*, which is chosen when they are compiled. So a pass that only
// skips pays nothing for what the others do.
#pragma once

#include <shardkeep/persist/error.h>

#include "record/codec.h"

namespace shardkeep::detail {

// Applies an operator from kEqual to kShiftRight.
std::uint64_t Compute(Operator op, Domain domain, std::uint64_t left, std::uint64_t right);
std::uint64_t Narrow(std::uint64_t value, std::uint64_t bits, Domain domain);

// Holds what a layer's conditions test, by Step::operand.
using Operands = std::vector<std::uint64_t>;
inline Operands OperandsFor(const Layer& layer) {
  return Operands(layer.last_operand == 0 ? 0 : layer.last_operand + 1);
}

template <class Actor>
std::uint64_t Evaluate(const Expression& e, const Operands& operands, Actor& actor) {
  const auto operand = [&](std::size_t i) { return Evaluate(e.operands[i], operands, actor); };
  switch (e.op) {
    case Operator::kFlag:
      return actor.Flag(&e) ? 1 : 0;
    case Operator::kConstant:
      return e.value;
    case Operator::kOperand:
      if (e.value >= operands.size()) ThrowMalformed("a condition names no field");
      return operands[e.value];
    case Operator::kNot:
      return operand(0) == 0 ? 1 : 0;
    case Operator::kAnd:
      return operand(0) != 0 && operand(1) != 0 ? 1 : 0;
    case Operator::kOr:
      return operand(0) != 0 || operand(1) != 0 ? 1 : 0;
    case Operator::kNarrow:
      return Narrow(operand(0), e.value, e.domain);
    default: {
      const std::uint64_t left = operand(0);
      return Compute(e.op, e.domain, left, operand(1));
    }
  }
}

// Returns the jump that ended the steps, or kField if they ran to their end. The actor has:
//
//   bool Flag(const void* site);         a flag, which is that step or that expression
//   std::uint64_t Field(const Step&);    a field or a loop; returns its bits if it is a number
template <class Actor>
StepKind RunSteps(const std::vector<Step>& steps, Operands& operands, Actor& actor);

// The same, for a caller that makes little else.
template <class Actor>
[[gnu::always_inline]] inline StepKind RunStepsInline(const std::vector<Step>& steps,
                                                      Operands& operands, Actor& actor) {
  constexpr StepKind kNoJump = StepKind::kField;
  for (const Step& outer : steps) {
    // The commonest condition, a flag before one field, costs no call.
    if (outer.guards_one_field && !actor.Flag(&outer.condition)) continue;
    const Step& step = outer.guards_one_field ? outer.body.front() : outer;
    if (step.IsFieldOrLoop()) {
      const std::uint64_t bits = actor.Field(step);
      if (step.operand != 0) operands[step.operand] = bits;
    } else if (step.kind == StepKind::kIf) {
      const bool holds = Evaluate(step.condition, operands, actor) != 0;
      const StepKind jump = RunSteps(holds ? step.body : step.otherwise, operands, actor);
      if (jump != kNoJump) return jump;
    } else if (step.kind == StepKind::kFlag) {
      const bool is_set = actor.Flag(&step);
      if (step.operand != 0) operands[step.operand] = is_set ? 1 : 0;
    } else if (step.kind == StepKind::kBlock) {
      const StepKind jump = RunSteps(step.body, operands, actor);
      if (jump != kNoJump && jump != StepKind::kBreak) return jump;
    } else {
      return step.kind;
    }
  }
  return kNoJump;
}

template <class Actor>
StepKind RunSteps(const std::vector<Step>& steps, Operands& operands, Actor& actor) {
  return RunStepsInline(steps, operands, actor);
}

// That of nothing is an optional's. Throws DamageError if there is no such tag.
const TypeShape& ShapeOfTag(PropTag tag);

// The output that keeps nothing. Each other one derives from it, and hides what it needs.
struct Skip {
  // What is encoded, in its order. Bytes is for all that is none of the other three.
  void Bit(bool /*bit*/) {}
  void Bytes(ByteSpan /*bytes*/) {}
  void Id(ObjectId /*id*/) {}
  void Object(const Layout& /*layout*/, std::uint32_t /*number*/) {}

  // What that means.
  void Begin(const TypeShape* /*type*/) {}
  void Number(std::uint64_t /*bits*/) {}
  void Text(std::string_view /*text*/) {}
  void Field(const Step& /*field*/) {}
};

// Gives an encoder the same values, packed afresh.
struct Copy : Skip {
  void Bit(bool bit) const { to.Bit(bit); }
  void Bytes(ByteSpan bytes) const { to.Raw(bytes); }
  void Id(ObjectId id) const { to.Id(rewrite.link ? rewrite.link(id) : id); }
  void Object(const Layout& /*layout*/, std::uint32_t number) const {
    to.Varint(rewrite.layout_number ? rewrite.layout_number(number) : number);
  }

  Encoder& to;
  const Rewrite& rewrite;
};

// What it takes to leave text out as well.
struct TextScrub {
  std::span<const std::string> kept_classes;
  std::uint64_t keys = 0;  // Text that may be a key becomes a number, since no two may be equal.
};

// The same, but for secrets, which become zero or empty. With `text`, one that cannot stays.
struct Scrub : Copy {
  bool is_in_secret = false;
  TextScrub* text = nullptr;
  bool keeps_text = false;  // That of the innermost object.
  bool is_in_key = false;
};

// Whether a secret can become zero, with the rest of its record left as it is.
bool CanBlank(const Step& field);

// Writes the zero of `type`. Returns false if only the game could say what that is.
bool WriteBlank(const TypeShape& type, Encoder& out);
[[noreturn]] void ThrowCannotBlank(const Step& field, std::string_view why);

// Fills in a Value.
struct Build : Skip {
  void Begin(const TypeShape* type) const {
    value->type = type;
    value->present = true;
    value->layout = nullptr;
    value->items.clear();
  }
  void Number(std::uint64_t bits) const { value->bits = bits; }
  void Text(std::string_view text) const { value->text = text; }
  void Id(ObjectId id) const { value->id = id; }

  Value* value;
};

// Makes `value` stand for a field that has not been read.
inline void MarkAbsent(const Step& field, Value& value) {
  value.field = &field;
  value.type = field.kind == StepKind::kField ? &field.type : nullptr;
  value.present = false;
}

class Walk {
 public:
  // `depth` is how many objects enclose the first one read.
  Walk(const Layouts& layouts, Decoder& in, int depth = 0, std::vector<Link>* links = nullptr)
      : layouts_(layouts), in_(in), depth_(depth), first_depth_(depth), links_(links) {}

  template <class Out>
  void Object(Out out) {
    if (depth_ > kMaxNesting) ThrowMalformed("sub-objects nest too deep");
    const std::uint32_t number = ReadLayoutNumber(in_, layouts_.size());
    const Layout& layout = *layouts_[number];
    out.Object(layout, number);
    if constexpr (kScrubs<Out>)
      out.keeps_text =
          out.text != nullptr && std::ranges::count(out.text->kept_classes, layout.Name()) > 0;
    if constexpr (kBuilds<Out>) {
      out.value->layout = &layout;
      out.value->present = true;
      out.value = AddFields(*out.value, layout.field_count);
      for (std::size_t i = 0; i < layout.field_count; ++i)
        MarkAbsent(*layout.cells[i].field, out.value[i]);
    }
    for (const LayerPtr& layer : layout.layers) {
      OneLayer(*layer, out);
      if constexpr (kBuilds<Out>) out.value += layer->fields.size();
    }
  }

  // A Build is at the first of the layer's fields. It fills in those that are marked absent.
  template <class Out>
  [[gnu::always_inline]] void OneLayer(const Layer& layer, Out fields) {
    const Descent descent(*this, 1 + layer.nesting / 4);
    Operands operands = OperandsFor(layer);
    Actor<Out> actor{*this, fields, operands, links_ != nullptr && depth_ == first_depth_};
    RunStepsInline(layer.steps, operands, actor);
  }

  // A field or a loop. These two return the bits of a number, and otherwise 0.
  template <class Out>
  [[gnu::always_inline]] std::uint64_t Field(const Step& field, Operands& operands, Out out) {
    out.Field(field);
    if (field.kind == StepKind::kLoop) return Loop(field, operands, out);
    if constexpr (kScrubs<Out>) {
      const bool is_secret = out.is_in_secret || field.role == FieldRole::kSecret;
      if (is_secret && (out.text == nullptr || CanBlank(field))) return Blank(field, operands, out);
    }
    const bool wants_bits = field.operand != 0 || field.role == FieldRole::kRetired;
    if (field.usual && !Bit(out)) return kBuilds<Out> || wants_bits ? Usual(field, out) : 0;
    if (!std::is_same_v<Out, Skip> || wants_bits || field.integer_sizes.empty())
      return Read(field.type, out);
    SkipIntegers(field);
    return 0;
  }

  [[gnu::always_inline]] void SkipIntegers(const Step& field) {
    for (const std::uint8_t size : field.integer_sizes) size == 0 ? in_.Bit() : Unsigned(size);
  }

  template <class Out>
  [[gnu::always_inline]] void TurnOfLoop(const Step& loop, Operands& operands, Out out) {
    Actor<Out> actor{*this, out, operands, false};
    if constexpr (kBuilds<Out>) {
      actor.fields.value->present = true;
      actor.fields.value = AddFields(*actor.fields.value, loop.fields.size());
      for (const Step* field : loop.fields) MarkAbsent(*field, actor.fields.value[field->position]);
    }
    RunSteps(loop.body, operands, actor);
  }

  // The commonest types are read here, with no call.
  template <class Out>
  [[gnu::always_inline]] std::uint64_t Read(const TypeShape& type, Out out) {
    out.Begin(&type);
    if (type.kind == TypeKind::kRef) return Ref(out);
    if (type.kind == TypeKind::kOptional) return Bit(out) ? ReadElements(type, 1, out) : 0;
    const bool is_integer = type.kind == TypeKind::kSigned || type.kind == TypeKind::kUnsigned;
    return is_integer ? Integer(type, out) : ReadOther(type, out);
  }

 private:
  // These keep the stack and the heap of a walk bounded, whatever a file says.
  static constexpr int kMaxRecursion = 8 * kMaxNesting;
  static constexpr std::uint64_t kMaxValues = std::uint64_t{1} << 26U;

  template <class Out>
  static constexpr bool kBuilds = std::is_same_v<Out, Build>;
  template <class Out>
  static constexpr bool kScrubs = std::is_same_v<Out, Scrub>;

  class Descent {
   public:
    explicit Descent(Walk& walk, int cost = 1) : walk_(walk), cost_(cost) {
      walk_.recursion_ += cost_;
      if (walk_.recursion_ > kMaxRecursion) ThrowMalformed("values nest too deep");
    }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { walk_.recursion_ -= cost_; }

   private:
    Walk& walk_;
    int cost_;
  };

  // Of one layer, or of one element of a loop.
  template <class Out>
  struct Actor {
    [[gnu::always_inline]] bool Flag(const void* /*site*/) { return walk.Bit(fields); }

    [[gnu::always_inline]] std::uint64_t Field(const Step& step) {
      if (is_outermost) walk.outermost_field_ = &step;
      if constexpr (kBuilds<Out>) {
        Value& value = fields.value[step.position];
        if (value.field == nullptr) return walk.Field(step, operands, Skip());
        value.field = &step;
        value.start = walk.in_;
        const std::uint64_t bits = walk.Field(step, operands, Build{{}, &value});
        value.end = walk.in_.Position();
        return bits;
      } else {
        return walk.Field(step, operands, fields);
      }
    }

    Walk& walk;
    Out fields;
    Operands& operands;
    bool is_outermost;
  };

  template <class Out>
  [[gnu::always_inline]] bool Bit(Out out) {
    const bool bit = in_.Bit();
    out.Bit(bit);
    return bit;
  }

  // Gives the output the bytes that `read` takes, as they lie.
  template <class Out, class ReadSome>
  [[gnu::always_inline]] auto Bytes(Out out, const ReadSome& read) {
    const std::byte* const start = in_.Position();
    const auto result = read();
    out.Bytes({start, in_.Position()});
    return result;
  }

  template <class Out>
  [[gnu::always_inline]] std::uint64_t Ref(Out out) {
    const ObjectId id = in_.Id();
    out.Id(id);
    if (links_ != nullptr && id.serial != Serial{}) links_->push_back({outermost_field_, id});
    return 0;
  }

  [[gnu::always_inline]] std::uint64_t Unsigned(std::uint64_t size) {
    return size == 1 ? in_.Fixed<std::uint8_t>()
                     : in_.VarintUpTo(~std::uint64_t{0} >> (64 - 8 * size));
  }

  template <class Out>
  [[gnu::always_inline]] std::uint64_t Integer(const TypeShape& type, Out out) {
    const std::byte* const start = in_.Position();
    std::uint64_t bits = Unsigned(type.size);
    if (type.kind == TypeKind::kSigned)
      bits = type.size == 1 ? BitsOf(static_cast<std::int8_t>(bits)) : BitsOf(UnZigZag(bits));
    out.Bytes({start, in_.Position()});
    out.Number(bits);
    return bits;
  }

  // A number of any kind, under any enum, duration or time.
  template <class Out>
  std::uint64_t Number(const TypeShape& type, Out out) {
    if (!type.elements.empty()) return Number(type.elements[0], out);
    if (type.kind == TypeKind::kSigned || type.kind == TypeKind::kUnsigned)
      return Integer(type, out);
    const auto real = [&] {
      return type.size == 4 ? BitsOf(in_.Fixed<float>()) : in_.Fixed<std::uint64_t>();
    };
    const std::uint64_t bits = type.kind == TypeKind::kFloat ? Bytes(out, real) : Bit(out);
    out.Number(bits);
    return bits;
  }

  // The rest of the record is copied as it lies, so no condition may come out differently.
  std::uint64_t Blank(const Step& field, Operands& operands, Scrub out) {
    out.is_in_secret = true;
    if (field.type.kind == TypeKind::kStruct && !field.usual) return Read(field.type, out);
    const std::uint64_t bits = Field(field, operands, Skip());
    if (field.operand != 0 && bits != (field.usual ? Usual(field, Skip()) : 0))
      ThrowCannotBlank(field, "a condition in Serialize tests it");
    if (field.usual) {
      out.Bit(false);
    } else if (!WriteBlank(field.type, out.to)) {
      ThrowCannotBlank(field, "its type has no empty value that the file tells of");
    }
    return bits;
  }

  std::uint64_t BlankText(Scrub out) {
    in_.Text();
    out.to.Text(out.is_in_key ? std::to_string(++out.text->keys) : "");
    return 0;
  }

  // Returns the time as it was, since the record's conditions were tested on that.
  std::uint64_t ShiftTime(const TypeShape& duration, Copy out) {
    const TypeShape& count = duration.elements.empty() ? duration : duration.elements[0];
    if (count.kind != TypeKind::kSigned || count.size == 1 || duration.size == 0)
      return Number(duration, out);
    const std::uint64_t ticks = Integer(count, Skip());
    out.to.Varint(ZigZag(ShiftedTicks(static_cast<std::int64_t>(ticks), count.size, duration.size,
                                      duration.divisor, out.rewrite.time_shift)));
    return ticks;
  }

  template <class Out>
  [[gnu::noinline]] std::uint64_t Usual(const Step& field, Out out) {
    Decoder usual(AsBytes(*field.usual));
    const Layouts none;
    if constexpr (kBuilds<Out>) return Walk(none, usual).Read(field.type, out);
    return Walk(none, usual).Read(field.type, Skip());
  }

  template <class Out>
  [[gnu::noinline]] std::uint64_t ReadOther(const TypeShape& type, Out out) {
    switch (type.kind) {
      case TypeKind::kString:
      case TypeKind::kBytes:
        if constexpr (kScrubs<Out>) {
          if (out.text != nullptr && !out.keeps_text) return BlankText(out);
        }
        [[fallthrough]];
      case TypeKind::kCustom:
        out.Text(Bytes(out, [&] { return in_.Text(); }));
        return 0;
      case TypeKind::kVariant: {
        const Descent descent(*this);
        const std::uint64_t index =
            Bytes(out, [&] { return in_.VarintUpTo(type.elements.size() - 1); });
        out.Number(index);
        Read(type.elements[index], NewItem(out));
        return 0;
      }
      case TypeKind::kProp:
        ReadProp(out);
        return 0;
      case TypeKind::kTuple:
      case TypeKind::kRecord:
        if (type.elements.empty()) Bit(out);
        return ReadElements(type, 1, out);
      case TypeKind::kArray:
        return ReadElements(type, type.size, out);
      case TypeKind::kBitset:
        for (std::uint64_t i = 0; i < type.size; ++i) NewItem(out).Number(Bit(out) ? 1 : 0);
        return 0;
      case TypeKind::kList:
      case TypeKind::kSet:
      case TypeKind::kMap:
        return ReadElements(type, Bytes(out, [&] { return in_.Count(); }), out);
      case TypeKind::kOwned:
      case TypeKind::kStruct:
        if (type.kind == TypeKind::kOwned && !Bit(out)) return 0;
        ++depth_;
        Object(out);
        --depth_;
        return 0;
      default:
        if constexpr (std::is_same_v<Out, Copy>) {
          if (type.kind == TypeKind::kWorldTime && out.rewrite.time_shift.count() != 0)
            return ShiftTime(type.elements[0], out);
        }
        return Number(type, out);
    }
  }

  // It is read as a value of the type that its tag names.
  template <class Out>
  void ReadProp(Out out) {
    const PropTag tag = Bytes(out, [&] { return in_.Fixed<PropTag>(); });
    const TypeShape& type = ShapeOfTag(tag);
    if (tag > PropTag::kTrue) {
      Read(type, out);
      return;
    }
    out.Begin(&type);
    if (tag != PropTag::kNone) out.Number(tag == PropTag::kTrue ? 1 : 0);
  }

  template <class Out>
  std::uint64_t ReadElements(const TypeShape& type, std::uint64_t count, Out out) {
    const Descent descent(*this);
    for (; count > 0; --count) {
      for (const TypeShape& element : type.elements) {
        Out item = NewItem(out);
        if constexpr (kScrubs<Out>) {
          const bool has_keys = type.kind == TypeKind::kSet || type.kind == TypeKind::kMap;
          item.is_in_key = item.is_in_key || (has_keys && &element == type.elements.data());
        }
        Read(element, item);
      }
    }
    return 0;
  }

  template <class Out>
  [[gnu::noinline]] std::uint64_t Loop(const Step& loop, Operands& operands, Out out) {
    const Descent descent(*this);
    out.Begin(nullptr);
    if constexpr (kScrubs<Out>) out.is_in_key = true;  // It may be over a set.
    for (std::size_t n = Bytes(out, [&] { return in_.LoopCount(); }); n > 0; --n)
      TurnOfLoop(loop, operands, NewItem(out));
    return 0;
  }

  template <class Out>
  Out NewItem(Out out) {
    if constexpr (kBuilds<Out>) {
      CountValues(1);
      out.value = &out.value->items.emplace_back();
    }
    return out;
  }

  // Returns the first.
  Value* AddFields(Value& value, std::size_t count) {
    CountValues(count);
    value.items.resize(count);
    return value.items.data();
  }

  void CountValues(std::size_t count) {
    values_ += count;
    if (values_ > kMaxValues)
      throw Error("a record with over 67 million values is too large to show");
  }

  const Layouts& layouts_;
  Decoder& in_;
  int depth_;
  int first_depth_;
  std::vector<Link>* links_;
  const Step* outermost_field_ = nullptr;
  int recursion_ = 0;
  std::uint64_t values_ = 0;
};

}  // namespace shardkeep::detail
