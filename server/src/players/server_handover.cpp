// The players' part in a deploy. The first of its parts is the port, and each other a connection.
#include "base/concat.h"
#include "base/invariant.h"
#include "engine/directory_of.h"
#include "net/own_process.h"
#include "players/player_session.h"

namespace shardkeep::detail {
namespace {

HandedOver PartOf(int descriptor, const Encoder& out) {
  return {descriptor, {out.Bytes().begin(), out.Bytes().end()}};
}

HandedOver PartFor(const ConnectionState& connection) {
  OwningEncoder out;
  out.Text(connection.peer_host);
  out.Text(connection.handler.session);
  out.Text(connection.handler.unanswered_line);
  out.Text(connection.input);
  out.Text(connection.output);
  out.Bit(connection.is_discarding);
  out.Bit(connection.is_closing);
  return PartOf(connection.descriptor, out);
}

ConnectionState ConnectionIn(const HandedOver& part) {
  Decoder in(part.bytes);
  const auto text = [&] { return std::string(in.Text()); };
  return {part.descriptor, text(), {text(), text()}, text(), text(), in.Bit(), in.Bit()};
}

}  // namespace

LineHandler::State PlayerSession::StateToPassOn() const {
  SHARDKEEP_CHECK(!closed_ && !awaits_answer_, "a deploy waits for replies that are still to come");
  const bool is_unanswered = waiting_ || is_held_back_;
  OwningEncoder out;
  out.Id(character_.Id());
  out.Id(account_.Id());
  out.Text(account_name_);
  out.Fixed(failed_logins_);
  out.Fixed(turns_ + (is_unanswered ? 1 : 0));
  out.Fixed(last_line_.time_since_epoch().count());  // The clock is the machine's.
  return {std::string(AsText(out.Bytes())), is_unanswered ? line_ : ""};
}

PlayerSession::PlayerSession(Server& server, LineConnection& connection, std::string_view session)
    : server_(server),
      connection_(connection),
      output_(connection, server.host.confirmer, kLimits.send_queue),
      turns_(0) {
  Decoder in(AsBytes(session));
  const ObjectId character = in.Id();
  const ObjectId account = in.Id();
  account_name_ = in.Text();
  failed_logins_ = in.Fixed<int>();
  turns_ = in.Fixed<double>();
  last_line_ =
      EventLoop::Clock::time_point(EventLoop::Clock::duration(in.Fixed<EventLoop::Clock::rep>()));
  server.sessions.insert(this);
  if (character == ObjectId()) return;

  // Either may have been deleted, and the session must then find that out as it would have.
  character_ = RefWithId(server.shard, character).As<Mobile>();
  account_ = RefWithId(server.shard, account).As<Account>();
  server.shard.sessions_[character_] = this;
  server.shard.sessions_by_account_[account] = this;
}

std::string Server::UnfinishedWork() const {
  return half_done.empty() ? "" : half_done.begin()->second + " to finish";
}

void Server::LogOutThoseWhoLeft() {
  for (PlayerSession* session : sessions) session->LeaveIfClosed();
}

std::vector<HandedOver> Server::HandOver() const {
  if (!game.text_port) return {};
  OwningEncoder out;
  out.Varint(failed_logins.size());
  for (const auto& [key, count] : failed_logins) {
    out.Text(key);
    out.Fixed(count);
  }
  std::vector<HandedOver> parts = {PartOf(loop.ListeningDescriptor(), out)};
  for (const ConnectionState& connection : loop.Connections()) parts.push_back(PartFor(connection));
  return parts;
}

void Server::TakeOver(const std::vector<HandedOver>& parts) {
  is_taking_over_ = true;
  if (parts.empty()) return;
  if (!game.text_port) throw Error("it has no port for players, and the old build has one");
  if (address_) {
    CloseDescriptor(parts.front().descriptor);  // The config has a new address.
  } else {
    address_ = loop.AdoptPort(host.config.listen, parts.front().descriptor);
  }
  Decoder in(parts.front().bytes);
  for (std::size_t count = in.Count(); count > 0; --count) {
    const std::string key(in.Text());
    failed_logins[key] = in.Fixed<int>();
  }
  next_login_amnesty_ = EventLoop::Clock::now() + std::chrono::minutes(1);

  for (const HandedOver& part : std::span(parts).subspan(1)) {
    const ConnectionState state = ConnectionIn(part);
    loop.AdoptConnection(state, PlayerSession::kLimits, [&](LineConnection& connection) {
      return std::make_shared<PlayerSession>(*this, connection, state.handler.session);
    });
  }
}

// If it throws for anyone, the old build had better stay.
void Server::ResumePlay() {
  if (!game.on_resume) return;
  for (const Ref<Mobile>& character : shard.OnlineCharacters()) {
    const auto failure =
        host.actions.Run({"resume", character}, [&] { game.on_resume(shard, character); });
    if (failure) throw Error("on_resume has thrown: " + failure->cause);
  }
}

}  // namespace shardkeep::detail
