// How this build reads each of a save's layouts, worked out before any object is read.
#pragma once

#include <shardkeep/persist/registry.h>

#include "record/layout.h"

namespace shardkeep::detail {

// What may be given up to read a newer build's save.
enum class Rollback : std::uint8_t { kNothing, kNewerFields, kLostFieldsToo };

struct LayerPlan {
  enum class Action : std::uint8_t {
    kRead,       // With the generated Deserialize, at the saved version.
    kReadNewer,  // By field name, dropping what this build does not know.
    kRetire,     // A base that the class no longer has: its fields go to `type`'s Upgrade.
    kDrop,       // Such a base, with no fields or with leave to drop them.
  };

  Action action = Action::kRead;
  const Layer* saved = nullptr;
  const TypeInfo* type = nullptr;
  bool run_upgrade = false;
  Rollback rollback = Rollback::kNothing;
  std::shared_ptr<const Program> program;
  LayerPtr ours;  // At the saved version; for kReadNewer, at the current one.

  // By the generator's numbering of members.
  std::vector<char> has_member;
  std::vector<const Step*> step_of_member;
};

struct ReadPlan {
  // All that it takes to read a layer that is not outdated. With thousands of classes, following
  // pointers to these would be much of a load.
  struct CurrentLayer {
    decltype(TypeInfo::deserialize) deserialize;
    decltype(TypeInfo::to_base) to_base;
    const char* has_member;  // In `layers`.
    int version;
  };

  ReadPlan() = default;
  ReadPlan(ReadPlan&&) = default;

  // The class to construct: the saved one, or else its nearest base that this build can construct.
  // Null if there is none.
  const TypeInfo* type = nullptr;
  std::vector<CurrentLayer> current;  // Unless it is outdated, one for each of `layers`.
  std::vector<LayerPlan> layers;

  LayoutPtr dormant_layout;           // Set if the saved class is not `type`.
  std::vector<const Layer*> kept;     // The layers beyond `type`.
  bool outdated = false;              // This build would save such an object in another layout.
  std::vector<std::string> problems;  // Why it cannot be read.
  std::vector<std::string> dropped;   // "Wand.aura"
  std::vector<std::string> lost;      // This build's fields that a newer build has not saved.
};

// Loader threads share one, through its const methods.
class ReadPlans {
 public:
  // `existing` is a class that need not be constructible, as the caller has an object of it.
  ReadPlans(Layouts layouts, const Registry& registry, Services services, Rollback rollback,
            const TypeInfo* existing = nullptr);

  // For layouts that have been written since, and that are numbered next.
  void Append(const Layouts& more);

  [[nodiscard]] const ReadPlan& Next(Decoder& in) const {
    return plans_[ReadLayoutNumber(in, plans_.size())];
  }

  // Whether some layout cannot be read whole. Then the caller must count their uses.
  [[nodiscard]] bool HasDoubts() const;

  // Given how many objects use each layout, throws a SchemaError that lists every problem, or
  // returns the fields that will be dropped.
  [[nodiscard]] std::vector<std::string> Judge(const std::vector<std::uint64_t>& uses) const;

  [[nodiscard]] const std::vector<ReadPlan>& All() const { return plans_; }
  [[nodiscard]] const Layouts& Stored() const { return layouts_; }
  [[nodiscard]] const Registry& Types() const { return registry_; }
  [[nodiscard]] const Services& HostServices() const { return services_; }

 private:
  Layouts layouts_;
  const Registry& registry_;
  Services services_;
  Rollback rollback_;
  std::vector<ReadPlan> plans_;
};

// The field of `ours` that can take the saved field `saved`, as it is or converted; or null.
const Step* MatchField(const Step& saved, const std::vector<const Step*>& ours,
                       const Registry& registry);

}  // namespace shardkeep::detail
