// The part of Database::Transact that has to be inline, since it passes on the body's result.
#pragma once

#include <shardkeep/persist/transaction.h>

#include <type_traits>

namespace shardkeep::detail {

class Transactions;
struct StaffMember;

// How a transaction that the library starts differs from one of the game's.
struct TransactionRules {
  // It only keeps one operation whole while hooks run. Outside any other transaction, its changes
  // count as made outside all: they are not checked, and the ledger has no entry for them.
  bool is_operation = false;
  bool is_deletion = false;  // Such an operation, which may touch what cannot be saved.

  bool is_timer = false;     // Its actor owns the timer, and is not acting.
  bool is_callback = false;  // Of an earlier transaction, whose name it has.

  // Whatever the body does to a conserved total counts as minted or burned.
  bool may_change_totals = false;

  // Who has asked for it, if it is an admin command. It must outlive the call.
  const StaffMember* staff = nullptr;
};

Transactions& TransactionsOf(Database& database);
void BeginTransaction(Transactions& all, const TransactionInfo& info, TransactionRules rules);
void CommitTransaction(Transactions& all);  // Or undoes it, and throws.
void UndoTransaction(Transactions& all);

template <class T>
inline constexpr bool kIsEditor = false;
template <class T>
inline constexpr bool kIsEditor<Editor<T>> = true;

template <class Body>
std::invoke_result_t<Body&> Transact(Database& database, const TransactionInfo& info,
                                     TransactionRules rules, Body&& body) {
  using Result = std::invoke_result_t<Body&>;
  Transactions& all = TransactionsOf(database);
  const auto run_or_undo = [&]() -> Result {
    try {
      return body();
    } catch (...) {
      UndoTransaction(all);
      throw;
    }
  };
  BeginTransaction(all, info, rules);
  if constexpr (std::is_void_v<Result>) {
    run_or_undo();
    CommitTransaction(all);
  } else if constexpr (kIsEditor<Result>) {  // It cannot be moved, so the caller gets another.
    auto& entity = *run_or_undo();
    CommitTransaction(all);
    return Result(entity);
  } else if constexpr (std::is_reference_v<Result>) {
    Result result = run_or_undo();
    CommitTransaction(all);
    return static_cast<Result>(result);
  } else {
    std::remove_const_t<Result> result = run_or_undo();
    CommitTransaction(all);
    return result;
  }
}

}  // namespace shardkeep::detail
