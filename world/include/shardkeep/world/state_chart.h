#pragma once

#include <shardkeep/world/chart_state.h>
#include <shardkeep/world/detail/chart_definition.h>
#include <shardkeep/world/game_object.h>

#include <functional>

namespace shardkeep {

// A hierarchical state chart, defined once and shared by all its instances. Each instance is a
// ChartState member of an `Owner`, which is a GameObject. Delays run in world time, on a timer that
// has the chart's name. See docs/game-state.md.
template <class Owner>
class StateChart {
 public:
  using Action = std::function<void(Owner&)>;

  struct State {
    std::string parent{};  // Empty at the top. Add a parent before its children.
    StateKind kind = StateKind::kPlain;
    Action on_entry{};
    Action on_exit{};
    std::function<Owned<StateData>()> data{};  // Makes the state's data, before on_entry.
  };

  // With only `after`, the wait starts when `from` is entered; with `event` too, at that event.
  // Leaving `from` cancels it. The guard is asked at the event, and again when the wait ends.
  struct Transition {
    std::string from;
    std::string to{};  // Empty to run the action and stay.
    std::string event{};
    std::chrono::milliseconds after{};
    std::function<bool(const Owner&)> guard{};
    Action action{};
  };

  StateChart(std::string name, ChartState Owner::* member)
      : definition_(std::move(name)), member_(member) {}

  // --- Defining. These throw if a name is taken or unknown. ---

  StateChart& AddState(std::string name, const State& state = {}) {
    definition_.AddState(
        {std::move(name), 0, state.kind, Erase(state.on_entry), Erase(state.on_exit), state.data},
        state.parent);
    return *this;
  }

  StateChart& AddTransition(std::string name, const Transition& transition) {
    detail::ChartDefinition::Guard guard;
    if (transition.guard) {
      guard = [typed = transition.guard](const GameObject& owner) {
        return typed(static_cast<const Owner&>(owner));
      };
    }
    definition_.AddTransition({std::move(name), 0, 0, transition.event, transition.after, guard,
                               Erase(transition.action)},
                              transition.from, transition.to);
    return *this;
  }

  // Patches what was saved under another outline, before it is compared with this one.
  StateChart& SetMigration(std::function<void(SavedChart&)> migration) {
    definition_.migration = std::move(migration);
    return *this;
  }

  // As a Mermaid state diagram.
  [[nodiscard]] std::string Diagram() const { return definition_.Diagram(); }

  // --- Running ---

  // Enters the initial states, forgetting any earlier run.
  void Start(Owner& owner) const { definition_.Start(owner, owner.*member_); }

  // Returns whether a transition took it. From an action, it is queued until this event is done.
  bool Send(Owner& owner, std::string_view event) const {
    return definition_.Send(owner, owner.*member_, event);
  }

  // Call it from the owner's OnTimer. Returns whether that timer was this chart's.
  bool OnTimer(Owner& owner, std::string_view timer) const {
    if (timer == definition_.name) definition_.RunDue(owner, owner.*member_);
    return timer == definition_.name;
  }

  // Call it from the owner's AfterLoad. If the outline has changed, it migrates the instance, or
  // throws SchemaError with every difference, which stops the load.
  void AfterLoad(const Owner& owner) const {
    const std::uint32_t saved_id = (owner.*member_).outline_id;
    if (saved_id == 0 || saved_id == definition_.outline_id) return;
    const Editor<Owner> edit(owner);
    definition_.Migrate(*edit, (*edit).*member_);
  }

  [[nodiscard]] bool IsIn(const Owner& owner, std::string_view state) const {
    return (owner.*member_).active.contains(definition_.states[definition_.IndexOf(state)].name);
  }

  // Null unless the state is active, with data of that class.
  template <class Data>
  [[nodiscard]] Data* DataOf(Owner& owner, std::string_view state) const {
    const auto found = (owner.*member_).active.find(state);
    return found == (owner.*member_).active.end() ? nullptr : found->second.template As<Data>();
  }

  // --- Copying ---

  [[nodiscard]] SavedChart Save(const Owner& owner) const {
    return definition_.Save(owner, owner.*member_);
  }

  // Migrates `saved`, and applies it with no entry action run. If it does not fit this definition,
  // returns every difference and leaves the running chart untouched.
  [[nodiscard]] std::vector<std::string> Restore(Owner& owner, SavedChart&& saved) const {
    return definition_.Restore(owner, owner.*member_, std::move(saved));
  }

 private:
  static detail::ChartDefinition::Action Erase(const Action& action) {
    if (!action) return nullptr;
    return [action](GameObject& owner) { action(static_cast<Owner&>(owner)); };
  }

  detail::ChartDefinition definition_;
  ChartState Owner::* member_;
};

}  // namespace shardkeep
