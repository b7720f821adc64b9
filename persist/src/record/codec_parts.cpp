// The part of the Codec that replaces one part of a value.
#include <map>

#include "base/concat.h"
#include "base/words.h"
#include "record/field_path.h"
#include "record/prop_parts.h"
#include "record/value_text.h"
#include "record/walk.h"

namespace shardkeep::detail {
namespace {

// Each value here is encoded by itself, as in a cell. One with no bytes is absent.
// NOLINTBEGIN(misc-no-recursion): it goes as deep as the path, or as a stored type.
class PartReplacer {
 public:
  PartReplacer(Codec codec, const Codec::Replace& replace, Codec::Length length)
      : codec_(codec), replace_(replace), length_(length) {}

  std::string In(const TypeShape& type, std::string value, std::span<const std::string> path) {
    if (path.empty()) return replace_(type, value);
    if (type.kind == TypeKind::kProp) return InProp(type, value, path);
    if (value.empty()) value = Codec::ZeroOf(type);
    if (value.empty()) RefuseLackOf(path);
    Decoder in(AsBytes(value));
    OwningEncoder out;
    if (type.kind == TypeKind::kStruct) return InObject(value, path);
    if (type.kind == TypeKind::kMap) {
      InMap(type, in, path, out);
    } else if (type.kind == TypeKind::kOwned) {
      if (!in.Bit()) RefuseLackOf(path);
      const TypeShape object = MakeShape(TypeKind::kStruct);
      out.Bit(true);
      Put(object, InObject(Take(object, in), path), out);
    } else if (type.kind == TypeKind::kOptional) {
      const TypeShape& element = type.elements[0];
      out.Bit(true);
      Put(element, In(element, in.Bit() ? Take(element, in) : "", path), out);
    } else if (type.kind == TypeKind::kVariant) {
      const std::uint64_t index = in.VarintUpTo(type.elements.size() - 1);
      const TypeShape& element = type.elements[index];
      out.Varint(index);
      Put(element, In(element, Take(element, in), path), out);
    } else {
      InRow(type, in, path, out);
    }
    return std::string(AsText(out.Bytes()));
  }

  std::string InCell(const Layout::Cell& cell, const CellValue& value,
                     std::span<const std::string> path) {
    if (cell.field->kind == StepKind::kField) return In(cell.field->type, value.bytes, path);
    const std::optional<Elements> turns = codec_.ElementsIn(cell, value);
    if (path.empty() || !cell.outer_operands.empty()) {
      throw Error(Concat(cell.key, " cannot be set: it is a list that a loop writes",
                         cell.outer_operands.empty() ? "; set its parts" : " under a condition"));
    }
    const std::size_t named = ParseInteger<std::size_t>(path.front()).value_or(SIZE_MAX);
    if (!turns || named >= turns->Count()) RefuseLackOf(path);
    const std::string turn = InTurn(*cell.field, turns->At(named), path.subspan(1));
    const Elements changed{false, turn, {{0, turn.size(), turn.size()}}};
    Elements result;
    for (std::size_t i = 0; i < turns->Count(); ++i)
      i == named ? result.Append(changed, 0) : result.Append(*turns, i);
    return codec_.CellOfElements(cell, result).bytes;
  }

 private:
  [[noreturn]] static void RefuseLackOf(std::span<const std::string> path) {
    throw Error(Concat("there is no part \"", Printable(path.front()), "\" in it"));
  }

  [[nodiscard]] std::string Take(const TypeShape& type, Decoder& in) const {
    OwningEncoder alone;
    Walk(codec_.Schema(), in).Read(type, Copy{{}, alone, Rewrite()});
    return std::string(AsText(alone.Bytes()));
  }
  void Put(const TypeShape& type, std::string_view value, Encoder& out) const {
    Decoder in(AsBytes(value));
    Walk(codec_.Schema(), in).Read(type, Copy{{}, out, Rewrite()});
  }

  std::string InObject(std::string_view value, std::span<const std::string> path) {
    SplitRecord object = codec_.Split(AsBytes(value));
    const Layout& layout = codec_.LayoutAt(object.layout);
    const std::optional<std::size_t> cell = layout.FindKey(path.front());
    if (!cell) RefuseLackOf(path);
    CellValue& part = object.cells[*cell];
    part = {true, false, InCell(layout.At(*cell), part, path.subspan(1))};
    return codec_.Join(object);
  }

  // One turn of a loop is encoded as an object would be whose one layer is the loop's body.
  std::string InTurn(const Step& loop, std::string_view turn, std::span<const std::string> path) {
    std::vector<std::string> within(path.begin(), path.end());
    if (loop.fields.size() == 1 && loop.fields[0]->name == "value")
      within.insert(within.begin(), "value");
    if (within.empty()) throw Error("a loop writes it in parts; set those");
    Layouts layouts = codec_.Schema();
    OwningEncoder number;
    number.Varint(layouts.size());
    layouts.push_back(MakeLayout({SealLayer(loop.name, 0, loop.body)}));
    return PartReplacer(Codec(layouts), replace_, length_)
        .InObject(Concat(AsText(number.Bytes()), turn), within)
        .substr(number.Size());
  }

  std::string InProp(const TypeShape& type, std::string_view value,
                     std::span<const std::string> path) {
    Prop whole = value.empty() ? Prop::Map() : DecodeProp(value);
    // A script's empty table is saved as a map, and may be meant for a list.
    const PropPath outer = path.first(path.size() - 1);
    if (path.back() == "0" && !outer.empty() && PropAt(whole, outer) == Prop::Map())
      PutProp(whole, outer, Prop::List());
    const Prop& part = PropAt(whole, path);
    PutProp(whole, path, DecodeProp(replace_(type, part.IsSet() ? EncodeProp(part) : "")));
    return EncodeProp(whole);
  }

  // A key that it lacks is added.
  void InMap(const TypeShape& type, Decoder& in, std::span<const std::string> path, Encoder& out) {
    const TypeShape& key_type = type.elements[0];
    const TypeShape& value_type = type.elements[1];
    std::vector<std::pair<std::string, std::string>> pairs(in.Count());
    for (auto& [key, value] : pairs) {
      key = Take(key_type, in);
      value = Take(value_type, in);
    }
    auto named = std::ranges::find_if(pairs, [&](const auto& pair) {
      return IsKeyNamed(codec_.Decode(key_type, pair.first), path.front());
    });
    if (Removes(path)) {
      if (named != pairs.end()) pairs.erase(named);
    } else {
      if (named == pairs.end()) {
        OwningEncoder key;
        if (key_type.kind == TypeKind::kRef && length_ == Codec::Length::kStays) RefuseLackOf(path);
        EncodeKey(path.front(), key_type, key);
        named = pairs.emplace(pairs.end(), AsText(key.Bytes()), "");
      }
      named->second = In(value_type, named->second, path.subspan(1));
    }
    out.Varint(pairs.size());
    for (const auto& [key, value] : pairs) {
      Put(key_type, key, out);
      Put(value_type, value, out);
    }
  }

  // For a list, an array, a tuple or a record.
  void InRow(const TypeShape& type, Decoder& in, std::span<const std::string> path, Encoder& out) {
    if (!HasNumberedParts(type) && type.kind != TypeKind::kRecord) RefuseLackOf(path);
    std::size_t count = type.kind == TypeKind::kArray ? type.size : type.elements.size();
    if (type.kind == TypeKind::kList) count = in.Count();
    const auto labelled = std::ranges::find(type.elements, path.front(), &TypeShape::label);
    const std::size_t named = type.kind == TypeKind::kRecord
                                  ? static_cast<std::size_t>(labelled - type.elements.begin())
                                  : ParseInteger<std::size_t>(path.front()).value_or(SIZE_MAX);
    const bool is_list = type.kind == TypeKind::kList;
    const bool grows = is_list && named == count && length_ == Codec::Length::kMayGrow;
    const bool shrinks = is_list && Removes(path);
    if (named >= count && !grows) RefuseLackOf(path);
    if (is_list) out.Varint(count + (grows ? 1 : 0) - (shrinks ? 1 : 0));
    for (std::size_t i = 0; i < count || (grows && i == count); ++i) {
      const TypeShape& element = type.elements[i % type.elements.size()];
      const std::string value = i < count ? Take(element, in) : "";
      if (i == named && shrinks) continue;
      Put(element, i == named ? In(element, value, path.subspan(1)) : value, out);
    }
  }

  [[nodiscard]] bool Removes(std::span<const std::string> path) const {
    return length_ == Codec::Length::kShrinks && path.size() == 1;
  }

  Codec codec_;
  const Codec::Replace& replace_;
  Codec::Length length_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

CellValue Codec::WithPart(const Layout::Cell& cell, const CellValue& value,
                          std::span<const std::string> within, const Replace& replace,
                          Length length) const {
  return {true, false, PartReplacer(*this, replace, length).InCell(cell, value, within)};
}

const TypeShape& ShapeOfTag(PropTag tag) {
  static const std::array kShapes = {ShapeOf<std::optional<Prop>>(),
                                     ShapeOf<bool>(),
                                     ShapeOf<bool>(),
                                     ShapeOf<std::int64_t>(),
                                     ShapeOf<double>(),
                                     ShapeOf<std::string>(),
                                     ShapeOf<Ref<Entity>>(),
                                     ShapeOf<std::vector<Prop>>(),
                                     ShapeOf<std::map<std::string, Prop>>()};
  if (tag > PropTag::kMap) ThrowMalformed("a prop of an unknown kind");
  return kShapes[static_cast<std::size_t>(tag)];
}

std::string Codec::ZeroOf(const TypeShape& type) {
  OwningEncoder out;
  return WriteBlank(type, out) ? std::string(AsText(out.Bytes())) : "";
}

Value Codec::Decode(const TypeShape& type, std::string_view value) const {
  Value decoded;
  Decoder in(AsBytes(value));
  Walk(*layouts_, in).Read(type, Build{{}, &decoded});
  in.ExpectEnd();
  return decoded;
}

}  // namespace shardkeep::detail
