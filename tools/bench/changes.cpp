// Whether a change costs what it changes: a step, a move in a large container, an element of a map.
#include <filesystem>
#include <thread>

#include "base/os/doorbell.h"
#include "bench.h"
#include "store/store_reader.h"

namespace shardkeep::bench {

struct Lots : Section {
  SHARDKEEP_PERSISTENT(Lots, "Lots");
  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(sellers);
  }
  std::map<int, std::string> sellers;
};

namespace {

constexpr int kManyElements = 100'000;
constexpr int kFewChildren = 100;

// A world as a server has it: woken by each commit.
class CommittingWorld : public Shard {
 public:
  explicit CommittingWorld(const std::string& directory, const Retention& retention = {}) {
    Open(
        {.directory = directory, .retention = retention, .wake = [news = news_] { news->Ring(); }});
    player = Create<Mobile>();
  }

  void AwaitDurability() {
    bool is_durable = false;
    WhenDurable([&](SnapshotNumber) { is_durable = true; });
    for (EndTick(); !is_durable; Poll()) news_->Wait(std::chrono::seconds(1));
  }

  Ref<Mobile> player;

 private:
  std::shared_ptr<detail::Doorbell> news_ = std::make_shared<detail::Doorbell>();
};

struct Cost {
  double bytes;
  double cpu_milliseconds;  // Of all threads.
};

// For each of that many confirmed transactions. One that throws is refused, and is confirmed too.
Cost CostOfEach(CommittingWorld& world, int count, const std::function<void(int turn)>& body) {
  const std::uint64_t bytes = world.Status().bytes_written;
  const std::clock_t start = std::clock();
  for (int turn = 0; turn < count; ++turn) {
    try {
      world.Transact({"command", world.player}, [&] { body(turn); });
    } catch (const CommandError&) {  // NOLINT(bugprone-empty-catch)
    }
    world.AwaitDurability();
  }
  return {static_cast<double>(world.Status().bytes_written - bytes) / count,
          1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / count};
}

void MeasureMovesAmongMany(const std::string& work, Results& results) {
  constexpr int kMoves = 500;
  CommittingWorld world(work + "/among");
  std::mt19937 random(1);
  const auto bank_of = [&](int count) {
    const Ref<Item> bank = world.Create<Container>();
    for (int i = 0; i < count; ++i) static_cast<void>(world.PutIn(world.Create<Item>(), bank));
    return bank;
  };
  const std::array<Ref<Item>, 2> banks = {bank_of(kFewChildren), bank_of(kManyElements)};
  const Ref<Lots> lots = world.SectionAt<Lots>("lots");
  for (int i = 0; i < kManyElements; ++i)
    lots.Edit()->sellers[i] = "seller" + std::to_string(random());
  world.AwaitDurability();

  std::array<Cost, 2> latest{};
  const auto moving_in = [&](std::size_t which) {
    return [&, which] {
      const Ref<Item> bank = banks.at(which);
      Ref<Item> taken;
      latest.at(which) = CostOfEach(world, kMoves, [&](int turn) {
        if (turn % 2 != 0) return static_cast<void>(world.PutIn(taken, bank));
        taken = bank->Children()[random() % bank->Children().size()];
        world.MoveTo(taken, 0, {1, 1, 0});
      });
      return latest.at(which).cpu_milliseconds;
    };
  };
  const std::vector<Samples> cpu = Alternate(7, {moving_in(0), moving_in(1)});
  const double among_few = results.Add("cpu_of_move_among_100", cpu[0]);
  results.ratios.emplace_back("many_over_few_move_cpu",
                              results.Add("cpu_of_move_among_100000", cpu[1]) / among_few);
  results.sizes.emplace_back("bytes_of_move_among_100", latest[0].bytes);
  results.sizes.emplace_back("bytes_of_move_among_100000", latest[1].bytes);

  const auto refused = [&](int /*turn*/) {
    static_cast<void>(world.PutIn(world.Create<Item>(), banks[1]));
    throw CommandError("no");
  };
  results.sizes.emplace_back("bytes_of_refused_move", CostOfEach(world, kMoves, refused).bytes);
  const auto bid = [&](int turn) {
    lots.Edit()->sellers[static_cast<int>(random() % kManyElements)] =
        "bidder" + std::to_string(turn);
  };
  const Cost of_bid = CostOfEach(world, 20, bid);
  results.sizes.emplace_back("bytes_of_one_key_of_100000", of_bid.bytes);
  results.Add("cpu_of_one_key_of_100000", {of_bid.cpu_milliseconds});
  Require(world.Close());
}

// Notes the size of every file that the store has had.
class WrittenFiles {
 public:
  explicit WrittenFiles(std::string directory) : directory_(std::move(directory)) {}

  double Bytes() {
    std::error_code ignored;  // One may be pruned meanwhile.
    for (const auto& file : std::filesystem::directory_iterator(directory_)) {
      const std::uintmax_t size = file.file_size(ignored);
      if (!ignored) sizes_[file.path()] = std::max(sizes_[file.path()], size);
    }
    double bytes = 0;
    for (const auto& [path, size] : sizes_) bytes += static_cast<double>(size);
    return bytes;
  }

 private:
  std::string directory_;
  std::map<std::string, std::uintmax_t> sizes_;
};

// Keeps the files of the moment at which a kill would have left the most for a start to read.
class WorstMoment {
 public:
  explicit WorstMoment(std::string copy) : copy_(std::move(copy)) {}

  void Consider(const std::string& directory) {
    const detail::StoreReader store(FileSystem::Real(), directory);
    const detail::Route route = FindRoute(store.Contents(), store.Contents().tip).value();
    if (route.JournalBytes() <= most_bytes_) return;
    most_bytes_ = route.JournalBytes();

    detail::Manifest manifest = store.Contents();
    manifest.files = route.Files();
    manifest.points.clear();
    std::filesystem::remove_all(copy_);
    std::filesystem::create_directory(copy_);
    for (detail::FileEntry& file : manifest.files) {
      file.open = false;
      std::filesystem::create_hard_link(directory + "/" + file.Name(), copy_ + "/" + file.Name());
    }
    WriteAndSync(copy_ + "/manifest", detail::AsBytes(FormatManifest(manifest)));
  }

 private:
  std::string copy_;
  std::uint64_t most_bytes_ = 0;
};

// The ticks come five times as fast as in play, so compaction has that much less time.
void MeasureSteps(const std::string& work, int ticks, Results& results) {
  constexpr std::size_t kWalkers = 20'000;
  constexpr std::chrono::milliseconds kTickLength{10};
  const std::string directory = work + "/walked";
  const std::string copy = work + "/killed";
  std::filesystem::copy(work + "/world", directory);
  Retention retention;
  retention.history = std::chrono::seconds(20);  // Or an hour's ticks would all be kept.
  CommittingWorld world(directory, retention);
  std::vector<Ref<Mobile>> walkers;
  world.ForEach<Mobile>([&](const Mobile& mobile) { walkers.push_back(RefTo(mobile)); });
  std::mt19937 random(1);
  std::shuffle(walkers.begin(), walkers.end(), random);
  walkers.resize(std::min(walkers.size(), kWalkers));
  std::ranges::sort(walkers);

  WrittenFiles files(directory);
  const double bytes_at_first = files.Bytes();
  WorstMoment worst(copy);
  Clock::time_point due = Clock::now();
  for (int tick = 1; tick <= ticks; ++tick) {
    std::this_thread::sleep_until(due = std::max(due + kTickLength, Clock::now()));
    for (const Ref<Mobile>& walker : walkers) {
      constexpr std::array<std::array<int, 2>, 8> kDirections = {
          {{0, -1}, {1, -1}, {1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}}};
      const auto [east, south] = kDirections.at(random() % kDirections.size());
      const auto [x, y, z] = walker->Location();
      world.MoveTo(walker, walker->Map(), {x + east, y + south, z});
    }
    world.Transact({"command", world.player}, [&] { world.player.Edit()->SetHue(tick % 1000); });
    world.AwaitDurability();
    if (tick % 10 != 0) continue;
    files.Bytes();
    worst.Consider(directory);
  }

  const double steps = static_cast<double>(walkers.size()) * ticks;
  results.sizes.emplace_back("bytes_of_step",
                             static_cast<double>(world.Status().bytes_written) / steps);
  results.sizes.emplace_back("bytes_of_step_with_compaction",
                             (files.Bytes() - bytes_at_first) / steps);
  Require(world.Close());

  const std::vector<Samples> loads =
      Alternate(7, {[&] { return TimeLoad(work + "/world"); }, [&] { return TimeLoad(copy); }});
  const double from_base = results.Add("load_of_base", loads[0]);
  results.ratios.emplace_back("worst_load_over_base",
                              results.Add("worst_load_after_steps", loads[1]) / from_base);
}

}  // namespace

void MeasureChanges(const std::string& work, int ticks, Results& results) {
  MeasureSteps(work, ticks, results);
  MeasureMovesAmongMany(work, results);
}

}  // namespace shardkeep::bench
