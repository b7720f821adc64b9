#pragma once

#include <shardkeep/server/shard.h>

namespace shardkeep {

// Throw it from a command to answer "error" with this text. Whatever the command did is undone.
class CommandError : public Error {
 public:
  using Error::Error;
};

// One line from a player who is logged in. It is valid UTF-8, with no control characters.
struct Command {
  // These read an argument, and throw CommandError if it is absent or is not such a thing.
  [[nodiscard]] int Number(std::size_t index, int least, int most) const;

  // By its serial. Null if there is no such `T`. Whether the player may use it is for you to check.
  template <class T>
  [[nodiscard]] Ref<T> Object(std::size_t index) const {
    return shard.Find<T>(IdAt(index));
  }

  Shard& shard;
  Ref<Mobile> character;
  std::vector<std::string_view> arguments;  // The words after the command's name.
  std::string_view text;                    // The same, unsplit.

  // Lines to send before the closing "ok". Each is indented, so none can pass for that or an event.
  std::vector<std::string> lines;

 private:
  [[nodiscard]] ObjectId IdAt(std::size_t index) const;
};

}  // namespace shardkeep
