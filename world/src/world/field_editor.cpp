#include "world/field_editor.h"

#include "base/usage_error.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "record/layer_text.h"
#include "record/prop_values.h"
#include "record/specialize.h"
#include "record/value_json.h"
#include "record/value_text.h"
#include "world/title.h"

namespace shardkeep::detail {
namespace {

template <class T>
T ValueInCell(const CellValue& value) {
  if (!value.is_present) return {};
  GenericReader r;
  In(r) = Decoder(AsBytes(value.bytes));
  return r.Read<T>();
}

// The name of a pointer's type is that of its class, after a "P".
const TypeInfo* ClassPointedAt(const Registry& types, const std::type_info& pointer) {
  const std::string_view wanted = std::string_view(pointer.name()).substr(1);
  for (const std::string_view name : types.Names()) {
    const TypeInfo* const type = FindType(types, name);
    if (type->cpp_type->name() == wanted) return type;
  }
  return nullptr;
}

// It throws the error again, as being about that place.
template <class Act>
auto Naming(const Entity& entity, FieldEditor::Keys keys, const Act& act) {
  try {
    return act();
  } catch (const Error& error) {
    throw Error(Concat(Printable(Join(keys, ".")), " of ", TitleOf(entity), ": ", error.what()));
  }
}

}  // namespace

void RequireWholeId(ObjectId given, ObjectId found, const std::string& title) {
  if (given.generation != 0) return;
  throw UsageError(Concat(given.serial, " is only a serial, and serials are reused. If you mean ",
                          title, ", give its whole ID: ", found));
}

void RefuseRecordOfExchange(const Entity& entity) {
  const std::string_view type = entity.TypeName();
  if (type == saved::kTransferLayer || type == saved::kExchangeLayer)
    throw Error(TitleOf(entity) +
                " is the exchange's; a change could lose a traveller, or double one");
}

const TypeInfo& FieldEditor::KnownTypeOf(const Entity& entity) {
  const TypeInfo& own_type = *Access::State(entity).type;
  if (own_type.lineage[0] == nullptr)
    throw Error(TitleOf(entity) + " is dormant, and this build knows none of its fields");
  return *own_type.lineage.at(own_type.depth);
}

FieldEditor::Class& FieldEditor::ClassOf(const TypeInfo& type) {
  if (const auto known = classes_.find(&type); known != classes_.end()) return known->second;
  Class made{&type, CurrentLayout(type), {}};
  for (std::size_t cell = 0; cell < made.layout->field_count; ++cell)
    made.members.emplace_back(type, made.layout, cell);
  return classes_.emplace(&type, std::move(made)).first->second;
}

bool FieldEditor::HasField(const Entity& entity, std::string_view key) {
  return ClassOf(entity).layout->FindKey(key).has_value();
}

const SavedMember& FieldEditor::MemberOf(const Entity& entity, std::string_view key) {
  const Class& its = ClassOf(entity);
  if (const std::optional<std::size_t> cell = its.layout->FindKey(key)) return its.members[*cell];
  throw Error(NoFieldText(*its.type, key));
}

std::string FieldEditor::NoFieldText(const TypeInfo& type, std::string_view key) {
  const Class& its = ClassOf(type);
  std::vector<std::string> keys;
  for (const Layout::Cell& cell : std::span(its.layout->cells).first(its.layout->field_count))
    keys.push_back(cell.key);
  return Concat(its.type->name, " has no field \"", Printable(key), "\"", Suggestion(key, keys));
}

const SavedMember& FieldEditor::MemberToSet(const Entity& entity, std::string_view key) {
  RefuseRecordOfExchange(entity);
  const SavedMember& member = MemberOf(entity, key);
  const Layout::Cell& cell = member.Cell();
  if (std::ranges::any_of(saved::kKeptInStep, [&](const auto& kept) { return cell.Is(kept); }))
    throw Error(Concat(cell.key, " cannot be set: the world keeps it in step with other objects"));
  given_links_.clear();
  follow_ = nullptr;
  return member;
}

std::vector<std::string> FieldEditor::KeysOf(const TypeInfo& type, std::string_view path) {
  // A name that was left out must not make it the path of the whole.
  if (path.ends_with('.') || path.find("..") != std::string_view::npos)
    throw Error(Concat("the path \"", Printable(path), "\" has a dot with no name after it"));
  const Layout& layout = *ClassOf(type).layout;
  FieldPath found = FieldPath::In(layout, path);
  if (!found.field) throw Error(NoFieldText(type, path));
  found.within.insert(found.within.begin(), layout.At(*found.field).key);
  return std::move(found.within);
}

Prop FieldEditor::Get(const Entity& entity, Keys keys) {
  const SavedMember& member = MemberOf(entity, keys.front());
  if (IsOwnProps(member.step.type))
    return PropAt(As<GameObject>(&entity)->Props(), keys.subspan(1));
  // What a held item saves as its map means nothing.
  if (member.Cell().Is(saved::kMap)) return As<WorldObject>(&entity)->Map();
  return Naming(entity, keys, [&] {
    const CellValue value = fields.ValueOf(member, entity);
    const Value field = Codec(fields.Schema()).Decode(member.Cell(), value);
    const Value* const part = PartOf(field, keys.subspan(1));
    return part != nullptr ? PropOf(*part, Access::State(entity).table) : Prop();
  });
}

void FieldEditor::Set(Ref<Entity> entity, Keys keys, const Prop& value) {
  const SavedMember& member = MemberToSet(*entity, keys.front());
  if (IsOwnProps(member.step.type)) return SetProp(entity.As<GameObject>(), keys, value);
  const Layout::Cell& cell = member.Cell();
  const auto replace = [&](const TypeShape& type, const std::string& /*part*/) {
    return EncodeAs(type, value, [this](Ref<Entity> link) { NoteGivenLink(link); });
  };
  const auto [was, given] = Naming(*entity, keys, [&] {
    CellValue old = fields.ValueOf(member, *entity);
    const Codec codec(fields.Schema());
    CellValue next =
        codec.WithPart(cell, old, keys.subspan(1), replace,
                       value.IsSet() ? Codec::Length::kMayGrow : Codec::Length::kShrinks);
    const auto is_secret = [&] {
      const Value field = codec.Decode(cell, next);
      const Value* const part = PartOf(field, keys.subspan(1));
      return part != nullptr && IsSecret(*part);
    };
    if (cell.field->role == FieldRole::kSecret || (keys.size() > 1 && is_secret()))
      throw Error("it is a secret");
    return std::pair(std::move(old), std::move(next));
  });
  Give(entity, member, cell, was, given);
}

void FieldEditor::SetProp(Ref<GameObject> object, Keys keys, const Prop& value) {
  Naming(*object, keys, [&] {
    ForEachLinkIn(value, [this](Ref<Entity> link) { RefuseLinkElsewhere(link); }, keys.size() - 1);
    object.Edit()->rare_.values.PutProp(keys.subspan(1), value);
  });
}

std::string FieldEditor::TextOf(Ref<Entity> entity, const std::string& path) {
  std::string text = entity ? "(unknown)" : "(deleted)";
  IfPossible([&] {
    const std::vector<std::string> keys = KeysOf(*entity, path);
    const SavedMember& member = MemberOf(*entity, keys.front());
    const CellValue value = fields.SavedValueOf(member, *entity);
    const Value field = Codec(fields.Schema()).Decode(member.Cell(), value);
    const Value* const part = PartOf(field, Keys(keys).subspan(1));
    text = part == nullptr || IsOmitted(*part) ? "(none)"
                                               : ValueText(*part, {false, GenerationSuffix});
  });
  return text;
}

void FieldEditor::RefuseLinkElsewhere(Ref<Entity> link) const {
  if (link && &link->GetDatabase() != &world_)
    throw Error(Concat(TitleOf(*link), " is of another world, and no save can hold that link"));
}

void FieldEditor::NoteGivenLink(Ref<Entity> link) {
  RefuseLinkElsewhere(link);
  if (link) {
    given_links_.insert(link.Id());
  } else if (world_.Find(link.Id())) {
    throw Error(Concat("the link to ", link.Id(), " is not of this world"));
  }
}

ObjectId FieldEditor::NoteTypedLink(ObjectId typed) {
  const Ref<Entity> target = world_.Find(typed);
  if (!target) {
    throw Error(Concat("there is no object ",
                       typed.generation == 0 ? ToString(typed.serial) : ToString(typed)));
  }
  RequireWholeId(typed, target.Id(), TitleOf(*target));
  given_links_.insert(typed);
  return typed;
}

ObjectId FieldEditor::Find(ObjectId old) const {
  return follow_ && old.serial != Serial{} ? follow_(old) : old;
}

// The schema does not say what a link is for. Game code would read one to another class as null.
ObjectId FieldEditor::FindFor(ObjectId old, const std::type_info& pointer) const {
  if (!given_links_.contains(old)) return Find(old);
  const Entity& target = *world_.Find(old);
  const TypeInfo& type = *Access::State(target).type;
  const std::string_view wanted = std::string_view(pointer.name()).substr(1);
  for (const TypeInfo* base : type.lineage) {
    if (base != nullptr && base->cpp_type->name() == wanted) return old;
  }
  const TypeInfo* const needed = ClassPointedAt(world_.Types(), pointer);
  if (needed == nullptr) return old;
  throw Error(Concat("it is a link to the class ", needed->name, ", which ", TitleOf(target),
                     " is not of"));
}

bool FieldEditor::Apply(Ref<Entity> entity, const Assignment& assignment) {
  if (assignment.path.find('[') != std::string::npos)
    throw Error("a path has only dots, and lists count from 0, as in props.mail.0.text");
  const std::vector<std::string> keys = KeysOf(*entity, assignment.path);
  const SavedMember& member = MemberToSet(*entity, keys.front());
  CellValue was;
  const auto read = [&] { was = fields.SavedValueOf(member, *entity); };
  // This may be the change that lets the object be saved again.
  const bool replaces_all = assignment.kind == Assignment::Kind::kSet && keys.size() == 1;
  replaces_all ? IfPossible(read) : read();
  const auto replace = [&](const TypeShape& type, const std::string& part) {
    return assignment.ResultOn(type, part, [this](ObjectId id) { return NoteTypedLink(id); });
  };
  return Give(entity, member, member.Cell(), was,
              Codec(fields.Schema()).WithPart(member.Cell(), was, Keys(keys).subspan(1), replace));
}

std::string FieldEditor::Converted(const FormerValue& former, const TypeShape& type) {
  if (former.type != nullptr && !convertible_.contains({former.type, &type})) {
    Step then;
    Step now;
    then.type = *former.type;
    now.type = type;
    if (MatchField(then, {&now}, world_.Types()) != nullptr)
      convertible_.emplace(former.type, &type);
  }
  if (!convertible_.contains({former.type, &type})) {
    throw Error(Concat("it was ", former.type != nullptr ? TypeText(*former.type) : "a list",
                       " then, and is ", TypeText(type), " now"));
  }
  if (former.value.bytes.empty()) return Codec::ZeroOf(type);
  Decoder in(AsBytes(former.value.bytes));
  OwningEncoder out;
  if (!Codec(fields.Schema()).Convert(*former.type, type, in, 0, out))
    throw Error("the value that it had then is not one of the type " + TypeText(type));
  return std::string(AsText(out.Bytes()));
}

bool FieldEditor::Restore(Ref<Entity> entity, const std::string& path, const FormerValue& former,
                          std::function<ObjectId(ObjectId)> follow) {
  const std::vector<std::string> keys = KeysOf(*entity, path);
  const SavedMember& member = MemberToSet(*entity, keys.front());
  if (former.cell == nullptr) return false;
  const Layout::Cell& cell = member.Cell();
  const CellValue was = fields.SavedValueOf(member, *entity);
  follow_ = std::move(follow);
  if (cell.field->kind == StepKind::kLoop && keys.size() == 1) {
    if (former.type != nullptr)
      throw Error("it was " + TypeText(*former.type) + " then, and is a list now");
    return Give(entity, member, *former.cell, was, former.value);
  }
  if (!former.value.is_present && keys.size() == 1) return Give(entity, member, cell, was, {});
  const auto replace = [&](const TypeShape& type, const std::string&) {
    return Converted(former, type);
  };
  return Give(entity, member, cell, was,
              Codec(fields.Schema()).WithPart(cell, was, Keys(keys).subspan(1), replace));
}

// The World keeps these in step with its indexes.
bool FieldEditor::MoveIfPlace(Ref<Entity> entity, const Layout::Cell& cell,
                              const CellValue& value) {
  const bool is_map = cell.Is(saved::kMap);
  if (!is_map && !cell.Is(saved::kLocation)) return false;
  if (as_world_ == nullptr)
    throw Error("only a World has places, and this game has a plain Database");
  const Ref<WorldObject> object = entity.As<WorldObject>();
  if (const Ref<WorldObject> root = as_world_->RootOf(object); root != object)
    throw Error(Concat(TitleOf(*object), " is inside ", TitleOf(*root), "; move that"));
  as_world_->MoveTo(object, is_map ? ValueInCell<MapId>(value) : object->Map(),
                    is_map ? object->Location() : ValueInCell<Point3D>(value));
  return true;
}

// `cell` is the one that `value` is encoded by.
bool FieldEditor::Give(Ref<Entity> entity, const SavedMember& member, const Layout::Cell& cell,
                       const CellValue& was, CellValue value) {
  if (cell.Is(saved::kProps) && value.is_present) {
    const Prop props = DecodeProp(value.bytes);
    if (props.IsSet() && props.GetKind() != Prop::Kind::kMap)
      throw Error("props are a map; set one of them, as props.fire");
    if (props.Size() == 0) value = {};
  }
  if (hooks.check) hooks.check(entity, member.step.name);
  if (was.is_present == value.is_present && was.bytes == value.bytes) return false;
  if (MoveIfPlace(entity, cell, value)) return true;
  if (cell.Is(saved::kAmount) && ValueInCell<std::int32_t>(value) < 1)
    throw Error("an amount is at least 1; to remove the item, delete it");
  AnyObject& spare = ClassOf(*entity).spare;
  if (spare.Object() == nullptr) spare = MakeDefault(member.type);
  fields.Write(member, spare.Object(), cell, value, *this);  // A Converter may refuse it.

  if (hooks.before) hooks.before(*entity);
  const auto write = [&] {
    fields.Write(member, member.type.from_entity(&*entity.Edit()), cell, value, *this);
  };
  if (cell.Is(saved::kLayer)) {  // One that is worn stays where it is.
    entity.As<Item>().Edit()->SetLayer(ValueInCell<LayerId>(value));
  } else if (hooks.relink_section && entity.As<Section>() &&
             !Codec(fields.Schema()).LinksIn(cell, value).empty()) {
    hooks.relink_section(write);
  } else {
    write();
  }
  if (hooks.after) hooks.after(*entity);
  return true;
}

}  // namespace shardkeep::detail
