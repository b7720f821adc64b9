// The values that go with Database::Transact. See docs/transactions.md.
#pragma once

#include <shardkeep/persist/error.h>
#include <shardkeep/persist/ref.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace shardkeep {

struct TransactionInfo {
  std::string_view action{};  // What is being done: "buy". It must outlive the call.
  Ref<Entity> actor{};        // Who is doing it, if anyone.
};

// A callback of AfterCommit or WhenDurable threw. Its own changes were undone, and the other
// callbacks ran. The transaction that asked for it stands.
class CallbackError : public Error {
 public:
  using Error::Error;
};

struct ConserveOptions {
  // An object of this class may hold less than nothing. Otherwise a transaction that takes one
  // below zero, or further below, is undone.
  bool debts = false;
};

// A quantity that was given to Database::Conserve.
struct ConservedTotal {
  struct Flow {
    std::int64_t minted = 0;
    std::int64_t burned = 0;
  };

  std::string name;
  std::int64_t total = 0;
  std::map<std::string, Flow, std::less<>> by_action;  // Since it was declared.
};

}  // namespace shardkeep
