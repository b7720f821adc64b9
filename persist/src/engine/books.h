// Conserved totals, kept from the touched objects alone.
//
// Before an object first changes, its amounts are noted: its account is *opened*. Closing the books
// measures those objects again. The differences must add up to what was minted and burned, and they
// go into the totals. The outermost transaction closes the books when it ends. Changes outside any
// are entered in the same way, at the next transaction or cut, but nothing can refuse them.
//
// Two more things are refused, since the sum would hide them: a holding that goes below zero, and
// an amount that passes from saved objects to unsaved ones, with which it would vanish at a
// restart.
#pragma once

#include <shardkeep/persist/transaction.h>

#include <functional>
#include <map>
#include <vector>

#include "engine/entity_table.h"

namespace shardkeep::detail {

class Books {
 public:
  using Amount = std::function<std::int64_t(const Entity&)>;

  // How much has been entered, so that an undo can strike out the rest.
  struct Position {
    std::size_t accounts = 0;
    std::size_t declarations = 0;
  };

  // For the ledger: by how much one object's amount changed, and what became of one quantity.
  struct Shift {
    ObjectId id;
    std::int64_t by;
  };
  struct Movement {
    std::size_t quantity;  // Its index in Totals().
    std::int64_t minted;
    std::int64_t burned;
    std::int64_t moved;
    std::int64_t total;
  };

  explicit Books(EntityTable& table) : table_(table) {}

  // Only while the books are closed. Recount is for after a load.
  void Add(std::string_view name, const TypeInfo& type, Amount amount, ConserveOptions options);
  void Recount(std::vector<std::pair<std::string, std::int64_t>> saved_totals);

  // Once after a load, while the books are closed. Enters by how much the objects that were loaded
  // differ from the totals that were saved with them, as Movements().
  void EnterRestart(std::string_view action);
  [[nodiscard]] bool AwaitsRestart() const { return !saved_totals_.empty(); }

  // What the object holds of each quantity, in the order of Totals().
  [[nodiscard]] std::vector<std::int64_t> AmountsOf(const Entity& entity) const;

  // "50 gold", for each that is not 0. The object is of that class, and need be in no world.
  [[nodiscard]] std::vector<std::string> DescribeAmountsOf(const TypeInfo& type,
                                                           const Entity& entity) const;
  [[nodiscard]] bool AllowsDebts(std::string_view name) const;

  // Once for each object between closings. A new one had no amounts.
  void Open(Entity& entity, bool is_new) {
    if (!measures_.empty()) OpenAccounts(entity, is_new);
  }

  enum class Direction : bool { kMinted, kBurned };
  void Declare(std::string_view name, Direction direction, std::int64_t amount);
  void DeclareAmountsOf(const Entity& entity, Direction direction);

  [[nodiscard]] Position Now() const { return {accounts_.size(), declarations_.size()}; }
  void StrikeOutSince(Position position);

  // What becomes of a change that was neither minted nor burned.
  enum class Difference : std::uint8_t {
    kIsRefused,
    kIsDeclared,
    kIsPastRefusing,  // It was made outside any transaction, so nothing else is checked either.
  };

  // Closing takes two steps. The first measures, and if it throws, the books are as they were. The
  // second enters what that found, and nothing may change in between.
  void Audit(std::string_view action, Difference difference) {
    shifts_.clear();
    movements_.clear();
    if (!IsClosed()) AuditAccounts(action, difference);
  }
  void Close(std::string_view action) {
    if (!IsClosed()) CloseAccounts(action);
  }
  [[nodiscard]] bool IsClosed() const { return accounts_.empty() && declarations_.empty(); }

  // For a transaction that a hook runs inside a loose operation, whose books stay open. Throws
  // unless what was declared since `start` explains how the objects differ from `before`.
  using AmountsById = std::map<ObjectId, std::vector<std::int64_t>>;
  void AuditPart(std::string_view action, const AmountsById& before, Position start) const;

  // What the latest Audit found. Neither lists what did not change.
  [[nodiscard]] const std::vector<Shift>& Shifts() const { return shifts_; }
  [[nodiscard]] const std::vector<Movement>& Movements() const { return movements_; }
  [[nodiscard]] bool Counts(const Entity& entity) const;

  // As of the last closing.
  [[nodiscard]] const std::vector<ConservedTotal>& Totals() const { return totals_; }

  // The same, with what has changed since.
  [[nodiscard]] std::vector<ConservedTotal> TotalsIfClosed(std::string_view action) const;

 private:
  // How one class holds one quantity.
  struct Measure {
    std::size_t quantity;  // Its index in `totals_`.
    const TypeInfo* type;
    Amount amount;
    ConserveOptions options;
  };
  struct Account {
    Entity* entity;
    std::size_t measure;
    std::int64_t before;
    bool was_unsaved;
  };
  struct Declaration {
    std::size_t quantity;
    ConservedTotal::Flow flow;
  };
  struct Balance {
    std::int64_t change = 0;
    std::int64_t gains = 0;           // The part of `change` that is of objects which gained.
    std::int64_t unsaved_change = 0;  // The part that is of unsaved objects.
    ConservedTotal::Flow declared;
    const Account* overdrawn = nullptr;  // One that has gone below zero, or further, and may not.

    [[nodiscard]] std::int64_t Unexplained() const;
    [[nodiscard]] ConservedTotal::Flow WithUnexplained() const;
  };

  void OpenAccounts(Entity& entity, bool is_new);
  void AuditAccounts(std::string_view action, Difference difference);
  void CloseAccounts(std::string_view action);
  [[nodiscard]] std::int64_t AmountOf(const Entity& entity, const Measure& measure) const;
  [[nodiscard]] std::int64_t Count(const Measure& measure) const;
  void FindBalances(std::vector<Balance>& balances, std::vector<Shift>& shifts) const;
  void AddDeclarations(std::size_t first, std::vector<Balance>& balances) const;
  [[nodiscard]] bool IsUnsaved(const Entity& entity) const;
  [[nodiscard]] std::string DescribeChanges(std::size_t quantity) const;
  void RefuseHiddenLoss(std::string_view action, std::size_t quantity,
                        const Balance& balance) const;
  [[noreturn]] void Refuse(std::string_view action, std::size_t quantity,
                           const Balance& balance) const;
  static void Enter(std::string_view action, const Balance& balance, ConservedTotal& total);

  EntityTable& table_;
  std::vector<ConservedTotal> totals_;
  std::vector<std::int64_t> counted_;  // By quantity: the part of its total that no change made.
  std::vector<std::pair<std::string, std::int64_t>> saved_totals_;
  std::vector<Measure> measures_;
  std::vector<Account> accounts_;
  std::vector<Declaration> declarations_;
  std::vector<Balance> balances_;  // By quantity.
  std::vector<Shift> shifts_;
  std::vector<Movement> movements_;
};

}  // namespace shardkeep::detail
