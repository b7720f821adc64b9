// A small save with a past, of classes that savedump was never built with.
#pragma once

#include <shardkeep/world/world.h>

#include "record/read_object.h"
#include "support/programs.h"

namespace shardkeep::test {

enum class Metal : std::uint8_t { kIron, kMithril };

struct Sword : Item {
  SHARDKEEP_PERSISTENT(Sword, "Sword");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(metal);
    w.Write(edge);
    w.Write(smith);
    w.Write(blows, "hue");
    w.WriteSecret(true_name);
  }
  Metal metal = Metal::kMithril;
  double edge = std::numeric_limits<double>::quiet_NaN();
  Ref<Mobile> smith;
  std::uint64_t blows = UINT64_MAX;
  std::string true_name = "Glamdring";
};

struct Coins : Item {
  SHARDKEEP_PERSISTENT(Coins, "Gold");
};

inline constexpr const char* kNastyName = "<script>'\"; DROP TABLE objects\x1b[2J\xFF";

// Snapshot 1: ann (0x1) has a bag (0x40000000) with a sword (…01) and 30 gold (…02); bob (0x2) has
// a bag (…03) with 5 gold (…04). Snapshot 2: the sword is bob's. Snapshot 3: the sword is gone.
struct Story {
  Story() {
    World world;
    OpenOptions options;
    options.directory = data;
    world.Open(options);
    Ref<Sword> sword;
    for (const char* name : {"ann", "bob"}) {
      const auto owner = world.Create<Mobile>();
      const auto bag = world.Create<Container>();
      owner->SetName(name);
      world.MoveTo(owner, 1, {sword ? 500 : 10, 10, 0});
      bag->SetLayer(kBackpackLayer);
      REQUIRE(world.Equip(bag, owner) == Outcome::kDone);
      const int gold = sword ? 5 : 30;
      if (!sword) {
        sword = world.Create<Sword>();
        sword.Edit()->SetName(kNastyName);
        sword.Edit()->smith = owner;
        REQUIRE(world.PutIn(sword, bag) == Outcome::kDone);
      }
      const auto coins = world.Create<Coins>();
      coins->SetAmount(gold);
      REQUIRE(world.PutIn(coins, bag) == Outcome::kDone);
    }
    REQUIRE(world.SaveNow({false, false, "start", 0}).Saved());
    WriteFile(dir / "sword.bin", detail::AsText(ToBytes(*sword)));
    REQUIRE(world.PutIn(sword, world.Find<Item>(Serial{0x40000003})) == Outcome::kDone);
    REQUIRE(world.SaveNow().Saved());
    world.Delete(sword);
    REQUIRE(world.Close().Saved());
    before = Fingerprint(data);
  }
  Story(const Story&) = delete;
  Story& operator=(const Story&) = delete;
  ~Story() { CHECK(Fingerprint(data) == before); }  // NOLINT(bugprone-exception-escape)

  [[nodiscard]] Words On(const std::string& command, Words more = {}) const {
    more.insert(more.begin(), {"savedump", command, data});
    return more;
  }
  [[nodiscard]] Json Column(const Words& words, const std::string& name) const {
    Json values = Json::array();
    for (const Json& row : JsonOutput(words)) values.push_back(row.at(name));
    return values;
  }

  TempDir dir;
  std::string data = dir / "data";
  std::string before;
};

}  // namespace shardkeep::test
