// The explorer's page, used as staff would use it. Each test also fails on any console error.
#include "savedump/explorer/explored_shard.h"
#include "savedump/story.h"

namespace shardkeep::test {
namespace {

TEST_CASE_FIXTURE(ExploredShard,
                  "in a browser: find a lost sword, see who took it, and slide back to before") {
  if (!HasBrowser()) return;
  const std::string sword = Sword();
  server->Admin({"save", "--name", "start"});
  REQUIRE(ann->Ask("drop " + sword).starts_with("ok"));
  server->Admin({"save"});
  REQUIRE(bob->Ask("get " + sword).starts_with("ok"));

  Browser browser;
  browser.Open(explorer.Entrance());
  browser.Click(Link("Search"));
  browser.Type(Input("name"), std::string("SWORD") + Browser::kEnter);
  browser.Expect(kMain, "1 object");
  browser.Click(Link("a runed sword"));
  browser.Expect(kWhere, "bob Player › a backpack");
  const std::string latest = Card("History") + "//tbody/tr[1]";
  CHECK(browser.TextOf(latest + "/td[3]") == "bob 0x00000005:1");
  CHECK_CONTAINS(browser.TextOf(latest + "/td[4]"), "get #");
  const std::string remedy = browser.TextOf(Card("History") + "//code");

  // Each press is one snapshot back, and the whole page follows.
  const auto slide_back_until = [&](const std::string& place) {
    for (int presses = 0; browser.TextOf(kWhere).find(place) == std::string::npos; ++presses) {
      REQUIRE(presses < 100);
      const std::string url = browser.Url();
      browser.Type(Input("at"), Browser::kLeft);
      WaitFor("the address", [&] { return browser.Url() != url; });
      const std::string moment = browser.Url().substr(browser.Url().find("at=") + 3);
      browser.Expect("//main[@data-snapshot='" + moment + "']", "a runed sword");
    }
  };
  slide_back_until("ann Player › a backpack");
  browser.Expect(Card("History"), "come after the moment");
  browser.Expect(Card("Pointed at by"), "a backpack Bag children");

  // The address, pasted into a ticket, shows the same.
  const std::string ticket = browser.Url();
  browser.Open("about:blank");
  browser.Open(ticket);
  browser.Expect(kWhere, "ann Player › a backpack");

  browser.Click(Button("Newest"));
  browser.Expect(kWhere, "bob Player");
  browser.Click(Link("Changes"));
  browser.Type(Input("since"), Browser::kHome);
  browser.Expect(kMain, "a runed sword");

  // The command that the page showed works as it stands.
  Follow(remedy);
  CHECK((Has(ann, "runed") && !Has(bob, "runed")));
}

TEST_CASE_FIXTURE(
    ExploredShard,
    "in a browser: find the richest owner and open their bags, then watch a bot trade live") {
  if (!HasBrowser()) return;
  REQUIRE(ann->Ask("give " + IdOn(ann->Ask("inventory"), "Gold") + " bob 60").starts_with("ok"));
  Browser browser;
  browser.Open(explorer.Entrance());
  browser.Open(explorer.Url("economy"));
  const std::string richest = Card("Richest owners") + "//tbody/tr[1]";
  CHECK(browser.TextOf(richest) == "bob Player 160");
  browser.Expect(Card("Conserved totals"), "gold: 1,000,000,000 in all");
  browser.Click(richest + "//a");
  CHECK(browser.TextOf(Card("Holds")).find("Gold") == std::string::npos);
  browser.Click("//a[@aria-label='Open a backpack']");
  browser.Expect(Card("Holds"), "Gold × 160");
  browser.Click(Card("Holds") + Link("Gold"));
  browser.Expect(kWhere, "bob Player › a backpack");

  browser.Click(Link("Ledger"));
  browser.Type(Input("action"), std::string("give") + Browser::kEnter);
  browser.Click(Button("Live"));
  browser.Expect("//button[@aria-pressed='true']", "Live");
  browser.Expect(kMain, "give by ann");
  REQUIRE(browser.TextOf(kMain).find("by bot") == std::string::npos);
  browser.Evaluate("window.isSamePage = true");
  Process bots = server->Bots(4, 120);
  browser.Expect(kMain, "give by bot");
  bots.Stop();
  CHECK(browser.Evaluate("return window.isSamePage") == true);
}

TEST_CASE(
    "in a browser: the map goes from density to single objects, by keyboard and on a narrow "
    "screen") {
  if (!HasBrowser()) return;
  const TempDir dir;
  Output({"shardkeep", "generate", "--data", dir / "data", "--items", "5000", "--mobiles", "150",
          "--lifelike"});
  const RunningExplorer explorer(dir / "data");
  Browser browser;
  const std::string map = "//*[@class='map']";
  browser.Open(explorer.Entrance());
  browser.Open(explorer.Url("map"));
  browser.Expect(kMain, "Zoom in to see single objects");
  CHECK(browser.Evaluate("return document.querySelectorAll('.map path').length") > 1);
  browser.Type(map, std::string("+++") + Browser::kRight + Browser::kLeft);
  browser.Expect(kMapList, "a cobblestone");
  CHECK_CONTAINS(browser.Url(), "area=");
  browser.Click("(" + map + "//*[@class='mobile'])[last()]");
  browser.Expect(kWhere, "Map 0 at");
  const std::string object = browser.Url().substr(browser.Url().find("object?"));

  browser.Open(explorer.Url("map"));
  browser.Type(Input("type"), std::string("Monster") + Browser::kEnter);
  browser.Expect(kSight, "100 objects in sight on Map 0");

  browser.Resize(360, 700);
  for (const auto& [view, text] :
       std::vector<std::pair<std::string, std::string>>{{"map", "in sight"},
                                                        {"search?group-by=type", "Goods"},
                                                        {"search?name=nobody", "Nothing matches"},
                                                        {"changes", "one moment only"},
                                                        {"ledger", "No entry"},
                                                        {"economy", "the "},
                                                        {object, "Mobile, version"}}) {
    CAPTURE(view);
    browser.Open(explorer.Url(view));
    browser.Expect(kMain, text);
    CHECK(browser.Evaluate("return document.documentElement.scrollWidth - innerWidth") <= 0);
  }
  browser.Open(explorer.Url("map?spot=north"));
  browser.Expect(kAlert, "A place is two numbers");
  CHECK(browser.Evaluate(
            "return document.querySelector('[role=alert]').getBoundingClientRect().bottom") < 700);
}

TEST_CASE_FIXTURE(Story,
                  "in a browser: a token is asked for, names stay text, and failures say why") {
  if (!HasBrowser()) return;
  WriteFile(dir / "token", "0123456789abcdef\n");
  const RunningExplorer explorer(data, {"--token-file", dir / "token"});
  Browser browser;
  browser.Open(explorer.Url("object?serial=0x40000001"));
  browser.Type(Input("token"), std::string("a-guess") + Browser::kEnter);
  browser.Expect("//*[@role='alert']", "not the token");
  browser.Type(Input("token"), std::string("0123456789abcdef") + Browser::kEnter);
  browser.Expect(kMain, "does not exist at this moment");
  CHECK(browser.TakeConsole().size() == 2);  // The browser notes each refusal.

  browser.Expect(Card("History"), "vanished");
  browser.Click(Link("Just before"));
  browser.Expect("//h1", "<script>'\"; DROP TABLE objects\\u001b[2J");
  browser.Expect(Card("Fields"), "true_name\n<secret>");
  browser.Expect(Card("Fields"), "18446744073709551615");
  browser.Click(Card("Fields") + Link("0x00000001:1"));
  browser.Expect("//h1", "ann");
  CHECK(browser.TakeConsole().empty());

  browser.Open(explorer.Url("search?type=Swrod"));
  browser.Expect("//*[@role='alert']", "did you mean Sword?");
  browser.Open(explorer.Url("search?at=99"));
  browser.Expect("//*[@role='alert']", "has no snapshot 99");
  browser.Click(Link("Show the newest instead"));
  browser.Expect(kMain, "6 objects");
  CHECK(browser.TakeConsole().size() == 2);
}

}  // namespace
}  // namespace shardkeep::test
