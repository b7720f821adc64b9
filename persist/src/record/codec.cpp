#include "record/codec.h"

#include <bit>
#include <cmath>
#include <limits>

#include "base/concat.h"
#include "base/invariant.h"
#include "base/words.h"
#include "record/walk.h"

namespace shardkeep::detail {
namespace {

struct LayoutCounter : Skip {
  void Object(const Layout& /*layout*/, std::uint32_t number) const { ++uses[number]; }

  std::vector<std::uint64_t>& uses;
};

bool IsOfKind(const Value* field, TypeKind least, TypeKind most) {
  return field != nullptr && field->present && field->type != nullptr && !IsSecret(*field) &&
         field->type->kind >= least && field->type->kind <= most;
}

template <class Real>
bool EncodeReal(long double number, Encoder& out) {
  if (std::isfinite(number) && std::abs(number) > std::numeric_limits<Real>::max()) return false;
  out.Fixed(static_cast<Real>(number));
  return std::isnan(number) || static_cast<Real>(number) == number;
}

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

const Value* FieldNamed(const Value& object, std::string_view name) {
  for (const Value& field : object.items) {
    if (field.field->name == name) return &field;
  }
  return nullptr;
}

std::optional<std::string_view> TextOf(const Value* field) {
  if (IsOfKind(field, TypeKind::kOptional, TypeKind::kOptional) && !field->items.empty())
    return TextOf(field->items.data());
  if (!IsOfKind(field, TypeKind::kString, TypeKind::kString)) return std::nullopt;
  return field->text;
}

std::int64_t IntegerOf(const Value* field) {
  if (!IsOfKind(field, TypeKind::kBool, TypeKind::kUnsigned)) return 0;
  return static_cast<std::int64_t>(field->bits);
}

ObjectId LinkOf(const Value* field) {
  return IsOfKind(field, TypeKind::kRef, TypeKind::kRef) ? field->id : ObjectId();
}

const Layout& Codec::LayoutAt(std::uint32_t number) const {
  if (number >= layouts_->size()) ThrowMalformed("an object names a layout that is not stored");
  return *(*layouts_)[number];
}

std::uint32_t Codec::LayoutNumberOf(ByteSpan record) const {
  Decoder in(record);
  return ReadLayoutNumber(in, layouts_->size());
}

const Layout& Codec::LayoutOf(ByteSpan record) const { return LayoutAt(LayoutNumberOf(record)); }

Value Codec::Decode(ByteSpan record) const {
  Value object;
  Decode(record, object);
  return object;
}

void Codec::Decode(ByteSpan record, Value& out) const {
  Decoder in(record);
  Walk(*layouts_, in).Object(Build{{}, &out});
  in.ExpectEnd();
}

void Codec::Skim(Decoder&& record, std::span<const std::size_t> wanted, Value& out,
                 std::vector<Link>* links) const {
  const Layout& layout = *(*layouts_)[ReadLayoutNumber(record, layouts_->size())];
  SHARDKEEP_CHECK(out.layout == nullptr || out.layout == &layout, "a value skims one layout");
  out.layout = &layout;
  out.present = true;
  out.items.resize(layout.field_count);
  std::size_t first_wanted = layout.field_count;
  std::size_t end_of_wanted = 0;
  for (const std::size_t field : wanted) {
    MarkAbsent(*layout.cells[field].field, out.items[field]);
    first_wanted = std::min(first_wanted, field);
    end_of_wanted = std::max(end_of_wanted, field + 1);
  }
  Walk walk(*layouts_, record, 0, links);
  std::size_t first = 0;
  for (const LayerPtr& layer : layout.layers) {
    if (first >= end_of_wanted && links == nullptr) return;
    const std::size_t end = first + layer->fields.size();
    if (end <= first_wanted || first >= end_of_wanted) {
      walk.OneLayer(*layer, Skip());
    } else {
      walk.OneLayer(*layer, Build{{}, &out.items[first]});
    }
    first = end;
  }
  record.ExpectEnd();
}

void Codec::AppendLinks(Decoder&& record, std::vector<Link>& links) const {
  Walk(*layouts_, record, 0, &links).Object(Skip());
  record.ExpectEnd();
}

void Codec::Check(Serial serial, Decoder&& record) const {
  const ByteSpan bytes(record.Position(), record.Remaining());
  try {
    Walk(*layouts_, record).Object(Skip());
    record.ExpectEnd();
  } catch (const DamageError& error) {
    const std::string field = FieldAtFault(bytes);
    const std::uint64_t number =
        record.Position() == bytes.data() ? UINT64_MAX : Decoder(bytes).Varint();
    throw DamageError(Concat(
        "cannot decode ", number < layouts_->size() ? Printable(LayoutOf(bytes).Name()) : "object",
        " ", serial, field.empty() ? "" : ", field ", field, ": ", error.what()));
  }
}

std::string Codec::FieldAtFault(ByteSpan record, const std::byte* position) const {
  Value object;
  try {
    Decoder in(record);
    Walk(*layouts_, in).Object(Build{{}, &object});
    if (position == nullptr) return "";
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what was decoded says how far it came.
  }
  const Value* last = nullptr;
  for (const Value& field : object.items) {
    const std::byte* const start = field.start.Position();
    const bool is_begun = start != nullptr && (position == nullptr || start < position);
    if (is_begun && (last == nullptr || start >= last->start.Position())) last = &field;
  }
  return last != nullptr ? Printable(last->field->name) : "";
}

std::string Codec::Rewritten(ByteSpan record, const Rewrite& rewrite) const {
  OwningEncoder out;
  Decoder in(record);
  Walk(*layouts_, in).Object(Copy{{}, out, rewrite});
  in.ExpectEnd();
  return std::string(AsText(out.Bytes()));
}

void Codec::CountLayouts(ByteSpan record, std::vector<std::uint64_t>& uses) const {
  SHARDKEEP_CHECK(uses.size() == layouts_->size(), "there is a count for each layout");
  Decoder in(record);
  Walk(*layouts_, in).Object(LayoutCounter{{}, uses});
  in.ExpectEnd();
}

std::vector<Value> Codec::DecodeLayer(const Layer& layer, Decoder& in, int depth) const {
  std::vector<Value> fields(layer.fields.size());
  for (const Step* field : layer.fields) MarkAbsent(*field, fields[field->position]);
  Walk(*layouts_, in, depth).OneLayer(layer, Build{{}, fields.data()});
  return fields;
}

void Codec::CopyLayer(const Layer& layer, Decoder& in, int depth, const Rewrite& rewrite,
                      Encoder& out) const {
  Walk(*layouts_, in, depth).OneLayer(layer, Copy{{}, out, rewrite});
}

std::uint64_t Codec::SkipField(const Step& field, Decoder& in, int depth) const {
  SHARDKEEP_CHECK(field.kind == StepKind::kField, "a loop is skipped only with its layer");
  Operands none;
  return Walk(*layouts_, in, depth).Field(field, none, Skip());
}

Decoder Codec::AtValue(const Step& field, Decoder in) {
  return field.usual && !in.Bit() ? Decoder(AsBytes(*field.usual)) : in;
}

long double Codec::NumberIn(const TypeShape& type, std::uint64_t bits) {
  if (type.kind == TypeKind::kFloat) return std::bit_cast<double>(bits);
  if (type.kind == TypeKind::kSigned)
    return static_cast<long double>(static_cast<std::int64_t>(bits));
  return static_cast<long double>(bits);
}

bool Codec::Encode(const TypeShape& type, long double number, Encoder& out) {
  SHARDKEEP_CHECK(IsPlainNumber(type), "only a plain number is encoded from one");
  if (type.kind == TypeKind::kFloat)
    return type.size == 4 ? EncodeReal<float>(number, out) : EncodeReal<double>(number, out);
  const bool is_signed = type.kind == TypeKind::kSigned;
  const long double end = std::ldexp(1.0L, static_cast<int>(8 * type.size) - (is_signed ? 1 : 0));
  if (std::trunc(number) != number || number >= end || number < (is_signed ? -end : 0))
    return false;
  const std::int64_t whole = is_signed ? static_cast<std::int64_t>(number) : 0;
  if (type.size == 1) {
    out.Fixed(is_signed ? static_cast<std::uint8_t>(whole) : static_cast<std::uint8_t>(number));
  } else {
    out.Varint(is_signed ? ZigZag(whole) : static_cast<std::uint64_t>(number));
  }
  return true;
}

// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as this build's own type.
bool Codec::Convert(const TypeShape& from, const TypeShape& to, Decoder& in, int depth,
                    Encoder& out) const {
  Walk walk(*layouts_, in, depth);
  if (IsPlainNumber(from)) return Encode(to, NumberIn(from, walk.Read(from, Skip())), out);
  if (from.kind == TypeKind::kDuration) {
    const long double ticks = NumberIn(from.elements[0], walk.Read(from, Skip()));
    return Encode(to.elements[0],
                  ticks * static_cast<long double>(from.size * to.divisor) /
                      static_cast<long double>(from.divisor * to.size),
                  out);
  }
  if (!IsMadeOfElements(from.kind) || from.elements.empty()) {
    walk.Read(from, Copy{{}, out, Rewrite()});
    return true;
  }
  std::uint64_t count = from.kind == TypeKind::kArray ? from.size : 1;
  if (from.kind == TypeKind::kOptional) {
    count = in.Bit() ? 1 : 0;
    out.Bit(count == 1);
  } else if (from.kind >= TypeKind::kList) {
    count = in.Count();
    out.Varint(count);
  }
  for (; count > 0; --count) {
    for (std::size_t i = 0; i < from.elements.size(); ++i) {
      if (!Convert(from.elements[i], to.elements[i], in, depth, out)) return false;
    }
  }
  return true;
}

}  // namespace shardkeep::detail
