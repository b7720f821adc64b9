// Changes live objects by the paths of their fields, for `admin set` and `admin update`. It goes by
// the schema, so it works on any game's classes. The game thread's, in a transaction.
#pragma once

#include <shardkeep/world/world.h>

#include <set>

#include "engine/live_fields.h"
#include "history/assignment.h"
#include "record/field_path.h"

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
void RefuseRecordOfExchange(Ref<Entity> entity);

class FieldEditor : private NewIds {
 public:
  FieldEditor(Database& world, EditHooks hooks)
      : fields(world), world_(world), hooks_(std::move(hooks)) {}

  // These return whether the value was another, and throw Error if it cannot be given. A link that
  // is restored leads to what its target has since been brought back as.
  bool Apply(Ref<Entity> entity, const Assignment& assignment);
  bool Restore(Ref<Entity> entity, const std::string& path, const FormerValue& former);

  // As `admin show` has it. It never throws, since the object may be one that cannot be saved.
  std::string TextOf(Ref<Entity> entity, const std::string& path);

  LiveFields fields;

 private:
  struct Place {
    SavedMember member;
    std::vector<std::string> within;
    AnyObject spare;  // Of the same class, to try a value on.
  };

  const Place& PlaceOf(Ref<Entity> entity, const std::string& path);
  CellValue ValueOf(const Entity& entity, const Place& place);
  [[nodiscard]] std::string Converted(const FormerValue& former, const TypeShape& type);
  bool Give(Ref<Entity> entity, const Place& place, const Layout::Cell& cell, const CellValue& was,
            const CellValue& value);
  bool MoveIfPlace(Ref<Entity> entity, const Layout::Cell& cell, const CellValue& value);
  ObjectId NoteTypedLink(ObjectId typed);

  [[nodiscard]] ObjectId Find(ObjectId old) const override;
  [[nodiscard]] ObjectId FindFor(ObjectId old, const std::type_info& pointer) const override;

  Database& world_;
  World* const as_world_ = dynamic_cast<World*>(&world_);
  const EditHooks hooks_;
  std::map<std::pair<const TypeInfo*, std::string>, Place> places_;
  std::set<std::pair<const TypeShape*, const TypeShape*>> convertible_;
  SplitRecord split_;

  // Of the change in hand.
  std::vector<ObjectId> typed_links_;
  bool follows_links_ = false;
};

}  // namespace shardkeep::detail
