// Reads and reverts a world's ledger as savedump and the host do, but in the test's own process.
#pragma once

#include "history/restored_object.h"
#include "history/revert.h"
#include "record/write_object.h"
#include "support/testing.h"

namespace shardkeep::test {

using detail::WhenBlocked;
using Entries = std::vector<detail::LedgerEntry>;

// Of the newest snapshot, or the one that `at` names. The test fails if any are missing.
inline Entries LedgerIn(FileSystem& files, const std::string& directory = "data",
                        const detail::LedgerFilters& filters = {}, const std::string& at = "") {
  detail::StoreReader store(files, directory);
  const detail::LedgerQuery query(filters, store);
  detail::LedgerView ledger(store, store.Open(store.Select(at)).Info(), query.Start());
  Entries entries;
  query.ForEach(ledger, [&](const detail::LedgerEntry& entry) { entries.push_back(entry); });
  CHECK(detail::Join(ledger.Damage(), "\n") + detail::Join(ledger.Gaps(), "\n") == "");
  return entries;
}

inline std::string ActionsOf(const Entries& entries) {
  std::vector<std::string> actions;
  for (const detail::LedgerEntry& entry : entries) actions.push_back(entry.action);
  return detail::Join(actions, " ");
}

// It saves the world first, which must be in the directory "data".
inline detail::RevertPlan Plan(World& world, FileSystem& files,
                               const detail::LedgerFilters& filters,
                               WhenBlocked when_blocked = WhenBlocked::kLeave) {
  const SnapshotResult saved = world.SaveNow();
  REQUIRE(saved.error == "");
  detail::StoreReader store(files, "data");
  return PlanRevert(world, store, saved.number, {filters, when_blocked, true});
}

// The whole report, or nothing if the plan is out of date.
inline std::optional<std::string> Apply(World& world, detail::RevertPlan& plan) {
  const std::optional<std::string> rest =
      world.Transact({.action = "revert"}, [&] { return CarryOut(world, plan); });
  return rest ? std::optional(plan.report + *rest) : std::nullopt;
}

inline std::string Revert(World& world, FileSystem& files, const detail::LedgerFilters& filters,
                          WhenBlocked when_blocked = WhenBlocked::kLeave) {
  detail::RevertPlan plan = Plan(world, files, filters, when_blocked);
  return Apply(world, plan).value();
}

// Every saved field of every object, as text. An object that has been brought back goes by the ID
// that it had first, so two portraits are equal if the worlds are, up to new IDs.
class Portrait {
 public:
  explicit Portrait(const World& world) : world_(world) {
    detail::Successions successions;
    std::vector<const detail::RestoredObject*> records;
    world.ForEach<detail::RestoredObject>([&](const detail::RestoredObject& record) {
      successions.Add(record.Path(), record.replacement.Id());
      records.push_back(&record);
    });
    // Of two that lead to one object, the one that has itself come back more often is the older.
    std::ranges::stable_sort(records, {}, [&](const detail::RestoredObject* record) {
      return successions.AliasesOf(record->Id()).size();
    });
    for (const detail::RestoredObject* record : records) {
      const std::string_view path = record->Path();
      earlier_ids_[record->replacement.Id()] =
          ParseObjectId(path.substr(path.find('/') + 1)).value();
    }
    detail::LayoutTable layouts;
    detail::OwningWriter w(&layouts);
    world.ForEach([&](const Entity& entity) {
      if (As<detail::RestoredObject>(&entity) != nullptr || entity.TypeName() == "ChartOutlines" ||
          entity.TypeName() == "ShardkeepUpdate")
        return;  // The library's own records, which only grow.
      Out(w).Clear();
      WriteEntity(w, entity);
      const detail::Layouts schema = layouts.From(0);
      detail::Value value;
      detail::Codec(schema).Decode(Out(w).Bytes(), value);
      REQUIRE(objects_.emplace(FirstIdOf(entity.Id()), TextOf(value)).second);
    });
  }

  // Empty if there are none.
  [[nodiscard]] std::string DifferencesFrom(const Portrait& other) const {
    std::string text;
    for (const auto& [sign, a, b] :
         {std::tuple("+", &objects_, &other.objects_), {"-", &other.objects_, &objects_}}) {
      for (const auto& [id, fields] : *a) {
        if (!b->contains(id) || b->at(id) != fields)
          text += detail::Concat(sign, id, " ", fields, "\n");
      }
    }
    return text;
  }

 private:
  [[nodiscard]] ObjectId FirstIdOf(ObjectId id) const {
    while (earlier_ids_.contains(id)) id = earlier_ids_.at(id);
    return id;
  }

  // A link to what is gone is as good as null, and neither a set nor props have an order.
  [[nodiscard]] std::string TextOf(const detail::Value& value) const {
    using detail::TypeKind;
    const auto is = [&](TypeKind kind) { return value.type && value.type->kind == kind; };
    if (value.field != nullptr && !value.present) return "";
    if (is(TypeKind::kRef)) return world_.Find(value.id) ? detail::Concat(FirstIdOf(value.id)) : "";
    if (is(TypeKind::kRecord) && value.items.size() == 3 && value.items[1].type->label == "due")
      return std::string(value.items[0].text);  // A revert gives a timer more time.
    std::vector<std::string> items;
    items.reserve(value.items.size());
    for (const detail::Value& item : value.items)
      items.push_back((item.field != nullptr ? item.field->name + "=" : "") + TextOf(item));
    if (is(TypeKind::kMap) && IsMapOfProps(*value.type)) {
      for (std::size_t key = 0; key < items.size(); key += 2)
        items[key] += std::exchange(items[key + 1], "");
    }
    if (is(TypeKind::kSet) || (is(TypeKind::kMap) && IsMapOfProps(*value.type)) ||
        (value.field != nullptr && value.field->name == "timers")) {
      std::erase(items, "");
      std::ranges::sort(items);
    }
    return detail::Concat(value.layout != nullptr ? value.layout->Name() : "", value.bits,
                          value.text, items.empty() ? "" : "(" + detail::Join(items, " ") + ")");
  }

  const World& world_;
  std::map<ObjectId, ObjectId> earlier_ids_;
  std::map<ObjectId, std::string> objects_;
};

}  // namespace shardkeep::test
