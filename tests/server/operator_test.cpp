// The real programs, among the mistakes and the accidents of running them.
#include <fcntl.h>
#include <shardkeep/world/world.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <filesystem>

#include "base/envelope.h"
#include "host/metrics_server.h"
#include "store/store_reader.h"
#include "support/bank.h"
#include "support/service_manager.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;

// Saves the world as a run of long ago would have, so that every schedule has missed a run since.
void SaveLongAgo(const std::string& data, const std::vector<SnapshotRequest>& requests = {}) {
  World world;
  world.Open({.directory = data, .wall_clock = [] { return WallTime(1'600'000'000s); }});
  for (const SnapshotRequest& request : requests) REQUIRE(world.SaveNow(request).Saved());
  REQUIRE(world.Close().error == "");
}

Words NamesIn(const std::string& directory) {
  Words names = FileSystem::Real().List(directory);
  std::ranges::sort(names);
  return names;
}

TEST_CASE("a server whose files are deleted says so and saves afresh") {
  Bank bank("[snapshots]\nevery = '20ms'");
  RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  ann->Ask("wire");
  for (const std::string& name : NamesIn(bank.data))
    std::filesystem::remove(bank.data + "/" + name);
  server.WaitForLog("has been saved afresh from memory");
  server.WaitForLog("admin.sock was deleted, and has been made again");
  CHECK_CONTAINS(server.Admin({"status"}), "saving       ok");
  server.Stop(SIGKILL);
  CHECK(Fields(bank.data, "1").at("gold") == 1);
}

TEST_CASE("a server whose directory is deleted saves in one that it names, and exits with 1") {
  Bank bank("[world]\nrescue_in = 'safe'\n[snapshots]\nevery = '20ms'");
  RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  ann->Ask("deposit");
  // The server may make a file faster than they are removed.
  WaitFor("the removal", [&] { return Run({"rm", "-r", bank.data}).status == 0; });
  const Ran stopped = server.Wait();
  const std::string rescue = bank.dir / "safe/data.rescue-1";
  CHECK(stopped.status == 1);
  CHECK_CONTAINS(stopped.err, "serve --data " + rescue);
  CHECK(Fields(rescue, "1").at("gold") == 1);
  CHECK_CONTAINS(Run({kBankProgram, "serve", "--data", bank.data, "--port", "0", "--config",
                      bank.dir / "c.toml"})
                     .err,
                 "one was rescued from there to " + rescue);
}

TEST_CASE("remove-save takes a whole series only when it is told to") {
  Bank bank;
  SaveLongAgo(bank.data, std::vector<SnapshotRequest>(3, {.name = "nightly", .keep = 14}));
  const RunningServer& server = bank.Start();
  CHECK_CONTAINS(server.TryAdmin({"remove-save", "nightly"}).err, "nightly names 3 restore points");
  CHECK_CONTAINS(server.Admin({"remove-save", "2"}), "nightly (snapshot 2, ");
  const std::string removed = server.Admin({"remove-save", "nightly", "--all"});
  CHECK_CONTAINS(removed, "nightly (snapshot 1, ");
  CHECK_CONTAINS(removed, "nightly (snapshot 3, ");
  CHECK(Run({"savedump", "info", bank.data, "--at", "nightly"}).status == 1);
}

TEST_CASE("a schedule backs up to another directory, and removes only its own old backups") {
  Bank bank(
      "[[snapshots.schedule]]\nname = 'nightly'\ncron = '@daily'\nbackup_to = 'copies'\n"
      "backup_keep = 2");
  const std::string copies = bank.dir / "copies";
  const auto run_a_night = [&](std::string_view outcome) {
    SaveLongAgo(bank.data);
    RunningServer& server = bank.Start();
    server.WaitForLog(outcome);
    const bool has_failed = server.Log().find("failed") != std::string::npos;
    WaitFor("the status",
            [&] { return server.Status().at("backup_error").is_string() == has_failed; });
    server.Admin({"remove-save", "nightly"});  // So that the next start finds a run missing.
    server.Stop();
  };
  run_a_night("copies is not a directory; make it, or mount its disk");
  std::filesystem::create_directory(copies);
  run_a_night(", verified");
  const std::string annotated = copies + "/" + NamesIn(copies).at(0);
  WriteFile(annotated + "/keep-this.txt", "");
  for (const char* outcome : {", verified\n", ", verified\n", ", verified; removed nightly-"})
    run_a_night(outcome);
  CHECK(NamesIn(copies).size() == 3);
  CHECK(std::filesystem::exists(annotated));
  for (const std::string& name : NamesIn(copies))
    Output({"savedump", "verify", std::filesystem::path(copies) / name});
}

TEST_CASE(
    "an address is refused as a backup's place, and secrets are exported to their owner only") {
  Bank bank;
  const RunningServer& server = bank.Start();
  const Ran refused = Run({"env", "-C", bank.dir / "", kBankProgram, "admin", "--data", bank.data,
                           "backup", "s3://saves/one"});
  CHECK(refused.status == 2);
  CHECK_CONTAINS(refused.err, "add a [replica] section");
  CHECK(NamesIn(bank.dir / "") == Words{"c.toml", "data"});

  ::umask(022);
  for (const std::string format : {"jsonl", "sqlite"}) {
    Output({"savedump", "export", server.data, "--format", format, "--show-secrets", "-o",
            bank.dir / format});
    CHECK(
        (std::filesystem::status(bank.dir / format).permissions() == std::filesystem::perms{0600}));
  }
}

// Makes a stored text overrun its record, under good checksums, as a fault of memory would.
void SpoilLengthOf(const std::string& text, const std::string& data) {
  detail::StoreReader reader(FileSystem::Real(), data);
  for (const detail::FileEntry& file : reader.Contents().files) {
    const std::string path = data + "/" + file.Name();
    std::string bytes = ReadFile(path);
    for (const detail::Frame& frame : reader.Scan(file, detail::ScanDepth::kHeaders).frames) {
      for (detail::BlockPlace block : frame.records) {
        detail::BlockHeader& header = block.header;
        const std::size_t at = bytes.find(text, block.offset);
        if (at >= block.End()) continue;
        bytes[at - 1] |= 0x70;
        header.payload_checksum = detail::Checksum(
            detail::AsBytes(bytes).subspan(block.offset + sizeof header, header.stored_size));
        header.header_checksum =
            header.ExpectedChecksum(BlockSeed(frame.file->Header()), block.offset);
        std::memcpy(&bytes[block.offset], &header, sizeof header);
        return FileSystem::Real()
            .Open(path, FileSystem::Mode::kUpdate)
            ->Write(0, detail::AsBytes(bytes));
      }
    }
  }
  FAIL("no file has ", text);
}

TEST_CASE("a record that does not decode is named, and is neither verified nor recommended") {
  const TempDir dir;
  const std::string data = dir / "data";
  {
    World world;
    world.Open({.directory = data});
    for (const char* name : {"first", "second", "third"}) {
      world.Create<Item>()->SetName(name);
      REQUIRE(world.SaveNow().Saved());
    }
    REQUIRE(world.Close().Saved());
  }
  const Words serve = {kBankProgram, "serve", "--data", data, "--port", "0"};
  WriteFile(dir / "c.toml", "[snapshots]\nevery = '1h'");
  {
    const RunningServer server(data, {"--config", dir / "c.toml"}, kBankProgram);
    SpoilLengthOf("third", data);
    const Ran backed_up = server.TryAdmin({"backup", dir / "copy"});
    CHECK(backed_up.status == 1);
    CHECK_CONTAINS(backed_up.err, "cannot decode Item 0x40000002, field name: ");
    CHECK_FALSE(std::filesystem::exists(dir / "copy"));
  }
  CHECK_CONTAINS(Run(serve).err, "cannot load Item 0x40000002:1, field name: ");
  CHECK_CONTAINS(Run(serve).err, "The newest intact snapshot is 2, and it loads");
  const Ran verified = Run({"savedump", "verify", data});
  CHECK(verified.status == 1);
  CHECK_CONTAINS(verified.out, "in snapshot 3, cannot decode Item 0x40000002, field name: ");
  CHECK_CONTAINS(verified.out, "the newest intact snapshot is 2;");

  SpoilLengthOf("first", data);
  CHECK_CONTAINS(Run(serve).err, "None of the latest snapshots loads");
}

TEST_CASE("a restore of 99,000 objects, each inside the last, is reported as what it is") {
  // That is 99,000 in a release build. Under a sanitizer, so many would take minutes.
  constexpr std::size_t kBags = kDeepChain > 99'000 ? 99'000 : 9'000;
  Bank bank;
  {
    World world;
    world.Open({.directory = bank.data});
    const Ref<Item> chest = world.Create<Container>();
    std::vector<Ref<Item>> bags;
    while (bags.size() < kBags) bags.push_back(world.Create<Container>());
    for (std::size_t i = bags.size() - 1; i > 0; --i)
      static_cast<void>(world.PutIn(bags[i], bags[i - 1]));
    static_cast<void>(world.PutIn(bags[0], chest));
    REQUIRE(world.SaveNow({.name = "before"}).Saved());
    world.Delete(bags[0]);
    REQUIRE(world.Close().Saved());
  }
  const RunningServer& server = bank.Start();
  CHECK_CONTAINS(server.Admin({"restore", "0x40000000:1", "--from", "before", "--apply"}),
                 std::to_string(kBags));
  CHECK(server.Status().at("items") == kBags + 1);
  // Now it must say where each one is.
  const std::string dry_run = server.Admin({"restore", "0x40000000:1", "--from", "before"});
  CHECK(std::ranges::count(dry_run, '\n') == kBags + 1);
}

TEST_CASE("SIGTERM stops a server whose log is a pipe that nobody reads") {
  const TempDir dir;
  const std::string pipe = dir / "log";
  REQUIRE(::mkfifo(pipe.c_str(), 0600) == 0);
  const int held = ::open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  while (::write(held, "full", 4) > 0) {
  }
  Process server({"sh", "-c", R"(exec "$0" serve --data "$1" --port 0 2>"$2")", kBankProgram,
                  dir / "data", pipe});
  WaitFor("the server", [&] {
    return Run({kBankProgram, "admin", "--data", dir / "data", "status"}).status == 0;
  });
  ::kill(server.Id(), SIGTERM);
  WaitFor("the exit", [&] { return !server.IsRunning(); });
  CHECK(server.Wait().status == 0);
  ::close(held);
}

TEST_CASE("a hung disk does not read as saving ok") {
  detail::ServerStatus status;
  status.ticks.ticks = 1;
  status.last_tick = status.snapshots.durable_since = std::chrono::steady_clock::now();
  status.snapshots.in_flight = true;
  status.snapshots.in_flight_since = status.last_tick + 1h;
  CHECK_CONTAINS(detail::StatusPage(status).document.text, "saving       ok");
  CHECK(Illness(status, 1h) == "");
  status.snapshots.in_flight_since = status.last_tick - 40s;
  CHECK_CONTAINS(detail::StatusPage(status).document.text,
                 "FAILING: a snapshot has been under way for 4");
  CHECK_CONTAINS(Illness(status, 1h), "the disk may be hung");
}

TEST_CASE("a replica is unwell once it has failed or lagged for a minute") {
  detail::ReplicaStatus status{detail::ReplicaStatus::State::kFailing, {}, "status 503"};
  status.failing_for = 59s;
  status.usual_lag = 10min;
  status.lag = 11min;
  CHECK(Illness(status) == "");
  status.lag = 12min;
  CHECK(Illness(status) == "the replica is 12m behind");
  status.failing_for = 2min;
  CHECK(Illness(status) == "replication has been failing for 2m: status 503");
}

TEST_CASE("the age of a save is by a steady clock, and starts at zero") {
  const TempDir dir;
  SaveLongAgo(dir / "old");
  for (const char* name : {"new", "old"}) {
    World world;
    world.Open({.directory = dir / name});
    detail::ServerStatus status;
    status.snapshots = world.Status();
    CHECK(Json::parse(detail::StatusPage(status).document.json).at("snapshot_age_seconds") < 60);
  }
  const detail::MetricsServer loading({"127.0.0.1", 0});
  const std::string page = Client(loading.Bound().port).Ask("GET /metrics HTTP/1.0\r\n\r");
  const std::string metric = "\nshardkeep_snapshot_age_seconds ";
  CHECK(std::stod(page.substr(page.find(metric) + metric.size())) < 60);
}

TEST_CASE("the passwords of clients that have left are not hashed") {
  Bank bank;
  const RunningServer& server = bank.Start();
  constexpr int kLeavers = 200;  // Hashing them all takes many seconds.
  for (int i = 0; i < kLeavers; ++i)
    Client(server.port).Send("register bot" + std::to_string(i) + " pw\n");
  CHECK(Client(server.port).Ask("register ann pw").starts_with("ok"));
  CHECK(server.Status().at("mobiles") < kLeavers);
}

TEST_CASE("systemd hears of a start only once the server is serving") {
  Bank bank;
  const ServiceManager systemd;
  CHECK(Run({kBankProgram, "serve", "--data", bank.data, "--port", "0", "--from", "1"}).status ==
        1);
  CHECK(systemd.News() == "");
  bank.Start().Admin({"shutdown"});
  CHECK(systemd.News() == "READY=1");
  CHECK(systemd.News() == "STOPPING=1");
}

}  // namespace
}  // namespace shardkeep::test
