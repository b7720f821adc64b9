// The one interpreter of a layer's steps. What it does at a field is up to an actor, which has:
//
//   bool Bit(const void* site);               a flag, which is that step or that expression
//   std::uint64_t Field(const Step&);         a field; returns its bits if it is a number
//   void Loop(const Step&, const Turn& turn); calls turn(actor) for each element
#pragma once

#include <span>

#include "schema/layout.h"

namespace shardkeep::detail {

// Applies an operator from kEqual to kShiftRight.
std::uint64_t Compute(Operator op, Domain domain, std::uint64_t left, std::uint64_t right);
std::uint64_t Narrow(std::uint64_t value, std::uint64_t bits, Domain domain);

template <class Actor>
std::uint64_t Evaluate(const Expression& e, std::span<const std::uint64_t> slots, Actor& actor) {
  const auto operand = [&](std::size_t i) { return Evaluate(e.operands[i], slots, actor); };
  switch (e.op) {
    case Operator::kFlag:
      return actor.Bit(&e) ? 1 : 0;
    case Operator::kConstant:
      return e.value;
    case Operator::kSlot:
      if (e.value >= slots.size()) ThrowMalformed("a condition names no field");
      return slots[e.value];
    case Operator::kNot:
      return operand(0) == 0 ? 1 : 0;
    case Operator::kAnd:
      return operand(0) != 0 && operand(1) != 0 ? 1 : 0;
    case Operator::kOr:
      return operand(0) != 0 || operand(1) != 0 ? 1 : 0;
    case Operator::kNarrow:
      return Narrow(operand(0), e.value, e.domain);
    default: {
      const std::uint64_t left = operand(0);
      return Compute(e.op, e.domain, left, operand(1));
    }
  }
}

// Returns the jump that ended the steps, or nothing if they ran to their end.
template <class Actor>
std::optional<StepKind> RunSteps(const std::vector<Step>& steps, std::span<std::uint64_t> slots,
                                 Actor& actor) {
  for (const Step& step : steps) {
    switch (step.kind) {
      case StepKind::kField:
      case StepKind::kFlag: {
        const std::uint64_t bits =
            step.kind == StepKind::kField ? actor.Field(step) : actor.Bit(&step);
        if (step.slot != 0) slots[step.slot] = bits;
        break;
      }
      case StepKind::kIf: {
        const bool holds = Evaluate(step.condition, slots, actor) != 0;
        if (const auto jump = RunSteps(holds ? step.body : step.otherwise, slots, actor))
          return jump;
        break;
      }
      case StepKind::kLoop:
        actor.Loop(step, [&](Actor& of_element) { RunSteps(step.body, slots, of_element); });
        break;
      case StepKind::kBlock:
        if (const auto jump = RunSteps(step.body, slots, actor);
            jump && *jump != StepKind::kBreak) {
          return jump;
        }
        break;
      default:
        return step.kind;
    }
  }
  return std::nullopt;
}

template <class Actor>
void RunLayer(const Layer& layer, Actor& actor) {
  std::vector<std::uint64_t> slots(layer.slots == 0 ? 0 : layer.slots + 1);
  RunSteps(layer.steps, slots, actor);
}

}  // namespace shardkeep::detail
