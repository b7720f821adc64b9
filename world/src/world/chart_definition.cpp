// Building a chart's definition, and drawing it.
#include <shardkeep/world/state_chart.h>

#include "base/concat.h"
#include "base/envelope.h"
#include "base/time_text.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

// Of the outline alone, so that it does not change with the format of a save.
std::uint32_t IdOf(const ChartOutline& outline) {
  std::string text;
  for (const auto& [name, state] : outline.states)
    text += Concat("s\n", name, "\n", state.parent, "\n", static_cast<int>(state.kind), "\n");
  for (const auto& [name, t] : outline.transitions)
    text += Concat("t\n", name, "\n", t.from, "\n", t.to, "\n", static_cast<int>(t.kind), "\n");
  return static_cast<std::uint32_t>(Checksum(AsBytes(text))) | 1U;
}

// Mermaid reads #NN; as a character, so no name can be taken for its syntax.
std::string Label(std::string_view text) {
  std::string label;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    label += std::isalnum(byte) != 0 || c == ' ' || c == '_' || byte >= 0x80
                 ? std::string(1, c)
                 : Concat("#", int{byte}, ";");
  }
  return label;
}

void DrawChildren(const ChartDefinition& chart, std::size_t parent, const std::string& indent,
                  std::string& text) {
  const bool parallel = chart.states[parent].kind == StateKind::kParallel;
  bool first = true;
  for (std::size_t i = parent + 1; i < chart.states.size(); ++i) {
    const ChartDefinition::State& state = chart.states[i];
    if (state.parent != parent) continue;
    if (parallel && !first) text += indent + "--\n";
    const char* const mark = state.kind == StateKind::kHistory ? " (H)" : " (H*)";
    text += Concat(indent, "state \"", Label(state.name), chart.IsHistory(i) ? mark : "", "\" as s",
                   i, "\n");
    if (!chart.IsHistory(i) && std::exchange(first, false) && !parallel)
      text += Concat(indent, "[*] --> s", i, "\n");
    std::string inside;
    DrawChildren(chart, i, indent + "  ", inside);
    if (!inside.empty()) text += Concat(indent, "state s", i, " {\n", inside, indent, "}\n");
  }
}

}  // namespace

ChartDefinition::ChartDefinition(std::string chart_name) : name(std::move(chart_name)), states(1) {}

std::size_t ChartDefinition::IndexOf(std::string_view state) const {
  for (std::size_t i = 0; i < states.size(); ++i) {
    if (states[i].name == state) return i;
  }
  std::vector<std::string> names;
  for (const State& known : std::span(states).subspan(1)) names.push_back(known.name);
  throw Error(
      Concat("the chart ", name, " has no state \"", state, "\"", Suggestion(state, names)));
}

bool ChartDefinition::IsBelow(std::size_t state, std::size_t ancestor) const {
  while (state > ancestor) {
    state = states[state].parent;
    if (state == ancestor) return true;
  }
  return false;
}

void ChartDefinition::AddState(State state, std::string_view parent) {
  state.parent = IndexOf(parent);
  if (IsHistory(state.parent) || (state.kind >= StateKind::kHistory && state.parent == 0)) {
    throw Error(Concat("in the chart ", name, ", ", state.name,
                       " cannot stand there: a history state has a parent and no children"));
  }
  if (state.name.empty() ||
      !outline.states.emplace(state.name, ChartOutline::State{std::string(parent), state.kind})
           .second) {
    throw Error(
        Concat("in the chart ", name, ", the state name \"", state.name, "\" is empty or taken"));
  }
  states.push_back(std::move(state));
  outline_id = IdOf(outline);
}

void ChartDefinition::AddTransition(Transition transition, std::string_view from,
                                    std::string_view to) {
  transition.from = IndexOf(from);
  transition.to = IndexOf(to);
  const bool waits = transition.delay.count() > 0;
  if (transition.from == 0 || IsHistory(transition.from) || (transition.event.empty() && !waits)) {
    throw Error(Concat("in the chart ", name, ", ", transition.name,
                       " needs a state to start from, and an event or a delay"));
  }
  TransitionKind kind =
      transition.event.empty() ? TransitionKind::kAfterDelay : TransitionKind::kAfterEventAndDelay;
  if (!waits) kind = TransitionKind::kOnEvent;
  if (!outline.transitions
           .emplace(transition.name,
                    ChartOutline::Transition{std::string(from), std::string(to), kind})
           .second) {
    throw Error(
        Concat("in the chart ", name, ", the transition name \"", transition.name, "\" is taken"));
  }
  transitions.push_back(std::move(transition));
  outline_id = IdOf(outline);
}

std::string ChartDefinition::Diagram() const {
  std::string text = "stateDiagram-v2\n";
  DrawChildren(*this, 0, "  ", text);
  for (const Transition& t : transitions) {
    const std::string wait = t.delay.count() > 0 ? "after " + FormatDuration(t.delay) : "";
    text += Concat("  s", t.from, " --> s", t.to == 0 ? t.from : t.to, ": ",
                   Trim(Label(t.event) + " " + wait), t.guard ? " [guarded]" : "", "\n");
  }
  return text;
}

}  // namespace shardkeep::detail
