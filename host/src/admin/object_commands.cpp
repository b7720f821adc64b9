// admin add, show, set, move and delete. They go by the schema, so they work on any game's classes.
#include "admin/object_commands.h"

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "history/restored_object.h"
#include "record/value_file.h"
#include "record/value_text.h"
#include "world/saved_names.h"

namespace shardkeep::detail {
namespace {

const TypeInfo& TypeOfEntity(const Entity& entity) { return *Access::State(entity).type; }

// For a type that holds no link.
template <class T>
T ParseAs(std::string_view text) {
  OwningEncoder encoded;
  EncodeText(text, ShapeOf<T>(), nullptr, encoded);
  GenericReader reader;
  In(reader) = Decoder(encoded.Bytes());
  return reader.Read<T>();
}

void CallIfSet(const std::function<void(const Entity&)>& hook, const Entity& entity) {
  if (hook) hook(entity);
}

bool IsWorld(const AdminCall& call) { return dynamic_cast<World*>(&call.world) != nullptr; }

std::string AddToPlainDatabase(const AdminCall& call) {
  const Ref<Entity> entity = call.world.CreateByName(call.Get("type"));
  CallIfSet(call.options.after_admin_edit, *entity);
  return Concat("added ", TitleOf(*entity), "\n");
}

// The serial that --to gives, or --in, which means the same.
std::optional<std::string> HolderOf(const AdminCall& call) {
  for (const char* flag : {"in", "to"}) {
    if (call.Has(flag)) return call.Get(flag);
  }
  return std::nullopt;
}

// The container that is named, or the backpack of the mobile that is.
Ref<Item> FindContainer(const World& world, const std::string& serial_text, const Item& item) {
  const Ref<Entity> holder = FindObject(world, serial_text);
  const Ref<Item> container =
      holder.As<Mobile>() ? holder.As<Mobile>()->Backpack() : holder.As<Item>();
  if (!container || !container->CanHold(item))
    throw Error(TitleOf(*holder) + " is not a container, and wears no backpack");
  return container;
}

}  // namespace

EditHooks EditHooksOf(const AdminCall& call) {
  return {std::bind_front(&Players::BeforeSet, &call.players), call.options.before_admin_edit,
          call.options.after_admin_edit, std::bind_front(&AdminCall::RefuseNewConflicts, call)};
}

Ref<Entity> FindObject(const Database& world, const std::string& id_text) {
  const Ref<Entity> object = LookUpObject(world, id_text);
  RequireWholeId(RequireObjectId(id_text), object.Id(), TitleOf(*object));
  return object;
}

Ref<Entity> LookUpObject(const Database& world, const std::string& serial_text) {
  const ObjectId id = RequireObjectId(serial_text);
  if (const Ref<Entity> object = world.Find(id)) return object;
  const auto* const as_world = dynamic_cast<const World*>(&world);
  if (const Ref<Entity> back = as_world ? world.Find(LatestIdOf(*as_world, id)) : nullptr) {
    throw Error(Concat("there is no object ", serial_text, "; it has been brought back as ",
                       TitleOf(*back)));
  }
  const Ref<Entity> other = world.Find(id.serial);
  throw Error(Concat("there is no object ", serial_text,
                     other ? "; that serial now belongs to " + TitleOf(*other) : ""));
}

void PutInto(World& world, Ref<WorldObject> object, const std::string& serial_text) {
  const Ref<Item> item = object.As<Item>();
  if (!item) throw Error("only an item can go in a container");
  const Outcome outcome = world.PutIn(item, FindContainer(world, serial_text, *item));
  if (outcome != Outcome::kDone) throw Error(std::string(ToString(outcome)));
}

std::string WhereaboutsOf(const World& world, Ref<WorldObject> object) {
  const Ref<WorldObject> parent = object.As<Item>() ? object.As<Item>()->Parent() : nullptr;
  if (!parent && !saved::IsARealMap(object->Map())) return "off-world";
  if (!parent) {
    return Concat("at ", object->Location().x, ",", object->Location().y, " on map ",
                  int{object->Map()});
  }
  const Ref<WorldObject> owner = world.RootOf(object);
  return Concat(parent.As<Mobile>() ? "on " : "in ", TitleOf(*parent),
                owner == parent ? "" : ", held by " + TitleOf(*owner));
}

namespace {

std::string AdminAdd(const AdminCall& call) {
  const std::optional<std::string> holder = HolderOf(call);
  const bool has_place = holder || call.Has("at");
  if (!IsWorld(call) && !has_place) return AddToPlainDatabase(call);
  World& world = call.RequireWorld();
  const TypeInfo* const type = FindType(world.Types(), call.Get("type"));
  if (type != nullptr && !type->IsA(Access::Type<WorldObject>()))
    throw Error(Concat(type->name, " is neither an item nor a mobile"));
  Ref<Item> container;
  if (holder) {
    container = FindContainer(world, *holder, Item());
    if (type != nullptr && type->kind != EntityKind::kItem)
      throw Error("only an item can go in a container");
  }
  const auto location = ParseAs<Point3D>(call.Has("at") ? call.Get("at") : "0,0,0");
  const auto map = ParseAs<MapId>(call.Has("map") ? call.Get("map") : "0");
  const Ref<WorldObject> object = world.CreateByName(call.Get("type")).As<WorldObject>();
  const bool put = container && world.PutIn(object.As<Item>(), container) == Outcome::kDone;
  if (call.Has("at")) world.MoveTo(object, map, location);
  CallIfSet(call.options.after_admin_edit, *object);
  return Concat("added ", TitleOf(*object), put || call.Has("at") ? "" : ", off-world", "\n");
}

std::string AdminShow(const AdminCall& call) {
  const Entity& entity = *LookUpObject(call.world, call.Get("serial"));
  const std::vector<std::byte> bytes =
      ObjectToBytes(TypeOfEntity(entity), TypeOfEntity(entity).from_entity(&entity));
  const ValueFile file = ParseValueFile(bytes);
  const Value object = Codec(file.layouts).Decode(file.record);
  const auto describe = [&](ObjectId id) {
    const Ref<Entity> target = call.world.Find(id);
    return Concat(GenerationSuffix(id), " (", target ? Printable(target->TypeName()) : "gone", ")");
  };
  return Concat(TitleOf(entity), ", generation ", entity.Id().generation,
                entity.IsDormant() ? ", dormant" : "", entity.IsUnsaved() ? ", unsaved" : "", "\n",
                ObjectText(object, {call.Has("show-secrets"), describe}));
}

std::string AdminSet(const AdminCall& call) {
  const Ref<Entity> entity = FindObject(call.world, call.Get("serial"));
  const std::string key = call.Get("field");
  FieldEditor editor(call.world, EditHooksOf(call));
  return call.RunOrTry([&] {
    const std::string title = TitleOf(*entity);
    const std::string before = editor.TextOf(entity, key);
    editor.Apply(entity, {key, Assignment::Kind::kSet, call.Get("value")});
    return Concat(call.IsDryRun() ? "would set " : "set ", Printable(key), " of ", title, ": ",
                  before, " -> ", editor.TextOf(entity, key), "\n");
  });
}

std::string AdminMove(const AdminCall& call) {
  World& world = call.RequireWorld();
  const Ref<Entity> entity = FindObject(world, call.Get("serial"));
  const Ref<WorldObject> object = entity.As<WorldObject>();
  if (!object) throw Error(TitleOf(*entity) + " is neither an item nor a mobile");
  const std::optional<std::string> holder = HolderOf(call);
  if (!holder && !call.Has("at")) throw UsageError("say where it goes, with --to ID or --at X,Y,Z");
  return call.RunOrTry([&] {
    const std::string from = WhereaboutsOf(world, object);
    CallIfSet(call.options.before_admin_edit, *object);
    if (holder && !call.Has("at")) {
      PutInto(world, object, *holder);
    } else {
      const MapId own_map = world.RootOf(object)->Map();
      const MapId usual_map = saved::IsARealMap(own_map) ? own_map : MapId{0};
      world.MoveTo(object, call.Has("map") ? ParseAs<MapId>(call.Get("map")) : usual_map,
                   ParseAs<Point3D>(call.Get("at")));
    }
    if (!object) return std::string("the game's hook on moves has deleted it\n");
    CallIfSet(call.options.after_admin_edit, *object);
    return Concat(call.IsDryRun() ? "would move " : "moved ", TitleOf(*object), "\n  from: ", from,
                  "\n  to:   ", WhereaboutsOf(world, object), "\n");
  });
}

std::string AdminDelete(const AdminCall& call) {
  const Ref<Entity> entity = FindObject(call.world, call.Get("serial"));
  RefuseRecordOfExchange(*entity);
  const bool is_dry = call.Has("dry-run");
  std::string output = Concat(is_dry ? "would delete " : "deleted ", TitleOf(*entity));
  if (const Ref<WorldObject> object = entity.As<WorldObject>(); object && IsWorld(call)) {
    if (!object->Children().empty())
      output += is_dry ? ", and all that it holds" : ", and all that it held";
    output += Concat(is_dry ? "; it is " : "; it was ", WhereaboutsOf(call.RequireWorld(), object));
  }
  if (is_dry) return output + "\n";
  call.players.Dismiss({entity}, "an administrator has deleted your character or account");
  call.world.Delete(entity);
  return output + "\n";
}

}  // namespace

void AddObjectCommands(AdminCommands& commands) {
  const std::string holder = "A container, or a mobile for its backpack";
  const Parameter at{"--at=X,Y,Z", "A place in the world", "", {"--in", "--to"}};
  commands.push_back({{"add",
                       "Create an item or a mobile",
                       "Gold --in 0x4:1",
                       {{"type", "Its saved name"},
                        {"--in=ID", holder},
                        {"--to=ID", "The same as --in", "", {"--in"}},
                        at,
                        {"--map=N", "The map for --at; the default is 0", "--at"}}},
                      AdminAdd});
  commands.push_back({{"show",
                       "Show an object's fields",
                       "0x40000012:3",
                       {IdParameter(), {"--show-secrets", "Also show secret fields"}}},
                      AdminShow,
                      AdminCommand::kOnlyReads});
  commands.push_back({{"set",
                       "Change one field",
                       "0x40000012:3 hue 33",
                       {IdParameter(),
                        {"field", "As show names it, or a part of it, such as location.z"},
                        {"value", "A number, a word, an ID, null, or X,Y,Z"},
                        DryRunParameter()}},
                      AdminSet});
  commands.push_back(
      {{"move",
        "Put an object somewhere else",
        "0x40000012:3 --to 0x4:1",
        {IdParameter(),
         {"--to=ID", holder},
         {"--in=ID", "The same as --to", "", {"--to"}},
         at,
         {"--map=N", "The map for --at; the default is the one that it is on", "--at"},
         DryRunParameter()}},
       AdminMove});
  commands.push_back({{"delete",
                       "Delete an object and all that it holds",
                       "0x40000012:3 --dry-run",
                       {IdParameter(), DryRunParameter()}},
                      AdminDelete});
}

}  // namespace shardkeep::detail
