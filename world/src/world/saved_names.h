// The names under which the library's classes and their fields are saved. Code that reads records
// by their schema, and not into objects, takes them from here. They are in every save, so they can
// never change. This header includes nothing of the world, so savedump can use it.
#pragma once

#include <array>

#include "record/layout.h"

namespace shardkeep::detail {

namespace saved {

inline constexpr SavedField kTimers{"GameObject", "timers"};
inline constexpr SavedField kProps{"GameObject", "props"};
inline constexpr SavedField kPath{"Section", "path"};
inline constexpr SavedField kName{"WorldObject", "name"};
inline constexpr SavedField kRunuoType{"WorldObject", "runuo_type"};
inline constexpr SavedField kLocation{"WorldObject", "location"};
inline constexpr SavedField kMap{"WorldObject", "map"};
inline constexpr SavedField kChildren{"WorldObject", "children"};
inline constexpr SavedField kLayer{"Item", "layer"};
inline constexpr SavedField kAmount{"Item", "amount"};
inline constexpr SavedField kStackable{"Item", "stackable"};
inline constexpr SavedField kParent{"Item", "parent"};
inline constexpr SavedField kLastMoved{"Item", "last_moved"};
inline constexpr SavedField kCreated{"Mobile", "created"};
inline constexpr SavedField kRunuoFields{"Item", "runuo"};
inline constexpr SavedField kBackpack{"Mobile", "backpack"};
inline constexpr SavedField kReplacement{"RestoredObject", "replacement"};
inline constexpr SavedField kOutlines{"ChartOutlines", "by_id"};
inline constexpr const char* kChartStateLayer = "ChartState";
inline constexpr const char* kTransferLayer = "ShardkeepTransfer";
inline constexpr const char* kExchangeLayer = "ShardkeepExchange";

// Paths into kLocation.
inline constexpr const char* kLocationX = "location.x";
inline constexpr const char* kLocationY = "location.y";

// A worn item has no use for a location. If its layer is changed, the one that it is still worn on
// is kept there as x, under this z, so that it is saved and undone with no field of its own.
inline constexpr std::int32_t kLayerIsInX = INT32_MIN;

// The values of kMap that are kOffWorld and kNoMap.
inline constexpr std::uint8_t kOffWorldMap = 127;
inline constexpr std::uint8_t kNoMapAtAll = 255;

constexpr bool IsARealMap(std::int64_t map) { return map != kOffWorldMap && map != kNoMapAtAll; }

// Starts the path of each section that says what an object has been brought back as.
inline constexpr std::string_view kRestoredFolder = "restored/";

// Starts the name of each timer that a script has started.
inline constexpr std::string_view kScriptTimer = "shard:";

// The World keeps these in step with other objects or with its indexes, so only it may set them.
inline constexpr std::array kKeptInStep = {kTimers, kPath, kChildren, kParent, kBackpack};

}  // namespace saved
}  // namespace shardkeep::detail
