// What a world forgets, and when.
#include "base/envelope.h"
#include "cluster/exchange/three_worlds.h"

namespace shardkeep::test {
namespace {

using Files = std::map<std::string, std::string>;

struct AgingWorlds : ThreeWorlds {
  using ThreeWorlds::ThreeWorlds;

  void Go(const std::string& hero, Site& from, const Site& to) {
    REQUIRE(from.Send(hero, to.name));
    Settle();
  }

  void GoAndComeBack(const std::string& hero, Site& home, Site& away) {
    Go(hero, home, away);
    Go(hero, away, home);
  }

  // With no restore point but the newest snapshot, unless it `keeps_snapshots`.
  void Pass(Site& site, std::chrono::days time, bool keeps_snapshots = false) {
    constexpr std::chrono::days kStep{4};
    around.length_of_round = kStep;
    for (; time.count() > 0; time -= kStep) {
      site.Save();
      if (!keeps_snapshots) site.KeepNewestSnapshots(1);
      site.Round();
    }
    around.length_of_round = {};
    for (int i = 0; i < 3; ++i) site.Round();
  }

  void PassTheHorizon(Site& site) { Pass(site, kKeep + std::chrono::days(12)); }

  [[nodiscard]] std::size_t Count(const Site& site, std::string_view kind) const {
    return around.store->List(site.Folder(kind)).size();
  }

  void RepeatAllMail() {
    for (const auto& [name, bytes] : around.all_mail) around.store->Create(name, bytes);
    Settle();
  }

  void EmptyTheExchange() {
    for (const auto& [path, bytes] : around.disk.Files()) {
      if (path != "x/.keep") around.disk.Remove(path);
    }
    for (Site* site : sites) site->StartAs(site->name);
  }

  static void MistypeAndMendName(Site& site) {
    const std::string name = site.name;
    site.StartAs("z");
    site.Round();
    site.StartAs(name);
    site.Round();
  }

  static Files BackUp(Site& site) {
    site.Save();
    return site.Files();
  }
};

TEST_CASE_FIXTURE(AgingWorlds, "however often one travels, what is kept stays within a bound") {
  for (int year = 0; year < 3; ++year) {
    for (int trip = 0; trip < 4; ++trip) GoAndComeBack("ann", a, b);
    CHECK(Count(a, "log") == 12);
    for (Site* site : {&a, &b}) {
      PassTheHorizon(*site);
      CHECK(Count(*site, "log") == 0);
      CHECK(Count(*site, "horizon") == 1);
      // The last arrival, which the sender has not said is settled.
      CHECK(site->CountSections("exchange") == 1);
      CHECK(site->CountSections("restored") == 5);
    }
    RepeatAllMail();
    RequireEachOnceAndWhole();
  }
  CHECK_CONTAINS(b.said, "a late copy of Mobile");
}

TEST_CASE_FIXTURE(AgingWorlds, "nothing goes before its time, whatever the wall clock says") {
  const Files backup = BackUp(a);
  Settle();
  a.world->SetWallClock([] { return WallTime(); });
  Go("ann", a, b);
  a.world->SetWallClock([] { return WallTime() + std::chrono::days(100 * 365); });
  a.world->EndTick(std::chrono::days(1000));
  Pass(a, kKeep);
  CHECK(a.Own().horizon == 0);
  a.StartOn(backup);
  Settle();
  RequireEachOnceAndWhole();
  PassTheHorizon(a);
  CHECK(a.Own().horizon == 2);
}

TEST_CASE_FIXTURE(AgingWorlds, "the log is kept for a restore point of any age") {
  Go("ann", a, b);
  PassTheHorizon(a);
  const SnapshotNumber oldest = a.snapshots.front();
  Go("bob", a, b);
  Pass(a, 3 * kKeep, true);
  CHECK_CONTAINS(a.said, "is kept for longer than exchange.keep, for snapshot");
  CHECK(a.CountSections("exchange") == 1);
  a.Start(detail::Concat(oldest));
  Settle();
  RequireEachOnceAndWhole();
}

TEST_CASE("a store needs the log from where its neediest snapshot is, on any timeline") {
  SimulatedDisk disk;
  ObjectId record;
  const auto save = [&](const std::string& from, const std::string& name, std::uint64_t length) {
    World world;
    world.Open({.directory = "data", .from = from, .file_system = &disk});
    detail::NoteStartForExchange(world, "a", detail::NextGenerationOf(world));
    const auto own = world.FindSection<detail::ExchangeRecord>(detail::kExchangePath);
    record = own.Id();
    own.Edit()->log_length = length;
    REQUIRE(world.SaveNow({.name = name}).Saved());
  };
  const auto need_as = [&](const std::string& name) {
    return detail::LogNeeds(disk, "data", record, name).Greatest();
  };
  save("", "first", 7);
  save("", "second", 9);
  CHECK(need_as("a").length == 7);
  save("first", "newest", 5);
  CHECK(need_as("a").length == 5);
  CHECK(need_as("a").snapshot == "the restore point newest");
  CHECK(need_as("b").length == 0);
}

TEST_CASE_FIXTURE(AgingWorlds, "a transfer is not forgotten while either side is down") {
  const Files backup = BackUp(a);
  Settle();
  a.Send("ann", "b");
  Pass(a, 3 * kKeep);
  CHECK_CONTAINS(a.said, "for the unfinished transfer of Mobile");
  a.StartOn(backup);
  for (int i = 0; i < 3; ++i) a.Round();

  // She arrives and goes on, and the receipt is lost.
  for (int i = 0; i < 3; ++i) b.Round();
  REQUIRE(b.Send("ann", "c"));
  for (int i = 0; i < 4; ++i) {
    b.Round();
    c.Round();
  }
  Pass(b, 3 * kKeep);
  REQUIRE(Count(b, "log") == 0);
  for (const std::string& name : around.store->List("mail/a"))
    around.store->Remove("mail/a/" + name);
  Settle();
  CHECK(WorldsOf("ann") == "c");
  RequireEachOnceAndWhole();
}

TEST_CASE_FIXTURE(AgingWorlds, "a later parcel does not settle one that is still open") {
  a.Send("ann", "b");
  for (int i = 0; i < 2; ++i) a.Round();
  for (int i = 0; i < 3; ++i) b.Round();
  around.store->Remove("mail/a/" + around.store->List("mail/a").at(0));
  a.Send("bob", "b");
  for (int i = 0; i < 2; ++i) a.Round(false);
  REQUIRE(b.Send("ann", "c"));
  for (int i = 0; i < 4; ++i) {
    b.Round();
    c.Round();
  }
  PassTheHorizon(b);
  Settle();
  CHECK(a.office->Status().left == 2);
  RequireEachOnceAndWhole();
}

TEST_CASE_FIXTURE(AgingWorlds, "links lead to one who comes home after the horizon has passed") {
  const Ref<Papers> guild = a.world->SectionAt<Papers>("guild");
  guild.Edit()->hero = a.Hero("ann");
  Go("ann", a, b);
  Go("bob", a, b);
  Go("ann", b, c);
  Go("bob", b, c);
  for (Site* site : sites) PassTheHorizon(*site);
  c.Start();
  Settle();
  Go("ann", c, a);
  CHECK((guild->hero && guild->hero == a.Hero("ann")));
}

TEST_CASE_FIXTURE(AgingWorlds,
                  "a receiver that is older than its horizon lets no parcel in again") {
  const Files backup = BackUp(b);
  Settle();
  for (const char* hero : {"ann", "bob"}) {
    Go(hero, a, b);
    Go(hero, b, c);
  }
  PassTheHorizon(b);
  CHECK(Count(b, "verdicts") == 1);
  b.StartOn(backup);
  b.Round();
  CHECK_CONTAINS(b.office->Status().error, "older than what the exchange keeps");
  CHECK_ERROR(b.office->Send(b.Hero("cat"), "a"), "cannot be reached");
  b.may_skip_pruned = true;
  Settle();
  CHECK_CONTAINS(b.office->TakeWrongs().at(0), "the entries from 1 to 6");
  RepeatAllMail();
  GoAndComeBack("cat", b, a);
  RequireEachOnceAndWhole();
}

TEST_CASE_FIXTURE(AgingWorlds, "a sender that is older than its horizon sends no parcel again") {
  a.Send("ann", "b");
  SUBCASE("it was not in the log yet") {}
  SUBCASE("it was in the log") { a.Round(); }
  const Files backup = BackUp(a);
  Settle();
  Go("ann", b, c);
  GoAndComeBack("bob", a, b);
  for (Site* site : sites) PassTheHorizon(*site);
  a.StartOn(backup);
  a.may_skip_pruned = true;
  Settle();
  CHECK_CONTAINS(a.office->TakeWrongs().at(1), "counts as having arrived there");
  RequireEachOnceAndWhole();
}

TEST_CASE_FIXTURE(AgingWorlds, "a server that has slept past the horizon cannot send anybody") {
  detail::Courier sleeper(*around.store, "a", detail::WorldIdOf(*a.world), nullptr);
  REQUIRE(sleeper.Run({}).has_whole_log);
  Go("ann", a, b);
  PassTheHorizon(a);
  detail::Errands errands;
  errands.to_log.push_back({.author = "a", .peer = "c"});
  const detail::Findings found = sleeper.Run(errands);
  CHECK(found.needs_pruned);
  CHECK(found.log.empty());
  CHECK(Count(a, "log") == 0);
}

TEST_CASE_FIXTURE(AgingWorlds, "a landing that another timeline logs late is not done again") {
  const std::string before = detail::Concat(b.snapshots.back());
  for (const char* hero : {"ann", "bob"}) {
    Go(hero, a, b);
    Go(hero, b, c);
  }
  const Files main = BackUp(b);
  b.Start(before);
  b.Round();
  const Files side = BackUp(b);  // They have arrived again, and the log is yet to say so.
  b.StartOn(main);
  Settle();
  PassTheHorizon(b);
  REQUIRE(b.CountSections("exchange") == 1);
  const Files forgetful = BackUp(b);
  b.StartOn(side);
  Settle();
  REQUIRE(Count(b, "log") == 2);
  b.StartOn(forgetful);
  Settle();
  RequireEachOnceAndWhole();
}

TEST_CASE_FIXTURE(AgingWorlds, "a world whose name is mended goes on with its pruned log") {
  Go("ann", a, b);
  PassTheHorizon(a);
  GoAndComeBack("bob", a, b);
  MistypeAndMendName(a);
  REQUIRE(a.office->Status().error == "");
  CHECK(a.Own().horizon == 2);
  Go("bob", a, b);
  RequireEachOnceAndWhole();
  PassTheHorizon(a);
  CHECK(Count(a, "log") == 0);
}

TEST_CASE_FIXTURE(AgingWorlds, "a world whose name is mended repeats no forgotten arrival") {
  for (const char* hero : {"ann", "bob"}) Go(hero, a, b);
  b.world->Delete(b.Hero("ann"));
  b.world->Delete(b.world->FindSection("accounts/ann"));

  // Pruning lags behind the horizon for as long as an entry cannot be read.
  const std::string entry = b.Folder("log") + "/1";
  const std::string bytes = around.store->Get(entry).value();
  around.disk.SetFile("x/" + entry, "rot");
  PassTheHorizon(b);
  REQUIRE(b.CountSections("exchange") == 1);
  around.disk.SetFile("x/" + entry, bytes);

  MistypeAndMendName(b);
  Settle();
  CHECK(WorldsOf("ann") == "");
}

TEST_CASE_FIXTURE(AgingWorlds, "a departure under a mistyped name is remembered for as long") {
  Go("ann", a, b);
  PassTheHorizon(a);
  a.StartAs("z");
  Settle();
  const ObjectId bob = a.Hero("bob").Id();
  Go("bob", a, b);
  a.StartAs("a");
  Settle();
  CHECK(detail::DepartedSince(*a.world, WallTime()).contains(bob));
  Go("cat", b, a);
  PassTheHorizon(a);
  CHECK(!detail::DepartedSince(*a.world, WallTime()).contains(bob));
  RequireEachOnceAndWhole();
}

TEST_CASE_FIXTURE(AgingWorlds, "a new parcel arrives although a lost log has had its number") {
  const Files backup = BackUp(a);
  Settle();
  for (int trip = 0; trip < 2; ++trip) GoAndComeBack("ann", a, b);
  PassTheHorizon(b);
  EmptyTheExchange();
  a.StartOn(backup);
  SUBCASE("at the start that claims the name") {}
  SUBCASE("at a later start from the same backup") {
    a.Round();
    a.StartOn(backup);
  }
  Settle();
  REQUIRE(a.Send("bob", "b"));
  Rounds(6);
  REQUIRE(WorldsOf("bob") == "b");
  Go("bob", b, c);
  GoAndComeBack("ann", a, b);
  PassTheHorizon(b);
  RepeatAllMail();
  RequireEachOnceAndWhole();
}

TEST_CASE_FIXTURE(AgingWorlds, "a parcel of a lost log does not arrive again under the new one") {
  a.Send("ann", "b");
  a.Round();
  const Files backup = BackUp(a);
  Settle();
  Go("ann", b, c);
  GoAndComeBack("bob", a, b);
  PassTheHorizon(b);
  EmptyTheExchange();
  a.StartOn(backup);
  Rounds(3);
  REQUIRE(a.Send("bob", "b"));
  Rounds(6);
  CHECK_CONTAINS(b.said, "a late copy of Mobile");
  RequireEachOnceAndWhole();
}

// Release 1.1 reads format 1 alone, and ignores the holder of a parcel that it is sent.
TEST_CASE_FIXTURE(AgingWorlds, "release 1.1 can read a parcel, and its own never arrive twice") {
  for (const char* hero : {"ann", "bob"}) {
    a.Send(hero, "b");
    for (int i = 0; i < 2; ++i) a.Round();
    auto& [name, bytes] = around.all_mail.back();
    CHECK_NOTHROW(detail::OpenEnvelope(detail::AsBytes(bytes), "SKLETTR\n", name));
    detail::Letter letter = detail::ParseMail(bytes, name);
    CHECK(letter.postmark.number != 0);
    if (std::string_view(hero) == "ann") {
      letter.postmark = {};
      bytes = detail::FormatMail(letter);
      around.disk.SetFile("x/" + name, bytes);
    }
    for (int i = 0; i < 3; ++i) b.Round();
    a.Round(false);
    Settle();
  }
  Go("ann", b, a);
  PassTheHorizon(b);
  CHECK(Count(b, "log") == 0);
  CHECK(Count(b, "verdicts") == 2);
  RepeatAllMail();
  RequireEachOnceAndWhole();
}

TEST_CASE_FIXTURE(AgingWorlds, "a log that cannot be pruned says so once, and travel goes on") {
  Go("ann", a, b);
  const std::string entry = "x/" + a.Folder("log") + "/1";
  around.disk.SetFile(entry, "rot");
  PassTheHorizon(a);
  const std::size_t warning = a.said.find("cannot be pruned");
  CHECK((warning != std::string::npos && warning == a.said.rfind("cannot be pruned")));
  Go("bob", a, b);
  around.disk.SetFile(entry, "");
  a.Round();
  CHECK(Count(a, "log") == 2);
}

TEST_CASE_FIXTURE(AgingWorlds, "a round forgets only so much, however much is due") {
  constexpr std::size_t kHeld = 3 * detail::Horizon::kMostWorkInARound;
  for (std::size_t i = 0; i < kHeld; ++i)
    REQUIRE(a.world->PutIn(a.world->Create<Item>(), a.Hero("ann")->Backpack()) == Outcome::kDone);
  for (int trip = 0; trip < 2; ++trip) GoAndComeBack("ann", a, b);
  const std::uint64_t before = a.world->Count(EntityKind::kSection);
  around.length_of_round = std::chrono::days(4);
  for (int round = 0; round < 20; ++round) {
    const std::uint64_t sections = a.world->Count(EntityKind::kSection);
    a.Save();
    a.KeepNewestSnapshots(1);
    a.Round();
    CHECK(sections - a.world->Count(EntityKind::kSection) <=
          detail::Horizon::kMostWorkInARound + 1);
  }
  CHECK(before - a.world->Count(EntityKind::kSection) > kHeld);
}

// Returns how many steps the pruning took.
int PruneWith(Mishap mishap, int step) {
  AgingWorlds worlds(static_cast<unsigned>(step));
  const Files backup = AgingWorlds::BackUp(worlds.b);
  worlds.Settle();
  for (const char* hero : {"ann", "bob"}) worlds.a.Send(hero, "b");
  worlds.Settle();
  worlds.Go("ann", worlds.b, worlds.a);
  worlds.Go("ann", worlds.a, worlds.b);
  for (const char* hero : {"ann", "bob"}) worlds.b.Send(hero, "c");
  worlds.Settle();
  worlds.Pass(worlds.b, kKeep);
  REQUIRE(worlds.b.Own().horizon == 0);

  worlds.around.steps = 0;
  worlds.around.mishap = mishap;
  worlds.around.mishap_at = step;
  worlds.around.length_of_round = std::chrono::days(4);
  for (int i = 0; i < 2; ++i) worlds.b.Round(false);
  const int steps = worlds.around.steps;
  worlds.around.mishap = Mishap::kNone;
  if (mishap == Mishap::kNone) REQUIRE(worlds.Count(worlds.b, "log") == 0);
  if (step % 2 == 0) {
    worlds.PassTheHorizon(worlds.b);
    REQUIRE(worlds.Count(worlds.b, "log") == 0);
  }
  worlds.around.length_of_round = {};
  if (step % 4 != 0) worlds.b.StartOn(backup);
  worlds.b.may_skip_pruned = true;
  worlds.RepeatAllMail();
  worlds.RequireEachOnceAndWhole();
  return steps;
}

TEST_CASE("a kill, a power cut or an outage at any step of pruning lets no parcel arrive twice") {
  const int steps = PruneWith(Mishap::kNone, 0);
  REQUIRE(steps > 50);
  for (const Mishap mishap : {Mishap::kKill, Mishap::kPowerCut, Mishap::kOutage}) {
    for (int step = 1; step <= steps; ++step) {
      CAPTURE(step);
      PruneWith(mishap, step);
    }
  }
}

}  // namespace
}  // namespace shardkeep::test
