// The saved side of a state chart. Its definition is in state_chart.h.
#pragma once

#include <shardkeep/persist/persist.h>

#include <map>
#include <set>

namespace shardkeep {

enum class StateKind : std::uint8_t {
  kPlain = 0,        // Compound if it has children: then one is active, at first the first.
  kParallel = 1,     // All its children are active.
  kHistory = 2,      // A target that stands for the child that its parent was last in.
  kDeepHistory = 3,  // The same, at every depth.
};

enum class TransitionKind : std::uint8_t { kOnEvent = 0, kAfterDelay = 1, kAfterEventAndDelay = 2 };

// Derive from this for data that lives while one state is active. It is versioned like any class.
struct StateData {
  SHARDKEEP_PERSISTENT(StateData, "StateData");
  StateData() = default;
  StateData(const StateData&) = delete;
  StateData& operator=(const StateData&) = delete;
  virtual ~StateData() = default;
  virtual void Serialize(GenericWriter& /*w*/) const {}
};

// One running instance of a chart. Keep it as a member, and write it with w.Write.
struct ChartState {
  SHARDKEEP_PERSISTENT(ChartState, "ChartState");

  void Serialize(GenericWriter& w) const {
    w.Write(outline_id);
    w.Write(active);
    w.Write(history);
    w.Write(pending);
  }

  [[nodiscard]] bool IsSet() const { return outline_id != 0; }  // Whether it has been started.

  std::uint32_t outline_id = 0;  // Of the definition that it runs on; 0 before Start.
  std::map<std::string, Owned<StateData>, std::less<>> active;
  std::map<std::string, std::set<std::string>> history;  // By history state.
  std::map<std::string, WorldTime> pending;              // By transition.

  // Events that actions have sent, while one is being handled. Null between calls.
  mutable std::vector<std::string>* queued_events = nullptr;
};

// The shape of a definition: all that a saved instance depends on.
struct ChartOutline {
  SHARDKEEP_PERSISTENT(ChartOutline, "ChartOutline");

  struct State {
    std::string parent;
    StateKind kind = StateKind::kPlain;
  };
  struct Transition {
    std::string from;
    std::string to;
    TransitionKind kind = TransitionKind::kOnEvent;
  };

  void Serialize(GenericWriter& w) const {
    for (const auto& [name, state] : w.Each(states)) {
      w.Write(name);
      w.Write(state.parent, "parent");
      w.Write(state.kind, "kind");
    }
    for (const auto& [name, transition] : w.Each(transitions)) {
      w.Write(name);
      w.Write(transition.from, "from");
      w.Write(transition.to, "to");
      w.Write(transition.kind, "kind");
    }
  }

  std::map<std::string, State> states;
  std::map<std::string, Transition> transitions;
};

// An instance with the outline that it ran on. It goes through ToBytes and ToJson, and is what a
// migration patches: to acknowledge an added or changed state or transition, edit `outline`.
struct SavedChart {
  SHARDKEEP_PERSISTENT(SavedChart, "SavedChart");

  void Serialize(GenericWriter& w) const {
    w.Write(outline);
    w.Write(state);
  }

  // These patch the outline and the state together. A name that is not there is ignored, so one
  // migration can serve saves of several ages.
  void RenameState(const std::string& from, const std::string& to);
  void RenameTransition(const std::string& from, const std::string& to);
  void RemoveState(const std::string& name);  // With all in it, and their transitions.
  void RemoveTransition(const std::string& name);

  ChartOutline outline;
  ChartState state;
};

}  // namespace shardkeep
