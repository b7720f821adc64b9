// Pack and Unpack, between worlds and between builds.
#include "store/parcel.h"

#include "base/concat.h"
#include "world/saved_world.h"
#include "world/transactions/undo_fixtures.h"

namespace shardkeep::test {

struct Lease {
  Ref<WorldObject> opens;
  WorldTime ends;
};

}  // namespace shardkeep::test

template <>
struct shardkeep::Converter<shardkeep::test::Lease> {
  static constexpr const char* kName = "Lease";
  static void Write(GenericWriter& w, const test::Lease& lease) {
    w.Write(lease.opens);
    w.Write(lease.ends);
  }
  static void Read(GenericReader& r, test::Lease& lease) {
    r.Read(lease.opens);
    r.Read(lease.ends);
  }
};

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;
using detail::Parcel;

// A sentry who wears a gadget with coins and a gizmo in it. The gizmo has links to the sentry, and
// to two who stay behind.
struct Traveller : SavedWorld {
  Traveller() {
    for (World* each : {world.get(), &abroad})
      each->Conserve<Coin>("coins", [](const Coin& coin) { return coin.Amount(); });
    world->EndTick(1h);
    sentry = world->Create<Sentry>();
    const Ref<Gadget> pack = world->Create<Gadget>();
    const Editor<Gizmo> gizmo = world->Create<Gizmo>();
    const Editor<Coin> coins = world->Create<Coin>();
    world->MoveTo(sentry, 2, {5, 6, 7});
    coins->SetAmount(40);
    gizmo->friends = {sentry, world->Create<Mobile>(), world->Create<Mobile>()};
    gizmo->times = {WorldTime(), world->Now() + 5s, WorldTime::max()};
    gizmo->StartTimer("soon", 30s);
    REQUIRE(world->Equip(pack, sentry) == Outcome::kDone);
    for (const Ref<Item>& item : {Ref<Item>(coins), Ref<Item>(gizmo)})
      REQUIRE(world->PutIn(item, pack) == Outcome::kDone);
    Sentry::Chart().Send(*sentry.Edit(), "noise");

    // So that each of the old IDs is a stranger's there.
    for (int i = 0; i < 9; ++i) abroad.CreateByName(i < 3 ? "Mobile" : "Item");
    abroad.EndTick(10s);
  }

  static Ref<Item> LastIn(Ref<WorldObject> root) {
    return root->Children().at(0)->Children().back();
  }

  static void CheckGizmo(Ref<WorldObject> root) {
    const Ref<Gizmo> gizmo = LastIn(root).As<Gizmo>();
    const WorldTime now = root->GetWorld().Now();
    CHECK(gizmo->TimeLeft("soon") == 30s);
    CHECK((gizmo->times == std::list{WorldTime(), now + 5s, WorldTime::max()}));
    CHECK(std::ranges::count_if(gizmo->friends, [](const auto& link) { return bool(link); }) == 1);
    CHECK(gizmo->friends.contains(root));
  }

  // As it would come from a program with a fault.
  [[nodiscard]] std::vector<std::byte> PackedWith(
      const std::function<void(Parcel&)>& change) const {
    Parcel parcel = detail::ParseParcel(world->Pack(sentry));
    change(parcel);
    return FormatParcel(parcel);
  }

  World abroad;
  Ref<Sentry> sentry;
};

TEST_CASE_FIXTURE(Traveller,
                  "a parcel arrives whole, with its delays, and wears nothing of a stranger's") {
  UnpackReport report;
  const int hooks_before = Gadget::hooks_run;
  const Ref<WorldObject> root =
      abroad.Transact({}, [&] { return abroad.Unpack(world->Pack(sentry), &report); });
  CHECK(Gadget::hooks_run == hooks_before + 2);  // AfterLoad, and no OnCreated.
  CHECK(abroad.Count(EntityKind::kItem) == 6 + 5);
  CHECK(std::tuple(root->Map(), report.map, root->Location().x) == std::tuple(kOffWorld, 2, 5));
  CHECK(abroad.Near(2, {5, 6, 7}, 1).empty());
  CheckGizmo(root);
  CHECK(report.cut_links ==
        std::vector{detail::Concat("Gizmo ", LastIn(sentry).Id(), ": its friends")});
  CHECK(abroad.Totals().at(0).total == 40);
  CHECK(abroad.FindSection("charts/sentry"));

  const auto is_alert = [&] { return root.As<Sentry>()->mind.active.contains("alert"); };
  for (const bool stays : {true, false}) {
    abroad.EndTick(150ms);
    abroad.RunTimers();
    CHECK(is_alert() == stays);
  }
}

TEST_CASE_FIXTURE(Traveller, "in the world that packed it, a parcel's other links stay") {
  UnpackReport report;
  const Ref<Item> original = LastIn(sentry);
  const Ref<Gizmo> copy = world->Unpack(world->Pack(original), &report).As<Gizmo>();
  CHECK((copy->friends == original.As<Gizmo>()->friends));
  CHECK(report.cut_links.empty());
  CHECK(report.holder == original->Parent());
  CHECK(!copy->Parent().IsSet());
}

struct PlainKey : Item {
  SHARDKEEP_PERSISTENT(PlainKey, "PlainKey");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(lease.opens);
    w.Write(lease.ends);
  }
  Lease lease;
};

struct ConvertedKey : Item {
  SHARDKEEP_PERSISTENT(ConvertedKey, "ConvertedKey");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(lease);
  }
  Lease lease;
};

template <class Key>
std::vector<std::byte> PackChestWithItsKey(World& world) {
  const Ref<Item> chest = world.Create<Container>();
  const Editor<Key> key = world.Create<Key>();
  key->lease = {chest, world.Now() + 5s};
  REQUIRE(world.PutIn(key, chest) == Outcome::kDone);
  return world.Pack(chest);
}

template <class Key>
void CheckKeyIn(Ref<WorldObject> chest) {
  const Lease& lease = chest->Children().at(0).template As<Key>()->lease;
  CHECK(lease.opens == chest);
  CHECK(lease.ends == chest->GetWorld().Now() + 5s);
}

TEST_CASE_FIXTURE(Traveller,
                  "a class that a world lacks passes through it dormant, links and all") {
  const Registry lacking = Registry::Of<Container, Section>();
  World stopover(lacking);
  stopover.EndTick(77s);
  const Ref<WorldObject> there = stopover.Unpack(PackChestWithItsKey<PlainKey>(*world));
  CHECK(there->Children().at(0)->IsDormant());
  CheckKeyIn<PlainKey>(abroad.Unpack(stopover.Pack(there)));
  CHECK_ERROR(stopover.Unpack(PackChestWithItsKey<ConvertedKey>(*world)),
              "lacks the type ConvertedKey, and so cannot bring the links and times of its Lease");
}

TEST_CASE_FIXTURE(Traveller, "a parcel moves the links and times that a Converter writes") {
  CheckKeyIn<ConvertedKey>(abroad.Unpack(PackChestWithItsKey<ConvertedKey>(*world)));
}

TEST_CASE_FIXTURE(Traveller, "a parcel that is refused changes nothing") {
  const Ref<Club> club = world->SectionAt<Club>("club");
  const Ref<Section> theirs = abroad.SectionAt<Section>("club");
  CHECK_ERROR(abroad.Unpack(world->Pack(sentry, {club})), "the name \"club\" is taken");
  CHECK(abroad.FindSection("club") == theirs);

  const std::vector<std::byte> whole = world->Pack(sentry);
  for (std::size_t at = 0; at < whole.size(); at += 37) {
    std::vector<std::byte> rotten = whole;
    rotten[at] ^= std::byte{1};
    CHECK_THROWS_AS(abroad.Unpack(rotten), Error);
    CHECK_THROWS_AS(abroad.Unpack(std::span(whole).first(at)), DamageError);
  }
  CHECK_ERROR(abroad.Unpack(PackedWith([](Parcel& parcel) {
    parcel.objects.erase(parcel.objects.begin() + 1);  // The holder of the rest.
  })),
              "not one item or mobile with what it holds");
  CHECK_ERROR(abroad.Unpack(PackedWith(
                  [](Parcel& parcel) { parcel.objects[2].record = parcel.objects[0].record; })),
              "was saved as item");
  CHECK(abroad.Count(EntityKind::kItem) == 6);
  CHECK(abroad.Count(EntityKind::kSection) == 1);
  CHECK(abroad.Totals().at(0).total == 0);
}

TEST_CASE("a parcel beyond its limits is refused") {
  World world;
  const Ref<Gadget> big = world.Create<Gadget>();
  big.Edit()->text.assign(detail::kMostParcelBytes, 'x');
  CHECK_ERROR(world.Pack(big), "a parcel may take 32 MiB");
  CHECK_ERROR(world.Unpack(std::vector<std::byte>(detail::kMostParcelBytes + 1)), "the limit");
  CHECK_ERROR(world.Pack(nullptr), "nothing to pack");
}

}  // namespace
}  // namespace shardkeep::test
