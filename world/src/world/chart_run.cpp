// Running a chart: each event is handled to completion before the next, as in SCXML.
#include <shardkeep/world/state_chart.h>
#include <shardkeep/world/world.h>

#include "base/concat.h"

namespace shardkeep::detail {
namespace {

using Transition = ChartDefinition::Transition;

// One call into a chart, with the events that its actions send.
class Run {
 public:
  Run(const ChartDefinition& chart, GameObject& owner, ChartState& state)
      : chart_(chart), states_(chart.states), owner_(owner), state_(state) {
    if (state.outline_id != chart.outline_id) {
      throw Error(Concat("the chart ", chart.name, " of ", owner.TypeName(),
                         " has not been started, or has changed since the save; "
                         "call its Start from OnCreated, and its AfterLoad from AfterLoad"));
    }
    if (state.queued_events != nullptr)
      throw Error(Concat("an action of the chart ", chart.name, " can only Send to it"));
    state.queued_events = &queue_;
  }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { state_.queued_events = nullptr; }

  void Enter(std::size_t domain, std::size_t target) {
    std::vector<bool> entering(states_.size());
    const auto add_with_ancestors = [&](std::size_t i) {
      for (; i != domain; i = states_[i].parent) entering[i] = !chart_.IsHistory(i);
    };
    add_with_ancestors(target);
    if (const auto remembered = state_.history.find(states_[target].name);
        remembered != state_.history.end()) {
      for (const std::string& name : remembered->second) add_with_ancestors(chart_.IndexOf(name));
    }
    for (std::size_t i = domain; i < states_.size(); ++i) {
      if (i != domain && !entering[i]) continue;
      AddDefaultChildren(i, entering);
      if (i != domain) EnterOne(i);
    }
  }

  bool Dispatch(std::string_view event) {
    std::vector<const Transition*> chosen;
    for (std::size_t leaf = 1; leaf < states_.size(); ++leaf) {
      if (!IsActive(leaf) || HasChildren(leaf)) continue;
      const Transition* transition = nullptr;
      for (std::size_t i = leaf; i != 0 && transition == nullptr; i = states_[i].parent)
        transition = FirstEnabled(i, event);
      if (transition != nullptr &&
          std::find(chosen.begin(), chosen.end(), transition) == chosen.end())
        chosen.push_back(transition);
    }
    exited_.clear();
    for (const Transition* transition : chosen) {
      if (exited_.contains(transition->from))
        continue;  // An earlier region's transition has left it.
      if (transition->delay.count() > 0) {
        state_.pending.emplace(transition->name, Now() + transition->delay);
      } else {
        Take(*transition);
      }
    }
    return !chosen.empty();
  }

  // Takes the soonest transition that is due, if there is one.
  bool TakeDue() {
    const Transition* soonest = nullptr;
    for (const Transition& transition : chart_.transitions) {
      const auto due = state_.pending.find(transition.name);
      if (due == state_.pending.end() || due->second > Now()) continue;
      if (soonest == nullptr || due->second < state_.pending.at(soonest->name))
        soonest = &transition;
    }
    if (soonest == nullptr) return false;
    state_.pending.erase(soonest->name);
    if (!soonest->guard || soonest->guard(owner_)) Take(*soonest);
    return true;
  }

  void Finish() {
    constexpr std::size_t kMostEvents = 1000;
    for (std::size_t i = 0; i < queue_.size(); ++i) {
      if (i == kMostEvents)
        throw Error(Concat("the chart ", chart_.name, " keeps sending itself ", queue_[i]));
      Dispatch(std::string(queue_[i]));
    }
    queue_.clear();
    chart_.Arm(owner_, state_);
  }

 private:
  [[nodiscard]] WorldTime Now() const { return owner_.GetWorld().Now(); }
  [[nodiscard]] bool IsActive(std::size_t i) const {
    return state_.active.contains(states_[i].name);
  }

  [[nodiscard]] bool HasChildren(std::size_t parent) const {
    for (std::size_t i = parent + 1; i < states_.size(); ++i) {
      if (states_[i].parent == parent && !chart_.IsHistory(i)) return true;
    }
    return false;
  }

  [[nodiscard]] const Transition* FirstEnabled(std::size_t from, std::string_view event) const {
    for (const Transition& t : chart_.transitions) {
      if (t.from == from && !t.event.empty() && t.event == event && (!t.guard || t.guard(owner_)))
        return &t;
    }
    return nullptr;
  }

  void AddDefaultChildren(std::size_t parent, std::vector<bool>& entering) const {
    std::size_t first = 0;
    bool has_one = false;
    for (std::size_t i = parent + 1; i < states_.size(); ++i) {
      if (states_[i].parent != parent || chart_.IsHistory(i)) continue;
      if (states_[parent].kind == StateKind::kParallel) entering[i] = true;
      if (first == 0) first = i;
      has_one = has_one || entering[i];
    }
    if (!has_one && first != 0) entering[first] = true;
  }

  void EnterOne(std::size_t i) {
    const ChartDefinition::State& state = states_[i];
    state_.active.emplace(state.name, state.data ? state.data() : nullptr);
    for (const Transition& t : chart_.transitions) {
      if (t.from == i && t.event.empty()) state_.pending[t.name] = Now() + t.delay;
    }
    if (state.on_entry) state.on_entry(owner_);
  }

  void RememberHistory(std::size_t domain) {
    for (std::size_t h = domain + 1; h < states_.size(); ++h) {
      const std::size_t parent = states_[h].parent;
      if (!chart_.IsHistory(h) || !chart_.IsBelow(parent, domain) || !IsActive(parent)) continue;
      std::set<std::string> names;
      for (std::size_t i = parent + 1; i < states_.size(); ++i) {
        const bool in_reach = states_[h].kind == StateKind::kDeepHistory
                                  ? chart_.IsBelow(i, parent)
                                  : states_[i].parent == parent;
        if (in_reach && IsActive(i)) names.insert(states_[i].name);
      }
      state_.history[states_[h].name] = std::move(names);
    }
  }

  void Take(const Transition& transition) {
    if (transition.to == 0) {
      if (transition.action) transition.action(owner_);
      return;
    }
    // The innermost compound state that holds both ends, and so is neither left nor entered.
    std::size_t domain = states_[transition.from].parent;
    while (domain != 0 && (states_[domain].kind == StateKind::kParallel ||
                           !chart_.IsBelow(transition.to, domain))) {
      domain = states_[domain].parent;
    }
    RememberHistory(domain);
    for (std::size_t i = states_.size() - 1; i > domain; --i) {
      if (!chart_.IsBelow(i, domain) || !IsActive(i)) continue;
      if (states_[i].on_exit) states_[i].on_exit(owner_);
      state_.active.erase(states_[i].name);
      exited_.insert(i);
      for (const Transition& t : chart_.transitions) {
        if (t.from == i) state_.pending.erase(t.name);
      }
    }
    if (transition.action) transition.action(owner_);
    Enter(domain, transition.to);
  }

  const ChartDefinition& chart_;
  const std::vector<ChartDefinition::State>& states_;
  GameObject& owner_;
  ChartState& state_;
  std::vector<std::string> queue_;
  std::set<std::size_t> exited_;
};

}  // namespace

void ChartDefinition::Start(GameObject& owner, ChartState& state) const {
  RecordOutline(owner);
  state.outline_id = outline_id;
  Run run(*this, owner, state);
  state.active.clear();
  state.history.clear();
  state.pending.clear();
  run.Enter(0, 0);
  run.Finish();
}

bool ChartDefinition::Send(GameObject& owner, ChartState& state, std::string_view event) const {
  if (state.queued_events != nullptr) {
    state.queued_events->emplace_back(event);
    return false;
  }
  Run run(*this, owner, state);
  const bool taken = run.Dispatch(event);
  run.Finish();
  return taken;
}

void ChartDefinition::RunDue(GameObject& owner, ChartState& state) const {
  Run run(*this, owner, state);
  while (run.TakeDue()) run.Finish();
  run.Finish();
}

void ChartDefinition::Arm(GameObject& owner, const ChartState& state) const {
  const auto soonest =
      std::min_element(state.pending.begin(), state.pending.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  if (soonest == state.pending.end()) return owner.StopTimer(name);
  const std::chrono::milliseconds delay = soonest->second - owner.GetWorld().Now();
  if (owner.TimeLeft(name) != delay) owner.StartTimer(name, delay);
}

}  // namespace shardkeep::detail
