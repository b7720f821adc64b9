// The part of the Codec that takes records apart, and puts them together.
#include "base/concat.h"
#include "base/invariant.h"
#include "record/walk.h"

namespace shardkeep::detail {
namespace {

// Learns whether a field can be its own cell as it lies, and whether it must be kept from sight.
struct Probe : Skip {
  struct Findings {
    bool shares_bits = false;
    bool has_secret = false;
  };

  void Bit(bool /*bit*/) const { found.shares_bits = true; }
  void Field(const Step& field) const {
    found.has_secret = found.has_secret || field.role == FieldRole::kSecret;
  }

  Findings& found;
};

struct LinkGatherer : Skip {
  void Id(ObjectId id) const { links.push_back(id); }

  std::vector<ObjectId>& links;
};

struct NumberGatherer : Skip {
  void Number(std::uint64_t bits) const {
    if (room.empty()) return;
    room.front() = static_cast<std::int64_t>(bits);
    room = room.subspan(1);
  }

  std::span<std::int64_t>& room;
};

// A cell holds a field's value, with no bit for whether that is the usual one.
template <class Out>
[[gnu::always_inline]] inline std::uint64_t WalkValueOf(const Step& field, Walk walk,
                                                        Operands& operands, Out out) {
  if (field.kind == StepKind::kLoop) return walk.Field(field, operands, out);
  out.Field(field);
  return walk.Read(field.type, out);
}

template <class Out>
void WalkCell(const Layouts& layouts, const Layout::Cell& cell, const CellValue& value, Out out) {
  SHARDKEEP_CHECK(cell.field != nullptr, "only a field's cell has a value");
  Decoder in(AsBytes(value.bytes));
  Operands operands = cell.field->kind == StepKind::kLoop ? OperandsFor(*cell.layer) : Operands();
  for (const std::uint32_t operand : cell.outer_operands) {
    const std::byte* const start = in.Position();
    operands[operand] = in.Varint();
    out.Bytes({start, in.Position()});
  }
  WalkValueOf(*cell.field, Walk(layouts, in), operands, out);
  in.ExpectEnd();
}

// How the elements of a cell are encoded.
class Collection {
 public:
  Collection(const Layouts& layouts, const Layout::Cell& cell) : layouts_(layouts) {
    if (cell.field == nullptr || !cell.outer_operands.empty()) return;
    if (cell.field->kind == StepKind::kLoop) {
      loop_ = cell.field;
      operands_ = OperandsFor(*cell.layer);
      return;
    }
    is_optional_ = cell.field->type.kind == TypeKind::kOptional;
    const TypeShape& type = is_optional_ ? cell.field->type.elements[0] : cell.field->type;
    if (type.kind >= TypeKind::kList && type.kind <= TypeKind::kMap) type_ = &type;
  }

  [[nodiscard]] bool HasKeys() const { return type_ != nullptr && type_->kind != TypeKind::kList; }

  std::optional<std::size_t> ReadCount(Decoder& in) const {
    if (loop_ != nullptr) return in.LoopCount();
    if (type_ == nullptr || (is_optional_ && !in.Bit())) return std::nullopt;
    return in.Count();
  }
  void WriteCount(std::size_t count, Encoder& out) const {
    if (is_optional_) out.Bit(true);
    loop_ != nullptr ? out.LoopCount(count) : out.Varint(count);
  }

  void CopyKey(Decoder& in, Encoder& out) {
    if (loop_ != nullptr)
      return Walk(layouts_, in).TurnOfLoop(*loop_, operands_, Copy{{}, out, none_});
    Walk(layouts_, in).Read(type_->elements[0], Copy{{}, out, none_});
  }
  void CopyRest(Decoder& in, Encoder& out) const {
    if (type_ != nullptr && type_->kind == TypeKind::kMap)
      Walk(layouts_, in).Read(type_->elements[1], Copy{{}, out, none_});
  }

 private:
  const Layouts& layouts_;
  const Step* loop_ = nullptr;
  const TypeShape* type_ = nullptr;
  bool is_optional_ = false;
  Operands operands_;
  Rewrite none_;
};

// What the two actors share, as they go through the layers of one record.
struct CellActor {
  template <class Actor>
  static void Run(Actor& actor) {
    for (const LayerPtr& layer : actor.layout.layers) {
      actor.operands = OperandsFor(*layer);
      RunSteps(layer->steps, actor.operands, actor);
      actor.first_field += layer->fields.size();
    }
  }

  const Layouts& layouts;
  const Layout& layout;
  Encoder& out;
  Operands operands{};
  std::size_t first_field = 0;  // Of the layer in hand.
};

struct Splitting : CellActor {
  bool Flag(const void* site) { return cells[layout.CellOfFlag(site)].is_present = in.Bit(); }

  std::uint64_t Field(const Step& step) {
    const Layout::Cell& cell = layout.cells[first_field + step.position];
    CellValue& value = cells[first_field + step.position];
    const bool is_usual = step.usual && !in.Bit();
    value.is_present = true;
    value.is_secret = step.role == FieldRole::kSecret || cell.follows_secret;
    // Most fields of most objects are one of these three.
    if (is_usual && step.operand == 0 && !step.integer_sizes.empty()) {
      value.bytes.append(*step.usual);
      return 0;
    }
    if (!is_usual && step.kind == StepKind::kField && step.type.kind == TypeKind::kBool) {
      const bool is_set = in.Bit();
      value.bytes.push_back(is_set ? '\1' : '\0');
      return is_set ? 1 : 0;
    }
    if (!is_usual && step.operand == 0 && !step.integer_sizes.empty() &&
        std::ranges::find(step.integer_sizes, 0) == step.integer_sizes.end()) {
      const std::byte* const start = in.Position();
      Walk(layouts, in).SkipIntegers(step);
      value.bytes.append(AsText({start, in.Position()}));
      return 0;
    }
    return AnyField(step, cell, is_usual, value);
  }

  std::uint64_t AnyField(const Step& step, const Layout::Cell& cell, bool is_usual,
                         CellValue& value) {
    Decoder usual;
    if (is_usual) usual = Decoder(AsBytes(*step.usual));
    Decoder& source = is_usual ? usual : in;
    Decoder start = source;
    Probe::Findings found;
    const std::uint64_t bits = WalkValueOf(step, Walk(layouts, source), operands, Probe{{}, found});
    ByteSpan bytes(start.Position(), source.Position());
    if (found.shares_bits || !cell.outer_operands.empty()) {
      out.Clear();
      for (const std::uint32_t operand : cell.outer_operands) out.Varint(operands[operand]);
      WalkValueOf(step, Walk(layouts, start), operands, Copy{{}, out, Rewrite()});
      bytes = out.Bytes();
    }
    value.is_secret = value.is_secret || found.has_secret;
    value.bytes.append(AsText(bytes));
    return bits;
  }

  Decoder& in;
  Cells& cells;
};

// Goes through two records of one layout side by side, for as long as their conditions agree. It
// walks only the first where the second has the same bytes.
class Comparing : public CellActor {
 public:
  Comparing(Splitting one, Splitting other, std::span<const std::size_t> wanted)
      : CellActor(one), one_(std::move(one)), other_(std::move(other)), wanted_(wanted) {
    FindEndOfLikeness();
  }

  // If so, the cells are of no use.
  [[nodiscard]] bool HaveParted() const { return have_parted_; }

  bool Flag(const void* site) {
    const bool is_set = one_.in.Bit();
    have_parted_ = have_parted_ || other_.in.Bit() != is_set;
    if (is_set) {
      const std::size_t cell = layout.CellOfFlag(site);
      one_.cells[cell].is_present = other_.cells[cell].is_present = true;
    }
    return is_set;
  }

  std::uint64_t Field(const Step& step) {
    const Decoder start = one_.in;
    const std::uint64_t bits = Walk(layouts, one_.in).Field(step, operands, Skip());
    if (have_parted_) return bits;
    if (one_.in.Position() <= end_of_likeness_ && start.HasBitsOf(other_.in)) {
      other_.in.CatchUpWith(one_.in, start.Remaining() - one_.in.Remaining());
      const std::size_t cell = first_field + step.position;
      if (std::ranges::find(wanted_, cell) == wanted_.end()) return bits;
      one_.in = start;
      SplitField(step, one_);
      other_.cells[cell] = one_.cells[cell];
      return bits;
    }
    one_.in = start;
    const std::uint64_t bits_of_one = SplitField(step, one_);
    have_parted_ = SplitField(step, other_) != bits_of_one && step.operand != 0;
    FindEndOfLikeness();
    return bits;
  }

 private:
  std::uint64_t SplitField(const Step& step, Splitting& side) {
    side.first_field = first_field;
    side.operands = operands;
    return side.Field(step);
  }

  void FindEndOfLikeness() {
    const ByteSpan ahead(one_.in.Position(), one_.in.Remaining());
    end_of_likeness_ = std::to_address(
        std::ranges::mismatch(ahead, ByteSpan(other_.in.Position(), other_.in.Remaining())).in1);
  }

  Splitting one_;
  Splitting other_;
  std::span<const std::size_t> wanted_;
  const std::byte* end_of_likeness_ = nullptr;  // In the first.
  bool have_parted_ = false;
};

// Reads the number of the layout, and leaves every cell absent.
const Layout& BeginSplit(const Layouts& layouts, Decoder& in, SplitRecord& out) {
  out.layout = ReadLayoutNumber(in, layouts.size());
  const Layout& layout = *layouts[out.layout];
  out.cells.resize(layout.cells.size());
  for (CellValue& value : out.cells) {
    value.is_present = value.is_secret = false;
    value.bytes.clear();
  }
  return layout;
}

struct Joining : CellActor {
  bool Flag(const void* site) {
    const bool is_set = cells[layout.CellOfFlag(site)].is_present;
    out.Bit(is_set);
    return is_set;
  }

  std::uint64_t Field(const Step& step) {
    const Layout::Cell& cell = layout.cells[first_field + step.position];
    const CellValue& value = cells[first_field + step.position];
    if (!value.is_present) throw Error(Concat("its field ", cell.key, " would have no value"));
    is_used[first_field + step.position] = true;
    Decoder in(AsBytes(value.bytes));
    for (const std::uint32_t operand : cell.outer_operands) {
      if (in.Varint() != operands[operand])
        throw Error(Concat("its field ", cell.key, " would not fit the fields before it"));
    }
    const bool is_usual = value.bytes == step.usual;
    if (step.usual) out.Bit(!is_usual);
    const std::uint64_t bits =
        is_usual ? WalkValueOf(step, Walk(layouts, in), operands, Skip())
                 : WalkValueOf(step, Walk(layouts, in), operands, Copy{{}, out, Rewrite()});
    in.ExpectEnd();
    return bits;
  }

  const Cells& cells;
  std::vector<bool> is_used;
};

}  // namespace

SplitRecord Codec::Split(ByteSpan record) const {
  SplitRecord split;
  Split(record, split);
  return split;
}

void Codec::Split(ByteSpan record, SplitRecord& out) const {
  Decoder in(record);
  const Layout& layout = BeginSplit(*layouts_, in, out);
  OwningEncoder scratch;
  Splitting splitting{{*layouts_, layout, scratch}, in, out.cells};
  CellActor::Run(splitting);
  in.ExpectEnd();
}

void Codec::SplitToCompare(ByteSpan one, ByteSpan other, std::span<const std::size_t> wanted,
                           SplitRecord& of_one, SplitRecord& of_other) const {
  Decoder in_one(one);
  Decoder in_other(other);
  const Layout& layout = BeginSplit(*layouts_, in_one, of_one);
  if (&BeginSplit(*layouts_, in_other, of_other) == &layout) {
    OwningEncoder scratch;
    const CellActor shared{*layouts_, layout, scratch};
    Comparing comparing({shared, in_one, of_one.cells}, {shared, in_other, of_other.cells}, wanted);
    CellActor::Run(comparing);
    in_one.ExpectEnd();
    if (!comparing.HaveParted()) return in_other.ExpectEnd();
  }
  Split(one, of_one);
  Split(other, of_other);
}

std::string Codec::Join(const SplitRecord& record) const {
  const Layout& layout = LayoutAt(record.layout);
  SHARDKEEP_CHECK(record.cells.size() == layout.cells.size(), "a record has its layout's cells");
  OwningEncoder out;
  out.Varint(record.layout);
  Joining joining{{*layouts_, layout, out}, record.cells, std::vector<bool>(layout.field_count)};
  CellActor::Run(joining);
  for (std::size_t i = 0; i < layout.field_count; ++i) {
    if (record.cells[i].is_present && !joining.is_used[i])
      throw Error(Concat("its field ", layout.cells[i].key, " would no longer be saved"));
  }
  return std::string(AsText(out.Bytes()));
}

std::optional<std::vector<const Layout::Cell*>> Codec::FieldsThatDiffer(ByteSpan one,
                                                                        ByteSpan other) const {
  SplitRecord of_one;
  SplitRecord of_other;
  SplitToCompare(one, other, {}, of_one, of_other);
  if (of_one.layout != of_other.layout) return std::nullopt;
  const Layout& layout = LayoutAt(of_one.layout);
  std::vector<const Layout::Cell*> fields;
  for (std::size_t i = 0; i < layout.field_count; ++i) {
    if (of_one.cells[i] != of_other.cells[i]) fields.push_back(&layout.cells[i]);
  }
  return fields;
}

Value Codec::Decode(const Layout::Cell& cell, const CellValue& value) const {
  Value decoded;
  MarkAbsent(*cell.field, decoded);
  if (value.is_present) WalkCell(*layouts_, cell, value, Build{{}, &decoded});
  return decoded;
}

CellValue Codec::Rewritten(const Layout::Cell& cell, const CellValue& value,
                           const Rewrite& rewrite) const {
  if (cell.field == nullptr || value.bytes.empty()) return value;
  OwningEncoder out;
  WalkCell(*layouts_, cell, value, Copy{{}, out, rewrite});
  return {true, value.is_secret, std::string(AsText(out.Bytes()))};
}

CellValue Codec::WithoutText(const Layout::Cell& cell, const CellValue& value,
                             std::span<const std::string> kept_classes) const {
  if (cell.field == nullptr || value.bytes.empty()) return value;
  const Step& field = *cell.field;
  const bool is_plain = field.kind == StepKind::kField;
  if (is_plain && cell.is_guarded && field.type.kind == TypeKind::kString) return {};
  const bool is_secret = field.role == FieldRole::kSecret && field.operand == 0;
  if (const std::optional<std::string> blank =
          is_secret && is_plain ? BlankSecret(cell) : std::nullopt)
    return {true, true, *blank};
  OwningEncoder out;
  TextScrub text{kept_classes};
  WalkCell(*layouts_, cell, value, Scrub{{{}, out, Rewrite()}, is_secret, &text});
  return {true, value.is_secret, std::string(AsText(out.Bytes()))};
}

std::vector<ObjectId> Codec::LinksIn(const Layout::Cell& cell, const CellValue& value) const {
  std::vector<ObjectId> links;
  links.reserve(value.bytes.size() / 4);  // Few links take less.
  if (!value.bytes.empty()) WalkCell(*layouts_, cell, value, LinkGatherer{{}, links});
  return links;
}

std::array<std::int64_t, 3> Codec::FirstNumbersIn(const Layout::Cell& cell,
                                                  const CellValue& value) const {
  std::array<std::int64_t, 3> numbers{};
  std::span<std::int64_t> room = numbers;
  if (!value.bytes.empty()) WalkCell(*layouts_, cell, value, NumberGatherer{{}, room});
  return numbers;
}

std::optional<std::int64_t> Codec::IntegerIn(const Layout::Cell& cell,
                                             const CellValue& value) const {
  if (cell.field == nullptr || cell.field->kind != StepKind::kField || value.bytes.empty())
    return std::nullopt;
  const TypeKind kind = cell.field->type.kind;
  if (kind != TypeKind::kSigned && kind != TypeKind::kUnsigned) return std::nullopt;
  return FirstNumbersIn(cell, value)[0];
}

std::optional<Elements> Codec::ElementsIn(const Layout::Cell& cell, const CellValue& value) const {
  Collection collection(*layouts_, cell);
  Decoder in(AsBytes(value.bytes));
  const std::optional<std::size_t> count =
      value.bytes.empty() ? std::nullopt : collection.ReadCount(in);
  if (!count) return std::nullopt;

  Elements elements{collection.HasKeys()};
  elements.each.reserve(*count);
  OwningEncoder out;
  while (elements.Count() < *count) {
    const std::size_t begin = out.Size();
    out.CloseBits();
    collection.CopyKey(in, out);
    const std::size_t key_size = out.Size() - begin;
    out.CloseBits();
    collection.CopyRest(in, out);
    elements.each.push_back({begin, key_size, out.Size() - begin});
  }
  in.ExpectEnd();
  elements.bytes = AsText(out.Bytes());
  return elements;
}

CellValue Codec::CellOfElements(const Layout::Cell& cell, const Elements& elements) const {
  Collection collection(*layouts_, cell);
  OwningEncoder out;
  collection.WriteCount(elements.Count(), out);
  for (std::size_t i = 0; i < elements.Count(); ++i) {
    Decoder key(AsBytes(elements.KeyAt(i)));
    collection.CopyKey(key, out);
    Decoder rest(AsBytes(elements.At(i).substr(elements.KeyAt(i).size())));
    collection.CopyRest(rest, out);
  }
  return {true, false, std::string(AsText(out.Bytes()))};
}

CellValue Codec::CellOfLinks(const Layout::Cell& cell, const std::vector<ObjectId>& links) {
  if (links.empty() && cell.is_guarded) return {};
  OwningEncoder out;
  out.Varint(links.size());
  for (const ObjectId link : links) out.Id(link);
  return {true, false, std::string(AsText(out.Bytes()))};
}

}  // namespace shardkeep::detail
