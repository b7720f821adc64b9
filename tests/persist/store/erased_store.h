// A store with a long past, in which one object has been deleted and is about to be erased.
#pragma once

#include <shardkeep/persist/persist.h>

#include "store/eraser.h"
#include "store/locked_directory.h"
#include "store/snapshot.h"
#include "support/residue.h"
#include "support/simulated_disk.h"

namespace shardkeep::test {

struct Diarist : Entity {
  SHARDKEEP_PERSISTENT(Diarist, "Diarist");
  void Serialize(GenericWriter& w) const override {
    w.Write(diary);
    w.Write(steps);
    w.WriteSecret(key);
  }
  std::string diary;
  int steps = 0;
  std::string key;
};

class ErasedStore {
 public:
  static constexpr std::string_view kPersonal = "my own words";

  // Days of edits to the text, which are patches; restore points, which become deltas; a ledger;
  // and a timeline that is left. Another object gets the serial in the end.
  explicit ErasedStore(unsigned seed) : random_(seed) {
    Open("");
    std::vector<Ref<Diarist>> others(40);
    for (Ref<Diarist>& other : others) other = world_->Create<Diarist>();
    for (const Ref<Diarist>& other : others) other.Edit()->diary = Noise();
    subject_ = world_->Transact({}, [&] { return Ref<Diarist>(world_->Create<Diarist>()).Id(); });
    Live(25);
    REQUIRE(world_->SaveNow({.name = "fork"}).Saved());
    Live(4);
    Open("fork");
    Live(10);
    world_->Transact({}, [&] { world_->Delete(world_->Find(subject_)); });
    world_->EndTick();
    world_->CreateAt<Diarist>(subject_.serial)->diary = "a stranger's words";
    Live(1);
    REQUIRE(world_->SaveNow({.full = true}).Saved());
    Live(1);
    REQUIRE(world_->Close().Saved());
    world_.reset();
    detail::StoreReader store(disk, "data");
    for (const detail::SnapshotInfo& info :
         store.ListSnapshots(detail::StoreReader::Quicksaves::kListed))
      expected_[info.number] = AsErased(store.Open(info.number));
    ledger_ = LedgerAsErased(store);
  }

  // Lists the erasure in a store of these files, unless that has it. Each call of the result takes
  // a step, and says whether there are more.
  [[nodiscard]] std::function<bool()> StartErasing(FileSystem& files) const {
    struct Run {
      explicit Run(FileSystem& files)
          : catalog(files, "data", detail::StoreReader(files, "data").Contents()) {}
      detail::Catalog catalog;
      detail::LedgerArchive archive{catalog};
      detail::Eraser eraser{catalog, archive};
    };
    const auto run = std::make_shared<Run>(files);
    run->catalog.Publish([&](detail::Manifest& manifest) {
      if (manifest.erasures.list.empty())
        manifest.erasures.list = {{1, {subject_}, {}, SnapshotNumber{1}}};
    });
    return [run] { return run->eraser.Step({}); };
  }

  // Each of its snapshots, and its ledger, must be as they were but for the erased text.
  void RequireWhole(FileSystem& files, bool has_all) const {
    detail::StoreReader store(files, "data");
    const auto snapshots = store.ListSnapshots(detail::StoreReader::Quicksaves::kListed);
    for (const detail::SnapshotInfo& info : snapshots) {
      CAPTURE(ToNumber(info.number));
      REQUIRE((AsErased(store.Open(info.number)) == expected_.at(info.number)));
    }
    if (!has_all) return;
    REQUIRE(snapshots.size() == expected_.size());
    REQUIRE((LedgerAsErased(store) == ledger_));
  }

  SimulatedDisk disk;

 private:
  std::string Noise() {
    std::string text(100 + random_() % 100, 'a');
    for (char& c : text) c = static_cast<char>('a' + random_() % 26);
    return text;
  }

  void Open(const std::string& from) {
    if (world_ != nullptr) REQUIRE(world_->Close().Saved());
    world_ = std::make_unique<Database>();
    world_->SetLedgerFilter([](const TransactionInfo&, bool) { return true; });
    OpenOptions options{.directory = "data", .from = from, .file_system = &disk};
    options.retention.history = std::chrono::milliseconds(1);
    options.wall_clock = [this] { return WallTime(std::chrono::hours(500'000 + hours_)); };
    world_->Open(options);
  }

  void Live(int saves) {
    for (int save = 0; save < saves; ++save) {
      world_->Transact({}, [&] {
        const Ref<Diarist> diarist = world_->Find<Diarist>(subject_.serial);
        const Editor<Diarist> edit = diarist.Edit();
        ++edit->steps;
        if (diarist.Id() != subject_ || random_() % 3 == 0) return;
        if (edit->diary.empty()) edit->diary = Noise();
        edit->diary.insert(random_() % edit->diary.size(), kPersonal);
        edit->key = kPersonal;
      });
      hours_ += random_() % 3 == 0 ? 7 : 0;
      REQUIRE(world_->SaveNow({.full = random_() % 6 == 0}).Saved());
      WaitUntilOtherThreadsSleep();
    }
  }

  [[nodiscard]] std::string AsErased(const detail::SnapshotView& view) const {
    std::string all;
    detail::RecordCursor cursor(view);
    while (const detail::Record* record = cursor.Next()) {
      all += record->id != subject_
                 ? std::string(detail::AsText(record->bytes))
                 : anonymizer_.Anonymous(detail::Codec(view.Schema()), record->bytes);
    }
    return all;
  }

  [[nodiscard]] std::string LedgerAsErased(detail::StoreReader& store) const {
    const detail::SnapshotView view = store.Open(store.Select(""));
    std::string all;
    detail::LedgerView(store, view.Info()).ForEach({}, [&](detail::LedgerEntry& entry) {
      for (detail::ObjectChange& change : entry.changes) {
        if (change.id == subject_) anonymizer_.Anonymize(detail::Codec(view.Schema()), change);
      }
      detail::ChunkWriter chunk;
      chunk.Add(entry);
      all += chunk.Finish();
    });
    return all;
  }

  std::mt19937 random_;
  std::atomic<int> hours_ = 0;
  std::unique_ptr<Database> world_;
  ObjectId subject_;
  const detail::Anonymizer anonymizer_{{}};
  std::map<SnapshotNumber, std::string> expected_;
  std::string ledger_;
};

}  // namespace shardkeep::test
