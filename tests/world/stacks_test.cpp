// What a split or a merge may not make or destroy, and operations that a hook breaks off.
#include "world/saved_world.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;

struct Tonic : Item {
  SHARDKEEP_PERSISTENT(Tonic, "Tonic");
  Tonic() { SetStackable(true); }
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(power);
  }
  [[nodiscard]] bool SharesTimer(std::string_view name) const override { return name == "decay"; }
  int power = 1;
};

struct AnyTonic : Tonic {
  SHARDKEEP_PERSISTENT(AnyTonic, "AnyTonic");

 private:
  [[nodiscard]] bool CanStackWith(const Item& /*other*/) const override { return true; }
};

struct PoisonedTonic : AnyTonic {
  SHARDKEEP_PERSISTENT(PoisonedTonic, "PoisonedTonic");
  void Serialize(GenericWriter& w) const override {
    AnyTonic::Serialize(w);
    w.Write(poison);
  }
  int poison = 0;
};

struct Stillborn : Container {
  SHARDKEEP_PERSISTENT(Stillborn, "Stillborn");
  void OnCreated() override {
    GetWorld().MoveTo(GetWorld().Create<Item>(), 0, {});
    throw Error("a bug");
  }
};

template <class T = Tonic>
Ref<T> StackOf(World& world, int amount) {
  const Editor<T> stack = world.Create<T>();
  stack->SetAmount(amount);
  return stack;
}

TEST_CASE("stacks merge only if their saved fields agree, apart from amount and place") {
  World world;
  const Ref<Tonic> weak = StackOf(world, 99);
  const Ref<Tonic> strong = StackOf(world, 1);
  world.MoveTo(weak, 1, {2, 3, 4});
  world.EndTick(1s);
  REQUIRE(world.PutIn(strong, world.Create<Container>()) == Outcome::kDone);
  strong.Edit()->power = 100;
  CHECK(world.Merge(weak, strong) == Outcome::kWillNotStack);
  strong.Edit()->power = 1;
  strong.Edit()->SetMovable(false);
  CHECK(world.Merge(weak, strong) == Outcome::kWillNotStack);
  strong.Edit()->SetMovable(true);
  CHECK(world.Merge(weak, strong) == Outcome::kDone);
  CHECK(strong->Amount() == 100);
}

TEST_CASE("an override of CanStackWith does not answer for the fields of a subclass") {
  World world;
  const Ref<PoisonedTonic> one = StackOf<PoisonedTonic>(world, 1);
  const Ref<PoisonedTonic> other = StackOf<PoisonedTonic>(world, 1);
  one.Edit()->power = 7;
  one.Edit()->poison = 7;
  CHECK(world.Merge(one, other) == Outcome::kWillNotStack);
  one.Edit()->poison = 0;
  CHECK(world.Merge(one, other) == Outcome::kDone);
}

TEST_CASE("a shared timer goes with every part and the earlier wins, and any other refuses") {
  World world;
  const Ref<Tonic> stack = StackOf(world, 10);
  const Ref<Tonic> other = StackOf(world, 1);
  stack.Edit()->StartTimer("prize", 1s);
  CHECK_FALSE(world.Split(stack, 1));
  CHECK(world.Merge(stack, other) == Outcome::kWillNotStack);
  CHECK(world.Merge(other, stack) == Outcome::kWillNotStack);
  stack.Edit()->StopTimer("prize");

  stack.Edit()->StartTimer("decay", 5s);
  const Ref<Item> part = world.Split(stack, 4);
  CHECK(part->TimeLeft("decay") == 5s);
  REQUIRE(world.Merge(part, other) == Outcome::kDone);
  CHECK(other->TimeLeft("decay") == 5s);
  const Ref<Item> fresher = world.Split(stack, 1);
  fresher.Edit()->StartTimer("decay", world.WallNow() + 1h);
  REQUIRE(world.Merge(fresher, other) == Outcome::kDone);
  CHECK(other->TimeLeft("decay") == 5s);
  stack.Edit()->StartTimer("decay", 2s);
  REQUIRE(world.Merge(stack, other) == Outcome::kDone);
  world.EndTick(2s);
  world.RunTimers();
  CHECK((other->Amount() == 11 && !other->TimeLeft("decay")));
}

TEST_CASE("a second conserved field is neither doubled by a split nor lost by a merge") {
  World world;
  const Ref<Tonic> stack = StackOf(world, 10);
  const Ref<Tonic> other = StackOf(world, 10);
  world.Conserve<Tonic>("doses", [](const Tonic& tonic) { return tonic.Amount() * 3; });
  REQUIRE(world.Merge(world.Split(stack, 1), other) == Outcome::kDone);
  world.Conserve<Tonic>("power", [](const Tonic& tonic) { return tonic.power; });
  CHECK_FALSE(world.Split(stack, 1));
  CHECK(world.Merge(stack, other) == Outcome::kWillNotStack);
  CHECK(std::tuple(stack->Amount(), other->Amount(), world.Count(EntityKind::kItem)) ==
        std::tuple(9, 11, 2U));

  world.OnMove([](const ObjectMove& move) {
    if (move.kind == ObjectMove::Kind::kSplit) move.object.As<Tonic>().Edit()->power = 0;
  });
  CHECK(world.Split(stack, 1));
  CHECK(world.Totals().at(1).total == 2);
}

// Every saved byte of the world, with its totals.
std::string StateOf(const World& world) {
  std::string state = std::to_string(world.Totals().at(0).total);
  world.ForEach<WorldObject>(
      [&](const WorldObject& entity) { state += detail::AsText(ToBytes(entity)); });
  return state + std::to_string(world.Near(0, {}, 9).size());
}

TEST_CASE_FIXTURE(SavedWorld, "an operation whose hook throws changes nothing, wherever it is") {
  const Ref<Item> bag = world->Create<Container>();
  const Ref<Item> chest = world->Create<Container>();
  const Ref<Mobile> ann = world->Create<Mobile>();
  std::vector<Ref<Item>> stacks;
  for (int i = 0; i < 3; ++i) {
    stacks.emplace_back(StackOf(*world, 10)).Edit()->SetLayer(1);
    REQUIRE(world->PutIn(stacks.back(), bag) == Outcome::kDone);
  }
  world->Conserve<Tonic>("doses", [](const Tonic& tonic) { return tonic.Amount(); });
  int calls_left = 0;
  world->OnMove([&](const ObjectMove& /*move*/) {
    ann.Edit()->SetHue(ann->Hue() + 1);
    if (--calls_left == 0) throw Error("a bug");
  });
  const std::vector<std::pair<int, std::function<void()>>> operations = {
      {1, [&] { world->MoveTo(stacks[1], 0, {}); }},
      {1, [&] { return world->PutIn(stacks[0], chest); }},
      {1, [&] { return world->Equip(stacks[2], ann); }},
      {1, [&] { return world->Split(stacks[0], 3); }},
      {2, [&] { return world->Merge(stacks[0], stacks[1]); }},
      {1, [&] { world->Delete(bag); }},
      {3, [&] { world->DeleteContents(bag); }},
      {3, [&] { return world->MoveContents(bag, chest); }},
      {3, [&] { world->MoveContents(bag, 0, {}); }},
      {9, [&] { world->Create<Stillborn>(); }}};
  for (const auto& operation : operations) {
    const auto attempt = [&] {
      const std::string before = StateOf(*world);
      calls_left = operation.first;
      CHECK_ERROR(operation.second(), "a bug");
      CHECK((StateOf(*world) == before));
    };
    attempt();
    stacks[0].Edit()->SetAmount(stacks[0]->Amount() + 1);  // The books are open now.
    attempt();
    world->Transact({}, [&] {
      bag.Edit()->SetHue(bag->Hue() + 1);
      attempt();
    });
  }
  CHECK(world->Totals().at(0).total == 30 + std::ssize(operations));
  CHECK(world->SaveNow({.audit = true}).missed_changes.empty());
}

}  // namespace
}  // namespace shardkeep::test
