#include "saves/type_filter.h"

#include <algorithm>

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"

namespace shardkeep::savedump {

bool HasRunuoObjects(const detail::Layouts& layouts) {
  return std::ranges::any_of(layouts, [](const detail::LayoutPtr& layout) {
    return layout->Name().starts_with("Runuo") || layout->layers.front()->name == "RunuoItemFields";
  });
}

TypeFilter::TypeFilter(const detail::Layouts& layouts, std::string name)
    : layouts_(layouts), name_(std::move(name)) {
  const auto is_named = [&](const detail::LayerPtr& layer) { return TakesClass(layer->name); };
  for (const detail::LayoutPtr& layout : layouts)
    takes_layout_.push_back(name_.empty() || std::ranges::any_of(layout->layers, is_named));
}

bool TypeFilter::TakesClass(std::string_view name) const {
  return name == name_ || (name.size() > name_.size() && name.ends_with(name_) &&
                           name[name.size() - name_.size() - 1] == '.');
}

void TypeFilter::RequireKnown(Names classes) const {
  if (name_.empty() || std::ranges::count(takes_layout_, true) > 0) return;
  for (const detail::LayoutPtr& layout : layouts_) {
    for (const detail::LayerPtr& layer : layout->layers) classes.insert(layer->name);
  }
  std::vector<std::string> candidates(classes.begin(), classes.end());
  for (const std::string& name : classes) candidates.push_back(name.substr(name.rfind('.') + 1));
  const std::string suggestion = detail::Suggestion(name_, candidates);
  throw detail::UsageError(
      detail::Concat("this save has no type \"", detail::Printable(name_), "\"",
                     suggestion.empty() ? "; savedump stats lists them" : suggestion));
}

}  // namespace shardkeep::savedump
