#include "config/config.h"

#include "base/time_text.h"
#include "host/snapshot_schedule.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;
using detail::Cron;
using detail::ParseConfig;

WallTime Utc(const std::string& text) {
  return detail::ParseTime(text + ":00.000Z", {}).value_or(WallTime());
}

std::string Runs(const Cron& cron, const std::string& after, int count) {
  std::string runs;
  for (WallTime time = Utc(after); count > 0; --count)
    runs += cron.Format(time = cron.Next(time)) + ", ";
  return runs;
}

TEST_CASE("a config works as people type it, and prints as one that means the same") {
  const detail::Config config = ParseConfig(
      "\xEF\xBB\xBF[world]\r\ndata = 'my saves'\r\n[server]\r\nlisten = \"localhost:1\"\r\ntick = "
      "'0.1 s'\r\n[snapshots]\r\nevery = \"5 min\"\r\n"
      "[[snapshots.schedule]]\r\nname = \"n\"\r\ncron = \"@daily\"\r\nbackup_to = "
      "'../copies'\r\n[retention]\r\nhistory = "
      "\"1h30m\"\r\ndisk_budget = \"1.5 GiB\"",
      "/etc/game/s.toml");
  CHECK(std::tuple(config.data, config.tick, config.every, config.retention.value().history,
                   config.retention.value().disk_budget) ==
        std::tuple("/etc/game/my saves", 100ms, 5min, 90min, 1'610'612'736U));
  CHECK(config.schedules.at(0).backup_to == "/etc/game/../copies");
  CHECK_FALSE(ParseConfig(DescribeConfig(detail::Config(), {}), "x").retention.has_value());
  const std::string printed = DescribeConfig(config, {});
  CHECK(DescribeConfig(ParseConfig(printed, "x"), {}) == printed);
}

TEST_CASE("each fault of a config gives its file, line, cause and nearest spelling") {
  const std::string schedule = "[[snapshots.schedule]]\nname = 'n'\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[snapshots]\nevery = '0s'", "c.toml:2: every: a duration must be more than zero"},
      {"[snapshots]\nevery = 5", "c.toml:2: every: \"5\" has no unit; write it as \"5s\""},
      {"[snapshots]\nevery = '5 minuts'", "did you mean minute"},
      {"[snapshots]\nevery = 1s", "c.toml:2: "},
      {"[snapshots]\n\nevrey = '1s'",
       "c.toml:3: unknown key \"evrey\" in [snapshots]; did you mean every?"},
      {"[snapshot]",
       "c.toml:1: unknown key \"snapshot\" in the top level; did you mean snapshots?"},
      {"[retention]\nhourly = -1", "c.toml:2: hourly: must be a whole number"},
      {"[metrics]\nlisten = '0.0.0.0:9'", "loopback only"},
      {"[world]\ndata = 's3://saves'", "c.toml:2: data: s3://saves is an address"},
      {schedule + "cron = '@daily'\nbackup_keep = 3", "needs backup_to"},
      {schedule, "c.toml:1: [[snapshots.schedule]] needs cron"},
      {schedule + "cron = '61 * * * *'",
       "c.toml:3: cron: the minute is \"61\", but must be from 0 to 59"},
      {schedule + "cron = '0 0 * * mnoday'", "did you mean monday?"},
      {schedule + "cron = '@dayly'", "did you mean @daily?"},
      {schedule + "cron = '0 0 30 2 *'", "a date that never comes"},
      {schedule + "cron = '@daily'\ntimezone = 'Europe/Berlni'",
       "c.toml:4: timezone: there is no time zone \"Europe/Berlni\"; did you mean Europe/Berlin?"},
  };
  for (const auto& fault : cases) CHECK_ERROR(ParseConfig(fault.first, "c.toml"), fault.second);
}

TEST_CASE("a skipped or repeated daylight-saving hour fires once") {
  const Cron cron("30 2 * * *", "Europe/Berlin");
  CHECK(Runs(cron, "2040-03-24 12:00", 2) == "2040-03-25 03:00 CEST, 2040-03-26 02:30 CEST, ");
  CHECK(Runs(cron, "2026-10-24 12:00", 2) == "2026-10-25 02:30 CEST, 2026-10-26 02:30 CET, ");
  CHECK(Runs(Cron("*/20 9 13 * Fri-Sun", "UTC"), "2026-01-11 09:30", 3) ==
        "2026-01-11 09:40 UTC, 2026-01-13 09:00 UTC, 2026-01-13 09:20 UTC, ");
}

TEST_CASE("a missed run is made up once, and a jump of the clock causes no storm") {
  const detail::Config config =
      ParseConfig("[[snapshots.schedule]]\nname = 'n'\ncron = '@hourly'\ntimezone = 'UTC'", "");
  std::chrono::steady_clock::time_point steady;
  detail::SnapshotSchedule schedule(config, {}, Utc("2026-01-01 00:30"), Utc("2026-01-05 10:10"),
                                    steady);
  const auto runs_at = [&](const std::string& time) {
    int runs = 0;
    for (int tick = 0; tick < 5; ++tick) {
      for (const SnapshotRequest& request : schedule.TakeDue(Utc(time), steady += 1s))
        runs += request.name.empty() ? 0 : 1;
    }
    return runs;
  };
  CHECK(runs_at("2026-01-05 10:10") == 1);
  CHECK(runs_at("2026-01-05 09:50") + runs_at("2026-01-05 10:01") == 0);
  CHECK(runs_at("2031-01-01 00:10") == 1);
  CHECK(runs_at("2026-01-05 10:20") == 0);
  CHECK(runs_at("2026-01-05 11:00") == 1);
  schedule.Retry("n");
  CHECK(runs_at("2026-01-05 11:01") == 1);
}

TEST_CASE("a run that a wrong clock dated ten years ahead does not stop its schedule") {
  const detail::Config config =
      ParseConfig("[[snapshots.schedule]]\nname = 'n'\ncron = '@hourly'\ntimezone = 'UTC'", "");
  const WallTime future = Utc("2036-01-01 00:00");
  const std::chrono::steady_clock::time_point steady;
  detail::SnapshotSchedule schedule(config,
                                    {{RestorePoint::Kind::kSeries, "n", SnapshotNumber{7}, future}},
                                    future, Utc("2026-01-01 00:30"), steady);
  CHECK(schedule.TakeDue(Utc("2026-01-01 00:31"), steady).empty());
  const std::vector<SnapshotRequest> due = schedule.TakeDue(Utc("2026-01-01 01:00"), steady);
  REQUIRE(due.size() == 1);
  CHECK(due[0].name == "n");
}

}  // namespace
}  // namespace shardkeep::test
