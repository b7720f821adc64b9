#include <filesystem>
#include <list>
#include <random>
#include <thread>

#include "base/concat.h"
#include "savedump/explorer/running_explorer.h"
#include "savedump/story.h"

namespace shardkeep::test {
namespace {

// The command line that a request stands for. Its values must need no decoding.
Words CommandFor(const std::string& path, const std::string& request) {
  const std::size_t mark = request.find('?');
  Words words = {"savedump", request.substr(0, mark), path, "--json"};
  std::istringstream query(mark == std::string::npos ? "" : request.substr(mark + 1));
  for (std::string option; std::getline(query, option, '&');)
    words.push_back(option.starts_with("serial=") ? option.substr(7) : "--" + option);
  return words;
}

void CheckSameAsCommand(const RunningExplorer& explorer, const std::string& path,
                        const std::string& request) {
  CAPTURE(request);
  const HttpAnswer answer = explorer.Get("/api/" + request);
  const Ran ran = Run(CommandFor(path, request));
  REQUIRE_MESSAGE(answer.status == 200, answer.body);
  CHECK(answer.body == ran.out);
  CHECK(Json::accept(answer.body));
  CHECK(answer.headers.at("Savedump-Exit-Status") == std::to_string(ran.status));
}

void CheckRefused(const HttpAnswer& answer, int status, const std::string& cause) {
  CHECK(answer.status == status);
  CHECK_CONTAINS(Json::parse(answer.body).at("error"), cause);
}

TEST_CASE_FIXTURE(Story, "the API answers what the commands print, for every kind of save") {
  const RunningExplorer explorer(data);
  for (const char* request :
       {"info", "snapshots?all", "schema?type=Sword", "stats?since=start", "verify", "economy",
        "log?limit=5", "show?serial=0x40000001&at=start&hex&as-text", "tree?serial=2&at=2",
        "locate?serial=0x40000001&at=2", "locate?serial=0x40000001", "refs?serial=1&at=1",
        "history?serial=0x40000001", "diff?since=1&at=2&as-text", "map", "map?type=Sword&at=1",
        "find?type=Gold&sum=amount&group-by=owner",
        "find?where=amount>5&where=hue=0&sort=amount&desc"})
    CheckSameAsCommand(explorer, data, request);
  CHECK(Json::parse(explorer.Ask("find?name=DROP+TABLE%20obj&at=1&sort=name&desc=false")).size() ==
        1);

  Output(On("extract", {"1", "--at", "1", "-o", dir / "ann.skp"}));
  for (const std::string& path : {data + "/base-000001.skb", dir / "sword.bin", dir / "ann.skp"}) {
    const RunningExplorer other(path);
    for (const char* request : {"info", "find", "map"}) CheckSameAsCommand(other, path, request);
  }
}

TEST_CASE_FIXTURE(Story, "map and locate say where things are") {
  const Json map = JsonOutput(On("map", {"--squares", "10"}));
  CHECK(map.at("maps") == Json::parse(R"([{"map":1,"name":null,"count":2}])"));
  CHECK(map.at("area") == Json{0, 0, 549, 49});
  CHECK(map.at("shades").at(0).at("path") == "M0 0h1v1H0M10 0h1v1H10");
  CHECK(map.at("objects").at(1).at("name") == "bob");
  CHECK(JsonOutput(On("map", {"--area", "-20,0,20,20"})).at("count") == 1);
  CHECK(JsonOutput(On("map", {"--limit", "1"})).at("objects").is_null());
  CHECK(JsonOutput(On("map", {"--area", "-9223372036854775808,0,9223372036854775807,99"}))
            .at("count") == 2);
  CHECK_CONTAINS(Run(On("map", {"--type", "Mobil"})).err, "did you mean Mobile?");

  const Words locate = On("locate", {"0x40000001", "--at", "2"});
  CHECK(Column(locate, "type") == Json{"Sword", "Container", "Mobile"});
  CHECK(Column(locate, "x") == Json{nullptr, nullptr, 500});
  CHECK(Run(On("locate", {"0x40000001"})).status == 1);
}

TEST_CASE("the pages of a list add up to the whole of it") {
  const TempDir dir;
  {
    World world;
    world.Open({.directory = dir / "data"});
    const Ref<Container> chest = world.Create<Container>();
    const Ref<Mobile> smith = world.Create<Mobile>();
    for (int i = 0; i < 1500; ++i) {  // The log is read backwards in runs, and this takes two.
      world.Transact({.action = i % 100 == 0 ? "forge" : "mend"}, [&] {
        const auto sword = world.Create<Sword>();
        sword->SetHue(i * 7 % 11);
        if (i % 100 != 0) return;
        sword->smith = smith;
        REQUIRE(world.PutIn(sword, chest) == Outcome::kDone);
      });
      if (i % 200 == 0) REQUIRE(world.SaveNow().Saved());
    }
    REQUIRE(world.Close().Saved());
  }
  const RunningExplorer explorer(dir / "data");
  for (const std::string request :
       {"find?owner=0x40000000", "find?owner=0x40000000&sort=hue&desc", "find?group-by=hue",
        "tree?serial=0x40000000", "refs?serial=1", "snapshots?all", "log?action=forge",
        "history?serial=0x40000000", "diff?since=2&owner=0x40000000"}) {
    CAPTURE(request);
    const auto rows_of = [&](const std::string& paging) {
      const Json answer = Json::parse(explorer.Ask(request + paging));
      return answer.is_object() ? answer.at("objects") : answer;
    };
    const bool counts_back = request.starts_with("log") || request.starts_with("history");
    const Json whole = rows_of("");
    REQUIRE(whole.size() > 4);
    Json joined = Json::array();
    for (std::size_t offset = 0; offset < whole.size() + 4; offset += 4) {
      const Json page = rows_of("&limit=4&offset=" + std::to_string(offset));
      CHECK(page.size() <= 4);
      joined.insert(counts_back ? joined.begin() : joined.end(), page.begin(), page.end());
    }
    CHECK(joined == whole);
  }
}

// The commands make no index, so they are the reference.
TEST_CASE("an index that follows a world answers as a fresh reading does") {
  const TempDir dir;
  const std::string data = dir / "data";
  std::mt19937 random(7);
  World world;
  world.Open({.directory = data});
  REQUIRE(world.SaveNow().Saved());
  const RunningExplorer explorer(data);
  std::vector<Ref<Item>> items;
  const Ref<Mobile> smith = world.Create<Mobile>();
  const auto pick = [&] { return items[random() % items.size()]; };
  const auto scatter = [&](Ref<Item> item) {
    world.MoveTo(item, static_cast<MapId>(random() % 2),
                 {static_cast<int>(random() % 200) - 100, static_cast<int>(random() % 50), 0});
  };
  Words moments;
  for (int round = 0; round < Scaled(10, 100); ++round) {
    CAPTURE(round);
    // New types come late, and one round empties whole pages.
    for (int i = 0; i < (round % 5 == 0 ? 2500 : 30); ++i) {
      items.push_back(round < 2 || i % 3 == 0 ? Ref<Item>(world.Create<Container>())
                                              : world.Create<Sword>());
      scatter(items.back());
    }
    for (int i = 0; i < 60; ++i) {
      const Ref<Item> item = pick();
      if (i % 3 == 0) static_cast<void>(world.PutIn(item, pick()));
      if (i % 3 == 1) scatter(item);
      if (const Ref<Sword> sword = item.As<Sword>())
        sword.Edit()->smith = i % 2 == 0 ? smith : nullptr;
    }
    for (std::size_t i = 0; i < (round % 5 == 3 ? 2100 : 10); ++i) world.Delete(items[i]);
    std::erase(items, nullptr);
    moments.push_back(std::to_string(ToNumber(world.SaveNow({.full = round == 6}).number)));
    if (round == 4) continue;  // The next index has two frames to take in.

    for (const std::string& at : {moments.back(), moments[random() % moments.size()]}) {
      for (const std::string& request :
           {std::string("map?limit=9999&map=0"), std::string("map?limit=9999&map=1&type=Container"),
            std::string("refs?serial=1"), "refs?serial=" + ToString(pick()->Id().serial),
            "locate?serial=" + ToString(pick()->Id().serial)})
        CheckSameAsCommand(explorer, data, detail::Concat(request, "&at=", at));
    }
  }
}

TEST_CASE_FIXTURE(Story, "the explorer notices that another world has taken its path") {
  std::filesystem::copy(data, dir / "served");
  const RunningExplorer explorer(dir / "served");
  CheckSameAsCommand(explorer, dir / "served", "map?at=1");
  std::filesystem::remove_all(dir / "served");
  CheckRefused(explorer.Get("/api/map?at=1"), 404, "no such file or directory");
  Output({"shardkeep", "generate", "--data", dir / "served", "--items", "9", "--mobiles", "9"});
  CheckSameAsCommand(explorer, dir / "served", "map?at=1");
}

TEST_CASE_FIXTURE(Story, "no request shows a secret, names a path or writes a file") {
  std::filesystem::copy(data, dir / "other");
  const RunningExplorer explorer(data);
  for (const char* request :
       {"show?serial=0x40000001&at=1&hex&as-text", "find?at=1&fields=true_name", "diff?since=1",
        "log", "find?at=1&group-by=true_name", "history?serial=0x40000001&all"})
    CHECK(explorer.Ask(request).find("Glamdring") == std::string::npos);
  CHECK(explorer.Ask("find?at=1&where=true_name~Glam") == "[]\n");
  CheckRefused(explorer.Get("/api/show?serial=0x40000001&at=1&show-secrets"), 400,
               "no option \"show-secrets\"");
  CheckRefused(explorer.Get("/api/show?serial=0x40000001&at=--show-secrets"), 404,
               "no restore point");
  for (const std::string option : {"help", "PATH", "OTHER", "output", "version", ""})
    CheckRefused(explorer.Get("/api/diff?since=1&" + option + "=" + dir / "other"), 400,
                 "no option");
  for (const std::string command : {"stats", "diff"})
    CheckRefused(explorer.Get("/api/" + command + "?since=" + dir / "other"), 404,
                 "no restore point");
  for (const std::string command : {"export", "report", "extract", "salvage", "serve", "--help"})
    CheckRefused(explorer.Get("/api/" + command), 404, "no command");
  CheckRefused(explorer.Get("/../manifest"), 404, "no such page");
  CheckRefused(explorer.Get("/api/show"), 400, "required");
  CheckRefused(explorer.Get("/api/show?serial=0x99"), 404, "has no object 0x99");
  CheckRefused(explorer.Get("/api/find?limit=many"), 400, "many");
}

TEST_CASE_FIXTURE(Story, "the explorer is for this machine, unless it has a token") {
  const RunningExplorer open(data);
  CheckRefused(open.Get("/api/info", {{"Authorization", ""}}), 401, "give the token");
  CHECK(open.token != RunningExplorer(data).token);
  for (const char* host : {"localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:80"})
    CHECK(open.Get("/api/info", {{"Host", host}}).status == 200);
  for (const char* host : {"shard.example", "localhost.example", "127.0.0.1.example:80"}) {
    CheckRefused(open.Get("/api/info", {{"Host", host}}), 403, "Host");
    CheckRefused(open.Get("/", {{"Host", host}}), 403, "Host");
  }
  CheckRefused(open.Get("/api/info", {{"Sec-Fetch-Site", "cross-site"}}), 403, "another site");
  CHECK_CONTAINS(open.Get("/").headers.at("Content-Security-Policy"), "default-src 'none'");

  const auto refusal = [&](const Words& more) {
    const Ran ran = Run(On("serve", more));
    CHECK(ran.status != 0);
    return ran.err;
  };
  CHECK_CONTAINS(refusal({"--host", "0.0.0.0"}), "needs --token-file");
  CHECK_CONTAINS(refusal({"--port", std::to_string(open.port)}), "in use");
  WriteFile(dir / "token", "short\n");
  CHECK_CONTAINS(refusal({"--token-file", dir / "token"}), "at least 16");

  WriteFile(dir / "token",
            "\xEF\xBB\xBF"
            "0123456789abcdef\r\n");
  const RunningExplorer guarded(data, {"--token-file", dir / "token"});
  for (const char* target : {"/api/info", "/settings.json"}) {
    CheckRefused(guarded.Get(target), 401, "give the token");
    for (const char* guess :
         {"Bearer 0123456789abcde", "Bearer 0123456789abcdef0123456789abcdef", "Bearer"})
      CheckRefused(guarded.Get(target, {{"Authorization", guess}}), 401, "not the token");
    CHECK(
        guarded
            .Get(target, {{"Authorization", "Bearer 0123456789abcdef"}, {"Host", "shard.example"}})
            .status == 200);
  }
}

TEST_CASE("slow and huge requests are bounded, and hold up no other") {
  const TempDir dir;
  Output({"shardkeep", "generate", "--data", dir / "data", "--items", "120000", "--mobiles", "10"});
  const RunningExplorer explorer(dir / "data");
  const auto answer_to = [&](const std::string& bytes) {
    Client client(explorer.port);
    client.Send(bytes);
    return client.Reply();
  };

  // More than there are threads: some never finish asking, and some never read their answers.
  const std::string headers =
      "Host: localhost\r\nAuthorization: Bearer " + explorer.token + "\r\n\r\n";
  std::list<Client> idlers;
  for (int i = 0; i < 40; ++i) {
    idlers.emplace_back(explorer.port)
        .Send(i < 8 ? "GET /api/map?limit=30000 HTTP/1.1\r\n" + headers : "GET /api/info HT");
  }
  CHECK(Json::parse(explorer.Ask("info")).at("items") == 120000);
  idlers.back().Send("TP/1.1\r\n" + headers);
  CHECK_CONTAINS(idlers.back().Reply(), "200 OK");  // So it had not been given up on yet.
  idlers.pop_back();

  CHECK_CONTAINS(answer_to("GET /" + std::string(100'000, 'x')), "431");
  const std::string long_line = "X: " + std::string(6000, 'x') + "\r\n";
  CHECK_CONTAINS(answer_to("GET / HTTP/1.0\r\n" + long_line + long_line + long_line + "\r\n"),
                 "431");
  CHECK_CONTAINS(answer_to("POST /api/info HTTP/1.1\r\nContent-Length: 9\r\n\r\n"), "405");
  CHECK_CONTAINS(answer_to("\x16\x03\x01 hello\r\n\r\n"), "400");
  CheckRefused(explorer.Get("/api/find"), 422, "ask for less");
  CheckRefused(explorer.Get("/api/find?limit=1&offset=100000"), 422, "rows");
  CheckRefused(
      explorer.Get("/api/find?limit=45000&fields=location,wear,location,wear,location,wear"), 422,
      "larger than");

  std::string columns = "kind";
  while (columns.size() < 15'000) columns += ",kind";
  CheckRefused(explorer.Get("/api/find?fields=" + columns), 422, "larger than");

  // One that sends a byte now and then is cut off all the same.
  WaitFor("the cut", [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return !idlers.back().Send("T");
  });
}

}  // namespace
}  // namespace shardkeep::test
