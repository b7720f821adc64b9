// A game on a Host of the test's own, and its operator's commands.
#pragma once

#include <shardkeep/host/host.h>
#include <shardkeep/persist/index.h>

#include <thread>

#include "support/programs.h"

namespace shardkeep::test {

struct Gem {
  SHARDKEEP_PERSISTENT(Gem, "Gem");
  void Serialize(GenericWriter& w) const {
    w.Write(is_cut);
    w.Write(carats);
    w.Write(giver);
  }
  bool is_cut = false;
  int carats = 1;
  Ref<Mobile> giver;
};

struct Blade : Item {
  SHARDKEEP_PERSISTENT(Blade, "Blade");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(damage);
    w.Write(weight);
    w.Write(delay);
    w.Write(twin);
    w.Write(gem);
    w.Write(runes);
    w.Write(notches);
    for (const int tally : w.Each(kills)) w.Write(tally);
  }
  std::int16_t damage = 0;
  float weight = 1;
  std::chrono::milliseconds delay{1000};
  Ref<Blade> twin;
  Gem gem;
  std::map<std::string, int> runes;
  std::vector<int> notches;
  std::vector<int> kills;
};

struct Sabre : Blade {
  SHARDKEEP_PERSISTENT(Sabre, "Sabre");
};

struct Pouch : Container {
  SHARDKEEP_PERSISTENT(Pouch, "Pouch");
  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(gold);
    w.Write(seal);
  }
  std::int64_t gold = 0;
  int seal = 0;  // No two have the same, but for 0.
};

// It is saved by its name, and no other text will do.
struct Allegiance {
  bool is_royal = false;
};

}  // namespace shardkeep::test

template <>
struct shardkeep::Converter<shardkeep::test::Allegiance> {
  static std::string ToSaved(const test::Allegiance& side) {
    return side.is_royal ? "crown" : "rebels";
  }
  static test::Allegiance FromSaved(const std::string& name) {
    if (name.empty()) throw Error("there is no such side");
    return {name == "crown"};
  }
};

namespace shardkeep::test {

struct Knight : Mobile {
  SHARDKEEP_PERSISTENT(Knight, "Knight");
  void Serialize(GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(gold);
    w.Write(side);
    w.Write(logins_by_address);
    w.WriteSecret(pin);
  }
  std::int64_t gold = 0;
  Allegiance side;
  std::map<std::string, int> logins_by_address;
  std::uint64_t pin = 0;
};

struct Studio {
  Studio() { Start(); }
  Studio(const Studio&) = delete;
  Studio& operator=(const Studio&) = delete;
  ~Studio() { Kill(); }

  // In the place of one that is running, which is killed.
  void Start(const std::string& from = "") {
    Kill();
    world = std::make_unique<World>();
    const auto set_up = [this] {
      world->Conserve<Pouch>("gold", [](const Pouch& pouch) { return pouch.gold; });
      world->Conserve<Knight>("gold", [](const Knight& knight) { return knight.gold; });
      seals = {*world, {.name = "seal", .unique = true}, [](const Pouch& pouch) {
                 return pouch.seal != 0 ? std::optional(pouch.seal) : std::nullopt;
               }};
    };
    host.emplace(*world, HostOptions{.data = data, .from = from, .set_up = set_up});
  }
  void Kill() { host.reset(); }

  template <class T>
  std::vector<Ref<T>> Make(int count, const std::function<void(T&, int)>& fill) {
    std::vector<Ref<T>> made;
    made.reserve(static_cast<std::size_t>(count));
    for (int i = 0; i < count; ++i) fill(*made.emplace_back(world->Create<T>()).Edit(), i);
    return made;
  }

  [[nodiscard]] Process StartAdmin(const Words& words) const {
    return Process(Joined({"shardkeep", "admin", "--data", data}, words));
  }

  // Ticks as fast as it can, with `each_tick` in each, until that says to stop or the command ends.
  void PlayDuring(Process& admin, const std::function<bool()>& each_tick = [] { return true; }) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(5);
    while (admin.IsRunning() && each_tick()) {
      REQUIRE(std::chrono::steady_clock::now() < deadline);
      host->EndTick({});
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }

  Ran TryAdmin(const Words& words) {
    Process admin = StartAdmin(words);
    PlayDuring(admin);
    return admin.Wait();
  }
  std::string Admin(const Words& words) {
    const Ran ran = TryAdmin(words);
    REQUIRE_MESSAGE(ran.status == 0, (ran.out + ran.err));
    return ran.out;
  }

  [[nodiscard]] std::int64_t Gold() const { return world->Totals().at(0).total; }

  TempDir dir;
  std::string data = dir / "data";
  std::unique_ptr<World> world;
  Index<Pouch, int> seals;
  std::optional<Host> host;
};

// The number in "That is #7 in the ledger".
inline std::string NumberIn(const std::string& output) {
  const std::size_t mark = output.rfind("That is #");
  REQUIRE_MESSAGE(mark != std::string::npos, output);
  return std::to_string(std::stoull(output.substr(mark + 9)));
}

}  // namespace shardkeep::test
