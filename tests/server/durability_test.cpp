// The real server, under kills, a full disk and damage.

#include <filesystem>
#include <random>
#include <thread>

#include "support/programs.h"

namespace shardkeep::test {
namespace {

struct Generated {
  explicit Generated(int items = 2000, const std::string& settings = "") {
    Output({"shardkeep", "generate", "--data", data, "--items", std::to_string(items), "--mobiles",
            std::to_string(items / 20)});
    WriteFile(dir / "c.toml", settings);
    gold = GoldIn(data);
  }

  TempDir dir;
  std::string data = dir / "data";
  Words config = {"--config", dir / "c.toml"};
  std::int64_t gold;
};

void KillRepeatedly(const Generated& world, int kills, unsigned longest_ms) {
  std::mt19937 random(11);
  std::uint64_t reported = 0;
  std::uint64_t written = 0;
  for (int kill = 0; kill < kills; ++kill) {
    CAPTURE(kill);
    RunningServer server(world.data, world.config);
    REQUIRE(std::stoull(server.Log().substr(server.Log().find("loaded snapshot ") + 16)) >=
            reported);
    const Process bots = server.Bots(4, 30, 5);
    WaitFor("play", [&] { return server.Status().at("players") > 0; });
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % longest_ms));
    const Json status = server.Status();
    reported = status.at("snapshot");
    written += status.at("objects_written").get<std::uint64_t>();
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
    server.Stop(SIGKILL);
    REQUIRE(GoldIn(world.data) == world.gold);
    if (kill % 10 == 0)
      REQUIRE(GoldIn(world.data, {"--at", std::to_string(reported)}) == world.gold);
  }
  CHECK(written > 0);
  CHECK_CONTAINS(Output({"savedump", "verify", world.data}), "ok\n");
}

TEST_CASE("kills under bot load lose no gold and no reported snapshot") {
  KillRepeatedly(Generated(2000,
                           "[server]\ntick='2ms'\ncommands_per_second=1000\n[snapshots]\nevery='"
                           "4ms'\n[retention]\nhistory='20s'\njournal_multiple=0.2"),
                 Scaled(12, 1000), 120);
}

TEST_CASE("kills on the reference world, saved every second, lose nothing") {
  KillRepeatedly(Generated(Scaled(5000, 1'000'000), "[server]\ncommands_per_second=1000"),
                 Scaled(2, 20), 2200);
}

TEST_CASE("on a full disk the game goes on and says so, and saving resumes with nothing missing") {
  const Generated world(2000, "[snapshots]\nconfirm='none'\nevery='50ms'");
  RunningServer server(world.data, world.config);
  Client ann(server.port);
  ann.Ask("register ann pw");
  server.LimitFileSize(3000);  // Room for the log, but not for this change.
  std::string long_name;
  for (std::mt19937 random(1); long_name.size() < 8000;)
    long_name += static_cast<char>('a' + random() % 26);
  // After a slow start the journal is past the limit already, and the answer says so.
  const Ran set = server.TryAdmin({"set", "1:1", "name", long_name});
  if (set.status != 0) CHECK_CONTAINS(set.err, "that is done, but not saved yet");
  CHECK(server.TryAdmin({"save"}).status == 1);
  WaitFor("more failures", [&] { return server.Status().at("failures") > 5; });
  CHECK_CONTAINS(server.Admin({"status"}), "FAILING");
  CHECK_CONTAINS(
      server.Log(),
      "File too large\n  The game goes on, and saving is retried. The last good save is snapshot");
  CHECK_CONTAINS(ann.Ask("look"), "ok");
  CHECK_CONTAINS(ann.Ask("walk n"), "cannot save just now");
  SUBCASE("the disk recovers") {
    // A slow start can fill a journal, fail once and recover, before the change is made.
    const std::size_t so_far = server.Log().size();
    server.LimitFileSize(std::nullopt);
    WaitFor("a save",
            [&] { return server.Log().find("saving works again", so_far) != std::string::npos; });
    server.Stop(SIGKILL);
    CHECK(Fields(world.data, "1").at("name") == long_name);
  }
  SUBCASE("the server is stopped first") {
    const Ran stopped = server.Stop();
    CHECK(stopped.status == 1);
    CHECK_CONTAINS(stopped.err, " of play since snapshot ");
  }
  CHECK(GoldIn(world.data) == world.gold);
  Output({"savedump", "verify", world.data});
}

TEST_CASE(
    "a second server, a busy port, a bad config and a damaged file each give a clear error and "
    "change nothing") {
  const Generated world;
  const auto refusal = [&](const Words& words, int status) {
    const Ran ran = Run(words);
    CHECK(ran.status == status);
    return ran.err;
  };
  {
    RunningServer server(world.data);
    CHECK_CONTAINS(refusal({"shardkeep", "serve", "--data", world.data, "--port", "0"}, 1),
                   "is in use by another");
    CHECK_CONTAINS(refusal({"shardkeep", "serve", "--data", world.dir / "other", "--port",
                            std::to_string(server.port)},
                           1),
                   "Address already in use");
    CHECK_FALSE(std::filesystem::exists(world.dir / "other"));
    CHECK(server.Stop(SIGINT).status == 0);
  }
  const std::string journal = world.data + "/journal-000002.skj";
  WriteFile(journal, ReadFile(journal).substr(0, 70));
  WriteFile(world.dir / "c.toml", "[snapshots]\nevery = 0");
  const std::string before = Fingerprint(world.data);
  CHECK_CONTAINS(
      refusal({"shardkeep", "serve", "--data", world.data, "--config", world.dir / "c.toml"}, 2),
      "c.toml:2: every");
  CHECK_CONTAINS(
      refusal({"shardkeep", "generate", "--data", world.data, "--items", "1", "--mobiles", "1"}, 1),
      "holds a world already");
  const std::string damage =
      refusal({"shardkeep", "serve", "--data", world.data, "--port", "0"}, 1);
  CHECK_CONTAINS(damage, journal + ": block at byte 56");
  CHECK_CONTAINS(damage, "serve --data " + world.data + " --from 1");
  CHECK(Fingerprint(world.data) == before);
  CHECK(RunningServer(world.data, {"--from", "1"}).Stop().status == 0);
  CHECK(GoldIn(world.data) == world.gold);
}

TEST_CASE("named saves, backups, going back and reloading work from a deep directory") {
  const TempDir dir;
  const std::string data = dir / (std::string(120, 'd') + "/data");
  WriteFile(dir / (std::string(120, 'd') + "/beside"), "");
  WriteFile(dir / "c.toml", "");
  {
    RunningServer server(data, {"--config", dir / "c.toml"});
    CHECK((std::filesystem::status(data + "/admin.sock").permissions() ==
           (std::filesystem::perms::owner_read | std::filesystem::perms::owner_write)));
    server.Admin({"save", "--name", "before-patch"});
    server.Admin({"set", "1:1", "name", "patched"});
    CHECK_CONTAINS(server.Admin({"backup", dir / "backup"}), "verified");
    WriteFile(dir / "c.toml", "[snapshots]\nevery = 'soon'");
    ::kill(server.Id(), SIGHUP);
    WaitFor("the refusal",
            [&] { return server.Log().find("the old settings stay") != std::string::npos; });
    WriteFile(dir / "c.toml", "[server]\nidle_timeout = '1ms'");
    server.Admin({"reload"});
    CHECK_CONTAINS(Client(server.port).Reply(), "error you have been idle");
    server.Admin({"shutdown"});
    CHECK(server.Wait().status == 0);
  }
  CHECK(Fields(dir / "backup", "1").at("name") == "patched");
  RunningServer server(data, {"--from", "before-patch"});
  CHECK(Fields(data, "1").at("name") == "a rat");
  const std::string pin = server.Log().substr(server.Log().find("before-restore-"));
  CHECK(JsonOutput({"savedump", "show", data, "1", "--at", pin.substr(0, pin.find('\n'))})
            .at("fields")
            .at("name") == "patched");
  server.Admin({"remove-save", "before-patch"});
  CHECK(Run({"savedump", "info", data, "--at", "before-patch"}).status == 1);
}

double ResidentMib(pid_t process) {
  const std::string status = ReadFile("/proc/" + std::to_string(process) + "/status");
  return std::stod(status.substr(status.find("VmRSS:") + 6)) / 1024;
}

TEST_CASE("bots play under audits with no missed change, gold conserved and memory level") {
  const int seconds = Scaled(3, 600);
  const Generated world(Scaled(5000, 1'000'000),
                        "[snapshots]\naudit_every='" + std::to_string(Scaled(500, 10'000)) + "ms'");
  RunningServer server(world.data, world.config);
  Process bots = server.Bots(Scaled(20, 1000), seconds, Scaled(25, 200));
  std::vector<double> memory;
  for (; bots.IsRunning(); std::this_thread::sleep_for(std::chrono::milliseconds(100)))
    memory.push_back(ResidentMib(server.Id()));
  const Ran played = bots.Wait();
  CHECK(played.status == 0);
  const Json status = server.Status();
  CHECK(status.at("audits") > 0);
  CHECK(status.at("missed_changes") == 0);
  CHECK(status.at("failures") == 0);
  CHECK(server.Stop().status == 0);
  CHECK(GoldIn(world.data) == world.gold);
  Output({"savedump", "verify", world.data});
  if (seconds < 600) return;  // Too short to be past the logins.
  const auto peak_of_third = [&](std::ptrdiff_t third) {
    return *std::max_element(memory.begin() + third * std::ssize(memory) / 3,
                             memory.begin() + (third + 1) * std::ssize(memory) / 3);
  };
  MESSAGE(played.out, status.dump(), "\npeak MiB in each third: ", peak_of_third(0), " ",
          peak_of_third(1), " ", peak_of_third(2));
  CHECK(peak_of_third(2) < 1.05 * peak_of_third(1));
}

}  // namespace
}  // namespace shardkeep::test
