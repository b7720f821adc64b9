// Props in the ledger and in a revert, where each counts as a field of its own.
#include "history/ledger_world.h"
#include "ledger/prop_change.h"
#include "world/saved_world.h"

namespace shardkeep::test {

struct Scroll : Item {
  SHARDKEEP_PERSISTENT(Scroll, "Scroll");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(is_written);
    if (is_written) w.Write(spell);
    if (w.Flag(notes.IsSet())) w.Write(notes);
  }
  bool is_written = false;
  Prop spell;
  Prop notes;
};

namespace {

using detail::Concat;

struct Guildhall : SavedWorld {
  Guildhall() {
    world->Conserve<Mobile>("tokens",
                            [](const Mobile& one) { return one.Props()["tokens"].Integer(); });
    ann = world->Create<Mobile>();
    bob = world->Create<Mobile>();
  }

  void Do(std::string_view action, const std::function<void()>& body) const {
    world->Transact({.action = action, .actor = ann}, body);
  }
  void Put(std::string_view action, const std::string& path, const Prop& value) const {
    Do(action, [&] { world->Set(ann, "props." + path, value); });
  }
  std::string Undo(const std::string& action, WhenBlocked when_blocked = WhenBlocked::kLeave) {
    return Revert(*world, disk, {.action = action}, when_blocked);
  }

  Ref<Mobile> ann;
  Ref<Mobile> bob;
};

TEST_CASE_FIXTURE(Guildhall, "a prop is taken back although others have changed since") {
  Put("first", "quests.wolves", 1);
  Put("kill", "quests.wolves", 2);
  Put("other", "quests.bears", 7);
  Put("more", "title", "Dame");
  Undo("kill");
  CHECK(ToString(ann->Props()) == R"({"quests": {"wolves": 1, "bears": 7}, "title": "Dame"})");

  Put("again", "quests.bears", 8);
  Put("last", "title", "Lady");
  CHECK_CONTAINS(Undo("other"), "its field props.quests.bears has changed since");
  Undo("other", WhenBlocked::kCascade);
  CHECK(ToString(ann->Props()) == R"({"quests": {"wolves": 1}, "title": "Lady"})");
}

TEST_CASE_FIXTURE(Guildhall, "a prop is not put back into a map that has gone") {
  Put("first", "quest", Prop::Map({{"kills", 1}, {"giver", "Mira"}}));
  Put("drop", "quest.kills", nullptr);
  Put("end", "quest", nullptr);
  CHECK_CONTAINS(Undo("drop"), "props.quest.kills has changed since");
  CHECK(ann->Props().Size() == 0);
  Undo("drop", WhenBlocked::kCascade);
  CHECK(ann->Props()["quest"]["kills"] == 1);
}

TEST_CASE_FIXTURE(Guildhall, "a conserved prop goes back by its difference, and no other does") {
  const auto pay = [&](std::string_view action, int amount, int stage) {
    Do(action, [&] {
      ann.Edit()->Props()["tokens"] += amount;
      if (stage != 0) ann.Edit()->Props()["stage"] = stage;
      world->Mint("tokens", amount);
    });
  };
  pay("reward", 25, 1);
  pay("wages", 10, 0);
  detail::RevertPlan plan = Plan(*world, disk, {.action = "reward"});
  pay("meanwhile", 3, 0);
  REQUIRE(Apply(*world, plan));
  CHECK((ToString(ann->Props()) == R"({"tokens": 13})" && world->Totals().at(0).total == 13));

  pay("second", 25, 1);
  pay("third", 10, 2);
  CHECK_CONTAINS(Undo("second"), "props.stage has changed since");
  Do("give", [&] {
    ann.Edit()->Props()["tokens"] -= 45;
    bob.Edit()->Props()["tokens"] += 45;
  });
  CHECK_CONTAINS(Undo("wages"), "its props.tokens is 3, which is less than the 10 to take back");
}

TEST_CASE_FIXTURE(Guildhall, "a link in a prop leads to its target again once that is back") {
  const Ref<Item> pet = world->Create<Item>();
  for (int i = 0; i < 1000; ++i) bob.Edit()->Props()[Concat(i)] = i;
  bob.Edit()->Props()["pets"] = Prop::List({pet});
  Put("tame", "pet", pet);
  Do("kill", [&] { world->Delete(pet); });
  Undo("kill");
  REQUIRE(ann->Props()["pet"].Link());
  CHECK(bob->Props()["pets"][0].Link() == ann->Props()["pet"].Link());
  Undo("tame");
  CHECK(ann->Props().Size() == 0);
}

TEST_CASE_FIXTURE(Guildhall, "one prop of a hundred thousand, at any depth, costs a few bytes") {
  for (int i = 0; i < 100'000; ++i) ann.Edit()->Props()[Concat("score of ", i)] = i;
  for (int i = 0; i < 5000; ++i) ann.Edit()->Props()["bids"][Concat("bidder ", i)] = i;
  Put("warm", "score of 1", -1);
  REQUIRE(world->SaveNow().Saved());
  for (const auto& [path, value] : std::map<std::string, Prop>{
           {"score of 54321", -1}, {"score of 7", nullptr}, {"new", 1}, {"bids.bidder 77", -1}}) {
    CAPTURE(path);
    Put(path, path, value);
    const SnapshotResult saved = world->SaveNow();
    CHECK(saved.bytes < 1000);
    const detail::CellChange change = LedgerIn(disk).back().changes.at(0).cells.at(0);
    CHECK(change.before.bytes.size() + change.after.bytes.size() < 60);
  }
  Undo("score of 7");
  const ObjectId id = ann.Id();
  Restart();
  const Prop& props = world->Find<Mobile>(id)->Props();
  CHECK((props["score of 7"] == 7 && props["score of 54321"] == -1 && props.Size() == 100'002));
}

TEST_CASE_FIXTURE(Guildhall,
                  "a class's own Prop goes back, whatever condition it is written under") {
  const Ref<Scroll> scroll = world->Create<Scroll>();
  scroll.Edit()->notes = Prop::Map();
  Do("write", [&] {
    const Editor<Scroll> edit = scroll.Edit();
    edit->is_written = true;
    edit->spell = Prop::Map({{"fire", 1}});
    edit->notes = nullptr;
  });
  Undo("write");
  CHECK((!scroll->is_written && !scroll->spell.IsSet() && scroll->notes == Prop::Map()));
}

TEST_CASE_FIXTURE(Guildhall, "props that have changed only their order make no entry") {
  Put("set", "a", 1);
  Put("set", "b", 1);
  Do("shuffle", [&] {
    ann.Edit()->Props()["a"] = nullptr;
    ann.Edit()->Props()["a"] = 1;
  });
  REQUIRE(world->SaveNow().Saved());
  CHECK(ActionsOf(LedgerIn(disk)) == "set set");
}

}  // namespace
}  // namespace shardkeep::test
