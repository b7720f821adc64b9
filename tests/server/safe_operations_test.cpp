// What an operator does with no option set loses, dupes and leaks nothing.
#include <sys/resource.h>

#include <filesystem>
#include <future>

#include "host/background_worker.h"
#include "support/bank.h"

namespace shardkeep::test {
namespace {

Ran Serve(const std::string& data, const Words& more = {}) {
  return Run(Joined(
      {"timeout", "60", ProgramPath("shardkeep"), "serve", "--data", data, "--port", "0"}, more));
}

std::string Login(const RunningServer& server, const std::string& name,
                  const std::string& password = "pw") {
  return Client(server.port).Ask("login " + name + " " + password);
}

TEST_CASE("with no option set, an ok outlasts a kill") {
  Bank bank;
  RunningServer& server = bank.Start();
  Depositors bots(bank, "register");
  bots.WaitForAnAnswerEach();
  server.Stop(SIGKILL);
  CHECK(bots.MissingFrom(bank.data) == 0);
}

TEST_CASE("even with no confirmation, no change is accepted while saving fails") {
  Bank bank("[snapshots]\nconfirm = 'none'\nevery = '10ms'");
  const RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  server.LimitFileSize(0);
  WaitFor("a refusal",
          [&] { return ann->Ask("deposit").starts_with("error the server cannot save"); });
  server.LimitFileSize(std::nullopt);
  WaitFor("an ok", [&] { return ann->Ask("deposit").starts_with("ok"); });
}

TEST_CASE("no command makes a missing parent folder") {
  const TempDir dir;
  const std::string unmounted = dir / "mnt/world";
  const RunningServer server(dir / "data");
  for (const Ran& ran : {Serve(unmounted), server.TryAdmin({"backup", unmounted}),
                         Run({"savedump", "salvage", server.data, unmounted})})
    CHECK_CONTAINS(ran.err, "make it, or mount its disk");
  CHECK_FALSE(std::filesystem::exists(dir / "mnt"));
}

TEST_CASE("a shardkeep.toml in the current folder is used, or the doubt is named") {
  const TempDir dir;
  WriteFile(dir / "shardkeep.toml", "[world]\ndata = 'world'");
  WriteFile(dir / "world/.aws/credentials", "");  // It may be the home of the server's user.
  const Words here = {"env", "-C", dir / "", ProgramPath("shardkeep")};
  Process server(Joined(here, {"serve", "--port", "0"}));
  server.WaitForLog("listening");
  Output(Joined(here, {"admin", "shutdown"}));
  CHECK(server.Wait().status == 0);
  CHECK(std::filesystem::exists(dir / "world/manifest"));
  CHECK_FALSE(std::filesystem::exists(dir / "data"));
  RunningServer(dir / "data").Stop();
  CHECK_CONTAINS(Run(Joined(here, {"serve", "--port", "0"})).err, "shardkeep.toml names another");
}

TEST_CASE("a start that would lose its scheduled backups is refused") {
  const TempDir dir;
  WriteFile(dir / "c.toml",
            "[[snapshots.schedule]]\nname = 'n'\ncron = '@yearly'\nbackup_to = '.'");
  RunningServer(dir / "data", {"--config", dir / "c.toml"}).Stop();
  CHECK_CONTAINS(Serve(dir / "data").err, "add --drop-backups");
  RunningServer(dir / "data", {"--drop-backups"}).Stop();
  CHECK(RunningServer(dir / "data").IsRunning());
}

TEST_CASE("the sample game refuses another game's world") {
  Bank bank;
  bank.Start();
  bank.Join("register ann")->Ask("deposit");
  bank.server.value().Stop();
  const std::string before = Fingerprint(bank.data);
  CHECK_CONTAINS(Serve(bank.data).err, "that world is another game's");
  CHECK(Fingerprint(bank.data) == before);
}

TEST_CASE("a --from that is left on the command line does not go back twice") {
  const TempDir dir;
  const std::string data = dir / "data";
  RunningServer(data).Admin({"save", "--name", "early"});
  {
    const RunningServer server(data, {"--from", "early"});
    REQUIRE(Client(server.port).Ask("register ann pw").starts_with("ok"));
    CHECK_CONTAINS(server.TryAdmin({"save", "--name", "early"}).err, "add --replace");
  }
  const Ran again = Serve(data, {"--from", "early"});
  CHECK(again.status == 2);
  const std::string tip = JsonOutput({"savedump", "info", data}).at("snapshot").dump();
  CHECK_CONTAINS(again.err, "--go-back-again " + tip);
  const Words insisting = {"--from", "early", "--go-back-again", tip};
  CHECK(Login(RunningServer(data, insisting), "ann").starts_with("error"));
  CHECK(Serve(data, insisting).status == 2);
}

TEST_CASE("going back keeps bans, erasures, demotions and new passwords") {
  const TempDir dir;
  const std::string data = dir / "data";
  std::string password;
  {
    const RunningServer server(data);
    for (const std::string name : {"ann", "bob", "cat", "dan"})
      Client(server.port).Ask("register " + name + " pw");
    const std::string dan = IdOn(server.Admin({"accounts"}), "\"dan\"");
    server.Admin({"set", dan, "staff_level", "GameMaster"});
    server.Admin({"save", "--name", "early"});
    const std::string reset = server.Admin({"reset-password", "ann"});
    password = reset.substr(reset.rfind(' ') + 1, 19);
    server.Admin({"ban", "bob", "--for", "7d", "--reason", "duping"});
    server.Admin({"delete", IdOn(server.Admin({"accounts"}), "\"cat\" 0x8")});
    server.Admin({"revert", "--action", "admin delete", "--apply"});  // It has a new ID now.
    server.Admin({"erase", "cat", "--apply"});
    server.Admin({"set", dan, "staff_level", ""});
    server.Admin({"registration", "close"});
  }
  for (const char* point :
       {"early", "early "}) {  // The second goes back from the first's timeline.
    const RunningServer server(data, {"--from", point});
    CHECK(Login(server, "ann").starts_with("error"));
    CHECK(Login(server, "ann", password).starts_with("ok"));
    CHECK_CONTAINS(Login(server, "bob"), "banned until");
    CHECK(Login(server, "cat").starts_with("error"));
    CHECK_CONTAINS(server.Admin({"accounts"}), "registration is closed");
    CHECK(server.Admin({"accounts"}).find("GameMaster") == std::string::npos);
    CHECK(GoldIn(data) == 1'000'000'000);
  }
  const RunningServer server(data, {"--from", "early", "--undo-account-changes"});
  for (const char* name : {"ann", "bob"}) CHECK(Login(server, name).starts_with("ok"));
  CHECK(Login(server, "cat").starts_with("error"));
}

TEST_CASE("whatever changes an object needs its whole ID, and the error gives that") {
  const TempDir dir;
  const RunningServer server(dir / "data");
  Client ann(server.port);
  const std::string self = IdOn(ann.Ask("register ann pw"), "ok");
  const std::string dagger = IdOn(ann.Ask("inventory"), "dagger");
  const auto bare = [](const std::string& id) { return id.substr(0, id.find(':')); };
  server.Admin({"save", "--name", "early"});
  const std::vector<std::pair<Words, std::string>> commands = {
      {{"delete", bare(dagger)}, dagger},
      {{"set", bare(dagger), "hue", "1"}, dagger},
      {{"set", self, "target", bare(self)}, self},
      {{"move", dagger, "--to", bare(self)}, self},
      {{"add", "Goods", "--in", bare(self)}, self},
      {{"attach", "ann", bare(self)}, self},
      {{"timers", "--drop", bare(self)}, self},
      {{"restore", bare(self), "--from", "early", "--apply"}, self},
      {{"revert", "--object", bare(dagger), "--apply"}, dagger}};
  for (const auto& [words, id] : commands) {
    const Ran ran = server.TryAdmin(words);
    CHECK(ran.status == 2);
    CHECK_CONTAINS(ran.err, "whole ID: " + id);
  }
  CHECK_CONTAINS(ann.Ask("drop " + bare(dagger)), "give its whole ID: " + dagger);
  CHECK_CONTAINS(ann.Ask("inventory"), dagger);
  CHECK_CONTAINS(server.Admin({"show", bare(dagger)}), dagger);
}

TEST_CASE("neither a revert nor admin set gives one character to two accounts") {
  const TempDir dir;
  const RunningServer server(dir / "data");
  const std::string hero = IdOn(Client(server.port).Ask("register ann pw"), "ok");
  Client(server.port).Ask("register bob pw");
  server.Admin({"attach", "ann", IdOn(server.Admin({"add", "Player", "--at", "1,1,0"}), "added")});
  const std::string entry = JsonOutput({"savedump", "log", server.data, "--action", "admin attach"})
                                .at(0)
                                .at("id")
                                .dump();
  server.Admin({"attach", "bob", hero});
  const std::string accounts = server.Admin({"accounts"});
  CHECK_CONTAINS(server.TryAdmin({"revert", "--id", entry, "--apply"}).err, "of both ann and bob");
  CHECK_CONTAINS(server.TryAdmin({"set", IdOn(accounts, "\"ann\" 0x8"), "character", hero}).err,
                 "of both ann and bob");
  CHECK(server.Admin({"accounts"}) == accounts);
}

TEST_CASE("only their owner can read exports and reports") {
  const TempDir dir;
  const RunningServer server(dir / "data");
  for (const Words& command :
       {Words{"export"}, Words{"export", "--format", "sqlite"}, Words{"report"}}) {
    Output(Joined(Joined({"savedump"}, command), {server.data, "-o", dir / "out"}));
    CHECK((std::filesystem::status(dir / "out").permissions() == std::filesystem::perms{0600}));
    std::filesystem::remove(dir / "out");
  }
}

TEST_CASE("a right password is not called wrong when memory is short") {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  MESSAGE("SKIPPED: a sanitizer needs more address space than any limit leaves");
#else
  const TempDir dir;
  const RunningServer server(dir / "data");
  Client(server.port).Ask("register ann pw");
  const auto limit_memory = [&](rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    REQUIRE(::prlimit(server.Id(), RLIMIT_AS, &limit, nullptr) == 0);
  };
  const rlim_t pages =
      std::stoull(Output({"cat", "/proc/" + std::to_string(server.Id()) + "/statm"}));
  limit_memory(pages * static_cast<rlim_t>(::getpagesize()) + (rlim_t{4} << 20U));
  CHECK_CONTAINS(Login(server, "ann"), "short of memory");
  limit_memory(RLIM_INFINITY);
  CHECK(Login(server, "ann").starts_with("ok"));
#endif
}

TEST_CASE("logins of clients that have gone wait behind one that is still there") {
  detail::Mailbox mailbox(nullptr);
  std::vector<int> order;
  std::promise<void> all_are_queued;
  std::promise<void> all_have_run;
  detail::BackgroundWorker worker(mailbox);
  const auto job = [&](int number) {
    return [&, number]() -> detail::Mailbox::Task {
      if (number == 0) all_are_queued.get_future().wait();
      order.push_back(number);
      if (order.size() == 4) all_have_run.set_value();
      return [] {};
    };
  };
  const auto has_gone = std::make_shared<std::atomic<bool>>(true);
  worker.Submit(job(0));
  worker.Submit(job(1), has_gone);
  worker.Submit(job(2), has_gone);
  worker.Submit(job(3), std::make_shared<std::atomic<bool>>(false));
  all_are_queued.set_value();
  all_have_run.get_future().wait();
  CHECK(order == std::vector{0, 3, 2, 1});
}

}  // namespace
}  // namespace shardkeep::test
