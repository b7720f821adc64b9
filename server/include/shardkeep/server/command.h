#pragma once

#include <shardkeep/host/replies.h>
#include <shardkeep/server/shard.h>

namespace shardkeep {

struct Command;

namespace detail {
class PendingReply;
class RunningCommand;
}  // namespace detail

// The rest of a command that waits for something else. It may be copied, and kept on any thread. If
// every copy is destroyed with no Finish, the player gets an error.
class LaterReply {
 public:
  // Has `rest` run on the game thread, as a transaction, even if the player has left by then. What
  // it returns or throws is the command's reply. Any thread may call this. It does nothing a second
  // time, or if the command threw. A server that is stopping waits up to 30 seconds for it.
  void Finish(std::function<std::string(Command&)> rest) const;

 private:
  friend class detail::RunningCommand;
  explicit LaterReply(std::shared_ptr<detail::PendingReply> pending)
      : pending_(std::move(pending)) {}

  std::shared_ptr<detail::PendingReply> pending_;
};

// One line from a player who is logged in. It is valid UTF-8, with no control characters.
struct Command {
  // These read an argument, and throw CommandError if it is absent or is not such a thing.
  [[nodiscard]] int Number(std::size_t index, int least, int most) const;

  // By its ID, as ToString gives it. Null if there is no such `T`. Whether the player may use it is
  // for you to check. A serial alone will do only for a command that changes nothing.
  template <class T>
  [[nodiscard]] Ref<T> Object(std::size_t index) const {
    return shard.Find<T>(IdAt(index));
  }

  // Puts the reply off: what the command has done is committed, what it returns is dropped, and the
  // player's next commands wait.
  [[nodiscard]] LaterReply ReplyLater() const;

  Shard& shard;
  Ref<Mobile> character;
  std::vector<std::string_view> arguments;  // The words after the command's name.
  std::string_view text;                    // The same, unsplit.

  // Lines to send before the closing "ok". Each is indented, so none can pass for that or an event.
  std::vector<std::string> lines;

  detail::RunningCommand* shardkeep_running = nullptr;  // The server's own.

 private:
  [[nodiscard]] ObjectId IdAt(std::size_t index) const;
};

}  // namespace shardkeep
