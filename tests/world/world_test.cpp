#include <shardkeep/world/quest.h>
#include <shardkeep/world/world.h>

#include <random>

#include "record/specialize.h"
#include "world/saved_names.h"
#include "world/saved_world.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;

struct Bell : Section {
  SHARDKEEP_PERSISTENT(Bell, "Bell");
  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(rung);
    w.Write(quests);
  }
  void OnTimer(std::string_view name) override {
    rung += name;
    if (name == "r") StartTimer("r", 0ms);
  }
  std::string rung = ">";
  QuestLog quests;
};

struct Quiver : Container {
  SHARDKEEP_PERSISTENT(Quiver, "Quiver");
  void OnTimer(std::string_view /*name*/) override { SetHue(7); }
};

TEST_CASE("the names that tools read records by are those that the classes are saved under") {
  namespace saved = detail::saved;
  for (const detail::SavedField& field :
       {saved::kTimers, saved::kProps, saved::kPath, saved::kName, saved::kRunuoType,
        saved::kLocation, saved::kMap, saved::kChildren, saved::kLayer, saved::kAmount,
        saved::kStackable, saved::kParent, saved::kBackpack}) {
    CAPTURE(std::string(field.name));
    const detail::TypeInfo* const type = detail::FindType(Registry::Linked(), field.layer);
    REQUIRE(type != nullptr);
    CHECK(FindField(CurrentLayout(*type)->layers.back()->fields, field.name) != nullptr);
  }
  CHECK(saved::kOffWorldMap == kOffWorld);
  CHECK(saved::kNoMapAtAll == kNoMap);
}

TEST_CASE_FIXTURE(SavedWorld,
                  "moves keep both ends of a link in step, and circular links come back") {
  const Ref<Mobile> ann = world->Create<Mobile>();
  const Ref<Mobile> bob = world->Create<Mobile>();
  const Ref<Item> pack = world->Create<Container>();
  const Ref<Item> bag = world->Create<Container>();
  const Ref<Item> gem = world->Create<Item>();
  pack.Edit()->SetLayer(kBackpackLayer);
  ann.Edit()->SetTarget(bob);
  bob.Edit()->SetTarget(ann);
  CHECK(world->Equip(gem, ann) == Outcome::kNotWearable);
  CHECK(world->Equip(pack, ann) == Outcome::kDone);
  CHECK(world->PutIn(bag, pack) == Outcome::kDone);
  CHECK(world->PutIn(gem, bag) == Outcome::kDone);
  CHECK(world->PutIn(bag, bag) == Outcome::kInsideItself);
  CHECK(world->PutIn(pack, bag) == Outcome::kInsideItself);
  CHECK(world->PutIn(world->Create<Item>(), gem) == Outcome::kWillNotHold);
  CHECK(world->Equip(pack, bob) == Outcome::kDone);
  CHECK((ann->Children().empty() && !ann->Backpack().IsSet()));
  Restart();
  CHECK(Again(ann)->Target()->Target() == ann);
  CHECK(Again(bob)->Backpack()->Children().at(0)->Children().at(0) == gem);
  CHECK(world->RootOf(Again(gem)) == bob);
  world->Delete(Again(bob));
  CHECK(world->Count(EntityKind::kItem) == 1);
  CHECK_FALSE(Again(ann)->Target());
}

TEST_CASE("stacks split and merge without making or losing any") {
  World world;
  const Ref<Item> bag = world.Create<Container>();
  const Ref<Item> stack = world.Create<Item>();
  stack.Edit()->SetAmount(10);
  CHECK_FALSE(world.Split(stack, 3));
  stack.Edit()->SetStackable(true);
  CHECK(world.PutIn(stack, bag) == Outcome::kDone);
  CHECK_FALSE(world.Split(stack, 10));
  const Ref<Item> part = world.Split(stack, 3);
  CHECK(std::tuple(stack->Amount(), part->Amount(), bag->Children().size()) ==
        std::tuple(7, 3, 2U));
  part.Edit()->SetAmount(INT32_MAX);
  CHECK(world.Merge(part, stack) == Outcome::kBadAmount);
  part.Edit()->SetAmount(3);
  CHECK(world.Merge(part, stack) == Outcome::kDone);
  CHECK(std::tuple(stack->Amount(), bag->Children().size()) == std::tuple(10, 1U));
}

TEST_CASE_FIXTURE(SavedWorld, "the spatial index agrees with a scan") {
  std::mt19937 random(3);
  const auto anywhere = [&] {
    return Point3D{static_cast<int>(random() % 120) - 60, static_cast<int>(random() % 120) - 60, 0};
  };
  std::vector<Ref<Item>> items(300);
  for (int step = 0; step < 3000; ++step) {
    Ref<Item>& item = items[random() % items.size()];
    item = Again(item);
    if (!item) item = world->Create<Container>();
    world->MoveTo(item, static_cast<MapId>(random() % 2), anywhere());
    if (step % 5 == 0) static_cast<void>(world->PutIn(item, Again(items[random() % items.size()])));
    if (step % 7 == 0) world->Delete(item);
    if (step == 1500) Restart();
    if (step % 50 != 0) continue;
    const Point3D centre = anywhere();
    const int range = step == 2000 ? INT32_MAX : 25;
    std::vector<Ref<WorldObject>> scanned;
    world->ForEach<Item>([&](const Item& other) {
      if (!other.Parent() && other.Map() == 1 && Distance(other.Location(), centre) <= range)
        scanned.emplace_back(RefTo(other));
    });
    std::vector<Ref<WorldObject>> indexed = world->Near(1, centre, range);
    std::sort(indexed.begin(), indexed.end());
    REQUIRE((indexed == scanned));
  }
}

TEST_CASE_FIXTURE(SavedWorld, "a very deep chain saves, loads and deletes") {
  const Ref<Item> top = world->Create<Container>();
  Ref<Item> bottom = top;
  for (int i = 0; i < kDeepChain; ++i) {
    const Ref<Item> next = world->Create<Container>();
    if (world->PutIn(next, std::exchange(bottom, next)) != Outcome::kDone) FAIL("refused");
  }
  Restart();
  CHECK(world->RootOf(Again(bottom)) == top);
  world->Delete(Again(top));
  CHECK(world->Count(EntityKind::kItem) == 0);
}

TEST_CASE_FIXTURE(SavedWorld,
                  "after a restart each timer has its remaining delay, and fires once, in order") {
  const WallTime now = WallNow();
  {
    const auto bell = world->SectionAt<Bell>("bell").Edit();
    bell->StartTimer("c", 9s);
    bell->StartTimer("a", 8s);
    bell->StartTimer("b", 8s);
    bell->StartTimer("x", 1s);
    bell->StartTimer("w", now + 1h);
    bell->StopTimer("x");
  }
  world->EndTick(5s);
  Restart();
  const Ref<Bell> bell = world->FindSection<Bell>("bell");
  CHECK(bell->TimeLeft("c") == 4s);
  world->RunTimers();
  CHECK(world->ChangeCount() == 0);
  world->EndTick(10s);
  world->RunTimers(1h);
  CHECK(bell->rung == ">abc");
  bell.Edit()->StartTimer("r", 0ms);
  Restart();
  world->SetWallClock([=] { return now + 2h; });
  CHECK(Again(bell)->TimeLeft("w") == -1h);
  CHECK(world->Create<Mobile>()->Created() == now + 2h);
  world->RunTimers(1h);
  CHECK(Again(bell)->rung == ">abcwr");
}

TEST_CASE_FIXTURE(SavedWorld,
                  "a dormant bag holds its contents and can be moved, and its timer waits") {
  const Ref<Item> quiver = world->Create<Quiver>();
  quiver.Edit()->StartTimer("t", 1s);
  CHECK(world->PutIn(world->Create<Item>(), quiver) == Outcome::kDone);
  world->SectionAt<Bell>("towers/bell").Edit()->rung = "kept";
  const Registry without = Registry::Of<Container, Section>();
  Restart(without);
  world->EndTick(5s);
  world->RunTimers();
  world->MoveTo(Again(quiver), 1, {5, 5, 0});
  CHECK(world->FindSection("towers/bell")->IsDormant());
  Restart();
  world->RunTimers();
  CHECK(std::tuple(Again(quiver)->Hue(), Again(quiver)->Children().size(),
                   world->Near(1, {}, 5).size()) == std::tuple(7, 1U, 1U));
  CHECK(world->FindSection<Bell>("towers/bell")->rung == "kept");
}

TEST_CASE_FIXTURE(SavedWorld, "changing one section among 100,000 writes one record") {
  for (int i = 0; i < 100'000; ++i) world->SectionAt<Section>("accounts/" + std::to_string(i));
  Restart();
  CHECK(world->SectionAt<Bell>("accounts-new")->rung == ">");
  REQUIRE(world->SaveNow().Saved());
  world->FindSection("accounts/777").Edit()->StartTimer("ban", 1h);
  CHECK(world->SaveNow().objects == 1);
  CHECK(world->SectionsUnder("accounts").size() == 100'000);
  CHECK_ERROR(world->SectionAt<Bell>("accounts/1"),
              "is a Section, not the class that was asked for");
  CHECK_ERROR(world->SectionAt<Bell>("a//b"), "is not a section's path");
}

TEST_CASE_FIXTURE(SavedWorld,
                  "a half-done quest comes back as its real classes, and can be finished") {
  auto linear = MakeOwned<LinearQuest>("Hunt");
  linear->Add(MakeOwned<VisitStep>(MapId{1}, Point3D{9, 9, 0}, 1));
  linear->Add(MakeOwned<KillStep>(2, "Rat"));
  auto any_order = MakeOwned<AnyOrderQuest>("Gather");
  any_order->Add(MakeOwned<FetchStep>(1, "Gem"));
  any_order->Add(MakeOwned<HaveGoldStep>(50));
  const Ref<Bell> bell = world->SectionAt<Bell>("bell");
  Questline line{"Start", {}};
  line.quests.emplace_back(std::move(linear));
  line.quests.emplace_back(std::move(any_order));
  bell.Edit()->quests.questlines.push_back(std::move(line));
  const auto notify = [&](const QuestEvent& event) {
    return Again(bell).Edit()->quests.Notify(event);
  };
  const QuestEvent kill{QuestEvent::kKilled, "Rat", 1, 0, {}};
  notify(kill);
  CHECK(bell->quests.Percent() == 0);
  notify({QuestEvent::kArrived, "", 1, 1, {8, 10, 0}});
  notify(kill);
  Restart();
  CHECK(Again(bell)->quests.Percent() == 37);
  CHECK(Again(bell)->quests.questlines[0].quests[0]->Steps()[1].As<KillStep>()->Describe() ==
        "kill 2 Rat (1/2)");
  CHECK(notify(kill) == std::vector<std::string>{"Hunt"});
  notify({QuestEvent::kGoldHeld, "", 60, 0, {}});
  CHECK(notify({QuestEvent::kFetched, "Gem", 1, 0, {}}) == std::vector<std::string>{"Gather"});
  CHECK(Again(bell)->quests.Percent() == 100);
}

}  // namespace
}  // namespace shardkeep::test
