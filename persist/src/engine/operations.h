// What a World's operations need of its Database, beyond the public methods.
#pragma once

#include <shardkeep/persist/database.h>
#include <shardkeep/persist/point.h>

namespace shardkeep::detail {

// Runs `body`, which may call hooks, so that a throw leaves nothing of it behind.
template <class Body>
std::invoke_result_t<Body&> RunWhole(Database& database, std::string_view name, Body&& body) {
  return Transact(database, {.action = name}, {.is_operation = true}, body);
}

// The same, and outside a transaction it may also touch an object that cannot be saved.
template <class Body>
void RunWholeDeletion(Database& database, std::string_view name, Body&& body) {
  Transact(database, {.action = name}, {.is_operation = true, .is_deletion = true}, body);
}

// As Edit(), where only the member `location` is to change, and at once. A transaction then keeps
// only that, unless it comes to need more.
void BeforeMove(Database& database, const Entity& mover, Point3D& location);

bool IsInTransaction(Database& database);
bool HasFailedToUndo(Database& database);

// As OpenOptions::on_notice.
void Notify(Database& database, const std::string& notice);

// What these objects hold between them, of each conserved quantity. Null ones hold nothing.
std::vector<std::int64_t> AmountsIn(Database& database, std::initializer_list<Ref<Entity>> objects);

// Whether two objects of one class differ in a saved field that `counts` says yes to.
using FieldCounts = std::function<bool(std::string_view layer, std::string_view field)>;
bool DifferIn(const Entity& one, const Entity& other, const FieldCounts& counts);

}  // namespace shardkeep::detail
