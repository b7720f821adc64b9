#include "support/programs.h"

namespace shardkeep::test {
namespace {

std::string Build(int number) { return SHARDKEEP_TEST_GAMES "/game_" + std::to_string(number); }

TEST_CASE("a world goes through three real builds of a game, and back one") {
  const TempDir dir;
  const std::string data = dir / "data";
  const std::string quiver = "0x40000000:1";
  const std::string wand = "0x40000001:1";
  {
    RunningServer server(data, {}, Build(1));
    for (const Words& words : {Words{"add", "Quiver"},
                               {"add", "Wand", "--in", quiver},
                               {"set", quiver, "arrows", "12"},
                               {"set", wand, "cursed", "true"},
                               {"set", wand, "charges", "7"},
                               {"save", "--name", "first"}}) {
      server.Admin(words);
    }
    const std::string rehearsal =
        Output({Build(2), "check", "--data", data});  // Beside the running server.
    CHECK_CONTAINS(rehearsal, "1 objects are upgraded");
    CHECK_CONTAINS(rehearsal, "1 objects of the type Quiver, which this build lacks, are dormant");
  }
  {
    RunningServer server(data, {}, Build(2));
    CHECK(Fields(data, wand).at("aura") == "kDark");  // Committed before it listened.
    server.Admin({"set", quiver, "hue", "3"});
    server.Admin({"save", "--full"});
  }
  CHECK_CONTAINS(Output({Build(3), "check", "--data", data, "--from", "first"}),
                 "1 objects are upgraded");
  CHECK_CONTAINS(RunningServer(data, {}, Build(3)).Admin({"show", quiver}),
                 "Quiver 0x40000000:1, generation 1\n");
  CHECK(Fields(data, wand).at("charges") == 7.5);
  const Json back = Fields(data, quiver);
  CHECK(Json{back.at("arrows"), back.at("hue"), back.at("children")} == Json{12, 3, {0x40000001}});

  const Ran refused = Run({Build(2), "serve", "--data", data, "--port", "0"});
  CHECK(refused.status == 1);
  CHECK_CONTAINS(refused.err, "Staff version 2 is newer than this build, which has version 1");
  CHECK_CONTAINS(Run({Build(2), "serve", "--data", data, "--port", "0", "--drop-newer-fields"}).err,
                 "a value of charges that does not fit");
  const RunningServer rolled_back(data, {"--reset-lost-fields"}, Build(2));
  CHECK_CONTAINS(rolled_back.Log(), "kept as the restore point before-upgrade-");
  CHECK(Json{Fields(data, wand).at("charges"), Fields(data, wand).at("aura")} == Json{0, "kDark"});
}

TEST_CASE(
    "a later build reads the ledger of an earlier one, and reverts what still means the same") {
  const TempDir dir;
  const std::string data = dir / "data";
  const std::string kept = "0x40000000:1";
  const std::string deleted = "0x40000001:1";
  {
    const RunningServer server(data, {}, Build(1));
    for (const Words& words : {Words{"add", "Wand"},
                               {"add", "Wand"},
                               {"set", kept, "hue", "3"},
                               {"set", kept, "charges", "7"},
                               {"set", deleted, "charges", "9"},
                               {"delete", deleted},
                               {"save"}}) {
      server.Admin(words);
    }
  }
  const RunningServer server(data, {}, Build(3));
  const Json log = JsonOutput({"savedump", "log", data, "--action", "admin"});
  CHECK(log.at(3).at("changes").at(0).at("fields") ==
        Json::parse(R"([{"field": "charges", "before": 20, "after": 7}])"));
  const auto revert = [&](std::size_t index) {
    return server.TryAdmin({"revert", "--id", log.at(index).at("id").dump(), "--apply"}).out;
  };
  revert(2);
  CHECK(Fields(data, kept).at("hue") == 0);
  CHECK_CONTAINS(revert(3), "its charges was recorded under another class, or another version");
  CHECK(Fields(data, kept).at("charges") == 7.5);
  const std::string report = revert(5);
  CHECK(Fields(data, IdOn(report.substr(report.find(", as ")), "as")).at("charges") == 9.5);
}

TEST_CASE("a command's arguments are checked, and a name that cannot work stops the start") {
  const TempDir dir;
  const RunningServer server(dir / "data", {}, Build(1));
  Client ann(server.port);
  ann.Ask("register ann pw");
  CHECK(ann.Ask("DYE 1073741824:1 99") == "ok 0x40000000:1\n");
  CHECK(ann.Ask("dye 0x40000000:1 100") == "error give a whole number from 0 to 99\n");
  CHECK(ann.Ask("dye bag 1") == "error name a thing by its ID, such as 0x40000001:3\n");
  CHECK_CONTAINS(ann.Ask("dye 0x40000000 5"), "give its whole ID: 0x40000000:1");
  CHECK(ann.Ask("dye 0x1 1") == "error there is no such thing\n");
  for (const char* line : {"dye 0x40000000:1", "dye 0x40000000:1 1 2"})
    CHECK(ann.Ask(line) == "error usage: dye THING HUE\n");
  for (const auto& [name, cause] :
       {std::pair("dye", "added already"), {"help", "built in"}, {"Cast", "lower case"}})
    CHECK_CONTAINS(Run({"env", std::string("EXTRA_COMMAND=") + name, Build(1), "--version"}).err,
                   cause);
}

TEST_CASE("a locked build fails on a changed or missing layout, and never writes") {
  const TempDir dir;
  const auto check = [&](int build, const char* mode) {
    return Run({Build(build), "--shardkeep-check-schema", mode, dir / "lock"});
  };
  CHECK(check(1, "update").status == 0);
  std::string lock = ReadFile(dir / "lock");
  CHECK_CONTAINS(check(2, "locked").err, "the lock is out of date: Staff 1");
  CHECK(ReadFile(dir / "lock") == lock);
  WriteFile(dir / "lock", lock.replace(lock.find("charges: i32"), 12, "charges: i16"));
  CHECK_CONTAINS(check(3, "update").err, "3/wand.cpp:7: error: Staff version 0 no longer matches");
}

}  // namespace
}  // namespace shardkeep::test
