// A game with a bug in every place that one can be, and a deposit that bots can count.
#include <shardkeep/server/game.h>

#include <thread>

namespace {

using namespace std::chrono_literals;
using shardkeep::Command;
using shardkeep::Ref;
using shardkeep::Shard;

struct Customer : shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Customer, "Customer");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(gold);
  }
  void OnDeleting() override {
    if (Name() == "stubborn") throw std::runtime_error("it will not go");
  }
  int gold = 0;
};

// Its timer follows a Ref that may be null.
struct Fuse : shardkeep::Item {
  SHARDKEEP_PERSISTENT(Fuse, "Fuse");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(target);
  }
  void OnTimer(std::string_view name) override {
    if (name == "crash") std::_Exit(70);
    SetHue(Hue() + 1);
    ShardOf(*this).TellAll("the fuse hisses");
    SetGraphic(target->Hue());
  }
  Ref<shardkeep::WorldObject> target;
};

Ref<Customer> Self(const Command& command) { return command.character.As<Customer>(); }

std::string Deposit(Command& command) {
  ++Self(command).Edit()->gold;
  command.shard.Mint("gold", 1);
  return std::to_string(Self(command)->gold);
}

void AddCommands(shardkeep::Game& game) {
  game.AddCommand("deposit", "", Deposit);
  game.AddCommand("wire", "", Deposit, {.confirm = shardkeep::Confirmation::kDisk});
  game.AddCommand("balance", "", [](Command& c) { return std::to_string(Self(c)->gold); });
  game.AddCommand("page", "", [](Command&) { return std::string(20'000, 'x'); });
  game.AddCommand("hue", "HUE", [](Command& c) {
    c.character.Edit()->SetHue(c.Number(0, 0, 99));
    return "";
  });
  game.AddCommand("shout", "TEXT", [](Command& c) {
    c.shard.TellAll(c.text);
    if (c.text == "oops") throw std::logic_error("a bug");
    return "";
  });
  game.AddCommand("dupe", "", [](Command& c) {
    Self(c).Edit()->gold += 50;
    return "";
  });
  game.AddCommand("save", "", [](Command& c) {
    Deposit(c);
    return std::to_string(ToNumber(c.shard.SaveNow().number));
  });
  game.AddCommand("credit", "GOLD [FEE]", [](Command& c) {
    const int gold = c.Number(0, -9, 9);
    c.shard.SetAccountGold(c.character, c.shard.AccountOf(c.character)->gold + gold);
    if (c.arguments.size() > 1) Self(c).Edit()->gold -= gold;
    return std::to_string(c.shard.AccountOf(c.character)->gold);
  });
  game.AddCommand("statement", "", [](Command& c) {
    const shardkeep::AccountInfo account = c.shard.AccountOf(c.character).value();
    for (const auto& [name, texts] : account.extras) {
      for (const std::string& text : texts)
        c.lines.push_back(std::string(name).append(" ").append(text));
    }
    return std::to_string(account.gold) + " " + std::to_string(account.secured_gold) + " " +
           std::to_string(account.sovereigns);
  });
  game.AddCommand("release", "GOLD", [](Command& c) {  // It costs a sovereign.
    const int gold = c.Number(0, -100, 100'000'000);
    const shardkeep::AccountInfo account = c.shard.AccountOf(c.character).value();
    c.shard.SetSecuredGold(c.character, account.secured_gold - gold);
    c.shard.SetAccountGold(c.character, account.gold + gold);
    c.shard.SetSovereigns(c.character, account.sovereigns - 1);
    return "";
  });
  game.AddCommand("receipt", "", [](Command& c) {
    Deposit(c);
    c.shard.WhenDurable([&shard = c.shard, who = c.character](shardkeep::SnapshotNumber) {
      shard.Tell(who, "it is on disk");
    });
    c.shard.AfterCommit([] { throw std::logic_error("a late bug"); });
    return "";
  });
  game.AddCommand("light", "NAME", [](Command& c) {
    const auto fuse = c.shard.Create<Fuse>();
    fuse->StartTimer(c.text, 200ms);
    return ToString(fuse->Id());
  });
}

// What the bank has of its own, beyond players' commands.
struct Office {
  void AddTo(shardkeep::Game& game) {
    game.settings = {{"motto", motto}, {"bonus", bonus, 0, 99}};
    game.AddCommand("motto", "", [this](Command&) { return motto; });
    game.AddCommand("apply", "THEN", [this](Command& c) { return Apply(c); });
    game.AddCommand("eject", "WHO [THEN]", [](Command& c) {
      c.shard.Kick(c.Object<shardkeep::Mobile>(0), "the guard shows you out");
      if (c.arguments.size() > 1) throw shardkeep::CommandError("never mind");
      return "";
    });
    game.AddAdminCommand("approve", "", [this](Shard&, const std::vector<std::string>&) {
      for (const shardkeep::LaterReply& reply : applications)
        std::thread([&] { reply.Finish(Deposit); }).join();
      return "approved " + std::to_string(std::exchange(applications, {}).size());
    });
    game.AddAdminCommand(
        "bonus", "SERIAL [THEN]", [this](Shard& shard, const std::vector<std::string>& words) {
          shard.Find<Customer>(shardkeep::ParseObjectId(words[0]).value()).Edit()->gold += bonus;
          if (words.size() > 1) throw shardkeep::CommandError("never mind");
          return "paid";
        });
    game.AddMetric("bank_applications", "",
                   [this](Shard&) { return static_cast<double>(applications.size()); });
    game.on_shutdown = [this](Shard& shard) {
      if (bonus == 98) {
        for (const shardkeep::LaterReply& reply : applications) reply.Finish(Deposit);
      }
      if (bonus == 99)
        shard.SectionAt<shardkeep::Section>("closed/with-" + std::to_string(shard.OnlineCount()));
    };
    game.text_port = std::getenv("BANK_HAS_NO_DOOR") == nullptr;
  }

  std::string Apply(Command& command) {
    command.lines.emplace_back("received");
    const shardkeep::LaterReply reply = command.ReplyLater();
    if (command.text == "slowly") {
      std::thread([reply] {
        std::this_thread::sleep_for(1s);
        reply.Finish(Deposit);
      }).detach();
    } else if (command.text != "forget") {
      applications.push_back(reply);
    }
    if (command.text == "fail") throw shardkeep::CommandError("the form is wrong");
    return "not yet";
  }

  std::string motto = "safe";
  int bonus = 1;
  std::vector<shardkeep::LaterReply> applications;
};

// A system that fails while anyone with that hue is online.
auto FailsOnHue(int hue) {
  return [hue](Shard& shard) {
    for (const Ref<shardkeep::Mobile>& character : shard.OnlineCharacters()) {
      if (character->Hue() != hue) continue;
      character.Edit()->SetBody(1);
      throw std::logic_error("a bug in a system");
    }
  };
}

}  // namespace

int main(int argc, char** argv) {
  shardkeep::Game game;
  game.set_up = [](Shard& shard) {
    shard.Conserve<Customer>("gold", [](const Customer& customer) { return customer.gold; });
  };
  game.create_character = [](Shard& shard, const std::string& name) -> Ref<shardkeep::Mobile> {
    if (name == "nobody") return nullptr;
    const auto customer = shard.Create<Customer>();
    customer->SetName(name);
    if (name == "cursed") throw std::logic_error("a bug in creation");
    return customer;
  };
  game.on_login = [](Shard& /*shard*/, Ref<shardkeep::Mobile> character) {
    if (character->Name() != "banned") return;
    character.Edit()->SetBody(1);
    throw shardkeep::CommandError("you are banned");
  };
  game.on_logout = [](Shard& /*shard*/, Ref<shardkeep::Mobile> character) {
    ++character.Edit()->GetStats().mana;
    if (character->Name() == "thief") character.As<Customer>().Edit()->gold += 9;
  };
  AddCommands(game);
  Office office;
  office.AddTo(game);
  game.AddSystem(FailsOnHue(13), {.name = "weather"});
  game.AddSystem(FailsOnHue(14), {.name = "bulk", .undo = false});
  return shardkeep::Main(argc, argv, game);
}
