// admin erase, on a Host, on the stock server, and between worlds.
#include <filesystem>

#include "host/repair/studio.h"
#include "support/residue.h"

namespace shardkeep::test {
namespace {

constexpr const char* kErasedName = "annsecret";

TEST_CASE_FIXTURE(Studio, "a Host erases an object, and history keeps all but what is personal") {
  const Ref<Knight> knight = world->Create<Knight>();
  const Ref<Blade> stolen = world->Create<Blade>();
  const Ref<Item> pack = world->Create<Pouch>();
  pack.Edit()->SetLayer(kBackpackLayer);
  stolen.Edit()->SetName("the victim's sword");
  world->Transact({.action = "arrive", .actor = knight}, [&] {
    const Editor<Knight> edit = knight.Edit();
    edit->SetName(kErasedName);
    edit->logins_by_address = {{"10.9.8.7", 3}, {"10.9.8.6", 4}};
    edit->pin = 0x1234'5678;
    edit->gold = 70;
    world->Mint("gold", 70);
    REQUIRE(world->Equip(pack, knight) == Outcome::kDone);
  });
  world->Transact({.action = "steal", .actor = knight},
                  [&] { REQUIRE(world->PutIn(stolen, pack) == Outcome::kDone); });
  REQUIRE(world->SaveNow({.name = "then"}).Saved());
  REQUIRE(FilesWith("10.9.8.7", data) != "");

  CHECK_CONTAINS(TryAdmin({"erase", kErasedName}).err, "give each with --object");
  CHECK_CONTAINS(TryAdmin({"erase", "--object", "0x99:1", "--apply"}).err, "there is no object");
  CHECK_CONTAINS(Admin({"erase", "--object", ToString(knight)}), "history keeps Knight.side");
  CHECK(knight);
  CHECK_CONTAINS(Admin({"erase", "--object", ToString(knight), "--apply"}), "The erasure is done.");
  CHECK((!knight && !stolen));
  for (const char* const text : {kErasedName, "10.9.8.7"}) CHECK(FilesWith(text, data) == "");

  const Json then =
      JsonOutput({"savedump", "show", data, ToString(knight), "--at", "then", "--show-secrets"})
          .at("fields");
  CHECK((then.at("gold") == 70 && then.at("pin") == 0 && then.at("logins_by_address").size() == 2));
  const std::string history = Output({"savedump", "log", data, "--object", ToString(stolen)});
  CHECK_CONTAINS(history, "steal  by Knight " + ToString(knight) + "\n");
  CHECK_CONTAINS(history, "the victim's sword");
  CHECK_CONTAINS(Output({"savedump", "verify", data}), "\nok\n");

  const ObjectId erased = knight.Id();
  Start("then");
  CHECK((!world->Find(erased) && Gold() == 0));
}

struct Customers {
  static void Play(const RunningServer& server, const std::string& name) {
    Client player(server.port);
    REQUIRE(player.Ask("register " + name + " pw").starts_with("ok"));
    for (const char* const command : {"walk n", "withdraw 5", "walk s"}) player.Ask(command);
  }

  void CheckIsGoneFrom(const std::string& directory) const {
    for (const std::string& text : {std::string(kErasedName), hash})
      CHECK(FilesWith(text, directory) == "");
  }

  void NoteHash(const RunningServer& server) {
    server.Admin({"save"});
    hash = JsonOutput({"savedump", "find", server.data, "--type", "Account", "--where",
                       std::string("name=") + kErasedName, "--fields", "password_hash",
                       "--show-secrets"})
               .at(0)
               .at("password_hash");
    REQUIRE(FilesWith(hash, server.data) != "");
  }

  TempDir dir;
  std::string data = dir / "data";
  std::string hash;
};

TEST_CASE_FIXTURE(Customers, "an erased account is in no file, on any timeline, and stays gone") {
  const Words config = {"--config", dir / "c.toml"};
  std::filesystem::create_directory(dir / "backups");
  WriteFile(config[1],
            "[[snapshots.schedule]]\nname = 'often'\ncron = '@yearly'\nbackup_to = 'backups'\n");
  std::optional<RunningServer> server(std::in_place, data, config);
  Play(*server, "bob");
  server->Admin({"save", "--name", "without"});
  Play(*server, kErasedName);  // On a timeline that is then left.
  server->Stop(SIGKILL);
  server.emplace(data, Joined(config, {"--from", "without"}));
  Play(*server, kErasedName);
  NoteHash(*server);
  server->Admin({"delete", IdOn(server->Admin({"accounts", "--name", kErasedName}), "Player")});
  server->Admin({"revert", "--action", "admin delete", "--apply"});
  server->Admin({"save", "--full", "--name", "with"});
  server->Admin({"backup", dir / "copy"});
  const Json copied = JsonOutput({"savedump", "snapshots", dir / "copy"}).at(0);
  const std::string backup = dir / "backups/often-" +  // As the schedule names its own.
                             copied.at("time").get<std::string>().substr(0, 10) + "-" +
                             copied.at("snapshot").dump();
  std::filesystem::rename(dir / "copy", backup);

  Client online(server->port);
  REQUIRE(online.Ask(std::string("login ") + kErasedName + " pw").starts_with("ok"));
  const std::string output = server->Admin({"erase", "AnnSecret", "--apply"});
  CHECK_CONTAINS(output, "not reached   " + backup);
  CHECK(online.Reply() == "");
  CheckIsGoneFrom(data);
  CHECK(FilesWith("bob", data) != "");
  CHECK(server->Status().at("erasure").is_null());
  CHECK(Output({"savedump", "verify", data}).ends_with("\nok\n"));
  CHECK(server->Admin({"audit"}).find("no change went round") != std::string::npos);

  server.reset();
  for (const char* const point : {"with", "without"}) {
    server.emplace(data, Joined(config, {"--from", point}));
    CHECK_CONTAINS(server->Admin({"accounts"}), "1 account,");
    CHECK(JsonOutput({"savedump", "find", data, "--type", "Player"}).size() == 1);
    CHECK(GoldIn(data) == 1'000'000'000);
    server.reset();
  }
  server.emplace(data, config);
  Play(*server, kErasedName);  // The name is free.
}

TEST_CASE_FIXTURE(Customers, "an erasure finds a character that the account has since replaced") {
  const RunningServer server(data);
  Play(server, kErasedName);
  NoteHash(server);
  server.Admin({"delete", IdOn(server.Admin({"accounts"}), "Player")});
  REQUIRE(Client(server.port).Ask(std::string("login ") + kErasedName + " pw").starts_with("ok"));
  CHECK_CONTAINS(server.Admin({"erase", "--object", IdOn(server.Admin({"accounts"}), "Player")}),
                 "leaves the player's account");
  CHECK_CONTAINS(server.Admin({"erase", kErasedName, "--apply"}), "which is only in history");
  CheckIsGoneFrom(data);
}

TEST_CASE_FIXTURE(Customers,
                  "an erasure survives kills, and finds an account that was deleted before") {
  std::optional<RunningServer> server(std::in_place, data);
  Play(*server, kErasedName);
  NoteHash(*server);
  for (int i = 0; i < 12; ++i)
    server->Admin({"save", "--full", "--name", "point" + std::to_string(i)});
  server->Admin({"delete", IdOn(server->Admin({"accounts"}), "\" 0x8")});
  {
    const Process erase({"shardkeep", "admin", "--data", data, "erase", kErasedName, "--apply"});
    WaitFor("the deletion",
            [&] { return erase.OutputSoFar().find("erased") != std::string::npos; });
    CHECK_CONTAINS(erase.OutputSoFar(), "which is only in history");
    server->Stop(SIGKILL);
  }
  for (int kill = 0; kill < 5; ++kill) {
    server.emplace(data);
    std::this_thread::sleep_for(std::chrono::milliseconds(20 * kill));
    server->Stop(SIGKILL);
    CHECK(Output({"savedump", "verify", data}).ends_with("\nok\n"));
  }
  server.emplace(data);
  WaitFor("the erasure", [&] {
    return FilesWith(kErasedName, data).empty() && server->Status().at("erasure").is_null();
  });
  CheckIsGoneFrom(data);
  CHECK(JsonOutput({"savedump", "find", data, "--type", "Player"}).empty());
}

TEST_CASE_FIXTURE(Customers,
                  "a stopped world is erased from, and so is a database that follows it") {
  std::filesystem::create_directory(dir / "sql");
  {
    const RunningServer server(data);
    Play(server, kErasedName);
    NoteHash(server);
  }
  const Process follower(
      {"savedump", "export", data, "--format", "sqlite", "--follow", "-o", dir / "sql/w.sqlite"});
  WaitFor("the export", [&] { return !FilesWith(kErasedName, dir / "sql").empty(); });
  const Words erase = {"shardkeep", "admin", "--data", data, "--offline", "erase", kErasedName};
  const std::string files = Fingerprint(data);
  CHECK_CONTAINS(Output(erase), "would erase   Player");
  CHECK(Fingerprint(data) == files);
  CHECK_CONTAINS(Output(Joined(erase, {"--apply"})), "follows at the next start");
  CheckIsGoneFrom(data);
  CHECK_CONTAINS(Run(erase).err, "there is no account");
  RunningServer(data).WaitForLog("is done; backups");
  WaitFor("the export to follow", [&] { return FilesWith(kErasedName, dir / "sql").empty(); });
}

TEST_CASE_FIXTURE(Customers,
                  "an erasure follows a traveller back through the exchange and each world") {
  std::filesystem::create_directory(dir / "x");
  std::map<std::string, RunningServer> servers;
  const auto start = [&](const std::string& name, const Words& more = {}) -> RunningServer& {
    WriteFile(dir / name + ".toml",
              "[exchange]\ndirectory = 'x'\npoll = '20ms'\nname = '" + name + "'\n");
    servers.erase(name);
    return servers.try_emplace(name, dir / name, Joined(more, {"--config", dir / name + ".toml"}))
        .first->second;
  };
  const Words worlds = {"east", "north", "west"};
  for (const std::string& name : worlds) start(name).Admin({"save", "--name", "first"});
  servers.at("west").Admin({"save", "--name", "second"});
  Play(servers.at("east"), kErasedName);
  NoteHash(servers.at("east"));
  const Words journey = {"east", "north", "east", "west"};
  for (std::size_t hop = 0; hop + 1 < journey.size(); ++hop) {
    const RunningServer& here = servers.at(journey[hop]);
    here.Admin({"save", "--name", "visit" + std::to_string(hop)});
    WaitFor("the worlds to meet",
            [&] { return here.Status().at("exchange").at("worlds").size() == 2; });
    here.Admin({"transfer", IdOn(here.Admin({"accounts"}), "Player"), "--to", journey[hop + 1]});
  }
  REQUIRE(FilesWith(hash, dir / "x") != "");
  CHECK_CONTAINS(servers.at("east").TryAdmin({"erase", kErasedName}).err, "has left for west");

  start("west", {"--from", "second"});  // The traveller lands again, and has a second record.
  servers.erase("north");               // It finds the request when it is back.
  servers.at("west").Admin({"erase", kErasedName, "--apply"});
  CheckIsGoneFrom(dir / "west");
  servers.at("east").WaitForLog("is done; backups");
  start("north").WaitForLog("is done; backups");
  WaitFor("the mail to be taken", [&] { return FilesWith("SKLETTR", dir / "x/mail").empty(); });
  for (const char* const directory : {"x", "east", "north", "west"})
    CheckIsGoneFrom(dir / directory);

  for (const auto& [name, point] :
       {std::pair("east", "visit0"), {"north", "visit1"}, {"west", "first"}}) {
    CAPTURE(name);
    CAPTURE(point);
    const RunningServer& server = start(name, {"--from", point});
    CHECK_CONTAINS(server.Admin({"accounts"}), "0 accounts");
    CHECK(JsonOutput({"savedump", "find", server.data, "--type", "Player"}).empty());
  }
}

}  // namespace
}  // namespace shardkeep::test
