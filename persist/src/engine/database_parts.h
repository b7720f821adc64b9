#pragma once

#include <shardkeep/persist/database.h>

#include "engine/entity_table.h"
#include "engine/snapshotter.h"
#include "engine/transactions.h"
#include "record/read_plan.h"

namespace shardkeep {
namespace detail {
class Predecessor;
}

struct Database::Parts {
  Parts(Database& owner, const Registry& types)
      : registry(types),
        table(owner),
        callbacks(owner),
        transactions(owner, table, records, books, indexes, ledger, callbacks) {}

  // Throws unless the Database is open for writing.
  detail::Snapshotter& Writable();

  // Delivers the result of the snapshot in flight, if it has one, and runs the callbacks that are
  // due.
  void Deliver(bool wait);

  // As SaveNow, but an unsavable object is no error.
  SnapshotResult SaveAndWait(const SnapshotRequest& request);

  // What copying objects of one class needs. Kept, since working it out costs far more than a copy.
  struct Copier {
    detail::LayoutTable layouts;
    std::optional<detail::ReadPlans> plans;
  };

  const Registry& registry;
  // A type whose index is below this is known to be in the registry.
  std::size_t types_known =
      registry.Names().size() == detail::LinkedTypeCount() ? detail::LinkedTypeCount() : 0;
  std::map<const detail::TypeInfo*, Copier> copiers;
  detail::EntityTable table;
  detail::OwnRecords records{table, table.layouts, registry};
  detail::Books books{table};
  detail::KeyIndexes indexes{table};
  detail::LedgerRecorder ledger{table};
  detail::Callbacks callbacks;
  detail::Transactions transactions;
  detail::Surroundings surroundings;
  detail::WorldId identity = detail::NewWorldId();  // Its store has the same.
  WorldTime now;
  std::uint64_t change_count = 0;
  bool opened = false;
  detail::Predecessor* predecessor = nullptr;  // For Open: see succession.h.
  bool clock_is_reserved = false;
  bool is_creating_unsaved = false;  // The innermost OnCreated that is running is such a one's.
  SnapshotStatus closed_status;      // What Status() gives with no snapshotter.
  std::optional<detail::Snapshotter>
      snapshotter;  // Last, so its threads stop before the table goes.
};

}  // namespace shardkeep
