#include "deploy/new_build.h"

#include "base/concat.h"
#include "base/os/process.h"
#include "base/words.h"
#include "net/own_process.h"

namespace shardkeep::detail {

std::unique_ptr<NewBuild> NewBuild::IfDeployed() {
  const std::optional<int> end = TakeEndFromParent();
  return end ? std::make_unique<NewBuild>(*end) : nullptr;
}

NewBuild::NewBuild(int channel_end)
    : channel_(channel_end, [this](std::uint8_t kind) { Watch(Word{kind}); }) {
  Say(Word::kHello, Concat(kDialogueVersion, " ", OwnProcessId()));
  offer = Offer::Parse(Expect(Word::kOffer, channel_.Receive()));
}

// The game thread may be loading, or hung. Left alone, this process would keep the ports from the
// next start.
void NewBuild::Watch(Word word) {
  if (word == Word::kGo) has_turn_ = true;
  if (word == Word::kEnd && !has_turn_) std::_Exit(1);
}

// Before its turn. Afterwards it serves, whether or not the old build is there to hear of it.
void NewBuild::Say(Word word, std::string text) {
  if (!channel_.Send(Saying(word, std::move(text)))) throw Error("it cannot reach the old build");
}

Channel::Message NewBuild::Expect(Word word, std::optional<Channel::Message> message) {
  if (!message || WordOf(*message) != word) throw Error("the old build has spoken out of turn");
  return std::move(*message);
}

HostOptions NewBuild::WithFlagsOfDeploy(HostOptions options) const {
  const auto has = [&](const std::string& flag) { return offer.flags.contains(flag); };
  options.from.clear();
  options.takeover_file.clear();
  options.hold_timers.clear();
  options.drop_newer_fields = has("drop-newer-fields");
  options.accepted = {.drop_replica = has("drop-replica"),
                      .drop_exchange = has("drop-exchange"),
                      .drop_backups = has("drop-backups"),
                      .reset_lost_fields = has("reset-lost-fields"),
                      .adopt_world = has("adopt-world")};
  return options;
}

void NewBuild::OnLoaded(std::uint64_t objects) {
  Say(Word::kProgress, Concat("it has loaded ", objects, " objects, and follows the log"));
}

std::optional<std::string> NewBuild::AwaitLegacy(SnapshotNumber followed, bool is_level) {
  constexpr std::chrono::milliseconds kPauseBetweenRounds{10};
  if (!told_ && !is_level) return std::nullopt;
  if (std::exchange(told_, followed) != followed) Say(Word::kCaughtUp, Concat(followed));
  auto message = channel_.Receive(std::chrono::steady_clock::now() + kPauseBetweenRounds);
  if (!message) return std::nullopt;
  bequest = Bequest::Parse(Expect(Word::kBequest, std::move(message)));
  return std::move(bequest.legacy);
}

void NewBuild::AwaitTurn() {
  Say(Word::kReady);
  Expect(Word::kGo, channel_.Receive());
  ReplaceStandardError(offer.standard_error);
}

void NewBuild::TellServing(const std::vector<std::string>& notes) {
  channel_.Send(Saying(Word::kServing, Join(notes, "\n")));
}

void NewBuild::TellFailure(const std::string& cause) {
  channel_.Send(Saying(Word::kFailed, cause));
}

bool NewBuild::IsReplicaFree() { return channel_.Receive(Channel::Instant()).has_value(); }

}  // namespace shardkeep::detail
