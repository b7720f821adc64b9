#include "players/player_output.h"

#include <algorithm>

namespace shardkeep::detail {

void PlayerOutput::Send(std::string bytes, Kind kind, Confirmation level) {
  if (is_closing_) return;
  if (level == Confirmation::kNone && held_.empty()) return connection_.Send(bytes);
  if (held_.empty()) confirmer_.Listen(*this);
  held_bytes_ += bytes.size();
  const Confirmer::Ticket ticket = confirmer_.Issue(level);
  if (!held_.empty() && held_.back().ticket == ticket && held_.back().kind == kind) {
    held_.back().bytes += bytes;
  } else {
    held_.push_back({std::move(bytes), kind, ticket, EventLoop::Clock::now()});
  }
  if (held_bytes_ > most_bytes_) GiveUp();
}

void PlayerOutput::SendAheadOfEvents(std::string bytes) {
  if (std::ranges::find(held_, Kind::kReply, &Held::kind) == held_.end())
    return connection_.Send(bytes);
  Send(std::move(bytes), Kind::kReply, Confirmation::kNone);
}

void PlayerOutput::OnConfirmed() {
  std::string bytes;
  for (; !held_.empty() && confirmer_.IsConfirmed(held_.front().ticket); held_.pop_front())
    bytes += held_.front().bytes;
  if (bytes.empty()) return;
  held_bytes_ -= bytes.size();
  has_warned_ = false;
  connection_.Send(bytes);
  if (!held_.empty()) return;
  confirmer_.StopListening(*this);
  if (is_closing_) connection_.Close();
}

void PlayerOutput::Close() {
  is_closing_ = true;
  if (held_.empty()) {
    connection_.Close();
  } else {
    connection_.Pause();
  }
}

void PlayerOutput::Forget() {
  if (!held_.empty()) confirmer_.StopListening(*this);
  held_.clear();
  held_bytes_ = 0;
  is_closing_ = true;
}

void PlayerOutput::CheckPatience(EventLoop::Clock::time_point now) {
  constexpr std::chrono::seconds kSilenceBeforeWarning{2};
  constexpr std::chrono::seconds kPatience{30};
  if (held_.empty()) return;
  const auto waited = now - held_.front().since;
  if (waited > kPatience) return GiveUp();
  if (waited > kSilenceBeforeWarning && !std::exchange(has_warned_, true))
    connection_.Send("* the server is having trouble saving, so its answers are delayed\n");
}

void PlayerOutput::GiveUp() {
  if (held_.empty()) return;
  Forget();
  connection_.Send(
      "error the server cannot save, so the connection is closed; a command that has had no answer "
      "may or may not last\n");
  connection_.Close();
}

}  // namespace shardkeep::detail
