#include "runuo/saves.h"

namespace shardkeep::test {
namespace {

// A hero who wears a bag, which holds 30 katanas.
struct Fork : Saves {
  void WriteWith(int item_version, const Quirks& of_items, int mobile_version,
                 const Quirks& of_mobiles) const {
    std::vector<FixtureRecord> items;
    std::vector<std::int32_t> held;
    for (int i = 2; i < 32; ++i) {
      items.push_back(
          {kItem + i, "Server.Items.Katana", ItemBytes(item_version, kItem + 1, {}, of_items)});
      held.push_back(kItem + i);
    }
    items.push_back({kItem + 1, "Fork.Bag", ItemBytes(item_version, 1, held, of_items)});
    Write(items, {{1, "Fork.Hero", MobileBytes(mobile_version, true, {kItem + 1}, of_mobiles)}});
  }

  [[nodiscard]] Words WithLayout(const std::string& layout, Words words = {}) const {
    WriteFile(elsewhere / "fork.toml", layout);
    words.insert(words.end(), {"--layout", elsewhere / "fork.toml"});
    return words;
  }

  // It must be refused without the layout, and be read whole with it, by both programs.
  void CheckIsReadWith(const std::string& layout) const {
    const Ran refused = Import();
    CHECK(refused.status == 1);
    CHECK_CONTAINS(refused.err, ", at byte ");
    CHECK_CONTAINS(refused.err, "--layout FILE");
    CHECK_CONTAINS(Savedump(WithLayout(layout, {"verify"})).out, "ok\n");
    CHECK_CONTAINS(Import(WithLayout(layout)).out, "Imported 31 items, 1 mobiles");
    for (const char* serial : {"1", "0x40000002"}) {
      const Json seen =
          Json::parse(Savedump(WithLayout(layout, {"show", serial, "--json"})).out).at("fields");
      const Json imported = Fields(data, serial);
      for (const char* field : {"name", "location", "map", "hue", "runuo"})
        CHECK(seen.at(field) == imported.at(field));
    }
    CHECK(Json{Hero()["fame"], Hero()["subclass_bytes"], Katana()["weight"],
               Katana()["subclass_bytes"]} == Json{100, "0df0ad0b", 0.25, "00000000"});
  }

  [[nodiscard]] Json Hero() const { return Fields(data, "1").at("runuo"); }
  [[nodiscard]] Json Katana() const { return Fields(data, "0x40000002").at("runuo"); }
};

constexpr const char* kWithoutRace = "[mobile]\nversion = 31\ndrop = [\"race\"]\n";

TEST_CASE_FIXTURE(Fork, "a fork that dropped the race byte is read with a layout") {
  WriteWith(9, {}, 31, {.lacks_race = true});
  CheckIsReadWith(kWithoutRace);
}

TEST_CASE_FIXTURE(Fork, "a layout for Mobile 32 can name the field that only ServUO's has") {
  WriteWith(9, {}, 32, {.lacks_race = true});
  CheckIsReadWith(R"(
[mobile]
version = 32
drop = ["race", "last_stat_gains"]
add = [
  { name = "first", type = "long", after = "ignores_mobiles" },
  { name = "second", type = "long", after = "ignores_mobiles" },
  { name = "third", type = "long", after = "ignores_mobiles" },
]
)");
  CHECK(Hero().at("fork").at(0) == Json::parse(R"(["first", ["-5"]])"));

  // Without that field, nothing in these records tells whose version 32 they are.
  const std::string unclear = R"(
[mobile]
version = 32
drop = ["race", "ignores_mobiles"]
add = [{ name = "is_shy", type = "bool", after = "version" }]
)";
  CHECK_CONTAINS(Savedump(WithLayout(unclear, {"verify"})).out, "fit both of the two layouts");
}

TEST_CASE_FIXTURE(
    Fork, "a fork that also added a vint to Item is read with a layout, and keeps its values") {
  WriteWith(9, {.after_version = Bytes().Vint(300).text}, 31, {.lacks_race = true});
  CheckIsReadWith(
      std::string(kWithoutRace) +
      "[item]\nversion = 9\nadd = [{ name = \"rarity\", type = \"vint\", after = \"version\" }]");
  CHECK(Katana().at("fork") == Json::parse(R"([["rarity", ["300"]]])"));
}

TEST_CASE_FIXTURE(
    Fork, "a fork with its own Item version, a flag and more in each skill is read with a layout") {
  WriteWith(14,
            {.saved_version = 18,
             .after_version = Bytes().String("Elder").List({1, -1}).text,
             .own_flags = 0x10000000,
             .after_base = Bytes().Raw(1.5).text},
            37, {.after_skill_mask = Bytes().Raw(std::uint16_t{7}).text});
  CheckIsReadWith(
      "\xEF\xBB\xBF"
      R"(
[[item]]
version = 18
like = 14
add = [
  { name = "title", type = "string", after = "version" },
  { name = "owners", type = "list of Mobile", after = "version" },
  { name = "charge", type = "double", after = "saved_flags", flag = 0x10000000 },
  { name = "absent", type = "int", after = "hue", flag = 0x20000000 },
]

[[mobile]]
version = 37
[[mobile.add]]
name = "bonus"
type = "u16"
after = "skill_mask"
)");
  CHECK(
      Katana().at("fork") ==
      Json::parse(
          R"([["charge", ["1.5"]], ["owners", ["0x00000001", "null"]], ["title", ["Elder"]], ["version", ["18"]]])"));
  CHECK(Hero().at("fork") == Json::parse(R"([["bonus", ["7"]]])"));
}

TEST_CASE_FIXTURE(Fork,
                  "a layout's field can follow one that it has added, however the file was saved") {
  WriteWith(9, {.after_version = Bytes().I32({-3}).U8(1).String("x").Vint(300).U8(7).text}, 31, {});
  std::string layout = R"([item]
version = 9
add = [
  { name = "qualité", type = "int", after = "version" },
  { name = "last", type = "byte", after = "version" },
  { name = "bound", type = "bool", after = "qualité" },
  { name = "rarity", type = "vint", after = "qualité" },
  { name = "absent", type = "int", after = "hue", flag = 0x20000000 },
  { name = "to", type = "string", after = "bound" },
]
)";
  SUBCASE("plainly") {}
  SUBCASE("on Windows") {
    for (std::size_t at = 0; (at = layout.find('\n', at)) != std::string::npos; at += 2)
      layout.insert(at, "\r");
    layout.insert(0, "\xEF\xBB\xBF");
  }
  CheckIsReadWith(layout);
  CHECK(Katana().at("fork") ==
        Json::parse(R"([["bound", ["true"]], ["last", ["7"]], ["qualité", ["-3"]],
                                               ["rarity", ["300"]], ["to", ["x"]]])"));
  for (const char* other : {"[item]\rversion = 9\r", "[item]\nversion = 9 # qualit\xE9\n"})
    CHECK_CONTAINS(Savedump(WithLayout(other, {"verify"})).err, "fork.toml");
}

TEST_CASE_FIXTURE(Fork, "a DeltaTime that a layout adds is no change in a diff") {
  const auto write = [&](const std::string& folder, std::int64_t ticks, int tier) {
    const Quirks quirks{.after_version = Bytes().Raw(ticks).I32({tier}).text};
    Write({{kItem + 1, "Thing", ItemBytes(9, -1, {}, quirks)}}, {}, folder);
  };
  write("a", 0, 1);
  write("b", -5 * kTicksPerMinute, 1);
  write("c", -10 * kTicksPerMinute, 2);
  const auto diff = [&](const std::string& from, const std::string& to) {
    return Run(WithLayout(
                   R"(item = { version = 9, add = [{ name = "made", type = "DeltaTime", after = "version" }, { name = "tier", type = "int", after = "made" }] })",
                   {"savedump", "diff", dir / from, dir / to}))
        .out;
  };
  CHECK(diff("a", "b") == "0 added, 0 removed, 0 changed\n");
  CHECK_CONTAINS(diff("b", "c"), "runuo.fork[\"tier\"]");
  CHECK(diff("b", "c").find("made") == std::string::npos);
}

TEST_CASE_FIXTURE(Fork,
                  "when only mobiles fail, a query on items works and says what it left out") {
  WriteWith(9, {}, 31, {.lacks_race = true});
  const Ran ran =
      Savedump({"find", "--type", "Katana", "--sum", "amount", "--group-by", "owner", "--json"});
  CHECK(ran.status == 0);
  const Json owner = Json::parse(ran.out).at(0);
  CHECK(Json{owner["owner"], owner["type"], owner["name"], owner["sum"]} ==
        Json{1, "Fork.Hero", nullptr, 1200});
  CHECK_CONTAINS(ran.err, "the fields of 1 mobile are left out");
  CHECK(Json::parse(Savedump({"find", "--type", "Mobile", "--count", "--json"}).out)
            .at(0)
            .at("count") == 1);
  CHECK(Savedump({"stats"}).err.empty());
  CHECK(Savedump({"show", "1"}).status == 1);
  CHECK(Savedump({"export"}).status == 1);

  const Json verified = Json::parse(Savedump({"verify", "--json"}).out);
  CHECK(Json{verified["ok"], verified["problem_count"], verified["objects_not_decoded"]} ==
        Json{false, 1, 1});
}

TEST_CASE_FIXTURE(
    Fork, "what passes the checks by luck is not shown, but one damaged record costs no other") {
  std::vector<FixtureRecord> items;
  for (int i = 1; i <= 10; ++i)
    items.push_back(
        {kItem + i, "Fork.Thing", ItemBytes(9, -1, {}, {.after_version = i == 1 ? "" : "\x01"})});
  Write(items, {{1, "Fork.Hero", MobileBytes(31, false)}});
  const Ran report = Savedump({"report"});
  CHECK(report.status == 1);
  CHECK_CONTAINS(report.out, "10 items could not be decoded");
  for (const char* untruth : {"Every record was decoded", "Trammel", "No problems"})
    CHECK(report.out.find(untruth) == std::string::npos);
  CHECK_CONTAINS(report.err, "9 of 10 fail. The others may be misread");
  CHECK(Savedump({"find", "--name", "thing", "--json"}).out == "[]\n");

  for (FixtureRecord& item : items) item.bytes = ItemBytes(9);
  items.back().bytes.resize(20);
  Write(items, {});
  CHECK(Json::parse(Savedump({"find", "--name", "thing", "--json"}).out).size() == 9);
}

TEST_CASE_FIXTURE(Fork, "each mistake in a layout file is named, with its line") {
  WriteWith(9, {}, 31, {});
  for (const auto& [layout, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "describes nothing"},
           {"[mobiles]\nversion = 31", "did you mean mobile?"},
           {"[mobile]\ndrop = [\"race\"]", "fork.toml:1: [mobile] needs version"},
           {"[mobile]\nversion = 31\ndrop = [\"rase\"]",
            "fork.toml:3: drop: version 31 has no field \"rase\"; did you mean race?"},
           {"[mobile]\nversion = 28\ndrop = \"race\"", "version 28 has no field \"race\""},
           {"[mobile]\nversion = 31\ndrop = [race]", "straight quotes"},
           {"[item]\nversion = 18", "needs like = a known version, from 7 to 14"},
           {"[item]\nversion = 18\nlike = 31", "the known versions are 7 to 14"},
           {"[item]\nversion = 9\ndrop = [\"flags\"]", "flags cannot be dropped"},
           {"[[item]]\nversion = 9\n[[item]]\nversion = 9", "described twice"},
           {"[item]\nversion = 9\nadd = [{name = 'x', type = 'vnit', after = 'hue'}]",
            "there is no type \"vnit\""},
           {"[item]\nversion = 9\nadd = [{name = 'x', type = 'int'}]", "needs after"},
           {"[item]\nversion = 9\nadd = [{name = 'x', type = 'int', after = 'hue', flag = 3}]",
            "one bit"},
           {"[item]\nversion = 9\nadd = [{name = 'x', type = 'int', after = 'version', flag = 4}]",
            "after the flags"}}) {
    for (const Ran& ran : {Savedump(WithLayout(layout, {"find"})), Import(WithLayout(layout))}) {
      CHECK(ran.status == 2);
      CHECK_CONTAINS(ran.err, cause);
    }
  }
  CHECK(Import(WithLayout(kWithoutRace)).status == 1);  // A wrong one is no way round the checks.
}

}  // namespace
}  // namespace shardkeep::test
