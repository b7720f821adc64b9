#include "record/doubts.h"

#include <algorithm>
#include <climits>
#include <set>

#include "base/concat.h"
#include "base/words.h"
#include "record/specialize.h"

namespace shardkeep::detail {
namespace {

bool IsWrite(const Step& step) {
  return (step.kind == StepKind::kField || step.kind == StepKind::kLoop) &&
         step.role != FieldRole::kRetired;
}

void AddVersionsAround(const Expression& e, std::set<int>& versions) {
  for (const Expression& operand : e.operands) AddVersionsAround(operand, versions);
  if (e.op != Operator::kConstant || e.value >= INT_MAX) return;
  const int constant = static_cast<int>(e.value);
  versions.insert({std::max(constant - 1, 0), constant, constant + 1});
}

// A body acts alike at all versions between two of the constants that it compares with. So these
// few stand for all, even if versions are dates.
std::set<int> VersionsThatDiffer(const Program& program) {
  std::set<int> versions = {0};
  ForEachStep(program.steps, [&](const Step& step) {
    if (step.kind == StepKind::kIf) AddVersionsAround(step.condition, versions);
  });
  return versions;
}

// Which of a body's writes some versions can reach.
class Reach {
 public:
  void Add(const std::vector<Step>& steps) {
    ForEachStep(steps, [&](const Step& step) {
      if (!IsWrite(step)) return;
      sites_.emplace(step.site.line, step.site.tag);
      names_.insert(step.name);
    });
  }
  [[nodiscard]] bool Has(const Step& step) const {
    return sites_.contains({step.site.line, step.site.tag});
  }
  [[nodiscard]] bool HasNameOf(const Step& step) const { return names_.contains(step.name); }

 private:
  std::set<std::pair<int, std::uint32_t>> sites_;
  std::set<std::string> names_;
};

bool HasUncheckedEnum(const TypeShape& type) {
  return type.is_unchecked || std::ranges::any_of(type.elements, HasUncheckedEnum);
}

class Doubter {
 public:
  explicit Doubter(const TypeInfo& type) : type_(type), program_(ProgramOf(type)) {}

  std::vector<Doubt> Run() {
    CheckBases();
    CheckMembers();
    CheckFlags();
    current_.Add(StepsAt(program_, program_.version));
    for (const int version : VersionsThatDiffer(program_)) {
      if (version != program_.version)
        (version < program_.version ? earlier_ : later_).Add(StepsAt(program_, version));
    }
    CheckWrites(program_.steps);
    return std::move(doubts_);
  }

 private:
  void AtClass(int line, std::string cause, std::string advice) {
    doubts_.push_back({std::string(type_.file), line, std::move(cause), std::move(advice)});
  }
  void AtStep(const Step& step, std::string cause, std::string advice) {
    doubts_.push_back({program_.file, step.site.line, std::move(cause), std::move(advice)});
  }

  void CheckBases() {
    if (!type_.skipped_base.empty()) {
      AtClass(type_.line,
              Concat("the Serialize of ", type_.skipped_base, " never runs when a ", type_.name,
                     " is saved, since that base is not persistent"),
              "Give it SHARDKEEP_PERSISTENT if it is the only such base. Otherwise make it a "
              "member, and w.Write that.");
    }
    if (type_.idle_hook.empty()) return;
    if (type_.to_entity == nullptr && type_.idle_hook == "AfterLoad") {
      return AtClass(type_.line,
                     Concat("the AfterLoad of ", type_.name, " never runs, since it is no entity"),
                     "Call it from its owner's, under another name.");
    }
    AtClass(type_.line,
            Concat("the ", type_.idle_hook, " that ", type_.name,
                   " inherits never runs: it is private, has other parameters, or comes through "
                   "abstract classes"),
            Concat("Declare ", type_.idle_hook, " in this class, and call the base's from there."));
  }

  void CheckMembers() {
    const std::vector<std::string_view> written = Split(program_.members);
    const std::vector<std::string_view> words = Split(type_.data_members);
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
      if (std::ranges::find(written, words[i]) != written.end()) continue;
      AtClass(std::stoi(std::string(words[i + 1])),
              Concat(words[i], " of ", type_.name, " is neither written nor marked as unsaved"),
              Concat("Add w.Write(", words[i],
                     ") to Serialize, or put SHARDKEEP_UNSAVED before its declaration."));
    }
  }

  void CheckFlags() {
    if (program_.flag_variables.empty()) return;
    std::set<std::string_view> written;
    for (const TypeInfo* layer = &type_; layer != nullptr; layer = layer->base) {
      for (const std::string_view member : Split(ProgramOf(*layer).members)) written.insert(member);
    }
    for (const auto& [line, name] : program_.flag_variables) {
      if (written.contains(Split(name, ": ").back())) continue;
      doubts_.push_back({program_.file, line,
                         Concat("this w.Flag of ", type_.name, " tests ", name,
                                ", which is not saved, so a save after a load could drop a field"),
                         "Write it too, or test only what is saved."});
    }
  }

  void CheckWrites(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (IsWrite(step) && !current_.Has(step)) {
        CheckUnreached(step);
        continue;
      }
      if (IsWrite(step) && HasUncheckedEnum(step.type)) {
        AtStep(step,
               Concat("the names of the enum in ", step.name, " of ", type_.name,
                      " are unknown, so renumbering it would change saved values unnoticed"),
               "List the enum's header in the target. If it is there, or cannot be, specialize "
               "shardkeep::kHasFixedNumbers for it.");
      }
      CheckWrites(step.body);
      CheckWrites(step.otherwise);
    }
  }

  // One that only earlier versions reach is in order if Upgrade or another Write carries it on.
  void CheckUnreached(const Step& step) {
    const std::string cause = Concat(type_.name, " is at version ", program_.version,
                                     ", which never reaches this write of ", step.name);
    if (!earlier_.Has(step)) {
      if (later_.Has(step)) AtStep(step, cause, "Raise the number in w.Version.");
    } else if (type_.upgrade == nullptr && !current_.HasNameOf(step)) {
      AtStep(step, cause,
             "If it is still to be saved, test the version with >=. If not, use w.Retired.");
    }
  }

  const TypeInfo& type_;
  Program program_;
  Reach earlier_;
  Reach current_;
  Reach later_;
  std::vector<Doubt> doubts_;
};

}  // namespace

std::vector<Doubt> DoubtsAbout(const TypeInfo& type) { return Doubter(type).Run(); }

}  // namespace shardkeep::detail
