#pragma once

#include <shardkeep/persist/error.h>

namespace shardkeep::detail {

// What ThrowMalformed throws. A game's Converter may throw a DamageError too, for its own reasons.
class MalformedError : public DamageError {
 public:
  using DamageError::DamageError;
};

}  // namespace shardkeep::detail
