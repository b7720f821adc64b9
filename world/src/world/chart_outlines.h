// A running state chart names its outline by number, so a parcel takes its world's outlines along.
#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep::detail {

std::vector<Ref<Section>> AllChartOutlines(const World& world);

// Adds those of `incoming`, which has no path, to the world's own at `path`, and deletes it.
void MergeChartOutlines(Ref<Section> incoming, const std::string& path);

}  // namespace shardkeep::detail
