// How a command is refused, and how safe its reply is.
#pragma once

#include <shardkeep/persist/error.h>

#include <cstdint>

namespace shardkeep {

// Throw it from a command to answer "error" with this text. Whatever the command did is undone.
class CommandError : public Error {
 public:
  using Error::Error;
};

// What must have happened to the world before a player is told of it.
enum class Confirmation : std::uint8_t {
  kNone,
  kDisk,     // A crash cannot take it back.
  kReplica,  // Nor can the loss of the machine.
};

}  // namespace shardkeep
