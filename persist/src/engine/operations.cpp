#include "engine/operations.h"

#include "base/wrapping.h"
#include "engine/database_parts.h"

namespace shardkeep::detail {

void BeforeMove(Database& database, const Entity& mover, Point3D& location) {
  EntityTable& table = Access::State(database)->table;
  if (Access::State(mover).edit_mark != table.edit_mark)
    TransactionsOf(database).BeforeFirstChange(const_cast<Entity&>(mover), &location);
  table.edited = true;
}

bool IsInTransaction(Database& database) { return TransactionsOf(database).IsOpen(); }
bool HasFailedToUndo(Database& database) { return TransactionsOf(database).HasFailedToUndo(); }

std::vector<Ref<Entity>> ObjectsOfClass(const Database& database, const TypeInfo& type) {
  std::vector<Ref<Entity>> objects;
  const auto add = [&](const Entity* entity) {
    if (entity != nullptr && TypeOf(*entity).IsA(type)) objects.push_back(RefTo(*entity));
  };
  if (const std::optional<std::vector<Serial>> serials = database.SerialsIfFew(type)) {
    for (const Serial serial : *serials) add(database.Find(serial).Get());
  } else {
    database.ForEach([&](const Entity& entity) { add(&entity); });
  }
  return objects;
}

void Notify(Database& database, const std::string& notice) {
  Access::State(database)->surroundings.Notify(notice);
}

std::vector<std::int64_t> AmountsIn(Database& database,
                                    std::initializer_list<Ref<Entity>> objects) {
  const Books& books = BooksOf(database);
  std::vector<std::int64_t> sums(books.Totals().size());
  for (const Ref<Entity>& object : objects) {
    if (object) std::ranges::transform(sums, books.AmountsOf(*object), sums.begin(), WrappingPlus);
  }
  return sums;
}

bool DifferIn(const Entity& one, const Entity& other, const FieldCounts& counts) {
  OwnRecords& records = Access::State(one.GetDatabase())->records;
  const auto fields =
      records.FieldsThatDiffer(AsBytes(records.RecordOf(one)), AsBytes(records.RecordOf(other)));
  return !fields || std::ranges::any_of(*fields, [&](const Layout::Cell* cell) {
    return counts(cell->layer->name, cell->field->name);
  });
}

}  // namespace shardkeep::detail
