// The page's commands, links and moments, in the hands of staff who come back to a ticket later.
#include <thread>

#include "runuo/saves.h"
#include "savedump/explorer/explored_shard.h"

namespace shardkeep::test {
namespace {

// Presses the button, and gives what it has put on the clipboard.
std::string Copied(Browser& browser, const std::string& button) {
  browser.Evaluate("navigator.clipboard.writeText = async (text) => { window.copied = text; }");
  browser.Click(button);
  return browser.Evaluate("return window.copied");
}

std::string CopyBeside(const std::string& text) {
  return "//*[@class='remedy'][contains(p, '" + text + "')]//button";
}

void Submit(Browser& browser, const std::string& field, const std::string& text) {
  browser.Evaluate("document.querySelector(`input[name='${arguments[0]}']`).value = ''",
                   Json::array({field}));
  browser.Type(Input(field), text + Browser::kEnter);
}

std::string SnapshotShown(Browser& browser) {
  static_cast<void>(browser.TextOf("//main[@data-snapshot]"));
  return browser.Evaluate("return document.querySelector('main').dataset.snapshot");
}

TEST_CASE_FIXTURE(ExploredShard,
                  "in a browser: a sword that has been passed on goes back to whom staff choose") {
  if (!HasBrowser()) return;
  const std::string sword = Sword();
  Do(ann, "drop " + sword);
  Do(bob, "get " + sword);
  Do(bob, "give " + sword + " cat");
  Do(ann, "give " + Carried(ann, "Gold") + " bob 30");
  Browser browser;
  browser.Open(explorer.Entrance());
  browser.Open(explorer.Url("search?type=Player&name=ann"));
  browser.Click(Link("ann"));
  browser.Expect(Card("Lost and gained"), "lost Gold × 30 to bob 0x00000005:1");
  browser.Expect(Card("Lost and gained") + "//tr[contains(., 'drop')]", "cat 0x00000006:1");
  CHECK(browser.TextOf(Card("History")).find("shardkeep admin") == std::string::npos);

  browser.Click(Card("Lost and gained") + "//tr[contains(., 'drop')]" + Link("a runed sword"));
  const std::string to_ann = Copied(browser, CopyBeside("back to ann"));
  browser.Click(Card("History") + "//tr[contains(., 'get #')]" + Link("Back to this"));
  const std::string to_row = Copied(browser, CopyBeside("as it was after"));
  Follow(to_row);
  CHECK(Has(bob, "runed"));
  Follow(to_ann);
  CHECK(Has(ann, "runed"));

  // The history follows the moment forwards, and names what has been deleted.
  server->Admin({"delete", sword});
  browser.Click(Button("Newest"));
  browser.Expect(Card("History") + "//tbody/tr[1]", "vanished");
  browser.Expect("//h1", "a runed sword");
  browser.Click(Link("Choose an earlier owner instead"));
  Follow(Copied(browser, CopyBeside("back to ann")));
  CHECK(Has(ann, "runed"));
  browser.Click(Button("Newest"));
  browser.Expect(Card("History") + "//tbody/tr[1]", "reverted by #");
  browser.Open(explorer.Url("object?serial=" + Carried(bob, "backpack")));
  browser.Expect(Card("History"), "lost a runed sword Goods, held by cat");
}

TEST_CASE_FIXTURE(
    ExploredShard,
    "in a browser: the ledger's command takes what was listed, later and after going back") {
  if (!HasBrowser()) return;
  const std::string name = "$(exit 1)'; \"<b>";
  server->Admin({"set", "0x4:1", "name", name});
  const std::string purse = Carried(ann, "Gold");
  for (int i = 0; i < 4; ++i) Do(ann, "give " + purse + " bob 1");
  server->Admin({"save", "--name", "fork"});
  Browser browser;
  browser.Open(explorer.Entrance());
  browser.Open(explorer.Url("ledger?since=1h+ago"));
  Submit(browser, "actor", name);
  browser.Expect(kMain, "4 entries match");
  browser.Expect(kMain, "give by " + name);
  const std::string command = Copied(browser, CopyBeside("4 entries"));
  CHECK(command.find("ago") == std::string::npos);
  CHECK(Copied(browser, Button("Copy link")).find("ago") == std::string::npos);

  Do(ann, "give " + purse + " cat 50");
  server->Admin({"save", "--name", "lost"});
  GoBackTo("fork");
  Do(ann, "give " + purse + " bob 10");
  CHECK_CONTAINS(Follow(command), "Reverted 4 transactions");
  CHECK((Has(ann, "Gold x90\n") && Has(bob, "Gold x110\n")));
  browser.Click(Button("Newest"));
  browser.Expect(kMain, "5 entries match, with 4 reverted already");
  browser.Expect(kMain, "reverted by #");

  Submit(browser, "moment", "lost");
  browser.Expect("//output", "abandoned");
  browser.Expect(kMain, "No command is offered for an abandoned timeline");
  CHECK_CONTAINS(browser.Evaluate("return document.querySelector('.slider').style.backgroundImage"),
                 "--bad");
  browser.Click("(//article" + Link("Gold") + ")[1]");
  browser.Expect(Card("History") + "//tbody/tr[1]", "abandoned");
  CHECK(browser.TextOf(kMain).find("shardkeep admin") == std::string::npos);
  browser.Click(Link("Economy"));
  browser.Expect(kMain, "is of an abandoned timeline");
}

TEST_CASE_FIXTURE(ExploredShard,
                  "in a browser: the moment stays where it is, and filters and pages follow it") {
  if (!HasBrowser()) return;
  const std::string pack = Carried(ann, "backpack");
  const std::string purse = Carried(ann, "Gold");
  server->Admin({"save", "--name", "start"});
  for (int i = 0; i < 60; ++i) Do(ann, "split " + purse + " 1");
  Do(bob, "drop " + Carried(bob, "Gold") + " 25");
  Browser browser;
  browser.Open(explorer.Entrance());
  browser.Open(explorer.Url("search?type=Gold"));
  browser.Expect(kMain, "Rows 1 to 50");
  const std::string moment = SnapshotShown(browser);
  Do(ann, "split " + purse + " 1");
  browser.Click(Link("Next →"));
  browser.Expect(kMain, "Rows 51 to 65");
  CHECK(SnapshotShown(browser) == moment);
  CHECK(browser.Evaluate("return document.querySelector('section').getBoundingClientRect().top") >=
        -1);
  Submit(browser, "moment", "1ms ago");
  browser.Expect(kMain, "66 objects");
  browser.Expect(kMain, "Rows 1 to 50");
  CHECK(browser.Url().find("ago") == std::string::npos);
  Submit(browser, "moment", "#" + moment);
  browser.Expect(kMain, "65 objects");

  Submit(browser, "group-by", "parent");
  browser.Click(Link("61"));
  browser.Expect(kMain, "61 objects");
  CHECK_CONTAINS(browser.Url(), pack);
  Submit(browser, "area", "1,2");
  browser.Expect(kAlert, "Area takes two corners");
  CHECK(browser.TakeConsole().size() == 1);

  browser.Open(explorer.Url("changes?since=start&owner=bob"));
  browser.Click(Link("Who did what in that time"));
  browser.Expect(kMain, "1 entry matches");
  browser.Open(explorer.Url("changes?since=start&offset=50"));
  browser.Expect(kMain, "Gold × 25");
  browser.Type(Input("since"), Browser::kLeft);
  browser.Expect(kMain, "Rows 1 to 50");

  server->Admin({"delete", pack});
  browser.Open(explorer.Url("ledger"));
  browser.Click("//a[contains(., 'more objects')]");
  browser.Expect("//article", "a dagger");
  CHECK(browser.Evaluate("return document.querySelectorAll('.removed').length") == 64);
}

TEST_CASE_FIXTURE(
    ExploredShard,
    "in a browser: live keeps a click and says when it stalls, and a failure has a way on") {
  if (!HasBrowser()) return;
  const std::string purse = Carried(ann, "Gold");
  Browser browser;
  browser.Open(explorer.Entrance());
  browser.Open(explorer.Url("search?type=Gold&at=live"));
  browser.Press(Link(purse));
  const std::string before = SnapshotShown(browser);
  Do(ann, "split " + purse + " 1");
  WaitFor("a poll", [&] {
    return browser.Evaluate("return document.querySelector('main').dataset.snapshot") != before;
  });
  std::this_thread::sleep_for(
      std::chrono::milliseconds(1500));  // For the answer that is held back.
  browser.Release();
  browser.Expect("//h1", "Gold × 99");

  browser.Evaluate("window.real = fetch; window.fetch = () => Promise.reject()");
  browser.Expect("//*[@id='status']", "stalled: The explorer does not answer");
  browser.Evaluate("window.fetch = window.real");
  server->Stop();
  browser.Expect("//*[@id='status']", "stalled: the server is not running");

  browser.Evaluate(
      "window.fetch = (url, more) => /economy/.test(url) ? Promise.reject() : real(url, more)");
  browser.Open(explorer.Url("economy"));
  browser.Expect(kAlert, "does not answer");
  browser.Evaluate("window.fetch = window.real");
  browser.Click(Button("Try again"));
  browser.Expect(Card("Conserved totals"), "1,000,000,000 at the start");

  // A backup has one snapshot, as if all before had been pruned.
  Output({"savedump", "salvage", data, dir / "pruned"});
  const RunningExplorer pruned(dir / "pruned");
  browser.Open(pruned.Entrance());
  browser.Open(pruned.Url("search?type=Gold&at=2"));
  CHECK(browser.TextOf(kAlert).find("savedump") == std::string::npos);
  browser.Click("//a[contains(., 'the nearest that is kept')]");
  browser.Expect(kMain, "5 objects");
  CHECK(browser.TakeConsole().size() == 1);
}

TEST_CASE_FIXTURE(ExploredShard,
                  "in a browser: the map shows a search, and all on a tile can be reached") {
  if (!HasBrowser()) return;
  const auto add = [&](const std::string& name, const std::string& at, const std::string& map) {
    const std::string id = IdOn(server->Admin({"add", "Goods", "--at", at, "--map", map}), "added");
    server->Admin({"set", id, "name", name});
  };
  for (int i = 0; i < 22; ++i)
    add("an anvil", std::to_string(i < 2 ? 5000 + i : 2 * i) + ",7,0", "1");
  add("the smith", "1002,1003,0", "0");
  for (const char* x : {"1003", "1004", "1005"}) add("a wall", x + std::string(",1003,0"), "0");
  Browser browser;
  browser.Open(explorer.Entrance());
  browser.Open(explorer.Url("search?type=Gold&owner=bob"));
  browser.Click(Link("Show them on the map"));
  browser.Expect(kMapList, "Gold × 100, held by bob");
  browser.Open(explorer.Url("map?name=anvil&map=0"));
  browser.Expect(kSight, "0 objects in sight on Map 0");
  browser.Click(Link("22 on Map 1"));
  browser.Expect(kSight, "22 objects in sight on Map 1");

  browser.Open(explorer.Url("object?serial=" + Carried(cat, "dagger")));
  browser.Click(Link("Map 0 at 1000,1000"));
  browser.Expect("//*[@class='map'][.//*[@class='ring']]//*[.='cat']", "cat");
  browser.Click("//*[@class='map']//*[name()='text'][.='the smith']");
  browser.Expect("//h1", "the smith");

  browser.Open(explorer.Url("map?map=0"));
  Submit(browser, "spot", "1003, 1003");
  browser.Expect("//*[@id='tile']", "a wall");
  browser.Click("//*[@class='mobile pile'][contains(../*, 'ann and 2 more')]");
  browser.Expect("//*[@id='tile']", "cat");
  const std::string sight = browser.TextOf(kSight);
  const std::string place = browser.Url();
  browser.Click("//*[@id='tile']" + Link("bob"));
  browser.Expect("//h1", "bob");
  browser.Click("//nav" + Link("Map"));
  browser.Expect(kSight, sight);
  CHECK_CONTAINS(browser.Url(), place.substr(place.find("area="), 14));
}

TEST_CASE_FIXTURE(Saves, "in a browser: a link to one of RunUO's backups outlasts their rotation") {
  if (!HasBrowser()) return;
  const auto write = [&](const std::string& folder, const std::string& type, int hours_ago) {
    Write({{kItem + 1, type, ItemBytes(9, 1)}}, {{1, "Hero", MobileBytes(31, false)}}, folder);
    for (const auto& file : std::filesystem::recursive_directory_iterator(dir / folder)) {
      std::filesystem::last_write_time(
          file, std::filesystem::file_time_type::clock::now() - std::chrono::hours(hours_ago));
    }
  };
  write("Second Backup", "Axe", 3);
  write("Most Recent", "Bow", 2);
  const RunningExplorer explorer(dir / "");
  Browser browser;
  browser.Open(explorer.Entrance());
  browser.Open(explorer.Url("search"));
  browser.Expect(kMain, "Bow");
  const std::string link = Copied(browser, Button("Copy link"));

  std::filesystem::remove_all(dir / "Second Backup");
  std::filesystem::rename(dir / "Most Recent", dir / "Second Backup");
  write("Most Recent", "Club", 1);
  browser.Click(Button("Newest"));
  browser.Expect(kMain, "Club");
  browser.Open(link);
  browser.Expect(kMain, "Bow");
  browser.Expect("//output", "Second Backup");
}

}  // namespace
}  // namespace shardkeep::test
