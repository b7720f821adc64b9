// How soon changes are on disk: with us, with each database, and with the bare disk. All take
// turns, sample by sample.
#include <fmt/format.h>
#include <shardkeep/lua/scripts.h>

#include <filesystem>
#include <iostream>

#include "base/os/doorbell.h"
#include "items.h"
#include "row_store.h"

namespace shardkeep::bench {

void RowStore::Save(std::vector<Ref<WorldObject>> objects) {
  std::sort(objects.begin(), objects.end());
  objects.erase(std::unique(objects.begin(), objects.end()), objects.end());
  Begin();
  for (const Ref<WorldObject>& object : objects) Put(object.Id().serial, freezer_.One(*object));
  Commit();
}

namespace {

constexpr int kCommitsInASample = 200;
constexpr int kInFlight = 64;
constexpr int kTransfersInASample = 400 * kInFlight;

constexpr std::string_view kTransferInLua = R"(
shard.on("pay", function(from, to)
  if from.amount < 2 then shard.refuse("too little") end
  from.amount = from.amount - 1
  to.amount = to.amount + 1
end))";

struct Peer {
  std::string name;
  std::unique_ptr<RowStore> store;
};

std::vector<Peer> OpenPeers(const std::string& work) {
  std::vector<Peer> peers;
  const auto add = [&](const std::string& name, const auto& open) {
    std::filesystem::create_directory(work + "/" + name);
    peers.push_back({name, open(work + "/" + name)});
  };
  add("sqlite", OpenSqlite);
#ifdef SHARDKEEP_BENCH_HAS_PEERS
  add("rocksdb", OpenRocksDb);
  add("lmdb", OpenLmdb);
#else
  std::cerr << "leaving out RocksDB and LMDB; to have them, run scripts/install-packages bench, "
               "and configure again\n";
#endif
  return peers;
}

// The least that a commit can take: one small write into a file that has its blocks already, and
// one sync.
class PrewrittenFile {
 public:
  explicit PrewrittenFile(const std::string& path)
      : file_(FileSystem::Real().Open(path, FileSystem::Mode::kCreate)) {
    for (std::size_t offset = 0; offset < kSize; offset += page_.size())
      file_->Write(offset, page_);
    file_->Sync();
  }

  void Commit() {
    constexpr std::size_t kCommitBytes = 256;
    file_->Write(std::exchange(offset_, (offset_ + kCommitBytes) % kSize),
                 std::span(page_).first(kCommitBytes));
    file_->Sync();
  }

 private:
  static constexpr std::size_t kSize = std::size_t{4} << 20U;

  std::unique_ptr<File> file_;
  std::vector<std::byte> page_ = std::vector<std::byte>(4096, std::byte{1});
  std::size_t offset_ = 0;
};

// A transfer moves one coin between two random piles of the world's gold. With us it is a
// transaction that the books check and the ledger records. A peer is given only the two new rows.
class Durability {
 public:
  Durability(const std::string& work, int times, Results& results)
      : times_(times), results_(results), floor_(work + "/prewritten"), peers_(OpenPeers(work)) {
    shard_.Conserve<sample::Gold>("gold", [](const Item& gold) { return gold.Amount(); });
    shard_.Open({.directory = work + "/world", .retention = kBriefRetention, .wake = [this] {
                   news_.Ring();
                 }});
    loop_.emplace(shard_);
    shard_.ForEach<sample::Gold>([&](const Item& gold) { piles_.push_back(RefTo(gold)); });
    for (const Peer& peer : peers_) peer.store->Save(loop_->objects);
    std::filesystem::create_directory(work + "/scripts");
    WriteAndSync(work + "/scripts/pay.lua", detail::AsBytes(kTransferInLua));
    scripts_.AddEvent("pay");
    scripts_.Load(work + "/scripts");
  }

  void Run() {
    MeasureOnePercent();
    MeasureOneCommit();
    MeasureTransfers();
    MeasureTransfersInLua();
  }

 private:
  using Objects = std::vector<Ref<WorldObject>>;

  // Times ours and each peer's, and returns our median. `key` names the ratio of their time to
  // ours, with {} for the peer.
  double Compare(const std::string& name, fmt::format_string<const std::string&> key,
                 const std::function<double()>& ours,
                 const std::function<double(RowStore&)>& theirs) {
    std::vector<std::function<double()>> measures = {[&] {
      Require(shard_.SaveNow());  // The peers' samples have changed the world too.
      return ours();
    }};
    for (const Peer& peer : peers_) {
      measures.emplace_back([&] {
        peer.store->Tidy();
        return theirs(*peer.store);
      });
    }
    const std::vector<Samples> samples = Alternate(times_, measures);
    const double our_time = results_.Add(name, samples[0]);
    for (std::size_t i = 0; i < peers_.size(); ++i) {
      const std::string& peer = peers_[i].name;
      const double their_time = results_.Add(fmt::format("{}_{}", peer, name), samples[i + 1]);
      results_.ratios.emplace_back(fmt::format(key, peer), their_time / our_time);
    }
    return our_time;
  }

  Objects ChangeOnePercent() {
    Objects changed;
    while (changed.size() <= loop_->objects.size() / 100)
      changed.push_back(loop_->objects[next_object_++ % loop_->objects.size()]);
    for (const Ref<WorldObject>& object : changed)
      object.Edit()->SetHue(object->Hue() ^ 1);  // SQLite skips a row that is the same.
    return changed;
  }

  void MeasureOnePercent() {
    const auto ours = [&] {
      ChangeOnePercent();
      return Time([&] { Require(shard_.SaveNow()); });
    };
    Compare("saved_1pct", "{}_over_durable_1pct", ours, [&](RowStore& store) {
      const Objects changed = ChangeOnePercent();
      return Time([&] { store.Save(changed); });
    });
  }

  // Returns the two piles.
  std::array<Ref<WorldObject>, 2> MoveACoin() {
    Ref<Item> from = piles_[random_() % piles_.size()];
    while (from->Amount() < 2) from = piles_[random_() % piles_.size()];
    const Ref<Item> to = piles_[random_() % piles_.size()];
    if (is_in_lua_) {
      scripts_.Fire("pay", {from, to});
      return {from, to};
    }
    from.Edit()->SetAmount(from->Amount() - 1);
    to.Edit()->SetAmount(to->Amount() + 1);
    return {from, to};
  }

  enum class Waiting : bool { kPolls, kSleeps };

  // Returns when all are durable.
  void Transfer(int count, int most_in_flight, Waiting waiting = Waiting::kPolls) {
    int durable = 0;
    for (int begun = 0; durable < count;) {
      for (; begun < count && begun - durable < most_in_flight; ++begun) {
        shard_.Transact({.action = "pay"}, [&] {
          MoveACoin();
          shard_.WhenDurable([&](SnapshotNumber) { ++durable; });
        });
      }
      const int before = durable;
      for (shard_.Poll(); durable == before; shard_.Poll()) {
        if (waiting == Waiting::kSleeps) news_.Wait(std::chrono::seconds(1));
      }
    }
  }

  void Transfer(RowStore& store, int count, int in_a_batch) {
    for (int begun = 0; begun < count; begun += in_a_batch) {
      Objects changed;
      for (int i = 0; i < in_a_batch; ++i)
        std::ranges::copy(MoveACoin(), std::back_inserter(changed));
      store.Save(std::move(changed));
    }
  }

  template <class Commit>
  static double MedianOfMany(const Commit& commit) {
    return Median(Repeat(kCommitsInASample, [&] { return Time(commit); }));
  }

  void MeasureOneCommit() {
    Samples floors;
    Samples asleep;
    const auto ours = [&] {
      asleep.push_back(MedianOfMany([&] { Transfer(1, 1, Waiting::kSleeps); }));
      floors.push_back(MedianOfMany([&] { floor_.Commit(); }));
      return MedianOfMany([&] { Transfer(1, 1); });
    };
    const double commit = Compare("commit", "{}_over_commit", ours, [&](RowStore& store) {
      return MedianOfMany([&] { Transfer(store, 1, 1); });
    });
    const double floor = results_.Add("prewritten_sync", floors);
    results_.ratios.emplace_back("floor_over_commit", floor / commit);
    results_.ratios.emplace_back("floor_over_commit_asleep",
                                 floor / results_.Add("commit_asleep", asleep));
  }

  void MeasureTransfers() {
    const std::string name = "transfers_x" + std::to_string(kTransfersInASample);
    const auto ours = [&] { return Time([&] { Transfer(kTransfersInASample, kInFlight); }); };
    const double time = Compare(name, "transfers_over_{}", ours, [&](RowStore& store) {
      return Time([&] { Transfer(store, kTransfersInASample, kInFlight); });
    });
    results_.sizes.emplace_back("transfers_per_second", kTransfersInASample / time * 1000);
  }

  // With many in flight the disk counts for little, and so the script for the most.
  void MeasureTransfersInLua() {
    for (const int in_flight : {kInFlight, 40 * kInFlight}) {
      const auto timed = [&](bool is_in_lua) {
        return [=, this] {
          is_in_lua_ = is_in_lua;
          return Time([&] { Transfer(kTransfersInASample, in_flight); });
        };
      };
      const std::vector<Samples> samples = Alternate(times_, {timed(false), timed(true)});
      const double in_cpp =
          results_.Add(fmt::format("cpp_transfers_{}_in_flight", in_flight), samples[0]);
      const double in_lua =
          results_.Add(fmt::format("lua_transfers_{}_in_flight", in_flight), samples[1]);
      results_.ratios.emplace_back(fmt::format("lua_over_cpp_rate_{}", in_flight), in_cpp / in_lua);
    }
  }

  int times_;
  Results& results_;
  PrewrittenFile floor_;
  std::vector<Peer> peers_;
  detail::Doorbell news_;
  Shard shard_;
  Scripts& scripts_ = shard_.GetScripts();
  bool is_in_lua_ = false;
  std::optional<GameLoop> loop_;
  std::vector<Ref<Item>> piles_;
  std::size_t next_object_ = 0;
  std::mt19937_64 random_{1};
};

}  // namespace

void MeasureDurability(const std::string& work, int times, Results& results) {
  Durability(work, times, results).Run();
}

}  // namespace shardkeep::bench
