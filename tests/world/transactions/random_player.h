// Random transactions over every operation of a World.
#pragma once

#include <random>

#include "base/concat.h"
#include "record/write_object.h"
#include "support/testing.h"
#include "world/timer_control.h"
#include "world/transactions/undo_fixtures.h"

namespace shardkeep::test {

using Records = std::map<ObjectId, std::string>;

inline Records RecordsOf(const World& world, detail::LayoutTable& layouts) {
  Records records;
  detail::OwningWriter w(&layouts);
  world.ForEach([&](const Entity& entity) {
    Out(w).Clear();
    WriteEntity(w, entity);
    records[entity.Id()] = detail::AsText(Out(w).Bytes());
  });
  return records;
}

// All that can be seen of a world.
struct Picture {
  Picture(KeyedWorld& world, detail::LayoutTable& layouts)
      : records(RecordsOf(world, layouts)),
        by_key(world.by_key),
        totals(world.Totals().at(0).total) {
    for (const auto& [id, record] : records) {
      const Entity& entity = *world.Find(id);
      addresses.push_back(&entity);
      // The skipped fields, which the record cannot show, and the cache.
      if (const auto* gadget = As<Gadget>(&entity))
        unsaved += detail::Concat(gadget->charges, ",", gadget->cached_length, " ");
    }
    for (const Ref<WorldObject>& object : world.Near(0, {}, 64)) on_the_map.insert(object.Id());
    for (const Ref<Section>& section : world.SectionsUnder("")) sections.push_back(section.Id());
    for (const detail::TimerKey& timer : detail::TimerControl(world).Queued())
      due_timers += detail::Concat(timer.owner, "/", timer.order, " ");
    for (const EntityKind kind : {EntityKind::kItem, EntityKind::kMobile, EntityKind::kSection})
      counts.push_back(world.Count(kind));
  }
  bool operator==(const Picture&) const = default;

  Records records;
  std::set<std::pair<int, ObjectId>> by_key;
  std::int64_t totals;
  std::vector<const Entity*> addresses;
  std::string unsaved;
  std::multiset<ObjectId> on_the_map;
  std::vector<ObjectId> sections;
  std::string due_timers;
  std::vector<std::uint64_t> counts;
};

struct InnerFailure {};

class Player {
 public:
  Player(KeyedWorld& world, detail::LayoutTable& layouts) : world_(world), layouts_(layouts) {}

  // The same seed takes the same steps on the same world.
  void Play(unsigned seed) {
    random_.seed(seed);
    known_.clear();
    world_.ForEach([&](const Entity& entity) {
      if (entity.TypeName() != "RestoredObject") known_.push_back(RefTo(entity));
    });
    world_.Transact({.action = "play"}, [&] { Steps(6, 0); });
  }

  std::function<void(std::mt19937&)> extra_step;  // If it is set, it takes a quarter of the steps.
  std::vector<Ref<Entity>> created;
  int commits_seen = 0;
  int commits_expected = 0;  // If the latest Play commits.
  int inner_undos = 0;
  int hooks_at_the_throw = 0;

 private:
  int Below(unsigned limit) { return static_cast<int>(random_() % limit); }
  std::string Word() { return std::string(random_() % 40, static_cast<char>('a' + Below(26))); }
  Point3D Place() { return {Below(64), Below(64), 0}; }

  // Null if none turns up.
  template <class T>
  Ref<T> Any() {
    for (int tries = 0; tries < 20 && !known_.empty(); ++tries) {
      if (const Ref<T> found = known_[random_() % known_.size()].As<T>()) return found;
    }
    return nullptr;
  }

  void Remember(Ref<Entity> object) {
    if (!object) return;
    known_.push_back(object);
    created.push_back(object);
  }

  void Steps(int count, int depth) {
    try {
      for (int i = 0; i < count; ++i) {
        Step(depth);
        Fuse::Burn();
      }
    } catch (...) {
      hooks_at_the_throw = Gadget::hooks_run;
      throw;
    }
  }

  void Step(int depth) {
    if (extra_step && Below(4) == 0) return extra_step(random_);
    switch (Below(12)) {
      case 0:
      case 1:
        return Create();
      case 2:
        return Destroy();
      case 3:
      case 4:
        return Move();
      case 5:
        return Stack();
      case 6:
        return UseTimers();
      case 7:
        return UseChartsAndSections();
      case 8:
        if (depth < 3) Nest(depth + 1);
        return;
      case 9:
        ++commits_expected;
        return world_.AfterCommit([this] { ++commits_seen; });
      default:
        if (const Ref<Gadget> gadget = Any<Gadget>()) ChangeFields(*gadget.Edit());
    }
  }

  void Create() {
    switch (Below(4)) {
      case 0:
        return Remember(world_.Create<Gadget>());
      case 1:
        return Remember(world_.CreateByName("Sentry"));
      case 2: {
        const Editor<Coin> coin = world_.Create<Coin>();
        coin->SetAmount(1 + Below(50));
        world_.Mint("coins", coin->Amount());
        world_.MoveTo(coin, 0, Place());
        return Remember(coin);
      }
      default: {  // Under the serial of something that has just been deleted.
        const Ref<Item> old = Any<Item>();
        world_.Delete(old);
        if (old.IsSet() && !world_.Find(old.Id().serial))
          Remember(world_.CreateAt<Gadget>(old.Id().serial));
      }
    }
  }

  void Destroy() {
    const Ref<Gadget> gadget = Any<Gadget>();
    if (gadget && Below(2) == 0) {
      world_.Replace<Gizmo>(gadget)->AfterUndo();  // The cache is not copied.
    } else if (const Ref<Entity> any = Any<Entity>(); any && any->TypeName() != "ChartOutlines") {
      world_.Delete(any);
    }
  }

  void Move() {
    const Ref<Item> item = Any<Item>();
    switch (Below(4)) {
      case 0:
        if (const Ref<WorldObject> any = Any<WorldObject>()) world_.MoveTo(any, 0, Place());
        return;
      case 1:
        if (item && !item->Parent()) item.Edit()->SetLayer(Below(2) == 0 ? kBackpackLayer : 2);
        return static_cast<void>(world_.Equip(item, Any<Mobile>()));
      default:
        return static_cast<void>(world_.PutIn(item, Any<Gadget>(), {1, 2, 3}));
    }
  }

  void Stack() {
    const Ref<Coin> coin = Any<Coin>();
    if (Below(2) == 0) return Remember(world_.Split(coin, 1 + Below(5)));
    static_cast<void>(world_.Merge(coin, Any<Coin>()));
  }

  void UseTimers() {
    const Ref<Gadget> gadget = Any<Gadget>();
    const std::string name(1, static_cast<char>('a' + Below(2)));
    const int choice = Below(4);
    if (choice == 0 || !gadget) {
      world_.SetWallClock([] { return WallTime(std::chrono::seconds(1)); });
      detail::TimerControl timers(world_);
      timers.SetRules({.on_failure = [&](const TransactionInfo&) {
        timers.Release(timers.Held().at(0));  // So that the failure is the whole transaction's.
        throw;
      }});
      return timers.RunDue(std::chrono::milliseconds::max());
    }
    if (choice == 1) return gadget.Edit()->StopTimer(name);
    if (choice == 2)
      return gadget.Edit()->StartTimer(name, WallTime(std::chrono::seconds(Below(3))));
    gadget.Edit()->StartTimer(name, std::chrono::milliseconds(Below(3) * 100));
  }

  void UseChartsAndSections() {
    if (const Ref<Sentry> sentry = Any<Sentry>(); sentry && Below(2) == 0) {
      Sentry::Chart().Send(*sentry.Edit(), "noise");
      return;
    }
    const Ref<Club> club = world_.SectionAt<Club>(detail::Concat("clubs/", Below(5)));
    known_.push_back(club);
    club.Edit()->members.push_back(Any<Entity>());
  }

  // An Editor from outside stays alive through it, as that of a hook's own object does.
  void Nest(int depth) {
    const Ref<Gadget> outer = Any<Gadget>();
    if (!outer) return;
    const Editor<Gadget> edit = outer.Edit();
    const Picture before(world_, layouts_);
    const int expected_before = commits_expected;
    try {
      world_.Transact({}, [&] {
        ChangeFields(*edit);
        Steps(3, depth);
        if (Below(2) == 0) throw InnerFailure();
      });
    } catch (const InnerFailure&) {
      ++inner_undos;
      commits_expected = expected_before;
      REQUIRE((Picture(world_, layouts_) == before));
    }
  }

  void ChangeFields(Gadget& gadget) {
    const bool on = Below(2) == 0;
    const std::vector<std::function<void()>> changes = {
        [&] { world_.SetKey(gadget, Below(100)); },
        [&] { gadget.SetText(Word()); },
        [&] { gadget.SetName(on ? std::optional(Word()) : std::nullopt); },
        [&] { gadget.SetHue(on ? Below(9) : 0); },
        [&] { gadget.weight = on ? 1.5 : -0.0; },
        [&] {
          std::tie(gadget.mode, gadget.charges) =
              on ? std::pair(Mode::kOn, 7) : std::pair(Mode::kOff, 0);
        },
        [&] { gadget.queue.assign(on ? 3 : 0, Below(9)); },
        [&] { gadget.maybe = on ? std::optional(Word()) : std::nullopt; },
        [&] { gadget.boxed = on ? Boxed<Point3D>(Place()) : std::nullopt; },
        [&] { gadget.either = on ? decltype(gadget.either)(Word()) : Below(9); },
        [&] { gadget.pair = {on, static_cast<float>(Below(9))}; },
        [&] { gadget.bits.flip(random_() % 9); },
        [&] { gadget.bytes.resize(random_() % 9, std::byte{1}); },
        [&] { gadget.times.emplace_front(std::chrono::seconds(Below(9))); },
        [&] { gadget.by_name[detail::Concat(Below(3))].push_back(1); },
        [&] { gadget.by_number[Below(3)] = MakeOwned<Curse>(Below(9)); },
        [&] { gadget.friends.insert(Any<Item>()); },
        [&] { gadget.charm = on ? MakeOwned<Charm>(Below(9)) : nullptr; },
        [&] { gadget.socket.gem = on ? Word() : ""; },
        [&] { gadget.trail.marks.push_back(Below(9)); },
        [&] { gadget.cells.at(random_() % 3) = on ? 5 : 0; }};
    for (int i = 0; i < 4; ++i) changes[random_() % changes.size()]();
    if (Below(2) == 0) ChangeProps(gadget.Props());
  }

  // Some become many, or large, and so are lent.
  void ChangeProps(const PropEditor& props) {
    const std::string key = detail::Concat("p", Below(4));
    switch (Below(8)) {
      case 0:
        for (int count = Below(80); count > 0; --count) props[detail::Concat("p", count)] = count;
        return;
      case 1:
        for (int count = 80; count > 0; count -= 1 + Below(2))
          props[detail::Concat("p", count)] = nullptr;
        return;
      case 2:
        props[key] = std::string(random_() % 900, 'p');
        return;
      case 3:
        props[key] = Any<Item>();
        return;
      case 4:
        props["list"].Append(Below(9));
        return;
      case 5:
        props["map"][key] = nullptr;
        return;
      default:
        props["map"][key]["count"] += 1;
    }
  }

  KeyedWorld& world_;
  detail::LayoutTable& layouts_;
  std::mt19937 random_;
  std::vector<Ref<Entity>> known_;
};

}  // namespace shardkeep::test
