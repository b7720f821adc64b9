// Laying a journal over a base: in parts, in passes, and on several threads.
#include <mutex>

#include "engine/dirty_list.h"
#include "persist/store/raw_store.h"
#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

using detail::SerialRange;

// A base of many blocks, and a journal of several MB that changes, deletes and goes beyond it.
struct AgedStore {
  AgedStore() {
    store.retention.journal_multiple = 1;
    for (int snapshot = 0; snapshot < 30; ++snapshot) {
      const std::uint32_t serials = snapshot == 0 ? 1000 : 4000;
      for (int i = 0; i < (snapshot == 0 ? 2000 : 200); ++i) {
        store.Set(static_cast<std::uint32_t>(1 + random() % serials * 50),
                  Noise(random() % 4 * 400, random()));
      }
      store.Save(Second(snapshot));
    }
  }

  detail::SnapshotView View() {
    detail::StoreReader reader(disk, "data");
    return reader.Open(reader.Select(""));
  }

  SimulatedDisk disk;
  RawStore store{disk, "data"};
  std::mt19937 random{7};
};

TEST_CASE_FIXTURE(AgedStore, "a merge of any range, in little memory, gives the same records") {
  const detail::SnapshotView view = View();
  CHECK(detail::Overlay(view.Journal(), {}, 50'000).Range().end < 20'000);
  CHECK(ReadRawWorld(view, 50'000) == store.world);
  for (int i = 0; i < 20; ++i) {
    const auto begin = static_cast<std::uint32_t>(random() % 100'000);
    const auto end = static_cast<std::uint32_t>(begin + random() % 20'000);
    RawWorld found;
    detail::RecordCursor cursor(view, 50'000, SerialRange{begin, end});
    while (const detail::Record* record = cursor.Next())
      found[record->id.serial] = detail::AsText(record->bytes);
    REQUIRE(found ==
            RawWorld(store.world.lower_bound(Serial{begin}), store.world.lower_bound(Serial{end})));
  }
}

TEST_CASE_FIXTURE(AgedStore, "threads share a read evenly, also beyond the base's last serial") {
  std::mutex mutex;
  RawWorld found;
  std::size_t largest_part = 0;
  detail::ReadInParallel(View(), 4, [&](detail::RecordCursor& cursor, unsigned /*worker*/) {
    const std::lock_guard lock(mutex);
    const std::size_t before = found.size();
    while (const detail::Record* record = cursor.Next())
      CHECK(found.emplace(record->id.serial, detail::AsText(record->bytes)).second);
    largest_part = std::max(largest_part, found.size() - before);
  });
  CHECK(found == store.world);
  CHECK(largest_part < found.size() / 4);
}

TEST_CASE_FIXTURE(AgedStore, "compaction on several threads gives the same world, or fails whole") {
  store.workers = 4;
  disk.SetCapacity(disk.BytesUsed() + 500'000);
  CHECK_CONTAINS(store.Maintain().error, "simulated failure");
  disk.SetCapacity(UINT64_MAX);
  CHECK(store.Maintain().compactions == 1);
  CHECK(View().Journal().size() < 5);
  CHECK(ReadRawWorld(View()) == store.world);
}

TEST_CASE_FIXTURE(AgedStore, "a compaction that a full snapshot has overtaken is given up") {
  disk.before_call = [&, has_saved = false](const std::string& path) mutable {
    if (path.ends_with(".skj") && !std::exchange(has_saved, true)) store.Save(Second(99), 0, true);
  };
  const detail::Maintenance::Outcome outcome = store.Maintain();
  CHECK(outcome.error == "");
  CHECK(outcome.compactions == 0);
}

// The base goes before each call in turn. A snapshot follows as soon as a start would use that
// base, which is before the catalog has finished publishing it.
TEST_CASE(
    "no snapshot is reported on a compacted base that was deleted on its way into the store") {
  const std::string base = "data/base-000002.skb";
  int refusals = 0;
  bool has_outlasted_compaction = false;
  for (int calls = 0; !has_outlasted_compaction; ++calls) {
    CAPTURE(calls);
    SimulatedDisk disk;
    RawStore store(disk, "data");
    store.Save(Second(1));
    store.Set(1, Noise(100'000, 1));
    store.Save(Second(2));
    store.Save(Second(3));  // It begins a journal, so the next need not wait to publish one.

    bool has_tried = false;
    bool is_reported = false;
    const auto save_once = [&] {
      if (std::exchange(has_tried, true)) return;
      store.Set(2, "new");
      is_reported = ErrorOf([&] { store.Save(Second(4)); }).empty();
    };
    int calls_left = calls;
    disk.before_call = [&](const std::string&) {
      if (calls_left-- == 0 && disk.Files().contains(base)) disk.Remove(base);
      if (calls_left >= 0 || disk.Files().contains(base)) return;
      const detail::Manifest on_disk =
          detail::ParseManifest(detail::AsBytes(disk.Files().at("data/manifest")), "");
      if (on_disk.Find("base-000002.skb") != nullptr) save_once();
    };
    store.Maintain();
    disk.before_call = nullptr;
    has_outlasted_compaction = calls_left >= 0;
    save_once();
    if (!is_reported) {
      ++refusals;
      store.Save(Second(5));
    }
    REQUIRE(ReadRawWorld(disk, "data") == store.world);
  }
  CHECK(refusals > 0);
}

TEST_CASE("pruning goes on although each of its runs sees a new base appear") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.retention.disk_budget = 1;  // So that each plan keeps its own newest base alone.
  store.Set(1, "a");
  store.Save(Second(1));
  const SnapshotNumber second = store.Save(Second(2), 0, true);
  store.catalog->Note([second](detail::Manifest& manifest) { manifest.archived = second; });
  bool is_read_back = false;
  disk.before_call = [&](const std::string& path) {
    if (path == "data/base-000002.skb" && !std::exchange(is_read_back, true))
      store.Save(Second(3), 0, true);
  };
  CHECK(store.Maintain().error == "");
  REQUIRE(is_read_back);
  CHECK(!disk.Files().contains("data/base-000001.skb"));
  CHECK(disk.Files().contains("data/base-000002.skb"));  // The third has not been read back.
}

TEST_CASE("a ledger's budget that comes during a pruning is told of only once it is met") {
  constexpr std::int64_t kDay = 86'400;
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.keeps_ledger = true;
  store.retention = {std::chrono::milliseconds(1), 0, 0, 0, 0, 1000};
  for (int day = 1; day <= 8; ++day) {
    store.Set(1, Noise(1000, static_cast<std::uint64_t>(day)));
    store.Save(Second(day * kDay), 0, true);
    store.Maintain();
  }
  detail::Catalog& catalog = store.catalog.value();
  const auto state = [&](const LedgerRetention& retention) {
    catalog.Note([=](detail::Manifest& manifest) { manifest.ledger_retention = retention; });
  };
  const auto is_told = [&] {
    return detail::Join(catalog.TakeNotices(), "\n").find("ledger.disk_budget") !=
           std::string::npos;
  };
  const auto has_ledger = [&] {
    return std::ranges::count(catalog.Copy().files, detail::FileKind::kLedger,
                              &detail::FileEntry::kind) != 0;
  };
  state({.keep = std::chrono::days(5)});
  bool has_come = false;
  disk.before_call = [&](const std::string& path) {
    if (!path.ends_with(".skb") || std::exchange(has_come, true)) return;
    state({.disk_budget = 1});
    store.Save(Second(9 * kDay), 0, true);
  };
  CHECK(store.Maintain().error == "");
  REQUIRE(has_come);
  CHECK(has_ledger());
  CHECK(!is_told());
  CHECK(store.Maintain().error == "");
  CHECK(!has_ledger());
  CHECK(is_told());
}

TEST_CASE("a set of serials gives any range of itself, and is as new after Clear") {
  std::mt19937 random(3);
  detail::SerialSet set;
  for (int round = 0; round < 20; ++round) {
    std::set<Serial> model;
    const auto any = [&] { return static_cast<std::uint32_t>(random() >> (round % 4 * 6)); };
    for (int i = 0; i < 300; ++i) {
      const Serial serial{any()};
      REQUIRE(set.Insert(serial) == model.insert(serial).second);
    }
    const auto [begin, end] = std::minmax({any(), any()});
    std::vector<Serial> found;
    set.ForEachIn({begin, end}, [&](Serial serial) { found.push_back(serial); });
    CHECK(found == std::vector(model.lower_bound(Serial{begin}), model.lower_bound(Serial{end})));
    CHECK(set.Size() == model.size());
    set.Clear();
  }
}

TEST_CASE("a dirty list gives just those that were pushed first") {
  detail::DirtyList list;
  for (std::uint32_t serial = 1; serial <= 5000; ++serial) list.Push(Serial{serial});
  for (const std::size_t count : {1U, 2048U, 2049U, 5000U, 9000U}) {
    std::set<Serial> found;
    list.ForEachOfFirst(count, [&](Serial serial) { found.insert(serial); });
    CHECK(found.size() == std::min<std::size_t>(count, 5000));
    CHECK(ToNumber(*found.rbegin()) == found.size());
  }
}

}  // namespace
}  // namespace shardkeep::test
