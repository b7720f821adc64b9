#include "record/specialize.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/concat.h"
#include "record/walk.h"

namespace shardkeep::detail {
namespace {

Expression Truth(bool value) {
  return MakeLeaf(Operator::kConstant, Domain::kUnsigned, value ? 1 : 0);
}
bool IsConstant(const Expression& e) { return e.op == Operator::kConstant; }

bool ReadsFlag(const Expression& e) {
  return e.op == Operator::kFlag || std::any_of(e.operands.begin(), e.operands.end(), ReadsFlag);
}

Expression Fold(const Expression& original, int version) {
  if (original.op == Operator::kVersion) {
    return MakeLeaf(Operator::kConstant, Domain::kSigned, static_cast<std::uint64_t>(version));
  }
  Expression e = MakeLeaf(original.op, original.domain, original.value);
  for (const Expression& operand : original.operands) e.operands.push_back(Fold(operand, version));
  if (e.operands.empty()) return e;

  if (e.op == Operator::kAnd || e.op == Operator::kOr) {
    const bool deciding = e.op == Operator::kOr;  // The value that settles it.
    const auto is = [&](std::size_t i, bool value) {
      return IsConstant(e.operands[i]) && (e.operands[i].value != 0) == value;
    };
    if (is(0, deciding) || (is(1, deciding) && !ReadsFlag(e.operands[0]))) return Truth(deciding);
    if (is(0, !deciding)) return e.operands[1];
    if (is(1, !deciding)) return e.operands[0];
    return e;
  }
  if (!std::all_of(e.operands.begin(), e.operands.end(), IsConstant)) return e;
  struct {
    static bool Flag(const void* /*site*/) { return false; }
  } no_flags;
  return MakeLeaf(Operator::kConstant, e.domain, Evaluate(e, {}, no_flags));
}

bool EndsInJump(const std::vector<Step>& steps) {
  return !steps.empty() && steps.back().kind >= StepKind::kBreak;
}

bool BreaksOut(const std::vector<Step>& steps) {
  return std::any_of(steps.begin(), steps.end(), [](const Step& step) {
    return step.kind == StepKind::kBreak ||
           (step.kind == StepKind::kIf && (BreaksOut(step.body) || BreaksOut(step.otherwise)));
  });
}

void DropTrailing(std::vector<Step>& steps, StepKind jump) {
  if (!steps.empty() && steps.back().kind == jump) steps.pop_back();
}

void AppendFolded(const std::vector<Step>& steps, int version, std::vector<Step>& out) {
  for (const Step& original : steps) {
    if (EndsInJump(out)) return;
    Step step = original;
    step.body.clear();
    step.otherwise.clear();
    if (step.kind == StepKind::kIf) {
      step.condition = Fold(original.condition, version);
      if (IsConstant(step.condition)) {
        AppendFolded(step.condition.value != 0 ? original.body : original.otherwise, version, out);
        continue;
      }
    }
    AppendFolded(original.body, version, step.body);
    AppendFolded(original.otherwise, version, step.otherwise);
    if (step.kind == StepKind::kLoop) DropTrailing(step.body, StepKind::kContinue);
    if (step.kind == StepKind::kBlock) {
      DropTrailing(step.body, StepKind::kBreak);
      if (!BreaksOut(step.body)) {
        std::move(step.body.begin(), step.body.end(), std::back_inserter(out));
        continue;
      }
    }
    const bool does_nothing = step.kind == StepKind::kIf && step.body.empty() &&
                              step.otherwise.empty() && !ReadsFlag(step.condition);
    if (!does_nothing) out.push_back(std::move(step));
  }
}

// Follows every path through one version, to refuse what the generator could not see without the
// values of constants, and numbers the operands in the order that conditions first use them.
class PathChecker {
 public:
  PathChecker(const TypeInfo& type, const Program& program, int version)
      : type_(type), program_(program), version_(version) {}

  void Check(std::vector<Step>& steps) {
    Written written;
    Follow(steps, written);
    ForEachStep(steps, [&](Step& step) {
      const auto found = operands_.find(step.site.tag);
      if (found != operands_.end() && step.kind <= StepKind::kFlag) step.operand = found->second;
    });
  }

 private:
  using Written = std::set<std::uint64_t>;  // The members that every path to here has written.

  [[noreturn]] void Refuse(const Step& step, const std::string& cause) const {
    throw SchemaError(Concat(program_.file, ":", step.site.line, ": error: ", type_.name,
                             " at version ", version_, ": ", cause));
  }

  void Follow(const Step& step, Expression& e, const Written& written) {
    for (Expression& operand : e.operands) Follow(step, operand, written);
    if (e.op != Operator::kOperand) return;
    if (!written.contains(e.value)) {
      Refuse(step,
             "this condition tests a member that this version has not written yet; test the "
             "version first, or store the answer with w.Flag");
    }
    e.value = operands_.try_emplace(e.value, operands_.size() + 1).first->second;
  }

  // Returns whether control can pass the end of `steps`.
  bool Follow(std::vector<Step>& steps, Written& written) {
    for (Step& step : steps) {
      if (step.kind >= StepKind::kBreak) return false;
      if (step.role == FieldRole::kRetired && version_ == program_.version) {
        Refuse(step,
               Concat("the current version would write the retired field ", step.name,
                      "; raise w.Version, and put this under if (version < ", version_ + 1, ")"));
      }
      if (step.site.tag != 0 && !written.insert(step.site.tag).second) {
        Refuse(step, Concat(step.name, " is written twice"));
      }
      if (step.kind == StepKind::kIf) Follow(step, step.condition, written);
      Written in_body = written;
      const bool body_passes = Follow(step.body, in_body);
      if (step.kind != StepKind::kIf) continue;
      const bool otherwise_passes = Follow(step.otherwise, written);
      if (!body_passes && !otherwise_passes) return false;
      if (!otherwise_passes) written = in_body;
      if (body_passes)
        std::erase_if(written, [&](std::uint64_t tag) { return !in_body.contains(tag); });
    }
    return true;
  }

  const TypeInfo& type_;
  const Program& program_;
  int version_;
  std::map<std::uint64_t, std::uint32_t> operands_;
};

}  // namespace

Program ProgramOf(const TypeInfo& type) {
  Program program;
  program.file = type.file;
  LayerBuilder builder(program);
  if (type.describe != nullptr) type.describe(builder);
  return program;
}

std::vector<Step> StepsAt(const Program& program, int version) {
  std::vector<Step> steps;
  AppendFolded(program.steps, version, steps);
  DropTrailing(steps, StepKind::kReturn);
  return steps;
}

LayerPtr Specialize(const TypeInfo& type, const Program& program, int version) {
  std::vector<Step> steps = StepsAt(program, version);
  PathChecker(type, program, version).Check(steps);
  return SealLayer(std::string(type.name), version, std::move(steps));
}

LayoutPtr CurrentLayout(const TypeInfo& type) {
  struct Known {
    std::mutex mutex;
    std::map<const TypeInfo*, LayoutPtr> layouts;
  };
  static Known& known = *new Known;                    // A world may be closed as the program ends.
  const TypeInfo& linked = *type.lineage[type.depth];  // A dormant object's is a copy.
  {
    const std::lock_guard lock(known.mutex);
    if (const auto found = known.layouts.find(&linked); found != known.layouts.end())
      return found->second;
  }
  std::vector<LayerPtr> layers;
  if (linked.base != nullptr) layers = CurrentLayout(*linked.base)->layers;
  const Program program = ProgramOf(linked);
  layers.push_back(Specialize(linked, program, program.version));
  try {
    ParseLayout(AsBytes(MakeLayout({layers.back()})->bytes));  // Never write what cannot be read.
  } catch (const DamageError& error) {
    throw SchemaError(Concat(type.file, ":", type.line, ": error: ", type.name,
                             " is beyond the limits of a stored schema: ", error.what()));
  }
  LayoutPtr layout = MakeLayout(std::move(layers));
  const std::lock_guard lock(known.mutex);
  return known.layouts.try_emplace(&linked, std::move(layout)).first->second;
}

}  // namespace shardkeep::detail
