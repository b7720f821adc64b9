// history and log, where the past is long or has forks. They read it backwards, a page at a time.
#include <shardkeep/world/world.h>

#include <filesystem>

#include "base/concat.h"
#include "support/programs.h"

namespace shardkeep::test {
namespace {

// Two purses of conserved gold, in a world on a real disk.
struct Purses {
  Purses() {
    Start("");
    world->Transact({.action = "mint"}, [&] {
      for (ObjectId* id : {&payer, &payee}) {
        const Editor<Item> purse = world->Create<Item>();
        purse->SetAmount(1'000'000);
        world->MoveTo(purse, 0, {1, 1, 0});
        world->Mint("gold", purse->Amount());
        *id = purse->Id();
      }
    });
    Save();
  }

  Purses(const Purses&) = delete;
  Purses& operator=(const Purses&) = delete;
  ~Purses() { CHECK(world->Close().Saved()); }  // NOLINT(bugprone-exception-escape)

  void Start(const std::string& from) {
    if (world != nullptr) REQUIRE(world->Close().Saved());
    world = std::make_unique<World>();
    world->Conserve<Item>("gold", [](const Item& item) { return item.Amount(); });
    world->Open({.directory = data, .from = from});
  }

  void Pay(int times, std::string_view action = "pay") const {
    const Ref<Item> from = world->Find<Item>(payer);
    const Ref<Item> to = world->Find<Item>(payee);
    for (int i = 0; i < times; ++i) {
      world->Transact({.action = action}, [&] {
        from.Edit()->SetAmount(from->Amount() - 1);
        to.Edit()->SetAmount(to->Amount() + 1);
      });
    }
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::uint64_t Save(const SnapshotRequest& request = {}) const {
    const SnapshotResult result = world->SaveNow(request);
    REQUIRE(result.Saved());
    return ToNumber(result.number);
  }

  [[nodiscard]] Words History(ObjectId id, const Words& more = {}) const {
    return Joined({"savedump", "history", data, detail::Concat(id)}, more);
  }

  TempDir dir;
  std::string data = dir / "data";
  std::unique_ptr<World> world;
  ObjectId payer;
  ObjectId payee;
};

// How often a command reads from a file. A shell's count takes in those of its children.
std::uint64_t ReadsOf(const Words& command) {
  const Words shell = {"sh", "-c", R"("$@" > /dev/null && grep syscr /proc/$$/io)", "sh",
                       ProgramPath(command.front())};
  return std::stoull(Output(Joined(shell, {command.begin() + 1, command.end()})).substr(6));
}

TEST_CASE_FIXTURE(Purses, "a page of history or of the log costs no more as the past grows") {
  const auto play_a_day = [&](int snapshots) {
    Save({.full = true});
    for (int i = 0; i < snapshots; ++i) {
      Pay(300);
      Save();
    }
  };
  const Words history = History(payee, {"--limit", "5"});
  const Words log = {"savedump", "log", data, "--limit", "5"};
  play_a_day(3);
  play_a_day(3);
  const std::uint64_t of_history = ReadsOf(history);
  const std::uint64_t of_log = ReadsOf(log);
  play_a_day(60);
  play_a_day(3);
  CHECK(ReadsOf(history) < of_history + 30);
  CHECK(ReadsOf(log) < of_log + 30);
  const Json rows = JsonOutput(history);
  REQUIRE(rows.size() == 5);
  CHECK(rows.back().at("amount") == 1'000'000 + 69 * 300);
  CHECK(rows.front().at("id") == JsonOutput(log).front().at("id"));

  // Nothing is read of the time before an object was made, though its page is not full.
  const ObjectId young = world->Transact({.action = "make"}, [&] {
    world->Mint("gold", 1);
    return world->Create<Item>()->Id();
  });
  Save();
  CHECK(JsonOutput(History(young)).size() == 1);
  CHECK(ReadsOf(History(young, {"--limit", "5"})) < of_history + 60);
}

TEST_CASE_FIXTURE(Purses,
                  "each entry of a history has the first snapshot to show it, across forks") {
  Pay(2, "common");
  const std::uint64_t fork = Save();
  Pay(2, "first");
  const std::uint64_t first = Save({.name = "first"});
  Start(detail::Concat(fork));
  Save({.full = true});
  Pay(2, "second");
  Save();
  Start("first");
  Save({.full = true});
  Pay(2, "third");
  const std::uint64_t third = Save();

  const Json whole = JsonOutput(History(payee));
  Json told = Json::array();
  for (const Json& row : whole) {
    if (row.at("event") == "amount changed" && !row.at("id").is_null())
      told.push_back(Json::array({row.at("action"), row.at("snapshot")}));
  }
  Json expected = Json::array();
  for (const auto& [action, snapshot] :
       {std::pair("common", fork), std::pair("first", first), std::pair("third", third)})
    expected.insert(expected.end(), 2, Json::array({action, snapshot}));
  CHECK(told == expected);

  Json paged = Json::array();
  for (std::size_t offset = 0; offset <= whole.size(); ++offset) {
    for (const Json& row :
         JsonOutput(History(payee, {"--limit", "1", "--offset", std::to_string(offset)})))
      paged.insert(paged.begin(), row);
  }
  CHECK(paged == whole);
}

TEST_CASE_FIXTURE(Purses, "history and the log say as much of an object in a large entry") {
  const ObjectId last = world->Transact({.action = "scatter"}, [&] {
    Ref<Item> coins;
    for (int i = 0; i < 1500; ++i) coins = world->Create<Item>();
    coins.Edit()->SetName("the last");
    coins.Edit()->SetStackable(true);
    coins.Edit()->SetAmount(8);
    world->Find<Item>(payer).Edit()->SetAmount(1'000'000 - 1507);
    return coins.Id();
  });
  world->Transact({.action = "burn"}, [&] {
    world->Delete(world->Find(last));
    world->Burn("gold", 8);
  });
  Save();
  const Json made = JsonOutput(History(last, {"--limit", "1", "--offset", "1"})).at(0);
  CHECK(Json::array({made.at("event"), made.at("name"), made.at("amount")}) ==
        Json::array({"appeared", "the last", 8}));
  CHECK(made.at("from").at(0).at("serial") == ToNumber(payer.serial));

  const Words log = {"savedump", "log", data, "--limit", "2"};
  CHECK_CONTAINS(Output(Joined(log, {"--object", detail::Concat(last)})),
                 "\"the last\" x8\n  and 1480 more objects");
  for (const Json whole = JsonOutput(log); const Json& change : whole.at(0).at("changes"))
    REQUIRE(!change.at("fields").empty());
}

TEST_CASE_FIXTURE(Purses, "history passes over a restore point whose only file is lost") {
  const std::uint64_t lost = Save({.full = true, .name = "lost"});
  Save({.full = true});
  Pay(1);
  Save();
  const std::size_t rows = JsonOutput(History(payee)).size();
  const std::string number = std::to_string(lost);
  REQUIRE(std::filesystem::remove(
      detail::Concat(data, "/base-", std::string(6 - number.size(), '0'), number, ".skb")));
  CHECK(Json::parse(Run(History(payee, {"--json"})).out).size() == rows);
}

}  // namespace
}  // namespace shardkeep::test
