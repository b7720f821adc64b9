#include <shardkeep/persist/save_reader.h>
#include <shardkeep/world/world.h>

#include <bitset>
#include <random>
#include <sstream>

#include "store/store_reader.h"
#include "support/programs.h"

namespace shardkeep::test {
namespace {

enum class Alloy : std::uint8_t { kTin, kIron };

struct Coffer : Container {
  SHARDKEEP_PERSISTENT(Coffer, "Coffer");
  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(metal);
    w.Write(weight);
    w.Write(prices);
    w.Write(latches);
    w.Write(huge);
    w.WriteSecret(code);
    w.Write(keeper);
    for (const Skill& skill : w.Each(skills)) {
      w.Write(skill.value);
      w.WriteUnless(skill.cap, 0);
    }
    if (w.Flag(spot.x != 0)) w.Write(spot);
  }
  Alloy metal = Alloy::kIron;
  float weight = 1.5F;
  std::map<std::string, int> prices = {{"ale", -2}};
  std::bitset<3> latches = 2;
  std::uint64_t huge = UINT64_MAX;
  std::optional<std::string> code = "1234";
  Ref<Entity> keeper;
  std::vector<Skill> skills = {{7, 0}};
  Point3D spot;
};

TEST_CASE("damage to one block keeps no object of another from being found") {
  const TempDir dir;
  World world;
  world.Open({.directory = dir / "data"});
  for (int i = 0; i < 3000; ++i) world.Create<Item>()->SetName(std::string(200, 'x'));
  REQUIRE(world.Close().Saved());
  detail::StoreReader store(FileSystem::Real(), dir / "data");
  const detail::Frame base = store.Open(store.Select("")).Base();
  REQUIRE(base.records.size() >= 3);
  const detail::BlockPlace damaged = base.records[1];
  std::string bytes = ReadFile(base.file->Path());
  bytes.at(damaged.End() - 1) ^= 1;
  WriteFile(base.file->Path(), bytes);

  const SaveReader reader(dir / "data");
  CHECK(reader.Find(ObjectId{Serial{damaged.header.first - 1}}).has_value());
  CHECK(reader.Find(ObjectId{Serial{damaged.header.last + 1}}).has_value());
  CHECK_ERROR(reader.Find(ObjectId{Serial{damaged.header.first}}), "checksum");
}

TEST_CASE("a SaveReader finds objects and reads their fields by name") {
  const TempDir dir;
  World world;
  world.Open({.directory = dir / "data"});
  const Ref<Mobile> ann = world.Create<Mobile>();
  const Ref<Coffer> first = world.Create<Coffer>();
  const Ref<Coffer> second = world.Create<Coffer>();
  first.Edit()->spot = {1, 2, 3};
  first.Edit()->keeper = ann;
  REQUIRE(world.PutIn(world.Create<Item>(), first) == Outcome::kDone);
  REQUIRE(world.SaveNow({.name = "then"}).Saved());
  world.Delete(ann);
  REQUIRE(world.Close().Saved());

  const SaveReader then(dir / "data", {.at = "then", .show_secrets = true});
  const SavedObject coffer = then.Find(first.Id()).value();
  CHECK(coffer["keeper"].Link() == ann.Id());
  CHECK(coffer["code"].Text() == "1234");
  CHECK(std::pair(coffer["metal"].Text(), coffer["metal"].Integer()) ==
        std::pair(std::string("kIron"), 1L));
  CHECK(coffer["weight"].Number() == 1.5);
  CHECK(coffer["prices"].Key(0).Text() == "ale");
  CHECK(coffer["prices"][0].Integer() == -2);
  CHECK((!coffer["latches"][0].Bool() && coffer["latches"][1].Bool()));
  CHECK(coffer["skills"][0]["value"].Integer() == 7);
  CHECK(coffer["skills"][0].ToJson() == R"({"value":7,"cap":0})");
  CHECK(coffer["name"].IsNull());
  CHECK(coffer["timers"].Size() == 0);
  CHECK(coffer["spot.y"].Integer() == 2);
  CHECK(then.Find(coffer["children"][0].Link())->TypeName() == "Item");
  CHECK_FALSE(then.Find({first.Id().serial, first.Id().generation + 1}));
  CHECK_ERROR(coffer["wieght"], "Coffer 0x40000000 has no field \"wieght\"; did you mean weight");
  CHECK_ERROR(coffer["spot"]["y"].Text(), "spot.y of Coffer 0x40000000 is not text");
  CHECK_ERROR(coffer["weight"].Integer(), "is not a whole number");
  CHECK_ERROR(coffer["huge"].Integer(), "is too large");
  CHECK_ERROR(coffer["children"][1], "has 1 elements");

  std::vector<SavedObject> kept;
  SaveReader(dir / "data").ForEach("Container", [&](const SavedObject& object) {
    kept.push_back(object);
  });
  REQUIRE(kept.size() == 2);
  CHECK(kept[1].Id() == second.Id());
  CHECK(std::pair(kept[0]["spot"]["z"].Integer(), kept[1]["spot"]["z"].Integer()) ==
        std::pair(3L, 0L));
  CHECK(kept[1]["children"].Size() == 0);
  CHECK(kept[0]["keeper"].IsNull());
  CHECK_ERROR(kept[0]["code"].Text(), "is a secret");
  CHECK_ERROR(kept[0]["code"].IsNull(), "is a secret");
  CHECK(kept[0]["code"].ToJson() == R"("<secret>")");
}

using Rows = std::map<Serial, std::string>;

Rows RowsAt(const std::string& data, SnapshotNumber snapshot) {
  Rows rows;
  SaveReader(data, {.at = std::to_string(ToNumber(snapshot))})
      .ForEach([&](const SavedObject& object) { rows[object.Id().serial] = object.ToJson(); });
  return rows;
}

void ChangeAtRandom(World& world, std::mt19937& random) {
  const auto any = [&] {
    return world.Find(Serial{0x40000000U + static_cast<std::uint32_t>(random() % 40)});
  };
  const auto choice = random() % 8;
  if (choice == 0) world.Create<Coffer>();
  if (choice == 1) world.CreateUnsaved<Coffer>();
  if (choice == 2) world.Delete(any());
  if (choice == 3) world.StartSaving(any());
  const Ref<Coffer> coffer = any().As<Coffer>();
  if (choice == 4 && coffer && random() % 9 == 0) world.Replace<Item>(coffer);
  if (choice > 4 && coffer) coffer.Edit()->keeper = any();
}

TEST_CASE("a feed equals each snapshot through full saves, restarts, --from and its own resuming") {
  for (int seed = 1; seed <= Scaled(2, 50); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(static_cast<unsigned>(seed));
    const TempDir dir;
    const std::string data = dir / "data";
    auto world = std::make_unique<World>();
    world->Open({.directory = data});
    std::vector<SnapshotNumber> saved = {world->SaveNow().number};
    auto feed = std::make_unique<SaveFeed>(data);
    Rows rows;
    std::string position;
    const auto apply = [&](Serial serial, const SavedObject* object) {
      rows.erase(serial);
      if (object != nullptr) rows[serial] = object->ToJson();
    };
    for (int round = 0; round < 60; ++round) {
      const auto choice = random() % 12;
      if (choice < 2) {
        const std::string from =
            choice == 0 ? std::to_string(ToNumber(saved[random() % saved.size()])) : "";
        world = nullptr;
        world = std::make_unique<World>();
        world->Open({.directory = data, .from = from});
      }
      for (int i = 0; i < 12; ++i) ChangeAtRandom(*world, random);
      saved.push_back(world->SaveNow({.full = choice == 2}).number);
      if (choice == 3) feed = std::make_unique<SaveFeed>(data, FeedOptions{.resume = position});
      if (random() % 3 == 0) continue;
      SnapshotNumber reached{};
      ErrorOf([&] {  // A batch that its consumer fails on comes again.
        while (const auto batch =
                   feed->Next([](Serial, const SavedObject*) { throw Error("busy"); }))
          reached = batch->snapshot;
      });
      while (const auto batch = feed->Next(apply)) {
        REQUIRE(rows == RowsAt(data, reached = batch->snapshot));
        position = batch->position;
      }
      REQUIRE(reached == saved.back());
    }
  }
}

// Applies what `savedump export --follow` prints, as the manual says to.
class Consumer {
 public:
  explicit Consumer(std::string data) : data_(std::move(data)) {}

  [[nodiscard]] Words Command() const {
    Words words = {"savedump", "export", data_, "--follow"};
    if (!position_.empty()) words.insert(words.end(), {"--resume", position_});
    return words;
  }

  void FollowUntilKilled(int snapshot) {
    Process follower(Command());
    WaitFor("the feed", [&] {
      REQUIRE_MESSAGE(follower.IsRunning(), follower.Log());
      std::string printed = follower.OutputSoFar();
      printed.erase(printed.rfind('\n') + 1);
      const std::size_t last = printed.rfind("{\"snapshot\":");
      return last != std::string::npos && std::stoi(printed.substr(last + 12)) >= snapshot;
    });
    std::istringstream lines(follower.Stop(SIGKILL).out);
    std::vector<Json> batch;
    for (std::string line; std::getline(lines, line) && !lines.eof();) {
      batch.push_back(Json::parse(line));
      if (batch.back().contains("position")) Commit(std::exchange(batch, {}));
    }
  }

  [[nodiscard]] bool EqualsExport() const {
    std::map<std::uint64_t, Json> exported;
    std::istringstream lines(Output({"savedump", "export", data_}));
    for (std::string line; std::getline(lines, line);) {
      Json object = Json::parse(line);
      const std::uint64_t serial = object.at("serial");
      exported[serial] = std::move(object);
    }
    return rows_ == exported;
  }

 private:
  void Commit(const std::vector<Json>& batch) {
    for (const Json& line : batch) {
      if (line.contains("position")) {
        position_ = line.at("position");
      } else if (line.contains("deleted")) {
        rows_.erase(line.at("serial").get<std::uint64_t>());
      } else {
        rows_[line.at("serial")] = line;
      }
    }
  }

  std::string data_;
  std::string position_;
  std::map<std::uint64_t, Json> rows_;
};

TEST_CASE("a feed sees each commit, though its journal's file does not grow") {
  const TempDir dir;
  World world;
  world.Open({.directory = dir / "data"});
  REQUIRE(world.SaveNow().Saved());
  SaveFeed feed(dir / "data");
  const auto ignore = [](Serial, const SavedObject*) {};
  REQUIRE(feed.Next(ignore));
  for (int i = 0; i < 10; ++i) {
    world.Create<Coffer>();
    SnapshotNumber number{};
    world.WhenDurable([&](SnapshotNumber durable) { number = durable; });
    while (number == SnapshotNumber{}) world.Poll();
    CHECK(feed.Next(ignore).value().snapshot == number);
    CHECK(!feed.Next(ignore));
  }
}

TEST_CASE("a consumer that is killed and resumed beside a compacting server ends equal to export") {
  const TempDir dir;
  const std::string data = dir / "data";
  const auto configure = [&](const std::string& history) {
    WriteFile(dir / "c.toml",
              "[snapshots]\nevery = '50ms'\n[retention]\njournal_multiple = 0.01\nhourly = 0\n"
              "daily = 0\nmonthly = 0\nhistory = '" +
                  history + "'\n");
  };
  configure("15m");
  Output({"shardkeep", "generate", "--data", data, "--items", "300", "--mobiles", "30"});
  std::optional<RunningServer> server(std::in_place, data, Words{"--config", dir / "c.toml"});
  Consumer consumer(data);
  {
    const Process bots = server->Bots(4, 120, 5);
    for (int kills = 0; kills < Scaled(4, 40) || server->Status().at("compactions") < 2; ++kills) {
      if (kills == 2) server->Admin({"save", "--full"});
      consumer.FollowUntilKilled(server->Status().at("snapshot").get<int>() + 4);
    }
  }
  server->Admin({"shutdown"});
  server->Wait();
  consumer.FollowUntilKilled(JsonOutput({"savedump", "info", data}).at("snapshot"));
  CHECK(consumer.EqualsExport());

  const std::string reached =
      std::to_string(JsonOutput({"savedump", "info", data}).at("snapshot").get<int>());
  configure("50ms");
  server.emplace(data, Words{"--config", dir / "c.toml"});
  WaitFor("the pruning", [&] {
    server->Admin({"save", "--full"});
    return Run({"savedump", "info", data, "--at", reached}).status != 0;
  });
  const Ran behind = Run(consumer.Command());
  CHECK((behind.status == 3 && behind.out.empty()));
  CHECK(Run({"savedump", "export", data, "--follow", "--resume", ""}).status == 2);
  CHECK_CONTAINS(behind.err, "it has fallen behind the retention of");
  CHECK_CONTAINS(Run({"savedump", "export", data, "--follow", "--resume", "7"}).err,
                 "is not a position");
}

}  // namespace
}  // namespace shardkeep::test
