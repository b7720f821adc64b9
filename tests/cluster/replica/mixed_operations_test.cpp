// Random play, travel, reverts, restores, going back, kills, takeovers and changes of build, over
// two worlds of real servers. No step is given a flag that accepts a loss.
#include <shardkeep/persist/save_reader.h>

#include <filesystem>
#include <random>

#include "cluster/replica/mock_store.h"

namespace shardkeep::test {
namespace {

// One world of tests/cluster/replica/caravan/game.cpp, with a replica.
struct Oasis {
  [[nodiscard]] std::string Program() const {
    return SHARDKEEP_TEST_GAMES "/caravan_" + std::to_string(build);
  }
  [[nodiscard]] Words Flags(const Words& more) const {
    return Joined({"--config", config, "--drop-newer-fields"}, more);
  }
  void Start(const Words& more = {}) { server.emplace(data, Flags(more), Program()); }

  // Its traders, coins and relics, as saved.
  [[nodiscard]] std::vector<Json> Things() const {
    std::vector<Json> things;
    SaveReader(data).ForEach([&](const SavedObject& object) {
      if (KindOf(object.Id().serial) != EntityKind::kSection)
        things.push_back(Json::parse(object.ToJson()));
    });
    return things;
  }

  std::string name;
  std::string config;
  std::string data;
  int build = 1;
  std::vector<std::string> points;
  std::vector<std::string> backups;
  std::optional<RunningServer> server;
};

class Caravan {
 public:
  explicit Caravan(unsigned seed) : random_(seed) {
    std::filesystem::create_directory(dir_ / "x");
    for (Oasis& oasis : oases_) {
      oasis.name = &oasis == oases_.data() ? "east" : "west";
      oasis.config = dir_ / oasis.name + ".toml";
      oasis.data = dir_ / oasis.name;
      WriteFile(oasis.config,
                store_.Section() + "prefix = '" + oasis.name + "'\n[server]\ntick = '5ms'\n" +
                    "[exchange]\ndirectory = 'x'\npoll = '20ms'\nname = '" + oasis.name + "'");
      oasis.Start();
      for (const char* trader : {"-ann", "-bob"})
        REQUIRE(Client(oasis.server->port)
                    .Ask("register " + oasis.name + trader + " pw")
                    .starts_with("ok"));
      Mark(oasis);
    }
  }

  void Step() {
    using Move = void (Caravan::*)(Oasis&);
    constexpr std::array<Move, 16> kMoves = {&Caravan::Play,
                                             &Caravan::Play,
                                             &Caravan::Play,
                                             &Caravan::Play,
                                             &Caravan::Travel,
                                             &Caravan::Travel,
                                             &Caravan::Travel,
                                             &Caravan::Revert,
                                             &Caravan::Restore,
                                             &Caravan::Mark,
                                             &Caravan::GoBack,
                                             &Caravan::GoBack,
                                             &Caravan::Kill,
                                             &Caravan::TakeOverByStandby,
                                             &Caravan::TakeOverByBackup,
                                             &Caravan::ChangeBuild};
    (this->*kMoves.at(Below(kMoves.size())))(oases_.at(Below(2)));
    Settle();
    RequireAllInPlace();
  }

  std::map<std::string, int> outcomes;
  std::string story;

 private:
  std::size_t Below(std::size_t count) { return random_() % count; }
  std::string AnyOf(const std::vector<std::string>& choices) {
    return choices.at(Below(choices.size()));
  }
  Oasis& Other(const Oasis& oasis) { return oases_.at(&oasis == oases_.data() ? 1 : 0); }

  void Note(const Oasis& oasis, const std::string& step, bool is_done,
            const std::string& detail = "") {
    ++outcomes[step + (is_done ? "" : " refused")];
    story += oasis.name + ": " + step + (is_done ? " " : " refused ") + detail + "\n";
  }

  // Null if it has none.
  Json AnyTrader(const Oasis& oasis) {
    std::vector<Json> traders = oasis.Things();
    std::erase_if(traders, [](const Json& thing) { return thing.at("type") != "Mobile"; });
    return traders.empty() ? Json() : traders.at(Below(traders.size()));
  }

  void Play(Oasis& oasis) {
    const Json trader = AnyTrader(oasis);
    if (trader.is_null()) return;
    Client client(oasis.server->port);
    REQUIRE(client.Ask("login " + trader.at("fields").at("name").get<std::string>() + " pw")
                .starts_with("ok"));
    for (std::size_t n = 1 + Below(3); n > 0; --n) {
      const std::string thing = std::to_string(Below(1000));
      const std::string line =
          Below(3) == 0 ? "use " + thing : "give " + thing + " " + IdOfRow(AnyTrader(oasis));
      Note(oasis, "play", client.Ask(line).starts_with("ok"), line);
    }
  }

  void Command(const Oasis& oasis, const Words& words) {
    const std::vector<Json> before = oasis.Things();
    const Ran ran = oasis.server->TryAdmin(words);
    Note(oasis, words[0], ran.status == 0, ran.out + ran.err);
    oasis.server->Admin({"save"});
    const bool has_come_back =
        ran.err.find(" has refused ") != std::string::npos;  // Under new IDs.
    if (ran.status != 0 && !has_come_back) REQUIRE(oasis.Things() == before);
  }

  void Travel(Oasis& oasis) {
    const Json trader = AnyTrader(oasis);
    if (!trader.is_null()) Command(oasis, {"transfer", IdOfRow(trader), "--to", Other(oasis).name});
  }

  void Revert(Oasis& oasis) {
    const Json entries = JsonOutput({"savedump", "log", oasis.data, "--limit", "6"});
    Command(oasis, {"revert", "--id", entries.at(Below(entries.size())).at("id").dump(),
                    "--cascade", "--apply"});
  }

  void Restore(Oasis& oasis) {
    const std::string point = AnyOf(oasis.points);
    const Json then =
        JsonOutput({"savedump", "find", oasis.data, "--type", "Mobile", "--at", point});
    const Json heir = AnyTrader(oasis);
    if (then.empty() || heir.is_null()) return;
    Command(oasis, {"restore", IdOfRow(then.at(Below(then.size()))), "--from", point, "--to",
                    IdOfRow(heir), "--apply"});
  }

  void Mark(Oasis& oasis) {
    const std::string name = "point-" + std::to_string(++names_);
    oasis.server->Admin({"save", "--name", name});
    oasis.server->Admin({"backup", dir_ / name});
    oasis.points.push_back(name);
    oasis.backups.push_back(dir_ / name);
  }

  // Returns whether the start was allowed. If not, it has changed no object, and the world is
  // served as it was.
  bool TryStart(Oasis& oasis, const std::string& step, const std::string& data, const Words& more) {
    oasis.server->Stop();
    const std::string before = Output({"savedump", "export", data});
    Process trial(
        Joined({oasis.Program(), "serve", "--data", data, "--port", "0"}, oasis.Flags(more)));
    WaitFor("its verdict", [&] {
      return !trial.IsRunning() || trial.Log().find("listening") != std::string::npos;
    });
    const bool is_allowed = trial.IsRunning();
    const Ran ran = is_allowed ? trial.Stop() : trial.Wait();
    Note(oasis, step, is_allowed, ran.err);
    if (is_allowed) {
      oasis.data = data;
    } else {
      CHECK_CONTAINS(ran.err, "Nothing was changed");
      REQUIRE(Output({"savedump", "export", data}) == before);
    }
    oasis.Start();
    return is_allowed;
  }

  void GoBack(Oasis& oasis) {
    TryStart(oasis, "going back", oasis.data, {"--from", AnyOf(oasis.points)});
  }

  void TakeOverByBackup(Oasis& oasis) {
    if (oasis.backups.empty()) return;
    const std::string backup = AnyOf(oasis.backups);
    std::erase(oasis.backups, backup);
    if (TryStart(oasis, "backup", backup, {"--take-over"})) ForgetPointsAndMark(oasis);
  }

  void TakeOverByStandby(Oasis& oasis) {
    SaveAndUpload(*oasis.server);
    const std::string standby = dir_ / "standby-" + std::to_string(++names_);
    Output({"shardkeep", "pull", "--config", oasis.config, "--data", standby});
    Play(oasis);
    oasis.server->Stop(SIGKILL);
    oasis.data = standby;
    oasis.Start({"--take-over"});
    Note(oasis, "standby", true);
    std::erase_if(oasis.points, [&](const std::string& point) {  // Not all may have gone up yet.
      return Run({"savedump", "info", standby, "--at", point}).status != 0;
    });
    Mark(oasis);
  }

  void ForgetPointsAndMark(Oasis& oasis) {
    oasis.points.clear();
    Mark(oasis);
  }

  // With a traveller on the way, if there is one.
  void Kill(Oasis& oasis) {
    Oasis& sender = oases_.at(Below(2));
    const Json trader = AnyTrader(sender);
    Process sending({"shardkeep", "admin", "--data", sender.data, "transfer",
                     trader.is_null() ? "0x1:999" : IdOfRow(trader), "--to", Other(sender).name});
    std::this_thread::sleep_for(std::chrono::milliseconds(Below(200)));
    oasis.server->Stop(SIGKILL);
    oasis.Start();
    sending.Wait();
    Note(oasis, "kill", true);
  }

  void ChangeBuild(Oasis& oasis) {
    oasis.build = 3 - oasis.build;
    REQUIRE(TryStart(oasis, "change of build", oasis.data, {}));
  }

  // A parcel of the newer build waits for that build, so its operator goes back to that.
  void Settle() {
    WaitFor("every parcel to land", [&] {
      bool is_settled = true;
      for (Oasis& oasis : oases_) {
        if (oasis.server->Status().at("exchange").at("in_transit") == 0) continue;
        is_settled = false;
        if (oasis.build == 1 && oasis.server->Admin({"status"}).find("STUCK") != std::string::npos)
          ChangeBuild(oasis);
      }
      return is_settled;
    });
    for (const Oasis& oasis : oases_) oasis.server->Admin({"save"});
  }

  void RequireAllInPlace() const {
    std::int64_t gold = 0;
    std::multiset<std::string> names;
    std::size_t traders = 0;
    for (const Oasis& oasis : oases_) {
      for (const Json& thing : oasis.Things()) {
        const Json& fields = thing.at("fields");
        if (thing.at("type") == "Coin") gold += fields.at("amount").get<std::int64_t>();
        if (thing.at("type") == "Relic") gold += fields.at("gold").get<std::int64_t>();
        if (thing.at("type") == "Mobile") ++traders;
        if (thing.at("type") == "Relic" || thing.at("type") == "Mobile")
          names.insert(fields.at("name").get<std::string>());
      }
    }
    INFO(story);
    REQUIRE(gold == 4 * 150);
    REQUIRE(traders == 4);
    REQUIRE(std::ranges::adjacent_find(names) == names.end());
  }

  std::mt19937 random_;
  MockStore store_;
  TempDir dir_;
  std::array<Oasis, 2> oases_;
  int names_ = 0;
};

TEST_CASE("no mix of operations over two worlds loses gold or puts a thing in two places") {
  std::map<std::string, int> outcomes;
  for (int seed = 1; seed <= Scaled(2, 12); ++seed) {
    CAPTURE(seed);
    Caravan caravan(static_cast<unsigned>(seed));
    for (int step = 0; step < Scaled(50, 100); ++step) caravan.Step();
    for (const auto& [outcome, count] : caravan.outcomes) outcomes[outcome] += count;
  }
  MESSAGE(Json(outcomes).dump());
  for (const char* outcome : {"play", "transfer", "revert", "restore", "going back",
                              "going back refused", "kill", "standby", "change of build"})
    CHECK_MESSAGE(outcomes.contains(outcome), std::string(outcome));
}

}  // namespace
}  // namespace shardkeep::test
