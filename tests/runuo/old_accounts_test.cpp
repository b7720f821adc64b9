// Accounts files as shards that have run for years have them.
#include "base/concat.h"
#include "base/words.h"
#include "runuo/saves.h"

namespace shardkeep::test {
namespace {

using detail::Concat;

std::string PlainAccount(const std::string& name, const std::string& password,
                         const std::string& more = "") {
  return Concat("<account><username>", name, "</username><password>", password, "</password>", more,
                "</account>\n");
}

std::string Sha1Account(const std::string& name, const std::string& password) {
  const TempDir dir;
  WriteFile(dir / "salted", name + password);
  return Concat("<account><username>", name, "</username><newCryptPassword>",
                Output({"sha1sum", dir / "salted"}).substr(0, 40),
                "</newCryptPassword></account>\n");
}

struct OldShard : Saves {
  OldShard() {
    Write({}, {{1, "Hero", MobileBytes(31, false)}, {2, "Hero", MobileBytes(31, false)}});
  }

  void WriteAccountsFile(const std::string& bytes) const {
    WriteFile(dir / "Saves/Accounts/accounts.xml", bytes);
  }
  [[nodiscard]] Ran ImportAccounts(const std::string& accounts) const {
    WriteAccountsFile("<accounts>\n" + accounts + "</accounts>");
    return Import();
  }

  // The name of the account that the line gets into, or else the error.
  static std::string WhoLogsIn(const RunningServer& server, const std::string& text) {
    const std::string reply = Client(server.port).Ask("login " + text);
    constexpr std::string_view kOk = "ok you are ";
    return reply.starts_with(kOk) ? reply.substr(kOk.size(), reply.rfind(" 0x") - kOk.size())
                                  : reply;
  }
};

TEST_CASE_FIXTURE(OldShard, "names that differ only in spaces stay apart, and each owner logs in") {
  const Words names = {"ann", "ann ", " ann", "cy dee", "cy  dee", " ", "  ", "", "bob ", " bob"};
  std::string accounts = Sha1Account(" lone ", "pw");
  for (std::size_t i = 0; i < names.size(); ++i) accounts += Sha1Account(names[i], Concat("pw", i));
  const Ran imported = ImportAccounts(accounts);
  CHECK_CONTAINS(imported.out, "Imported 11 accounts");
  CHECK_CONTAINS(imported.out, "the account \"ann \" must be typed in double quotes");

  const RunningServer server(data);
  for (std::size_t i = 0; i < names.size(); ++i) {
    CHECK(WhoLogsIn(server, Concat("\"", names[i], "\" pw", i)) == names[i]);
    CHECK_CONTAINS(WhoLogsIn(server, Concat("\"", names[i], "\" pw", i + 1)), "error wrong");
  }
  CHECK(WhoLogsIn(server, "ann pw0") == "ann");
  CHECK(WhoLogsIn(server, "cy  dee pw4") == "cy  dee");
  CHECK(WhoLogsIn(server, "lone pw") == "lone");
  CHECK(WhoLogsIn(server, "\" lone \" pw") == "lone");
  CHECK(Client(server.port).Ask("register lone mine") == "error that name is taken\n");
  server.Admin({"ban", "ann "});
  CHECK(WhoLogsIn(server, "\"ann \" pw1") == "error your account is banned\n");
  CHECK(WhoLogsIn(server, "ann pw0") == "ann");
}

TEST_CASE_FIXTURE(OldShard, "a password may start or end with a space, or be in quotes itself") {
  REQUIRE(ImportAccounts(Sha1Account("ann", "secret ") + Sha1Account("bob", " secret") +
                         PlainAccount("cy", " both ") + PlainAccount("dee", "   ") +
                         Sha1Account("eve", "\"quoted\""))
              .status == 0);
  const RunningServer server(data);
  for (int time = 0; time < 2; ++time) {  // The first replaces the hash.
    for (const std::string text : {"ann secret ", "ann \"secret \"", "bob \" secret\"",
                                   "bob  secret", "cy \" both \"", "dee \"   \"", "eve \"quoted\""})
      CHECK(WhoLogsIn(server, text) == text.substr(0, text.find(' ')));
    for (const char* text : {"ann secret", "bob secret", "cy both", "dee \" \"", "eve quoted"})
      CHECK_CONTAINS(WhoLogsIn(server, text), "error wrong");
  }
  Client fay(server.port);
  CHECK_CONTAINS(fay.Ask("register fay \" one \""), "ok");
  CHECK_CONTAINS(fay.Ask("password \" one \" \"two \""), "ok");
  CHECK_CONTAINS(WhoLogsIn(server, "fay two"), "error wrong");
  CHECK(WhoLogsIn(server, "fay \"two \"") == "fay");
  Client(server.port).Ask("register gus plain");
  CHECK(WhoLogsIn(server, "  gus   plain  ") == "gus");
}

TEST_CASE_FIXTURE(
    OldShard, "secured gold, sovereigns and unknown elements reach the game, and no address does") {
  const std::string report = ImportAccounts(PlainAccount("ann", "pw", R"(
    <totalCurrency>0.000000005</totalCurrency><sovereigns>51234</sovereigns>
    <chars><char index="3">2</char><char index="0">1</char></chars>
    <SecureAccounts><char index="3">90000017</char><char index="5">30</char></SecureAccounts>
    <email>ann&amp;co@<!-- at -->example.org</email><email>second</email>
    <clientVersion>7.0.15.1</clientVersion><lastIP>192.0.2.1</lastIP>
    <addressList count="1"><ip>192.0.2.2</ip></addressList><accessCheck><ip>192.0.2.*</ip></accessCheck>
    <tags><tag name="From">2001:db8::1</tag><tag name="Pet">Rex</tag></tags>)"))
                                 .out;
  for (const char* part :
       {"which hold 5 gold, 90000047 secured gold, 51234 sovereigns.",
        "Kept 4 other elements of theirs as secret text: 1 clientVersion, 2 email, 1 tags.",
        "has 30 secured gold for a character that it lacks"})
    CHECK_CONTAINS(report, part);
  const std::string shown = Output({"savedump", "export", data});
  for (const char* kept : {"90000017", "51234"}) CHECK_CONTAINS(shown, kept);
  CHECK(shown.find("example.org") == std::string::npos);
  const std::string all = Output({"savedump", "export", data, "--show-secrets"});
  for (const char* address : {"192.0.2", "db8"}) CHECK(all.find(address) == std::string::npos);

  const std::string bank = dir / "bank";
  const std::string program = SHARDKEEP_TEST_GAMES "/bank";
  Output({program, "import-runuo", dir / "Saves", "--data", bank});
  const RunningServer server(bank, {}, program);
  const auto total = [&] { return server.Status().at("conserved").at("gold").at("total"); };
  CHECK(total() == 90000052);
  Client ann(server.port);
  ann.Ask("login ann pw");
  CHECK(ann.Ask("statement") ==
        "  clientVersion 7.0.15.1\n  email ann&co@example.org\n  email second\n"
        "  tags <tags><tag name=\"Pet\">Rex</tag></tags>\nok 35 0 51234\n");
  ann.Ask("switch 2");
  CHECK_CONTAINS(ann.Ask("release 90000018"), "error");
  CHECK_CONTAINS(ann.Ask("release -36"), "error");
  CHECK_CONTAINS(ann.Ask("release 17"), "ok");
  CHECK_CONTAINS(ann.Ask("statement"), "ok 52 90000000 51233\n");
  CHECK(total() == 90000052);
}

TEST_CASE_FIXTURE(OldShard,
                  "an accounts file gives the same accounts however it was saved, or is refused") {
  const auto file = [](const std::string& head, const std::string& e, const std::string& end) {
    return Concat(head, "<accounts>", end, "<account>", end, "<username>Zo", e, "</username>", end,
                  "<password>caf", e, "</password>", end, "<flags>", end, "0", end,
                  "</flags><chars><char>", end, "2", end, "</char></chars></account>", end,
                  "</accounts>", end);
  };
  const auto as_utf16 = [](const std::string& latin1) {
    std::string wide = "\xFF\xFE";
    for (const char c : latin1) wide += {c, '\0'};
    return wide;
  };
  const auto declaring = [](const std::string& encoding) {
    return "<?xml version=\"1.0\" encoding=\"" + encoding + "\"?>";
  };
  for (const std::string& bytes :
       {file("", "é", "\n"), file("\xEF\xBB\xBF" + declaring("utf-8"), "é", "\r\n"),
        file("", "é", "\r"), file("", "&#233;", "\n"), file("", "<![CDATA[é]]>", "\n"),
        file(declaring("ISO-8859-1"), "\xE9", "\r\n"), as_utf16(file("", "\xE9", "\r\n")),
        file("", "é", "\n") + std::string(4096, '\0')}) {
    CAPTURE(detail::Printable(bytes.substr(0, 200)));
    WriteAccountsFile(bytes);
    std::filesystem::remove_all(data);
    REQUIRE(Import().status == 0);
    CHECK(Client(RunningServer(data).port).Ask("login Zoé café") ==
          "ok you are Zoé 0x00000002:1\n");
  }
  std::filesystem::remove_all(data);
  for (const char* encoding : {"utf-8", "windows-1252"}) {
    WriteAccountsFile(file(declaring(encoding), "\xE9", "\r\n"));
    const Ran refused = Import();
    CHECK_CONTAINS(refused.err, "accounts.xml:2: the account \"\": its username is not UTF-8");
    CHECK_CONTAINS(refused.err, "its password is not UTF-8");
    CHECK_FALSE(std::filesystem::exists(data));
  }
}

TEST_CASE_FIXTURE(OldShard, "an import that must fail lists every cause in one run") {
  std::vector<FixtureRecord> items = {{5, "Stray", ItemBytes(9)}};
  for (int i = 1; i < 10; ++i)
    items.push_back({kItem + i, "Thing", ItemBytes(9).substr(0, i <= 2 ? 9 : std::string::npos)});
  Write(items, {{1, "Fork.Hero", MobileBytes(31, false, {}, {.lacks_race = true})}});
  WriteFile(dir / "Saves/Guilds/Guilds.bin", "records with no index");
  const Ran refused =
      ImportAccounts(PlainAccount("ann", "pw", "<flags>x</flags><sovereigns>1,5</sovereigns>") +
                     PlainAccount("bob", "pw") + PlainAccount("BOB", "pw") + "<account/>\n" +
                     "<Account><username>cy</username></Account>");
  for (const char* cause :
       {"has a serial out of range", "Thing 0x40000001, version 9", "Thing 0x40000002, version 9",
        "Fork.Hero 0x00000001", "Guilds.idx is missing", ":2: the account \"ann\": its flags",
        ":2: the account \"ann\": its sovereigns", ":4: the account \"BOB\": an earlier one",
        ":5: the account \"\": it has no username", ":6: <Account> has a username",
        "Nothing was imported."})
    CHECK_CONTAINS(refused.err, cause);
  CHECK(refused.err.find("rename") == std::string::npos);
  CHECK_FALSE(std::filesystem::exists(data));
}

}  // namespace
}  // namespace shardkeep::test
