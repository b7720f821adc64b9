#include <algorithm>
#include <unordered_map>

#include "declarations.h"

namespace shardkeep::codegen {
namespace {

class ClassChecker {
 public:
  ClassChecker(const Source& source, const Declarations& declarations) : source_(source) {
    for (const Class& type : declarations.classes) by_name_.emplace(type.name, &type);
  }

  void Check(const Class& type) {
    const std::string name(LastName(type.name));
    if (!type.macro) {
      const std::string advice =
          "Add SHARDKEEP_PERSISTENT(" + name + ", \"" + name + "\"); to the class.";
      if (type.serialize && !type.serialize_is_pure) {
        Refuse(source_[*type.serialize], name + " has a Serialize, but has not opted in", advice);
      }
      const auto base =
          std::find_if(type.bases.begin(), type.bases.end(),
                       [&](const std::string& one) { return IsPersistent(one, type); });
      if (!type.is_template && base != type.bases.end()) {
        Refuse(source_[type.name_token],
               name + " derives from the persistent class " + *base +
                   ", but has no SHARDKEEP_PERSISTENT",
               advice);
      }
      return;
    }
    if (type.serialize && type.serialize_is_pure) {
      Refuse(
          source_[*type.serialize],
          "a persistent class's Serialize cannot be pure or deleted, since each subclass calls it",
          "Give it a body, even an empty one.");
    }
    if (type.after_load && !type.after_load_is_const) {
      Refuse(
          source_[*type.after_load],
          "AfterLoad must be const, so that its changes pass the write barrier",
          "Declare void AfterLoad() const, and change the object through shardkeep::Edit(*this).");
    }
    for (const std::string& saved : type.saved_names) {
      const auto [first, is_new] = by_saved_name_.emplace(saved, &type);
      if (!is_new && first->second->place.guard == type.place.guard) {
        Refuse(source_[*type.macro],
               "duplicate saved name \"" + saved + "\": " + first->second->name + " has it too",
               "Give each class a saved name of its own.");
      }
    }
  }

 private:
  [[nodiscard]] bool IsPersistent(const std::string& base, const Class& derived) const {
    for (const std::string_view engine : {"Item", "Mobile", "Container", "Section"}) {
      if (base.ends_with("shardkeep::" + std::string(engine))) return true;
    }
    const auto [begin, end] = by_name_.equal_range(base);
    return std::any_of(begin, end, [&](const auto& entry) {
      return entry.second->macro && entry.second->place.namespaces == derived.place.namespaces;
    });
  }

  const Source& source_;
  std::unordered_multimap<std::string_view, const Class*> by_name_;
  std::unordered_map<std::string_view, const Class*> by_saved_name_;
};

}  // namespace

std::vector<Refusal> CheckClasses(const Source& source, const Declarations& declarations) {
  std::vector<Refusal> refusals;
  ClassChecker checker(source, declarations);
  for (const Class& type : declarations.classes) {
    try {
      checker.Check(type);
    } catch (const Refusal& refusal) {
      refusals.push_back(refusal);
    }
  }
  return refusals;
}

}  // namespace shardkeep::codegen
