// Three worlds and their exchange on simulated disks, run round by round on one thread. Each step
// of a round is counted, so that a test can have something go wrong at any one of them.
#pragma once

#include <shardkeep/host/replies.h>

#include "base/concat.h"
#include "engine/directory_of.h"
#include "exchange/transfer_office.h"
#include "history/referrers.h"
#include "store/store_reader.h"
#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {

struct Ducats : Item {
  SHARDKEEP_PERSISTENT(Ducats, "Ducats");
  Ducats() { SetStackable(true); }
};

// As an account, it goes with its hero. As a guild, it stays.
struct Papers : Section {
  SHARDKEEP_PERSISTENT(Papers, "Papers");
  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(hero);
  }
  Ref<Mobile> hero;
};

enum class Mishap : std::uint8_t { kNone, kKill, kPowerCut, kOutage };

inline constexpr std::chrono::days kKeep{32};

// What the worlds share.
struct Surroundings {
  explicit Surroundings(unsigned seed) : random(seed), disk(seed) { disk.SetFile("x/.keep", ""); }

  // Returns the mishap, if this is its step.
  Mishap Step() { return ++steps == mishap_at ? mishap : Mishap::kNone; }

  std::mt19937 random;
  SimulatedDisk disk;
  std::unique_ptr<detail::ExchangeStore> store = detail::ExchangeStore::InDirectory(disk, "x");
  int steps = 0;
  int mishap_at = 0;
  Mishap mishap = Mishap::kNone;
  int outage_until = 0;  // A step.
  bool delays_mail = false;
  std::chrono::days length_of_round{0};  // For the world whose round it is.
  std::vector<std::pair<std::string, std::string>> all_mail;
};

// One world, which is also its own way to the exchange.
class Site : public detail::ExchangeStore {
 public:
  Site(std::string its_name, Surroundings& around)
      : name(std::move(its_name)), around_(around), disk_(around.random()) {
    Start();
  }

  void Start(const std::string& from = "") {
    Stop();
    world = std::make_unique<World>();
    world->Conserve<Ducats>("gold", [](const Ducats& ducats) { return ducats.Amount(); });
    world->Open({.directory = "data", .from = from, .file_system = &disk_});
    detail::NoteStartForExchange(*world, name, detail::NextGenerationOf(*world));
    NoteSnapshot(world->SaveNow().number);
    office.emplace(*world, Hooks(), kKeep);
    const auto find_referrers = [this](const auto& targets) {
      ++passes_over_world;
      detail::StoreReader reader(disk_, "data");
      return FindReferrersOfEach(detail::Snapshot(reader.Open(reader.Select(""))), targets);
    };
    courier_.emplace(*this, name, detail::WorldIdOf(*world), find_referrers,
                     [this] { return NeedOfSnapshots(); });
    has_caught_up = false;
  }

  void StartAs(std::string new_name) {
    Save();
    name = std::move(new_name);
    Start();
  }

  // The disk is swapped for a copy that was made earlier, as by a restore from a backup.
  void StartOn(const std::map<std::string, std::string>& files) {
    Stop();
    for (const auto& [path, bytes] : disk_.Files()) disk_.Remove(path);
    disk_.SyncDirectory("data");
    for (const auto& [path, bytes] : files) disk_.SetFile(path, bytes);
    snapshots.clear();
    Start();
  }
  std::map<std::string, std::string> Files() {
    Stop();
    std::map<std::string, std::string> files = disk_.Files();
    Start();
    return files;
  }

  void AddHero(const std::string& hero_name, int gold) {
    const Editor<Mobile> hero = world->Create<Mobile>();
    const Editor<Container> pack = world->Create<Container>();
    const Editor<Ducats> ducats = world->Create<Ducats>();
    const Editor<Item> sword = world->Create<Item>();
    hero->SetName(hero_name);
    sword->SetName(hero_name + "'s sword");
    pack->SetLayer(kBackpackLayer);
    ducats->SetAmount(gold);
    world->MoveTo(hero, 1, {3, 4, 0});
    REQUIRE(world->Equip(pack, hero) == Outcome::kDone);
    for (const Ref<Item>& item : {Ref<Item>(ducats), Ref<Item>(sword)})
      REQUIRE(world->PutIn(item, pack) == Outcome::kDone);
    world->SectionAt<Papers>("accounts/" + hero_name).Edit()->hero = hero;
  }

  [[nodiscard]] Ref<Mobile> Hero(const std::string& hero_name) const {
    const Ref<Papers> account = world->FindSection<Papers>("accounts/" + hero_name);
    return account ? account->hero : nullptr;
  }

  // Returns whether the hero was here, and has left.
  bool Send(const std::string& hero_name, const std::string& to) {
    if (!Hero(hero_name) || !has_caught_up || to == name) return false;
    office->Send(Hero(hero_name), to);
    return true;
  }

  void Round(bool is_insistent = true) {
    RoundUnlessItDies(is_insistent);
    const Mishap cause = std::exchange(death_, Mishap::kNone);
    if (cause == Mishap::kNone) return;
    Stop();
    disk_.StopFailing();
    if (cause == Mishap::kPowerCut) {
      disk_.CutPower(static_cast<SimulatedDisk::Loss>(around_.random() % 5));
      around_.disk.StopFailing();
      around_.disk.CutPower(static_cast<SimulatedDisk::Loss>(around_.random() % 5));
    }
    Start();
  }

  void Save() {
    if (const SnapshotResult result = world->SaveNow(); result.Saved()) NoteSnapshot(result.number);
  }

  void KeepNewestSnapshots(std::size_t count) {
    if (snapshots.size() > count)
      snapshots.erase(snapshots.begin(), snapshots.end() - static_cast<std::ptrdiff_t>(count));
  }

  [[nodiscard]] const detail::ExchangeRecord& Own() const {
    return *world->FindSection<detail::ExchangeRecord>(detail::kExchangePath);
  }
  [[nodiscard]] std::size_t CountSections(std::string_view folder) const {
    return world->SectionsUnder(folder).size();
  }

  // Its folder of that kind in the exchange.
  [[nodiscard]] std::string Folder(std::string_view kind) const {
    return detail::Concat(kind, "/", name, ".", detail::ToString(detail::WorldIdOf(*world)));
  }

  std::string name;
  std::set<std::string> unwelcome;
  std::string said;
  bool has_caught_up = false;
  bool may_skip_pruned = false;
  std::vector<SnapshotNumber> snapshots;  // Its restore points. The store may have more.
  std::chrono::days age{0};
  std::uint64_t passes_over_world = 0;
  std::uint64_t names_listed = 0;

 private:
  Surroundings& around_;
  SimulatedDisk disk_;

 public:
  std::unique_ptr<World> world;  // After its disk.
  std::optional<detail::TransferOffice> office;

 private:
  void Stop() {
    office.reset();
    world.reset();
  }

  void NoteSnapshot(SnapshotNumber number) {
    snapshots.push_back(number);
    log_lengths_[number] = Own().log_length;
  }

  // In the place of LogNeeds, since a store drops its snapshots when another thread gets to it.
  [[nodiscard]] detail::LogNeed NeedOfSnapshots() const {
    const SnapshotNumber neediest = std::ranges::min(
        snapshots, {}, [&](SnapshotNumber number) { return log_lengths_.at(number); });
    return {log_lengths_.at(neediest), detail::Concat("snapshot ", neediest)};
  }

  detail::OfficeHooks Hooks() {
    const auto note = [this](const std::string& line) { said += line + "\n"; };
    const auto see_off = [this](Departure& departure) {
      const std::string hero_name(departure.root->Name().value());
      departure.sections.push_back(world->FindSection("accounts/" + hero_name));
    };
    const auto welcome = [this](const Arrival& arrival) {
      const std::string hero_name(arrival.root->Name().value());
      if (arrival.kind == Arrival::Kind::kNew && unwelcome.contains(hero_name))
        throw CommandError("not welcome");
    };
    return {see_off, welcome, {}, note, note};
  }

  // Returns whether the process lives on. With a power cut, it may be in the middle of a write.
  bool Step() {
    const Mishap mishap = around_.Step();
    if (mishap == Mishap::kOutage) {
      around_.outage_until = around_.steps + 12;
    } else if (mishap != Mishap::kNone) {
      death_ = mishap;
    }
    return death_ == Mishap::kNone;
  }

  void RoundUnlessItDies(bool is_insistent) {
    if (!Step()) return;
    age += around_.length_of_round;
    office->Age(around_.length_of_round);
    detail::Errands errands = office->Plan(is_insistent);
    errands.may_skip_pruned = may_skip_pruned;
    if (!errands.to_log.empty()) {
      if (!Step()) disk_.FailCalls(1 + around_.random() % 12, UINT64_MAX);
      Save();
    }
    if (!Step()) return;
    detail::Findings found = courier_->Run(errands);
    if (!Step()) return;
    has_caught_up = found.has_whole_log;
    office->Take(std::move(found));
    if (around_.random() % 3 == 0) Save();
    Step();
  }

  // It fails before the call, in the middle of it, or after it has taken effect.
  template <class Call>
  auto Attempt(const Call& call) {
    const auto fail_if_down = [&] {
      if (death_ != Mishap::kNone || around_.steps < around_.outage_until)
        throw detail::UnavailableError("the exchange is down");
    };
    const bool was_alive = death_ == Mishap::kNone;
    if (!Step() && was_alive && death_ == Mishap::kPowerCut) {
      around_.disk.FailCalls(1 + around_.random() % 16, UINT64_MAX);
      call();
    }
    fail_if_down();
    auto result = call();
    Step();
    fail_if_down();
    return result;
  }

  bool Create(const std::string& object, std::string_view bytes) override {
    return Attempt([&] {
      if (object.starts_with("mail/")) around_.all_mail.emplace_back(object, bytes);
      return around_.store->Create(object, bytes);
    });
  }
  void Replace(const std::string& object, std::string_view bytes) override {
    around_.store->Replace(object, bytes);
  }
  std::optional<std::string> Get(const std::string& object) override {
    return Attempt([&] { return around_.store->Get(object); });
  }
  void Remove(const std::string& object) override {
    Attempt([&] {
      around_.store->Remove(object);
      return true;
    });
  }
  std::vector<std::string> List(const std::string& folder) override {
    std::vector<std::string> names = Attempt([&] { return around_.store->List(folder); });
    names_listed += names.size();
    if (around_.delays_mail && folder.starts_with("mail/"))
      std::erase_if(names, [&](const std::string&) { return around_.random() % 2 == 0; });
    return names;
  }

  std::optional<detail::Courier> courier_;
  std::map<SnapshotNumber, std::uint64_t> log_lengths_;
  Mishap death_ = Mishap::kNone;
};

// Each world starts with two heroes, and all know of each other.
struct ThreeWorlds {
  static constexpr std::array kHeroes = {"ann", "bob", "cat", "dan", "eve", "fay"};

  explicit ThreeWorlds(unsigned seed = 1) : around(seed) {
    for (std::size_t i = 0; i < kHeroes.size(); ++i) Nth(i / 2).AddHero(kHeroes.at(i), GoldOf(i));
    for (Site* site : sites) {
      site->snapshots.clear();
      site->Save();
    }
    Settle();
    around.steps = 0;
  }

  static int GoldOf(std::size_t hero) { return 1 << hero; }
  Site& Nth(std::size_t index) { return *sites.at(index % sites.size()); }

  void Rounds(int count) {
    for (int i = 0; i < count; ++i) {
      for (Site* site : sites) site->Round();
      RequireNobodyTwice();
    }
  }

  // Until nothing is in transit, and the mail is empty.
  void Settle() {
    around.delays_mail = false;
    for (int quiet = 0, rounds = 0; quiet < 2; ++rounds) {
      REQUIRE(rounds < 100);
      Rounds(1);
      const bool is_quiet = std::ranges::all_of(sites, [&](const Site* site) {
        return site->has_caught_up && !site->office->HasErrands() &&
               site->office->Status().in_transit == 0 &&
               around.store->List("mail/" + site->name).empty();
      });
      quiet = is_quiet ? quiet + 1 : 0;
    }
  }

  // A world that has yet to read its log may have somebody who has left.
  [[nodiscard]] std::string WorldsOf(const std::string& hero) const {
    std::string names;
    for (const Site* site : sites) {
      if (site->has_caught_up && site->Hero(hero)) names += site->name;
    }
    return names;
  }

  void RequireNobodyTwice() const {
    for (const char* hero : kHeroes) REQUIRE(WorldsOf(hero).size() <= 1);
  }

  void RequireEachOnceAndWhole() const {
    std::int64_t gold = 0;
    std::uint64_t items = 0;
    std::uint64_t mobiles = 0;
    for (const Site* site : sites) {
      gold += site->world->Totals().at(0).total;
      items += site->world->Count(EntityKind::kItem);
      mobiles += site->world->Count(EntityKind::kMobile);
      for (std::size_t i = 0; i < kHeroes.size(); ++i) {
        if (const Ref<Mobile> hero = site->Hero(kHeroes.at(i))) RequireWhole(*hero, i);
      }
    }
    for (const char* hero : kHeroes) REQUIRE_MESSAGE(WorldsOf(hero).size() == 1, std::string(hero));
    REQUIRE(gold == GoldOf(kHeroes.size()) - 1);
    REQUIRE(mobiles == kHeroes.size());
    REQUIRE(items == 3 * kHeroes.size());
  }

  static void RequireWhole(const Mobile& hero, std::size_t index) {
    const std::vector<Ref<Item>> held = hero.Backpack()->Children();
    REQUIRE(held.size() == 2);
    REQUIRE(held[0]->Amount() == GoldOf(index));
    REQUIRE((held[1]->Name() == detail::Concat(kHeroes.at(index), "'s sword")));
    REQUIRE(hero.Map() == 1);
  }

  Surroundings around;
  Site a{"a", around};
  Site b{"b", around};
  Site c{"c", around};
  std::array<Site*, 3> sites{&a, &b, &c};
};

}  // namespace shardkeep::test
