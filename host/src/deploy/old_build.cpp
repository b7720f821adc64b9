#include "deploy/old_build.h"

#include <future>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "host/host_core.h"
#include "net/own_process.h"
#include "net/service_manager.h"

namespace shardkeep::detail {
namespace {

// One that has said why it fails, or has closed its channel, may still have something to print.
constexpr std::chrono::milliseconds kTimeToEnd{1000};
constexpr std::chrono::milliseconds kNoTimeToEnd{0};

constexpr std::chrono::seconds kTimeBetweenReminders{2};

}  // namespace

OldBuild::OldBuild(HostCore& host, Plan plan, Respond respond)
    : OldBuild(host, std::move(plan), std::move(respond), Channel::MakeEnds()) {}

OldBuild::OldBuild(HostCore& host, Plan plan, Respond respond, std::pair<int, int> channel_ends)
    : host_(host),
      plan_(std::move(plan)),
      respond_(std::move(respond)),
      deadline_(Clock::now() + plan_.timeout),
      next_reminder_(Clock::now() + kTimeBetweenReminders),
      child_(plan_.launch, channel_ends.first),
      channel_(channel_ends.second) {
  Tell("starting " + Printable(plan_.launch.words.front()));
  // A stop would find what has gone round Edit(), and so must this.
  host_.Save({.audit = true}, [audit = audit_](const SnapshotResult& result) { *audit = result; });
}

void OldBuild::Tell(const std::string& progress) const {
  host_.log.Info("deploy: " + progress);
  respond_({.output = progress + "\n", .is_progress = true});
}

void OldBuild::Await(const std::string& what) {
  awaited_ = what;
  if (Clock::now() < next_reminder_) return;
  next_reminder_ = Clock::now() + kTimeBetweenReminders;
  Tell("waiting for " + what);
}

void OldBuild::Fail(std::string cause, std::chrono::milliseconds grace) {
  stage_ = Stage::kFailing;
  cause_ = std::move(cause);
  if (grace == kNoTimeToEnd) channel_.Cut();
  child_.KillAfter(grace);
  host_.ForgetDeploy();
}

std::string OldBuild::Cause() const {
  if (!cause_.empty()) return cause_;
  return Concat(Printable(plan_.launch.words.front()), " ", child_.Ending().value_or("has ended"));
}

void OldBuild::GiveUpForStop() {
  if (HasEnded()) return;
  Fail("the server is stopping", kNoTimeToEnd);
  stage_ = Stage::kEnded;
  respond_({1, "", cause_});
}

void OldBuild::Greet(std::string_view hello) {
  const std::vector<std::string_view> words = Split(hello);
  if (words.size() != 2 || words[0] != kDialogueVersion) {
    return Fail(
        "the new build has a release of Shardkeep that cannot take over from this one, so it "
        "needs a restart",
        kNoTimeToEnd);
  }
  process_ = ParseInteger<int>(words[1]).value_or(0);
  channel_.Send(plan_.offer.Format(), Clock::now());
  stage_ = Stage::kLoading;
  awaited_ = "the new build to load the world";
}

void OldBuild::Take(const Channel::Message& message) {
  switch (WordOf(message)) {
    case Word::kHello:
      return Greet(message.bytes);
    case Word::kProgress:
      return Tell(Printable(message.bytes));
    case Word::kCaughtUp:
      followed_ = SnapshotNumber{ParseInteger<std::uint64_t>(message.bytes).value_or(0)};
      if (std::exchange(stage_, Stage::kFinishing) == Stage::kLoading) Tell("it has caught up");
      return;
    case Word::kFailed:
      return Fail("the new build cannot start: " + message.bytes, kTimeToEnd);
    default:
      return Fail("", kTimeToEnd);
  }
}

void OldBuild::Update() {
  while (stage_ < Stage::kFailing) {
    const std::optional<Channel::Message> message = channel_.Receive(Clock::time_point());
    if (!message) break;
    Take(*message);
  }
  if (stage_ == Stage::kFinishing && !host_.IsStopping()) TryToHandOver();
  if (stage_ < Stage::kFailing) Await(awaited_);
  if (stage_ < Stage::kFailing && Clock::now() >= deadline_) {
    Fail(Concat("it has waited for ", awaited_, ", and ", FormatDuration(plan_.timeout),
                " is up; to allow more, raise --timeout"),
         kNoTimeToEnd);
  }
  if (stage_ != Stage::kFailing || !child_.Ending()) return;

  stage_ = Stage::kEnded;
  host_.log.Failure("the deploy has failed: " + Cause());
  respond_({1, "", Cause() + "\n  The old build plays on, and the new one has written nothing."});
}

// What was in the way may have changed much, and the pause is not for following that.
std::string OldBuild::WhatIsAwaited() {
  std::string work = host_.GetReadyForDeploy(plan_.longest_pause);
  if (work.empty() && !to_follow_) to_follow_ = host_.world.Status().durable;
  if (to_follow_ && followed_ < *to_follow_) return "the new build to follow the log";
  if (!work.empty()) to_follow_.reset();
  return work;
}

void OldBuild::TryToHandOver() {
  if (!*audit_) return Await("an audit");
  if (!(*audit_)->Saved()) return Fail("saving has failed: " + (*audit_)->error, kNoTimeToEnd);
  if (const std::string what = WhatIsAwaited(); !what.empty()) return Await(what);

  const Clock::time_point paused_at = Clock::now();
  const Clock::time_point deadline = paused_at + plan_.longest_pause;
  std::optional<Bequest> bequest;
  try {
    bequest = host_.Bequeath(deadline);
  } catch (const CannotBequeath& error) {
    return Fail(error.what(), kNoTimeToEnd);
  }
  if (bequest && AwaitReady(std::move(*bequest), deadline)) HandOver(paused_at);
}

bool OldBuild::AwaitReady(Bequest bequest, Clock::time_point deadline) {
  bequest.has_reloaded = has_reloaded_;
  const bool is_sent = channel_.Send(bequest.Format(), deadline);
  std::optional<Channel::Message> answer;
  do {
    answer = channel_.Receive(is_sent ? deadline : Clock::time_point());
  } while (answer && WordOf(*answer) == Word::kCaughtUp);
  if (answer && WordOf(*answer) == Word::kReady) return true;
  if (answer) {
    Take(*answer);
  } else if (Clock::now() < deadline) {
    Fail("the connections could not be passed on; is each descriptor of on_hand_over open?",
         kNoTimeToEnd);
  } else {
    Fail(Concat("the new build has not finished its AfterLoad hooks and its set-up within ",
                FormatDuration(plan_.longest_pause),
                "; to let players wait longer, raise --longest-pause"),
         kNoTimeToEnd);
  }
  return false;
}

void OldBuild::HandOver(Clock::time_point paused_at) {
  ReleaseStore(host_.world);
  channel_.Send(Saying(Word::kGo));
  auto stops_uploads =
      std::async(std::launch::async, [this] {  // A request may take a second to end.
        host_.replication.ReleaseDirectory();
        channel_.Send(Saying(Word::kReplicaIsFree));
      });
  const std::optional<Channel::Message> answer =
      channel_.Receive(std::max(deadline_, Clock::now() + plan_.longest_pause));
  const auto pause = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - paused_at);
  stops_uploads.get();

  if (answer && WordOf(*answer) == Word::kServing) {
    TellServiceManager(Concat("MAINPID=", process_));
    const std::string outcome = Concat("the new build is serving, as process ", process_,
                                       "; the game paused for ", pause.count(), " ms");
    host_.log.Info("deploy: " + outcome);
    respond_({0, Concat(answer->bytes, answer->bytes.empty() ? "" : "\n", outcome, "\n")});
    host_.LeaveTo(process_);
  }

  if (!answer) cause_ = "the new build has not ended its first tick in time";
  if (answer && WordOf(*answer) == Word::kFailed) cause_ = answer->bytes;
  child_.KillAfter(answer ? kTimeToEnd : kNoTimeToEnd);
  while (!child_.Ending()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const std::string error =
      Cause() +
      "\n  It had taken over by then, so nobody serves this world now. All that "
      "players were told is saved: start it again.";
  host_.log.Failure("the deploy has failed: " + error);
  respond_({1, "", error});
  host_.LeaveTo(std::nullopt);
}

}  // namespace shardkeep::detail
