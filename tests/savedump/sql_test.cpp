// export --format sqlite, as an analyst sees it through the sqlite3 program.
#include <filesystem>

#include "savedump/story.h"

namespace shardkeep::test {
namespace {

std::string Sql(const std::string& file, const std::string& query) {
  return Output({"sqlite3", "-cmd", ".timeout 60000", file, query});
}

struct OddlyNamed : Sword {
  SHARDKEEP_PERSISTENT(OddlyNamed, "Ledger");
  void Serialize(GenericWriter& w) const override {
    Sword::Serialize(w);
    w.Write(owner);
    w.Write(order);
  }
  std::string owner = "the crown";
  int order = 3;
};

TEST_CASE("the SQL export has a view for each type, and tables for the ledger") {
  const TempDir dir;
  World world;
  world.Open({.directory = dir / "data"});
  world.Conserve<Coins>("gold", [](const Coins& coins) { return coins.Amount(); });
  const Ref<Mobile> ann = world.Create<Mobile>();
  const Ref<Sword> sword = world.Create<Sword>();
  world.Create<OddlyNamed>();
  world.Transact({.action = "it's; --", .actor = ann}, [&] {
    sword.Edit()->SetName(kNastyName);
    sword.Edit()->SetHue(33);
    sword.Edit()->true_name = "Orcrist";
    world.Create<Coins>()->SetAmount(7);
    world.Mint("gold", 7);
  });
  REQUIRE(world.Close().Saved());
  const std::string file = dir / "w.sqlite";
  Output({"savedump", "export", dir / "data", "--format", "sqlite", "-o", file});

  CHECK(Sql(file, "SELECT type, hue, metal, true_name FROM Sword ORDER BY serial") ==
        "Sword|33|kMithril|<secret>\nLedger|0|kMithril|<secret>\n");
  CHECK(Sql(file, "SELECT count(*), sum(amount) FROM Item") == "3|9\n");
  CHECK(Sql(file, R"(SELECT owner = serial, "fields.owner", "order" FROM "type.Ledger")") ==
        "1|the crown|3\n");
  CHECK(Sql(file,
            "SELECT action, actor, before, after, typeof(after) FROM ledger JOIN ledger_fields "
            "USING (entry) JOIN ledger_changes USING (entry, serial) "
            "WHERE field = 'hue' AND change = 'changed'") == "it's; --|1|0|33|integer\n");
  CHECK(Sql(file, "SELECT quantity, minted FROM ledger_totals") == "gold|7\n");
  CHECK(ReadFile(file).find("Orcrist") == std::string::npos);
}

class FollowedWorld {
 public:
  FollowedWorld() {
    Output({"shardkeep", "generate", "--data", data, "--items", "300", "--mobiles", "30"});
  }

  [[nodiscard]] Words Command(const std::string& world, const Words& more = {}) const {
    return Joined({"savedump", "export", world, "--format", "sqlite", "--follow", "-o", file},
                  more);
  }

  void WaitUntilAt(Process& follower, const Json& snapshot) const {
    WaitFor("the follower", [&] {
      REQUIRE_MESSAGE(follower.IsRunning(), follower.Log());
      if (!std::filesystem::exists(file)) return false;
      const std::string query = "SELECT 1 FROM export WHERE snapshot >= " + snapshot.dump();
      return Run({"sqlite3", "-readonly", file, query}).out == "1\n";
    });
  }

  // For a world that has stopped. Returns the follower's log.
  std::string CheckThatItEndsEqualToAnExport() const {  // NOLINT(modernize-use-nodiscard)
    Process follower(Command(data));
    WaitUntilAt(follower, JsonOutput({"savedump", "info", data}).at("snapshot"));
    const TempDir fresh;
    Output({"savedump", "export", data, "--format", "sqlite", "-o", fresh / "w"});
    for (const std::string table : {"objects", "refs", "Gold", "export", "ledger", "ledger_changes",
                                    "ledger_fields", "ledger_totals"}) {
      const std::string all = "SELECT * FROM " + table + " ORDER BY 1, 2, 3, 4";
      CHECK_MESSAGE((Sql(file, all) == Sql(fresh / "w", all)), table);
    }
    return follower.Log();
  }

  TempDir dir;
  std::string data = dir / "data";
  std::string file = dir / "w.sqlite";
};

TEST_CASE_FIXTURE(FollowedWorld, "a database that follows a world stays equal to an export") {
  std::optional<RunningServer> server(std::in_place, data);
  server->Admin({"save", "--name", "early"});
  const auto stop = [&] {
    server->Admin({"shutdown"});
    server->Wait();
  };
  const auto ids_of = [&](const Words& filters) {
    Words ids;
    for (const Json& row : JsonOutput(Joined({"savedump", "find", data}, filters)))
      ids.push_back(IdOfRow(row));
    return ids;
  };
  const Words bags = ids_of({"--type", "Container", "--where", "children>0"});
  REQUIRE(bags.size() > 8);
  {
    const Process bots = server->Bots(4, 120, 5);
    for (std::size_t kills = 0; kills < 4; ++kills) {
      Process follower(Command(data));
      WaitUntilAt(follower, server->Status().at("snapshot"));
      static_cast<void>(server->TryAdmin({"move", bags[2 * kills], "--to", bags[2 * kills + 1]}));
      server->Admin({"move", bags[2 * kills + 1], "--at", "5,5,0"});
      WaitUntilAt(follower, server->Status().at("snapshot"));
    }
  }
  server->Admin({"delete", bags.back()});
  stop();
  CHECK(Sql(file, "SELECT count(*) > 4 FROM ledger") == "1\n");
  Sql(file, "CREATE VIEW rich AS SELECT * FROM Gold WHERE amount > 100");
  CHECK(CheckThatItEndsEqualToAnExport() == "");

  server.emplace(data, Words{"--from", "early"});
  server->Admin({"set", bags[0], "hue", "5"});
  stop();
  CHECK(CheckThatItEndsEqualToAnExport() == "");

  Sql(file, "UPDATE export SET position = '1-1'");  // As if it had fallen behind.
  server.emplace(data);
  server->Admin({"delete", bags[0]});
  stop();
  CHECK_CONTAINS(CheckThatItEndsEqualToAnExport(), "every object is written afresh");
  CHECK(Sql(file, "SELECT count(*) > 0 FROM rich") == "1\n");
}

TEST_CASE_FIXTURE(FollowedWorld, "a follower leaves alone a file that is not its own") {
  const auto refusal_of = [&](const Words& command) {
    const std::string before = Run({"sqlite3", file, ".dump"}).out;
    const Ran ran = Run(command);
    CHECK(ran.status != 0);
    CHECK(Run({"sqlite3", file, ".dump"}).out == before);
    return ran.err;
  };
  WriteFile(file, "some notes of mine, which are not a database at all");
  CHECK_CONTAINS(refusal_of(Command(data)), "not a database");
  CHECK(ReadFile(file).starts_with("some notes"));
  std::filesystem::remove(file);
  Sql(file, "CREATE TABLE objects (mine)");
  CHECK_CONTAINS(refusal_of(Command(data)), "is no export that can be followed");
  std::filesystem::remove(file);

  Output({"savedump", "export", data, "--format", "sqlite", "-o", file});
  CHECK_CONTAINS(refusal_of(Command(data, {"--show-secrets"})), "was made without --show-secrets");
  Output({"shardkeep", "generate", "--data", dir / "other", "--items", "100", "--mobiles", "5"});
  CHECK_CONTAINS(refusal_of(Command(dir / "other")), "is of another world");
}

}  // namespace
}  // namespace shardkeep::test
