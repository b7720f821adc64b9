#include "schema/walker.h"

#include <cmath>

#include "schema/run_steps.h"

namespace shardkeep::detail {
namespace {

// These keep the stack and the heap of a walk bounded, whatever a file says.
constexpr int kMaxRecursion = 8 * kMaxNesting;
constexpr std::uint64_t kMaxValues = std::uint64_t{1} << 26U;

void PrepareFields(const std::vector<const Step*>& fields, Value* values) {
  for (const Step* field : fields) MarkAbsent(*field, *values++);
}

class Descent {
 public:
  explicit Descent(int& recursion, int cost = 1) : recursion_(recursion), cost_(cost) {
    recursion_ += cost_;
    if (recursion_ > kMaxRecursion) ThrowMalformed("values nest too deep");
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() { recursion_ -= cost_; }

 private:
  int& recursion_;
  int cost_;
};

}  // namespace

std::int64_t ShiftedTicks(std::int64_t ticks, std::size_t bytes, std::uint64_t seconds,
                          std::uint64_t per_ticks, std::chrono::milliseconds shift) {
  const long double by = static_cast<long double>(shift.count()) *
                         static_cast<long double>(per_ticks) /
                         (1000.0L * static_cast<long double>(seconds));
  const auto limit = static_cast<long double>(std::uint64_t{1} << (8 * bytes - 2));
  const auto before = static_cast<long double>(ticks);
  if (ticks == 0 || std::abs(before) >= limit || std::abs(before + by) >= limit) return ticks;
  const std::int64_t shifted = ticks + static_cast<std::int64_t>(by);
  return shifted == 0 ? -1 : shifted;
}

void Tape::Raw(ByteSpan bytes) {
  if (pieces_.empty() || pieces_.back().kind != Kind::kRaw) pieces_.push_back({Kind::kRaw, 0});
  pieces_.back().size += static_cast<std::uint32_t>(bytes.size());
  raw_ += AsText(bytes);
}

void Tape::LayoutNumber(LayoutPtr layout, int depth) {
  pieces_.push_back({Kind::kLayout, 0});
  layouts_.push_back(std::move(layout));
  depth_ = std::max(depth_, depth);
}

void Tape::Replay(GenericWriter& w, const NumberOfLayout& number_of) const {
  WriterState& state = Access::State(w);
  if (state.depth + depth_ > kMaxNesting + 1) ThrowNestedTooDeep();
  ByteSpan raw = AsBytes(raw_);
  auto layout = layouts_.begin();
  for (const Piece& piece : pieces_) {
    if (piece.kind == Kind::kRaw) {
      state.out.Raw(raw.first(piece.size));
      raw = raw.subspan(piece.size);
    } else if (piece.kind == Kind::kLayout) {
      state.out.Varint(number_of(*layout++));
    } else {
      state.out.Bit(piece.kind == Kind::kOne);
    }
  }
}

// Fills in the fields of one layer, or of one element of a loop.
class Walker::Actor {
 public:
  Actor(Walker& walker, Value* fields, const char* wanted, bool outermost)
      : walker_(walker), fields_(fields), wanted_(wanted), outermost_(outermost) {}

  bool Bit(const void* /*site*/) { return walker_.Bit(); }

  std::uint64_t Field(const Step& step) {
    if (outermost_) walker_.outermost_field_ = &step;
    if (walker_.listeners.on_field && walker_.depth_ <= walker_.first_depth_) {
      walker_.listeners.on_field(step, *walker_.in_);
    }
    return walker_.ReadField(step, Target(step));
  }

  template <class Turn>
  void Loop(const Step& step, const Turn& turn) {
    LoopInto(Target(step), step, turn);
  }

  template <class Turn>
  void LoopInto(Value* out, const Step& step, const Turn& turn) {
    const Descent descent(walker_.recursion_);
    if (outermost_) walker_.outermost_field_ = &step;
    const std::byte* const start = walker_.in_->Position();
    if (out != nullptr) {
      out->field = &step;
      out->type = nullptr;
      out->present = true;
      out->items.clear();
    }
    for (std::size_t n = walker_.Count(true); n > 0; --n) {
      Value* const element = walker_.AddItem(out);
      if (element != nullptr) {
        element->present = true;
        element->items.resize(step.fields.size());
        walker_.values_ += step.fields.size();
        PrepareFields(step.fields, element->items.data());
      }
      Actor actor(walker_, element == nullptr ? nullptr : element->items.data(), nullptr, false);
      turn(actor);
    }
    if (out != nullptr) out->source = {start, walker_.in_->Position()};
  }

 private:
  [[nodiscard]] Value* Target(const Step& step) const {
    if (fields_ == nullptr || (wanted_ != nullptr && wanted_[step.position] == 0)) return nullptr;
    return fields_ + step.position;
  }

  Walker& walker_;
  Value* fields_;
  const char* wanted_;
  bool outermost_;
};

const Layout& Walker::ReadObject(Value* out, const char* wanted) {
  if (depth_ > kMaxNesting) ThrowMalformed("sub-objects nest too deep");
  const std::uint32_t number = ReadLayoutNumber(*in_, layouts_.size());
  const Layout& layout = *layouts_[number];
  if (listeners.tape != nullptr)
    listeners.tape->LayoutNumber(layouts_[number], depth_ - first_depth_);
  if (listeners.copy != nullptr) {
    const std::vector<std::uint32_t>* const renumbered = listeners.new_layout_numbers;
    listeners.copy->Varint(renumbered != nullptr ? (*renumbered)[number] : number);
  }
  if (listeners.layout_uses != nullptr) ++(*listeners.layout_uses)[number];
  if (out != nullptr) {
    out->layout = &layout;
    out->present = true;
    out->items.resize(layout.field_count);
    values_ += layout.field_count;
  }
  std::size_t first = 0;
  for (const LayerPtr& layer : layout.layers) {
    ReadLayer(*layer, out == nullptr ? nullptr : out->items.data() + first,
              wanted == nullptr ? nullptr : wanted + first);
    first += layer->fields.size();
  }
  return layout;
}

void Walker::ReadLayer(const Layer& layer, Value* fields, const char* wanted) {
  const Descent descent(recursion_, 1 + layer.nesting / 4);
  if (fields != nullptr) PrepareFields(layer.fields, fields);
  Actor actor(*this, fields, wanted, depth_ == first_depth_);
  RunLayer(layer, actor);
}

void Walker::ReadLoop(const Step& loop, std::span<std::uint64_t> slots, Value* out) {
  Actor(*this, nullptr, nullptr, true).LoopInto(out, loop, [&](Actor& of_element) {
    RunSteps(loop.body, slots, of_element);
  });
}

std::uint64_t Walker::ReadField(const Step& field, Value* out) {
  if (listeners.has_met_secret != nullptr && field.role == FieldRole::kSecret)
    *listeners.has_met_secret = true;
  const std::byte* const start = in_->Position();
  std::uint64_t bits = 0;
  if (field.usual && !Bit()) {
    if (out == nullptr && field.slot == 0 && field.role != FieldRole::kRetired) return 0;
    Decoder usual(AsBytes(*field.usual));
    const Layouts none;
    bits = Walker(none, usual).ReadValue(field.type, out);
  } else {
    bits = ReadValue(field.type, out);
  }
  if (out != nullptr) {
    out->field = &field;
    out->source = {start, in_->Position()};
  }
  return bits;
}

std::uint64_t Walker::ReadValue(const TypeShape& type, Value* out) {
  if (out != nullptr) {
    out->type = &type;
    out->present = true;
    out->layout = nullptr;
    out->items.clear();
  }
  const std::byte* const start = in_->Position();
  switch (type.kind) {
    case TypeKind::kString:
    case TypeKind::kBytes:
    case TypeKind::kCustom: {
      const std::string_view text = in_->Text();
      Keep(start);
      if (out != nullptr) out->text = text;
      return 0;
    }
    case TypeKind::kRef: {
      const ObjectId id = in_->Id();
      if (listeners.relink != nullptr) {
        KeepLink((*listeners.relink)(id));
      } else {
        Keep(start);
      }
      if (out != nullptr) out->id = id;
      if (listeners.references != nullptr && id.serial != Serial{}) {
        listeners.references->push_back({outermost_field_, id});
      }
      return 0;
    }
    case TypeKind::kOptional:
      ReadElements(type, Bit() ? 1 : 0, out);
      return 0;
    case TypeKind::kVariant: {
      const Descent descent(recursion_);
      const std::uint64_t index = in_->VarintUpTo(type.elements.size() - 1);
      Keep(start);
      if (out != nullptr) out->bits = index;
      ReadValue(type.elements[index], AddItem(out));
      return 0;
    }
    case TypeKind::kTuple:
    case TypeKind::kRecord:
      if (type.elements.empty()) Bit();
      ReadElements(type, 1, out);
      return 0;
    case TypeKind::kArray:
      ReadElements(type, type.size, out);
      return 0;
    case TypeKind::kBitset:
      for (std::uint64_t i = 0; i < type.size; ++i) {
        const bool bit = Bit();
        if (Value* item = AddItem(out)) item->bits = bit ? 1 : 0;
      }
      return 0;
    case TypeKind::kList:
    case TypeKind::kSet:
    case TypeKind::kMap:
      ReadElements(type, Count(false), out);
      return 0;
    case TypeKind::kOwned:
    case TypeKind::kStruct:
      if (type.kind == TypeKind::kStruct || Bit()) {
        ++depth_;
        ReadObject(out);
        --depth_;
      }
      return 0;
    default: {
      const std::uint64_t bits = Number(type);
      if (out != nullptr) out->bits = bits;
      return bits;
    }
  }
}

bool Walker::Bit() {
  const bool bit = in_->Bit();
  if (listeners.tape != nullptr) listeners.tape->Bit(bit);
  if (listeners.copy != nullptr) listeners.copy->Bit(bit);
  return bit;
}

std::uint64_t Walker::Number(const TypeShape& type) {
  if (type.kind == TypeKind::kWorldTime && listeners.time_shift.count() != 0)
    return ShiftedTime(type.elements[0]);
  if (!type.elements.empty()) return Number(type.elements[0]);
  if (type.kind == TypeKind::kBool) return Bit() ? 1 : 0;
  const std::byte* const start = in_->Position();
  std::uint64_t bits = 0;
  if (type.kind == TypeKind::kFloat) {
    bits = type.size == 4 ? BitsOf(in_->Fixed<float>()) : in_->Fixed<std::uint64_t>();
  } else if (type.size == 1) {
    bits = type.kind == TypeKind::kSigned ? BitsOf(in_->Fixed<std::int8_t>())
                                          : in_->Fixed<std::uint8_t>();
  } else {
    bits = in_->VarintUpTo(~std::uint64_t{0} >> (64 - 8 * type.size));
    if (type.kind == TypeKind::kSigned) bits = static_cast<std::uint64_t>(UnZigZag(bits));
  }
  Keep(start);
  return bits;
}

// Returns the time as it was, since the record's conditions were tested on that.
std::uint64_t Walker::ShiftedTime(const TypeShape& duration) {
  const TypeShape& count = duration.elements.empty() ? duration : duration.elements[0];
  if (count.kind != TypeKind::kSigned || count.size == 1 || duration.size == 0)
    return Number(duration);
  Encoder* const copy = std::exchange(listeners.copy, nullptr);
  const auto ticks = static_cast<std::int64_t>(Number(count));
  listeners.copy = copy;
  copy->Varint(ZigZag(
      ShiftedTicks(ticks, count.size, duration.size, duration.divisor, listeners.time_shift)));
  return static_cast<std::uint64_t>(ticks);
}

void Walker::KeepLink(ObjectId id) const {
  if (listeners.copy != nullptr) listeners.copy->Id(id);
  if (listeners.tape == nullptr) return;
  OwningEncoder link;
  link.Id(id);
  listeners.tape->Raw(link.Bytes());
}

std::size_t Walker::Count(bool of_loop) {
  const std::byte* const start = in_->Position();
  const std::size_t count = of_loop ? in_->LoopCount() : in_->Count();
  Keep(start);
  return count;
}

void Walker::Keep(const std::byte* since) const {
  if (listeners.tape != nullptr) listeners.tape->Raw({since, in_->Position()});
  if (listeners.copy != nullptr) listeners.copy->Raw({since, in_->Position()});
}

// A container's list of children can be long, and the ledger walks it for every move.
void Walker::SkipLinks(std::uint64_t count) {
  const std::byte* const start = in_->Position();
  for (; count > 0; --count) in_->Id();
  Keep(start);
}

void Walker::ReadElements(const TypeShape& type, std::uint64_t count, Value* out) {
  const bool are_links = type.elements.size() == 1 && type.elements[0].kind == TypeKind::kRef;
  if (are_links && out == nullptr && listeners.references == nullptr && listeners.relink == nullptr)
    return SkipLinks(count);
  const Descent descent(recursion_);
  for (; count > 0; --count) {
    for (const TypeShape& element : type.elements) ReadValue(element, AddItem(out));
  }
}

Value* Walker::AddItem(Value* out) {
  if (out == nullptr) return nullptr;
  if (++values_ > kMaxValues)
    throw Error("a record with over 67 million values is too large to show");
  return &out->items.emplace_back();
}

void DecodeRecord(const Layouts& layouts, ByteSpan record, Value& out) {
  Decoder in(record);
  Walker(layouts, in).ReadObject(&out);
  in.ExpectEnd();
}

std::uint32_t LayoutNumberOf(const Layouts& layouts, ByteSpan record) {
  Decoder in(record);
  return ReadLayoutNumber(in, layouts.size());
}

}  // namespace shardkeep::detail
