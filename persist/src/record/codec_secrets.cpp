// What the Codec does to leave secrets out.
#include "base/concat.h"
#include "base/words.h"
#include "record/walk.h"

namespace shardkeep::detail {

// NOLINTNEXTLINE(misc-no-recursion): a stored type's depth is bounded when it is parsed.
bool WriteBlank(const TypeShape& type, Encoder& out) {
  switch (type.kind) {
    case TypeKind::kCustom:
    case TypeKind::kStruct:
      return false;
    case TypeKind::kRef:
      out.Id({});
      return true;
    case TypeKind::kBool:
    case TypeKind::kOptional:
    case TypeKind::kOwned:
      out.Bit(false);
      return true;
    case TypeKind::kString:
    case TypeKind::kBytes:
    case TypeKind::kList:
    case TypeKind::kSet:
    case TypeKind::kMap:
      out.Varint(0);
      return true;
    case TypeKind::kProp:
      out.Fixed(PropTag::kNone);
      return true;
    case TypeKind::kVariant:
      out.Varint(0);
      return WriteBlank(type.elements.at(0), out);
    case TypeKind::kBitset:
      for (std::uint64_t i = 0; i < type.size; ++i) out.Bit(false);
      return true;
    case TypeKind::kSigned:
    case TypeKind::kUnsigned:
    case TypeKind::kFloat:
      return Codec::Encode(type, 0, out);
    default:  // It is its elements, one after another.
      break;
  }
  if (type.elements.empty()) out.Bit(false);
  for (std::uint64_t turns = type.kind == TypeKind::kArray ? type.size : 1; turns > 0; --turns) {
    for (const TypeShape& element : type.elements) {
      if (!WriteBlank(element, out)) return false;
    }
  }
  return true;
}

bool CanBlank(const Step& field) {
  return field.operand == 0 && (field.usual || field.type.kind == TypeKind::kStruct ||
                                !Codec::ZeroOf(field.type).empty());
}

void ThrowCannotBlank(const Step& field, std::string_view why) {
  throw Error(Concat("its secret ", Printable(field.name), " cannot be left out, since ", why));
}

std::string Codec::WithoutSecrets(ByteSpan record) const {
  OwningEncoder out;
  Decoder in(record);
  Walk(*layouts_, in).Object(Scrub{{{}, out, Rewrite()}});
  in.ExpectEnd();
  return std::string(AsText(out.Bytes()));
}

std::optional<std::string> Codec::BlankSecret(const Layout::Cell& cell) {
  std::string zero = cell.field->role == FieldRole::kSecret ? ZeroOf(cell.field->type) : "";
  return zero.empty() ? std::nullopt : std::optional(std::move(zero));
}

}  // namespace shardkeep::detail
