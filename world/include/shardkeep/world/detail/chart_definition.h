#pragma once

#include <shardkeep/world/chart_state.h>
#include <shardkeep/world/game_object.h>

#include <functional>

namespace shardkeep::detail {

// StateChart, for any owner.
class ChartDefinition {
 public:
  using Action = std::function<void(GameObject&)>;
  using Guard = std::function<bool(const GameObject&)>;

  struct State {
    std::string name;
    std::size_t parent = 0;
    StateKind kind = StateKind::kPlain;
    Action on_entry;
    Action on_exit;
    std::function<Owned<StateData>()> data;
  };
  struct Transition {
    std::string name;
    std::size_t from = 0;
    std::size_t to = 0;  // 0 for none.
    std::string event;
    std::chrono::milliseconds delay{};
    Guard guard;
    Action action;
  };

  explicit ChartDefinition(std::string chart_name);

  void AddState(State state, std::string_view parent);
  void AddTransition(Transition transition, std::string_view from, std::string_view to);
  [[nodiscard]] std::size_t IndexOf(std::string_view state) const;
  [[nodiscard]] bool IsBelow(std::size_t state, std::size_t ancestor) const;
  [[nodiscard]] bool IsHistory(std::size_t state) const {
    return states[state].kind >= StateKind::kHistory;
  }

  void Start(GameObject& owner, ChartState& state) const;
  bool Send(GameObject& owner, ChartState& state, std::string_view event) const;
  void RunDue(GameObject& owner, ChartState& state) const;
  void Arm(GameObject& owner, const ChartState& state) const;

  [[nodiscard]] SavedChart Save(const GameObject& owner, const ChartState& state) const;
  std::vector<std::string> Restore(GameObject& owner, ChartState& state, SavedChart saved) const;
  void Migrate(GameObject& owner, ChartState& state) const;
  void RecordOutline(const GameObject& owner) const;
  [[nodiscard]] std::string Diagram() const;

  std::string name;
  std::vector<State> states;  // The first is an unnamed root. A parent comes before its children.
  std::vector<Transition> transitions;
  ChartOutline outline;
  std::uint32_t outline_id = 0;
  std::function<void(SavedChart&)> migration;
};

}  // namespace shardkeep::detail
