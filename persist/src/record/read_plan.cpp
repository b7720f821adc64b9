#include "record/read_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/concat.h"
#include "base/words.h"
#include "record/layer_text.h"
#include "record/specialize.h"

namespace shardkeep::detail {
namespace {

// Whether the types are the same, or differ only in their numbers and units of time.
bool CanConvert(const TypeShape& from, const TypeShape& to, const Registry& registry) {
  if (SameType(from, to, registry) || (IsPlainNumber(from) && IsPlainNumber(to))) return true;
  if (from.kind != to.kind || !IsMadeOfElements(from.kind) ||
      (from.kind == TypeKind::kArray && from.size != to.size))
    return false;
  return std::ranges::equal(from.elements, to.elements, [&](const auto& one, const auto& other) {
    return CanConvert(one, other, registry);
  });
}

using Action = LayerPlan::Action;

class Planner {
 public:
  Planner(const Registry& registry, Rollback rollback) : registry_(registry), rollback_(rollback) {}

  ReadPlan Plan(const Layout& saved, const TypeInfo* existing) {
    ReadPlan plan;
    std::size_t known = saved.layers.size();
    for (; known > 0; --known) {
      plan.type = FindType(registry_, saved.layers[known - 1]->name);
      if (plan.type != nullptr && (plan.type->construct != nullptr || plan.type == existing)) break;
      plan.type = nullptr;
    }
    try {
      for (std::size_t i = 0; i < known; ++i)
        plan.layers.push_back(PlanLayer(*saved.layers[i], plan));
      ListFieldsOfLostBases(plan);
      for (const LayerPtr& kept : std::span(saved.layers).subspan(known))
        plan.kept.push_back(kept.get());
      if (!plan.kept.empty()) plan.dormant_layout = DormantLayout(saved, plan);
      const LayoutPtr layout = plan.kept.empty() ? CurrentLayout(*plan.type) : plan.dormant_layout;
      plan.outdated = layout->bytes != saved.bytes;
      if (plan.outdated) return plan;
      for (const LayerPlan& layer : plan.layers) {
        plan.current.push_back({layer.type->deserialize, layer.type->to_base,
                                layer.has_member.data(), layer.saved->version});
      }
    } catch (const SchemaError& error) {
      plan.problems.emplace_back(error.what());
    }
    return plan;
  }

 private:
  static LayoutPtr DormantLayout(const Layout& saved, const ReadPlan& plan) {
    std::vector<LayerPtr> layers;
    if (plan.type != nullptr) layers = CurrentLayout(*plan.type)->layers;
    std::ranges::copy(std::span(saved.layers).last(plan.kept.size()), std::back_inserter(layers));
    if (layers.size() > kMaxLayers)
      throw SchemaError(Printable(saved.Name()) + " has too many layers");
    return MakeLayout(std::move(layers));
  }

  std::shared_ptr<const Program> ProgramFor(const TypeInfo& type) {
    std::shared_ptr<const Program>& program = programs_[&type];
    if (program == nullptr) program = std::make_shared<Program>(ProgramOf(type));
    return program;
  }

  LayerPlan PlanLayer(const Layer& saved, ReadPlan& plan) {
    LayerPlan layer;
    layer.saved = &saved;
    layer.type = FindType(registry_, saved.name);
    if (layer.type == nullptr || !plan.type->IsA(*layer.type)) {
      PlanRemovedBase(layer, plan);
      return layer;
    }
    layer.program = ProgramFor(*layer.type);
    const int current = layer.program->version;
    layer.ours = saved.version < current ? Specialize(*layer.type, *layer.program, saved.version)
                                         : CurrentLayout(*layer.type)->layers.back();
    const std::string title = Concat(layer.type->name, " version ", saved.version);
    if (saved.version > current) {
      layer.action = Action::kReadNewer;
      ListDropped(saved.name + ".", saved.fields, layer.ours->fields, plan);
      ListLost(saved.name + ".", saved.fields, layer.ours->fields, plan);
      layer.rollback = rollback_;
      if (rollback_ == Rollback::kNothing) {
        plan.problems.push_back(
            Concat(title, " is newer than this build, which has version ", current));
      }
      return layer;
    }
    if (const auto change = saved.bytes == layer.ours->bytes
                                ? std::nullopt
                                : FindDifference(LinesOf(saved), LinesOf(*layer.ours), registry_)) {
      plan.problems.push_back(Concat(title, " has changed since it was saved: ", change->text));
    }
    const bool gets_base =
        std::any_of(plan.layers.begin(), plan.layers.end(), [&](const LayerPlan& earlier) {
          return earlier.action == Action::kRetire && earlier.type == layer.type;
        });
    layer.run_upgrade = layer.type->upgrade != nullptr && (saved.version < current || gets_base);
    IndexMembers(layer);
    return layer;
  }

  void PlanRemovedBase(LayerPlan& layer, ReadPlan& plan) {
    const Layer& saved = *layer.saved;
    for (layer.type = plan.type; layer.type != nullptr; layer.type = layer.type->base) {
      const std::vector<std::string>& retired = ProgramFor(*layer.type)->retired_bases;
      if (std::find(retired.begin(), retired.end(), saved.name) != retired.end()) {
        layer.action = Action::kRetire;
        return;
      }
    }
    layer.action = Action::kDrop;
    ListDropped(saved.name + ".", saved.fields, {}, plan);
    if (!saved.fields.empty() && rollback_ == Rollback::kNothing) {
      plan.problems.push_back(Concat(plan.type->name, " was saved with a base ",
                                     Printable(saved.name), " version ", saved.version,
                                     " that it does not have in this build; if that base was "
                                     "removed, add w.RetiredBase(\"",
                                     Printable(saved.name), "\")"));
    }
  }

  static void IndexMembers(LayerPlan& layer) {
    std::uint32_t members = 0;
    ForEachStep(layer.program->steps,
                [&](const Step& step) { members = std::max(members, step.site.tag); });
    layer.has_member.resize(members + 1);
    layer.step_of_member.resize(members + 1);
    ForEachStep(layer.ours->steps, [&](const Step& step) {
      layer.has_member[step.site.tag] = 1;
      layer.step_of_member[step.site.tag] = &step;
    });
  }

  void ListDropped(const std::string& prefix, const std::vector<const Step*>& saved,
                   const std::vector<const Step*>& ours, ReadPlan& plan) const {
    for (const Step* field : saved) {
      if (const Step* match = MatchField(*field, ours, registry_)) {
        ListDropped(prefix + field->name + ".", field->fields, match->fields, plan);
      } else {
        plan.dropped.push_back(Printable(prefix + field->name));
      }
    }
  }

  void ListLost(const std::string& prefix, const std::vector<const Step*>& saved,
                const std::vector<const Step*>& ours, ReadPlan& plan) const {
    for (const Step* field : ours) {
      if (field->role == FieldRole::kRetired) continue;
      const Step* const source = FindField(saved, field->name);
      if (source != nullptr && MatchField(*source, ours, registry_) == field) {
        ListLost(prefix + field->name + ".", source->fields, field->fields, plan);
      } else {
        plan.lost.push_back(Printable(prefix + field->name));
      }
    }
  }

  // A newer build may have done away with a base of this one's.
  void ListFieldsOfLostBases(ReadPlan& plan) const {
    if (std::ranges::count(plan.layers, Action::kReadNewer, &LayerPlan::action) == 0) return;
    const LayoutPtr ours = CurrentLayout(*plan.type);
    for (const LayerPtr& base : ours->layers) {
      const auto reads_it = [&](const LayerPlan& layer) {
        return layer.ours != nullptr && layer.ours->name == base->name;
      };
      if (std::ranges::none_of(plan.layers, reads_it))
        ListLost(base->name + ".", {}, base->fields, plan);
    }
  }

  const Registry& registry_;
  Rollback rollback_;
  std::map<const TypeInfo*, std::shared_ptr<const Program>> programs_;
};

}  // namespace

ReadPlans::ReadPlans(Layouts layouts, const Registry& registry, Services services,
                     Rollback rollback, const TypeInfo* existing)
    : layouts_(std::move(layouts)),
      registry_(registry),
      services_(std::move(services)),
      rollback_(rollback) {
  Planner planner(registry, rollback);
  for (const LayoutPtr& layout : layouts_) plans_.push_back(planner.Plan(*layout, existing));
}

void ReadPlans::Append(const Layouts& more) {
  Planner planner(registry_, rollback_);
  for (const LayoutPtr& layout : more) {
    plans_.push_back(planner.Plan(*layout, nullptr));
    layouts_.push_back(layout);
  }
}

bool ReadPlans::HasDoubts() const {
  return std::any_of(plans_.begin(), plans_.end(), [](const ReadPlan& plan) {
    return !plan.problems.empty() || !plan.dropped.empty() || !plan.lost.empty();
  });
}

std::vector<std::string> ReadPlans::Judge(const std::vector<std::uint64_t>& uses) const {
  std::map<std::string, std::uint64_t> problems;
  std::set<std::string> dropped;
  std::set<std::string> lost;
  bool newer = false;
  for (std::size_t i = 0; i < plans_.size(); ++i) {
    if (uses[i] == 0) continue;
    for (const std::string& problem : plans_[i].problems) problems[problem] += uses[i];
    dropped.insert(plans_[i].dropped.begin(), plans_[i].dropped.end());
    lost.insert(plans_[i].lost.begin(), plans_[i].lost.end());
    for (const LayerPlan& layer : plans_[i].layers)
      newer = newer || layer.action == Action::kReadNewer;
  }
  if (problems.empty() && (lost.empty() || rollback_ == Rollback::kLostFieldsToo)) {
    for (const std::string& field : lost) {
      dropped.erase(field);
      dropped.insert(field + " (reset)");
    }
    return {dropped.begin(), dropped.end()};
  }
  std::string message = "this build cannot read the save:";
  for (const auto& [problem, count] : problems) {
    message += Concat("\n  ", problem, " (", count, count == 1 ? " object)" : " objects)");
  }
  if (!lost.empty()) {
    message +=
        Concat("\n  a newer build has moved, removed or retyped fields that this one needs: ",
               Join(lost, ", "));
  }
  message += "\n  Nothing was changed.";
  if (newer) {
    message += Concat(" To roll back to this build all the same, pass ",
                      lost.empty() ? "--drop-newer-fields; that would drop "
                                   : "--reset-lost-fields; that would reset those, and drop ",
                      dropped.empty() ? "no field" : Join(dropped, ", "), ".");
  }
  throw SchemaError(message);
}

const Step* MatchField(const Step& saved, const std::vector<const Step*>& ours,
                       const Registry& registry) {
  const Step* match = FindField(ours, saved.name);
  const bool fits = match != nullptr && match->kind == saved.kind &&
                    match->fixed_length == saved.fixed_length &&
                    CanConvert(saved.type, match->type, registry);
  return fits ? match : nullptr;
}

}  // namespace shardkeep::detail
