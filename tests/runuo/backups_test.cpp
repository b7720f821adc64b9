#include "runuo/saves.h"

namespace shardkeep::test {
namespace {

TEST_CASE_FIXTURE(Saves, "a diff of two backups has only what has really changed, field by field") {
  // A subclass's hit points, and a time that is relative to the save. Saving takes a while.
  const auto write = [&](const std::string& folder, int minutes, int fame, int hits) {
    const auto with_subclass = [&](const std::string& base, int its_hits) {
      return base + Bytes()
                        .I32({its_hits})
                        .Raw(123'456'789 - minutes * (kTicksPerMinute + 100'000))
                        .U8(1)
                        .text;
    };
    const Quirks later{.minutes_later = minutes};
    Write({{kItem + 1, "Spawner", with_subclass(ItemBytes(9, -1, {}, later), 200)},
           {kItem + 2, "Spawner", with_subclass(ItemBytes(9, -1, {}, later), hits)}},
          {{1, "Hero", with_subclass(MobileBytes(31, false, {}, later), 200)},
           {2, "Hero", MobileBytes(31, false, {}, {.fame = fame, .minutes_later = minutes})}},
          folder);
  };
  write("a", 0, 100, 200);
  write("b", 5, 100, 200);
  write("c", 10, 101, 21);
  CHECK(Output({"savedump", "diff", dir / "a", dir / "b"}) == "0 added, 0 removed, 0 changed\n");
  CHECK(Output({"savedump", "diff", dir / "b", dir / "a"}) == "0 added, 0 removed, 0 changed\n");
  CHECK(Run({"savedump", "diff", dir / "b", dir / "c"}).out ==
        "changed  Hero 0x00000002:1 \"Zoë\"\n"
        "           runuo.fame: 100 -> 101\n"
        "changed  Spawner 0x40000002:1 \"thing\" x40\n"
        "           runuo.subclass_bytes[4..5]: c8 -> 15\n"
        "0 added, 0 removed, 2 changed\n");
}

TEST_CASE_FIXTURE(Saves, "a record that does not decode is neither called the same nor moved") {
  const auto write = [&](const std::string& folder, const std::string& katana) {
    Write({{kItem + 1, "Katana", katana}}, {{1, "Hero", MobileBytes(31, false)}},
          "Backups/" + folder);
  };
  write("Third Backup", ItemBytes(9, 1));
  write("Second Backup", ItemBytes(9, 1).substr(0, 9));
  write("Most Recent", ItemBytes(9, 1));
  write("../other", ItemBytes(9, 1).substr(0, 8) + "?");
  const std::string damaged = dir / "Backups/Second Backup";
  CHECK_CONTAINS(Run({"savedump", "diff", dir / "Backups/Third Backup", damaged}).out,
                 "(decoded): yes -> no\n0 added, 0 removed, 1 changed\n");
  CHECK_CONTAINS(Run({"savedump", "diff", damaged, dir / "other"}).out, "(not decoded)[8..9]: ");
  const std::string history = Run({"savedump", "history", dir / "Backups", "0x40000001"}).out;
  CHECK_CONTAINS(history, "not decoded");
  CHECK(history.find("changed hands") == std::string::npos);
}

TEST_CASE_FIXTURE(Saves, "copied backups are put in order by the dates in their names, day first") {
  const Words in_order = {"Backups/Automatic/Third Backup (9-12-2009 8-05-00)",
                          "Backups/Automatic/Second Backup (2-5-2010 9-1-1)",
                          "Backups/Crashed/14-5-2010-22-28-55",
                          "Backups/Automatic/Most Recent (15-5-2010 21-19-21)",
                          "Backups/2010-06-01 10.00.00/Saves",
                          "Saves"};
  for (auto folder = in_order.rbegin(); folder != in_order.rend(); ++folder) Write({}, {}, *folder);
  const Json listed = Json::parse(Savedump({"snapshots", "--json"}).out);
  REQUIRE(listed.size() == in_order.size());
  for (std::size_t i = 0; i < in_order.size(); ++i)
    CHECK(listed[i].at("path") == dir / in_order[i]);
  CHECK(listed[1].at("rotated").get<std::string>().starts_with("2010-05-0"));
  CHECK(Json::parse(Savedump({"info", "--at", "3", "--json"}).out).at("folder") ==
        dir / in_order[2]);
  CHECK_CONTAINS(Savedump({"info", "--at", "7"}).err, "holds 6 saves");
}

// Each save's folder, when it was saved and when it was rotated, as seen from far west of
// Greenwich.
Words TimesOfBackups(const std::string& folder) {
  Words rows;
  for (const Json& row : Json::parse(
           Output({"env", "TZ=PST8", ProgramPath("savedump"), "snapshots", folder, "--json"}))) {
    const auto minute = [&](const char* key) {
      return row.at(key).get<std::string>().substr(0, 16);
    };
    rows.push_back(minute("time") + " " + minute("rotated"));
  }
  return rows;
}

TEST_CASE_FIXTURE(Saves,
                  "a backup holds the save before its rotation, which is in UTC since 2013") {
  for (const char* folder :
       {"new/Third Backup (3-4-2020 10-0-0)", "new/Second Backup (3-4-2020 10-5-0)",
        "new/Most Recent (3-4-2020 11-30-0)", "old/Most Recent (3-4-2010 10-0-0)",
        "kept/Most Recent (3-4-2020 10-0-0)"})
    Write({}, {}, folder);
  CHECK(TimesOfBackups(dir / "new") == Words{"2020-04-03T09:55 2020-04-03T10:00",
                                             "2020-04-03T10:00 2020-04-03T10:05",
                                             "2020-04-03T10:05 2020-04-03T11:30"});
  CHECK(TimesOfBackups(dir / "old") == Words{"2010-04-03T18:00 2010-04-03T18:00"});
  CHECK(JsonOutput({"savedump", "info", dir / "new", "--at", "3"}).at("saved_at") ==
        "2020-04-03T10:05:00.000Z");
  Output({"touch", "-d", "2020-04-03T09:40:00Z",
          dir / "kept/Most Recent (3-4-2020 10-0-0)/Items/Items.bin"});
  CHECK(TimesOfBackups(dir / "kept") == Words{"2020-04-03T09:40 2020-04-03T10:00"});
}

TEST_CASE_FIXTURE(Saves, "where one name has the month first, so have those beside it") {
  for (const char* folder : {"us/2-1-2020-0-0-0", "us/1-30-2020-0-0-0", "us/1-3-2020-0-0-0"})
    Write({}, {}, folder);
  CHECK(TimesOfBackups(dir / "us") == Words{"2020-01-03T00:00 2020-01-03T00:00",
                                            "2020-01-30T00:00 2020-01-30T00:00",
                                            "2020-02-01T00:00 2020-02-01T00:00"});
}

TEST_CASE_FIXTURE(Saves, "an incomplete backup is named, and hides no other") {
  for (const char* folder : {"Third Backup", "Second Backup", "Most Recent"})
    Write({{kItem + 1, "Katana", ItemBytes(9, 1)}},
          {{1, "Hero", MobileBytes(31, false, {kItem + 1})}}, folder);
  SUBCASE("with a file missing") { std::filesystem::remove(dir / "Second Backup/Items/Items.bin"); }
  SUBCASE("with a file cut short") {
    std::filesystem::resize_file(dir / "Second Backup/Items/Items.idx", 10);
  }
  SUBCASE("with no items yet") { std::filesystem::remove_all(dir / "Second Backup/Items"); }
  const Ran listed = Savedump({"snapshots", "--json"});
  const Ran history = Savedump({"history", "0x40000001", "--json"});
  for (const Ran& ran : {listed, history}) {
    REQUIRE(ran.status == 0);
    CHECK_CONTAINS(ran.err, "Second Backup");
  }
  const Json rows = Json::parse(listed.out);
  CHECK(Json{rows.at(0).at("items"), rows.at(1).at("items"), rows.at(2).at("items")} ==
        Json{1, nullptr, 1});
  CHECK(Json::parse(history.out).size() == 1);  // It has neither vanished nor appeared.
}

TEST_CASE_FIXTURE(Saves,
                  "a search by name points to the type of that name, and an import is brief") {
  std::vector<FixtureRecord> items = {{kItem + 100, "Server.Items.Katana", ItemBytes(9)}};
  for (int i = 1; i < 100; ++i)
    items.push_back({kItem + i, "Type" + std::to_string(i), ItemBytes(9)});
  Write(items, {});
  CHECK_CONTAINS(Savedump({"find", "--name", "katana"}).err, "try --type Katana (1)");
  const std::string report = Import().out;
  CHECK(report.starts_with("\nWarnings (1):\n  there is no Accounts/accounts.xml"));
  CHECK(std::ranges::count(report, '\n') < 25);
  CHECK_CONTAINS(Run({"savedump", "find", data, "--name", "katana"}).err, "try --type Katana (1)");
}

}  // namespace
}  // namespace shardkeep::test
