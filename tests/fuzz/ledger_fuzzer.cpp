// The ledger's bytes. An input is tried as a chunk, as a chunk's index, and as the journal of a
// small world whose every entry is then reverted.
#include "history/revert.h"
#include "seeds.h"
#include "support/simulated_disk.h"

namespace {

using namespace shardkeep;

constexpr const char* kJournal = "data/journal-000002.skj";

struct Sample {
  std::map<std::string, std::string> files;  // As a kill would leave them, with the journal open.
  detail::Layouts layouts;
  std::vector<detail::LedgerEntry> entries;
};

void Play(World& world) {
  Ref<Item> bag;
  Ref<Item> gem;
  world.Transact({.action = "make"}, [&] {
    bag = world.Create<Container>();
    gem = world.Create<Item>();
    world.MoveTo(bag, 0, {1, 2, 3});
  });
  world.Transact({.action = "put", .actor = bag}, [&] { return world.PutIn(gem, bag); });
  world.Transact({.action = "delete"}, [&] { world.Delete(gem); });
}

Sample MakeSample() {
  test::SimulatedDisk disk;
  World world;
  world.Open({.directory = "data", .file_system = &disk});
  if (!world.SaveNow().Saved()) std::abort();
  Play(world);
  const SnapshotNumber newest = world.SaveNow().number;

  detail::StoreReader store(disk, "data");
  const detail::SnapshotView view = store.Open(newest);
  Sample sample{disk.Files(), view.Schema(), {}};
  detail::LedgerView(store, view.Info()).ForEach({}, [&](const detail::LedgerEntry& entry) {
    sample.entries.push_back(entry);
  });
  return sample;
}

const Sample& TheSample() {
  static const Sample kSample = MakeSample();
  return kSample;
}

void TryAsIndex(detail::ByteSpan input) {
  const std::array serials = {FirstSerial(EntityKind::kItem)};
  detail::IndexMayHave(input, serials);
}

void TryAsChunk(detail::ByteSpan input) {
  detail::Codec codec(TheSample().layouts);
  detail::ChunkReader chunk(input);
  for (detail::LedgerEntry entry; chunk.Next(entry);) CheckEntry(entry, codec);
}

void TryAsJournal(detail::ByteSpan input) {
  test::SimulatedDisk disk;
  for (const auto& [path, bytes] : TheSample().files) disk.SetFile(path, bytes);
  disk.SetFile(kJournal, std::string(detail::AsText(input)));
  World world;
  const SnapshotNumber newest =
      world.Open({.directory = "data", .read_only = true, .file_system = &disk}).snapshot;
  detail::StoreReader store(disk, "data");
  detail::RevertPlan plan =
      PlanRevert(world, store, newest, {{.action = "delete"}, detail::WhenBlocked::kCascade, true});
  detail::DescribeDryRun(world, plan);
  plan =
      PlanRevert(world, store, newest, {{.action = "make"}, detail::WhenBlocked::kCascade, true});
  world.Transact({.action = "revert"}, [&] { return CarryOut(world, plan); });
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  detail::ChunkWriter chunk;
  for (const detail::LedgerEntry& entry : TheSample().entries) chunk.Add(entry);
  test::WriteSeed("index", chunk.Index());
  test::WriteSeed("chunk", chunk.Finish());
  const std::string& journal = TheSample().files.at(kJournal);
  TryAsJournal(
      detail::AsBytes(journal));  // If the seed itself is refused, nothing would be tested.
  test::WriteSeed("journal", journal);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const auto attempt : {TryAsIndex, TryAsChunk, TryAsJournal}) {
    try {
      attempt(detail::AsBytes(test::TextOf(data, size)));
    } catch (const Error&) {
      continue;
    }
  }
  return 0;
}
