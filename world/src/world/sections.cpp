#include "base/concat.h"
#include "base/words.h"
#include "world/indexes.h"

namespace shardkeep {

Ref<Section> World::LookUpSection(std::string_view path) const {
  const auto found = indexes_->sections.find(path);
  return found == indexes_->sections.end() ? nullptr : found->second;
}

void World::CheckFreePath(std::string_view path) const {
  const std::string shown = detail::Printable(path);
  if (path.empty() || path.starts_with('/') || path.ends_with('/') ||
      path.find("//") != std::string_view::npos) {
    throw Error(detail::Concat(
        "\"", shown,
        "\" is not a section's path; write names joined by '/', as in \"guilds/red\""));
  }
  if (const Ref<Section> taken = LookUpSection(path)) {
    throw Error(detail::Concat(
        "the section \"", shown, "\" is a ", taken->TypeName(),
        ", not the class that was asked for",
        "\n  If that class was renamed, give its former name to SHARDKEEP_PERSISTENT."));
  }
}

std::vector<Ref<Section>> World::SectionsUnder(std::string_view path) const {
  const std::string prefix = path.empty() ? "" : std::string(path) + "/";
  std::vector<Ref<Section>> found;
  for (auto at = indexes_->sections.lower_bound(prefix);
       at != indexes_->sections.end() && at->first.starts_with(prefix); ++at) {
    found.push_back(at->second);
  }
  return found;
}

}  // namespace shardkeep
