#include "world/saved_world.h"

namespace shardkeep::test {
namespace {

struct Wraith : Mobile {
  SHARDKEEP_PERSISTENT(Wraith, "Wraith");
  void OnCreated() override {
    const Editor<Container> pack = GetWorld().Create<Container>();
    pack->SetLayer(kBackpackLayer);
    REQUIRE(GetWorld().Equip(pack, RefTo(*this)) == Outcome::kDone);
    GetWorld().SectionAt<Section>("hauntings");
  }
  void OnTimer(std::string_view /*name*/) override { SetHue(Hue() + 1); }
};

Ref<Item> Stacked(Ref<Item> item) {
  item.Edit()->SetStackable(true);
  item.Edit()->SetAmount(10);
  item.Edit()->SetLayer(1);
  return item;
}

TEST_CASE_FIXTURE(SavedWorld, "an unsaved object works, costs no I/O, and is null after a load") {
  const Ref<Mobile> hero = world->Create<Mobile>();
  const Ref<Wraith> wraith = world->CreateUnsaved<Wraith>();
  hero.Edit()->SetTarget(wraith);
  CHECK(world->SaveNow().objects == 2);

  world->MoveTo(wraith, 3, {});
  wraith.Edit()->StartTimer("wail", std::chrono::milliseconds(0));
  world->RunTimers();
  const Ref<Item> coins = Stacked(world->CreateUnsaved<Item>());
  REQUIRE(world->PutIn(coins, wraith->Backpack()) == Outcome::kDone);
  CHECK(world->Split(coins, 1)->IsUnsaved());
  CHECK(world->Replace<Container>(coins)->IsUnsaved());
  world->Delete(coins);
  CHECK(wraith->Hue() == 1);
  CHECK(world->Near(3, {}, 1).size() == 1);
  CHECK(world->Status().dirty_objects == 0);
  const SnapshotResult idle = world->SaveNow({.audit = true});
  CHECK((idle.Saved() && idle.objects + idle.deletions == 0 && idle.missed_changes.empty()));
  CHECK(world->SaveNow({.full = true}).objects == 2);

  Restart();
  CHECK(world->FindSection("hauntings"));
  CHECK(world->Count(EntityKind::kItem) == 0);
  CHECK(world->Create<Mobile>()->Id().serial == wraith.Id().serial);
  CHECK_FALSE(Again(hero)->Target());
}

TEST_CASE_FIXTURE(SavedWorld, "nothing saved goes into an unsaved object, and loot becomes saved") {
  const Ref<Wraith> wraith = world->CreateUnsaved<Wraith>();
  const Ref<Item> shroud = wraith->Backpack();
  const Ref<Item> loot = Stacked(world->CreateUnsaved<Item>());
  const Ref<Item> bag = world->Create<Container>();
  const Ref<Item> gold = Stacked(world->Create<Item>());
  REQUIRE(world->PutIn(gold, bag) == Outcome::kDone);
  REQUIRE(world->PutIn(loot, shroud) == Outcome::kDone);
  for (const Outcome outcome : {world->PutIn(gold, shroud), world->Equip(gold, wraith),
                                world->Merge(gold, loot), world->MoveContents(bag, shroud)})
    CHECK(outcome == Outcome::kWouldBeLost);

  const auto take_and_fail = [&] {
    REQUIRE(world->PutIn(shroud, bag) == Outcome::kDone);
    world->Delete(loot);
    throw Error("never mind");
  };
  CHECK_ERROR(world->Transact({}, take_and_fail), "never mind");
  CHECK((shroud->IsUnsaved() && loot->IsUnsaved()));
  CHECK(world->SaveNow().objects == 3);

  bool keeps_wraith = false;
  SUBCASE("taken") { REQUIRE(world->PutIn(shroud, bag) == Outcome::kDone); }
  SUBCASE("on request") {
    keeps_wraith = true;
    world->StartSaving(loot);
  }
  Restart();
  CHECK(Again(loot)->Parent() == shroud);
  CHECK(static_cast<bool>(Again(wraith)) == keeps_wraith);
}

}  // namespace
}  // namespace shardkeep::test
