// The sample game's items.
#pragma once

#include <shardkeep/server/game.h>

namespace sample {

using shardkeep::GenericWriter;
using shardkeep::Ref;

struct Wear {
  int durability = 0;
  int quality = 0;
  int value = 0;
};

}  // namespace sample

template <>
struct shardkeep::Converter<sample::Wear> {
  static constexpr auto kFields =
      std::tuple(Field("durability", &sample::Wear::durability),
                 Field("quality", &sample::Wear::quality), Field("value", &sample::Wear::value));
};

namespace sample {

// A thing that is left on the ground goes when this timer fires.
inline constexpr std::string_view kDecay = "decay";

class Goods : public shardkeep::Item {
  SHARDKEEP_PERSISTENT(Goods, "Goods");

 public:
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(wear);
  }

  [[nodiscard]] bool SharesTimer(std::string_view name) const override { return name == kDecay; }

  Wear wear;

 private:
  void OnTimer(std::string_view name) override;
};

// Make it with Treasury::Mint. When it is destroyed, the treasury gets it back.
class Gold final : public Goods {
  SHARDKEEP_PERSISTENT(Gold, "Gold");

 public:
  Gold();
  [[nodiscard]] bool CanStackWith(const Item& /*other*/) const override { return true; }

 private:
  void OnDeleting() override;
};

class Bag : public shardkeep::Container {
  SHARDKEEP_PERSISTENT(Bag, "Bag");

 public:
  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(wear);
  }

  Wear wear;

 private:
  void OnTimer(std::string_view name) override;
};

class Corpse final : public Bag {
  SHARDKEEP_PERSISTENT(Corpse, "Corpse");

  void OnCreated() override;
};

class Monster;

// Keeps a few monsters about. Its timer runs only while it is short of them.
class Spawner final : public shardkeep::Item {
  SHARDKEEP_PERSISTENT(Spawner, "Spawner");

 public:
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(wanted_);
    w.Write(spawned_);
  }

  void SpawnAll();
  void SpawnSoon();

 private:
  void OnCreated() override;
  void OnTimer(std::string_view /*name*/) override { SpawnAll(); }

  std::uint8_t wanted_ = 3;
  std::vector<Ref<Monster>> spawned_;
};

// Holds all the gold that is not in play, as off-world Gold, so the world's total never changes.
class Treasury final : public shardkeep::Section {
  SHARDKEEP_PERSISTENT(Treasury, "Treasury");

 public:
  static constexpr std::int32_t kEndowment = 1'000'000'000;

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(piles_);
  }

  // Gives a world that has no treasury its endowment.
  static void Found(shardkeep::World& world);

  static bool Owns(const Gold& gold);
  static Ref<Gold> Mint(shardkeep::World& world, std::int32_t amount);

  // A negative amount takes gold out.
  static void Deposit(shardkeep::World& world, std::int64_t amount);

 private:
  std::vector<Ref<Gold>> piles_;
};

}  // namespace sample
