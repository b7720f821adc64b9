// A manifest, a base and a journal: loaded, surveyed and salvaged.
#include <shardkeep/world/world.h>

#include "split_files.h"
#include "store/salvage.h"

namespace {

using namespace shardkeep;

const std::initializer_list<const char*> kFiles = {"data/manifest", "data/base-000001.skb",
                                                   "data/journal-000002.skj"};

OpenOptions On(test::SimulatedDisk& disk) {
  OpenOptions options;
  options.directory = "data";
  options.file_system = &disk;
  return options;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  test::SimulatedDisk disk;
  World world;
  world.Open(On(disk));
  for (int i = 0; i < 3; ++i) {
    const Ref<Item> bag = world.Create<Container>();
    static_cast<void>(world.PutIn(world.Create<Item>(), bag));
    bag.Edit()->StartTimer("t", std::chrono::seconds(1));
    if (i == 2) world.Delete(world.Find(FirstSerial(EntityKind::kItem)));
    if (!world.SaveNow().Saved()) std::abort();
  }
  std::string seed;
  for (const char* path : kFiles) seed.append(disk.Files().at(path)).append(test::kNextFile);
  test::WriteSeed("store", seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  test::SimulatedDisk disk;
  test::SplitInto(disk, test::TextOf(data, size), kFiles);
  try {
    OpenOptions options = On(disk);
    options.read_only = true;
    options.drop_newer_fields = true;
    World().Open(options);
  } catch (const Error&) {
    try {
      detail::Salvage(disk, "data", "rescued");
    } catch (const Error&) {
      return 0;
    }
  }
  return 0;
}
