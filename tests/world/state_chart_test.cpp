#include <shardkeep/world/state_chart.h>

#include "world/saved_world.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;

struct Laps : StateData {
  SHARDKEEP_PERSISTENT(Laps, "Laps");
  void Serialize(GenericWriter& w) const override {
    StateData::Serialize(w);
    w.Write(count);
  }
  int count = 0;
};

struct Guard;
using Chart = StateChart<Guard>;

// The definition that "this build" has.
const Chart* current_chart = nullptr;

struct Guard : Item {
  SHARDKEEP_PERSISTENT(Guard, "Guard");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(mind);
    w.Write(log);
  }
  void AfterLoad() const { current_chart->AfterLoad(*this); }
  void OnTimer(std::string_view name) override { current_chart->OnTimer(*this, name); }

  ChartState mind;
  std::string log;
};

struct Variation {
  std::string fast = "fast";
  std::string hurry = "hurry";
  StateKind history = StateKind::kDeepHistory;
  std::chrono::milliseconds alarm_delay{};
  bool has_voice = true;
};

Chart Define(const Variation& v = {}) {
  const auto note = [](const char* text) { return [text](Guard& guard) { guard.log += text; }; };
  Chart chart("guard", &Guard::mind);
  chart
      .AddState(
          "duty",
          {.kind = StateKind::kParallel, .on_entry = note("+duty "), .on_exit = note("-duty ")})
      .AddState("legs", {.parent = "duty"})
      .AddState("patrol", {.parent = "legs", .data = MakeOwned<Laps>})
      .AddState("slow", {.parent = "patrol"})
      .AddState(v.fast, {.parent = "patrol", .on_entry = note("+fast "), .on_exit = note("-fast ")})
      .AddState("back", {.parent = "duty", .kind = v.history})
      .AddState("fight")
      .AddTransition(v.hurry, {.from = "slow", .to = v.fast, .after = 10s})
      .AddTransition("alarm", {.from = "duty",
                               .to = "fight",
                               .event = "alarm",
                               .after = v.alarm_delay,
                               .guard = [](const Guard& guard) { return guard.Hue() == 0; },
                               .action = note("! ")})
      .AddTransition("resume", {.from = "fight", .to = "back", .event = "calm", .after = 3s});
  if (v.has_voice)
    chart.AddState("voice", {.parent = "duty"})
        .AddTransition("hum", {.from = "voice", .event = "hum", .action = note("hum ")});
  return chart;
}

struct Charted : SavedWorld {
  Charted() {
    current_chart = &chart;
    chart.Start(*guard.Edit());
  }
  void Pass(std::chrono::milliseconds time) {
    world->EndTick(time);
    world->RunTimers();
    guard = Again(guard);
  }
  [[nodiscard]] std::string Active() const {
    std::string names;
    for (const auto& [name, data] : Again(guard)->mind.active) names += name + " ";
    return names;
  }

  Chart chart = Define();
  Ref<Guard> guard = world->Create<Guard>();
};

TEST_CASE_FIXTURE(
    Charted, "a chart runs compound, parallel and history states, and goes on after a restart") {
  CHECK(Active() == "duty legs patrol slow voice ");
  chart.DataOf<Laps>(*guard.Edit(), "patrol")->count = 4;
  Pass(6s);
  Restart();
  Pass(3999ms);
  CHECK(chart.IsIn(*guard, "slow"));
  CHECK(chart.DataOf<Laps>(*guard.Edit(), "patrol")->count == 4);
  Pass(1ms);
  guard.Edit()->SetHue(1);
  CHECK_FALSE(chart.Send(*guard.Edit(), "alarm"));
  guard.Edit()->SetHue(0);
  CHECK(chart.Send(*guard.Edit(), "hum"));
  CHECK(chart.Send(*guard.Edit(), "alarm"));
  chart.Send(*guard.Edit(), "calm");
  Restart();
  CHECK(Active() == "fight ");
  Pass(3s);
  CHECK(Active() == "duty fast legs patrol voice ");
  CHECK(guard->log == "+duty +fast hum -fast -duty ! +duty +fast ");
}

TEST_CASE_FIXTURE(Charted,
                  "leaving a state cancels its delay, and shallow history starts below afresh") {
  chart = Define({.history = StateKind::kHistory});
  chart.Start(*guard.Edit());
  chart.Send(*guard.Edit(), "alarm");
  CHECK_FALSE(guard->TimeLeft("guard"));
  chart.Start(*guard.Edit());
  Pass(10s);
  chart.Send(*guard.Edit(), "alarm");
  chart.Send(*guard.Edit(), "calm");
  Pass(3s);
  CHECK(Active() == "duty legs patrol slow voice ");
}

TEST_CASE_FIXTURE(Charted, "every kind of mismatch is listed, and the running chart is untouched") {
  using Lines = std::vector<std::string>;
  const auto differences = [&](const Variation& saved_as, const Variation& now) {
    const Chart before = Define(saved_as);
    const Chart after = Define(now);
    const auto edit = guard.Edit();
    before.Start(*edit);
    const auto saved = ToBytes(before.Save(*edit));
    after.Start(*edit);
    const auto running = ToBytes(*edit);
    Lines lines = after.Restore(*edit, FromBytes<SavedChart>(saved));
    CHECK((ToBytes(*edit) == running));
    return lines;
  };
  CHECK(differences({}, {}) == Lines());
  CHECK(differences({.has_voice = false}, {}) ==
        Lines{"state voice was added", "transition hum was added"});
  CHECK(differences({}, {.has_voice = false}) ==
        Lines{"state voice was removed", "transition hum was removed"});
  CHECK(differences({}, {.fast = "quick"}) ==
        Lines{"state fast was removed, or renamed to quick", "state quick was added",
              "transition hurry has changed: it was from slow to fast after a delay, and is from "
              "slow to quick after a delay"});
  CHECK(differences({}, {.hurry = "rush"}) ==
        Lines{"transition hurry was removed, or renamed to rush", "transition rush was added"});
  CHECK(differences({}, {.history = StateKind::kHistory}) ==
        Lines{"state back has changed: it was deep history in duty, and is history in duty"});
  CHECK(differences({}, {.alarm_delay = 1s}) ==
        Lines{"transition alarm has changed: it was from duty to fight on an event, and is from "
              "duty to fight after an event and a delay"});
  SavedChart impossible = chart.Save(*guard);
  impossible.outline = Define().Save(*world->Create<Guard>()).outline;
  impossible.state.active.erase("voice");
  CHECK(chart.Restore(*guard.Edit(), std::move(impossible)) ==
        Lines{"state duty has 1 active children, and needs 2"});
}

TEST_CASE_FIXTURE(Charted,
                  "a changed chart stops the load until a migration patches the saved form") {
  Pass(4s);
  chart = Define({.fast = "quick", .hurry = "rush", .has_voice = false});
  CHECK_ERROR(Restart(),
              "the chart guard has changed since it was saved:\n  state fast was removed");
  chart.SetMigration([](SavedChart& saved) {
    saved.RenameState("fast", "quick");
    saved.RenameTransition("hurry", "rush");
    saved.RemoveState("voice");
  });
  Restart();
  Pass(6s);
  CHECK(Active() == "duty legs patrol quick ");
  CHECK(guard->log == "+duty +fast ");
}

TEST_CASE_FIXTURE(Charted, "a chart's state goes to JSON, and its definition to a diagram") {
  CHECK_CONTAINS(
      ToJson(ToBytes(guard->mind)),
      R"(["patrol",{"$type":"Laps","count":0}],["slow",null],["voice",null]],"history":[],"pending":[["hurry",10000]])");
  CHECK_CONTAINS(chart.Diagram(),
                 "stateDiagram-v2\n  state \"duty\" as s1\n  [*] --> s1\n  state s1 {\n");
  CHECK_CONTAINS(chart.Diagram(), "  s4 --> s5: after 10s\n  s1 --> s7: alarm [guarded]\n");
  CHECK_ERROR(chart.IsIn(*guard, "patrl"), "did you mean patrol?");
}

}  // namespace
}  // namespace shardkeep::test
