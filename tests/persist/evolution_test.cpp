// Several builds of one game in one program: each namespace is a build, with a registry of its own.
// tests/server/evolution does the same with real builds.
#include <shardkeep/persist/database.h>

#include "persist/builds/first.h"
#include "persist/builds/narrow.h"
#include "persist/builds/newer.h"
#include "persist/builds/renumbered.h"
#include "persist/builds/swapped.h"
#include "persist/builds/upgraded.h"
#include "persist/builds/widened.h"
#include "record/schema_lock.h"
#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

constexpr Serial kWand = FirstSerial(EntityKind::kSection);

struct Builds {
  Builds() {
    options.directory = "data";
    options.file_system = &disk;
  }

  void SaveFirstWand() {
    Database database(first);
    database.Open(options);
    {
      const auto wand = database.Create<v0::Wand>();
      wand->lit = true;
      wand->charges = 100;
      wand->stones = 2;
      wand->aura = v0::Aura::kDark;
      wand->rune = MakeOwned<v0::FireRune>();
      wand->rune.As<v0::FireRune>()->heat = 451;
      wand->marks = {{1, 0}, {20, 0}};
    }
    REQUIRE(database.Close().Saved());
  }

  SimulatedDisk disk;
  OpenOptions options;
  const Registry first = Registry::Of<v0::Wand, v0::FireRune>();
};

TEST_CASE_FIXTURE(Builds, "an old save upgrades in one load, once, and the old state is pinned") {
  SaveFirstWand();
  const Rates rates{6350};
  const Registry later = Registry::Of<v2::Staff, Rune>();
  CHECK_ERROR(Database(later).Open(options), "which the host did not provide");
  options.services.Provide(rates);
  for (const std::uint64_t upgraded : {1U, 0U}) {
    Database database(later);
    const LoadReport report = database.Open(options);
    const v2::Staff& staff = *database.Find<v2::Staff>(kWand);
    CHECK(report.upgraded == upgraded);
    CHECK(std::tuple(staff.lit, staff.school, staff.power, staff.grams, staff.added) ==
          std::tuple(true, 3, 129, 12700.0, 77));
    CHECK(staff.rune.IsDormant());
    // Hourly and other points come from a thread of their own, and may stand before it.
    const std::vector<RestorePoint>& points = database.RestorePoints();
    CHECK(std::count_if(points.begin(), points.end(), [](const RestorePoint& point) {
            return point.name == "before-upgrade-1" && ToNumber(point.number) == 1;
          }) == 1);
    REQUIRE(database.Close().Saved());
  }
  const Registry with_rune = Registry::Of<v2::Staff, v0::FireRune>();
  Database database(with_rune);
  database.Open(options);
  CHECK(database.Find<v2::Staff>(kWand)->rune.As<v0::FireRune>()->heat == 451);
}

TEST_CASE_FIXTURE(Builds,
                  "an object whose type is gone stays dormant, can be changed, and returns whole") {
  SaveFirstWand();
  for (const Registry& without : {Registry::Of<Root>(), Registry::Of<Rune>()}) {
    Database database(without);
    CHECK(database.Open(options).dormant == std::map<std::string, std::uint64_t>{{"Wand", 1}});
    CHECK(database.Find(kWand)->TypeName() == "Wand");
    if (const Ref<Root> root = database.Find<Root>(kWand)) root.Edit()->lit = false;
    CHECK(database.SaveNow({.full = true}).objects == 1);
  }
  Database database(first);
  database.Open(options);
  const v0::Wand& wand = *database.Find<v0::Wand>(kWand);
  CHECK(std::tuple(wand.lit, wand.charges, wand.marks.size(), wand.rune.As<v0::FireRune>()->heat) ==
        std::tuple(false, 100, 2U, 451));
}

TEST_CASE_FIXTURE(Builds, "a load lists every mismatch at once, and writes nothing") {
  SaveFirstWand();
  const auto before = disk.Files();
  const Registry mistaken = Registry::Of<bad::Swapped>();
  CHECK_ERROR(Database(mistaken).Open(options),
              "Tool version 0 has changed since it was saved: `uses: i32 unless 9` is now `uses: "
              "i32 unless 10`");
  CHECK_ERROR(Database(mistaken).Open(options),
              "Wand version 0 has changed since it was saved: `charges: i32` is now `stones: i32` "
              "(1 object)");
  CHECK((disk.Files() == before));
}

TEST_CASE_FIXTURE(
    Builds, "an older build refuses a newer save, or with leave keeps the fields that it knows") {
  const Registry newer = Registry::Of<v1::Wand>();
  {
    Database database(newer);
    database.Open(options);
    database.Create<v1::Wand>()->marks = {{5, 6}};
    REQUIRE(database.Close().Saved());
  }
  CHECK_ERROR(Database(first).Open(options),
              "Wand version 1 is newer than this build, which has version 0");
  options.drop_newer_fields = true;
  CHECK_ERROR(Database(first).Open(options),
              "that this one needs: Wand.aura, Wand.rune, Wand.stones");
  options.reset_lost_fields = true;
  Database database(first);
  const LoadReport report = database.Open(options);
  CHECK(report.dropped_fields == std::vector<std::string>{"Wand.aura (reset)", "Wand.marks.y",
                                                          "Wand.motto", "Wand.rune (reset)",
                                                          "Wand.stones (reset)"});
  CHECK(report.pinned == "before-upgrade-1");
  CHECK(database.Find<v0::Wand>(kWand)->charges == 20);
  CHECK(database.Find<v0::Wand>(kWand)->marks == std::vector<Point2D>{{5, 0}});
}

TEST_CASE_FIXTURE(Builds,
                  "schema.lock gains what is new, and refuses a change to what it has recorded") {
  const detail::LockCheck lock = detail::CheckSchemaLock(first, "", "schema.lock");
  CHECK(detail::CheckSchemaLock(first, "\xEF\xBB\xBF" + lock.text, "").additions.empty());
  const detail::LockCheck next = detail::CheckSchemaLock(Registry::Of<v2::Staff>(), lock.text, "");
  CHECK(next.errors.empty());
  CHECK(next.additions == std::vector<std::string>{"Magic 0", "Staff 2"});
  CHECK_CONTAINS(detail::CheckSchemaLock(Registry::Of<bad::Swapped>(), lock.text, "L").errors.at(1),
                 "error: Wand version 0 no longer matches L: `charges: i32` is now `stones: i32`");
  const auto errors =
      detail::CheckSchemaLock(Registry::Of<worse::Renumbered>(), lock.text, "L").errors;
  CHECK_CONTAINS(errors.at(0), "in `aura: enum<u8>`, kDark was 1 and is now 2");
  CHECK_CONTAINS(errors.at(1), "w.RetiredBase(\"Tool\")");
  CHECK_ERROR(detail::CheckSchemaLock(first, lock.text + "<<<<<<< HEAD\n", "L"),
              "is a merge unfinished?");
  CHECK_ERROR((Registry::Of<v0::Wand, v1::Wand>()), "duplicate saved name \"Wand\"");
}

TEST_CASE_FIXTURE(Builds, "a rollback converts what converts exactly, and refuses what does not") {
  const Registry older = Registry::Of<narrow::Vault>();
  const Registry newer = Registry::Of<wide::Vault>();
  Database written(newer);
  written.Open(options);
  const Ref<wide::Vault> vault = written.Create<wide::Vault>();
  vault.Edit()->rate = 0.25;
  vault.Edit()->term = std::chrono::minutes(2);
  vault.Edit()->debts = {{"ann", -128}, {"bob", std::nullopt}};
  std::string misfit;
  SUBCASE("all fit") {}
  SUBCASE("too large") {
    vault.Edit()->gold = std::int64_t{1} << 31U;
    misfit = "gold";
  }
  SUBCASE("too fine") {
    vault.Edit()->rate = 0.1;
    misfit = "rate";
  }
  SUBCASE("part of a tick") {
    vault.Edit()->term = std::chrono::milliseconds(1500);
    misfit = "term";
  }
  SUBCASE("inside a map") {
    vault.Edit()->debts["ann"] = -129;
    misfit = "debts";
  }
  REQUIRE(written.Close().Saved());

  options.drop_newer_fields = true;
  if (!misfit.empty()) {
    CHECK_ERROR(Database(older).Open(options), "a value of " + misfit + " that does not fit");
    options.reset_lost_fields = true;
  }
  Database database(older);
  CHECK(database.Open(options).dropped_fields.empty());
  const Ref<narrow::Vault> back = database.Find<narrow::Vault>(vault.Id());
  CHECK(back->gold == (misfit == "gold" ? 0 : 7));
  CHECK(back->rate == (misfit == "rate" ? 0 : 0.25F));
  CHECK(back->term.count() == (misfit == "term" ? 0 : 120));
  using Debts = decltype(back->debts);
  CHECK(
      (back->debts == (misfit == "debts" ? Debts() : Debts{{"ann", -128}, {"bob", std::nullopt}})));
}

}  // namespace
}  // namespace shardkeep::test
