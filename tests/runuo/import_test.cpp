#include <filesystem>
#include <iomanip>
#include <sstream>

#include "runuo/saves.h"

namespace shardkeep::test {
namespace {

std::map<std::int64_t, Json> Export(const std::string& path) {
  std::map<std::int64_t, Json> objects;
  std::istringstream lines(Output({"savedump", "export", path}));
  for (std::string line; std::getline(lines, line);) {
    Json object = Json::parse(line);
    if (object.at("fields").contains("runuo_type"))
      objects[object.at("serial")] = std::move(object.at("fields"));
  }
  return objects;
}

TEST_CASE("every Item and Mobile version is read, with both layouts of Mobile 32") {
  for (const bool servuo : {false, true}) {
    const Saves saves;
    std::vector<FixtureRecord> items = {{kItem + 1, "Server.Multis.HouseFoundation", HouseBytes()},
                                        {kItem + 2, "Server.VirtualCheck", ""}};
    std::vector<FixtureRecord> mobiles;
    for (int version = 7; version <= 14; ++version)
      items.push_back(
          {kItem + version, version == 9 ? "Server.Items.Gold" : "Fork.Thing", ItemBytes(version)});
    for (int version = 28; version <= 38; ++version)
      mobiles.push_back({version - 27, "Fork.Hero", MobileBytes(version, servuo)});
    saves.Write(items, mobiles);
    WriteTable(saves.dir / "Saves/Guilds/Guilds", {{1, "", GuildBytes(4)}, {2, "", GuildBytes(5)}});
    WriteFile(saves.dir / "Saves/Accounts/accounts.xml", "<accounts/>");
    const Ran ran = saves.Import();
    CHECK_CONTAINS(ran.out + ran.err, "Imported 9 items, 11 mobiles and 2 guilds");
    for (const char* part : {"       7  Fork.Thing", "Imported 0 accounts", "Dropped 1 zero-length",
                             "ported 1 of Server.Items.Gold"})
      CHECK_CONTAINS(ran.out, part);
    for (const auto& [serial, f] : Export(saves.data)) {
      CAPTURE(serial);
      const Json& rest = f.at("runuo");
      if (serial >= kItem) {
        CHECK(Json{f["location"]["x"], f["location"]["z"], f["hue"], f["amount"], f["name"],
                   f["map"], rest["weight"], rest["subclass_bytes"]} ==
              Json{2'000'000'000, -3, -1, 40, "thing", 1, 0.25, "00000000"});
        CHECK(rest["light"] == (rest["version"] < 12 ? 29 : 43));
      } else {
        CHECK(Json{f["name"], f["location"]["y"], f["strength"], f["skills"][1]["cap"],
                   f["created"], rest["karma"], rest["virtues"][2],
                   rest["subclass_bytes"]} == Json{"Zoë", 20, 81, 1200, 1, -100, 77, "0df0ad0b"});
      }
    }
    CHECK(JsonOutput({"savedump", "show", saves.data, "0x40000009"}).at("type") == "Gold");
    CHECK(Fields(saves.data, "0x80000001").at("guild").at("members") == Json{1});
    CHECK(JsonOutput({"savedump", "find", saves.data, "--name", "ZOË"}).size() == 11);
    CHECK_CONTAINS(saves.Import().err, "holds a world already");
  }
}

TEST_CASE_FIXTURE(
    Saves, "broken links are found by verify, and mended by an import in the child's favour") {
  Write({{kItem + 1, "Bag", ItemBytes(9, 1, {kItem + 3, kItem + 2, kItem + 99, kItem + 4})},
         {kItem + 2, "A", ItemBytes(9, kItem + 1)},
         {kItem + 3, "A", ItemBytes(9, kItem + 1)},
         {kItem + 4, "A", ItemBytes(9, 1)},
         {kItem + 5, "A", ItemBytes(9, kItem + 98)},
         {kItem + 6, "A", ItemBytes(9, kItem + 6, {kItem + 6})}},
        {{1, "Hero", MobileBytes(31, false, {kItem + 1})}});
  const std::string found = Run({"savedump", "verify", dir / "Saves"}).out;
  for (const char* part : {"0x40000063, which does not exist", "whose parent is 0x00000001",
                           "0x40000005 is an orphan", "containment cycle"})
    CHECK_CONTAINS(found, part);
  CHECK_CONTAINS(Import().out, "0x40000005 is kept off-world: its parent 0x40000062 has no record");
  const auto objects = Export(data);
  CHECK(objects.at(kItem + 1).at("children") == Json{kItem + 3, kItem + 2});
  CHECK(objects.at(1).at("children") == Json{kItem + 1, kItem + 4});
  CHECK(objects.at(kItem + 5).at("map") == 127);
  Output({"savedump", "verify", data});
}

TEST_CASE_FIXTURE(
    Saves, "a fork, a ModernUO save and damaged files are refused, and leave nothing behind") {
  Write({{kItem + 1, "Fork.Relic", ItemBytes(19)}}, {});
  CHECK_CONTAINS(Import().err,
                 "Fork.Relic 0x40000001, version 19, is damaged or has a fork's layout");
  CHECK(JsonOutput({"savedump", "stats", dir / "Saves"}).at(0) ==
        Json{{"type", "Fork.Relic"}, {"count", 1}, {"bytes", ItemBytes(19).size()}});
  CHECK(JsonOutput({"savedump", "info", dir / "Saves"}).at("items") == 1);
  Write({{kItem + 1, "A", ItemBytes(9)},
         {kItem + 1, "A", ItemBytes(9)},
         {5, "A", ItemBytes(9)},
         {kItem + 2, "A", ItemBytes(9)}},
        {});
  std::filesystem::resize_file(dir / "Saves/Items/Items.bin", 3 * ItemBytes(9).size() + 5);
  const std::string found = Run({"savedump", "verify", dir / "Saves"}).out;
  for (const char* part :
       {"is a duplicate serial", "has a serial out of range", "may be cut short"})
    CHECK_CONTAINS(found, part);
  CHECK(Import().status == 1);
  std::filesystem::remove(dir / "Saves/Items/Items.tdb");
  CHECK_CONTAINS(Import().err, "ModernUO");
  CHECK_FALSE(std::filesystem::exists(data));
}

TEST_CASE_FIXTURE(Saves, "what RunUO's loader takes is imported, unless records would be lost") {
  namespace fs = std::filesystem;
  Write({{kItem + 1, "Old", ItemBytes(9)}, {kItem + 2, "Thing", ItemBytes(9)}}, {});
  const std::string items = dir / "Saves/Items/Items";
  std::string warning;
  SUBCASE("padded with zeros") {
    for (const char* file : {"Items/Items.idx", "Items/Items.bin", "Items/Items.tdb",
                             "mobiles/MOBILES.idx", "mobiles/MOBILES.bin"})
      fs::resize_file(dir / "Saves/" + file, 1U << 20U);
    CHECK_CONTAINS(Savedump({"verify"}).out, "ok\n");
  }
  SUBCASE("with more than it counts") {
    WriteFile(items + ".idx", ReadFile(items + ".idx") + "left over");
    warning = "the rest is passed over";
  }
  SUBCASE("with an empty index alone") {
    fs::remove(dir / "Saves/mobiles/MOBILES.tdb");
    fs::remove(dir / "Saves/mobiles/MOBILES.bin");
  }
  SUBCASE("with no files of mobiles") {
    fs::remove_all(dir / "Saves/mobiles");
    warning = "so there are no mobiles";
  }
  SUBCASE("with a serial twice") {
    Write({{kItem + 1, "Old", ItemBytes(9)},
           {kItem + 2, "Thing", ItemBytes(9)},
           {kItem + 1, "New", ItemBytes(9)}},
          {});
    warning = "the earlier Old is left out";
  }
  const std::string report = Import().out;
  CHECK_CONTAINS(report, "Imported 2 items, 0 mobiles");
  CHECK_CONTAINS(report, warning.empty() ? "Warnings (1)" : warning);

  for (const std::string extension : {".idx", ".tdb", ".bin"}) {
    fs::remove_all(data);
    fs::rename(items + extension, items + ".aside");
    CHECK_CONTAINS(Import().err, "Items" + extension + " is missing");
    fs::rename(items + ".aside", items + extension);
  }
}

TEST_CASE_FIXTURE(Saves, "savedump follows an item across a folder of backups") {
  const auto holder = [](int serial, const std::vector<std::int32_t>& held) {
    return FixtureRecord{serial, "Hero", MobileBytes(31, false, held)};
  };
  Write({}, {holder(1, {}), holder(2, {})}, "Automatic/Most Recent");
  Write({{kItem + 1, "Katana", ItemBytes(9, 2)}}, {holder(1, {}), holder(2, {kItem + 1})},
        "Automatic/Second Backup");
  Write({{kItem + 1, "Katana", ItemBytes(9, 1)}}, {holder(1, {kItem + 1}), holder(2, {})},
        "Automatic/Third Backup");
  const Json history = JsonOutput({"savedump", "history", dir / "Automatic", "0x40000001"});
  CHECK(Json{history.at(0)["owner"], history.at(1)["event"], history.at(2)["event"]} ==
        Json{1, "changed hands", "vanished"});
  CHECK_CONTAINS(
      Run({"savedump", "diff", dir / "Automatic/Second Backup", dir / "Automatic/Most Recent"}).out,
      "removed  Katana 0x40000001");
  CHECK_CONTAINS(Output({"savedump", "report", dir / "Automatic/Third Backup"}), "Katana");
  CHECK_CONTAINS(Import().err, "holds several saves; name one");
}

void CheckAgainstTruth(const std::string& truth, const std::string& data,
                       const std::string& report) {
  const auto objects = Export(data);
  std::istringstream lines(truth);
  std::size_t count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    Json expected = Json::parse(line);
    Json f = objects.at(expected.at("serial"));
    f.update(Json{{"type", f["runuo_type"]},
                  {"item_id", f["graphic"]},
                  {"str", f["strength"]},
                  {"dex", f["dexterity"]},
                  {"int", f["intelligence"]},
                  {"player", f["runuo"]["player"]},
                  {"kind", expected["kind"]},
                  {"serial", expected["serial"]}});
    f.update(Json(f["location"]));
    if (expected["map"].is_null()) expected["map"] = 255;
    std::erase_if(expected["children"].get_ref<Json::array_t&>(), [&](const Json& child) {
      std::ostringstream mend;
      mend << "no longer lists 0x" << std::hex << std::uppercase << std::setw(8)
           << std::setfill('0') << child.get<std::int64_t>();
      return report.find(mend.str()) != std::string::npos;
    });
    for (const auto& entry : expected.items()) {
      if (f.at(entry.key()) != entry.value())
        FAIL(entry.key(), " is ", f.at(entry.key()).dump(), " in ", line);
    }
  }
  CHECK(count == objects.size());
}

TEST_CASE("real saves match their servers' own dumps, after an import and after a full save") {
  for (const char* name : {"runuo-sample", "servuo-sample"}) {
    const std::string source = RealSaves(name);
    if (source.empty()) return;
    const TempDir dir;
    const std::string report =
        Output({"shardkeep", "import-runuo", source, "--data", dir / "data"});
    CheckAgainstTruth(ReadFile(source + "/truth.jsonl"), dir / "data", report);
    RunningServer(dir / "data").Admin({"save", "--full"});
    CheckAgainstTruth(ReadFile(source + "/truth.jsonl"), dir / "data", report);
  }
}

TEST_CASE("the real public world is imported whole, played on, killed and restarted") {
  const std::string source = RealSaves("public-world");
  if (source.empty()) return;
  const TempDir dir;
  const std::string data = dir / "data";
  CHECK_CONTAINS(
      Output({"shardkeep", "import-runuo", RealSaves("empty-records"), "--data", dir / "small"}),
      "Imported 243 items");
  Output({"shardkeep", "import-runuo", source, "--data", data});
  CHECK(std::filesystem::file_size(data + "/base-000001.skb") <= 1'900'000);
  const auto find = [&](Words more) {
    more.insert(more.begin(), {"savedump", "find", data, "--where", "runuo_type~.", "--count"});
    return JsonOutput(more);
  };
  CHECK(find({"--group-by", "kind"}) ==
        Json::parse(R"([{"kind":"item","count":104475},{"kind":"mobile","count":2417}])"));
  CHECK(find({"--group-by", "runuo_type"}).size() == 599 + 87);
  CHECK(find({"--where", "parent!=null"}).at(0).at("count") == 41'458);
  CHECK(find({"--type", "Server.Items.Gold", "--sum", "amount"}).at(0).at("sum") == 355'619);
  {
    const RunningServer server(data);
    Client ann(server.port);
    ann.Ask("register ann pw");
    CHECK_CONTAINS(ann.Ask("drop " + IdOn(ann.Ask("inventory"), "Gold x") + " 17"), "ok");
    server.Admin({"save"});
  }
  const RunningServer server(data);
  Client ann(server.port);
  ann.Ask("login ann pw");
  CHECK_CONTAINS(ann.Ask("look"), "Gold x17 at 1000,1000");
}

}  // namespace
}  // namespace shardkeep::test
