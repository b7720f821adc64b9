#pragma once

#include <shardkeep/persist/error.h>
#include <shardkeep/persist/id.h>

#include <string>

namespace shardkeep::detail {

// Wrong usage or configuration, which exits with status 2. Any other error exits with 1.
class UsageError : public Error {
 public:
  using Error::Error;
};

// As ParseObjectId, for an argument that must be one.
ObjectId RequireObjectId(std::string_view text);

// Runs `check`, and makes any Error of it a UsageError that starts with `subject`.
template <class Check>
auto AsUsage(const std::string& subject, const Check& check) {
  try {
    return check();
  } catch (const Error& error) {
    throw UsageError(subject + error.what());
  }
}

}  // namespace shardkeep::detail
