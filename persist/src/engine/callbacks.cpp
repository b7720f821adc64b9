#include "engine/callbacks.h"

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/words.h"
#include "engine/database_parts.h"

namespace shardkeep::detail {

Callbacks& CallbacksOf(Database& database) { return Access::State(database)->callbacks; }

void Callbacks::AfterCommit(std::function<void()> callback) {
  if (!callback) throw Error("AfterCommit was given an empty function");
  if (!TransactionsOf(database_).IsOpen()) return callback();
  after_commit_.push_back(std::move(callback));
}

void Callbacks::WhenDurable(Durable callback) {
  if (!callback) throw Error("WhenDurable was given an empty function");
  when_durable_.push_back(std::move(callback));
  if (!TransactionsOf(database_).IsOpen()) Release({});
}

void Callbacks::Release(const TransactionInfo& info) {
  for (Durable& callback : when_durable_) committed_.push_back(std::move(callback));
  if (!when_durable_.empty() && on_quicksave_wanted) on_quicksave_wanted();
  when_durable_.clear();
  if (after_commit_.empty()) return;
  std::string failure;
  for (const std::function<void()>& callback : std::exchange(after_commit_, {}))
    Run(info, callback, failure, {.is_callback = true});
  if (!failure.empty()) throw CallbackError(failure);
}

void Callbacks::Run(const TransactionInfo& info, const std::function<void()>& callback,
                    std::string& failure, TransactionRules rules) {
  try {
    Transact(database_, info, rules, callback);
  } catch (...) {
    TransactionsOf(database_).RefuseIfUndoHasFailed();
    std::string cause = Concat("a callback of ", Printable(NameOf(info)),
                               " failed, after that was committed: ", CurrentExceptionText());
    if (on_failure) {
      on_failure(cause);
    } else if (failure.empty()) {
      failure = std::move(cause);
    }
  }
}

}  // namespace shardkeep::detail
