// Fitting a saved instance onto a definition that may have changed since.
#include <shardkeep/world/state_chart.h>
#include <shardkeep/world/world.h>

#include "base/concat.h"
#include "world/chart_outlines.h"

namespace shardkeep {
namespace detail {

// Every outline that one chart has had in this world. An instance saves only its outline's ID.
// Not in an unnamed namespace, so that a program and its shared libraries have one such class.
class ChartOutlines : public Section {
  SHARDKEEP_PERSISTENT(ChartOutlines, "ChartOutlines");

 public:
  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(by_id);
  }

  std::map<std::uint32_t, ChartOutline> by_id;
};

namespace {

std::string Describe(const ChartOutline::State& state) {
  constexpr std::array kKinds = {"plain", "parallel", "history", "deep history"};
  return Concat(kKinds.at(static_cast<std::size_t>(state.kind) % kKinds.size()),
                state.parent.empty() ? " at the top" : " in ", state.parent);
}

std::string Describe(const ChartOutline::Transition& transition) {
  constexpr std::array kKinds = {"on an event", "after a delay", "after an event and a delay"};
  return Concat("from ", transition.from, transition.to.empty() ? "" : " to ", transition.to, " ",
                kKinds.at(static_cast<std::size_t>(transition.kind) % kKinds.size()));
}

template <class Map>
void ListDifferences(std::string_view what, const Map& saved, const Map& now,
                     std::vector<std::string>& differences) {
  for (const auto& [name, part] : saved) {
    const std::string was = Describe(part);
    if (const auto same = now.find(name); same != now.end()) {
      if (Describe(same->second) != was)
        differences.push_back(Concat(what, " ", name, " has changed: it was ", was, ", and is ",
                                     Describe(same->second)));
      continue;
    }
    const auto twin = std::find_if(now.begin(), now.end(), [&](const auto& entry) {
      return !saved.contains(entry.first) && Describe(entry.second) == was;
    });
    differences.push_back(Concat(what, " ", name, " was removed",
                                 twin == now.end() ? "" : ", or renamed to " + twin->first));
  }
  for (const auto& [name, part] : now) {
    if (!saved.contains(name)) differences.push_back(Concat(what, " ", name, " was added"));
  }
}

// A migration can make the outlines agree and still leave a state that could never arise.
void ListIllegalities(const ChartDefinition& chart, const ChartState& state,
                      std::vector<std::string>& problems) {
  const auto is_real = [&](const std::string& name) {
    return chart.outline.states.contains(name) && !chart.IsHistory(chart.IndexOf(name));
  };
  const auto is_active = [&](std::size_t i) {
    return i == 0 || state.active.contains(chart.states[i].name);
  };
  for (const auto& [name, data] : state.active) {
    if (!is_real(name) || !is_active(chart.states[chart.IndexOf(name)].parent))
      problems.push_back(Concat("state ", name, " cannot be active"));
  }
  for (std::size_t parent = 0; parent < chart.states.size(); ++parent) {
    std::size_t children = 0;
    std::size_t active = 0;
    for (std::size_t i = parent + 1; i < chart.states.size(); ++i) {
      if (chart.states[i].parent != parent || chart.IsHistory(i)) continue;
      ++children;
      if (is_active(i)) ++active;
    }
    const std::size_t needed = chart.states[parent].kind == StateKind::kParallel
                                   ? children
                                   : std::min<std::size_t>(children, 1);
    if (is_active(parent) && active != needed) {
      problems.push_back(Concat(parent == 0 ? "the chart" : "state " + chart.states[parent].name,
                                " has ", active, " active children, and needs ", needed));
    }
  }
  for (const auto& [name, remembered] : state.history) {
    for (const std::string& child : remembered) {
      const bool fits =
          chart.outline.states.contains(name) && !is_real(name) && is_real(child) &&
          chart.IsBelow(chart.IndexOf(child), chart.states[chart.IndexOf(name)].parent);
      if (!fits) problems.push_back(Concat("history ", name, " cannot remember ", child));
    }
  }
  for (const auto& [name, due] : state.pending) {
    const auto found = chart.outline.transitions.find(name);
    if (found == chart.outline.transitions.end() ||
        found->second.kind == TransitionKind::kOnEvent ||
        !state.active.contains(found->second.from)) {
      problems.push_back(Concat("transition ", name, " cannot be pending"));
    }
  }
}

template <class Container>
void RenameKey(Container& container, const std::string& from, const std::string& to) {
  auto node = container.extract(from);
  if (node.empty()) return;
  if constexpr (requires { node.key(); }) {
    node.key() = to;
  } else {
    node.value() = to;
  }
  container.insert(std::move(node));
}

}  // namespace

std::vector<Ref<Section>> AllChartOutlines(const World& world) {
  std::vector<Ref<Section>> all = world.SectionsUnder("charts");
  std::erase_if(all, [](const Ref<Section>& section) { return !section.As<ChartOutlines>(); });
  return all;
}

void MergeChartOutlines(Ref<Section> incoming, const std::string& path) {
  World& world = incoming->GetWorld();
  if (!incoming.As<ChartOutlines>()) return world.Delete(incoming);  // This world runs no chart.
  const Ref<ChartOutlines> own = world.SectionAt<ChartOutlines>(path);
  for (const auto& [id, outline] : incoming.As<ChartOutlines>()->by_id) {
    if (!own->by_id.contains(id)) own.Edit()->by_id[id] = outline;
  }
  world.Delete(incoming);
}

void ChartDefinition::RecordOutline(const GameObject& owner) const {
  const Ref<ChartOutlines> outlines = owner.GetWorld().SectionAt<ChartOutlines>("charts/" + name);
  if (!outlines->by_id.contains(outline_id)) outlines.Edit()->by_id[outline_id] = outline;
}

SavedChart ChartDefinition::Save(const GameObject& owner, const ChartState& state) const {
  SavedChart saved{outline, FromBytes<ChartState>(ToBytes(state), owner.GetWorld())};
  if (state.outline_id == outline_id || state.outline_id == 0) return saved;
  const Ref<ChartOutlines> outlines = owner.GetWorld().FindSection<ChartOutlines>("charts/" + name);
  if (!outlines || !outlines->by_id.contains(state.outline_id)) {
    throw SchemaError(Concat("the save has no outline of the chart ", name,
                             " for this instance; was the chart renamed?"));
  }
  saved.outline = outlines->by_id.at(state.outline_id);
  return saved;
}

std::vector<std::string> ChartDefinition::Restore(GameObject& owner, ChartState& state,
                                                  SavedChart saved) const {
  if (state.queued_events != nullptr)
    throw Error(Concat("an action of the chart ", name, " can only Send to it"));
  const auto compare = [&] {
    std::vector<std::string> differences;
    ListDifferences("state", saved.outline.states, outline.states, differences);
    ListDifferences("transition", saved.outline.transitions, outline.transitions, differences);
    return differences;
  };
  if (migration && !compare().empty()) migration(saved);
  std::vector<std::string> differences = compare();
  if (differences.empty()) ListIllegalities(*this, saved.state, differences);
  if (!differences.empty()) return differences;

  RecordOutline(owner);
  state = std::move(saved.state);
  state.outline_id = outline_id;
  for (auto& [active, data] : state.active) {
    const State& definition = states[IndexOf(active)];
    if (definition.data && data.TypeName().empty()) data = definition.data();
  }
  Arm(owner, state);
  return {};
}

void ChartDefinition::Migrate(GameObject& owner, ChartState& state) const {
  const std::vector<std::string> differences = Restore(owner, state, Save(owner, state));
  if (differences.empty()) return;
  throw SchemaError(
      Concat("the chart ", name, " has changed since it was saved:\n  ", Join(differences, "\n  "),
             "\n  Nothing was changed. Give the chart a migration with SetMigration."));
}

}  // namespace detail

void SavedChart::RenameState(const std::string& from, const std::string& to) {
  const auto rename = [&](std::string& name) {
    if (name == from) name = to;
  };
  detail::RenameKey(outline.states, from, to);
  detail::RenameKey(state.active, from, to);
  detail::RenameKey(state.history, from, to);
  for (auto& [name, remembered] : state.history) detail::RenameKey(remembered, from, to);
  for (auto& [name, child] : outline.states) rename(child.parent);
  for (auto& [name, transition] : outline.transitions) {
    rename(transition.from);
    rename(transition.to);
  }
}

void SavedChart::RenameTransition(const std::string& from, const std::string& to) {
  detail::RenameKey(outline.transitions, from, to);
  detail::RenameKey(state.pending, from, to);
}

void SavedChart::RemoveState(const std::string& name) {
  std::vector<std::string> doomed = {name};
  while (!doomed.empty()) {
    const std::string gone = std::move(doomed.back());
    doomed.pop_back();
    if (outline.states.erase(gone) == 0) continue;
    state.active.erase(gone);
    state.history.erase(gone);
    for (auto& [history, remembered] : state.history) remembered.erase(gone);
    for (const auto& [child, shape] : outline.states) {
      if (shape.parent == gone) doomed.push_back(child);
    }
    for (const auto& [transition, shape] : decltype(outline.transitions)(outline.transitions)) {
      if (shape.from == gone || shape.to == gone) RemoveTransition(transition);
    }
  }
}

void SavedChart::RemoveTransition(const std::string& name) {
  outline.transitions.erase(name);
  state.pending.erase(name);
}

}  // namespace shardkeep
