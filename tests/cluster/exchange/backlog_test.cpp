// Many transfers at once cost no more each than a few do.
#include "cluster/exchange/three_worlds.h"

namespace shardkeep::test {
namespace {

struct Effort {
  std::uint64_t visits = 0;
  std::uint64_t names_listed = 0;
  std::uint64_t passes_over_world = 0;
};

// A crowd goes from a to b and back. Each has a guild in a, which has a link to them.
struct Crowd : ThreeWorlds {
  explicit Crowd(int its_size) : size(its_size) {
    for (int i = 0; i < size; ++i) {
      a.AddHero(NameOf(i), 1);
      a.world->SectionAt<Papers>("guilds/" + NameOf(i)).Edit()->hero = a.Hero(NameOf(i));
    }
    a.Save();
  }

  static std::string NameOf(int i) { return detail::Concat("hero", i); }

  // Until it has no more to do, with what a host asks between rounds.
  static Effort Work(Site& site) {
    const Effort before{site.office->Visits(), site.names_listed, site.passes_over_world};
    do {
      site.Round(false);
      REQUIRE(site.office->Status().error == "");
      REQUIRE(!site.office->IsReserved("accounts/nobody"));
    } while (site.office->HasErrands());
    return {site.office->Visits() - before.visits, site.names_listed - before.names_listed,
            site.passes_over_world - before.passes_over_world};
  }

  // Returns the efforts of sending, of receiving, and of taking the receipts.
  std::vector<Effort> Move(Site& from, Site& to) const {
    for (int i = 0; i < size; ++i) REQUIRE(from.Send(NameOf(i), to.name));
    std::vector<Effort> efforts = {Work(from), Work(to), Work(from)};
    REQUIRE(from.office->Status().in_transit == 0);
    return efforts;
  }

  void RequireAllHome() const {
    for (int i = 0; i < size; ++i) {
      REQUIRE(a.Hero(NameOf(i)));
      REQUIRE((a.world->FindSection<Papers>("guilds/" + NameOf(i))->hero == a.Hero(NameOf(i))));
    }
  }

  int size;
};

constexpr int kFew = 50;
constexpr int kFactor = 8;

void CheckIsLinear(const Effort& few, const Effort& many) {
  CHECK(few.visits >= kFew);
  CHECK(many.visits <= few.visits * (kFactor + 1));
  CHECK(many.names_listed <= few.names_listed * (kFactor + 1));
}

TEST_CASE("a backlog of transfers costs in proportion to its size, at both ends") {
  const auto efforts_for = [](int size) {
    Crowd crowd(size);
    return crowd.Move(crowd.a, crowd.b);
  };
  const std::vector<Effort> few = efforts_for(kFew);
  const std::vector<Effort> many = efforts_for(kFew * kFactor);
  for (std::size_t i = 0; i < few.size(); ++i) CheckIsLinear(few[i], many[i]);
}

TEST_CASE("repeating transfers costs in proportion to their number, and one pass over the world") {
  const auto effort_for = [](int size) {
    Crowd crowd(size);
    const std::string before = detail::Concat(crowd.a.snapshots.back());
    crowd.Move(crowd.a, crowd.b);
    crowd.Move(crowd.b, crowd.a);
    crowd.RequireAllHome();
    crowd.a.Start(before);
    const Effort effort = Crowd::Work(crowd.a);
    crowd.RequireAllHome();
    CHECK(effort.passes_over_world == 1);
    return effort;
  };
  CheckIsLinear(effort_for(kFew), effort_for(kFew * kFactor));
}

TEST_CASE("links lead to one who has left and come home twice since the snapshot") {
  Crowd crowd(1);
  const std::string before = detail::Concat(crowd.a.snapshots.back());
  for (int trip = 0; trip < 2; ++trip) {
    crowd.Move(crowd.a, crowd.b);
    crowd.Move(crowd.b, crowd.a);
  }
  crowd.a.Start(before);
  Crowd::Work(crowd.a);
  crowd.RequireAllHome();
}

TEST_CASE_FIXTURE(ThreeWorlds, "a transfer that is undone is in transit only until then") {
  CHECK_ERROR(a.world->Transact({.action = "try"},
                                [&] {
                                  a.Send("ann", "b");
                                  CHECK(a.office->IsReserved("accounts/ann"));
                                  throw CommandError("never mind");
                                }),
              "never mind");
  CHECK(!a.office->IsReserved("accounts/ann"));
  CHECK(a.office->Status().in_transit == 0);
}

}  // namespace
}  // namespace shardkeep::test
