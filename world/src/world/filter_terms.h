// Like saved_names.h, this includes nothing of the world, so savedump can use it.
#pragma once

#include "reader/object_filter.h"
#include "world/identity.h"

namespace shardkeep::detail {

inline constexpr FilterTerms kFilterTermsOfWorld{.name = saved::kName.name,
                                                 .parent = saved::kParent.name,
                                                 .x = saved::kLocationX,
                                                 .y = saved::kLocationY,
                                                 .map = saved::kMap.name,
                                                 .imported_class = saved::kRunuoType.name,
                                                 .is_real_map = saved::IsARealMap,
                                                 .has_imported = HasRunuoObjects,
                                                 .type_shown = TypeShown};

}  // namespace shardkeep::detail
