// A deploy in which either build dies, fails or hangs, at each of its steps in turn.
#include <random>
#include <set>

#include "server/deploy/market.h"

namespace shardkeep::test {
namespace {

struct Trial {
  std::string step;  // Empty if the deploy has had no such step.
  bool has_failed = false;
  bool is_served = false;
};

Trial DeployWith(const std::string& fault, int step, std::chrono::milliseconds patience) {
  Market market;
  WriteFile(market.dir / "fault", fault + " " + std::to_string(step));
  market.Start();
  Traders traders(market, 2, std::chrono::milliseconds(0));
  std::mt19937 random(static_cast<unsigned>(step));
  std::this_thread::sleep_for(std::chrono::microseconds(random() % 30'000));

  const std::string limit = std::to_string(patience.count()) + "ms";
  const Ran ran = Run(market.DeployCommand(2, {"--timeout", limit, "--longest-pause", limit}));
  Trial trial;
  trial.has_failed = ran.status != 0;
  if (std::filesystem::exists(market.dir / "reached"))
    trial.step = ReadFile(market.dir / "reached");
  INFO(fault, " at step ", step, ", ", trial.step, ":\n", ran.out, ran.err, market.first->Log());

  // Once the new build is serving, a fault is no longer the deploy's.
  const bool is_late = !trial.has_failed && fault.starts_with("new");
  trial.is_served = !is_late && traders.WaitForAnAnswerEach() && traders.WaitForAnAnswerEach();
  if (ran.err.find("The old build plays on") != std::string::npos) CHECK(trial.is_served);
  if (trial.is_served && fault != "new fail") traders.StopAndCheck();
  market.CheckLogIsClean();

  std::filesystem::remove(market.dir / "fault");
  market.Start(2);
  traders.CheckNoTradeIsLost(market);
  CHECK(Run({"savedump", "verify", market.data}).status == 0);
  return trial;
}

// Returns the steps at which somebody was left serving.
std::set<std::string> DeployWithAtEveryStep(const std::string& fault) {
  std::set<std::string> survived;
  std::chrono::milliseconds patience(fault == "new hang" ? 500 : 2000);
  for (int step = 0;; ++step) {
    Trial trial = DeployWith(fault, step, patience);
    while (trial.step.empty() && trial.has_failed) {  // The machine is slow.
      REQUIRE((patience *= 2) < std::chrono::minutes(1));
      trial = DeployWith(fault, step, patience);
    }
    if (trial.is_served) survived.insert(trial.step);
    if (trial.step.empty() || (!trial.has_failed && fault.starts_with("new"))) return survived;
  }
}

void CheckOldBuildSurvivesEveryHook(const std::string& fault) {
  const std::set<std::string> survived = DeployWithAtEveryStep(fault);
  for (const std::string step : {"Upgrade", "AfterLoad", "on_take_over", "set_up", "on_resume"})
    CHECK_MESSAGE(survived.contains(step), step);
}

TEST_CASE("a deploy loses no ok if the new build is killed, at any step") {
  CheckOldBuildSurvivesEveryHook("new kill");
}

TEST_CASE("a deploy loses no ok if the new build fails, at any step") {
  CheckOldBuildSurvivesEveryHook("new fail");
}

TEST_CASE("a deploy loses no ok if the new build hangs, at any step") {
  CheckOldBuildSurvivesEveryHook("new hang");
}

TEST_CASE("a deploy loses no ok if the old build is killed, at any step") {
  CHECK(DeployWithAtEveryStep("old kill").contains("sendmsg"));  // Its last, after it has let go.
}

TEST_CASE("a deploy loses no ok if the old build fails, at any step") {
  CHECK(DeployWithAtEveryStep("old fail").contains("on_hand_over"));
}

}  // namespace
}  // namespace shardkeep::test
