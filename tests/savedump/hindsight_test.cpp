// Who held what, as savedump works it out from the ledger, against what the world really was.
#include <shardkeep/world/world.h>

#include <random>

#include "base/concat.h"
#include "store/manifest.h"
#include "support/programs.h"

namespace shardkeep::test {
namespace {

// Three characters with a backpack each, and bags, trinkets and coins that go among them.
struct Bazaar {
  Bazaar() {
    Open("");
    world->Transact({.action = "set up"}, [&] {
      for (const char* name : {"ann", "bob", "cat"}) {
        const auto owner = world->Create<Mobile>();
        owner->SetName(name);
        world->MoveTo(owner, 0, {5, 5, 0});
        const auto pack = world->Create<Container>();
        pack->SetLayer(kBackpackLayer);
        REQUIRE(world->Equip(pack, owner) == Outcome::kDone);
        owners.push_back(owner->Id());
        packs.push_back(pack->Id());
        const auto coins = world->Create<Item>();
        coins->SetStackable(true);
        coins->SetAmount(1000);
        for (const Ref<Item> thing :
             {Ref<Item>(coins), Ref<Item>(world->Create<Item>()),
              Ref<Item>(world->Create<Container>()), Ref<Item>(world->Create<Container>())}) {
          REQUIRE(world->PutIn(thing, pack) == Outcome::kDone);
          things.push_back(thing.Id());
        }
      }
    });
  }

  void Open(const std::string& from) {
    if (world != nullptr) Close();
    world = std::make_unique<World>();
    world->Open({.directory = data, .from = from});
  }
  void Close() const { REQUIRE(world->Close().Saved()); }

  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::string Save(const SnapshotRequest& request = {}) const {
    return detail::Concat(world->SaveNow(request).number);
  }

  void Put(ObjectId thing, ObjectId holder, std::string_view action) const {
    world->Transact({.action = action, .actor = world->Find(owners[0])}, [&] {
      static_cast<void>(world->PutIn(world->Find<Item>(thing), world->Find<Item>(holder)));
    });
  }

  // Empty if it lies in nothing, or is gone.
  [[nodiscard]] std::string OwnerOf(ObjectId id) const {
    const Ref<Item> thing = world->Find<Item>(id);
    return thing && thing->Parent() ? detail::Concat(ToNumber(world->RootOf(thing).Id().serial))
                                    : "";
  }

  [[nodiscard]] std::int64_t CoinsOf(ObjectId owner) const {
    std::int64_t sum = 0;
    for (const ObjectId id : things) {
      const Ref<Item> thing = world->Find<Item>(id);
      if (thing && thing->IsStackable() && world->RootOf(thing).Id() == owner)
        sum += thing->Amount();
    }
    return sum;
  }

  void DoAnything(std::mt19937& random, const std::string& action) const {
    const auto any = [&](const std::vector<ObjectId>& ids) {
      return world->Find<Item>(ids[random() % ids.size()]);
    };
    const Ref<Item> thing = any(things);
    const Ref<Item> other = any(random() % 3 == 0 ? packs : things);
    const auto choice = random() % 40;
    if (!thing || !other) return;
    world->Transact({.action = action, .actor = world->Find(owners[0])}, [&] {
      if (choice == 0) {
        world->Delete(thing);
      } else if (choice < 5) {
        world->MoveTo(thing, 0, {9, 9, 0});
      } else if (thing->IsStackable() && other->IsStackable() && thing->Amount() > 7) {
        thing.Edit()->SetAmount(thing->Amount() - 7);
        other.Edit()->SetAmount(other->Amount() + 7);
      } else {
        static_cast<void>(world->PutIn(thing, other));
      }
    });
  }

  [[nodiscard]] Json Ask(const std::string& command, ObjectId id, const Words& more = {}) const {
    return JsonOutput(Joined({"savedump", command, data, detail::Concat(id)}, more));
  }

  TempDir dir;
  std::string data = dir / "data";
  std::unique_ptr<World> world;
  std::vector<ObjectId> owners;
  std::vector<ObjectId> packs;
  std::vector<ObjectId> things;  // For each owner: coins, a trinket, and two bags.
};

TEST_CASE("history and dealings know each owner, however few snapshots are kept") {
  for (unsigned seed = 1; std::cmp_less_equal(seed, Scaled(6, 100)); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Bazaar bazaar;
    using ByAction = std::map<std::string, std::string>;
    std::map<ObjectId, ByAction> owners_after;  // Of each thing, after each step.
    std::map<ObjectId, std::set<std::string>> changes_of_hands;
    std::map<ObjectId, std::map<std::string, std::int64_t>> gains;  // Of each owner.
    for (int step = 0; step < 150; ++step) {
      const std::string action = std::to_string(step);
      std::map<ObjectId, std::string> owners_before;
      std::map<ObjectId, std::int64_t> coins_before;
      for (const ObjectId id : bazaar.things) owners_before[id] = bazaar.OwnerOf(id);
      for (const ObjectId id : bazaar.owners) coins_before[id] = bazaar.CoinsOf(id);
      bazaar.DoAnything(random, action);
      for (const ObjectId id : bazaar.things) {
        if (!bazaar.world->Find(id)) continue;
        owners_after[id][action] = bazaar.OwnerOf(id);
        if (bazaar.OwnerOf(id) != owners_before[id]) changes_of_hands[id].insert(action);
      }
      for (const ObjectId id : bazaar.owners) {
        if (const std::int64_t gain = bazaar.CoinsOf(id) - coins_before[id])
          gains[id][action] = gain;
      }
      if (random() % 100 < std::uint64_t{seed} % 3 * 10) bazaar.Save();
    }
    bazaar.Close();

    for (const ObjectId id : bazaar.things) {
      std::set<std::string> told;
      for (const Json& row : bazaar.Ask("history", id)) {
        if (row.at("serial") != ToNumber(id.serial)) continue;
        REQUIRE_MESSAGE(row.at("action").is_string(), row.dump());
        const std::string action = row.at("action");
        if (row.at("event") == "changed hands") told.insert(action);
        if (!owners_after[id].contains(action)) continue;
        CHECK((row.at("owner").is_null() ? "" : row.at("owner").dump()) ==
              owners_after[id][action]);
      }
      CHECK(told == changes_of_hands[id]);
    }
    for (const ObjectId id : bazaar.owners) {
      std::map<std::string, std::int64_t> told;
      for (const Json& row : bazaar.Ask("dealings", id)) {
        const auto place = row.at("serial").get<std::uint32_t>();
        const auto is_coins = [&](std::size_t i) {
          return ToNumber(bazaar.things[i].serial) == place;
        };
        if (row.at("action") == "set up" || !(is_coins(0) || is_coins(4) || is_coins(8))) continue;
        told[row.at("action")] =
            row.at("amount").get<std::int64_t>() * (row.at("event") == "lost" ? -1 : 1);
      }
      CHECK(told == gains[id]);
    }
  }
}

TEST_CASE_FIXTURE(Bazaar, "a move that the ledger has missed puts nobody on an earlier row") {
  const ObjectId trinket = things[1];
  const ObjectId bag = things[2];
  Put(trinket, bag, "stow");
  Save();
  REQUIRE(world->PutIn(world->Find<Item>(bag), world->Find<Item>(packs[1])) == Outcome::kDone);
  Close();
  Json rows = Json::array();
  for (const Json& row : Ask("history", trinket))
    rows.push_back({row.at("action"), row.at("owner_name")});
  CHECK(rows == Json::parse(R"([["set up", "ann"], ["stow", "ann"], [null, "bob"]])"));
}

TEST_CASE_FIXTURE(Bazaar,
                  "what a start has gone back over is marked as abandoned, and has no remedy") {
  const ObjectId trinket = things[1];
  const std::string fork = Save({.name = "fork"});
  Put(trinket, packs[1], "first");
  const std::string first = Save({.name = "first"});
  Open(fork);
  Put(trinket, packs[2], "second");
  const std::string second = Save({.name = "second"});
  Open("first");
  Put(trinket, packs[0], "third");
  const std::string third = Save({.name = "third"});
  Close();

  const auto check = [&] {
    std::map<std::string, bool> marks;
    for (const Json& row : JsonOutput({"savedump", "snapshots", data}))
      marks[row.at("snapshot").dump()] = row.at("abandoned");
    CHECK(std::vector{marks.at(fork), marks.at(first), marks.at(second), marks.at(third)} ==
          std::vector{false, false, true, false});
    Json rows = Json::array();
    for (const Json& row : Ask("history", trinket))
      rows.push_back({row.at("action"), row.at("owner_name"), row.at("abandoned")});
    CHECK(rows == Json::parse(R"([["set up", "ann", false], ["first", "bob", false],
                                  [null, "cat", true], ["third", "ann", false]])"));
  };
  check();
  CHECK(Ask("history", trinket, {"--at", second}).back().at("action") == "second");
  CHECK_CONTAINS(Output({"savedump", "history", data, detail::Concat(trinket)}), "(abandoned)");
  CHECK_CONTAINS(Run({"savedump", "economy", data, "--at", second}).err, "abandoned timeline");
  CHECK(Run({"savedump", "info", data, "--at", first}).err == "");
  CHECK(Ask("remedy", trinket).size() == 1);
  CHECK(Ask("remedy", trinket, {"--at", second}).at(0).at("command").is_null());

  // A manifest of an older format has no list of forks.
  detail::Manifest manifest =
      detail::ParseManifest(detail::AsBytes(ReadFile(data + "/manifest")), "");
  REQUIRE(std::exchange(manifest.forks, {}).size() == 2);
  WriteFile(data + "/manifest", detail::FormatManifest(manifest));
  check();
}

TEST_CASE_FIXTURE(Bazaar, "economy gives the total before its first period, and at its end") {
  Close();
  world = std::make_unique<World>();
  world->Conserve<Item>("coins",
                        [](const Item& item) { return item.IsStackable() ? item.Amount() : 0; });
  world->Open({.directory = data});
  const auto mint = [&](int amount) {
    world->Transact({.action = "mint"}, [&] {
      const Editor<Item> coins = world->Find<Item>(things[0]).Edit();
      coins->SetAmount(coins->Amount() + amount);
      world->Mint("coins", amount);
    });
    return Save();
  };
  const std::string start = Save();
  const std::string middle = mint(5);
  mint(60);
  Close();
  const auto ends = [&](const Words& filters) {
    const Json coins = JsonOutput(Joined({"savedump", "economy", data}, filters)).at(0);
    return Json{coins.at("total_before"), coins.at("total")};
  };
  CHECK(ends({"--since", start}) == Json{3000, 3065});
  CHECK(ends({"--since", start, "--until", middle}) == Json{3000, 3005});
  CHECK(ends({"--since", middle, "--until", middle}) == Json{nullptr, 3005});
}

}  // namespace
}  // namespace shardkeep::test
