// Reads and changes live objects by the paths of their fields, for World::Get and Set, scripts,
// `admin set` and `admin update`. It goes by the schema, so it works on any game's classes. The
// game thread's.
#pragma once

#include <shardkeep/world/world.h>

#include <set>
#include <unordered_map>

#include "engine/live_fields.h"
#include "record/field_path.h"
#include "world/assignment.h"

namespace shardkeep::detail {

// Any may be empty.
struct EditHooks {
  std::function<void(Ref<Entity>, std::string_view field)> check{};  // It may refuse.
  std::function<void(const Entity&)> before{};
  std::function<void(const Entity&)> after{};

  // Makes a change that it is given, to the links of a section, and may refuse the result.
  std::function<void(const std::function<void()>&)> relink_section{};
};

// A field, or a part of one, as an older snapshot has it; but with the world's own layout numbers.
// It points into that snapshot's layouts.
struct FormerValue {
  const Layout::Cell* cell = nullptr;  // Null if the object had no such field or part.
  const TypeShape* type = nullptr;     // Of the part; null for a loop.
  CellValue value{};
};

// Throws UsageError, with the ID to copy, unless `given` has its generation.
void RequireWholeId(ObjectId given, ObjectId found, const std::string& title);

// Throws Error if it is the exchange's.
void RefuseRecordOfExchange(const Entity& entity);

class FieldEditor : private NewIds {
 public:
  // A path taken apart: the key of a field, and then those of the parts within it.
  using Keys = std::span<const std::string>;

  FieldEditor(Database& world, EditHooks its_hooks)
      : fields(world), hooks(std::move(its_hooks)), world_(world) {}

  // Throws Error if it is dormant, and this build knows none of its classes.
  static const TypeInfo& KnownTypeOf(const Entity& entity);

  // These throw Error if the class has no field that the path starts with.
  std::vector<std::string> KeysOf(const TypeInfo& type, std::string_view path);
  std::vector<std::string> KeysOf(const Entity& entity, std::string_view path) {
    return KeysOf(KnownTypeOf(entity), path);
  }

  [[nodiscard]] bool HasField(const Entity& entity, std::string_view key);
  std::string NoFieldText(const TypeInfo& type, std::string_view key);

  // As World::Get and World::Set.
  Prop Get(const Entity& entity, Keys keys);
  void Set(Ref<Entity> entity, Keys keys, const Prop& value);

  // These are for a transaction. They return whether the value was another, and throw Error if it
  // cannot be given. `follow` gives the present ID of what a restored link led to.
  bool Apply(Ref<Entity> entity, const Assignment& assignment);
  bool Restore(Ref<Entity> entity, const std::string& path, const FormerValue& former,
               std::function<ObjectId(ObjectId)> follow);

  // As `admin show` has it. It never throws, since the object may be one that cannot be saved.
  std::string TextOf(Ref<Entity> entity, const std::string& path);

  LiveFields fields;
  EditHooks hooks;

 private:
  struct Class {
    const TypeInfo* type = nullptr;
    LayoutPtr layout;
    std::vector<SavedMember> members;  // By cell.
    AnyObject spare{};                 // To try a value on. It is made when one is first set.
  };

  Class& ClassOf(const TypeInfo& type);
  Class& ClassOf(const Entity& entity) { return ClassOf(KnownTypeOf(entity)); }
  const SavedMember& MemberOf(const Entity& entity, std::string_view key);
  const SavedMember& MemberToSet(const Entity& entity, std::string_view key);
  void SetProp(Ref<GameObject> object, Keys keys, const Prop& value);
  [[nodiscard]] std::string Converted(const FormerValue& former, const TypeShape& type);
  bool Give(Ref<Entity> entity, const SavedMember& member, const Layout::Cell& cell,
            const CellValue& was, CellValue value);
  bool MoveIfPlace(Ref<Entity> entity, const Layout::Cell& cell, const CellValue& value);
  ObjectId NoteTypedLink(ObjectId typed);
  void NoteGivenLink(Ref<Entity> link);
  void RefuseLinkElsewhere(Ref<Entity> link) const;

  [[nodiscard]] ObjectId Find(ObjectId old) const override;
  [[nodiscard]] ObjectId FindFor(ObjectId old, const std::type_info& pointer) const override;

  Database& world_;
  World* const as_world_ = dynamic_cast<World*>(&world_);
  std::unordered_map<const TypeInfo*, Class> classes_;
  std::set<std::pair<const TypeShape*, const TypeShape*>> convertible_;

  // Of the change in hand.
  std::set<ObjectId> given_links_;
  std::function<ObjectId(ObjectId)> follow_;
};

}  // namespace shardkeep::detail
