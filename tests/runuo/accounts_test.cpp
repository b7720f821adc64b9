#include "base/concat.h"
#include "runuo/saves.h"

namespace shardkeep::test {
namespace {

// The digests were made with the openssl command, of "n?ught or nothing", "Sir Robinbrave and bold"
// and "a/bswordfish".
constexpr const char* kAccountsFile =
    R"(<?xml version="1.0" encoding="utf-8"?>
<accounts count="7">
  <account><username>Plain</username><password>fish &amp; chips</password>
    <chars><char index="0">1</char></chars><ofAFork>kept</ofAFork></account>
  <account><username>md5</username>
    <cryptPassword>EF-3C-DA-7D-AA-B4-82-2F-19-C5-55-82-00-40-2A-4C</cryptPassword>
    <chars><char index="0">999</char></chars></account>
  <account><username>Sir Robin</username>
    <newCryptPassword>DB-24-A3-BC-1D-FD-59-D6-7F-D2-EA-4E-EE-03-1C-F7-C2-09-72-B4</newCryptPassword>
    <accessLevel>Seer</accessLevel><totalCurrency>2.0000010000000001</totalCurrency>
    <chars><char index="4">2</char><char index="1">3</char></chars></account>
  <account><username>a/b</username>
    <newSecureCryptPassword>07-81-C6-11-18-EF-E3-50-2B-99-94-A5-DD-3D-9C-BD-74-23-75-65-22-D1-30-5A-B7-F3-AD-C5-E6-0A-5F-7E-)"
    R"(63-79-13-76-8B-94-A7-30-99-D0-36-1D-86-D3-FC-3A-FF-FD-04-D1-8E-B0-96-61-B3-74-EB-85-0E-6B-BD-B4</newSecureCryptPassword>
    <chars><char index="0">2</char></chars></account>
  <account><username>banned</username><password>pw</password><flags>1</flags>
    <tags><tag name="BanTime">2020-01-01T00:00:00Z</tag><tag name="BanDuration">Infinite</tag></tags></account>
  <account><username>a-while</username><password>pw</password><flags>3</flags>
    <tags><tag name="BanTime">2020-01-01T02:00:00.1234567+02:00</tag><tag name="BanDuration">36525.01:02:03</tag></tags></account>
  <account><username>forgiven</username><password>pw</password><flags>1</flags>
    <tags><tag name="BanTime">2020-01-01T00:00:00Z</tag><tag name="BanDuration">12:00:00</tag></tags></account>
</accounts>)";

struct SavesWithAccounts : Saves {
  SavesWithAccounts() {
    const std::string logged_out = MobileBytes(31, false, {}, {.is_logged_out = true});
    Write({},
          {{1, "Hero", logged_out}, {2, "Hero", logged_out}, {3, "Hero", MobileBytes(31, false)}});
    WriteFile(dir / "Saves/accounts/Accounts.XML", kAccountsFile);
  }

  // With its log, which is one of the files that we write.
  void CheckNoFileHas(const RunningServer& server, const std::string& password) const {
    server.Admin({"save"});
    for (const std::string& text :
         {Fingerprint(data), server.Log(), Output({"savedump", "log", data, "--json"}),
          Output({"savedump", "export", data, "--show-secrets"}),
          Output({"savedump", "export", data, "--show-secrets", "--at", "1"})})
      CHECK(text.find(password) == std::string::npos);
  }
};

std::string AnswerTo(const RunningServer& server, const std::string& line) {
  return Client(server.port).Ask(line);
}

Json AccountIn(const RunningServer& server, const std::string& name) {
  return Json::parse(server.Admin({"accounts", "--json", "--name", name})).at(0);
}

TEST_CASE_FIXTURE(
    SavesWithAccounts,
    "imported players log in with their old names and passwords, unless they are banned") {
  const std::string report = Import().out;
  CHECK(report.starts_with("\nWarnings (2):"));
  for (const char* part : {"\"md5\" lists the character 0x000003E7, which has no record",
                           "0x00000002, which \"Sir Robin\" has already",
                           "Imported 7 accounts, which hold 2000001000 gold"})
    CHECK_CONTAINS(report, part);
  CHECK(Output({"savedump", "export", data}).find("$runuo") == std::string::npos);

  const RunningServer server(data);
  for (const auto& [name, login] :
       std::vector<std::pair<std::string, std::string>>{{"Plain", "PLAIN fish & chips"},
                                                        {"md5", "md5 nöught or nothing"},
                                                        {"Sir Robin", "sir robin brave and bold"},
                                                        {"a/b", "\"a/b\" swordfish"}}) {
    CAPTURE(name);
    CHECK(AnswerTo(server, "login " + login + "x") == "error wrong name or password\n");
    CHECK(AccountIn(server, name).at("has_imported_hash") == (name != "Plain"));
    CHECK_CONTAINS(AnswerTo(server, "login " + login), "ok you are " + name);
    CHECK(AccountIn(server, name).at("has_imported_hash") == false);
    CHECK_CONTAINS(AnswerTo(server, "login " + login), "ok you are " + name);
    CHECK(AnswerTo(server, "login " + login + "x") == "error wrong name or password\n");
  }
  CHECK(AnswerTo(server, "login banned pw") == "error your account is banned\n");
  CHECK(AnswerTo(server, "login banned guess") == "error wrong name or password\n");
  CHECK(AnswerTo(server, "login a-while pw") ==
        "error your account is banned until 2120-01-02T01:02:03.000Z\n");
  CHECK_CONTAINS(AnswerTo(server, "login forgiven pw"), "ok");
  CHECK(AccountIn(server, "robin").at("staff_level") == "Seer");
  for (const char* password : {"fish & chips", "fish &amp; chips", "brave and bold"})
    CheckNoFileHas(server, password);
}

TEST_CASE_FIXTURE(
    SavesWithAccounts,
    "an imported player wakes where they logged out, switches characters and has their gold") {
  REQUIRE(Import().status == 0);
  const RunningServer server(data);
  Client robin(server.port);
  CHECK(robin.Ask("login \"Sir Robin\" brave and bold") == "ok you are Sir Robin 0x00000003:1\n");
  CHECK_CONTAINS(robin.Ask("look"), "at 10,20 on map 2");
  CHECK(robin.Ask("characters") == "  1 0x00000003:1 Zoë (playing)\n  2 0x00000002:1 Zoë\nok\n");
  CHECK_CONTAINS(robin.Ask("switch 3"), "error");
  CHECK(robin.Ask("switch 2") == "ok you are Sir Robin 0x00000002:1\n");
  CHECK_CONTAINS(robin.Ask("look"), "at 70,80 on map 3");
  CHECK_CONTAINS(server.Admin({"accounts", "--online"}),
                 "0x00000002:1 \"Zoë\", playing\n7 accounts, 1 online");
  CHECK_CONTAINS(robin.Ask("withdraw 500"), "ok");
  CHECK(robin.Ask("withdraw") == "ok your account has 2000000500 gold\n");
  CHECK_CONTAINS(robin.Ask("inventory"), "Gold x500");

  // It wakes there once only, and a login displaces whichever character is being played.
  server.Admin({"set", "0x2:1", "map", "127"});
  Client again(server.port);
  CHECK_CONTAINS(again.Ask("login sir robin brave and bold"), "0x00000003");
  robin.Reply();
  CHECK_CONTAINS(robin.events, "somewhere else");
  again.Ask("switch 0x2");
  CHECK_CONTAINS(again.Ask("look"), "at 1000,1000 on map 0");
  CHECK_CONTAINS(server.TryAdmin({"attach", "plain", "0x2:1"}).err, "belongs to Sir Robin");
}

TEST_CASE_FIXTURE(SavesWithAccounts, "a player whose character is gone is told so") {
  REQUIRE(Import().status == 0);
  const auto events_at = [](const RunningServer& server, const std::string& login) {
    Client player(server.port);
    CHECK_CONTAINS(player.Ask("login " + login), "ok you are");
    return player.events;
  };
  {
    RunningServer server(data);
    CHECK(events_at(server, "forgiven pw").empty());  // It has never had one.
    CHECK_CONTAINS(events_at(server, "md5 n?ught or nothing"),
                   "your character is gone, so you have a new one");
    CHECK(events_at(server, "md5 n?ught or nothing").find("gone") == std::string::npos);
    server.Admin({"delete", "0x1:1"});
    server.Admin({"delete", "0x3:1"});
    server.Stop();
  }
  const RunningServer server(data);
  CHECK_CONTAINS(events_at(server, "plain fish & chips"), "your character is gone");
  CHECK_CONTAINS(events_at(server, "sir robin brave and bold"), "one of your characters is gone");
  CHECK(events_at(server, "sir robin brave and bold").find("gone") == std::string::npos);
  CHECK(AccountIn(server, "robin").at("characters").size() == 1);
}

TEST_CASE_FIXTURE(SavesWithAccounts, "taking back a deletion costs an account no other character") {
  REQUIRE(Import().status == 0);
  const RunningServer server(data);
  server.Admin({"delete", "0x3:1"});
  SUBCASE("after a login") { AnswerTo(server, "login sir robin brave and bold"); }
  SUBCASE("after an attach") { server.Admin({"attach", "sir robin", "0x2:1"}); }
  const std::vector<std::string> revert = {"revert", "--action", "admin delete"};
  CHECK(server.Admin(revert).find("stays in the world") == std::string::npos);
  server.Admin({"revert", "--action", "admin delete", "--apply"});
  CHECK(AccountIn(server, "robin").at("characters").size() == 2);
}

TEST_CASE_FIXTURE(SavesWithAccounts, "a ban finds a player whichever character they are in") {
  REQUIRE(Import().status == 0);
  RunningServer server(data);
  const std::string section = IdOn(server.Admin({"accounts", "--name", "plain"}), "\"Plain\" 0x8");
  Client plain(server.port);
  plain.Ask("login plain fish & chips");
  server.Admin({"set", section, "character", IdOn(server.Admin({"add", "Player"}), "added")});
  server.Admin({"ban", "plain"});
  plain.Reply();
  CHECK_CONTAINS(plain.events, "banned");
}

TEST_CASE_FIXTURE(SavesWithAccounts, "a ban that has been answered outlasts a kill") {
  REQUIRE(Import().status == 0);
  {
    WriteFile(dir / "seldom.toml", "[snapshots]\nevery = \"1h\"\n");
    RunningServer server(data, {"--config", dir / "seldom.toml"});
    server.Admin({"ban", "plain"});
    server.Stop(SIGKILL);
  }
  CHECK(AnswerTo(RunningServer(data), "login plain fish & chips") ==
        "error your account is banned\n");
}

TEST_CASE_FIXTURE(SavesWithAccounts, "nobody else can get in the way of a first login") {
  REQUIRE(Import().status == 0);
  const RunningServer server(data);
  CHECK_CONTAINS(AnswerTo(server, "register sir pw"), "ok");
  Client first(server.port);
  Client second(server.port);
  first.Send("login sir robin brave and bold\n");
  CHECK_CONTAINS(second.Ask("login sir robin brave and bold"), "ok you are Sir Robin");
  CHECK_CONTAINS(first.Reply(), "ok you are Sir Robin");
  CHECK_CONTAINS(AnswerTo(server, "login sir pw"), "ok you are sir");
}

TEST_CASE_FIXTURE(
    SavesWithAccounts,
    "staff reset, ban, erase and close registration, and a player changes their password") {
  REQUIRE(Import().status == 0);
  RunningServer server(data);
  Client ann(server.port);
  ann.Ask("register ann old one");
  CHECK_CONTAINS(ann.Ask("password old one fresh"), "put it in double quotes");
  CHECK(ann.Ask("password \"old one\" a fresh one") == "ok your password is changed\n");
  CHECK_CONTAINS(AnswerTo(server, "login ann old one"), "error");
  CheckNoFileHas(server, "a fresh one");
  const std::string section = IdOn(server.Admin({"accounts", "--name", "ann"}), "\"ann\" 0x8");
  CHECK_CONTAINS(server.TryAdmin({"set", section, "password_hash", "text"}).err,
                 "use admin reset-password");

  CHECK_CONTAINS(server.Admin({"ban", "ANN", "--for", "1h", "--reason", "duping"}),
                 "ann is banned until");
  ann.Reply();
  CHECK_CONTAINS(ann.events, ": duping");
  CHECK_CONTAINS(AnswerTo(server, "login ann a fresh one"), "error your account is banned until");
  CHECK(server.TryAdmin({"ban", "ann", "--for", "soon"}).status == 2);
  server.Admin({"unban", "ann"});
  CHECK_CONTAINS(server.TryAdmin({"unban", "ann"}).err, "is not banned");
  CHECK_CONTAINS(AnswerTo(server, "login ann a fresh one"), "ok");

  CHECK(server.TryAdmin({"reset-password", "nobody"}).out.empty());
  const std::string reset = server.Admin({"reset-password", "ann"});
  const std::string password = reset.substr(reset.rfind(' ') + 1, 19);
  CHECK_CONTAINS(AnswerTo(server, "login ann a fresh one"), "error");
  CHECK_CONTAINS(AnswerTo(server, "login ann " + password), "ok");
  CheckNoFileHas(server, password);

  const auto mobiles = [&] { return server.Status().at("mobiles").get<int>(); };
  const int before = mobiles();
  CHECK_CONTAINS(server.Admin({"erase", "sir robin"}), "add --apply");
  CHECK(mobiles() == before);
  server.Admin({"erase", "sir robin", "--apply"});
  CHECK(mobiles() == before - 2);
  CHECK_CONTAINS(AnswerTo(server, "login sir robin brave and bold"), "error");

  server.Admin({"registration", "close"});
  server.Stop();
  CHECK_CONTAINS(Output({"shardkeep", "admin", "--data", data, "--offline", "accounts"}),
                 "7 accounts, 0 online; registration is closed");
  const RunningServer restarted(data);
  CHECK(AnswerTo(restarted, "register bob pw") == "error registration is closed\n");
  CHECK_CONTAINS(AnswerTo(restarted, "login ann " + password), "ok");
  restarted.Admin({"registration", "open"});
  CHECK_CONTAINS(AnswerTo(restarted, "register bob pw"), "ok");
}

TEST_CASE_FIXTURE(SavesWithAccounts,
                  "a faulty accounts file is refused by line, and nothing is imported") {
  const std::string whole = kAccountsFile;
  const auto with = [&](const std::string& old, const std::string& instead) {
    return std::string(whole).replace(whole.find(old), old.size(), instead);
  };
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {whole.substr(0, whole.size() / 2), "cut short"},
           {"", "cut short"},
           {with("<username>md5", "<username>PLAIN"),
            ".XML:5: the account \"PLAIN\": an earlier one has the same name"},
           {with("<newCryptPassword>", "<newCryptPassword>00-"),
            "newCryptPassword is not a digest"},
           {with("2.0000010000000001", "2,5"), "totalCurrency \"2,5\" is not"},
           {with("12:00:00", "noon"), "BanDuration \"noon\" is not"}}) {
    WriteFile(dir / "Saves/accounts/Accounts.XML", text);
    const Ran ran = Import();
    CHECK_CONTAINS(ran.err, cause);
    CHECK(ran.err.find("chips") == std::string::npos);
    CHECK_FALSE(std::filesystem::exists(data));
  }
}

TEST_CASE_FIXTURE(Saves,
                  "each account of the real ServUO sample logs in, or is refused, as it should") {
  const std::string source = RealSaves("servuo-sample");
  if (source.empty()) return;
  std::filesystem::copy(source + "/Saves", dir / "Saves", std::filesystem::copy_options::recursive);
  WriteFile(dir / "Saves/Accounts/Accounts.xml", ReadFile(RealSaves("Accounts.xml")));
  CHECK_CONTAINS(Import().out, "Imported 8 accounts, which hold 900000 gold");
  const RunningServer server(data);
  for (const auto& [name, serial] :
       std::vector<std::pair<std::string, std::string>>{{"plain", "3F"},
                                                        {"md5", "40"},
                                                        {"Sha1", "41"},
                                                        {"sha512", "44"},
                                                        {"two words", "45"},
                                                        {"ban-over", "47"}}) {
    CHECK_CONTAINS(AnswerTo(server, "login " + name + " open sesam"), "error wrong");
    CHECK(AnswerTo(server, "login " + name + " open sesame") ==
          detail::Concat("ok you are ", name, " 0x000000", serial, ":1\n"));
  }
  CHECK(AnswerTo(server, "login banned open sesame") == "error your account is banned\n");
  Client bereft(server.port);
  CHECK_CONTAINS(bereft.Ask("login no-character open sesame"), "ok");
  CHECK_CONTAINS(bereft.events, "your character is gone");
  server.Admin({"save"});
  for (const std::string& text :
       {Fingerprint(data), server.Log(), Output({"savedump", "export", data, "--show-secrets"}),
        Output({"savedump", "export", data, "--show-secrets", "--at", "1"})})
    CHECK(text.find("sesam") == std::string::npos);
}

}  // namespace
}  // namespace shardkeep::test
