#include "history/field_editor.h"

#include "base/usage_error.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "history/restored_object.h"
#include "history/transfer_record.h"
#include "record/layer_text.h"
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

}  // namespace

void RequireWholeId(ObjectId given, ObjectId found, const std::string& title) {
  if (given.generation != 0) return;
  throw UsageError(Concat(given.serial, " is only a serial, and serials are reused. If you mean ",
                          title, ", give its whole ID: ", found));
}

void RefuseRecordOfExchange(Ref<Entity> entity) {
  if (entity.As<TransferRecord>() || entity.As<ExchangeRecord>())
    throw Error(TitleOf(*entity) +
                " is the exchange's; a change could lose a traveller, or double one");
}

const FieldEditor::Place& FieldEditor::PlaceOf(Ref<Entity> entity, const std::string& path) {
  const TypeInfo& own_type = *Access::State(*entity).type;
  if (own_type.lineage[0] == nullptr)
    throw Error(TitleOf(*entity) + " is dormant, and this build knows none of its fields");
  const TypeInfo& type = *own_type.lineage.at(own_type.depth);
  if (const auto known = places_.find({&type, path}); known != places_.end()) return known->second;

  RefuseRecordOfExchange(entity);
  const LayoutPtr layout = CurrentLayout(type);
  FieldPath found = FieldPath::In(*layout, path);
  if (!found.field) {
    std::vector<std::string> keys;
    for (const Layout::Cell& cell : std::span(layout->cells).first(layout->field_count))
      keys.push_back(cell.key);
    throw Error(
        Concat(type.name, " has no field \"", Printable(path), "\"", Suggestion(path, keys)));
  }
  const Layout::Cell& cell = layout->At(*found.field);
  if (std::ranges::any_of(saved::kKeptInStep, [&](const auto& kept) { return cell.Is(kept); }))
    throw Error(Concat(cell.key, " cannot be set: the world keeps it in step with other objects"));
  Place place{{type, *found.field}, std::move(found.within), MakeDefault(type)};
  return places_.emplace(std::pair(&type, path), std::move(place)).first->second;
}

CellValue FieldEditor::ValueOf(const Entity& entity, const Place& place) {
  const Record record = fields.RecordOf(entity);
  Codec(fields.Schema()).Split(record.bytes, split_);
  return split_.cells.at(place.member.cell);
}

std::string FieldEditor::TextOf(Ref<Entity> entity, const std::string& path) {
  std::string text = entity ? "(unknown)" : "(deleted)";
  IfPossible([&] {
    const Place& place = PlaceOf(entity, path);
    const CellValue value = ValueOf(*entity, place);
    const Value field =
        Codec(fields.Schema()).Decode(place.member.layout->At(place.member.cell), value);
    const Value* const part = PartOf(field, place.within);
    text = part == nullptr || IsOmitted(*part) ? "(none)"
                                               : ValueText(*part, {false, GenerationSuffix});
  });
  return text;
}

ObjectId FieldEditor::NoteTypedLink(ObjectId typed) {
  const Ref<Entity> target = world_.Find(typed);
  if (!target) {
    throw Error(Concat("there is no object ",
                       typed.generation == 0 ? ToString(typed.serial) : ToString(typed)));
  }
  RequireWholeId(typed, target.Id(), TitleOf(*target));
  return typed_links_.emplace_back(typed);
}

ObjectId FieldEditor::Find(ObjectId old) const {
  if (!follows_links_ || as_world_ == nullptr || old.serial == Serial{}) return old;
  return LatestIdOf(*as_world_, old);
}

// The schema does not say what a link is for. Game code would read one to another class as null.
ObjectId FieldEditor::FindFor(ObjectId old, const std::type_info& pointer) const {
  if (std::ranges::count(typed_links_, old) == 0) return Find(old);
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
  const Place& place = PlaceOf(entity, assignment.path);
  const Layout::Cell& cell = place.member.layout->At(place.member.cell);
  if (cell.field->kind == StepKind::kLoop)
    throw Error(Concat(cell.key, " cannot be set: it is a list that a loop writes"));
  CellValue was;
  const auto read = [&] { was = ValueOf(*entity, place); };
  // This may be the change that lets the object be saved again.
  assignment.kind == Assignment::Kind::kSet&& place.within.empty() ? IfPossible(read) : read();
  typed_links_.clear();
  follows_links_ = false;
  const auto replace = [&](const TypeShape& type, const std::string& part) {
    return assignment.ResultOn(type, part, [this](ObjectId id) { return NoteTypedLink(id); });
  };
  const Codec codec(fields.Schema());
  return Give(entity, place, cell, was,
              {true, false, codec.WithPart(cell.field->type, was.bytes, place.within, replace)});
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

bool FieldEditor::Restore(Ref<Entity> entity, const std::string& path, const FormerValue& former) {
  const Place& place = PlaceOf(entity, path);
  if (former.cell == nullptr) return false;
  const Layout::Cell& cell = place.member.layout->At(place.member.cell);
  const CellValue was = ValueOf(*entity, place);
  typed_links_.clear();
  follows_links_ = true;
  if (cell.field->kind == StepKind::kLoop) {
    if (former.type != nullptr)
      throw Error("it was " + TypeText(*former.type) + " then, and is a list now");
    return Give(entity, place, *former.cell, was, former.value);
  }
  if (!former.value.is_present && place.within.empty()) return Give(entity, place, cell, was, {});
  const auto replace = [&](const TypeShape& type, const std::string&) {
    return Converted(former, type);
  };
  const Codec codec(fields.Schema());
  return Give(entity, place, cell, was,
              {true, false, codec.WithPart(cell.field->type, was.bytes, place.within, replace)});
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
bool FieldEditor::Give(Ref<Entity> entity, const Place& place, const Layout::Cell& cell,
                       const CellValue& was, const CellValue& value) {
  const SavedMember& member = place.member;
  if (hooks_.check) hooks_.check(entity, member.step.name);
  if (was.is_present == value.is_present && was.bytes == value.bytes) return false;
  if (MoveIfPlace(entity, cell, value)) return true;
  if (cell.Is(saved::kAmount) && ValueInCell<std::int32_t>(value) < 1)
    throw Error("an amount is at least 1; to remove the item, delete it");
  fields.Write(member, place.spare.Object(), cell, value, *this);  // A Converter may refuse it.

  if (hooks_.before) hooks_.before(*entity);
  const auto write = [&] {
    fields.Write(member, member.type.from_entity(&*entity.Edit()), cell, value, *this);
  };
  if (cell.Is(saved::kLayer)) {  // One that is worn stays where it is.
    entity.As<Item>().Edit()->SetLayer(ValueInCell<LayerId>(value));
  } else if (hooks_.relink_section && entity.As<Section>() &&
             !Codec(fields.Schema()).LinksIn(cell, value).empty()) {
    hooks_.relink_section(write);
  } else {
    write();
  }
  if (hooks_.after) hooks_.after(*entity);
  return true;
}

}  // namespace shardkeep::detail
