// A transaction keeps only the location of a mobile that has only moved. No game can tell.
#include <shardkeep/persist/index.h>

#include "history/ledger_world.h"
#include "world/saved_world.h"
#include "world/transactions/random_player.h"

namespace shardkeep::test {
namespace {

struct Walker : Mobile {
  SHARDKEEP_PERSISTENT(Walker, "Walker");
  static inline std::atomic<int> times_serialized = 0;

  void Serialize(GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(purse);
    w.Write(counter);
  }

  struct Counter {};
  int purse = 0;
  Counter counter;
  mutable int times_undone = 0;

 private:
  void AfterUndo() const { ++times_undone; }
};

}  // namespace
}  // namespace shardkeep::test

template <>
struct shardkeep::Converter<shardkeep::test::Walker::Counter> {
  static int ToSaved(const test::Walker::Counter& /*counter*/) {
    ++test::Walker::times_serialized;
    return 0;
  }
  static test::Walker::Counter FromSaved(int /*saved*/) { return {}; }
};

namespace shardkeep::test {
namespace {

class Crowd : public SavedWorld {
 public:
  static constexpr int kSide = 48;

  // With a hook, each move is a transaction of its own, and so makes a copy.
  Crowd(unsigned seed, bool always_copies) : random_(seed) {
    if (always_copies) world->OnMove([](const ObjectMove& /*move*/) {});
    world->Conserve<Walker>("gold", [](const Walker& walker) { return walker.purse; });
    by_x_ = {*world, {.name = "x"}, [](const Walker& walker) { return walker.Location().x; }};
    for (Ref<Walker>& walker : walkers) walker = Newcomer();
  }

  // Returns all that the game has seen.
  std::string Play() {
    Transact({.action = "play", .actor = Below(3) == 0 ? Any() : nullptr}, 0);
    if (Below(4) == 0) world->MoveTo(Any(), 0, Anywhere());
    if (Below(3) == 0) world->RequestSnapshot({.full = Below(2) == 0});
    world->EndTick();
    for (Ref<Walker>& walker : walkers) {
      if (!walker) walker = Newcomer();
      seen_ += detail::Concat(walker->times_undone, ",");
    }
    Look();
    return std::exchange(seen_, "");
  }

  // With each entry's changes in order of ID.
  std::string Ledger() {
    REQUIRE(world->SaveNow().Saved());
    std::string text;
    for (detail::LedgerEntry& entry : LedgerIn(disk)) {
      std::ranges::sort(entry.changes, {}, &detail::ObjectChange::id);
      for (const detail::ObjectChange& change : entry.changes) {
        text += detail::Concat(entry.id, " ", change.id, ":");
        if (change.kind != detail::ObjectChange::Kind::kChanged) continue;
        for (const detail::CellChange& cell : change.cells)
          text += detail::Hex(cell.before.bytes) + ">" + detail::Hex(cell.after.bytes) + " ";
      }
    }
    return text;
  }

  std::array<Ref<Walker>, 6> walkers;

 private:
  int Below(unsigned limit) { return static_cast<int>(random_() % limit); }
  Point3D Anywhere() { return {Below(kSide), Below(kSide), Below(2)}; }
  Ref<Walker> Any() {
    const Ref<Walker> walker = walkers.at(random_() % walkers.size());
    return walker ? walker : walkers[0];
  }

  Ref<Walker> Newcomer() {
    const Editor<Walker> walker = world->Create<Walker>();
    walker->SetCreated({});
    world->MoveTo(walker, 0, Anywhere());
    return walker;
  }

  void Look() {
    std::set<ObjectId> near;
    for (const Ref<WorldObject>& object : world->Near(0, Anywhere(), 12)) near.insert(object.Id());
    for (const ObjectId id : near) seen_ += detail::Concat(id, " ");
    for (const Ref<Walker>& walker : by_x_.Lowest())
      seen_ += detail::Concat(walker.Id(), "@", walker->Location().y, " ");
  }

  void Transact(const TransactionInfo& info, int depth) {
    try {
      world->Transact(info, [&] {
        for (int left = Below(12); left > 0; --left) Act(depth);
        if (Below(3) == 0) throw InnerFailure();
      });
    } catch (const InnerFailure&) {
      Look();
    }
  }

  void Act(int depth) {
    const Ref<Walker> walker = Any();
    const auto [x, y, z] = walker->Location();
    const int choice = Below(40);
    if (choice < 24) return world->MoveTo(walker, walker->Map(), {x + Below(3) - 1, y + 1, z});
    if (choice < 30) return world->MoveTo(walker, choice == 24 ? 1 : 0, Anywhere());
    if (choice < 33) return walker.Edit()->SetHue(Below(9));
    if (choice < 36) return Look();
    if (choice < 38) return depth < 2 ? Transact({}, depth + 1) : void();
    if (choice == 38) {
      world->Mint("gold", 1);
      ++walker.Edit()->purse;
    } else if (walker != walkers[0]) {
      world->Burn("gold", std::exchange(walker.Edit()->purse, 0));
      world->Delete(walker);
    }
  }

  std::mt19937 random_;
  Index<Walker, int> by_x_;
  std::string seen_;
};

TEST_CASE("mobiles that only move are undone, indexed, recorded and saved as any others are") {
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(6, 200)); ++seed) {
    CAPTURE(seed);
    Crowd plain(seed, false);
    Crowd copying(seed, true);
    detail::LayoutTable layouts;
    for (int tick = 0; tick < 150; ++tick) {
      REQUIRE(plain.Play() == copying.Play());
      REQUIRE((RecordsOf(*plain.world, layouts) == RecordsOf(*copying.world, layouts)));
    }
    CHECK(plain.Ledger() == copying.Ledger());
    CHECK(plain.world->SaveNow({.audit = true}).missed_changes.empty());
    plain.Restart();
    CHECK((RecordsOf(*plain.world, layouts) == RecordsOf(*copying.world, layouts)));
  }
}

TEST_CASE("a transaction that only moves mobiles serializes none of them") {
  Crowd crowd(1, false);
  REQUIRE(crowd.world->SaveNow().Saved());
  const auto serialized_by = [&](const std::function<void(Ref<Walker>)>& change) {
    const int before = Walker::times_serialized;
    crowd.world->Transact({}, [&] { std::ranges::for_each(crowd.walkers, change); });
    return Walker::times_serialized - before;
  };
  CHECK(serialized_by([&](Ref<Walker> walker) { crowd.world->MoveTo(walker, 0, {1, 2, 3}); }) == 0);
  CHECK(serialized_by([](Ref<Walker> walker) { walker.Edit()->SetHue(1); }) > 0);
}

}  // namespace
}  // namespace shardkeep::test
