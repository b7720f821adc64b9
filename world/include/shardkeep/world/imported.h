// The classes that a RunUO import makes. They do nothing by themselves until a game ports them.
#pragma once

#include <shardkeep/world/mobile.h>
#include <shardkeep/world/section.h>

namespace shardkeep {

class RunuoItem : public Item {
  SHARDKEEP_PERSISTENT(RunuoItem, "RunuoItem");

 public:
  // The base block does not say whether a class is a container, so this goes by what it has shown.
  [[nodiscard]] bool CanHold(const Item& /*item*/) const override {
    return rare_.values.HasChildren() || Layer() == kBackpackLayer ||
           (Runuo() != nullptr && (Runuo()->state_bits & runuo::kWasEmptied) != 0);
  }

  // Until it is ported, what its own class saved is in the bytes that the import has kept.
  [[nodiscard]] bool CanStackWith(const Item& other) const override;
};

class RunuoMobile : public Mobile {
  SHARDKEEP_PERSISTENT(RunuoMobile, "RunuoMobile");
};

// At "runuo/guilds/ID".
class RunuoGuild : public Section {
  SHARDKEEP_PERSISTENT(RunuoGuild, "RunuoGuild");

 public:
  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(guild);
  }

  runuo::GuildFields guild;
};

}  // namespace shardkeep
