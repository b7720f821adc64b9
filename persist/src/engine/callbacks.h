// What waits for a transaction: for its commit, or for that to be durable. The game thread's alone.
#pragma once

#include <shardkeep/persist/database.h>

namespace shardkeep::detail {

class Callbacks {
 public:
  using Durable = std::function<void(SnapshotNumber)>;
  struct Position {
    std::size_t after_commit;
    std::size_t when_durable;
  };

  explicit Callbacks(Database& database) : database_(database) {}

  // With no transaction open, what these wait for has committed already.
  void AfterCommit(std::function<void()> callback);
  void WhenDurable(Durable callback);

  // For an undo.
  [[nodiscard]] Position End() const { return {after_commit_.size(), when_durable_.size()}; }
  void DropSince(Position position) {
    after_commit_.resize(position.after_commit);
    when_durable_.resize(position.when_durable);
  }

  // Once the outermost transaction has committed. Throws CallbackError if one fails unheard.
  void Release(const TransactionInfo& info);

  // Those whose transactions have committed, in order.
  std::vector<Durable> TakeCommitted() { return std::exchange(committed_, {}); }

  // Runs one callback as a transaction. If it throws, the cause goes to `on_failure`, or else into
  // `failure` unless that has one.
  void Run(const TransactionInfo& info, const std::function<void()>& callback, std::string& failure,
           TransactionRules rules = {});

  // Either may be empty. The first is called when there come to be some for TakeCommitted, and must
  // not touch the world.
  std::function<void()> on_quicksave_wanted;
  std::function<void(const std::string& cause)> on_failure;

 private:
  Database& database_;
  std::vector<std::function<void()>> after_commit_;
  std::vector<Durable> when_durable_;
  std::vector<Durable> committed_;
};

Callbacks& CallbacksOf(Database& database);

}  // namespace shardkeep::detail
