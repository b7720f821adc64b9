#pragma once

#include <exception>
#include <string>

namespace shardkeep::detail {

// The message of the exception being handled, whatever its type.
inline std::string CurrentExceptionText() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

}  // namespace shardkeep::detail
