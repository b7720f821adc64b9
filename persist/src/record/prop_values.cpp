#include "record/prop_values.h"

#include "base/concat.h"
#include "base/words.h"
#include "record/layer_text.h"
#include "record/value_json.h"
#include "record/value_text.h"

namespace shardkeep::detail {
namespace {

// NOLINTBEGIN(misc-no-recursion): they go as deep as a decoded value, or as this build's own type.

void AddToMap(Prop& map, const std::string& key, Prop value) {
  PutProp(map, {&key, 1}, std::move(value));
}

Prop PropOfFields(const Value& object, ReferenceTable* world) {
  Prop fields = Prop::Map();
  for (std::size_t i = 0; i < object.items.size(); ++i) {
    if (!IsSecret(object.items[i]))
      AddToMap(fields, KeyOfField(object, i), PropOf(object.items[i], world));
  }
  return fields;
}

Prop PropOfElements(const Value& list, ReferenceTable* world) {
  std::vector<Prop> elements;
  const bool are_bits = list.type != nullptr && list.type->kind == TypeKind::kBitset;
  for (std::size_t i = 0; list.present && i < list.items.size(); ++i)
    elements.push_back(are_bits ? list.items[i].bits != 0 : PropOf(ElementAt(list, i), world));
  return Prop::List(std::move(elements));
}

Prop PropOfNumber(const TypeShape& type, std::uint64_t bits) {
  if (type.kind == TypeKind::kBool) return bits != 0;
  if (type.kind == TypeKind::kFloat) return std::bit_cast<double>(bits);
  return type.kind == TypeKind::kSigned ? Prop(static_cast<std::int64_t>(bits)) : Prop(bits);
}

class PropEncoder {
 public:
  PropEncoder(Encoder& out, const std::function<void(Ref<Entity>)>& on_link)
      : out_(out), on_link_(on_link) {}

  void Encode(const TypeShape& type, const Prop& prop) {
    switch (type.kind) {
      case TypeKind::kProp:
        ForEachLinkIn(prop, on_link_);
        return out_.Raw(AsBytes(EncodeProp(prop)));
      case TypeKind::kOptional:
        out_.Bit(prop.IsSet());
        if (prop.IsSet()) Encode(type.elements[0], prop);
        return;
      case TypeKind::kRef:
        if (prop.IsSet()) Require(Prop::Kind::kLink, type, prop);
        ForEachLinkIn(prop, on_link_);
        return out_.Id(prop.Link().Id());
      case TypeKind::kString:
      case TypeKind::kBytes:
        Require(Prop::Kind::kText, type, prop);
        return out_.Text(prop.Text());
      case TypeKind::kVariant:
        return EncodeVariant(type, prop);
      case TypeKind::kMap:
        return EncodeMap(type, prop);
      case TypeKind::kRecord:
        return prop.GetKind() == Prop::Kind::kMap ? EncodeRecord(type, prop)
                                                  : EncodeRow(type, prop);
      case TypeKind::kTuple:
      case TypeKind::kArray:
      case TypeKind::kBitset:
      case TypeKind::kList:
      case TypeKind::kSet:
        return EncodeRow(type, prop);
      case TypeKind::kStruct:
      case TypeKind::kOwned:
        throw Error(Concat("a value of the type ", TypeText(type), " is set field by field"));
      default:
        return EncodeNumber(type, prop);
    }
  }

 private:
  [[noreturn]] static void Refuse(const TypeShape& type, const Prop& prop) {
    const bool is_short = prop.IsSet() && prop.GetKind() <= Prop::Kind::kReal;
    throw Error(Concat(is_short ? ToString(prop) : std::string(NameOfKind(prop.GetKind())),
                       " is not a value of the type ", TypeText(type)));
  }
  static void Require(Prop::Kind kind, const TypeShape& type, const Prop& prop) {
    if (prop.GetKind() != kind) Refuse(type, prop);
  }
  static bool IsEmptyContainer(const Prop& prop) {
    return prop.GetKind() >= Prop::Kind::kList && prop.Size() == 0;
  }

  void EncodeNumber(const TypeShape& type, const Prop& prop) {
    const Prop::Kind kind = prop.GetKind();
    if (kind == Prop::Kind::kText) return EncodeText(prop.Text(), type, nullptr, out_);
    if (type.kind == TypeKind::kBool) {
      Require(Prop::Kind::kBool, type, prop);
      return out_.Bit(prop.Bool());
    }
    if (kind != Prop::Kind::kInteger && kind != Prop::Kind::kReal) Refuse(type, prop);
    if (!IsPlainNumber(type)) {
      Require(Prop::Kind::kInteger, type, prop);
      if (type.kind == TypeKind::kCustom) Refuse(type, prop);
      if (type.kind == TypeKind::kEnum) return EncodeText(ToString(prop), type, nullptr, out_);
      return EncodeTime(std::chrono::milliseconds(prop.Integer()), type, out_);
    }
    long double number = prop.Number();
    if (type.kind == TypeKind::kFloat && type.size == 4) {
      number = static_cast<float>(number);
    } else if (type.kind != TypeKind::kFloat && kind == Prop::Kind::kInteger) {
      number = static_cast<long double>(prop.Integer());
    }
    if (!Codec::Encode(type, number, out_)) Refuse(type, prop);
  }

  // It takes the first alternative of the same kind, so that "12" never becomes 12.
  void EncodeVariant(const TypeShape& type, const Prop& prop) {
    const auto is_of_its_kind = [&](const TypeShape& alternative) {
      if (alternative.kind == TypeKind::kStruct || alternative.kind == TypeKind::kCustom)
        return false;
      return PropOf(ZeroOf(alternative), nullptr).GetKind() ==
             (prop.GetKind() == Prop::Kind::kLink ? Prop::Kind::kNone : prop.GetKind());
    };
    const auto chosen = std::ranges::find_if(type.elements, is_of_its_kind);
    if (chosen == type.elements.end()) Refuse(type, prop);
    out_.Varint(static_cast<std::size_t>(chosen - type.elements.begin()));
    Encode(*chosen, prop);
  }

  void EncodeMap(const TypeShape& type, const Prop& prop) {
    if (IsEmptyContainer(prop)) return out_.Varint(0);
    Require(Prop::Kind::kMap, type, prop);
    out_.Varint(prop.Size());
    for (const auto& [key, value] : prop.Entries()) {
      EncodeKey(key, type.elements[0], out_);
      Encode(type.elements[1], value);
    }
  }

  void EncodeRecord(const TypeShape& type, const Prop& prop) {
    for (const Prop::Entry& entry : prop.Entries()) {
      if (std::ranges::count(type.elements, entry.key, &TypeShape::label) == 0)
        throw Error(Concat("there is no part \"", Printable(entry.key), "\" in ", TypeText(type)));
    }
    for (const TypeShape& element : type.elements) {
      const Prop& part = prop[element.label];
      if (!part.IsSet() && element.kind != TypeKind::kOptional && element.kind != TypeKind::kRef)
        throw Error(Concat("its part ", element.label, " is missing"));
      Encode(element, part);
    }
  }

  void EncodeRow(const TypeShape& type, const Prop& prop) {
    if (!IsEmptyContainer(prop)) Require(Prop::Kind::kList, type, prop);
    const std::size_t count = prop.Size();
    const bool has_size = type.kind == TypeKind::kArray || type.kind == TypeKind::kBitset;
    if (type.kind == TypeKind::kList || type.kind == TypeKind::kSet) {
      out_.Varint(count);
    } else if (const std::size_t needed = has_size ? type.size : type.elements.size();
               count != needed) {
      throw Error(
          Concat("a value of the type ", TypeText(type), " has ", needed, " parts, not ", count));
    } else if (count == 0) {
      out_.Bit(false);
    }
    const TypeShape bit;
    for (std::size_t i = 0; i < count; ++i)
      Encode(type.elements.empty() ? bit : type.elements[i % type.elements.size()], prop[i]);
  }

  Encoder& out_;
  const std::function<void(Ref<Entity>)>& on_link_;
};

}  // namespace

Prop PropOf(const Value& value, ReferenceTable* world) {
  if (IsSecret(value)) throw Error("it is a secret");
  if (IsLoop(value)) return PropOfElements(value, world);
  if (value.type == nullptr) return PropOfFields(value, world);  // A turn of a loop.
  if (!value.present) return PropOf(ZeroOf(*value.type), world);
  const TypeShape& type = *value.type;
  switch (type.kind) {
    case TypeKind::kString:
    case TypeKind::kBytes:
      return value.text;
    case TypeKind::kRef: {
      Ref<Entity> link;
      Access::State(link) = {value.id, world};
      return link;
    }
    case TypeKind::kOptional:
    case TypeKind::kVariant:
      return value.items.empty() ? Prop() : PropOf(value.items[0], world);
    case TypeKind::kTuple:
    case TypeKind::kArray:
    case TypeKind::kBitset:
    case TypeKind::kList:
    case TypeKind::kSet:
      return PropOfElements(value, world);
    case TypeKind::kMap: {
      Prop map = Prop::Map();
      for (std::size_t key = 0; key < value.items.size(); key += 2)
        AddToMap(map, NameOfKey(value.items[key]), PropOf(value.items[key + 1], world));
      return map;
    }
    case TypeKind::kRecord: {
      Prop map = Prop::Map();
      for (const Value& part : value.items) AddToMap(map, part.type->label, PropOf(part, world));
      return map;
    }
    case TypeKind::kStruct:
    case TypeKind::kOwned:
      return value.layout == nullptr ? Prop() : PropOfFields(value, world);
    case TypeKind::kCustom:
      throw Error(Concat("only the game's own code can read a ", type.name));
    case TypeKind::kDuration:
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
      // One that is too long to count means "for ever".
      return ToMilliseconds(value)
          .value_or(std::chrono::milliseconds(
              Codec::NumberIn(NumberShape(type), value.bits) < 0 ? INT64_MIN : INT64_MAX))
          .count();
    default:
      if (const std::string* const name = EnumeratorName(type, value.bits)) return *name;
      return PropOfNumber(NumberShape(type), value.bits);
  }
}

// NOLINTEND(misc-no-recursion)

std::string EncodeAs(const TypeShape& type, const Prop& prop,
                     const std::function<void(Ref<Entity>)>& on_link) {
  OwningEncoder out;
  PropEncoder(out, on_link).Encode(type, prop);
  return std::string(AsText(out.Bytes()));
}

}  // namespace shardkeep::detail
