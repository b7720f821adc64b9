// An index and its type list, and each kind of record.
#include "runuo/fixture_writer.h"
#include "runuo/saves_folder.h"
#include "split_files.h"

using namespace shardkeep;

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  int number = 0;
  for (const std::string& record :
       {test::ItemBytes(9), test::ItemBytes(13), test::ItemBytes(14), test::HouseBytes(),
        test::MobileBytes(32, true), test::MobileBytes(37, true), test::GuildBytes(5)}) {
    const std::string next(test::kNextFile);
    test::Bytes seed{record + next};
    seed.I32({1, 0, 1, 0, 0, static_cast<std::int32_t>(record.size())}).text += next;
    test::WriteSeed(std::to_string(++number), seed.I32({1}).Name("Hero").text);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  test::SimulatedDisk disk;
  test::SplitInto(disk, test::TextOf(data, size),
                  {"s/Mobiles/Mobiles.bin", "s/Mobiles/Mobiles.idx", "s/Mobiles/Mobiles.tdb"});
  for (const char* path : {"s/Items/Items.bin", "s/Items/Items.idx", "s/Items/Items.tdb", "s/x"})
    disk.SetFile(path, std::string(4, '\0'));
  for (int attempt = 0; attempt < 4; ++attempt) {
    try {
      runuo::Reader in(detail::AsBytes(test::TextOf(data, size)), nullptr);
      const runuo::ForkRecords no_forks;
      runuo::FieldWalk walk(in, no_forks);
      if (attempt < 2) ParseItem(walk, attempt == 0 ? "" : "Server.Multis.HouseFoundation");
      if (attempt == 2) ParseGuild(in, 1);
      if (attempt < 3) continue;
      const runuo::SavesFolder saves(disk, "s");
      for (const auto& entry : saves.mobiles.entries)
        static_cast<void>(saves.ReadMobile(entry, nullptr));
    } catch (const Error&) {
      continue;
    }
  }
  return 0;
}
