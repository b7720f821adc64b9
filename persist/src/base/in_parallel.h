#pragma once

#include <cstddef>
#include <functional>

namespace shardkeep::detail {

// Calls `work` once for each part below `parts`, on up to `workers` threads. Parts are begun in
// rising order, and worker 0 is the calling thread. After an exception no more are begun, and the
// first one is thrown again here.
void ForEachPart(std::size_t parts, unsigned workers,
                 const std::function<void(std::size_t part, unsigned worker)>& work);

}  // namespace shardkeep::detail
