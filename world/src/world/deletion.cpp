// Deleting an object with all that it holds. The hooks run first, while the whole tree still
// stands. They may do anything: take a child out, which spares it, put one in, or call Delete.
#include "base/at_scope_exit.h"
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
void World::TellOfDeletions(std::vector<Ref<Entity>>& doomed) {
  if (indexes_->move_hooks.empty()) return;
  for (std::size_t i = 0; i < doomed.size(); ++i) {
    const Ref<WorldObject> object = doomed[i].As<WorldObject>();
    if (!object) continue;
    const ObjectMove::Place from = PlaceOf(*object);
    if (i > 0 && indexes_->being_deleted.contains(from.holder)) continue;
    const Editor<WorldObject> edit = object.Edit();
    Unlink(*edit);
    edit->map_ = kOffWorld;
    TellOfMove(*edit, from, ObjectMove::Kind::kDeleted);
  }
  DoomContents(doomed);
}

void World::DeleteAlone(const Ref<Entity>& entity) {
  if (const Ref<WorldObject> object = entity.As<WorldObject>()) {
    const Editor<WorldObject> edit = object.Edit();
    Unlink(*edit);  // Contents find their parent gone, so a large container is not searched.
    edit->map_ = kOffWorld;
  }
  Database::Delete(entity);
}

void World::Delete(Ref<Entity> entity) {
  if (!entity) return;
  RefuseForeign(entity, "deleted");
  const auto earlier = indexes_->being_deleted.find(entity);
  const bool is_taken_on = earlier != indexes_->being_deleted.end();
  if (is_taken_on && earlier->second == Indexes::Hook::kRunning) return;

  // If an outer call has run its hook, the mark stays for that call to remove.
  std::vector<Ref<Entity>> doomed;
  if (is_taken_on) doomed.push_back(entity);
  const detail::AtScopeExit unmark([&] {
    for (std::size_t i = is_taken_on ? 1 : 0; i < doomed.size(); ++i)
      indexes_->being_deleted.erase(doomed[i]);
  });
  Doom(entity, doomed);
  DoomContents(doomed);
  TellOfDeletions(doomed);
  for (const Ref<Entity>& next : doomed) DeleteAlone(next);
}

void World::DeleteContents(Ref<WorldObject> holder) {
  RefuseForeign(holder, "emptied");
  ForEachChild(holder, [&](Ref<Item> child) { Delete(child); });
}

}  // namespace shardkeep
