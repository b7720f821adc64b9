// The eraser, driven on one thread, with a power cut at each of its calls to the disk.
#include "persist/store/erased_store.h"

namespace shardkeep::test {
namespace {

void CopyStore(const SimulatedDisk& from, SimulatedDisk& to) {
  to.MakeDirectory("data");
  for (const auto& [path, bytes] : from.Files()) to.SetFile(path, bytes);
  to.CutPower(SimulatedDisk::Loss::kNone);
}

void EraseToTheEnd(const ErasedStore& store, SimulatedDisk& disk) {
  const std::function<bool()> step = store.StartErasing(disk);
  while (step()) continue;
}

TEST_CASE("wherever an erasure is cut off, every snapshot is whole, and the next start ends it") {
  std::set<detail::FileKind> rewritten;
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(2, 20)); ++seed) {
    CAPTURE(seed);
    ErasedStore store(seed);
    REQUIRE(FilesWith(ErasedStore::kPersonal, "data", store.disk) != "");
    bool is_cut_off = true;
    for (std::uint64_t call = 1; is_cut_off; call += static_cast<unsigned>(Scaled(29, 3))) {
      CAPTURE(call);
      SimulatedDisk disk(call);
      CopyStore(store.disk, disk);
      disk.FailCalls(call, UINT32_MAX);
      is_cut_off = !ErrorOf([&] { EraseToTheEnd(store, disk); }).empty();
      disk.StopFailing();
      disk.CutPower(call % 2 == 0 ? SimulatedDisk::Loss::kSome
                                  : SimulatedDisk::Loss::kRemovalsAndRenamesSurvive);
      store.RequireWhole(disk, true);

      EraseToTheEnd(store, disk);
      store.RequireWhole(disk, true);
      REQUIRE(FilesWith(ErasedStore::kPersonal, "data", disk) == "");
      REQUIRE(FilesWith("a stranger's words", "data", disk) != "");
      const detail::Manifest manifest = detail::StoreReader(disk, "data").Contents();
      REQUIRE(manifest.erasures.IsOutOfFiles(manifest.erasures.list.at(0)));
      for (const detail::FileEntry& file : manifest.files) {
        if (file.revision != SnapshotNumber{}) rewritten.insert(file.kind);
      }
    }
  }
  CHECK(rewritten.size() == detail::kFileKinds.size());
}

TEST_CASE("a damaged file keeps an erasure from ending, and is named") {
  ErasedStore store(1);
  const std::vector<detail::FileEntry> files =
      detail::StoreReader(store.disk, "data").Contents().files;
  const std::string ledger =
      std::ranges::find(files, detail::FileKind::kLedger, &detail::FileEntry::kind)->Name();
  std::string bytes = store.disk.Files().at("data/" + ledger);
  bytes[detail::kFileHeaderBytes + 9] ^= 1;
  store.disk.SetFile("data/" + ledger, bytes);
  CHECK_ERROR(EraseToTheEnd(store, store.disk), ledger);
  CHECK(FilesWith(ErasedStore::kPersonal, "data", store.disk) == "data/" + ledger + "\n");
  CHECK(detail::StoreReader(store.disk, "data").Contents().erasures.ended == SnapshotNumber{});
}

}  // namespace
}  // namespace shardkeep::test
