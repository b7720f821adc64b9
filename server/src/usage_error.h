#pragma once

#include <shardkeep/persist/error.h>

namespace shardkeep::detail {

// Wrong usage or configuration, which exits with status 2. Any other error exits with 1.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace shardkeep::detail
