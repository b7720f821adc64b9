// A change costs what it changes: in the journal, and in the ledger.
#include "engine/directory_of.h"
#include "history/ledger_world.h"
#include "store/decode_check.h"
#include "support/simulated_disk.h"
#include "world/transactions/random_player.h"

namespace shardkeep::test {

struct Bid {
  std::string bidder;
  bool is_sealed = false;
};

}  // namespace shardkeep::test

template <>
struct shardkeep::Converter<shardkeep::test::Bid> {
  static constexpr auto kFields =
      std::tuple(Field("bidder", &test::Bid::bidder), Field("is_sealed", &test::Bid::is_sealed));
};

namespace shardkeep::test {

struct Auction : Section {
  SHARDKEEP_PERSISTENT(Auction, "Auction");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(lots);
    w.Write(watched);
    w.Write(queue);
    w.Write(counts);
    w.Write(repeats);
    for (const Bid& bid : w.Each(bids)) {
      w.Write(bid.bidder);
      w.Write(bid.is_sealed);
    }
  }

  std::map<int, Bid> lots;
  std::set<Ref<Item>> watched;
  std::vector<Ref<Item>> queue;
  std::vector<int> counts;
  std::multiset<int> repeats;
  std::vector<Bid> bids;
};

namespace {

struct Refusal {};

// A world with two large containers, an object with many timers, and large collections of a game's.
class Bazaar {
 public:
  explicit Bazaar(int size, unsigned seed = 1) : random(seed), disk(seed) {
    Open();
    for (Ref<Item>& bank : banks) bank = world->Create<Container>();
    actor = world->Create<Mobile>();
    auction = world->SectionAt<Auction>("auction");
    const Editor<Auction> edit = auction.Edit();
    for (int i = 0; i < size; ++i) {
      edit->watched.insert(AddTo(banks[0]));
      edit->StartTimer(detail::Concat("t", i), std::chrono::hours(9));
      edit->lots[i] = {detail::Concat("seller ", random()), i % 3 == 0};
      edit->counts.push_back(i % 2 * 1000);
      edit->repeats.insert(i / 2 * 1000);
      edit->bids.push_back(edit->lots[i]);
    }
  }

  void Open(const Retention& retention = {}) {
    world = std::make_unique<KeyedWorld>();
    world->Conserve<Coin>("coins", [](const Coin& coin) { return coin.Amount(); });
    world->Open({.directory = "data", .retention = retention, .file_system = &disk});
    for (Ref<Item>& bank : banks) bank = world->Find<Item>(bank.Id());
    actor = world->Find<Mobile>(actor.Id());
    auction = world->Find<Auction>(auction.Id());
  }

  Ref<Item> AddTo(const Ref<Item>& bank) const {
    const Ref<Item> item = world->Create<Item>();
    REQUIRE(world->PutIn(item, bank) == Outcome::kDone);
    return item;
  }

  void Act(std::string_view action, const std::function<void()>& body) const {
    world->Transact({action, actor}, body);
  }

  // What one action writes to the disk.
  std::uint64_t BytesOf(const std::function<void()>& body) const {
    REQUIRE(world->SaveNow().Saved());
    Act("act", body);
    return world->SaveNow().bytes;
  }

  void ChangeAtRandom() {
    const Ref<Item> bank = banks.at(random() % 2);
    const auto any_child = [&]() -> Ref<Item> {
      const std::size_t count = bank->Children().size();
      return count == 0 ? nullptr : bank->Children()[random() % count];
    };
    const int key = static_cast<int>(random() % 400);
    const auto any_place = [&](auto& list) {
      return list.begin() + static_cast<std::ptrdiff_t>(random() % list.size());
    };
    const std::vector<std::function<void()>> changes = {
        [&] { AddTo(bank); },
        [&] { world->Delete(any_child()); },
        [&] { static_cast<void>(world->PutIn(any_child(), banks.at(random() % 2))); },
        [&] {  // Across the size at which a list becomes a tree, and back.
          for (auto moves = random() % 60; moves > 0; --moves)
            static_cast<void>(world->PutIn(any_child(), bank == banks[0] ? banks[1] : banks[0]));
        },
        [&] { auction.Edit()->StartTimer(detail::Concat("t", key), std::chrono::hours(8)); },
        [&] { auction.Edit()->StopTimer(detail::Concat("t", key)); },
        [&] { auction.Edit()->lots[key] = {detail::Concat(random()), random() % 2 == 0}; },
        [&] { auction.Edit()->lots.erase(key); },
        [&] { auction.Edit()->watched.insert(AddTo(bank)); },
        [&] { auction.Edit()->watched.erase(any_child()); },
        [&] { *any_place(auction.Edit()->counts) = key % 2 * 1000; },
        [&] { auction.Edit()->counts.erase(any_place(auction.Edit()->counts)); },
        [&] { auction.Edit()->repeats.insert(key * 1000); },
        [&] { auction.Edit()->bids.insert(any_place(auction.Edit()->bids), {"late", true}); }};
    changes[random() % changes.size()]();
  }

  // One action, of which a part or the whole may be refused.
  void PlayAtRandom() {
    const auto maybe_refused = [&](const std::function<void()>& body) {
      const Records before = RecordsOf(*world, layouts);
      try {
        Act("play", [&] {
          body();
          if (random() % 4 == 0) throw Refusal();
        });
      } catch (const Refusal&) {
        REQUIRE((RecordsOf(*world, layouts) == before));
      }
    };
    maybe_refused([&] {
      ChangeAtRandom();
      maybe_refused([&] { ChangeAtRandom(); });
      ChangeAtRandom();
    });
  }

  std::mt19937 random;
  SimulatedDisk disk;
  detail::LayoutTable layouts;
  std::unique_ptr<KeyedWorld> world;
  std::array<Ref<Item>, 2> banks;
  Ref<Mobile> actor;
  Ref<Auction> auction;
};

TEST_CASE("a change in a large collection writes about what one in a small collection does") {
  const auto costs_among = [](int size) {
    Bazaar bazaar(size);
    const Ref<Item> bank = bazaar.banks[0];
    const Ref<Auction> auction = bazaar.auction;
    const std::size_t middle = bank->Children().size() / 2;
    return std::vector{
        bazaar.BytesOf([&] { bazaar.AddTo(bank); }),
        bazaar.BytesOf([&] { bazaar.world->MoveTo(bank->Children()[middle], 0, {}); }),
        bazaar.BytesOf([&] { auction.Edit()->StartTimer("t7", std::chrono::hours(1)); }),
        bazaar.BytesOf([&] { auction.Edit()->lots[7].bidder = "ann"; }),
        bazaar.BytesOf([&] { auction.Edit()->watched.erase(bank->Children()[middle]); }),
        bazaar.BytesOf([&] { auction.Edit()->counts[middle] = 5; }),
        bazaar.BytesOf([&] { auction.Edit()->bids[middle].bidder = "ann"; })};
  };
  const std::vector<std::uint64_t> small = costs_among(300);
  const std::vector<std::uint64_t> large = costs_among(20'000);
  for (std::size_t change = 0; change < small.size(); ++change) {
    CAPTURE(change);
    CHECK(large[change] < small[change] + 32);
    CHECK(large[change] < 600);
  }
}

TEST_CASE("what is refused, or edited to the same value, writes nothing") {
  Bazaar bazaar(1000);
  World& world = *bazaar.world;
  const auto await_durability = [&] {
    bool is_durable = false;
    world.WhenDurable([&](SnapshotNumber) { is_durable = true; });
    while (!is_durable) world.EndTick();
  };
  await_durability();
  const std::uint64_t bytes = world.Status().bytes_written;
  const auto refused = [&] {
    bazaar.AddTo(bazaar.banks[0]);
    bazaar.auction.Edit()->lots.clear();
    throw Refusal();
  };
  CHECK_THROWS_AS(bazaar.Act("refused", refused), Refusal);
  await_durability();
  CHECK(world.Status().bytes_written == bytes);

  bazaar.Act("same", [&] { bazaar.actor.Edit()->SetHue(0); });
  CHECK(world.SaveNow().objects == 0);

  CHECK_THROWS_AS(bazaar.Act("refused", refused), Refusal);
  bazaar.auction.Edit()->counts.clear();  // It is dirty already, and this must count all the same.
  await_durability();
  CHECK(world.Status().dirty_objects == 0);
  REQUIRE(world.Close().Saved());
}

TEST_CASE("a step takes at most 8 bytes, and has no entry in the ledger") {
  Bazaar bazaar(0);
  World& world = *bazaar.world;
  std::vector<Ref<Mobile>> mobiles(5000);
  const auto any_below = [&](int end) { return static_cast<int>(bazaar.random() % 6000) % end; };
  for (Ref<Mobile>& mobile : mobiles) {
    mobile = world.Create<Mobile>();
    mobile.Edit()->Skills().assign(58, {static_cast<std::uint16_t>(any_below(1000))});
    world.MoveTo(mobile, 0, {any_below(6000), any_below(4000), 0});
  }
  REQUIRE(world.SaveNow().Saved());
  for (const Ref<Mobile>& mobile : mobiles) {
    const auto [x, y, z] = mobile->Location();
    world.Transact({"walk", mobile},
                   [&] { world.MoveTo(mobile, 0, {x + 1, y - any_below(2), z}); });
  }
  CHECK(world.SaveNow().bytes <= 8 * mobiles.size());
  CHECK(LedgerIn(bazaar.disk).empty());
  REQUIRE(world.Close().Saved());
}

TEST_CASE("the ledger takes all that an actor changes, but no more of timers and systems") {
  Bazaar bazaar(1);
  World& world = *bazaar.world;
  const Ref<Item> statue = bazaar.banks[0];
  const Ref<Item> scenery = world.CreateUnsaved<Item>();
  const auto walk = [&] { world.MoveTo(bazaar.actor, 0, {bazaar.actor->Location().x + 1, 0, 0}); };
  bazaar.Act("dye", [&] { statue.Edit()->SetHue(666); });
  bazaar.Act("rename", [&] { bazaar.actor.Edit()->SetName("rude"); });
  bazaar.Act("walk", walk);
  bazaar.Act("trample", [&] {
    walk();
    statue.Edit()->SetHue(7);
  });
  bazaar.Act("light", [&] { scenery.Edit()->SetHue(1); });
  world.Transact({.action = "system weather"}, [&] { bazaar.banks[1].Edit()->SetHue(2); });
  bazaar.auction.Edit()->StartTimer("soon", std::chrono::milliseconds(0));
  world.RunTimers();
  REQUIRE(!bazaar.auction->TimeLeft("soon"));
  REQUIRE(world.SaveNow().Saved());
  CHECK(ActionsOf(LedgerIn(bazaar.disk)) == "dye rename trample");

  Revert(world, bazaar.disk, {.actor = detail::Concat(bazaar.actor.Id())}, WhenBlocked::kCascade);
  CHECK(!bazaar.actor->Name());
  REQUIRE(world.Close().Saved());
}

TEST_CASE("one key of a large map goes back alone, but a list only if it is as it was left") {
  Bazaar bazaar(1000);
  World& world = *bazaar.world;
  const Ref<Auction> auction = bazaar.auction;
  const std::string seller = auction->lots.at(7).bidder;
  bazaar.Act("first", [&] { auction.Edit()->lots[7].bidder = "ann"; });
  bazaar.Act("other", [&] { auction.Edit()->lots.erase(3); });
  bazaar.Act("again", [&] { auction.Edit()->lots[3].bidder = "bob"; });
  CHECK_CONTAINS(Revert(world, bazaar.disk, {.action = "other"}), "lots has changed since");
  Revert(world, bazaar.disk, {.action = "first"});
  CHECK(auction->lots.at(7).bidder == seller);
  CHECK(auction->lots.at(3).bidder == "bob");

  // The same value stands at the same place afterwards, but is another element.
  bazaar.Act("count", [&] { auction.Edit()->counts[500] = 1000; });
  bazaar.Act("shift", [&] {
    const Editor<Auction> edit = auction.Edit();
    std::rotate(edit->counts.begin(), edit->counts.begin() + 1, edit->counts.end());
  });
  REQUIRE(auction->counts[500] == 1000);
  CHECK_CONTAINS(Revert(world, bazaar.disk, {.action = "count"}), "counts has changed since");
  REQUIRE(world.Close().Saved());
}

TEST_CASE("a large list of links goes back only if it has the same ones, and not just as many") {
  Bazaar bazaar(300);
  const Ref<Auction> auction = bazaar.auction;
  auction.Edit()->queue = bazaar.banks[0]->Children().ToVector();
  const Ref<Item> leaver = auction->queue[3];
  bazaar.Act("leave", [&] { std::erase(auction.Edit()->queue, leaver); });
  bazaar.Act("rejoin", [&] { auction.Edit()->queue.back() = leaver; });
  CHECK_CONTAINS(Revert(*bazaar.world, bazaar.disk, {.action = "leave"}),
                 "queue has changed since");
  CHECK(std::ranges::count(auction->queue, leaver) == 1);
  REQUIRE(bazaar.world->Close().Saved());
}

TEST_CASE("a revert leaves alone the timers and keys that an entry has only shifted") {
  Bazaar bazaar(300);
  const Ref<Auction> auction = bazaar.auction;
  auction.Edit()->lots.erase(12);
  bazaar.Act("shift", [&] {
    const Editor<Auction> edit = auction.Edit();
    edit->StartTimer("t31", std::chrono::hours(2));
    edit->lots.erase(7);
    edit->lots[12].bidder = "ann";
  });
  bazaar.Act("later", [&] {
    const Editor<Auction> edit = auction.Edit();
    edit->StartTimer("t32", std::chrono::hours(3));
    edit->lots[9].bidder = "bob";
  });
  Revert(*bazaar.world, bazaar.disk, {.action = "shift"});
  CHECK(auction->TimeLeft("t31") == std::chrono::hours(9));
  CHECK(auction->TimeLeft("t32") == std::chrono::hours(3));
  CHECK(auction->lots.contains(7));
  CHECK(auction->lots.at(9).bidder == "bob");
  REQUIRE(bazaar.world->Close().Saved());
}

TEST_CASE("a move across a large container, and its revert, each go back to the very order") {
  Bazaar bazaar(320);
  World& world = *bazaar.world;
  const Ref<Item> bank = bazaar.banks[0];
  const std::vector<Ref<Item>> at_first = bank->Children();
  bazaar.Act("move", [&] { static_cast<void>(world.PutIn(at_first[31], bank)); });
  const std::vector<Ref<Item>> moved = bank->Children();
  Revert(world, bazaar.disk, {.action = "move"});
  CHECK((bank->Children() == at_first));
  Revert(world, bazaar.disk, {.action = "revert"});
  CHECK((bank->Children() == moved));
  REQUIRE(world.Close().Saved());
}

TEST_CASE("random changes to large collections are reverted exactly, together or one at a time") {
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(4, 100)); ++seed) {
    CAPTURE(seed);
    Bazaar bazaar(seed % 4 < 2 ? 350 : 45, seed);
    World& world = *bazaar.world;
    const std::string moment = detail::Concat(world.SaveNow().number);
    const Portrait then(world);
    for (int i = 0; i < 30; ++i) {
      bazaar.PlayAtRandom();
      if (i % 4 == 0) world.RequestSnapshot({.full = i % 12 == 0});
      world.EndTick();
    }
    REQUIRE(world.SaveNow().Saved());

    std::vector<detail::LedgerFilters> reverts = {{.since = moment}};
    if (seed % 2 == 0) {
      reverts.clear();
      for (const detail::LedgerEntry& entry : LedgerIn(bazaar.disk, "data", {.since = moment}))
        reverts.insert(reverts.begin(), {.ids = detail::Concat(entry.id)});
    }
    for (const detail::LedgerFilters& filters : reverts) {
      const std::string report = Revert(world, bazaar.disk, filters);
      REQUIRE_MESSAGE(report.find("blocked") == std::string::npos, report);
    }
    REQUIRE(Portrait(world).DifferencesFrom(then) == "");
    REQUIRE(world.Close().missed_changes.empty());
  }
}

TEST_CASE("a large list of children follows its model through moves, loops and undos") {
  World world;
  std::mt19937 random(5);
  const Ref<Item> bank = world.Create<Container>();
  std::vector<Ref<Item>> model;
  for (int round = 0; round < Scaled(300, 6000); ++round) {
    const ChildList copy = bank->Children();
    const std::vector<Ref<Item>> before = model;
    const bool grows = round % 100 < 50;
    try {
      world.Transact({}, [&] {
        for (auto changes = random() % 80; changes > 0; --changes) {
          if (model.empty() || random() % 8 < (grows ? 7U : 1U)) {
            REQUIRE(world.PutIn(model.emplace_back(world.Create<Item>()), bank) == Outcome::kDone);
            continue;
          }
          const auto leaver = random() % 3 == 0 ? 0 : random() % model.size();
          REQUIRE(bank->Children()[leaver] == model[leaver]);
          world.Delete(model[leaver]);
          model.erase(model.begin() + static_cast<std::ptrdiff_t>(leaver));
        }
        if (random() % 3 == 0) throw Refusal();
      });
    } catch (const Refusal&) {
      model = before;
    }
    REQUIRE((bank->Children() == model));
    REQUIRE((copy == before));
  }
}

TEST_CASE(
    "each commit opens as exactly the world of its moment, whatever fails or goes on beside it") {
  using Loss = SimulatedDisk::Loss;
  std::size_t opened = 0;
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(2, 60)); ++seed) {
    CAPTURE(seed);
    Bazaar bazaar(seed % 2 == 0 ? 45 : 300, seed);
    std::map<SnapshotNumber, Records> commits = {
        {bazaar.world->Close().number, RecordsOf(*bazaar.world, bazaar.layouts)}};
    for (int life = 0; life < 4; ++life) {
      CAPTURE(life);
      bazaar.Open({.journal_multiple = 0.05});
      KeyedWorld& world = *bazaar.world;
      Player player(world, bazaar.layouts);
      const auto play = [&] {  // The player may delete any object, so the bazaar goes first.
        life < 2 ? bazaar.PlayAtRandom() : player.Play(static_cast<unsigned>(bazaar.random()));
      };
      for (int turn = 0; turn < 20; ++turn) {
        play();
        if (turn % 7 == 3) world.RequestSnapshot({.full = true});
        if (turn % 9 == 5) bazaar.disk.FailCalls(1, 3 + bazaar.random() % 3);
        std::optional<SnapshotNumber> number;
        world.WhenDurable([&](SnapshotNumber durable) { number = durable; });
        WaitFor("a commit", [&] {
          world.EndTick();
          return number.has_value();
        });
        bazaar.disk.StopFailing();
        commits[number.value()] = RecordsOf(world, bazaar.layouts);
      }

      play();  // It may or may not reach the disk.
      world.RequestSnapshot({.full = true});
      world.EndTick();
      bazaar.disk.FailCalls(1 + bazaar.random() % 20, UINT64_MAX);
      detail::AbandonDirectory(world);
      bazaar.disk.StopFailing();
      bazaar.disk.CutPower(static_cast<Loss>(bazaar.random() % 5));
    }

    for (const auto& [number, records] : commits) {
      CAPTURE(ToNumber(number));
      World loaded;
      loaded.Open({.directory = "data",
                   .from = detail::Concat(number),
                   .read_only = true,
                   .file_system = &bazaar.disk});
      REQUIRE((RecordsOf(loaded, bazaar.layouts) == records));
      ++opened;
    }
    detail::StoreReader store(bazaar.disk, "data");
    for (const auto& [name, state] : detail::SurveyAndDecode(store).files)
      CHECK(state.damage == "");
  }
  CHECK(opened > 100);
}

}  // namespace
}  // namespace shardkeep::test
