// A market, built three times. Each build has its own trader.h.
#include <shardkeep/persist/bytes.h>
#include <shardkeep/server/game.h>

#include <thread>

#include "faults.h"
#include "trader.h"

namespace {

using namespace std::chrono_literals;
using shardkeep::Command;
using shardkeep::CommandError;
using shardkeep::Container;
using shardkeep::Item;
using shardkeep::Mobile;
using shardkeep::Ref;
using shardkeep::Shard;

struct Trader : Merchant {
  SHARDKEEP_PERSISTENT(Trader, "Trader");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Merchant::Serialize(w);
    w.Write(books);
    w.Write(tent);
    w.Write(logins);
    w.Write(logouts);
  }
  void OnTimer(std::string_view name) override {
    if (name == "trap") throw std::logic_error("a bug in a timer");
    ShardOf(*this).Tell(RefTo(*this), name);
  }
  Ref<Books> books;
  Ref<Container> tent;  // It is unsaved.
  int logins = 0;
  int logouts = 0;
};

struct Square : shardkeep::Section {
  SHARDKEEP_PERSISTENT(Square, "Square");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(starts);
  }
  void AfterLoad() const { StepInHook("AfterLoad"); }
  int starts = 0;
};

// Each trader numbers its trades, and a timer tells it of each a little later.
std::string Trade(Command& command, int number) {
  const Ref<Trader> self = command.character.As<Trader>();
  if (number != self->books->trades + 1)
    throw CommandError("the last trade was " + std::to_string(self->books->trades));
  ++self->books.Edit()->trades;
  const std::vector<Ref<Mobile>> online = command.shard.OnlineCharacters();
  const int price = 1 + number % 7;
  self.Edit()->Earn(-price);
  online.at(static_cast<std::size_t>(number) % online.size()).As<Trader>().Edit()->Earn(price);
  self.Edit()->StartTimer("settled " + std::to_string(number), 60ms);
  return std::to_string(number);
}

void AddTrading(shardkeep::Game& game) {
  game.AddCommand("trade", "NUMBER",
                  [](Command& c) { return Trade(c, c.Number(0, 1, INT32_MAX)); });
  game.AddCommand("haggle", "NUMBER", [](Command& c) {
    std::thread([number = c.Number(0, 1, INT32_MAX), reply = c.ReplyLater()] {
      std::this_thread::sleep_for(20ms);
      reply.Finish([number](Command& rest) { return Trade(rest, number); });
    }).detach();
    return "";
  });
  game.AddCommand("stock", "COUNT", [](Command& c) {
    for (int left = c.Number(0, 1, INT32_MAX); left > 0; --left)
      c.shard.Create<Item>()->SetName(std::to_string(std::int64_t{left} * left));
    return "";
  });
  game.AddCommand("trades", "", [](Command& c) {
    return std::to_string(c.character.As<Trader>()->books->trades);
  });
  game.AddCommand("total", "", [](Command& c) {
    std::int64_t total = 0;
    c.shard.ForEach<Trader>([&](const Trader& trader) { total += trader.Gold(); });
    return std::to_string(total);
  });
}

// What is no part of any snapshot.
void AddFleetingThings(shardkeep::Game& game) {
  game.AddCommand("pitch", "", [](Command& c) {
    const auto tent = c.character.As<Trader>().Edit()->tent = c.shard.CreateUnsaved<Container>();
    return std::string(ToString(c.shard.PutIn(c.shard.CreateUnsaved<Item>(), tent)));
  });
  game.AddCommand("tent", "", [](Command& c) {
    const Ref<Container> tent = c.character.As<Trader>()->tent;
    if (!tent) throw CommandError("you have none");
    return std::to_string(tent->Children().size()) + (tent->IsUnsaved() ? " unsaved" : " saved");
  });
  const auto pending = std::make_shared<std::optional<shardkeep::LaterReply>>();
  game.AddCommand("ponder", "", [pending](Command& c) {
    *pending = c.ReplyLater();
    return "";
  });
  game.AddCommand("decide", "", [pending](Command&) {
    if (!*pending) throw CommandError("nobody ponders");
    (*pending)->Finish([](Command&) { return "decided"; });
    return "";
  });
  game.AddCommand("trap", "", [](Command& c) {
    c.character.Edit()->StartTimer("trap", 0ms);
    return "";
  });
  game.AddCommand("travel", "WORLD", [](Command& c) {
    const auto crate = c.shard.Create<Container>();
    crate->SetName("crate");
    c.shard.MoveTo(crate, 0, {});
    c.shard.Transfer(crate, c.text);
    return "";
  });
}

}  // namespace

int main(int argc, char** argv) {
  ReadFault();
  int handovers = 0;
  int resumed = 0;

  shardkeep::Game game;
  game.set_up = [](Shard& shard) {
    StepInHook("set_up");
    shard.Conserve<Trader>("gold", [](const Trader& trader) { return trader.Gold(); },
                           {.debts = true});
    ++shard.SectionAt<Square>("square").Edit()->starts;
    shard.MoveTo(shard.CreateUnsaved<Item>(), 0, {});  // A fountain, which each start makes anew.
  };
  game.create_character = [](Shard& shard, const std::string& name) -> Ref<Mobile> {
    const auto trader = shard.Create<Trader>();
    trader->SetName(name);
    trader->books = shard.Create<Books>();
    trader->Earn(1000);
    shard.Mint("gold", 1000);
    return trader;
  };
  game.on_login = [](Shard&, Ref<Mobile> who) { ++who.As<Trader>().Edit()->logins; };
  game.on_logout = [](Shard&, Ref<Mobile> who) { ++who.As<Trader>().Edit()->logouts; };
  game.on_resume = [&](Shard&, Ref<Mobile>) {
    if (resumed++ == 0) StepInHook("on_resume");
  };
  game.on_hand_over = [&](Shard&) {
    StepInHook("on_hand_over");
    return std::vector<shardkeep::HandedOver>{{.bytes = shardkeep::ToBytes(handovers + 1)}};
  };
  game.on_take_over = [&](Shard&, const std::vector<shardkeep::HandedOver>& parts) {
    StepInHook("on_take_over");
    handovers = shardkeep::FromBytes<int>(parts.at(0).bytes);
  };
  game.AddCommand("build", "", [&](Command&) {
    return std::to_string(kBuild) + ", after " + std::to_string(handovers) + " deploys, with " +
           std::to_string(resumed) + " resumed";
  });
  AddTrading(game);
  AddFleetingThings(game);
  return shardkeep::Main(argc, argv, game);
}
