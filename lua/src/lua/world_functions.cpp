#include "lua/world_functions.h"

#include <shardkeep/host/replies.h>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "engine/key_indexes.h"
#include "world/field_editor.h"
#include "world/saved_names.h"

namespace shardkeep::detail {
namespace {

using Objects = std::vector<Ref<Entity>>;

class FunctionTable {
 public:
  template <class Function>
  void Add(const std::string& name, Function function) {
    all.emplace(name, ForScripts(std::function(std::move(function))));
  }

  std::map<std::string, ScriptFunction> all;
};

// A script cannot overlook it, and a player is told why.
void RequireDone(Outcome outcome) {
  if (outcome != Outcome::kDone) throw CommandError(std::string(ToString(outcome)));
}

void AddLifeAndMoves(FunctionTable& table, World& world) {
  table.Add("create", [&world](const std::string& type) {
    if (!ClassNamed(world, type).IsA(Access::Type<WorldObject>()))
      throw Error(Printable(type) + " is neither an item nor a mobile; see shard.section");
    return world.CreateByName(type);
  });
  table.Add("delete", [&world](const Prop& object) {
    RequireKind(object, Prop::Kind::kLink);
    if (object.Link()) RefuseRecordOfExchange(*object.Link());
    world.Delete(object.Link());
  });
  table.Add("move_to", [&world](Ref<WorldObject> object, MapId map, Point3D place) {
    world.MoveTo(object, map, place);
  });
  table.Add("put_in",
            [&world](Ref<Item> item, Ref<WorldObject> holder, std::optional<Point3D> place) {
              const Ref<Item> container =
                  holder.As<Mobile>() ? holder.As<Mobile>()->Backpack() : holder.As<Item>();
              RequireDone(container ? world.PutIn(item, container, place.value_or(Point3D()))
                                    : Outcome::kWillNotHold);
            });
  table.Add("equip", [&world](Ref<Item> item, Ref<Mobile> mobile) {
    RequireDone(world.Equip(item, mobile));
  });
  table.Add("split", [&world](Ref<Item> stack, std::int32_t amount) {
    const Ref<Item> part = amount == stack->Amount() ? stack : world.Split(stack, amount);
    if (!part)
      throw CommandError(Concat(amount, " cannot be taken off that, which has ", stack->Amount()));
    return part;
  });
  table.Add("merge", [&world](Ref<Item> from, Ref<Item> into) {
    return world.Merge(from, into) == Outcome::kDone;
  });
  table.Add("mint",
            [&world](const std::string& total, std::int64_t amount) { world.Mint(total, amount); });
  table.Add("burn",
            [&world](const std::string& total, std::int64_t amount) { world.Burn(total, amount); });
}

void AddLooking(FunctionTable& table, World& world) {
  table.Add("exists", [](const Prop& object) { return object.Link() != nullptr; });
  table.Add("class_of", [](Ref<Entity> object) { return object->TypeName(); });
  table.Add("is", [&world](const Prop& object, const std::string& type) {
    const TypeInfo& wanted = ClassNamed(world, type);
    return object.Link() && Access::State(*object.Link()).type->IsA(wanted);
  });
  // Serials are reused, so one alone could name a stranger.
  table.Add("find", [&world](const std::string& text) {
    const ObjectId id = ParseObjectId(text).value_or(ObjectId());
    return id.generation != 0 ? world.Find(id) : nullptr;
  });
  table.Add("all", [&world](const std::string& type) {
    return ObjectsOfClass(world, ClassNamed(world, type));
  });
  table.Add("near", [&world](MapId map, Point3D centre, std::int32_t range) {
    std::vector<Ref<WorldObject>> found = world.Near(map, centre, range);
    std::sort(found.begin(), found.end());
    return found;
  });
  table.Add("contents", [](Ref<WorldObject> holder) {
    std::vector<Ref<Item>> items = holder->Children().ToVector();
    std::erase(items, nullptr);
    return items;
  });
  table.Add("root_of", [&world](Ref<WorldObject> object) { return world.RootOf(object); });
}

void AddSections(FunctionTable& table, World& world, const WorldRules& rules) {
  table.Add("section", [&world, &rules](const std::string& path) {
    if (const Ref<Section> found = world.FindSection(path)) return found;
    for (const std::string& reserved : rules.reserved_sections) {
      if (path == reserved || path.starts_with(reserved + "/"))
        throw Error(
            Concat("the sections of \"", reserved, "\" are the server's own; choose another path"));
    }
    return world.SectionAt<Section>(path);
  });
  table.Add("find_section", [&world](const std::string& path) { return world.FindSection(path); });
  table.Add("sections_under",
            [&world](const std::string& path) { return world.SectionsUnder(path); });
}

void AddIndexes(FunctionTable& table, World& world) {
  using Limit = std::optional<std::size_t>;
  table.Add("lookup", [&world](const std::string& index, const Prop& key) {
    const Objects found = IndexNamed(world, index).Between(key, key, 1);
    return found.empty() ? nullptr : found.front();
  });
  table.Add("between",
            [&world](const std::string& index, const Prop& low, const Prop& high, Limit most) {
              return IndexNamed(world, index).Between(low, high, most.value_or(SIZE_MAX));
            });
  for (const KeyIndex::End end : {KeyIndex::End::kLowest, KeyIndex::End::kHighest}) {
    table.Add(end == KeyIndex::End::kLowest ? "lowest" : "highest",
              [&world, end](const std::string& index, Limit most) {
                return IndexNamed(world, index).From(end, most.value_or(SIZE_MAX));
              });
  }
}

void AddTime(FunctionTable& table, World& world,
             const std::function<bool(const std::string&)>& is_timer) {
  const auto saved_name = [](const std::string& name) { return Concat(saved::kScriptTimer, name); };
  table.Add("start_timer", [&is_timer, saved_name](Ref<GameObject> owner, const std::string& name,
                                                   const Prop& delay) {
    if (!is_timer(name))
      throw Error(Concat("no script defines the timer \"", Printable(name), "\"; see shard.timer"));
    if (delay.GetKind() != Prop::Kind::kText)
      throw Error(R"(a delay needs its unit, as in "30s" or "5m")");
    owner.Edit()->StartTimer(saved_name(name), ParseDuration(delay.Text()));
  });
  table.Add("stop_timer", [saved_name](Ref<GameObject> owner, const std::string& name) {
    if (owner->TimeLeft(saved_name(name))) owner.Edit()->StopTimer(saved_name(name));
  });
  table.Add("time_left", [saved_name](Ref<GameObject> owner, const std::string& name) {
    const std::optional<std::chrono::milliseconds> left = owner->TimeLeft(saved_name(name));
    return left ? Prop(std::max<std::int64_t>(left->count(), 0)) : Prop();
  });
  table.Add("now", [&world] { return world.Now().time_since_epoch().count(); });
  table.Add("wall_now", [&world] { return world.WallNow().time_since_epoch().count(); });
}

void AddPlayers(FunctionTable& table, World& world, const ScriptOptions& options) {
  table.Add("refuse", [](const std::string& text) { throw CommandError(text); });
  table.Add("tell", [&world, &options](Ref<Mobile> character, const std::string& text) {
    if (!options.tell) throw Error("this game has set no ScriptOptions::tell");
    world.AfterCommit([tell = options.tell, character, text] { tell(character, text); });
  });
  table.Add("online", [&options] {
    if (!options.online) throw Error("this game has set no ScriptOptions::online");
    return options.online();
  });
}

}  // namespace

const TypeInfo& ClassNamed(const World& world, const std::string& name) {
  const TypeInfo* const type = FindType(world.Types(), name);
  if (type != nullptr && type->to_entity != nullptr) return *type;
  const std::vector<std::string_view> names = world.Types().Names();
  throw Error(Concat("this game has no class ", Printable(name),
                     Suggestion(name, {names.begin(), names.end()})));
}

std::map<std::string, ScriptFunction> WorldFunctions(World& world, const ScriptOptions& options,
                                                     const WorldRules& rules) {
  FunctionTable table;
  AddLifeAndMoves(table, world);
  AddLooking(table, world);
  AddSections(table, world, rules);
  AddIndexes(table, world);
  AddTime(table, world, rules.is_timer);
  AddPlayers(table, world, options);
  return std::move(table.all);
}

}  // namespace shardkeep::detail
