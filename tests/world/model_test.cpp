// Random calls go to a World and to a model that is too simple to be wrong, and the two must agree.
#include <map>
#include <random>

#include "world/saved_world.h"

namespace shardkeep::test {
namespace {

// Each ID with that of the holder that its OnDeleting could still reach.
std::vector<std::pair<ObjectId, ObjectId>> deletions_seen;

template <class Base>
struct Reporting : Base {
  void OnDeleting() override {
    const Ref<WorldObject> parent = this->Parent();
    deletions_seen.emplace_back(this->Id(), parent ? parent.Id() : ObjectId());
  }
};
struct Crate : Reporting<Container> {
  SHARDKEEP_PERSISTENT(Crate, "Crate");
};
struct Coins : Reporting<Item> {
  SHARDKEEP_PERSISTENT(Coins, "Coins");
};

struct Thing {
  enum Kind : std::uint8_t { kPerson, kCrate, kCoins };

  Kind kind = kPerson;
  ObjectId parent{};
  std::vector<ObjectId> children{};
  LayerId layer = 0;
  LayerId worn_on = 0;
  int amount = 1;
  bool is_on_map = false;
};

class Model {
 public:
  [[nodiscard]] bool IsWithin(ObjectId inner, ObjectId outer) const {
    while (inner != outer && inner != ObjectId()) inner = things.at(inner).parent;
    return inner == outer;
  }

  [[nodiscard]] ObjectId WornOn(ObjectId person, LayerId layer) const {
    for (const ObjectId child : things.at(person).children) {
      if (things.at(child).worn_on == layer) return child;
    }
    return {};
  }

  void Move(ObjectId id, ObjectId parent, LayerId worn_on = 0) {
    Thing& thing = things.at(id);
    if (thing.parent != ObjectId()) std::erase(things.at(thing.parent).children, id);
    if (parent != ObjectId()) things.at(parent).children.push_back(id);
    thing.parent = parent;
    thing.worn_on = worn_on;
    thing.is_on_map = parent == ObjectId();
  }

  [[nodiscard]] Outcome CanPutIn(ObjectId item, ObjectId container) const {
    if (IsWithin(container, item)) return Outcome::kInsideItself;
    return things.at(container).kind == Thing::kCrate ? Outcome::kDone : Outcome::kWillNotHold;
  }

  void Delete(ObjectId root) {
    std::vector<ObjectId> tree = {root};
    for (std::size_t i = 0; i < tree.size(); ++i) {  // NOLINT(modernize-loop-convert)
      const Thing& thing = things.at(tree[i]);
      if (thing.kind != Thing::kPerson) deletions.emplace_back(tree[i], thing.parent);
      tree.insert(tree.end(), thing.children.begin(), thing.children.end());
    }
    Move(root, {});
    for (const ObjectId id : tree) things.erase(id);
  }

  std::map<ObjectId, Thing> things;
  std::vector<std::pair<ObjectId, ObjectId>> deletions;
};

class ModelRun : SavedWorld {
 public:
  explicit ModelRun(unsigned seed) : random_(seed) {}

  void Step() {
    if (Below(100) == 0) Restart();
    if (Below(10) == 0) world->EndTick();
    if (Below(8) != 0) return Change();
    const Model before = model_;
    const auto change_and_fail = [&] {
      for (int i = 0; i < 4; ++i) Change();
      throw Error("undone");
    };
    REQUIRE(ErrorOf([&] { world->Transact({}, change_and_fail); }) == "undone");
    model_ = before;
  }

  void Compare() const {
    REQUIRE(world->Count(EntityKind::kItem) + world->Count(EntityKind::kMobile) ==
            model_.things.size());
    std::vector<ObjectId> on_map;
    for (const auto& [id, thing] : model_.things) {
      CompareOne(id, thing);
      if (thing.is_on_map) on_map.push_back(id);
    }
    std::vector<ObjectId> near = IdsOf(world->Near(1, {}, 0));
    std::ranges::sort(near);
    REQUIRE((near == on_map));
    REQUIRE((Visited<Mobile>() == AllOf(Thing::kPerson)));
    REQUIRE((Visited<Container>() == AllOf(Thing::kCrate)));
    REQUIRE((Visited<Coins>() == AllOf(Thing::kCoins)));
  }

 private:
  static constexpr std::array<LayerId, 4> kLayers = {0, 1, 2, kBackpackLayer};

  std::size_t Below(std::size_t limit) { return random_() % limit; }

  template <class T>
  static std::vector<ObjectId> IdsOf(const std::vector<Ref<T>>& refs) {
    std::vector<ObjectId> ids(refs.size());
    std::ranges::transform(refs, ids.begin(), &Ref<T>::Id);
    return ids;
  }

  template <class T>
  [[nodiscard]] std::vector<ObjectId> Visited() const {
    std::vector<ObjectId> ids;
    world->ForEach<T>([&](const T& object) { ids.push_back(object.Id()); });
    return ids;
  }

  [[nodiscard]] std::vector<ObjectId> AllOf(Thing::Kind kind) const {
    std::vector<ObjectId> ids;
    for (const auto& [id, thing] : model_.things) {
      if (thing.kind == kind) ids.push_back(id);
    }
    return ids;
  }

  void CompareOne(ObjectId id, const Thing& thing) const {
    bool agrees = IdsOf(world->Find<WorldObject>(id)->Children().ToVector()) == thing.children;
    if (const Ref<Item> item = world->Find<Item>(id)) {
      agrees = agrees && item->Parent().Id() == thing.parent && item->Amount() == thing.amount &&
               item->Layer() == thing.layer && item->WornLayer() == thing.worn_on;
    }
    if (const Ref<Mobile> person = world->Find<Mobile>(id)) {
      for (const LayerId layer : kLayers)
        agrees = agrees && person->WornOn(layer).Id() == model_.WornOn(id, layer);
      agrees = agrees && person->Backpack().Id() == model_.WornOn(id, kBackpackLayer);
    }
    if (!agrees) FAIL(ToString(id.serial), " differs from the model");
  }

  ObjectId Create(Thing::Kind kind) {
    const std::array<const char*, 3> names = {"Mobile", "Crate", "Coins"};
    const ObjectId id = world->CreateByName(names.at(kind)).Id();
    Thing& thing = model_.things[id] = {kind};
    if (kind == Thing::kCoins) {
      const Editor<Item> coins = world->Find<Item>(id).Edit();
      coins->SetStackable(true);
      coins->SetAmount(thing.amount = 9);
    }
    return id;
  }

  // People are few, so that ForEach takes its index for them, and its scan for the others.
  ObjectId Any(Thing::Kind kind) {
    const std::vector<ObjectId> all = AllOf(kind);
    const std::size_t enough = kind == Thing::kPerson ? 2 : 15;
    return all.size() < enough ? Create(kind) : all[Below(all.size())];
  }
  Ref<Item> AnyItem() {
    return world->Find<Item>(Any(Below(3) == 0 ? Thing::kCoins : Thing::kCrate));
  }
  Ref<WorldObject> AnyObject() {
    if (Below(5) == 0) return world->Find<Mobile>(Any(Thing::kPerson));
    return AnyItem();
  }

  void Change() {
    using Call = void (ModelRun::*)();
    constexpr std::array<Call, 13> kCalls = {
        &ModelRun::PutIn,         &ModelRun::PutIn,    &ModelRun::PutIn,        &ModelRun::Equip,
        &ModelRun::Equip,         &ModelRun::SetLayer, &ModelRun::SetLayer,     &ModelRun::Drop,
        &ModelRun::Split,         &ModelRun::Merge,    &ModelRun::MoveContents, &ModelRun::Delete,
        &ModelRun::DeleteContents};
    deletions_seen.clear();
    model_.deletions.clear();
    (this->*kCalls.at(Below(kCalls.size())))();
    REQUIRE((deletions_seen == model_.deletions));
  }

  void PutIn() {
    const Ref<Item> item = AnyItem();
    const Ref<Item> container = AnyItem();
    const Outcome expected = model_.CanPutIn(item.Id(), container.Id());
    REQUIRE(world->PutIn(item, container) == expected);
    if (expected == Outcome::kDone) model_.Move(item.Id(), container.Id());
  }

  void Equip() {
    const Ref<Item> item = AnyItem();
    const ObjectId person = Any(Thing::kPerson);
    const LayerId layer = model_.things.at(item.Id()).layer;
    Outcome expected =
        model_.WornOn(person, layer) == ObjectId() ? Outcome::kDone : Outcome::kLayerTaken;
    if (layer == 0) expected = Outcome::kNotWearable;
    REQUIRE(world->Equip(item, world->Find<Mobile>(person)) == expected);
    if (expected == Outcome::kDone) model_.Move(item.Id(), person, layer);
  }

  void SetLayer() {
    const Ref<Item> item = AnyItem();
    item.Edit()->SetLayer(model_.things.at(item.Id()).layer = kLayers.at(Below(kLayers.size())));
  }

  void Drop() {
    const Ref<WorldObject> object = AnyObject();
    world->MoveTo(object, 1, {});
    model_.Move(object.Id(), {});
  }

  void Split() {
    const ObjectId id = Any(Thing::kCoins);
    Thing& stack = model_.things.at(id);
    const Ref<Item> part = world->Split(world->Find<Item>(id), 4);
    REQUIRE(part.IsSet() == (stack.amount > 4 && stack.worn_on == 0));
    if (!part) return;
    (model_.things[part.Id()] = stack).amount = 4;
    stack.amount -= 4;
    if (stack.parent != ObjectId()) model_.things.at(stack.parent).children.push_back(part.Id());
  }

  void Merge() {
    const ObjectId from = Any(Thing::kCoins);
    const ObjectId into = Any(Thing::kCoins);
    const bool stacks =
        from != into && model_.things.at(from).layer == model_.things.at(into).layer;
    REQUIRE(world->Merge(world->Find<Item>(from), world->Find<Item>(into)) ==
            (stacks ? Outcome::kDone : Outcome::kWillNotStack));
    if (!stacks) return;
    model_.things.at(into).amount += model_.things.at(from).amount;
    model_.Delete(from);
  }

  void MoveContents() {
    const Ref<WorldObject> holder = AnyObject();
    const Ref<Item> container = AnyItem();
    const std::vector<ObjectId> children = model_.things.at(holder.Id()).children;
    Outcome expected = Outcome::kDone;
    for (const ObjectId child : children) {
      if (expected == Outcome::kDone) expected = model_.CanPutIn(child, container.Id());
    }
    REQUIRE(world->MoveContents(holder, container) == expected);
    if (expected != Outcome::kDone) return;
    for (const ObjectId child : children) model_.Move(child, container.Id());
  }

  void Delete() {
    const Ref<WorldObject> object = AnyObject();
    world->Delete(object);
    model_.Delete(object.Id());
  }

  void DeleteContents() {
    const Ref<WorldObject> holder = AnyObject();
    world->DeleteContents(holder);
    for (const ObjectId child : std::vector(model_.things.at(holder.Id()).children))
      model_.Delete(child);
  }

  std::mt19937 random_;
  Model model_;
};

TEST_CASE("a World agrees with a simple model, through undos and restarts") {
  for (int seed = 1; seed <= Scaled(3, 300); ++seed) {
    CAPTURE(seed);
    ModelRun run(static_cast<unsigned>(seed));
    for (int step = 0; step < 1000; ++step) {
      CAPTURE(step);
      run.Step();
      run.Compare();
    }
  }
}

}  // namespace
}  // namespace shardkeep::test
