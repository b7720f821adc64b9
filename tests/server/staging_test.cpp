// admin backup --scrubbed.
#include <shardkeep/world/world.h>

#include <bitset>
#include <filesystem>

#include "support/programs.h"

namespace shardkeep::test {
namespace {

struct Keyring {
  SHARDKEEP_PERSISTENT(Keyring, "Keyring");
  void Serialize(GenericWriter& w) const {
    w.Write(label);
    w.WriteSecret(key);
  }
  std::string label = "spare";
  std::string key = "hush";
};

struct Strongbox : Item {
  SHARDKEEP_PERSISTENT(Strongbox, "Strongbox");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(is_locked);
    w.WriteSecret(is_trapped);
    w.WriteSecret(numbers);
    w.WriteSecret(choice);
    w.WriteSecret(pins);
    w.WriteSecret(master);
    w.WriteSecret(keeper);
    w.Write(rings);
    for (const Keyring& ring : w.Each(more_rings)) w.WriteSecret(ring.key);
    if (w.Flag(!hint.empty())) w.WriteSecret(hint);
    w.Write(is_heavy);
  }
  bool is_locked = true;
  bool is_trapped = true;
  std::tuple<std::int8_t, double, std::chrono::seconds, std::array<std::string, 2>> numbers = {
      -3, 1.5, std::chrono::seconds(9), {"hush", "hush"}};
  std::variant<std::uint64_t, std::string> choice = "hush";
  std::bitset<11> pins = 0x7FF;
  Keyring master;
  Ref<Item> keeper;
  std::vector<Keyring> rings{2};
  std::vector<Keyring> more_rings{1};
  std::string hint;
  bool is_heavy = true;
};

struct Riddle : Item {
  SHARDKEEP_PERSISTENT(Riddle, "Riddle");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.WriteSecret(answer);
    if (answer > 0) w.Write(prize);
  }
  int answer = 0;
  int prize = 0;
};

Ran Scrub(const std::string& data, const std::string& copy) {
  return Run({"shardkeep", "admin", "--data", data, "--offline", "backup", copy, "--scrubbed"});
}

TEST_CASE("a scrubbed copy lacks each secret, at any depth, and has all else") {
  const TempDir dir;
  World world;
  world.Open({.directory = dir / "data"});
  const Ref<Strongbox> box = world.Create<Strongbox>();
  box.Edit()->keeper = world.Create<Riddle>();
  box.Edit()->hint = "hush";
  REQUIRE(world.SaveNow().Saved());
  const Ran scrubbed = Scrub(dir / "data", dir / "copy");
  REQUIRE_MESSAGE(scrubbed.status == 0, scrubbed.err);
  CHECK(Output({"savedump", "export", dir / "copy", "--show-secrets"}).find("hush") ==
        std::string::npos);

  World staging;
  staging.Open({.directory = dir / "copy"});
  const Ref<Strongbox> copy = staging.Find<Strongbox>(box.Id());
  CHECK((copy->is_locked && copy->is_heavy && !copy->is_trapped && copy->pins.none()));
  CHECK((copy->numbers == decltype(copy->numbers)() && copy->choice == decltype(copy->choice)()));
  CHECK((!copy->keeper.IsSet() && copy->master.label.empty() && copy->more_rings.size() == 1));
  CHECK(copy->rings.at(1).label == "spare");

  box->keeper.As<Riddle>().Edit()->answer = 42;
  REQUIRE(world.SaveNow().Saved());
  CHECK_CONTAINS(Scrub(dir / "data", dir / "second").err,
                 "Riddle 0x40000001:1: its secret answer cannot be left out");
  CHECK(!std::filesystem::exists(dir / "second"));
}

TEST_CASE("a scrubbed copy is a world of its own, which cannot stand in for production") {
  const TempDir dir;
  const TempDir exchange;
  WriteFile(dir / "c.toml", "[exchange]\nname = 'east'\ndirectory = '" + exchange / "" + "'\n");
  const RunningServer production(dir / "data", {"--config", dir / "c.toml"});
  REQUIRE(Client(production.port).Ask("register ann hunter2").starts_with("ok"));
  production.Admin({"save", "--name", "old"});
  const std::string copy = dir / "staging";
  CHECK_CONTAINS(production.Admin({"backup", copy, "--scrubbed"}), "verified");

  const auto dump = [](const std::string& world) {
    return Output({"savedump", "export", world, "--show-secrets"});
  };
  for (const std::string text : {"argon2id", "ShardkeepExchange"}) {
    CHECK_CONTAINS(dump(production.data), text);
    CHECK(dump(copy).find(text) == std::string::npos);
  }
  CHECK(JsonOutput({"savedump", "log", copy}).empty());
  CHECK(JsonOutput({"savedump", "snapshots", copy}).size() == 1);
  CHECK(GoldIn(copy) == GoldIn(production.data));
  CHECK(Run({"savedump", "verify", copy}).status == 0);

  RunningServer(copy, {"--config", dir / "c.toml", "--take-over"}).WaitForLog("another world");
  CHECK(production.Status().at("exchange").at("error").is_null());

  const RunningServer staging(copy, {"--drop-exchange"});
  CHECK(Client(staging.port).Ask("login ann hunter2").starts_with("error"));
  CHECK(Client(staging.port).Ask("register bob pw").starts_with("ok"));
  staging.Admin({"save"});
  CHECK(Run({"savedump", "log", copy}).err == "");
}

}  // namespace
}  // namespace shardkeep::test
