// Deleting an object with all that it holds. The hooks run first, while the whole tree still
// stands. They may do anything: take a child out, which spares it, put one in, or call Delete.
#include "base/at_scope_exit.h"
#include "engine/operations.h"
#include "world/indexes.h"

namespace shardkeep {

void World::Doom(const Ref<Entity>& entity, std::vector<Ref<Entity>>& doomed) {
  if (indexes_->being_deleted.contains(entity)) return;
  doomed.push_back(entity);
  indexes_->being_deleted.emplace(entity, Indexes::Hook::kRunning);
  if (const Ref<GameObject> object = entity.As<GameObject>(); object && !object->IsDormant())
    object.Edit()->OnDeleting();
  indexes_->being_deleted[entity] = Indexes::Hook::kHasRun;
}

void World::DoomContents(std::vector<Ref<Entity>>& doomed) {
  // The list grows meanwhile. A hook may fill a holder that has been passed, so this goes round
  // until it finds nothing new.
  for (std::size_t known = 0; known != doomed.size();) {
    known = doomed.size();
    for (std::size_t i = 0; i < doomed.size(); ++i)  // NOLINT(modernize-loop-convert)
      ForEachChild(doomed[i].As<WorldObject>(), [&](Ref<Item> child) { Doom(child, doomed); });
  }
}

// Each that is not within another goes off-world, so that the hooks see it leave with its contents.
// Returns those that are still to be deleted then, which is all but what the hooks have taken out.
std::vector<Ref<Entity>> World::TellOfDeletions(std::vector<Ref<Entity>>& doomed) {
  std::vector<Ref<Entity>> outermost;
  for (const Ref<Entity>& entity : doomed) {
    const Ref<Item> item = entity.As<Item>();
    if (entity != doomed.front() && item && indexes_->being_deleted.contains(item->parent_))
      continue;
    outermost.push_back(entity);
    indexes_->being_deleted[entity] = Indexes::Hook::kMoveIsTold;
  }
  for (const Ref<Entity>& entity : outermost) {
    const Ref<WorldObject> object = entity.As<WorldObject>();
    if (!object) continue;
    const ObjectMove::Place from = PlaceOf(*object);
    const Editor<WorldObject> edit = object.Edit();
    Unlink(*edit);
    edit->map_ = kOffWorld;
    TellOfMove(*edit, from, ObjectMove::Kind::kDeleted);
  }
  // The hooks may also have put things in, whose own OnDeleting may do so again.
  std::vector<Ref<Entity>> going;
  for (std::size_t known = 0; known != doomed.size();) {
    known = doomed.size();
    going = outermost;
    for (std::size_t i = 0; i < going.size(); ++i) {
      ForEachChild(going[i].As<WorldObject>(), [&](Ref<Item> child) {
        going.emplace_back(child);
        Doom(child, doomed);
      });
    }
  }
  return going;
}

void World::DeleteAlone(const Ref<Entity>& entity) {
  if (const Ref<WorldObject> object = entity.As<WorldObject>()) {
    const Editor<WorldObject> edit = object.Edit();
    Unlink(*edit);  // Contents find their parent gone, so a large container is not searched.
    edit->map_ = kOffWorld;
    if (!edit->Children().empty()) edit->rare_.values.MakeChildren() = {};  // For a loop over them.
  }
  Database::Delete(entity);
}

void World::Delete(Ref<Entity> entity) {
  if (!entity) return;
  RefuseForeign(entity, "deleted");
  const auto earlier = indexes_->being_deleted.find(entity);
  const bool is_taken_on = earlier != indexes_->being_deleted.end();
  if (is_taken_on && earlier->second != Indexes::Hook::kHasRun) return;

  // If an outer call has run its hook, the mark stays for that call to remove.
  std::vector<Ref<Entity>> doomed;
  if (is_taken_on) doomed.push_back(entity);
  const detail::AtScopeExit unmark([&] {
    for (std::size_t i = is_taken_on ? 1 : 0; i < doomed.size(); ++i)
      indexes_->being_deleted.erase(doomed[i]);
  });
  detail::RunWholeDeletion(*this, "Delete", [&] {
    Doom(entity, doomed);
    DoomContents(doomed);
    const std::vector<Ref<Entity>> going =
        indexes_->move_hooks.empty() ? doomed : TellOfDeletions(doomed);
    for (const Ref<Entity>& next : going) DeleteAlone(next);
  });
}

void World::DeleteContents(Ref<WorldObject> holder) {
  RefuseForeign(holder, "emptied");
  detail::RunWholeDeletion(*this, "DeleteContents",
                           [&] { ForEachChild(holder, [&](Ref<Item> child) { Delete(child); }); });
}

}  // namespace shardkeep
