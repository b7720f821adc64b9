// Whether a departure that this timeline lacks can be done again with nothing doubled or lost.
#pragma once

#include "exchange/letter.h"

namespace shardkeep::detail {

// Compares what left, by its letter, with what is here to be taken away. `own_numbers` has this
// timeline's ID for each of the letter's objects, or 0. Returns a line for each difference.
std::vector<std::string> CompareDeparture(World& world, const Letter& letter,
                                          const IdNumbers& own_numbers, const Services& services);

}  // namespace shardkeep::detail
