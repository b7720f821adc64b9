// A layer as lines of text. This is the form in schema.lock and in `savedump schema`, and the form
// in which layers are compared, so the build and the load agree on what a change is.
#pragma once

#include <shardkeep/persist/registry.h>

#include "record/layout.h"

namespace shardkeep::detail {

struct LayerLine {
  std::string text;  // Indented by its depth.

  // The known names of each enum in a field's type, and their values in decimal. A name has "2."
  // before it if it belongs to the type's second enum.
  std::vector<std::pair<std::string, std::string>> enumerators;

  int source_line = 0;  // If it comes from this build.
};

std::string TypeText(const TypeShape& type);
std::vector<LayerLine> LinesOf(const Layer& layer);

struct LayerDifference {
  std::string text;  // Names the field, and what became of it.
  int source_line = 0;
};

// The first way in which `ours` would misread what `saved` describes. Adding or renaming an
// enumerator is none, and neither is renaming a class that `registry` knows by its former name.
std::optional<LayerDifference> FindDifference(const std::vector<LayerLine>& saved,
                                              const std::vector<LayerLine>& ours,
                                              const Registry& registry);

// Whether a value saved as `saved` reads rightly as `ours`, by the same rules.
bool SameType(const TypeShape& saved, const TypeShape& ours, const Registry& registry);

}  // namespace shardkeep::detail
