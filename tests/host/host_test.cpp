// shardkeep::Host in a loop of the test's own.
#include <shardkeep/host/host.h>

#include <atomic>
#include <cmath>
#include <filesystem>
#include <thread>

#include "host/mailbox.h"
#include "support/programs.h"

namespace shardkeep::test {
namespace {

struct Tally : Entity {
  SHARDKEEP_PERSISTENT(Tally, "Tally");
  void Serialize(GenericWriter& w) const override { w.Write(marks); }
  int marks = 0;
};

struct Scroll : Entity {
  SHARDKEEP_PERSISTENT(Scroll, "Scroll");
  void Serialize(GenericWriter& w) const override { w.Write(text); }
  std::string text;
};

struct Hosted {
  void Start(const std::string& settings, HostOptions options = {}) {
    WriteFile(dir / "c.toml", settings);
    options.config = dir / "c.toml";
    options.wake = [this] { ++wakes; };
    host.emplace(world, std::move(options));
  }

  // As a loop that sleeps until it is woken, and whose next tick is far off.
  void PollWhenWokenUntil(const std::function<bool()>& condition) {
    WaitFor("a wake-up", [&] {
      if (wakes.exchange(0) > 0) host->Poll();
      return condition();
    });
  }

  Ran Admin(Words words) {
    words.insert(words.begin(), {"shardkeep", "admin", "--data", data});
    Process admin(words);
    PollWhenWokenUntil([&] { return !admin.IsRunning(); });
    return admin.Wait();
  }

  TempDir dir;
  std::string data = dir / "data";
  std::atomic<int> wakes = 0;
  Database world;
  std::optional<Host> host;
};

TEST_CASE_FIXTURE(Hosted, "a host that has closed leaves its directory to the next server") {
  Start("");
  CHECK_ERROR(Database().Open({.directory = data}), "in use");
  REQUIRE(host->Close().Saved());
  CHECK_FALSE(Database().Open({.directory = data}).is_new);
}

TEST_CASE("wakes do not pile up in a loop that has yet to answer one") {
  int wakes = 0;
  detail::Mailbox mailbox([&] { ++wakes; });
  for (int answers = 0; answers < 3; ++answers) {
    mailbox.Post([] {});
    mailbox.NoteTick();
    mailbox.Post([] {});
    CHECK(wakes == answers + 1);
    mailbox.NoteAwake();
  }
  mailbox.Post([] {});
  for (int tick = 0; tick < 2; ++tick) mailbox.NoteTick();  // That wake has been lost.
  mailbox.Post([] {});
  CHECK(wakes == 5);
}

TEST_CASE_FIXTURE(Hosted,
                  "a host on a plain Database answers and commits when woken, with no tick") {
  Ref<Tally> tally;
  Start("", {.set_up = [&] { tally = world.Create<Tally>(); },
             .on_shutdown = [&] { ++tally.Edit()->marks; }});
  const std::string serial = ToString(tally);
  CHECK(Admin({"set", serial, "marks", "4"}).status == 0);
  CHECK_CONTAINS(Admin({"add", "Tally"}).out, "added Tally");
  CHECK_CONTAINS(Admin({"restore", serial, "--from", "1"}).err, "needs a World");
  CHECK_CONTAINS(Admin({"kick", "ann"}).err, "this server has no admin command kick");
  CHECK(Json::parse(Admin({"status", "--json"}).out).at("players").is_null());

  std::vector<int> on_disk;
  SnapshotNumber seen = world.Status().durable;
  const auto look = [&] {
    // Starting savedump takes longer than a commit, so it alone would miss a call that came early.
    CHECK(world.Status().durable > seen);
    seen = world.Status().durable;
    on_disk.push_back(Fields(data, serial).at("marks"));
  };
  world.Transact({}, [&] {
    ++tally.Edit()->marks;
    world.WhenDurable([&](SnapshotNumber) { look(); });
  });
  PollWhenWokenUntil([&] { return on_disk.size() == 1; });
  const auto confirm_and_fail = [&] {
    host->WhenConfirmed(Confirmation::kDisk, look);
    host->Poll();
    host->WhenConfirmed(Confirmation::kReplica, look);
  };
  CHECK_ERROR(world.Transact({}, confirm_and_fail), "has no [replica] section");
  world.Transact({}, [&] {
    host->WhenConfirmed(Confirmation::kDisk, look);
    ++tally.Edit()->marks;
  });
  PollWhenWokenUntil([&] { return on_disk.size() >= 2; });
  CHECK(on_disk == std::vector{5, 6});

  Process shutdown({"shardkeep", "admin", "--data", data, "shutdown"});
  PollWhenWokenUntil([&] { return host->StopRequested(); });
  CHECK_ERROR(world.Transact({}, [&] { return host->Close(); }), "inside a transaction");
  CHECK(host->Close().Saved());
  CHECK(host->Close().Saved());
  host->EndTick({});
  CHECK_ERROR(host->WhenConfirmed(Confirmation::kDisk, look), "has been closed");
  host.reset();
  CHECK_CONTAINS(shutdown.Wait().out, "and stopped");
  CHECK(Fields(data, serial).at("marks") == 7);
}

TEST_CASE_FIXTURE(Hosted, "a confirmed callback that fails undoes no other, even in a shutdown") {
  Start("", {.set_up = [&] {
          world.Conserve<Tally>("marks", [](const Tally& t) { return t.marks; });
        }});
  const auto confirm_three = [&] {
    world.Create<Tally>();
    host->WhenConfirmed(Confirmation::kDisk, [&] { world.Create<Tally>(); });
    host->WhenConfirmed(Confirmation::kDisk, [&] { world.Create<Tally>()->marks = 1; });
    host->WhenConfirmed(Confirmation::kDisk, [&] { world.Create<Tally>(); });
  };
  confirm_three();
  PollWhenWokenUntil([&] { return world.Count(EntityKind::kSection) == 3; });
  confirm_three();
  CHECK(host->Close().Saved());
  CHECK(JsonOutput({"savedump", "find", data, "--type", "Tally"}).size() == 6);
}

TEST_CASE("a restored bag is told of once, after the game has seen all that is in it") {
  const TempDir dir;
  World world;
  std::vector<std::string> heard;
  Host host(world, {.data = dir / "data",
                    .after_admin_edit = [&](const Entity&) { heard.emplace_back("edit"); }});
  const Ref<Item> chest = world.Create<Container>();
  const Ref<Item> bag = world.Create<Container>();
  REQUIRE(world.PutIn(bag, chest) == Outcome::kDone);
  REQUIRE(world.PutIn(world.Create<Item>(), bag) == Outcome::kDone);
  REQUIRE(world.SaveNow({.name = "full"}).Saved());
  world.Delete(bag);
  world.OnMove([&](const ObjectMove& move) {
    heard.emplace_back(move.to.holder == chest ? "into the chest" : "elsewhere");
  });
  Process restore({"shardkeep", "admin", "--data", dir / "data", "restore", ToString(chest),
                   "--from", "full", "--apply"});
  WaitFor("the restore", [&] {
    host.EndTick({});
    return !restore.IsRunning();
  });
  CHECK(heard == std::vector<std::string>{"edit", "edit", "into the chest"});
}

TEST_CASE("a host in a fixed-step loop saves on schedule, and leaves signals alone") {
  const TempDir dir;
  const auto handler_of_sigterm = [] {
    struct sigaction action{};
    ::sigaction(SIGTERM, nullptr, &action);
    return action.sa_handler;
  };
  const auto before = handler_of_sigterm();
  WriteFile(dir / "c.toml", "[snapshots]\nevery = '10ms'\n");
  World world;
  {
    Host host(world, {.config = dir / "c.toml"});
    CHECK((handler_of_sigterm() == before));
    Process add({"shardkeep", "admin", "--config", dir / "c.toml", "add", "Item", "--at", "1,2,3"});
    WaitFor("the item to be saved", [&] {
      host.EndTick(std::chrono::milliseconds(10));
      return !add.IsRunning() && world.Status().objects_written == 1;
    });
    CHECK_ERROR(world.EndTick(std::chrono::milliseconds(10)), "call the host's EndTick");
    world.RequestSnapshot();
    host.EndTick({});
  }
  // Its host has gone in the middle of a snapshot, and has let go of the directory.
  world.EndTick();
  CHECK_ERROR(world.SaveNow(), "cannot be saved");
  CHECK_ERROR(Host(world, {.config = dir / "c.toml"}), "make them in set_up");
  World next;
  CHECK(Host(next, {.config = dir / "c.toml"}).Close().Saved());
  CHECK(next.Near(0, {1, 2, 3}, 0).size() == 1);
}

struct Bomb : Item {
  SHARDKEEP_PERSISTENT(Bomb, "Bomb");
  void OnTimer(std::string_view name) override {
    SetHue(Hue() + 1);
    if (name == "bug") throw Error("a bug");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
};

TEST_CASE("under a host, timers keep to its budget and its clock, and admin sees a held one") {
  const TempDir dir;
  WriteFile(dir / "c.toml", "[server]\ntimer_budget = '1ms'\n");
  WallTime now{std::chrono::seconds(1'700'000'000)};
  World world;
  world.SetWallClock([&] { return now; });
  Host host(world, {.config = dir / "c.toml"});
  const Ref<Bomb> bomb = world.Create<Bomb>();
  for (const char* name : {"slow", "slower", "bug"})
    bomb.Edit()->StartTimer(name, now + std::chrono::hours(1));
  world.RunTimers();
  now += std::chrono::hours(1);
  for (const int fired : {1, 2, 2, 2}) {
    world.RunTimers();
    CHECK(bomb->Hue() == fired);
  }
  Process timers({"shardkeep", "admin", "--config", dir / "c.toml", "timers"});
  WaitFor("the answer", [&] {
    host.EndTick({});
    return !timers.IsRunning();
  });
  CHECK_CONTAINS(timers.Wait().out, "bug  a bug");
  CHECK(host.Close().cut_at == now);
}

TEST_CASE("a game's settings have types and ranges, and its mistakes stop the start") {
  bool pvp = false;
  double rate = 1;
  std::uint8_t level = 5;
  std::chrono::milliseconds respawn{1000};
  std::string motd = "hello";
  const auto start = [&](const std::string& config, HostOptions options = {}) {
    options.settings.insert(options.settings.end(), {{"pvp", pvp},
                                                     {"rate", rate, 0, 2},
                                                     {"level", level, 1, 1000},
                                                     {"respawn", respawn},
                                                     {"motd", motd}});
    Hosted hosted;
    std::string error = ErrorOf([&] { hosted.Start(config, options); });
    CHECK(std::filesystem::exists(hosted.data) == error.empty());
    return error;
  };
  const std::string faults =
      start("[game]\npvp = 'yes'\nrate = nan\nlevel = 256\nrespawn = 5\nmotd = 1\n");
  CHECK_CONTAINS(faults, ":2: pvp: must be true or false");
  CHECK_CONTAINS(faults, ":3: rate: must be a number from 0 to 2");
  CHECK_CONTAINS(faults, ":4: level: must be a whole number from 1 to 255");
  CHECK_CONTAINS(faults, ":5: respawn: ");
  CHECK_CONTAINS(faults, ":6: motd: must be text in quotes");
  CHECK(start("[game]\npvp = true\nrate = 2\nrespawn = '2 min'\nmotd = ''\n").empty());
  CHECK((pvp && rate == 2 && level == 5 && respawn == std::chrono::minutes(2) && motd.empty()));

  CHECK_CONTAINS(start("", {.settings = {{"pvp", pvp}}}), "two settings named pvp");
  CHECK_CONTAINS(start("", {.settings = {{"shop.open", pvp}}}), "must be named with letters");
  CHECK_CONTAINS(start("", {.settings = {{"cap", level, 6, 9}}}),
                 "the default 5, which is not from 6 to 9");
  CHECK_CONTAINS(start("", {.admin_commands = {{"Two words", "", nullptr}}}), "must be one word");
  CHECK_CONTAINS(start("", {.metrics = {{"gold-held", "", nullptr}}}), "must be letters, digits");
}

TEST_CASE_FIXTURE(Hosted, "admin status names the objects that transactions copy the most of") {
  Start("");
  const auto copied = [&](std::size_t size, int times) {
    const Ref<Scroll> scroll = world.Create<Scroll>();
    scroll.Edit()->text.resize(size);
    for (int i = 0; i < times; ++i) world.Transact({}, [&] { ++scroll.Edit()->text[0]; });
    return ToString(scroll);
  };
  const std::string busy = copied(20'000, 50);
  const std::string large = copied(300'000, 2);
  copied(1000, 2000);
  const Json costly = Json::parse(Admin({"status", "--json"}).out).at("costly");
  REQUIRE(costly.size() == 2);
  CHECK(Json{costly[0].at("id"), costly[0].at("copies"), costly[1].at("id")} ==
        Json{busy, 50, large});

  for (int i = 0; i < 300; ++i) copied(20'000, 1);  // More than it keeps count of.
  CHECK_CONTAINS(Admin({"status"}).out, "Scroll " + busy + ": 20");
}

TEST_CASE_FIXTURE(Hosted, "admin status tells which action makes the tick slow") {
  using namespace std::chrono_literals;
  Start("");
  const auto dawdle = [] { std::this_thread::sleep_for(20ms); };
  for (int i = 0; i < 3; ++i) {
    world.Transact({.action = "brew"}, [&] {
      world.Transact({.action = "stir"}, dawdle);
      world.AfterCommit(dawdle);
    });
  }
  CHECK_THROWS(world.Transact({.action = "spill"}, [] { throw Error("no"); }));
  for (int i = 0; i < 500; ++i) world.Transact({.action = "spell " + std::to_string(i)}, [] {});
  host->EndTick(50ms);

  const Json status = Json::parse(Admin({"status", "--json"}).out);
  std::map<std::string, Json> actions;
  for (const Json& action : status.at("actions")) actions[action.at("action")] = action;
  CHECK(actions.at("brew").at("count") == 3);
  CHECK(actions.at("brew").at("seconds") >= 0.12);
  CHECK(actions.at("brew").at("longest_seconds") >= 0.02);
  CHECK(actions.at("spill").at("count") == 1);
  CHECK(!actions.contains("stir"));
  CHECK(actions.size() == 201);
  CHECK(status.at("tick_ms").at("max") >= 120);
  CHECK_CONTAINS(Admin({"status"}).out, "brew: 3 in ");
}

TEST_CASE_FIXTURE(Hosted, "a game's admin command gets its words as they were typed") {
  Words got;
  const auto echo = [&](const Words& words) {
    got = words;
    return "\x1b[2J";
  };
  Start("", {.admin_commands = {{"shutdown", "[FIRST OTHERS ...]", echo}}});
  const Words typed = {"[GM]",   "[1,2]", "",   "-5",     "--",
                       "--data", "-h",    "++", "status", "two words"};
  Words command = {"run", "shutdown"};
  CHECK(Admin(command).out == "\\x1b[2J\n");
  command.insert(command.end(), typed.begin(), typed.end());
  CHECK(Admin(command).status == 0);
  CHECK(got == typed);
  CHECK_FALSE(host->StopRequested());
}

TEST_CASE_FIXTURE(Hosted, "a metric that throws, or is not a number, spoils no other") {
  Start("", {.metrics = {{"broken", "", []() -> double { throw Error("a bug"); }},
                         {"ratio", "", [] { return std::nan(""); }},
                         {"kills_total", "", [] { return 3; }}}});
  CHECK(Json::parse(Admin({"status", "--json"}).out).at("game") ==
        Json::parse(R"({"ratio":null,"kills_total":3})"));
}

}  // namespace
}  // namespace shardkeep::test
