// What a command runs in: the terminal, or one request to the explorer.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/progress.h"
#include "command/document.h"

namespace shardkeep::savedump {

using detail::Cell;
using detail::Facts;
using detail::Table;

class SaveCache;

// A request asks for too much. It is no Error, so that nothing on its way out can take it for a
// fault of the save.
class LimitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class OutOfTimeError : public LimitError {
 public:
  using LimitError::LimitError;
};

class Context {
 public:
  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  virtual ~Context() = default;

  // The answer, and a line of remark beside it. They throw if they cannot be written.
  virtual void Print(std::string_view text) = 0;
  virtual void Note(const std::string& line) = 0;

  // Long work calls the first now and then. Work that gathers rows calls the second as they grow,
  // and also the third if it is the user who says how wide they are. They throw LimitError, and are
  // safe on any thread.
  virtual void CheckTime() const {}
  virtual void CheckRows(std::size_t /*count*/) const {}
  virtual void CheckBytes(std::size_t /*bytes*/) const {}

  // Whether a person started the command. Only then may an option name a further path, or a
  // progress bar be drawn.
  [[nodiscard]] virtual bool IsCommandLine() const = 0;
  [[nodiscard]] detail::ProgressBar Bar() const { return detail::ProgressBar{IsCommandLine()}; }

  // Where opened saves are kept for later commands. Null if there will be none.
  [[nodiscard]] virtual SaveCache* Cache() const { return nullptr; }
};

}  // namespace shardkeep::savedump
