#pragma once

#include <shardkeep/persist/error.h>

namespace shardkeep::detail {

// The store did not answer, or said to come back later. Any other Error is unlikely to pass.
class UnavailableError : public Error {
 public:
  using Error::Error;
};

// This directory and that replica do not belong together, and trying again will not change that.
class RefusedError : public Error {
 public:
  using Error::Error;
};

// Another history of this same world is the one that goes on there.
class ReplacedError : public RefusedError {
 public:
  using RefusedError::RefusedError;
};

}  // namespace shardkeep::detail
