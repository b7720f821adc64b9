// No restore point goes, or goes bad, without a word.
#include <thread>

#include "base/time_text.h"
#include "persist/operators/kept_world.h"
#include "store/decode_check.h"
#include "store/scrubber.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;
using Kind = RestorePoint::Kind;

TEST_CASE(
    "a start that states no retention keeps the last, and a narrower one says what it drops") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  const auto play_a_day = [&] {
    world.now += 24h;
    const SnapshotNumber number = world.PlayAndSave().number;
    world.SaveUntil("the day's point", [&] {
      return std::ranges::any_of(world->RestorePoints(), [&](const RestorePoint& point) {
        return point.kind == Kind::kDaily && point.number >= number;
      });
    });
  };
  world.Open({.daily = 47});
  world.PlayAndSave({.name = "first"});
  while (world.CountPoints(Kind::kDaily) < 46) play_a_day();
  world.Kill();

  std::int64_t kept = 47;
  SUBCASE("with the policy on file") {}
  SUBCASE("as release 1.0 left it") {
    disk.Remove("data/retention");
    kept = 46;
  }
  world.Open({}, "first");
  for (int day = 0; day < 3; ++day) play_a_day();
  CHECK(world.CountPoints(Kind::kDaily) == kept);
  CHECK(world.notices == "");

  world->SetRetention({});
  world.SaveUntilTold("the retention policy has dropped these restore points: daily (snapshot ");
  CHECK(world.CountPoints(Kind::kDaily) == 30);
  world->SetRetention({.history = 1min});
  world.SaveUntilTold("the history has been shortened from 15m to 1m");
  world->SetRetention({.disk_budget = 1});
  world.SaveUntilTold("the disk budget of 1 bytes has dropped these restore points: ");
}

TEST_CASE("a lower keep says what it drops, and a point of a series can go by its number") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  world.Open();
  for (int night = 0; night < 6; ++night) world.PlayAndSave({.name = "nightly", .keep = 5});
  world->RemoveRestorePoint("4");
  world.PlayAndSave();
  CHECK(world.CountPoints(Kind::kSeries) == 4);
  CHECK(world.notices == "");
  world.PlayAndSave({.name = "nightly", .keep = 3});
  CHECK_CONTAINS(world.notices,
                 "a lower `keep` has dropped these restore points: nightly (snapshot 2");
}

TEST_CASE("the pins of upgrades expire, and give way to the budget before recent history does") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.retention = {1h, 0, 0, 0};
  const auto points = [&] {
    std::string names;
    for (const RestorePoint& point : store.catalog->Points()) names += point.name + " ";
    return names;
  };
  for (std::uint32_t n = 1; n <= 8; ++n) {
    store.Set(1, Noise(10'000, n));
    const detail::PointChange pin{n == 1 ? "mine" : detail::Concat(detail::kBeforeUpgrade, n)};
    store.Save(Second(n), 0, true, n <= 6 ? std::vector{pin} : std::vector<detail::PointChange>());
  }
  store.Maintain();
  CHECK(points() == "mine before-upgrade-4 before-upgrade-5 before-upgrade-6 ");
  CHECK_CONTAINS(store.catalog->TakeNotices().at(0), "before-upgrade-2 (snapshot 2");

  store.retention.disk_budget = 35'000;
  store.Maintain();
  CHECK(points() == "mine ");
  CHECK(ReadRawWorld(disk, "data", "7").at(Serial{1}) == Noise(10'000, 7));
  const std::vector<std::string> notices = store.catalog->TakeNotices();
  CHECK_CONTAINS(notices.at(0), "has dropped these restore points: before-upgrade-4");
  CHECK_CONTAINS(notices.at(1), "these named saves keep their room: mine (snapshot 1");
}

TEST_CASE("a disk without one free byte can be freed by the budget, or by removing a save") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  world.Open({1ms, 0, 0, 0});
  const Ref<Purse> large = RefTo(*world->Create<Purse>());
  large.Edit()->note = Noise(400'000, 1);
  REQUIRE(world->SaveNow({.name = "large", .keep = 1}).Saved());
  world->Delete(large);
  std::this_thread::sleep_for(3ms);  // So that only its name keeps it.
  REQUIRE(world->SaveNow({.full = true}).Saved());
  world.SaveUntil("the reserve", [&] { return disk.Files().contains("data/reserve"); });
  WaitUntilOtherThreadsSleep();
  disk.SetCapacity(disk.BytesUsed());
  RefTo(*world->Create<Purse>()).Edit()->note = Noise(100'000, 2);
  CHECK(world->SaveNow().disk_is_full);

  SUBCASE("the budget") { world->SetRetention({1ms, 0, 0, 0, 200'000}); }
  SUBCASE("a removal") { world->RemoveRestorePoint("large"); }
  world.SaveUntil("room", [&] { return world->Status().last_error.empty(); });
  CHECK(world.CountPoints(Kind::kSeries) == 0);
  CHECK((world.Stored() == world.InMemory()));
}

TEST_CASE("the read-back before pruning sees what the disk has, and not the cache") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.retention = {1ms, 0, 0, 0};
  store.Set(1, Noise(100, 1));
  store.Save(Second(1));
  store.Save(Second(2), 0, true);
  disk.Rot("data/base-000002.skb", 150);
  CHECK((ReadRawWorld(disk, "data") == store.world));
  CHECK(store.Maintain().tip_is_damaged);
  CHECK(disk.Files().contains("data/base-000001.skb"));
}

TEST_CASE("the scrubber finds rot and loss in old restore points, at a measured pace") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.Set(1, Noise(100'000, 1));
  for (const char* name : {"rotten", "lost", "newest"}) store.Save(Second(1), 0, true, {{name}});
  const std::string intact = disk.Files().at("data/base-000001.skb");
  detail::Scrubber scrubber(store.catalog.value());
  detail::Scrubber::Instant now{1h};
  const auto scrub_for = [&](std::chrono::minutes span) {
    detail::Scrubber::Outcome outcome;
    for (const auto end = now + span; now < end; now = outcome.next_step) {
      outcome = scrubber.Step(now);
      REQUIRE(outcome.next_step - now >= std::chrono::microseconds(outcome.bytes_read / 2));
    }
    return outcome;
  };
  CHECK(scrub_for(2min).damage.empty());

  disk.Remove("data/base-000002.skb");
  disk.Rot("data/base-000001.skb", 5000);
  REQUIRE(scrub_for(2min).damage.size() == 1);
  const detail::Scrubber::Outcome after_a_day = scrub_for(24h);
  CHECK_CONTAINS(after_a_day.damage.at(0), "these restore points need it: rotten (snapshot 1");
  CHECK_CONTAINS(after_a_day.damage.at(1), "these restore points need it: lost (snapshot 2");
  CHECK_FALSE(after_a_day.tip_is_damaged);
  CHECK(store.catalog->TakeNotices().size() == 2);

  disk.SetFile("data/base-000001.skb", intact);
  CHECK(scrub_for(2min).damage.size() == 1);
  disk.Rot("data/base-000003.skb", 5000);
  CHECK(scrub_for(24h).tip_is_damaged);
}

TEST_CASE("a second with the clock ten years out neither misleads a choice nor drops history") {
  for (const std::chrono::days error : {std::chrono::days(-3650), std::chrono::days(3650)}) {
    SimulatedDisk disk;
    KeptWorld world("data", &disk);
    world.Open({.history = 2h, .journal_multiple = 0.1});
    for (int minute = 1; minute <= 30; ++minute) {
      world.now = Second(std::int64_t{60} * minute) + (minute == 29 ? error : 0s);
      REQUIRE(world->SaveNow({.full = minute % 7 == 0}).Saved());
      WaitUntilOtherThreadsSleep();
    }
    REQUIRE(world->Close().Saved());
    const LoadReport report = world.Open({}, "10m ago");
    CHECK(ToNumber(report.snapshot) == 20);
    CHECK(report.notes.empty());
    CHECK_CONTAINS(world.Open({}, "630s ago").notes.at(0),
                   "snapshot 19 is from 2027-01-15T08:19:00.000Z, which is 30s before the time");
    CHECK(ToNumber(world.Open({}, "29m ago").snapshot) == 1);
    CHECK_ERROR(world.Open({}, "31m ago"), "has no snapshot from");
  }
}

TEST_CASE("the points that a wrong clock makes take the place of no real one") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.retention = {1ms, 0, 2, 0};
  const auto points_after = [&](std::initializer_list<std::int64_t> days) {
    for (const std::int64_t day : days) {
      store.Save(Second(day * 86'400), 0, true);
      store.Maintain();
    }
    std::string points;
    for (const RestorePoint& point : store.catalog->Points())
      points += detail::Concat((point.time - Second(0)) / 24h, " ");
    return points;
  };
  CHECK(points_after({0, 1, 3650, 1}) == "0 1 ");
  CHECK(points_after({-3650, 1}) == "0 1 ");
  CHECK(points_after({3650, -3650, 1, 2}) == "1 2 ");
  CHECK(points_after({30}) == "1 2 30 ");
  CHECK(points_after({31}) == "30 31 ");
}

TEST_CASE("a crash loop does not pile up journals") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  // A run that lives for one snapshot never sees a compaction end, unless it waits for it.
  disk.before_write = [](const std::string& path) {
    if (path.ends_with(".skb")) std::this_thread::sleep_for(5ms);
  };
  std::size_t most_journals = 0;
  for (int start = 0; start < 60; ++start) {
    world.Open();
    REQUIRE(world.PlayAndSave().error == "");
    disk.FailCalls(1, UINT64_MAX);  // No thread of a killed process finishes anything.
    world.Kill();
    disk.StopFailing();
    const detail::Manifest manifest = detail::StoreReader(disk, "data").Contents();
    most_journals =
        std::max(most_journals, FindRoute(manifest, manifest.tip).value().journals.size());
  }
  CHECK(most_journals <= 33);
}

TEST_CASE("on a full disk the oldest automatic points give way, if that lets saving go on") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  const Retention retention{1ms, 0, 30, 0};
  world.Open(retention);
  for (unsigned i = 0; i < 100; ++i) RefTo(*world->Create<Purse>()).Edit()->note = Noise(500, i);
  REQUIRE(world->SaveNow({.name = "mine"}).Saved());
  for (int day = 1; day <= 12; ++day) {
    world.now += 24h;
    for (int third = 1; third < 3; ++third) world.Play();  // So that each point needs a base.
    REQUIRE(world.PlayAndSave({.full = true}).Saved());
    world.SaveUntil("its point", [&] { return world.CountPoints(Kind::kDaily) >= day; });
  }
  WaitUntilOtherThreadsSleep();
  const std::int64_t points = world.CountPoints(Kind::kDaily);
  disk.SetCapacity(disk.BytesUsed());
  const auto try_often = [&] {
    for (int i = 0; i < 5; ++i) {
      CHECK(world->SaveNow({.full = true}).disk_is_full);
      WaitUntilOtherThreadsSleep();
    }
  };
  SUBCASE("it does") {
    WaitFor("room", [&] { return world->SaveNow({.full = true}).Saved(); });
    world.SaveUntilTold("the disk is full, so these restore points have given way: daily");
    CHECK(world.CountPoints(Kind::kDaily) >= points - 5);
    CHECK((world.Stored() == world.InMemory()));
  }
  SUBCASE("something else takes the room") {
    disk.Change([&] { disk.full_directory = "data/base-"; });
    try_often();
    CHECK(world.CountPoints(Kind::kDaily) >= points - 5);
  }
  CHECK(world.Stored("mine").size() == 100);
}

TEST_CASE("points with deltas load, verify and are backed up") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  world.Open({1ms, 0, 0, 0});
  std::map<std::string, Purses> kept;
  for (const std::string name : {"empty", "one", "two", "three"}) {
    REQUIRE(world->SaveNow({.full = true, .name = name}).Saved());
    kept[name] = world.InMemory();
    world->ForEach<Purse>([](const Purse& purse) { RefTo(purse).Edit()->note.back() ^= 1; });
    for (unsigned i = 0; i < (name == "empty" ? 100 : 1); ++i)
      RefTo(*world->Create<Purse>()).Edit()->note = Noise(500, i);
  }
  REQUIRE(world->SaveNow({.full = true}).Saved());
  world.SaveUntil("the deltas", [&] {
    return !disk.Files().contains("data/base-000003.skb") &&
           !disk.Files().contains("data/base-000004.skb");
  });
  REQUIRE(world->Close().Saved());
  for (const auto& [name, purses] : kept) CHECK((world.Stored(name) == purses));
  detail::StoreReader reader(disk, "data");
  for (const auto& [name, state] : SurveyAndDecode(reader).files) CHECK(state.damage == "");
  WriteBackup(disk, "copy", reader, reader.Open(reader.Select("three")));
  CHECK((PursesIn("copy", &disk) == kept.at("three")));
}

TEST_CASE("no point gives way in vain, and the newest three never do") {
  detail::Manifest manifest;
  for (std::uint64_t n = 1; n <= 6; ++n) {
    const WallTime time = Second(static_cast<std::int64_t>(n) * 86'400);
    manifest.tip = SnapshotNumber{n};
    manifest.files.push_back({.key = detail::FileKey{n},
                              .first = manifest.tip,
                              .last = manifest.tip,
                              .last_time = time,
                              .size = 100});
    manifest.points.push_back({Kind::kDaily, "", manifest.tip, time});
  }
  const auto given_up = [&](detail::Shortfall shortfall) {
    detail::Manifest pruned = manifest;
    return Prune(pruned, {{1ms, 0, 30, 0}, manifest.tip, 1, shortfall}).for_room.size();
  };
  CHECK(given_up({50, 150}) == 2);
  CHECK(given_up({50, 10'000}) == 3);
  CHECK(given_up({301, 10'000}) == 0);
}

TEST_CASE("going back to a time lands on none after it, nor minutes of play before it") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  world.Open({1ms, 0, 0, 0});
  const auto save_at = [&](std::chrono::milliseconds time, const std::string& name) {
    world.now = Second(0) + time;
    return world->SaveNow({.full = true, .name = name}).number;
  };
  const SnapshotNumber first = save_at(0ms, "first");
  const SnapshotNumber second = save_at(900ms, "second");
  save_at(30min, "");
  const SnapshotNumber last_of_run = save_at(1h, "stopped");
  const SnapshotNumber next_run = save_at(3h, "started");
  world.SaveUntil("pruning", [&] { return !disk.Files().contains("data/base-000003.skb"); });
  REQUIRE(world->Close().Saved());
  const auto land = [&](std::chrono::minutes time) {
    return world.Open({}, detail::FormatTime(Second(0) + time).substr(0, 19) + "Z").snapshot;
  };
  CHECK(land(0min) == first);
  CHECK(land(5min) == second);
  CHECK_ERROR(land(6min), detail::Concat("--from ", second, ", or --from ", last_of_run));
  CHECK(land(170min) == last_of_run);  // Nothing was played in between.
  CHECK(land(180min) >= next_run);
}

}  // namespace
}  // namespace shardkeep::test
