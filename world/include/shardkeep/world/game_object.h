#pragma once

#include <shardkeep/persist/persist.h>
#include <shardkeep/world/detail/rare_fields.h>
#include <shardkeep/world/prop_editor.h>

namespace shardkeep {

class World;

namespace detail {

class FieldEditor;
class Importer;
class SpatialIndex;
class TimerControl;

}  // namespace detail

// What items, mobiles and sections have in common: a World, hooks, timers and props. A dormant
// object's hooks do not run, and its timers wait for its class to come back.
// NOLINTNEXTLINE(bugprone-tagged-union-member-count): its Serial is no tag for its RareFields.
class GameObject : public Entity {
  SHARDKEEP_PERSISTENT(GameObject, "GameObject");

 public:
  void Serialize(GenericWriter& w) const override {
    const int version = w.Version(1);
    if (w.Flag(rare_.timers.IsSet())) w.Write(rare_.timers, "timers");
    if (version >= 1) {
      if (w.Flag(rare_.props.IsSet())) w.Write(rare_.props, "props");
    }
  }

  // Named values that need no member and no version. See docs/props.md.
  [[nodiscard]] const Prop& Props() const { return rare_.values.Props(); }
  [[nodiscard]] PropEditor Props() { return PropEditor(rare_.values); }

  // Throws if it is in none.
  [[nodiscard]] World& GetWorld() const;

  // A timer fires once, by calling OnTimer with its name, and is saved until it does. Starting one
  // replaces any of that name. A delay runs in world time; a WallTime passes even while the server
  // is down, and then fires on the first tick.
  void StartTimer(std::string_view name, std::chrono::milliseconds delay);
  void StartTimer(std::string_view name, WallTime due);
  void StopTimer(std::string_view name);

  // Nothing if no such timer is waiting.
  [[nodiscard]] std::optional<std::chrono::milliseconds> TimeLeft(std::string_view name) const;

 protected:
  // Runs when the object has been created and has its ID; not after a load, a split or a Replace.
  virtual void OnCreated() {}

  // Runs just before the object is deleted, while it still has its contents and its holder.
  virtual void OnDeleting() {}

  virtual void OnTimer(std::string_view /*name*/) {}

 private:
  friend class Item;
  friend class RunuoItem;
  friend class World;
  friend class WorldObject;
  friend class detail::FieldEditor;
  friend class detail::Importer;
  friend class detail::SpatialIndex;
  friend class detail::TimerControl;

  void Start(detail::Timer timer);

  // WorldObject has the other link of the spatial index. This one fills the padding after Entity,
  // which makes most items eight bytes smaller.
  mutable Serial previous_nearby_{};
  detail::RareFields rare_;  // WorldObject's and Item's too.
};

}  // namespace shardkeep
