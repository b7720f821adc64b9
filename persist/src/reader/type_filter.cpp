#include "reader/type_filter.h"

#include <algorithm>

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"

namespace shardkeep::detail {

TypeFilter::TypeFilter(const Layouts& layouts, std::string name)
    : layouts_(layouts), name_(std::move(name)) {
  const auto is_named = [&](const LayerPtr& layer) { return TakesClass(layer->name); };
  for (const LayoutPtr& layout : layouts)
    takes_layout_.push_back(name_.empty() || std::ranges::any_of(layout->layers, is_named));
}

bool TypeFilter::TakesClass(std::string_view name) const {
  return name == name_ || (name.size() > name_.size() && name.ends_with(name_) &&
                           name[name.size() - name_.size() - 1] == '.');
}

void TypeFilter::RequireKnown(Names classes) const {
  if (name_.empty() || std::ranges::count(takes_layout_, true) > 0) return;
  for (const LayoutPtr& layout : layouts_) {
    for (const LayerPtr& layer : layout->layers) classes.insert(layer->name);
  }
  std::vector<std::string> candidates(classes.begin(), classes.end());
  for (const std::string& name : classes) candidates.push_back(name.substr(name.rfind('.') + 1));
  const std::string suggestion = Suggestion(name_, candidates);
  throw UsageError(Concat("this save has no type \"", Printable(name_), "\"",
                          suggestion.empty() ? "; savedump stats lists them" : suggestion));
}

}  // namespace shardkeep::detail
