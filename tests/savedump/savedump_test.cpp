// The real savedump, on classes that it was never built with.
#include <shardkeep/world/world.h>

#include <filesystem>
#include <sstream>

#include "record/read_object.h"
#include "savedump/story.h"
#include "support/programs.h"
#include "world/saved_member.h"
#include "world/saved_names.h"

namespace shardkeep::test {

struct Pet : Mobile {
  SHARDKEEP_PERSISTENT(Pet, "Pet");
  void Serialize(GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(owner);
  }
  Ref<Mobile> owner;
};

namespace {

TEST_CASE_FIXTURE(Story, "info, snapshots, stats and schema describe a save") {
  CHECK(JsonOutput(On("info")).at("items") == 4);
  CHECK(JsonOutput({"savedump", "info", data + "/base-000001.skb"}).at("items") == 5);
  CHECK(JsonOutput({"savedump", "info", dir / "sword.bin"}).at("type") == "Sword");
  CHECK(Column(On("snapshots"), "snapshot") == Json{1, 2, 3});
  CHECK_CONTAINS(Output(On("snapshots")), "start");
  CHECK(Column(On("stats", {"--since", "start"}), "count_change").back() == -1);
  CHECK_CONTAINS(Output(On("schema", {"--type", "Sword"})),
                 "Sword, version 0, on Item\n  metal: enum<u8> {kIron = 0, kMithril = 1}\n");
}

TEST_CASE_FIXTURE(Story, "show, tree, refs, history and diff follow one object") {
  const std::string shown = Output(On("show", {"0x40000001", "--at", "1", "--hex"}));
  for (const char* part :
       {"  Sword, version 0\n", "kMithril", "0x00000001:1 (Mobile \"ann\")", "<secret>", "?? ??"})
    CHECK_CONTAINS(shown, part);
  CHECK(shown.find_first_of("\x1b\xFF") == std::string::npos);
  const Json fields =
      JsonOutput({"savedump", "show", dir / "sword.bin", "--show-secrets"}).at("fields");
  CHECK(Json{fields.at("edge"), fields.at("hue"), fields.at("Sword.hue"), fields.at("true_name")} ==
        Json{"NaN", 0, UINT64_MAX, "Glamdring"});
  CHECK_CONTAINS(Run(On("show", {"0x40000001"})).err, "savedump history");
  CHECK(Column(On("tree", {"2", "--at", "2"}), "serial") ==
        Json{2, 0x40000003, 0x40000004, 0x40000001});
  CHECK(Column(On("refs", {"1", "--at", "2"}), "field") == Json{"parent", "smith"});
  CHECK(Column(On("history", {"0x40000001"}), "event") ==
        Json{"present", "changed hands", "vanished"});
  CHECK(Column(On("history", {"0x40000001"}), "owner_name") == Json{"ann", "bob", "bob"});
  const Ran diff = Run(On("diff", {"1", "2"}));
  CHECK(diff.status == 1);
  CHECK_CONTAINS(diff.out, "parent: 0x40000000:1 (Container) -> 0x40000003:1 (Container)");
  CHECK(Json::parse(Run({"savedump", "diff", data + "@start", data, "--json"}).out).at("removed") ==
        1);
  CHECK(Run(On("diff", {data})).status == 0);
}

TEST_CASE_FIXTURE(Story, "find gives whole IDs, to a script too") {
  CHECK_CONTAINS(Output(On("find", {"--name", "ann"})), "0x00000001:1  Mobile");
  CHECK(JsonOutput(On("find", {"--name", "ann", "--fields", "hue"})).at(0).at("generation") == 1);
}

TEST_CASE_FIXTURE(Story, "find filters, sums and groups, and suggests a spelling") {
  const Words richest = On("find", {"--type", "Gold", "--sum", "amount", "--group-by", "owner"});
  CHECK(Json{Column(richest, "name"), Column(richest, "sum")} ==
        Json::parse(R"([["ann","bob"],[30,5]])"));
  CHECK(Column(On("find", {"--type", "Item", "--count"}), "count") == Json{4});
  CHECK(Column(On("find", {"--where", "amount >= 5", "--where", "amount<30"}), "serial") ==
        Json{0x40000004});
  CHECK(Column(On("find", {"--at", "1", "--name", "SCRIPT", "--where", "metal=kMithril"}),
               "owner") == Json{1});
  CHECK(Column(On("find", {"--area", "400,0,600,20", "--map", "1"}), "serial") ==
        Json{2, 0x40000003, 0x40000004});
  CHECK(Column(On("find", {"--owner", "1"}), "serial") == Json{0x40000000, 0x40000002});
  CHECK(Column(On("find", {"--at", "1", "--where", "true_name~Glam"}), "serial").empty());
  CHECK_CONTAINS(Run(On("find", {"--type", "Swrod"})).err, "did you mean Sword?");
  CHECK_CONTAINS(Run(On("find", {"--where", "locaton.x>1"})).err, "did you mean location.x?");
}

TEST_CASE_FIXTURE(Story, "find sorts, and diff filters by type, area and owner") {
  const auto amounts = [&](Words more) {
    more.insert(more.end(), {"--type", "Gold", "--sort", "amount"});
    return Column(On("find", more), "amount");
  };
  CHECK(amounts({}) == Json{5, 30});
  CHECK(amounts({"--desc"}) == Json{30, 5});
  CHECK(amounts({"--limit", "1"}) == Json{5});

  const auto changed = [&](Words more) {
    more.insert(more.end(), {"1", "2", "--json"});
    return Json::parse(Run(On("diff", more)).out).at("changed");
  };
  CHECK(changed({}) == 3);
  CHECK(changed({"--type", "Sword"}) == 1);
  CHECK(changed({"--type", "Gold"}) == 0);
  CHECK(changed({"--owner", "2"}) == 2);  // Bob's bag, and the sword that came into it.
  CHECK(changed({"--area", "0,0,20,20"}) == 2);
  CHECK(changed({"--area", "100,0,200,20"}) == 0);
}

TEST_CASE_FIXTURE(Story, "players' text stays text in JSON, SQL and HTML, and secrets stay out") {
  const std::string lines = Output(On("export", {"--format", "jsonl", "--at", "1"}));
  std::istringstream in(lines);
  int count = 0;
  for (std::string line; std::getline(in, line); ++count)
    CHECK(Json::parse(line).contains("generation"));
  CHECK(count == 7);
  Output(On("export", {"--format", "sqlite", "-o", dir / "w.sqlite", "--at", "1"}));
  CHECK(Output({"sqlite3", dir / "w.sqlite",
                "SELECT substr(name, 1, 10), owner, json_extract(fields, '$.metal') FROM objects "
                "JOIN refs ON source = serial WHERE field = 'smith'"}) ==
        "<script>'\"|1|kMithril\n");
  CHECK(Run(On("export", {"-o", data + "/manifest"})).status == 1);
  const std::string page = Output(On("report", {"--at", "1", "--currency", "Gold"}));
  CHECK_CONTAINS(page, "No problems found");
  CHECK(page.find("<script") == std::string::npos);
  CHECK((lines + page + ReadFile(dir / "w.sqlite")).find("Glamdring") == std::string::npos);
}

TEST_CASE_FIXTURE(
    Story,
    "verify reports every changed byte, cut and removed file, and salvage rescues the rest") {
  const std::string copy = dir / "copy";
  std::filesystem::copy(data, copy);
  const auto is_reported = [&] { return Run({"savedump", "verify", copy}).status == 1; };
  const auto size_of = [&](const std::string& name) {  // A journal's last sector ends in filler.
    const std::string bytes = ReadFile(data + name);
    return name.ends_with(".skj") ? bytes.find_last_not_of("-~") + 1 : bytes.size();
  };
  for (const std::string name : {"/manifest", "/base-000001.skb", "/journal-000002.skj"}) {
    const std::string intact = ReadFile(data + name);
    for (std::size_t at = 0; at < size_of(name); at += static_cast<std::size_t>(Scaled(97, 1))) {
      CAPTURE(at);
      WriteFile(copy + name,
                std::string(intact).replace(at, 1, 1, static_cast<char>(intact[at] ^ 16)));
      REQUIRE(is_reported());
      WriteFile(copy + name, intact.substr(0, at));
      REQUIRE(is_reported());
    }
    std::filesystem::remove(copy + name);
    CHECK(is_reported());
    WriteFile(copy + name, intact);
  }
  CHECK_FALSE(is_reported());
  std::filesystem::resize_file(copy + "/journal-000002.skj", size_of("/journal-000002.skj") - 1);
  CHECK(JsonOutput({"savedump", "salvage", copy, dir / "rescued"}).at("later_snapshots_lost") ==
        Json{3});
  CHECK(Run({"savedump", "diff", data + "@2", dir / "rescued"}).status == 0);
}

// Goes round the World, which would refuse to make a cycle.
void ForceInto(Ref<Item> item, Ref<WorldObject> parent) {
  SavedMember<Ref<WorldObject>>(*item.Edit(), detail::saved::kParent.name) = parent;
  RareValuesOf(*parent.Edit()).MakeChildren().Append(item);
}

TEST_CASE("a cycle and a very deep chain neither hang nor crash it") {
  const TempDir dir;
  const std::string data = dir / "data";
  {
    World world;
    const Ref<Item> first = world.Create<Container>();
    const Ref<Item> second = world.Create<Container>();
    ForceInto(first, second);
    ForceInto(second, first);
    Ref<Item> bottom = world.Create<Container>();
    for (int i = 0; i < kDeepChain; ++i) {
      const Ref<Item> next = world.Create<Container>();
      static_cast<void>(world.PutIn(next, std::exchange(bottom, next)));
    }
    OpenOptions options;
    options.directory = data;
    world.Open(options);
    REQUIRE(world.Close().Saved());
  }
  CHECK_CONTAINS(Run({"savedump", "verify", data}).out,
                 "is inside itself: a containment cycle\n1 problems");
  CHECK_CONTAINS(Output({"savedump", "tree", data, "0x40000000"}), "listed above already");
  CHECK_CONTAINS(Output({"savedump", "tree", data, "0x40000002"}).substr(100'000),
                 "[" + std::to_string(kDeepChain) + "] Container");
  CHECK(JsonOutput({"savedump", "find", data, "--owner", "0x40000002", "--count"})
            .at(0)
            .at("count") == kDeepChain);
  CHECK(JsonOutput({"savedump", "history", data, "0x40000001"}).size() == 1);
  CHECK(Run({"sh", "-c", "\"$0\" export \"$1\" | head -c 1", ProgramPath("savedump"), data}).err ==
        "");
}

TEST_CASE_FIXTURE(Story,
                  "find takes values as they are printed, and refuses what could match nothing") {
  const auto count = [&](const Words& filters) {
    return JsonOutput(On("find", Joined(filters, {"--at", "snapshot 1"}))).size();
  };
  CHECK(count({"--where", "parent=0x40000000:1"}) == 2);
  CHECK(count({"--where", "parent=0x40000000:2"}) == 0);
  CHECK(count({"--type", "Gold", "--where", "amount<1,000"}) == 2);
  CHECK(count({"--where", "name=\">x\""}) == 0);
  CHECK(count({"--map", "Trammel"}) == count({"--map", "Map 1"}));
  CHECK(count({"--map", "trammel", "--type", "Gold"}) == 2);
  CHECK(Column(On("find", {"--at", "#1", "--type", "Gold", "--fields", "hue, amount"}), "amount") ==
        Json{30, 5});
  for (const auto& [filters, cause] : std::vector<std::pair<Words, std::string>>{
           {{"--where", "amount=>500"}, "has =>, which is none of"},
           {{"--where", "amount<>5"}, "has <>"},
           {{"--where", "amount=lots"}, "amount is a number, which \"lots\" is not"},
           {{"--where", "amount~5"}, "amount is not text"},
           {{"--where", "parent=ann"}, "parent is an ID"},
           {{"--where", "visible=yes"}, "visible is true or false"},
           {{"--where", "metal=kIrn"}, "did you mean kIron?"},
           {{"--sum", "name"}, "name is text, so it has no sum"},
           {{"--sum", "parent"}, "parent is an ID, so it has no sum"},
           {{"--map", "Feluca"}, "did you mean Felucca?"}}) {
    const Ran refused = Run(On("find", Joined(filters, {"--at", "1"})));
    CHECK(refused.status == 2);
    CHECK_CONTAINS(refused.err, cause);
  }
  CHECK(Column(On("find", {"--type", "Gold", "--as-text"}), "owner_name") == Json{"ann", "bob"});
}

TEST_CASE_FIXTURE(Story, "map puts what a search finds where its outermost holder is") {
  const auto found = [&](const Words& filters) {
    const Json map = JsonOutput(On("map", Joined(filters, {"--at", "1"})));
    Json spots = Json::array();
    for (const Json& object : map.at("objects"))
      spots.push_back({object.at("x"), object.at("owner_name")});
    return spots;
  };
  CHECK(found({}) == Json{{10, nullptr}, {500, nullptr}});
  CHECK(found({"--type", "Gold"}) == Json{{10, "ann"}, {500, "bob"}});
  CHECK(found({"--type", "Gold", "--where", "amount<10"}) == Json::array({{500, "bob"}}));
  CHECK(found({"--owner", "ann", "--name", "script"}) == Json::array({{10, "ann"}}));
  CHECK(found({"--type", "Gold", "--area", "0,0,99,99"}) == Json::array({{10, "ann"}}));
  CHECK_CONTAINS(Run(On("map", {"--type", "Glod"})).err, "did you mean Gold?");
}

TEST_CASE("every command works beside a server that is writing, compacting and pruning") {
  const TempDir dir;
  const std::string data = dir / "data";
  WriteFile(dir / "c.toml",
            "[server]\ntick='2ms'\n[snapshots]\nconfirm='none'\nevery='4ms'\n[retention]\nhistory='"
            "300ms'\njournal_"
            "multiple=0.5");
  const RunningServer server(data, {"--config", dir / "c.toml"});
  const Process bots = server.Bots(5, 120);
  const std::vector<Words> commands = {{"info"},
                                       {"snapshots"},
                                       {"stats"},
                                       {"schema"},
                                       {"verify"},
                                       {"show", "0x40000000"},
                                       {"tree", "0x40000001"},
                                       {"refs", "1"},
                                       {"history", "0x40000000"},
                                       {"export"},
                                       {"report"}};
  WaitFor("compactions", [&] {
    for (Words words : commands) {
      words.insert(words.begin() + 1, data);
      words.insert(words.begin(), "savedump");
      Output(words);
    }
    CHECK(Run({"savedump", "diff", data, data}).err == "");
    CHECK(GoldIn(data) == 1'000'000'000);
    return server.Status().at("compactions") > Scaled(15, 150);
  });
}

TEST_CASE("find shows a dead link as null, and does not pass over a game's field") {
  const TempDir dir;
  {
    World world;
    world.Open({.directory = dir / "data"});
    const Ref<Mobile> ann = world.Create<Mobile>();
    const Ref<Mobile> bob = world.Create<Mobile>();
    for (const Ref<Mobile>& owner : {ann, bob}) world.Create<Pet>()->owner = owner;
    world.Delete(bob);
    world.CreateAt<Mobile>(bob.Id().serial);
    REQUIRE(world.Close().Saved());
  }
  const auto find = [&](const Words& more) {
    return Joined({"savedump", "find", dir / "data"}, more);
  };
  const Json pets = JsonOutput(find({"--type", "Pet", "--fields", "owner"}));
  CHECK(Json{pets.at(0).at("owner"), pets.at(1).at("owner")} == Json{1, nullptr});
  CHECK(JsonOutput(find({"--where", "fields.owner=null"})).size() == 1);
  CHECK(JsonOutput(find({"--type", "Pet", "--fields", "object.owner"})).at(0).at("owner") == 3);
  CHECK_CONTAINS(Run(find({"--group-by", "owner"})).err,
                 "write fields.owner for that, or object.owner");
}

}  // namespace
}  // namespace shardkeep::test
