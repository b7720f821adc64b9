#pragma once

#include <shardkeep/persist/persist.h>

namespace shardkeep {

class World;

namespace detail {

class SpatialIndex;
class TimerControl;

struct Timer {
  std::string name;
  std::variant<WorldTime, WallTime> due;  // Absolute, so that a waiting timer never changes.
  std::uint64_t order = 0;                // Of starting, which settles ties.
};

}  // namespace detail

template <>
struct Converter<detail::Timer> {
  static constexpr auto kFields =
      std::tuple(Field("name", &detail::Timer::name), Field("due", &detail::Timer::due),
                 Field("order", &detail::Timer::order));
};

// What items, mobiles and sections have in common: a World, hooks and timers. A dormant object's
// hooks do not run, and its timers wait for its class to come back.
class GameObject : public Entity {
  SHARDKEEP_PERSISTENT(GameObject, "GameObject");

 public:
  void Serialize(GenericWriter& w) const override {
    if (w.Flag(timers_.has_value())) w.Write(timers_);
  }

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
  friend class World;
  friend class detail::SpatialIndex;
  friend class detail::TimerControl;

  void Start(detail::Timer timer);

  // WorldObject has the other link of the spatial index. This one fills the padding after Entity,
  // which makes most items eight bytes smaller.
  mutable Serial previous_nearby_{};
  Boxed<std::vector<detail::Timer>> timers_;
};

}  // namespace shardkeep
