// One player's connection, and the protocol.
//
// A request is an Op, a byte that gives a length, and that many bytes. Its reply is a byte, which
// is 0 for done and 1 for refused, and a 32-bit number with its low byte first.
#pragma once

#include <shardkeep/host/host.h>
#include <shardkeep/persist/bytes.h>

#include <boost/asio/ip/tcp.hpp>
#include <iostream>
#include <set>

#include "arena.h"

namespace arena {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using shardkeep::CommandError;
using shardkeep::Confirmation;
using shardkeep::HandedOver;

enum class Op : std::uint8_t { kJoin, kBuy, kEnterVault, kLootVault, kChampion };
inline constexpr std::array<std::string_view, 5> kOpNames = {"join", "buy", "enter", "loot",
                                                             "champion"};

// All that there is to a connection, but for its socket. A deploy passes it to the new build, which
// may have added fields to it.
struct Session {
  SHARDKEEP_PERSISTENT(Session, "Session");

  void Serialize(shardkeep::GenericWriter& w) const {
    w.Write(hero);
    w.Write(input);
    w.Write(output);
  }

  Ref<Hero> hero;
  std::string input;
  std::string output;
};

class Connection;

struct Lobby {
  shardkeep::World& world;
  Arena& game;
  std::optional<shardkeep::Host>& host;
  std::set<Connection*> connections{};
};

// It has one request under way at a time, so its replies keep their order.
//
// It only waits through Asio, and reads and writes by itself. With async_read, bytes could be in a
// handler that has not run yet, where a deploy would not find them.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Session session, Lobby& lobby)
      : socket_(std::move(socket)), session_(std::move(session)), lobby_(lobby) {
    socket_.non_blocking(true);
    lobby_.connections.insert(this);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { lobby_.connections.erase(this); }

  HandedOver HandOver() { return {socket_.native_handle(), shardkeep::ToBytes(session_)}; }

  void GoOn() {
    const std::string& input = session_.input;
    if (!session_.output.empty()) return Await(tcp::socket::wait_write, &Connection::Write);
    const std::size_t size = 2U + (input.size() < 2 ? 0U : static_cast<std::uint8_t>(input[1]));
    if (input.size() < size) return Await(tcp::socket::wait_read, &Connection::Read);

    const auto op = static_cast<std::uint8_t>(input[0]);
    const std::string text = input.substr(2, size - 2);
    session_.input.erase(0, size);
    if (op < kOpNames.size()) Handle(Op{op}, text);
  }

 private:
  void Await(tcp::socket::wait_type what, error_code (Connection::*step)()) {
    socket_.async_wait(what, [self = shared_from_this(), step](error_code error) {
      if (!error) error = (self.get()->*step)();
      if (!error || error == asio::error::would_block) self->GoOn();
    });
  }

  error_code Read() {
    error_code error;
    std::array<char, 512> chunk{};
    session_.input.append(chunk.data(), socket_.read_some(asio::buffer(chunk), error));
    return error;
  }

  error_code Write() {
    error_code error;
    session_.output.erase(0, socket_.write_some(asio::buffer(session_.output), error));
    return error;
  }

  void Handle(Op op, const std::string& text) {
    const std::string_view action = kOpNames.at(static_cast<std::size_t>(op));
    try {
      lobby_.world.Transact({.action = action, .actor = session_.hero}, [&] {
        const std::uint32_t number = Play(op, text);
        // No crash can take back a purchase that the player has been told of.
        lobby_.host->WhenConfirmed(
            op == Op::kBuy ? Confirmation::kDisk : Confirmation::kNone,
            [self = shared_from_this(), number] { self->Reply(true, number); });
      });
    } catch (const CommandError&) {
      Reply(false, 0);
    } catch (const std::exception& bug) {
      std::cerr << "undid " << action << ": " << bug.what() << '\n';
      Reply(false, 0);
    }
  }

  std::uint32_t Play(Op op, const std::string& text) {
    Arena& game = lobby_.game;
    Ref<Hero>& hero = session_.hero;
    if (op == Op::kJoin) hero = game.Join(text);
    if (!hero) throw CommandError("join first");
    if (op == Op::kBuy) return game.BuyPotion(hero);
    if (op == Op::kEnterVault) return game.EnterVault(hero);
    if (op == Op::kLootVault) return game.LootVault(hero);
    return ToNumber((op == Op::kChampion ? game.Champion() : hero).Id().serial);
  }

  void Reply(bool is_done, std::uint32_t number) {
    session_.output += is_done ? '\0' : '\1';
    for (std::size_t i = 0; i < sizeof number; ++i)
      session_.output += static_cast<char>(number >> (8 * i));
    GoOn();
  }

  tcp::socket socket_;
  Session session_;
  Lobby& lobby_;
};

}  // namespace arena
