// Classes with every kind of field and every hook, for the random test of undo.
#pragma once

#include <shardkeep/world/state_chart.h>
#include <shardkeep/world/world.h>

#include <deque>
#include <list>
#include <unordered_map>

namespace shardkeep::test {

struct Blown {};

// Game code calls Burn at each step that could throw. The step at which `left` reaches 0 does.
struct Fuse {
  static inline int left = -1;

  static void Burn() {
    if (left <= 0) return;
    if (--left == 0) throw Blown();
  }
};

// Its Read hook appends, as one that expects a new value may.
struct Trail {
  std::vector<int> marks;
};

}  // namespace shardkeep::test

template <>
struct shardkeep::Converter<shardkeep::test::Trail> {
  static constexpr const char* kName = "Trail";
  static void Write(GenericWriter& w, const test::Trail& trail) { w.Write(trail.marks); }
  static void Read(GenericReader& r, test::Trail& trail) {
    for (const int mark : r.Read<std::vector<int>>()) trail.marks.push_back(mark);
  }
};

namespace shardkeep::test {

struct Charm {
  SHARDKEEP_PERSISTENT(Charm, "Charm");
  Charm() = default;
  explicit Charm(int its_power) : power(its_power) {}
  Charm(const Charm&) = delete;
  Charm& operator=(const Charm&) = delete;
  virtual ~Charm() = default;
  virtual void Serialize(GenericWriter& w) const { w.Write(power); }
  int power = 0;
};

struct Curse : Charm {
  SHARDKEEP_PERSISTENT(Curse, "Curse");
  using Charm::Charm;
};

struct Socket {
  SHARDKEEP_PERSISTENT(Socket, "Socket");
  void Serialize(GenericWriter& w) const {
    if (w.Flag(!gem.empty())) w.Write(gem);
  }
  std::string gem;
};

enum class Mode : std::uint8_t { kOff, kOn };

struct Gadget : Container {
  SHARDKEEP_PERSISTENT(Gadget, "Gadget");

  Gadget() { SetLayer(1); }

  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(key);
    w.Write(text);
    w.WriteUnless(weight, 1.5);
    w.Write(mode);
    if (mode == Mode::kOn) w.Write(charges);
    if (w.Flag(!queue.empty())) w.Write(queue);
    w.Write(maybe);
    w.Write(boxed);
    w.Write(either);
    w.Write(pair);
    w.Write(bits);
    w.Write(bytes);
    w.Write(times);
    w.Write(by_name);
    w.Write(by_number);
    w.Write(friends);
    w.Write(charm);
    w.Write(socket);
    w.Write(trail);
    for (const int cell : w.Each(cells)) {
      if (w.Flag(cell == 0)) continue;
      w.Write(cell);
    }
  }

  [[nodiscard]] bool CanHold(const Item& /*item*/) const override {
    Fuse::Burn();
    return true;
  }
  void OnCreated() override {
    ++hooks_run;
    Fuse::Burn();
    static_cast<void>(GetWorld().PutIn(GetWorld().Create<Item>(), RefTo(*this)));
  }
  void OnDeleting() override {
    ++hooks_run;
    GetWorld().MoveTo(GetWorld().Create<Item>(), 0, Location());
    Fuse::Burn();
    if (!friends.empty()) GetWorld().Delete(*friends.begin());
  }
  void OnTimer(std::string_view name) override {
    SetText(text + std::string(name));
    Fuse::Burn();
    if (key % 3 == 0) GetWorld().Delete(RefTo(*this));
    if (key % 3 == 1) StartTimer(name, std::chrono::milliseconds(300));
  }
  void AfterLoad() const {
    ++hooks_run;
    cached_length = text.size();
  }
  void AfterUndo() const { cached_length = text.size(); }

  void SetText(std::string its_text) {
    text = std::move(its_text);
    cached_length = text.size();
  }

  static inline int hooks_run = 0;

  int key = 0;  // KeyedWorld indexes it.
  std::string text;
  mutable std::size_t cached_length = 0;
  double weight = 1.5;
  Mode mode = Mode::kOff;
  int charges = 0;
  std::deque<int> queue;
  std::optional<std::string> maybe;
  Boxed<Point3D> boxed;
  std::variant<std::monostate, int, std::string> either;
  std::pair<bool, float> pair;
  std::bitset<9> bits;
  std::vector<std::byte> bytes;
  std::list<WorldTime> times;
  std::map<std::string, std::vector<int>> by_name;
  std::unordered_map<int, Owned<Charm>> by_number;
  std::set<Ref<Entity>> friends;
  Owned<Charm> charm;
  Socket socket;
  Trail trail;
  std::array<int, 3> cells{};
};

struct Gizmo : Gadget {
  SHARDKEEP_PERSISTENT(Gizmo, "Gizmo");
};

struct Coin : Item {
  SHARDKEEP_PERSISTENT(Coin, "Coin");
  Coin() { SetStackable(true); }
  void OnDeleting() override { GetWorld().Burn("coins", Amount()); }
};

struct Alertness : StateData {
  SHARDKEEP_PERSISTENT(Alertness, "Alertness");
};

struct Sentry : Mobile {
  SHARDKEEP_PERSISTENT(Sentry, "Sentry");
  void Serialize(GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(mind);
  }
  static const StateChart<Sentry>& Chart() {
    static const StateChart<Sentry> kChart = [] {
      StateChart<Sentry> chart("sentry", &Sentry::mind);
      const auto shout = [](Sentry& self) {
        ++self.GetStats().hits;
        Fuse::Burn();
      };
      chart.AddState("calm")
          .AddState("alert", {.on_entry = shout, .data = MakeOwned<Alertness>})
          .AddTransition("alarm", {.from = "calm", .to = "alert", .event = "noise"})
          .AddTransition("relax",
                         {.from = "alert", .to = "calm", .after = std::chrono::milliseconds(200)});
      return chart;
    }();
    return kChart;
  }
  void OnCreated() override { Chart().Start(*this); }
  void OnTimer(std::string_view name) override { Chart().OnTimer(*this, name); }

  ChartState mind;
};

struct Club : Section {
  SHARDKEEP_PERSISTENT(Club, "Club");
  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(members);
  }
  std::vector<Ref<Entity>> members;
};

// A subclass with an index of its own.
class KeyedWorld : public World {
 public:
  void SetKey(Gadget& gadget, int key) {
    by_key.erase({gadget.key, gadget.Id()});
    gadget.key = key;
    by_key.emplace(key, gadget.Id());
  }

  std::set<std::pair<int, ObjectId>> by_key;

 private:
  void OnAttached(const Entity& entity) override {
    World::OnAttached(entity);
    if (const auto* gadget = As<Gadget>(&entity)) by_key.emplace(gadget->key, entity.Id());
  }
  void OnDetaching(const Entity& entity) override {
    World::OnDetaching(entity);
    if (const auto* gadget = As<Gadget>(&entity)) by_key.erase({gadget->key, entity.Id()});
  }
};

}  // namespace shardkeep::test
