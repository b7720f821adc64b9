#include <random>

#include "world/saved_world.h"

namespace shardkeep::test {
namespace {

struct Scale : Container {
  SHARDKEEP_PERSISTENT(Scale, "Scale");
  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(weight_of_contents);
  }
  int weight_of_contents = 0;
};

void AddToHolders(Ref<WorldObject> holder, int weight) {
  for (Ref<Scale> bag = holder.As<Scale>(); bag; bag = bag->Parent().As<Scale>())
    bag.Edit()->weight_of_contents += weight;
}

// As the manual does it.
void KeepWeights(const ObjectMove& move) {
  const Ref<Scale> bag = move.object.As<Scale>();
  const int weight = move.amount + (bag ? bag->weight_of_contents : 0);
  AddToHolders(move.from.holder, -weight);
  AddToHolders(move.to.holder, weight);
}

int WeighContents(const Item& holder) {
  int weight = 0;
  for (const Ref<Item>& child : holder.Children())
    weight += child->Amount() + WeighContents(*child);
  return weight;
}

void MoveAtRandom(World& world, std::vector<Ref<Item>>& items, std::mt19937& random) {
  const Ref<Item> a = items[random() % items.size()];
  const Ref<Item> b = items[random() % items.size()];
  const auto choice = random() % 16;
  if (choice == 0) items.push_back(world.Create<Scale>());
  if (choice == 1) {
    items.push_back(world.Create<Item>());
    items.back().Edit()->SetStackable(true);
    items.back().Edit()->SetAmount(50);
  }
  if (choice == 2) world.Delete(a);
  if (choice == 3 && a) world.MoveTo(a, 0, {});
  if (choice == 4 || choice == 5) items.push_back(world.Split(a, 3));
  if (choice == 6) static_cast<void>(world.Merge(a, b));
  if (choice == 7) static_cast<void>(world.MoveContents(a, b));
  if (choice > 7) static_cast<void>(world.PutIn(a, b));
}

TEST_CASE("a hook on moves keeps weights right through random moves and undos") {
  int heaviest = 0;
  for (int seed = 1; seed <= Scaled(10, 500); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(static_cast<unsigned>(seed));
    World world;
    world.OnMove(KeepWeights);
    std::vector<Ref<Item>> items = {nullptr};
    for (int step = 0; step < 200; ++step) {
      const std::string failure = ErrorOf([&] {
        world.Transact({}, [&] {
          for (int i = 0; i < 3; ++i) MoveAtRandom(world, items, random);
          if (random() % 4 == 0) throw Error("never mind");
        });
      });
      REQUIRE((failure.empty() || failure == "never mind"));
      world.ForEach<Scale>([&](const Scale& bag) {
        REQUIRE(bag.weight_of_contents == WeighContents(bag));
        heaviest = std::max(heaviest, bag.weight_of_contents);
      });
    }
  }
  CHECK(heaviest > 100);
}

TEST_CASE("a hook on moves is told where an object was and is, and can refuse by throwing") {
  World world;
  std::vector<ObjectMove> moves;
  world.OnMove([&](const ObjectMove& move) {
    if (move.to.map == 9) throw Error("that map is closed");
    moves.push_back(move);
  });
  const Ref<Mobile> ann = world.Create<Mobile>();
  const Ref<Item> hat = world.Create<Item>();
  hat.Edit()->SetLayer(6);
  world.MoveTo(hat, 1, {4, 5, 6});
  REQUIRE(world.Equip(hat, ann) == Outcome::kDone);
  CHECK(world.PutIn(hat, hat) == Outcome::kInsideItself);
  CHECK_ERROR(world.Transact({}, [&] { world.MoveTo(hat, 9, {}); }), "closed");
  CHECK(hat->Parent() == ann);
  world.Delete(ann);

  REQUIRE(moves.size() == 3);
  CHECK(std::pair(moves[0].from.map, moves[0].to.map) == std::pair(kOffWorld, MapId{1}));
  CHECK(moves[1].from.location == Point3D{4, 5, 6});
  CHECK(moves[1].to.holder == ann);
  CHECK((moves[2].kind == ObjectMove::Kind::kDeleted && moves[2].object == ann));
}

TEST_CASE("a hook that is told of a deletion may delete more, and may take contents out") {
  World world;
  const Ref<Item> gate = world.Create<Container>();
  const Ref<Item> other_gate = world.Create<Container>();
  const Ref<Item> gem = world.Create<Item>();
  const Ref<Item> dust = world.Create<Item>();
  const Ref<Item> latecomer = world.Create<Item>();
  REQUIRE(world.PutIn(gem, gate) == Outcome::kDone);
  REQUIRE(world.PutIn(dust, gate) == Outcome::kDone);
  int deletions = 0;
  world.OnMove([&](const ObjectMove& move) {
    if (move.kind != ObjectMove::Kind::kDeleted) return;
    REQUIRE(++deletions <= 2);
    world.Delete(move.object == gate ? other_gate : gate);
    if (move.object != gate) return;
    world.MoveTo(gem, 0, {});
    REQUIRE(world.PutIn(latecomer, gate) == Outcome::kDone);
  });
  world.Delete(gate);
  CHECK(deletions == 2);
  CHECK((gem && world.Count(EntityKind::kItem) == 1));
}

}  // namespace
}  // namespace shardkeep::test
