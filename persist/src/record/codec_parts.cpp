// The part of the Codec that replaces one part of a value.
#include "base/concat.h"
#include "base/words.h"
#include "record/field_path.h"
#include "record/value_text.h"
#include "record/walk.h"

namespace shardkeep::detail {
namespace {

// Each value here is encoded by itself, as in a cell. One with no bytes is absent.
// NOLINTBEGIN(misc-no-recursion): it goes as deep as the path, or as a stored type.
class PartReplacer {
 public:
  PartReplacer(Codec codec, const Codec::Replace& replace) : codec_(codec), replace_(replace) {}

  std::string In(const TypeShape& type, std::string value, std::span<const std::string> path) {
    if (path.empty()) return replace_(type, value);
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
    if (!cell || layout.At(*cell).field->kind != StepKind::kField) RefuseLackOf(path);
    CellValue& part = object.cells[*cell];
    part = {true, false, In(layout.At(*cell).field->type, part.bytes, path.subspan(1))};
    return codec_.Join(object);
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
    if (named == pairs.end()) {
      OwningEncoder key;
      EncodeText(path.front(), key_type, [&](ObjectId) -> ObjectId { RefuseLackOf(path); }, key);
      named = pairs.emplace(pairs.end(), AsText(key.Bytes()), "");
    }
    named->second = In(value_type, named->second, path.subspan(1));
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
    if (type.kind == TypeKind::kList) {
      count = in.Count();
      out.Varint(count);
    }
    const auto labelled = std::ranges::find(type.elements, path.front(), &TypeShape::label);
    const std::size_t named = type.kind == TypeKind::kRecord
                                  ? static_cast<std::size_t>(labelled - type.elements.begin())
                                  : ParseInteger<std::size_t>(path.front()).value_or(count);
    if (named >= count) RefuseLackOf(path);
    for (std::size_t i = 0; i < count; ++i) {
      const TypeShape& element = type.elements[i % type.elements.size()];
      const std::string value = Take(element, in);
      Put(element, i == named ? In(element, value, path.subspan(1)) : value, out);
    }
  }

  Codec codec_;
  const Codec::Replace& replace_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::string Codec::WithPart(const TypeShape& type, std::string value,
                            std::span<const std::string> within, const Replace& replace) const {
  return PartReplacer(*this, replace).In(type, std::move(value), within);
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
