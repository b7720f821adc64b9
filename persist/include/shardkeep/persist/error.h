#pragma once

#include <stdexcept>

namespace shardkeep {

// The base of all that Shardkeep throws. `what()` names the thing, the cause and the next step.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Saved bytes are missing, fail a checksum, or do not mean what their schema says.
class DamageError : public Error {
 public:
  using Error::Error;
};

// The saved bytes are intact, but this build's types cannot read them.
class SchemaError : public Error {
 public:
  using Error::Error;
};

// The operating system refused a file operation.
class IoError : public Error {
 public:
  IoError(const std::string& what, int error_number) : Error(what), error_number_(error_number) {}
  [[nodiscard]] int ErrorNumber() const { return error_number_; }

 private:
  int error_number_;
};

}  // namespace shardkeep
